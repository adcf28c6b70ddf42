package githubapp

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"podium/internal/model"
	"podium/internal/tracker"
)

const (
	// renewalMargin is the least life that a token is handed out with, since git keeps one for a whole command.
	renewalMargin = 15 * time.Minute
	// renewalPause follows a renewal that failed while the token was still good.
	renewalPause = time.Minute
	// doubtPause keeps a fault that lasts from making a token at every poll.
	doubtPause = 5 * time.Minute
)

// Tokens keeps an installation's token good. It is safe for concurrent use.
type Tokens struct {
	app     *App
	owners  []string
	learn   func(token string)
	now     func() time.Time
	doubted atomic.Bool

	// turn guards the rest, so that callers who wait together share a renewal.
	turn                   chan struct{}
	token                  string
	made, renewAt, expires time.Time
}

// Tokens are for the installation that Choose finds. learn is told of each before it is used.
func (a *App) Tokens(owners []string, learn func(token string)) *Tokens {
	// The wall clock, because the monotonic one stands still while a laptop sleeps.
	now := func() time.Time { return time.Now().Round(0) }
	return &Tokens{app: a, owners: owners, learn: learn, now: now, turn: make(chan struct{}, 1)}
}

// Doubt has the token renewed early. It has the access of when it was made, and a person may have granted more since.
func (t *Tokens) Doubt() { t.doubted.Store(true) }

// Get is a tracker.Token.
func (t *Tokens) Get(ctx context.Context) (string, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if tracker.Refused(ctx) == t.token {
		t.renewAt, t.expires = time.Time{}, time.Time{}
	}
	doubted := t.now().Sub(t.made) > doubtPause && t.doubted.Swap(false)
	if t.now().Before(t.renewAt) && !doubted {
		return t.token, nil
	}
	if err := t.renew(ctx); err != nil {
		if t.renewAt = t.now().Add(renewalPause); t.renewAt.After(t.expires) {
			t.renewAt = time.Time{}
			return "", err
		}
	}
	return t.token, nil
}

// renew looks for the installation each time, as an App that is installed again gets another.
func (t *Tokens) renew(ctx context.Context) error {
	all, err := t.app.Installations(ctx)
	if err != nil {
		return err
	}
	installation, err := t.app.Choose(all, t.owners)
	if err != nil {
		return err
	}
	var made struct {
		Token     string
		ExpiresAt time.Time `json:"expires_at"`
	}
	if err := t.app.call(ctx, http.MethodPost, fmt.Sprintf("/app/installations/%d/access_tokens", installation.ID), &made); err != nil {
		return fmt.Errorf("cannot get a token for the GitHub App: %w", err)
	}
	if made.Token == "" {
		return model.Errorf(tracker.CodeResponse, "GitHub's answer to the App has no token in it")
	}
	t.learn(made.Token)
	life := made.ExpiresAt.Sub(t.app.client.Gate.Now())
	t.token, t.made, t.expires = made.Token, t.now(), t.now().Add(life)
	t.renewAt = t.expires.Add(-min(renewalMargin, life/2))
	return nil
}
