package githubapp

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// App speaks to GitHub as the App itself.
type App struct {
	settings Settings
	api      string
	key      *rsa.PrivateKey
	client   *tracker.Client
}

// Open checks the key, and sends nothing.
func Open(settings Settings, api string) (*App, error) {
	if settings.API != "" && settings.API != api {
		return nil, model.Errorf(tracker.CodeConfig, "the project's GitHub App is registered at %s, and the workflow uses %s; give the workflow a `token`, "+
			"or register another with `podium github-app manifest --replace`", settings.API, api)
	}
	key, err := settings.privateKey()
	if err != nil {
		return nil, err
	}
	a := &App{settings: settings, api: api, key: key}
	a.client = newClient(a.sign)
	return a, nil
}

// newClient has a gate of its own, since an App's limits are not its installation's.
func newClient(token tracker.Token) *tracker.Client {
	return &tracker.Client{
		Name: "GitHub", Scheme: "Bearer ", Token: token, Gate: tracker.NewGate(time.Time{}),
		Header: http.Header{"Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"}},
		Gauge: func(r *tracker.Response) tracker.Reading {
			limited := r.Status == http.StatusTooManyRequests || r.Status == http.StatusForbidden && strings.Contains(string(r.Body), "rate limit")
			return tracker.Reading{Limited: limited, Wait: r.RetryAfter(), Guess: time.Minute}
		},
	}
}

// sign makes a JWT by GitHub's clock. If ours is far off, the first is refused; that
// answer tells the gate the time, and the client asks for another.
func (a *App) sign(context.Context) (string, error) {
	now := a.client.Gate.Now()
	// GitHub takes ten minutes at most. A minute is spared at each end.
	claims, err := json.Marshal(struct {
		Issuer  string `json:"iss"`
		Issued  int64  `json:"iat"`
		Expires int64  `json:"exp"`
	}{a.settings.ID, now.Add(-time.Minute).Unix(), now.Add(9 * time.Minute).Unix()})
	if err != nil {
		return "", err
	}
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, a.key, crypto.SHA256, digest[:])
	return signed + "." + encode(signature), err
}

func (a *App) call(ctx context.Context, method, path string, into any) error {
	response, err := a.client.Do(ctx, tracker.Request{Method: method, URL: a.api + path})
	if model.HasCode(err, tracker.CodeAuth) {
		return model.Errorf(tracker.CodeAuth, "GitHub does not take the key in %s for the App %s; the key or the App may have been deleted there", a.settings.keySource, a.settings.ID)
	} else if err != nil {
		return err
	}
	return a.client.Decode(response, into)
}

// Installation is the App's access to one account.
type Installation struct {
	ID      int64 `json:"id"`
	Account struct {
		Login string `json:"login"`
		Type  string `json:"type"`
	} `json:"account"`
	// Repositories is all or selected.
	Repositories string     `json:"repository_selection"`
	SuspendedAt  *time.Time `json:"suspended_at"`
}

// Installations lists them all.
func (a *App) Installations(ctx context.Context) ([]Installation, error) {
	const perPage = 100
	all := []Installation{}
	for number := 1; ; number++ {
		var page []Installation
		if err := a.call(ctx, http.MethodGet, fmt.Sprintf("/app/installations?per_page=%d&page=%d", perPage, number), &page); err != nil {
			return nil, err
		}
		if all = append(all, page...); len(page) < perPage {
			return all, nil
		}
	}
}

// Choose returns the installation that the settings name, or else the only one that
// fits the owners of the project's repositories. If none is known, any account fits.
func (a *App) Choose(all []Installation, owners []string) (Installation, error) {
	named := a.settings.installation
	fitting := slices.DeleteFunc(slices.Clone(all), func(i Installation) bool {
		if named != "" {
			return strconv.FormatInt(i.ID, 10) != named
		}
		return len(owners) > 0 && !workflow.States(owners).Has(i.Account.Login)
	})
	active := slices.DeleteFunc(slices.Clone(fitting), func(i Installation) bool { return i.SuspendedAt != nil })
	var problem string
	switch {
	case len(active) == 1:
		return active[0], nil
	case len(active) > 1:
		var names []string
		for _, i := range active {
			names = append(names, fmt.Sprintf("%d on %s", i.ID, i.Account.Login))
		}
		problem = fmt.Sprintf("has several installations that fit (%s); set %s to one, in the environment or in %s", model.Some(names), InstallationVariable, a.settings.file)
	case len(fitting) > 0:
		problem = "is suspended on " + fitting[0].Account.Login + "; lift that in the account's settings on GitHub"
	case named != "":
		problem = "has no installation " + named + "; correct " + InstallationVariable + ", or leave it empty"
	case len(owners) > 0:
		problem = "is not installed on " + strings.Join(owners, " or ") + installAdvice
	default:
		problem = "is not installed anywhere" + installAdvice
	}
	return Installation{}, model.Errorf(tracker.CodeConfig, "the GitHub App %s", problem)
}

const installAdvice = `; choose "Install App" in its settings on GitHub`
