package githubapp

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/workflow"
)

// CallbackPath is where GitHub sends the browser, on the dashboard's server.
const CallbackPath = "/github-app/callback"

// manifest has no hook_attributes: Podium polls, and GitHub refuses a webhook on localhost.
type manifest struct {
	Name        string      `json:"name"`
	URL         string      `json:"url"`
	Description string      `json:"description"`
	RedirectURL string      `json:"redirect_url"`
	Public      bool        `json:"public"`
	Permissions permissions `json:"default_permissions"`
}

// permissions leave out workflows, with which an agent's change could read a repository's secrets before it is merged.
type permissions struct {
	Issues       string `json:"issues"`
	PullRequests string `json:"pull_requests"`
	Contents     string `json:"contents"`
	Checks       string `json:"checks"`
	Statuses     string `json:"statuses"`
	Actions      string `json:"actions"`
	Metadata     string `json:"metadata"`
	Projects     string `json:"organization_projects,omitempty"`
}

// Request says what App to register.
type Request struct {
	// Account is a user or an organisation.
	Account string
	GitHub  *workflow.Tracker
	// Callback is the address that GitHub sends the code to.
	Callback string
	// Replace lets it take an earlier App's place.
	Replace bool
}

// pending is a form that has been written and not used.
type pending struct {
	State   string    `json:"state"`
	API     string    `json:"api"`
	Replace bool      `json:"replace"`
	Expires time.Time `json:"expires"`
}

const formLife = 24 * time.Hour

// FormFile is kept with the key, because whoever reads its state can give the project an App of their own.
func (f Folder) FormFile() string { return filepath.Join(string(f), "github-app-manifest.html") }

func (f Folder) pendingFile() string { return filepath.Join(string(f), "github-app.pending.json") }

// pending is the zero value, which has expired, if there is none.
func (f Folder) pending() (p pending) {
	text, _ := os.ReadFile(f.pendingFile())
	_ = json.Unmarshal(text, &p)
	return p
}

// The form has a button for each kind of account, so that writing it takes no request and no login.
const form = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Register Podium's GitHub App</title>
<h1>Register Podium's GitHub App for %[1]s</h1>
<form method="post" action="%[2]s/organizations/%[1]s/settings/apps/new?state=%[3]s">
<input type="hidden" name="manifest" value="%[4]s">
<p><button>%[1]s is an organisation that I own</button></p>
</form>
<form method="post" action="%[2]s/settings/apps/new?state=%[3]s">
<input type="hidden" name="manifest" value="%[4]s">
<p><button>%[1]s is the user that I am signed in as</button></p>
</form>
<p>GitHub lets you change the name, and then registers this:</p>
<pre>%[4]s</pre>
</html>
`

// WriteForm writes FormFile, in place of any earlier one.
func (f Folder) WriteForm(r Request) error {
	const longestLogin, longestName = 39, 34
	if r.Account == "" || len(r.Account) > longestLogin || strings.Trim(strings.ToLower(r.Account), "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return model.Errorf(model.CodeInvalid, "--account must be the login of a GitHub user or organisation, such as acme, and not %q", model.Clip(r.Account, 60))
	}
	if err := f.requireRoom(r.Replace); err != nil {
		return err
	}
	name := "podium-" + r.Account
	m := manifest{
		Name: name[:min(len(name), longestName)], URL: r.GitHub.WebURL() + "/" + r.Account, RedirectURL: r.Callback,
		Description: "Podium turns this account's issues into merged, checked code.",
		Permissions: permissions{Issues: "write", PullRequests: "write", Contents: "write", Checks: "read", Statuses: "read", Actions: "read", Metadata: "read"},
	}
	if r.GitHub.Kind == workflow.GitHubProject {
		m.Permissions.Projects = "write"
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	waiting := pending{State: rand.Text(), API: r.GitHub.URL, Replace: r.Replace, Expires: time.Now().Add(formLife)}
	record, err := json.Marshal(waiting)
	if err != nil {
		return err
	}
	if err := writePrivate(f.pendingFile(), record); err != nil {
		return err
	}
	return writePrivate(f.FormFile(), fmt.Appendf(nil, form, r.Account, html.EscapeString(r.GitHub.WebURL()), waiting.State, html.EscapeString(string(text))))
}
