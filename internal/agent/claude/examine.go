package claude

import (
	"cmp"
	"context"
	"slices"

	"podium/internal/model"
)

// account is what the answer to initialize says of the login.
type account struct {
	Subscription string `json:"subscriptionType"`
	KeySource    string `json:"apiKeySource"`
	TokenSource  string `json:"tokenSource"`
	Provider     string `json:"apiProvider"`
}

// Examine implements agent.Examiner. Claude Code starts as well without a login, and only says so.
func (s *session) Examine(context.Context) (login string, err error) {
	a := s.account
	sources := slices.DeleteFunc([]string{a.KeySource, a.Subscription, a.TokenSource, a.Provider}, func(source string) bool {
		return source == "none" || source == "firstParty"
	})
	if login = cmp.Or(sources...); login == "" && a.TokenSource == "none" {
		return "", &model.Fault{Cause: model.CauseLogin, Message: "it is not logged in"}
	}
	return login, nil
}
