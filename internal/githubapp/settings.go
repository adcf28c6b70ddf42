// Package githubapp registers a GitHub App for a project, keeps its key, and makes its installation tokens.
package githubapp

import (
	"cmp"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/joho/godotenv"

	"podium/internal/model"
	"podium/internal/tracker"
)

// The variables, which the environment or the settings file may give.
const (
	idVariable           = "SYMPHONY_GITHUB_APP_ID"
	InstallationVariable = "SYMPHONY_GITHUB_INSTALLATION_ID"
	keyVariable          = "SYMPHONY_GITHUB_PRIVATE_KEY"
	keyPathVariable      = "SYMPHONY_GITHUB_PRIVATE_KEY_PATH"
	webhookVariable      = "SYMPHONY_GITHUB_WEBHOOK_SECRET"
	// apiVariable is in the file alone.
	apiVariable = "PODIUM_GITHUB_APP_API"
)

// Folder holds an App's files. It is a project's state, which no agent can read, or "" if there is none.
type Folder string

// SettingsFile has NAME=value lines.
func (f Folder) SettingsFile() string { return filepath.Join(string(f), "github-app.env") }

// KeyFile has the private key.
func (f Folder) KeyFile() string { return filepath.Join(string(f), "github-app.private-key.pem") }

// Settings are an App's. ID is empty if there is no App.
type Settings struct {
	ID string
	// API is that of the GitHub which has the App, or "" if it was registered by other means.
	API string
	// installation is empty if it is to be found.
	installation string
	// keySource names the key's file or variable.
	key, keySource string
	webhookSecret  string
	file           string
}

// Load reads the settings. A variable that getenv has counts before the file's.
func (f Folder) Load(getenv func(string) string) (Settings, error) {
	saved, err := f.saved()
	if err != nil {
		return Settings{}, err
	}
	get := func(name string) string { return strings.TrimSpace(cmp.Or(getenv(name), saved[name])) }
	s := Settings{ID: get(idVariable), installation: get(InstallationVariable), webhookSecret: get(webhookVariable), file: f.SettingsFile()}
	if s.ID == "" {
		return Settings{}, nil
	}
	if s.ID == saved[idVariable] {
		s.API = saved[apiVariable]
	}
	if _, err := strconv.ParseUint(cmp.Or(s.installation, "0"), 10, 63); err != nil {
		return s, model.Errorf(tracker.CodeConfig, "%s must be a number that `podium github-app installations` lists", InstallationVariable)
	}
	if key := get(keyVariable); key != "" && (getenv(keyVariable) != "" || getenv(keyPathVariable) == "") {
		// Many stores of secrets take only one line.
		s.key, s.keySource = strings.ReplaceAll(key, `\n`, "\n"), keyVariable
		return s, nil
	}
	if s.keySource = get(keyPathVariable); s.keySource == "" && saved == nil {
		return s, model.Errorf(tracker.CodeNoSecret, "%s is set, and the App has no key; set %s or %s", idVariable, keyPathVariable, keyVariable)
	}
	if strings.Contains(s.keySource, "PRIVATE KEY") {
		return s, model.Errorf(tracker.CodeConfig, "%s holds a key and not a path; use %s for that", keyPathVariable, keyVariable)
	}
	s.keySource = cmp.Or(s.keySource, f.KeyFile())
	key, err := os.ReadFile(s.keySource)
	if err != nil {
		return s, badKey(err.Error())
	}
	s.key = string(key)
	return s, nil
}

// saved is nil if there is no file.
func (f Folder) saved() (map[string]string, error) {
	if f == "" {
		return nil, nil
	}
	text, err := os.ReadFile(f.SettingsFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, model.Errorf(tracker.CodeConfig, "cannot read the GitHub App's settings: %v", err)
	}
	saved, err := godotenv.UnmarshalBytes(text)
	if err != nil {
		// The library's message quotes the file, secrets and all.
		return nil, model.Errorf(tracker.CodeConfig, "%s does not parse as NAME=value lines", f.SettingsFile())
	}
	return saved, nil
}

// Secrets are the values to keep out of logs. The key's first and last lines are
// left out: they are how the redactor knows any other key.
func (s Settings) Secrets() []string {
	secrets := []string{s.webhookSecret}
	for line := range strings.Lines(s.key) {
		if !strings.HasPrefix(line, "-----") {
			secrets = append(secrets, line)
		}
	}
	return secrets
}

// privateKey takes PKCS #1, which GitHub gives, and PKCS #8, which openssl makes of it.
func (s Settings) privateKey() (*rsa.PrivateKey, error) {
	if block, _ := pem.Decode([]byte(s.key)); block != nil {
		if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
			return key, nil
		}
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, isRSA := parsed.(*rsa.PrivateKey); isRSA {
			return key, nil
		}
	}
	return nil, badKey(s.keySource + " holds no RSA private key in PEM form")
}

func badKey(why string) error {
	return model.Errorf(tracker.CodeNoSecret, "cannot use the GitHub App's key: %s; put it back, or generate another in the App's settings on GitHub", why)
}
