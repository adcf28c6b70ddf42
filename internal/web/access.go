package web

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"podium/internal/model"
)

const maxBody = 8 << 20

// policy lets a page load and send nothing but to this server, and run no script that is not its file.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard is the one place that decides who may ask for what.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		switch {
		case r.ContentLength > maxBody:
			refuse(w, r, http.StatusRequestEntityTooLarge, model.CodeTooLarge, "the body is past the limit of 8 MiB")
		case strings.HasPrefix(r.URL.Path, webhooks):
			next.ServeHTTP(w, r) // It carries its own proof, and may come through a tunnel.
		case s.loopback && !isLoopback(r.Host):
			// A page elsewhere can have its own name resolve to this machine.
			refuse(w, r, http.StatusForbidden, "foreign_host", "this server answers only to localhost and its addresses; to serve under a name, set server.host")
		case isCrossOrigin(r):
			refuse(w, r, http.StatusForbidden, "cross_origin", "another site's page may not use this server")
		case isAppCallback(r):
			s.serveAppCallback(w, r) // Its proof is the state of the form that began it.
		case !isAPI(r.URL.Path) && r.Method == http.MethodGet && s.isToken(r.URL.Query().Get("token")):
			s.logIn(w, r)
		case isLocal(r) && s.api.isPublic(r), s.hasToken(r):
			next.ServeHTTP(w, r)
		case isAPI(r.URL.Path):
			header.Set("WWW-Authenticate", "Bearer")
			refuse(w, r, http.StatusUnauthorized, "unauthorized", "this needs the header `Authorization: Bearer TOKEN`, with what `podium token` prints")
		default:
			refuse(w, r, http.StatusUnauthorized, "unauthorized", "Open the link that Podium printed when it started, or add ?token= and what `podium token` prints to this address.")
		}
	})
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code, message string) {
	if isAPI(r.URL.Path) {
		writeFailure(w, &failure{status: status, Cause: model.Error{Code: code, Message: message}})
	} else {
		http.Error(w, message, status)
	}
}

func isLoopback(hostPort string) bool {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// isLocal is false also for what a proxy on this machine passes on.
func isLocal(r *http.Request) bool {
	return isLoopback(r.RemoteAddr) && isLoopback(r.Host) && r.Header.Get("Forwarded")+r.Header.Get("X-Forwarded-For")+r.Header.Get("X-Real-Ip") == ""
}

// isCrossOrigin lets a person follow a link here, and nothing else from another origin: not even another port, where an agent's page may be.
func isCrossOrigin(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
		return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err != nil || r.Header.Get("Origin") != "" && origin.Host != r.Host
}

func (s *Server) isToken(text string) bool {
	return subtle.ConstantTimeCompare([]byte(text), []byte(s.token)) == 1
}

// cookieName is the project's own, since a browser keeps cookies by host and not by port.
func (s *Server) cookieName() string { return "podium-" + s.desk.Project.ID() }

func (s *Server) hasToken(r *http.Request) bool {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return s.isToken(token)
	}
	return slices.ContainsFunc(r.CookiesNamed(s.cookieName()), func(c *http.Cookie) bool { return s.isToken(c.Value) })
}

// logIn moves the token from the address, where history would keep it, into a cookie.
func (s *Server) logIn(w http.ResponseWriter, r *http.Request) {
	const month = 30 * 24 * 60 * 60
	http.SetCookie(w, &http.Cookie{Name: s.cookieName(), Value: s.token, Path: "/", MaxAge: month, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	query := r.URL.Query()
	query.Del("token")
	http.Redirect(w, r, (&url.URL{Path: "/" + strings.TrimLeft(r.URL.Path, `/\`), RawQuery: query.Encode()}).String(), http.StatusSeeOther)
}
