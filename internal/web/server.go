// Package web serves the HTTP API and the dashboard.
package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"podium/internal/desk"
	"podium/internal/model"
	"podium/internal/web/pages"
)

// Server is a project's, on one port.
type Server struct {
	// URL has no token in it, and Link does: it logs a browser in.
	URL, Link string

	desk  *desk.Desk
	api   *api
	token string
	// loopback says that only this machine can connect.
	loopback bool
	http     *http.Server
	// end ends the streams, which would never end by themselves.
	end context.CancelFunc

	totals  totals
	tick    tick
	streams atomic.Int64
	answer  stateAnswer
}

// Serve listens on a port, or on a free one for 0.
func Serve(d *desk.Desk, host string, port int) (*Server, error) {
	token, err := d.Project.Token()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, model.Errorf(model.CodeInvalid, "port %d on %s is in use; choose another with --port, or a free one with --port 0", port, host)
	} else if err != nil {
		return nil, model.Errorf(model.CodeInvalid, "cannot serve the dashboard: %v", err)
	}
	address := listener.Addr().(*net.TCPAddr)
	s := &Server{desk: d, token: token, loopback: address.IP.IsLoopback()}
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	s.URL = "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
	s.Link = s.URL + "/?token=" + token

	s.api = s.routes()
	dashboard := pages.Handler(d)
	life, end := context.WithCancel(context.Background())
	s.end, s.http = end, &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, BaseContext: func(net.Listener) context.Context { return life },
		Handler: s.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if isAPI(r.URL.Path) {
				s.api.ServeHTTP(w, r)
			} else {
				dashboard.ServeHTTP(w, r)
			}
		})),
	}
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

func isAPI(path string) bool {
	return strings.HasPrefix(path, "/api/") || strings.HasPrefix(path, webhooks) || path == "/openapi.json" || path == "/healthz" || path == "/metrics"
}

// Close lets the requests that are under way finish, for a moment.
func (s *Server) Close() error {
	s.end()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.http.Shutdown(ctx)
	return s.http.Close()
}
