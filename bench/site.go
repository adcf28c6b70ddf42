package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"time"
)

const sitePollGap = 50 * time.Millisecond

// site is a daemon that serves HTTP.
type site struct {
	*daemon
	url, token string
	// answer is reused, so that the harness's garbage adds nothing to a time.
	answer bytes.Buffer
}

// startSite returns once the command serves its state, on a port that was free.
func startSite(ctx context.Context, token string, watch func(line []byte), command func(ctx context.Context, port string) *exec.Cmd) (*site, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	_, port, _ := strings.Cut(listener.Addr().String(), ":")
	s := &site{url: "http://localhost:" + port, token: token}
	if err := listener.Close(); err != nil {
		return nil, err
	}
	if s.daemon, err = startDaemon(ctx, func(ctx context.Context) *exec.Cmd { return command(ctx, port) }, watch); err != nil {
		return nil, err
	}
	for {
		if _, _, err := s.ask(http.MethodGet, statePath, ""); err == nil {
			return s, nil
		}
		if err := sleep(s.alive, sitePollGap); err != nil {
			return nil, err
		}
	}
}

func (s *site) open(method, path, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(s.alive, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	return http.DefaultClient.Do(request)
}

// ask times a request, on a kept connection, to the last byte of its answer, which is good until the next.
func (s *site) ask(method, path, body string) (answer []byte, took time.Duration, err error) {
	began := time.Now()
	response, err := s.open(method, path, body)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = response.Body.Close() }()
	s.answer.Reset()
	if _, err = s.answer.ReadFrom(response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, tail(s.answer.String()))
	}
	return s.answer.Bytes(), time.Since(began), err
}
