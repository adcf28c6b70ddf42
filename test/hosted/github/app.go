package github

import (
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"podium/internal/standin/site"
	"podium/test/hosted"
	"podium/test/hosted/graphql"
)

// App is the site's.
type App = site.App

// readAppForm takes a page of the web host, for which GitHub publishes no schema.
func (v *vendor) readAppForm(r *http.Request, call *hosted.Request) hosted.Exchange {
	call.Write = true
	return hosted.Exchange{Answer: func(graphql.Twist) hosted.Response {
		r.Body = io.NopCloser(strings.NewReader(call.Body))
		recorder := httptest.NewRecorder()
		v.site.AppForm().ServeHTTP(recorder, r)
		return hosted.Response{Status: recorder.Code, Header: recorder.Header(), Body: recorder.Body.Bytes()}
	}}
}

var appForms = regexp.MustCompile(`(?s)<form method="post" action="([^"]+)">\s*<input type="hidden" name="manifest" value="([^"]+)">.*?<button>(.*?)</button>`)

// SubmitAppForm is a person's browser: it presses the button in an HTML file that has some words on it.
// It returns the address that the person is sent to, and does not go there.
func (s *Server) SubmitAppForm(t testing.TB, file, login, button string) *url.URL {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	page, err := os.ReadFile(file)
	must(err)
	for _, form := range appForms.FindAllStringSubmatch(string(page), -1) {
		action := html.UnescapeString(form[1])
		if !strings.Contains(form[3], button) || !strings.HasPrefix(action, s.URL+"/") {
			continue
		}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, action, strings.NewReader(url.Values{"manifest": {html.UnescapeString(form[2])}}.Encode()))
		must(err)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.AddCookie(&http.Cookie{Name: site.LoginCookie, Value: login})
		response, err := http.DefaultTransport.RoundTrip(request)
		must(err)
		must(response.Body.Close())
		next, err := response.Location()
		if err != nil {
			t.Fatalf("the form was answered with %s", response.Status)
		}
		return next
	}
	t.Fatalf("no form for this server has a button with %q:\n%s", button, page)
	return nil
}
