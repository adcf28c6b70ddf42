// Package pages is the dashboard. It only reads: every control is a call from the browser's script to the API.
//
// A page is a function of its address and the desk's view, so it is rendered once for each. The script keeps it
// live by fetching it again at each change, and altering only what differs.
package pages

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc64"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/a-h/templ"

	"podium/internal/control"
	"podium/internal/desk"
	"podium/internal/model"
	"podium/internal/project"
)

type site struct {
	desk *desk.Desk
	// assets is the path of the styles and scripts.
	assets  string
	diffs   diffCache
	history control.History
}

// Handler serves every page. Whoever reaches it has the token.
func Handler(d *desk.Desk) http.Handler {
	mux := http.NewServeMux()
	s := &site{desk: d, assets: serveAssets(mux)}
	mux.HandleFunc("GET /changes", s.serveChanges)
	mux.Handle("GET /{$}", s.serve(perView(reportPage)))
	mux.Handle("GET /board", s.serve(perView(boardPage)))
	mux.Handle("GET /graph", s.serve(perView(graphPage)))
	mux.Handle("GET /issues/{key}", s.serve(perView(issuePage)))
	mux.Handle("GET /issues/{key}/diff", s.serve(renderDiff))
	mux.Handle("GET /channels", s.serve(perView(channelsPage)))
	mux.Handle("GET /channels/{name}", s.serve(perView(channelsPage)))
	mux.Handle("GET /activity", s.serve(perView(activityPage)))
	mux.Handle("GET /projects", s.serve(renderProjects))
	mux.Handle("GET /", s.serve(func(*request) (*document, error) {
		return nil, model.Errorf(model.CodeNotFound, "There is no such page.")
	}))
	return mux
}

// request is all that a page is made from.
type request struct {
	*site
	ctx     context.Context
	http    *http.Request
	query   url.Values
	project *project.Project
	view    *desk.View
}

// page is what goes in the frame.
type page struct {
	title string
	// tab is the path of the part of the dashboard that it belongs to.
	tab  string
	body templ.Component
}

// document is a whole page as it is sent.
type document struct {
	html []byte
	etag string
}

func (r *request) render(p page) (*document, error) {
	var html bytes.Buffer
	err := frame(r, p).Render(r.ctx, &html)
	return &document{html.Bytes(), fmt.Sprintf(`"%x"`, crc64.Checksum(html.Bytes(), crc64.MakeTable(crc64.ISO)))}, err
}

// documentKey names a document within a view. commit is for one that also depends on git.
type documentKey struct{ address, commit string }

// once renders a page, unless the view has it already.
func (r *request) once(commit string, build func(*request) (page, error)) (*document, error) {
	return desk.PerView(r.view, documentKey{r.http.URL.RequestURI(), commit}, func() (*document, error) {
		p, err := build(r)
		if err != nil {
			return nil, err
		}
		return r.render(p)
	})
}

func perView(build func(*request) (page, error)) func(*request) (*document, error) {
	return func(r *request) (*document, error) { return r.once("", build) }
}

func (s *site) serve(render func(*request) (*document, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, in *http.Request) {
		view, err := s.desk.View()
		if err != nil {
			http.Error(w, s.explain(err), http.StatusInternalServerError)
			return
		}
		// Others may be waiting for the same document, so it is finished even if this client leaves.
		r := &request{site: s, ctx: context.WithoutCancel(in.Context()), http: in, query: in.URL.Query(), project: s.desk.Project, view: view}
		status := http.StatusOK
		doc, err := render(r)
		if err != nil {
			title := "This page cannot be shown"
			if status = http.StatusInternalServerError; model.HasCode(err, model.CodeNotFound) {
				status, title = http.StatusNotFound, "Not found"
			} else if model.HasCode(err, model.CodeInvalid) {
				status = http.StatusBadRequest
			}
			doc, _ = r.render(page{title: title, body: problem(title, s.explain(err))})
		}
		w.Header().Set("ETag", doc.etag)
		if status == http.StatusOK && in.Header.Get("If-None-Match") == doc.etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Length", strconv.Itoa(len(doc.html)))
		w.WriteHeader(status)
		_, _ = w.Write(doc.html) // Its client has gone.
	}
}

func (s *site) explain(err error) string {
	return model.Printable(s.desk.Project.Redactor.Redact(err.Error()))
}

// serveChanges tells a page when to fetch itself again. It carries no data, so there is nothing to miss or to resume.
func (s *site) serveChanges(w http.ResponseWriter, r *http.Request) {
	// A plan also changes with the time, which commits nothing.
	const longestSilence = 15 * time.Second
	w.Header().Set("Content-Type", "text/event-stream")
	stream := http.NewResponseController(w)
	for {
		changed := s.desk.Changed()
		_ = stream.SetWriteDeadline(time.Now().Add(longestSilence))
		if _, err := fmt.Fprint(w, "retry: 1000\ndata: changed\n\n"); err != nil || stream.Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-time.After(longestSilence):
		case <-r.Context().Done():
			return
		}
	}
}
