package opencode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"podium/internal/agent"
)

// exitWait is how long a failed request waits to learn that the server has ended, which says more.
const exitWait = time.Second

// server is one `opencode serve`. It serves the folder that it was started in.
type server struct {
	conn    *agent.Conn
	client  *http.Client
	address netip.AddrPort
	login   login
	timeout time.Duration
}

// startServer lets the kernel settle who has a port: any check beforehand would race with other runs.
func startServer(ctx context.Context, launch agent.Launch, setup *Setup) (*server, error) {
	command, err := serveCommand(launch.Command)
	if err != nil {
		return nil, agent.StartFault(err)
	}
	for port := launch.OpenCode.Port; ; port = 0 {
		process, err := launch.Spawn(command+" --hostname 127.0.0.1 --port "+strconv.Itoa(port), setup.Env)
		if err != nil {
			return nil, agent.StartFault(err)
		}
		s := &server{
			conn: agent.NewConn(process), login: setup.login, timeout: launch.StartTimeout(),
			// A transport of its own knows no proxy, and no connection to an earlier server on the port.
			client: &http.Client{
				Transport:     &http.Transport{DisableKeepAlives: true},
				CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			},
		}
		listening := make(agent.Signal)
		s.conn.Listen(func(line []byte) {
			if address, ok := listenAddress(line); ok && !listening.Raised() {
				s.address = address
				listening.Raise()
			}
		})
		err = s.conn.Await(ctx, listening, s.timeout)
		if err == nil {
			return s, nil
		}
		if _, exited := errors.AsType[*agent.ExitError](err); !exited || port == 0 {
			return nil, s.conn.Abandon(ctx, err)
		}
		s.conn.Close()
	}
}

// serveCommand completes a command that is only the program's path.
func serveCommand(command string) (string, error) {
	words := strings.Fields(command)
	if slices.ContainsFunc(words, func(word string) bool {
		return strings.HasPrefix(word, "--port") || strings.HasPrefix(word, "--hostname")
	}) {
		return "", errors.New("remove --port and --hostname from its command: each run needs an address of its own, and opencode.port names the first choice")
	}
	if len(words) > 0 && filepath.Base(strings.Trim(words[len(words)-1], `"'`)) == "opencode" {
		command += " serve"
	}
	return command, nil
}

// listenAddress reads the server's announcement. The password goes to loopback only.
func listenAddress(line []byte) (netip.AddrPort, bool) {
	_, text, _ := bytes.Cut(line, []byte("server listening on http://"))
	address, err := netip.ParseAddrPort(string(text))
	return address, err == nil && address.Addr().IsLoopback()
}

// refusal is an answer that is not a success.
type refusal struct {
	status int
	body   string
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d: %s", r.status, r.body) }

// send returns the body of a good answer. The request ends with ctx.
func (s *server) send(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.address.String()+path, &content)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(s.login.username, s.login.password)
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
		return nil, &refusal{response.StatusCode, string(text)}
	}
	return response.Body, nil
}

// explain prefers the reason why a connection broke to the news that it did.
func (s *server) explain(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
	case <-s.conn.Context().Done():
	case <-time.After(exitWait):
	}
	return cmp.Or(context.Cause(ctx), context.Cause(s.conn.Context()), err)
}

// call makes a request, and fills answer unless it is nil.
func (s *server) call(ctx context.Context, method, path string, body, answer any) error {
	return s.callWithin(ctx, s.timeout, method, path, body, answer)
}

func (s *server) callWithin(ctx context.Context, timeout time.Duration, method, path string, body, answer any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, agent.NoAnswer(timeout))
	defer cancel()
	content, err := s.send(ctx, method, path, body)
	if err != nil {
		return fmt.Errorf("%s %s: %w", method, path, err)
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, agent.MaxLine))
	if err != nil {
		return fmt.Errorf("%s %s: %w", method, path, s.explain(ctx, err))
	}
	if answer != nil && !agent.Decode(data, answer) {
		return fmt.Errorf("%s %s: the answer is not JSON", method, path)
	}
	return nil
}

// stream calls handle with each event, and says why there are no more.
func (s *server) stream(ctx context.Context, handle func(event)) error {
	content, err := s.send(ctx, http.MethodGet, "/event", nil)
	if err != nil {
		return fmt.Errorf("GET /event: %w", err)
	}
	defer content.Close()
	err = agent.ReadLines(content, agent.MaxLine, func(line []byte) {
		var e event
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && agent.Decode(data, &e) {
			handle(e)
		}
	})
	return s.explain(ctx, cmp.Or(err, errors.New("the agent closed its stream of events")))
}
