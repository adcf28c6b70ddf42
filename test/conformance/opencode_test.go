//go:build slow

package conformance

import (
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/test/scripted"
)

var (
	served      = []string{"opencode", "oh-my-opencode"}
	allOpenCode = []string{"opencode", "oh-my-opencode", "acp-opencode"}
)

func forSubjects(t *testing.T, names []string, script scripted.Script, test func(*testing.T, *rig)) {
	forEach(t, script, test, func(s subject) bool { return slices.Contains(names, s.name) })
}

func (r *rig) plant(folder, name, text string) {
	r.t.Helper()
	path := filepath.Join(folder, name)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(r.t, os.WriteFile(path, []byte(text), 0o600))
}

func (r *rig) wantFailure(err error, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.t.Errorf("got %v, want a failure that says %q", err, part)
		}
	}
}

// files maps the files beneath a folder to what they hold.
func (r *rig) files(folder string) map[string]string {
	found := map[string]string{}
	must(r.t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			found[path] = string(data)
		}
		return err
	}))
	return found
}

func TestUnknownNamesFailBeforeAnythingIsSpent(t *testing.T) {
	for name, choose := range map[string]func(*agent.Launch){
		"agent":  func(l *agent.Launch) { l.OpenCode.Agent = "nonesuch" },
		"model":  func(l *agent.Launch) { l.Model = "scripted/nonesuch" },
		"effort": func(l *agent.Launch) { l.Model, l.Effort = scripted.OtherOpenCodeModel, "nonesuch" },
	} {
		t.Run(name, func(t *testing.T) {
			forSubjects(t, allOpenCode, obey, func(t *testing.T, r *rig) {
				choose(&r.launch)
				err := r.firstError()
				r.wantCause(err, model.CauseStart)
				r.wantFailure(err, name, "nonesuch")
				if n := len(r.model.Requests()); n != 0 {
					t.Errorf("made %d requests", n)
				}
			})
		})
	}
}

func TestChosenAgentTakesTheMessages(t *testing.T) {
	forSubjects(t, allOpenCode, scripted.Steps(), func(t *testing.T, r *rig) {
		r.plant(r.launch.Workspace, "opencode.json", `{"agent": {"poet": {"mode": "primary", "prompt": "Speak in verse."}}}`)
		r.launch.OpenCode.Agent = "poet"
		r.turn(r.start(), "work")
		if !strings.Contains(r.lastRequest().Body, "Speak in verse.") {
			t.Error("another agent took the message")
		}
	})
}

func TestRefusedPermissionFailsTheTurn(t *testing.T) {
	forSubjects(t, allOpenCode, nil, func(t *testing.T, r *rig) {
		outside := filepath.Join(r.dir, "elsewhere", "file")
		r.rescript(func(request scripted.Request) scripted.Reply {
			if request.Message() == "write" {
				return scripted.Steps(scripted.CallOwnTool("write", `{"filePath":"`+outside+`","content":"x"}`))(request)
			}
			return obey(request)
		})
		// oh-my-opencode would allow it.
		r.plant(r.launch.Workspace, "opencode.json", `{"permission": {"external_directory": "ask"}}`)
		r.launch.Sandboxed = false
		session := r.start()
		_, err := session.Turn(r.ctx, "write")
		r.wantFailure(err, "refused permission", "elsewhere")
		if _, err := os.Stat(outside); err == nil {
			t.Error("the file was written")
		}
		r.turn(session, "ls "+filepath.Dir(outside)+"; cat "+outside)
	})
}

// delegating has a sub-agent give one reply, and then say "done", as its parent does.
func delegating(reply scripted.Reply) scripted.Script {
	return func(r scripted.Request) scripted.Reply {
		if r.Message() == "subtask" {
			return scripted.Steps(reply)(r)
		}
		return scripted.Steps(scripted.Delegate("subtask"))(r)
	}
}

