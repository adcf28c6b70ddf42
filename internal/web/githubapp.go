package web

import (
	"fmt"
	"html"
	"net/http"

	"podium/internal/githubapp"
	"podium/internal/model"
)

const registeredPage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>The GitHub App is registered</title>
<h1>%s is registered</h1>
<p>Podium has stored its key. One step is left: <a href="%s">install it on your repositories</a>.</p>
<p>After that, <code>podium github-app installations</code> shows what Podium will use.</p>
</html>
`

func isAppCallback(r *http.Request) bool {
	return r.Method == http.MethodGet && r.URL.Path == githubapp.CallbackPath
}

// serveAppCallback answers a browser that may have no token, so it shows nothing of the project.
func (s *Server) serveAppCallback(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	app, err := s.desk.Project.AppFolder().Callback(r.Context(), query.Get("code"), query.Get("state"))
	if err != nil {
		f := s.api.failureOf(err)
		if model.HasCode(err, githubapp.CodeBadState) {
			f.status = http.StatusForbidden
		}
		refuse(w, r, f.status, f.Cause.Code, f.Cause.Message)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = fmt.Fprintf(w, registeredPage, html.EscapeString(app.Slug), html.EscapeString(app.InstallURL)) // Its client has gone.
}
