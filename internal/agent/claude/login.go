package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"podium/internal/agent"
)

// subscriptionKey is where the login file keeps a subscription's tokens.
const subscriptionKey = "claudeAiOauth"

// loginFile is .credentials.json, most of which Podium does not read.
type loginFile map[string]json.RawMessage

// expiry is when the subscription's token runs out, or 0 if there is none that can be renewed.
func (l loginFile) expiry() float64 {
	var token struct {
		Refresh   string  `json:"refreshToken"`
		ExpiresAt float64 `json:"expiresAt"`
	}
	if !agent.Decode(l[subscriptionKey], &token) || token.Refresh == "" {
		return 0
	}
	return token.ExpiresAt
}

// ownLogin reads the person's login file. It is nil if there is none that can be read.
func ownLogin(host agent.Host) (login loginFile, path string) {
	paths := profile.LoginFiles(host)
	if len(paths) == 0 {
		return nil, ""
	}
	if data, err := os.ReadFile(paths[0]); err == nil {
		agent.Decode(data, &login)
	}
	return login, paths[0]
}

// returning keeps two runs from rewriting the person's login at once.
var returning sync.Mutex

// ReturnLogin gives a renewed token back to the person. Claude Code saves one by
// renaming a new file over our link, and the token that it replaced works no
// more: left there, it would sign out the person and every other run.
func ReturnLogin(launch agent.Launch) error {
	root, err := os.OpenRoot(launch.Home)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	renewed := strandedLogin(root)
	if renewed == nil {
		return nil
	}

	returning.Lock()
	defer returning.Unlock()
	own, path := ownLogin(launch.Host)
	if path == "" {
		return nil
	}
	// A person who has signed out stays so.
	if own.expiry() > 0 && renewed.expiry() > own.expiry() {
		own[subscriptionKey] = renewed[subscriptionKey]
		if err := overwrite(path, own); err != nil {
			return fmt.Errorf("saving the renewed login: %w", err)
		}
	}
	return profile.LinkLogin(root, launch.Host)
}

// strandedLogin reads the private home's login, if it is a file and no longer a link.
func strandedLogin(root *os.Root) loginFile {
	name := filepath.Join(profile.Folder, profile.Login)
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	var login loginFile
	if data, err := agent.ReadFile(root, name); err != nil || json.Unmarshal(data, &login) != nil {
		return nil
	}
	return login
}

// overwrite writes in place, because running sandboxes are granted the file and not its name.
func overwrite(path string, login loginFile) error {
	data, err := json.Marshal(login)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil {
		err = file.Truncate(int64(len(data)))
	}
	return errors.Join(err, file.Close())
}

// returnLogin is called whenever the agent may have renewed its token. The caller holds mu.
func (s *session) returnLogin() {
	if err := ReturnLogin(s.launch); err != nil {
		s.report.Notice(err.Error())
	}
}

// consoleKey gives the key that a Console login stored, as a NAME=value pair, if
// no other login is at hand. Its file cannot be shared: the secrets of MCP servers are in it too.
func consoleKey(host agent.Host) []string {
	folder := cmp.Or(host.Getenv(profile.Variable), host.Home)
	variable := cmp.Or(host.Getenv("ANTHROPIC_API_KEY"), host.Getenv("ANTHROPIC_AUTH_TOKEN"), host.Getenv("CLAUDE_CODE_OAUTH_TOKEN"))
	// An API key would win over a subscription, and be billed.
	if own, _ := ownLogin(host); folder == "" || variable != "" || own[subscriptionKey] != nil {
		return nil
	}
	var state struct {
		Key string `json:"primaryApiKey"`
	}
	data, err := os.ReadFile(filepath.Join(folder, ".claude.json"))
	if err != nil || !agent.Decode(data, &state) || state.Key == "" {
		return nil
	}
	return []string{"ANTHROPIC_API_KEY=" + state.Key}
}
