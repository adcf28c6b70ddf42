package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"podium/internal/agent"
)

// The variables through which an agent finds its run's tools.
const (
	URLVariable   = "PODIUM_TOOLS_URL"
	TokenVariable = "PODIUM_TOOLS_TOKEN"
	// ChannelVariable holds the token for `podium channel`, whose tools the model is not shown.
	ChannelVariable = "PODIUM_CHANNEL_TOKEN"
)

// maxRequest fits the longest message even when JSON has escaped much of it.
const maxRequest = 8 << 20

var implementation = &mcp.Implementation{Name: "podium", Version: "1"}

// Server offers every live run's tools over MCP on loopback. A run's token opens its own tools only.
type Server struct {
	URL  string
	http *http.Server

	mu   sync.Mutex
	runs map[string]func() []agent.Tool
}

// Serve starts the server on a free port.
func Serve() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("serve the agents' tools: %w", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String() + "/mcp", runs: map[string]func() []agent.Tool{}}
	protocol := mcp.NewStreamableHTTPHandler(s.serverFor, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	guarded := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.toolsFor(r) == nil {
			http.Error(w, "this token belongs to no live run", http.StatusUnauthorized)
			return
		}
		protocol.ServeHTTP(w, r)
	})
	s.http = &http.Server{Handler: http.MaxBytesHandler(guarded, maxRequest), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

// Close stops the server.
func (s *Server) Close() { _ = s.http.Close() }

// Offer serves a run's tools to whoever has the token, until withdraw.
func (s *Server) Offer(tools func() []agent.Tool) (token string, withdraw func()) {
	token = rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs[token] = tools
	return token, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.runs, token)
	}
}

func (s *Server) toolsFor(r *http.Request) func() []agent.Tool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
}

func (s *Server) serverFor(r *http.Request) *mcp.Server {
	if tools := s.toolsFor(r); tools != nil {
		return newServer(tools())
	}
	return nil
}

// ServeStdio offers tools on standard input and output, until the client goes.
func ServeStdio(ctx context.Context, tools []agent.Tool) error {
	return newServer(tools).Run(ctx, &mcp.StdioTransport{})
}

func newServer(tools []agent.Tool) *mcp.Server {
	server := mcp.NewServer(implementation, nil)
	for _, tool := range tools {
		server.AddTool(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema},
			func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				text, err := tool.Call(ctx, request.Params.Arguments)
				if err != nil {
					text = err.Error()
				}
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: err != nil}, nil
			})
	}
	return server
}

// Call uses a tool from inside a run, for agents that have a shell but no MCP.
func Call(ctx context.Context, url, token, name string, arguments any) (string, error) {
	transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer(token)}, MaxRetries: -1}
	session, err := mcp.NewClient(implementation, nil).Connect(ctx, transport, nil)
	if err != nil {
		return "", fmt.Errorf("reach the run's tools: %w", err)
	}
	defer func() { _ = session.Close() }()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, content := range result.Content {
		if part, ok := content.(*mcp.TextContent); ok {
			text.WriteString(part.Text)
		}
	}
	if result.IsError {
		return "", errors.New(text.String())
	}
	return text.String(), nil
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}
