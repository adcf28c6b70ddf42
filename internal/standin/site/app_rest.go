package site

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// appRoutes take no token of a user's or an installation's, and no quota.
var appRoutes = []route{
	{"POST /app-manifests/{code}/conversions", "", (*call).convertManifest},
	{"GET /app/installations", "per_page page", asApp((*call).listInstallations)},
	{"POST /app/installations/{id}/access_tokens", "", asApp((*call).addAccessToken)},
}

func (s *Site) appHandler(prefix string, handle func(*call) reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		defer s.read()()
		status, body := handle(&call{Request: r, site: s, query: r.URL.Query(), api: s.url + prefix, header: w.Header()}).encode()
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.WriteHeader(status)
		_, _ = w.Write(body) // a client that has hung up needs no answer
	}
}

func asApp(handle func(*call, *App) reply) func(*call) reply {
	return func(c *call) reply {
		app, why := c.site.signer(Token(c.Header.Get("Authorization")))
		if app == nil {
			return refusal(http.StatusUnauthorized, why)
		}
		return handle(c, app)
	}
}

// asPerson is for a route that an installation's token cannot use.
func asPerson(handle func(*call) reply) func(*call) reply {
	return func(c *call) reply {
		if _, leased := c.site.leases[Token(c.Header.Get("Authorization"))]; leased {
			return refusal(http.StatusForbidden, "Resource not accessible by integration")
		}
		return handle(c)
	}
}

// grantJSON is what an App and its installations both report.
type grantJSON struct {
	ID          int64             `json:"id"`
	HTMLURL     string            `json:"html_url"`
	Permissions map[string]string `json:"permissions"`
	Events      []string          `json:"events"`
	CreatedAt   time.Time         `json:"created_at"`
	UpdatedAt   time.Time         `json:"updated_at"`
}

func (c *call) convertManifest() reply {
	if c.Header.Get("Authorization") != "" && c.site.holder(Token(c.Header.Get("Authorization"))) == nil {
		return refusal(http.StatusUnauthorized, "Bad credentials")
	}
	a := c.site.app(func(a *App) bool { return a.code == c.PathValue("code") })
	if a == nil || c.site.now().Sub(a.created) > time.Hour {
		return notFound
	}
	a.code = ""
	return reply{http.StatusCreated, struct {
		grantJSON
		NodeID        string    `json:"node_id"`
		Slug          string    `json:"slug"`
		Name          string    `json:"name"`
		Description   string    `json:"description"`
		ExternalURL   string    `json:"external_url"`
		Owner         *userJSON `json:"owner"`
		ClientID      string    `json:"client_id"`
		ClientSecret  string    `json:"client_secret"`
		WebhookSecret *string   `json:"webhook_secret"`
		PEM           string    `json:"pem"`
	}{
		grantJSON: grantJSON{a.id, c.site.url + "/apps/" + a.slug, a.manifest.Permissions, []string{}, a.created, a.created},
		NodeID:    a.nodeID, Slug: a.slug, Name: a.manifest.Name, Description: a.manifest.Description, ExternalURL: a.manifest.URL, Owner: c.userJSON(a.owner),
		ClientID: fmt.Sprintf("Iv1.%x", a.id), ClientSecret: rand.Text(),
		PEM: string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(a.key)})),
	}}
}

// installedOnJSON has an enterprise's properties too, because the schema asks for those of both.
type installedOnJSON struct {
	*userJSON
	Name      string    `json:"name"`
	Slug      string    `json:"slug"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

type installationJSON struct {
	grantJSON
	AppID           int64           `json:"app_id"`
	AppSlug         string          `json:"app_slug"`
	Account         installedOnJSON `json:"account"`
	TargetID        int64           `json:"target_id"`
	TargetType      string          `json:"target_type"`
	Selection       string          `json:"repository_selection"`
	SingleFileName  *string         `json:"single_file_name"`
	TokensURL       string          `json:"access_tokens_url"`
	RepositoriesURL string          `json:"repositories_url"`
	SuspendedBy     *userJSON       `json:"suspended_by"`
	SuspendedAt     *time.Time      `json:"suspended_at"`
}

func (c *call) listInstallations(a *App) reply {
	return page(c, a.installations, func(i *Installation) installationJSON {
		on := i.account
		return installationJSON{
			grantJSON: grantJSON{i.id, fmt.Sprintf("%s/settings/installations/%d", c.site.url, i.id), a.manifest.Permissions, []string{}, i.created, i.created},
			AppID:     a.id, AppSlug: a.slug, Account: installedOnJSON{c.userJSON(on), on.login, on.login, on.created, on.created},
			TargetID: on.id, TargetType: on.kind(), Selection: "all", SuspendedAt: i.suspended,
			TokensURL: fmt.Sprintf("%s/app/installations/%d/access_tokens", c.api, i.id), RepositoriesURL: c.api + "/installation/repositories",
		}
	})
}

func (c *call) addAccessToken(a *App) reply {
	found := filtered(a.installations, func(i *Installation) bool { return strconv.FormatInt(i.id, 10) == c.PathValue("id") })
	switch {
	case c.ContentLength > 0:
		return unimplemented("a narrowed token")
	case len(found) == 0:
		return notFound
	case found[0].suspended != nil:
		return refusal(http.StatusForbidden, "This installation has been suspended")
	}
	// The long form, which has the App's id and then a JWT.
	token, expires := fmt.Sprintf("ghs_%d_eyJhbGciOiJFUzI1NiJ9.eyJ%s.%s-_", a.id, rand.Text(), rand.Text()), c.site.now().Add(time.Hour)
	c.site.tokens[token], c.site.leases[token] = a.bot, lease{found[0], expires}
	return reply{http.StatusCreated, struct {
		Token       string            `json:"token"`
		ExpiresAt   time.Time         `json:"expires_at"`
		Permissions map[string]string `json:"permissions"`
	}{token, expires, a.manifest.Permissions}}
}
