package site

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"
)

// App is a GitHub App, which only a manifest makes. Its permissions are reported and not enforced.
type App struct {
	identity
	site       *Site
	owner, bot *account
	slug       string
	manifest   manifest
	key        *rsa.PrivateKey
	created    time.Time
	// code is empty once it has been used.
	code          string
	installations []*Installation
}

// Installation is an App's write access to the repositories that an account had when it was made.
type Installation struct {
	identity
	app       *App
	account   *account
	created   time.Time
	suspended *time.Time
}

// lease is the life of an installation's token.
type lease struct {
	installation *Installation
	expires      time.Time
}

// App returns the one with a slug, or nil.
func (s *Site) App(slug string) *App {
	defer s.read()()
	return s.app(func(a *App) bool { return a.slug == slug })
}

func (s *Site) app(matches func(*App) bool) *App {
	if i := slices.IndexFunc(s.apps, matches); i >= 0 {
		return s.apps[i]
	}
	return nil
}

// Owner is the login of the account that registered the App.
func (a *App) Owner() string { return a.owner.login }

// Permissions are those of the manifest.
func (a *App) Permissions() map[string]string { return a.manifest.Permissions }

// Install installs the App on an account.
func (a *App) Install(login string) *Installation {
	s := a.site
	defer s.change()()
	i := &Installation{identity: s.identify("", nil), app: a, account: s.owner(login), created: s.now()}
	a.installations = append(a.installations, i)
	for _, repo := range s.repos {
		if repo.owner == i.account {
			repo.roles[a.bot] = Write
		}
	}
	return i
}

// ID is the installation's, in REST.
func (i *Installation) ID() int64 { return i.id }

// Suspend ends the installation's tokens, and refuses it new ones.
func (i *Installation) Suspend() {
	defer i.app.site.change()()
	i.suspended = new(i.app.site.now())
}

// Holder is the login that a token acts as at this moment, or "".
func (s *Site) Holder(token string) string {
	defer s.read()()
	return s.holder(token).name()
}

func (s *Site) holder(token string) *account {
	if l, leased := s.leases[token]; leased && (!s.now().Before(l.expires) || l.installation.suspended != nil) {
		return nil
	}
	return s.tokens[token]
}

// signer returns the App that made a JWT, or else why it is refused.
func (s *Site) signer(jwt string) (*App, string) {
	const undecodable = "A JSON web token could not be decoded"
	parts := strings.Split(jwt, ".")
	if len(parts) != 3 {
		return nil, undecodable
	}
	decode := func(part string) []byte {
		data, _ := base64.RawURLEncoding.DecodeString(part)
		return data
	}
	var header struct{ Alg string }
	var claims struct {
		Iss      json.Number
		Iat, Exp int64
	}
	if json.Unmarshal(decode(parts[0]), &header) != nil || json.Unmarshal(decode(parts[1]), &claims) != nil || header.Alg != "RS256" {
		return nil, undecodable
	}
	app := s.app(func(a *App) bool { return strconv.FormatInt(a.id, 10) == claims.Iss.String() })
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	switch now := s.now().Unix(); {
	case app == nil || rsa.VerifyPKCS1v15(&app.key.PublicKey, crypto.SHA256, digest[:], decode(parts[2])) != nil:
		return nil, undecodable
	case claims.Iat == 0 || claims.Iat > now:
		return nil, "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued"
	case claims.Exp <= now:
		return nil, "'Expiration time' claim ('exp') must be a numeric value representing the future time at which the assertion expires"
	case claims.Exp > now+600:
		return nil, "'Expiration time' claim ('exp') is too far in the future"
	}
	return app, ""
}
