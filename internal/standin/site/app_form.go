package site

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

// AppFormPath ends the address that a manifest is posted to. An organization's has /organizations/NAME before it.
const AppFormPath = "/settings/apps/new"

// LoginCookie names who is signed in to the site's pages.
const LoginCookie = "dotcom_user"

// manifest has the properties that are implemented.
type manifest struct {
	Name, URL, Description string
	RedirectURL            string `json:"redirect_url"`
	Public                 bool
	Permissions            map[string]string `json:"default_permissions"`
}

// AppForm returns the handler of a manifest's form. It stands for the person's confirmation too, and so redirects at once.
func (s *Site) AppForm() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+AppFormPath, s.registerApp)
	mux.HandleFunc("POST /organizations/{org}"+AppFormPath, s.registerApp)
	return mux
}

func (s *Site) registerApp(w http.ResponseWriter, r *http.Request) {
	const longestName = 34
	var m manifest
	decoder := json.NewDecoder(strings.NewReader(r.PostFormValue("manifest")))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&m); err != nil || m.URL == "" || m.RedirectURL == "" || m.Name == "" || len(m.Name) > longestName {
		http.Error(w, "Invalid GitHub App configuration", http.StatusUnprocessableEntity)
		return
	}
	login, err := r.Cookie(LoginCookie)
	if err != nil || login.Value == "" {
		http.Error(w, "Sign in to GitHub", http.StatusUnauthorized)
		return
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	defer s.change()()
	owner, slug := s.user(login.Value), strings.ToLower(strings.Join(strings.Fields(m.Name), "-"))
	if org := r.PathValue("org"); org != "" {
		if owner = s.accounts[strings.ToLower(org)]; owner == nil || !owner.organization {
			http.NotFound(w, r)
			return
		}
	}
	if s.app(func(a *App) bool { return a.slug == slug }) != nil {
		http.Error(w, "Name is already taken", http.StatusUnprocessableEntity)
		return
	}
	app := &App{identity: s.identify("A", nil), site: s, owner: owner, bot: s.user(slug + "[bot]"), slug: slug, manifest: m, key: key, created: s.now(), code: rand.Text()}
	s.apps = append(s.apps, app)
	http.Redirect(w, r, m.RedirectURL+"?"+url.Values{"code": {app.code}, "state": {r.URL.Query().Get("state")}}.Encode(), http.StatusFound)
}
