package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"podium/internal/agent"
	"podium/test/scripted"
)

// offer gives the agent a host tool, both directly and over MCP.
func (r *rig) offer(tool agent.Tool) {
	server := mcp.NewServer(&mcp.Implementation{Name: "podium", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema},
		func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text, err := tool.Call(ctx, request.Params.Arguments)
			if err != nil {
				text = err.Error()
			}
			return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer run-token" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, request)
	}))
	r.t.Cleanup(endpoint.Close)
	r.env = append(r.env, "RUN_TOKEN=run-token")
	r.launch.Tools, r.launch.MCP = []agent.Tool{tool}, agent.MCPEndpoint{URL: endpoint.URL, TokenEnv: "RUN_TOKEN", Token: "run-token"}
}

func TestHostToolsAnswerAndFailAlsoAfterAResume(t *testing.T) {
	script := scripted.Steps(scripted.CallTool("comment", `{"text":"hello"}`), scripted.CallTool("comment", `{"text":""}`))
	forEachKind(t, script, func(t *testing.T, r *rig) {
		r.offer(agent.Tool{
			Name: "comment", Description: "Comments on the issue.",
			InputSchema: json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"}}}`),
			Call: func(_ context.Context, arguments json.RawMessage) (string, error) {
				if !strings.Contains(string(arguments), "hello") {
					return "", errors.New("the comment is empty")
				}
				return "comment added", nil
			},
		})
		for range 2 {
			session := r.start()
			r.turn(session, "work")
			session.Close()
			r.launch.Resume = session.Conversation()

			last := r.lastRequest()
			if got := last.Results[len(last.Results)-2:]; !strings.Contains(got[0], "comment added") || !strings.Contains(got[1], "is empty") {
				t.Errorf("the model got %q", got)
			}
		}
		if !strings.Contains(r.model.Requests()[0].Body, "Comments on the issue.") {
			t.Error("the model's first request does not offer the tool")
		}
		if started := r.emitted(agent.ToolStarted); len(started) != 4 || started[0].Tool != "comment" {
			t.Errorf("started %+v", started)
		}
	}, callsHostTools)
}

func TestModelEffortAndInstructionsReachTheModel(t *testing.T) {
	forEachKind(t, scripted.Steps(), func(t *testing.T, r *rig) {
		const rule = "Always indent with seven spaces."
		must(t, os.WriteFile(filepath.Join(r.launch.Workspace, r.instructions), []byte(rule), 0o600))
		if r.launch.Model = r.otherModel; r.can(takesEffort) {
			r.launch.Effort = "low"
		}
		r.turn(r.start(), "work")
		request := r.lastRequest()
		if request.Model != path.Base(r.launch.Model) || r.emitted(agent.Used)[0].Model != r.launch.Model {
			t.Errorf("asked %s, and reported %+v", request.Model, r.emitted(agent.Used))
		}
		for _, want := range []string{rule, r.lowEffort} {
			if !strings.Contains(request.Body, want) {
				t.Errorf("the request lacks %s", want)
			}
		}
	}, usesModel)
}

func TestCommandsStayInsideTheSandbox(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		planted := filepath.Join(r.launch.Host.Home, "secret")
		must(t, os.WriteFile(planted, []byte("planted"), 0o600))
		r.turn(r.start(), "cat "+planted+" >file || echo denied >file")
		if got := r.read("file"); got != "denied" {
			t.Errorf("got %q", got)
		}
	})
}

func TestWorksWithoutPodiumsSandbox(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		r.launch.Sandboxed = false
		r.turn(r.start(), `touch "$HOME/cache" && echo one >file && git add file && git commit -qm work`)
		if got := r.git("show", "HEAD:file"); got != "one" {
			t.Errorf("committed %q", got)
		}
	})
}

func TestReadOnlyIsKeptByTheAgentsOwnSandbox(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		r.launch.Sandboxed, r.launch.Codex.ThreadSandbox = false, "read-only"
		r.turn(r.start(), "touch file || echo refused $?")
		if got := r.lastRequest().Result(); !strings.Contains(got, "refused 1") {
			t.Errorf("the command said %q", got)
		}
	}, hasOwnSandbox)
}
