package site

import (
	"encoding/json"
	"errors"
	"net/http"

	"podium/internal/standin/graph"
)

// Handler serves the whole site and checks nothing against a schema. Of GraphQL, Projects need more than it has.
func (s *Site) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", s.REST())
	mux.Handle(LogPrefix, s.Logs())
	mux.HandleFunc("POST /graphql", s.serveGraph)
	mux.HandleFunc("POST /api/graphql", s.serveGraph)
	return mux
}

func (s *Site) serveGraph(w http.ResponseWriter, r *http.Request) {
	status, body := s.answerGraph(r, w.Header()).encode()
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has hung up needs no answer
}

func (s *Site) answerGraph(r *http.Request, header http.Header) reply {
	var request graph.Request
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		return refusal(http.StatusBadRequest, "Problems parsing JSON")
	}
	var response graph.Response
	quota, err := s.Graph(Token(r.Header.Get("Authorization")), Price{Points: 1}, func(query, mutation *graph.Object) {
		response = request.Execute(query, mutation, implements)
	})
	switch {
	case errors.Is(err, ErrBadCredentials):
		return refusal(http.StatusUnauthorized, "Bad credentials")
	case err != nil:
		response.Errors = []graph.Error{{Type: "RATE_LIMITED", Message: "API rate limit exceeded."}}
	}
	quota.SetHeaders(header)
	return reply{body: response}
}

func implements(objectType, name string) bool {
	return name == "Node" || name == "Actor" && (objectType == "User" || objectType == "Bot" || objectType == "Organization")
}
