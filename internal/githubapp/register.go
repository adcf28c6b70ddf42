package githubapp

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"podium/internal/model"
	"podium/internal/tracker"
)

// CodeBadState is the error for a callback that no waiting form accounts for.
const CodeBadState = "bad_state"

// Registered is a new App, less its secrets.
type Registered struct {
	ID           int64  `json:"id"`
	Slug         string `json:"slug"`
	InstallURL   string `json:"install_url"`
	SettingsFile string `json:"settings_file"`
	KeyFile      string `json:"key_file"`
	// Earlier is the folder that has the files of the App which this one replaced, if any.
	Earlier string `json:"earlier,omitempty"`
}

// Callback is Convert for a code that comes with the state of the form. That is spent once an App is stored.
func (f Folder) Callback(ctx context.Context, code, state string) (*Registered, error) {
	return f.locked(func(form pending) (*Registered, error) {
		if time.Now().After(form.Expires) || subtle.ConstantTimeCompare([]byte(state), []byte(form.State)) != 1 {
			return nil, model.Errorf(CodeBadState, "this address is not from the form that `podium github-app manifest` last wrote for this project, or that form is used or a day old. "+
				"If you have just registered an App yourself, run `podium github-app convert --code CODE` in its project, with the code in this address")
		}
		return f.convert(ctx, form.API, code, form.Replace)
	})
}

// Convert trades GitHub's code, or the address that holds it, for the App's key. api counts if no form is waiting.
func (f Folder) Convert(ctx context.Context, api, code string, replace bool) (*Registered, error) {
	if address, err := url.Parse(code); err == nil && address.Query().Has("code") {
		code = address.Query().Get("code")
	}
	code, _, _ = strings.Cut(strings.TrimSpace(code), "&")
	return f.locked(func(form pending) (*Registered, error) {
		return f.convert(ctx, cmp.Or(form.API, api), code, replace || form.Replace)
	})
}

func (f Folder) locked(register func(pending) (*Registered, error)) (*Registered, error) {
	lock := flock.New(filepath.Join(string(f), "github-app.lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer func() { _ = lock.Unlock() }()
	return register(f.pending())
}

func (f Folder) hasApp() bool {
	_, noSettings := os.Lstat(f.SettingsFile())
	_, noKey := os.Lstat(f.KeyFile())
	return noSettings == nil || noKey == nil
}

func (f Folder) requireRoom(replace bool) error {
	if f.hasApp() && !replace {
		return model.Errorf(model.CodeWrongState, "this project has a GitHub App already, in %s; add --replace to use another, and the earlier one's files are kept", f.SettingsFile())
	}
	return nil
}

// convert does all that can fail beforehand, because the code works once and GitHub never shows the key again.
func (f Folder) convert(ctx context.Context, api, code string, replace bool) (*Registered, error) {
	if strings.Trim(code, ".") == "" {
		return nil, model.Errorf(model.CodeInvalid, "the code is missing; it follows `code=` in the address that GitHub sent your browser to")
	}
	if err := f.requireRoom(replace); err != nil {
		return nil, err
	}
	rescue, err := os.CreateTemp(string(f), "github-app.answer-*.json")
	if err != nil {
		return nil, fmt.Errorf("there is nowhere to store the key, so the code was not used: %w", err)
	}
	answer, err := exchange(context.WithoutCancel(ctx), api, code)
	if err != nil {
		_, _ = rescue.Close(), os.Remove(rescue.Name())
		return nil, err
	}
	unsaved := fill(rescue, answer)
	registered, err := f.store(api, answer)
	switch {
	case err != nil && unsaved == nil:
		return nil, fmt.Errorf("the App is registered, but cannot be set up: %w. GitHub's answer, with the key, is kept in %s", err, rescue.Name())
	case err != nil:
		return nil, fmt.Errorf("the App is registered, but its key cannot be stored: %w. Generate another in the App's settings on GitHub, and set %s and %s", err, idVariable, keyPathVariable)
	}
	return registered, errors.Join(remove(rescue.Name()), remove(f.pendingFile()), remove(f.FormFile()))
}

func exchange(ctx context.Context, api, code string) ([]byte, error) {
	client := newClient(func(context.Context) (string, error) { return "", nil })
	response, err := client.Do(ctx, tracker.Request{Method: http.MethodPost, URL: api + "/app-manifests/" + url.PathEscape(code) + "/conversions"})
	if err != nil {
		return nil, err
	}
	if response.Status == http.StatusNotFound {
		return nil, model.Errorf(model.CodeNotFound, "%s does not know this code, which works once and for an hour; "+
			"delete the unfinished App there, and start again with `podium github-app manifest`", api)
	}
	return response.Body, client.Decode(response, nil)
}

func (f Folder) store(api string, answer []byte) (r *Registered, err error) {
	var app struct {
		ID            int64
		Slug, PEM     string
		URL           string `json:"html_url"`
		WebhookSecret string `json:"webhook_secret"`
	}
	if json.Unmarshal(answer, &app) != nil || app.ID == 0 || app.PEM == "" {
		return nil, model.Errorf(tracker.CodeResponse, "GitHub's answer does not give its id and key as expected")
	}
	r = &Registered{ID: app.ID, Slug: app.Slug, InstallURL: app.URL + "/installations/new", SettingsFile: f.SettingsFile(), KeyFile: f.KeyFile()}
	if r.Earlier, err = f.setAside(); err != nil {
		return nil, err
	}
	if err := writePrivate(f.KeyFile(), []byte(app.PEM)); err != nil {
		return nil, err
	}
	settings := fmt.Appendf(nil, "%s=%d\n%s=%q\n# Needed only if several installations fit.\n%s=\n", idVariable, app.ID, apiVariable, api, InstallationVariable)
	if app.WebhookSecret != "" {
		settings = fmt.Appendf(settings, "%s=%q\n", webhookVariable, app.WebhookSecret)
	}
	return r, writePrivate(f.SettingsFile(), settings)
}

// setAside moves an earlier App's files to a new folder, and returns that.
func (f Folder) setAside() (string, error) {
	if !f.hasApp() {
		return "", nil
	}
	dir, err := os.MkdirTemp(string(f), "github-app.earlier-")
	if err != nil {
		return "", err
	}
	for _, file := range []string{f.SettingsFile(), f.KeyFile()} {
		if err := os.Rename(file, filepath.Join(dir, filepath.Base(file))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return dir, nil
}