func TestSubAgentsRequestForPermissionIsAnswered(t *testing.T) {
	for _, sandboxed := range []bool{true, false} {
		t.Run(fmt.Sprint("sandboxed=", sandboxed), func(t *testing.T) {
			forSubjects(t, served, delegating(scripted.Shell("echo sub >file")), func(t *testing.T, r *rig) {
				r.plant(r.launch.Workspace, "opencode.json", `{"permission": {"bash": "ask"}}`)
				r.launch.Sandboxed = sandboxed
				_, err := r.start().Turn(r.ctx, "work")
				if !sandboxed {
					r.wantFailure(err, "refused permission", "echo sub")
				} else if err != nil || r.read("file") != "sub" {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}

func TestSubAgentsQuestionEndsTheTurn(t *testing.T) {
	forSubjects(t, []string{"opencode"}, delegating(scripted.Ask("Drop the table?")), func(t *testing.T, r *rig) {
		r.plant(r.launch.Workspace, "opencode.json", `{"agent": {"general": {"permission": {"question": "allow"}}}}`)
		if got := r.turn(r.start(), "work").Question; got != "Drop the table? (yes / no)" {
			t.Errorf("the question is %q", got)
		}
	})
}

func TestNoSubAgentIsOfferedWhereItWouldGoUncounted(t *testing.T) {
	forSubjects(t, []string{"acp-opencode", "acp-gemini"}, scripted.Steps(), func(t *testing.T, r *rig) {
		r.turn(r.start(), "work")
		var tools []string
		for _, match := range regexp.MustCompile(`"name":"(\w+)","description"`).FindAllStringSubmatch(r.lastRequest().Body, -1) {
			tools = append(tools, match[1])
		}
		if !slices.Contains(tools, "glob") || slices.Contains(tools, "task") || slices.Contains(tools, "invoke_agent") {
			t.Errorf("the tools are %q", tools)
		}
	})
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().(*net.TCPAddr).Port
}

// statusOn is how the server on a port answers a login.
func (r *rig) statusOn(port int, username, password string) int {
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/global/health", port), nil)
	must(r.t, err)
	request.SetBasicAuth(username, password)
	response, err := http.DefaultClient.Do(request)
	must(r.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestParallelRunsShareNoPort(t *testing.T) {
	forSubjects(t, []string{"opencode"}, obey, func(t *testing.T, first *rig) {
		port, second := freePort(t), newRig(t, first.subject, obey)
		options := agent.OpenCodeOptions{Port: port, Username: "admin", Password: "planted-password"}
		first.launch.OpenCode, second.launch.OpenCode = options, options
		one, two := first.start(), second.start()
		first.turn(one, "echo one >file")
		second.turn(two, "echo two >file")
		if first.read("file") != "one" || second.read("file") != "two" {
			t.Error("a run worked in the other's workspace")
		}
		if got := first.statusOn(port, options.Username, options.Password); got != http.StatusOK {
			t.Errorf("the workflow's login got %d", got)
		}
	})
}

func TestEachServerHasAPasswordOfItsOwn(t *testing.T) {
	forSubjects(t, []string{"opencode", "acp-opencode"}, obey, func(t *testing.T, r *rig) {
		var earlier string
		for range 2 {
			port := freePort(t)
			if r.launch.OpenCode.Port = port; r.kindName == "acp" {
				r.launch.Command = fmt.Sprint("opencode acp --port ", port)
			}
			session := r.start()
			r.turn(session, "printenv OPENCODE_SERVER_PASSWORD >password")
			if own, other := r.statusOn(port, "opencode", r.read("password")), r.statusOn(port, "opencode", earlier); own != http.StatusOK || other != http.StatusUnauthorized {
				t.Errorf("its own password got %d, and %q got %d", own, earlier, other)
			}
			earlier = r.read("password")
			session.Close()
		}
	})
}

func TestLoginCarriesOverAndNothingElseIsTakenOrLeft(t *testing.T) {
	forSubjects(t, append([]string{"acp-gemini"}, allOpenCode...), obey, func(t *testing.T, r *rig) {
		person := r.launch.Host.Home
		r.launch.Host.Environ = slices.DeleteFunc(r.launch.Host.Environ, func(pair string) bool { return strings.HasSuffix(pair, "="+scripted.Key) })
		r.plant(person, ".local/share/opencode/auth.json", `{"scripted": {"type": "api", "key": "`+scripted.Key+`"}}`)
		r.plant(person, ".config/opencode/config.json", `{"mcp": {"mine": {"type": "local", "command": ["true"], "environment": {"TOKEN": "planted-secret"}}}}`)
		own := r.files(person)
		r.plant(person, ".gemini/.env", own[filepath.Join(person, ".gemini/.env")]+"\nGEMINI_API_KEY="+scripted.Key+"\nOTHER=planted-secret")
		r.plant(person, ".gemini/settings.json", `{"mcpServers": {"mine": {"command": "true", "env": {"TOKEN": "planted-secret"}}},`+own[filepath.Join(person, ".gemini/settings.json")][1:])
		own = r.files(person)
		// OpenCode adds a line to the first of these, and files beside the second.
		r.plant(r.launch.Workspace, "opencode.json", "{}\n")
		r.plant(r.launch.Workspace, ".omo/rules/style.md", "Be brief.\n")
		r.git("add", "-A")
		r.git("commit", "-qm", "Start")

		// Nothing but the adapter then keeps the agent from the person's home.
		r.launch.Sandboxed = false
		session := r.start()
		r.turn(session, `git clean -qfdx; env >"$HOME/environment"`)
		session.Close()
		if status := r.git("status", "--porcelain"); status != "" {
			t.Errorf("the agent littered the workspace:\n%s", status)
		}
		if now := r.files(person); fmt.Sprint(now) != fmt.Sprint(own) {
			t.Errorf("the person's home became %q", now)
		}
		private := r.files(r.launch.Home)
		for name, text := range private {
			if strings.Contains(text, "planted-secret") {
				t.Errorf("%s has the secret of an MCP server", name)
			}
		}
		if env := private[filepath.Join(r.launch.Home, "environment")]; env == "" || r.name == "acp-gemini" && strings.Contains(env, "OPENCODE_DISABLE") {
			t.Errorf("its environment is %q", env)
		}
	})
}
