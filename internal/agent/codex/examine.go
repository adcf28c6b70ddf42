package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"podium/internal/agent"
	"podium/internal/model"
)

// Examine implements agent.Examiner. A thread opens with no login, and before any turn has
// shown whether Codex takes the sandbox policy, so both are asked about apart.
func (s *session) Examine(ctx context.Context) (login string, err error) {
	if login, err = s.login(ctx); err != nil {
		return "", err
	}
	command := struct {
		Command []string `json:"command"`
		Cwd     string   `json:"cwd"`
		Policy  any      `json:"sandboxPolicy"`
	}{[]string{"true"}, s.launch.Workspace, turnSandbox(s.launch)}
	return login, s.rpc.Call(ctx, "command/exec", command, s.launch.StartTimeout(), func(result json.RawMessage) error {
		var ran struct {
			ExitCode int
			Stderr   string
		}
		if agent.Decode(result, &ran); ran.ExitCode != 0 {
			return fmt.Errorf("no command runs under the workflow's sandbox policy: %s", strings.TrimSpace(ran.Stderr))
		}
		return nil
	})
}

func (s *session) login(ctx context.Context) (string, error) {
	var state struct {
		Account            *struct{ Type string }
		RequiresOpenaiAuth bool
	}
	if err := s.rpc.Call(ctx, "account/read", struct{}{}, s.launch.StartTimeout(), func(result json.RawMessage) error { return json.Unmarshal(result, &state) }); err != nil {
		return "", err
	}
	own, err := readSettings(s.launch.Host)
	switch key := own.Providers[own.Provider].EnvKey; {
	case key != "" && s.launch.Host.Getenv(key) == "":
		return "", &model.Fault{Cause: model.CauseLogin, Message: "its provider " + own.Provider + " takes a key from " + key + ", which is not set"}
	case key != "":
		return "the key in " + key, nil
	case state.Account != nil:
		return cmp.Or(map[string]string{"chatgpt": "ChatGPT", "apiKey": "an API key"}[state.Account.Type], state.Account.Type), nil
	case state.RequiresOpenaiAuth:
		return "", &model.Fault{Cause: model.CauseLogin, Message: "it is not logged in"}
	}
	return "", err
}
