//go:build slow

package conformance

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/test/scripted"
)

var withPlugin = []string{"oh-my-opencode"}

func TestPluginThatDoesNotLoadFailsTheStart(t *testing.T) {
	forSubjects(t, withPlugin, obey, func(_ *testing.T, r *rig) {
		r.launch.OpenCode.Plugin.Source = "file://" + filepath.Join(r.launch.Home, "missing.js")
		err := r.firstError()
		r.wantCause(err, model.CauseStart)
		r.wantFailure(err, "did not load", "missing.js")
	})
}

func TestUnknownAgentOfThePluginFailsTheStart(t *testing.T) {
	forSubjects(t, withPlugin, obey, func(_ *testing.T, r *rig) {
		agents := map[string]agent.PluginModel{}
		for _, name := range []string{
			"sisyphus", "prometheus", "atlas", "sisyphus-junior", "metis", "momus", "oracle", "librarian", "explore", "multimodal-looker",
			"zeus", // sorts last, so all the real ones have passed
		} {
			agents[name] = agent.PluginModel{Model: scripted.OpenCodeModel}
		}
		r.launch.OpenCode.Plugin.Agents = agents
		r.wantFailure(r.firstError(), `oh_my_opencode.agents: OpenCode has no agent named "zeus"`)
	})
}

func TestPluginSettingsReachTheModel(t *testing.T) {
	forSubjects(t, withPlugin, obey, func(t *testing.T, r *rig) {
		proxy := scripted.Start(delegating(scripted.Say("done")))
		defer proxy.Close()
		r.launch.Host.Environ = slices.DeleteFunc(r.launch.Host.Environ, func(pair string) bool { return strings.HasSuffix(pair, "="+scripted.Key) })
		r.plant(r.launch.Home, "other.js", `export default async () => ({"chat.params": async (_, params) => { params.topP = 0.125 }})`)
		r.launch.OpenCode.Agent = "sisyphus"
		r.launch.OpenCode.Plugin = agent.PluginOptions{
			Others:   []string{"file://" + filepath.Join(r.launch.Home, "other.js")},
			Provider: agent.PluginProvider{Name: "scripted", BaseURL: proxy.URL() + "/v1", APIKey: scripted.Key},
		}
		// The second start shows that the first one's settings do not stick.
		for _, models := range [][2]string{{"o3-unpriced", "priced"}, {"priced", "o3-unpriced"}} {
			r.launch.OpenCode.Plugin.Agents = map[string]agent.PluginModel{"sisyphus": {Model: "scripted/" + models[0]}}
			r.launch.OpenCode.Plugin.Categories = map[string]agent.PluginModel{"quick": {Model: "scripted/" + models[1], Variant: "low"}}
			before, session := len(proxy.Requests()), r.start()
			r.turn(session, "work")
			session.Close()
			parent, child := proxy.Requests()[before], proxy.Requests()[before+1]
			if parent.Model != models[0] || child.Model != models[1] || !strings.Contains(parent.Body, `"top_p":0.125`) {
				t.Errorf("asked %s and %s, want %s with the other plugin's setting", parent.Model, child.Model, models)
			}
			if child.Model == "o3-unpriced" && !strings.Contains(child.Body, r.lowEffort) {
				t.Error("the category's variant did not arrive")
			}
		}
	})
}

func todo(status string) scripted.Reply {
	return scripted.CallOwnTool("todowrite", `{"todos":[{"content":"Write the file","status":"`+status+`","priority":"high"}]}`)
}

func TestTurnOutlastsAContinuation(t *testing.T) {
	script := func(r scripted.Request) scripted.Reply {
		if r.Message() == "work" {
			return scripted.Steps(todo("pending"), scripted.Say("too early"))(r)
		}
		return scripted.Steps(scripted.Shell("echo continued >file"), todo("completed"), scripted.Say("the last word"))(r)
	}
	forSubjects(t, withPlugin, script, func(t *testing.T, r *rig) {
		if got := r.turn(r.start(), "work").Message; got != "the last word" || r.read("file") != "continued" {
			t.Errorf("the turn ended with %q", got)
		}
		r.wantExactUsage()
	})
}

// inBackground has the agent go idle while a sub-agent runs a command, and answer once it is woken.
func inBackground(command string) scripted.Script {
	return func(r scripted.Request) scripted.Reply {
		switch {
		case r.Messages[0] == "subtask":
			return scripted.Steps(scripted.Shell(command))(r)
		case r.Message() == "work":
			const task = `{"description":"Background task","prompt":"subtask","category":"quick","load_skills":[],"run_in_background":true}`
			return scripted.Steps(scripted.CallOwnTool("task", task), scripted.Say("too early"))(r)
		default:
			return scripted.Say("the last word")
		}
	}
}

// awaitSaid returns the function that waits for a message. Call it before the agent starts.
func (r *rig) awaitSaid(text string) func() {
	said := make(agent.Signal)
	r.watch = func(event agent.Event) {
		if event.Kind == agent.Said && event.Text == text {
			said.Raise()
		}
	}
	return func() {
		r.within("the agent to say "+text, func() error { <-said; return nil })
	}
}

func TestTurnOutlastsABackgroundTask(t *testing.T) {
	forSubjects(t, withPlugin, inBackground("cat gate; echo sub >file"), func(t *testing.T, r *rig) {
		parentIdle, gate := r.awaitSaid("too early"), r.pipe("gate")
		wait := begin(r.ctx, r.start(), "work")
		held := gate.open(os.O_WRONLY)
		parentIdle()
		must(t, held.Close())
		if result, err := wait(); err != nil || result.Message != "the last word" || r.read("file") != "sub" {
			t.Errorf("the turn ended with %+v, %v", result, err)
		}
		r.wantExactUsage()
		if status := r.git("status", "--porcelain"); status != "?? file" {
			t.Errorf("the plugin littered the workspace:\n%s", status)
		}
	})
}

func TestInterruptEndsABackgroundTask(t *testing.T) {
	forSubjects(t, withPlugin, inBackground("sleep 600 >alive"), func(t *testing.T, r *rig) {
		parentIdle, alive := r.awaitSaid("too early"), r.pipe("alive")
		ctx, cancel := context.WithCancelCause(r.ctx)
		defer cancel(nil)
		session := r.start()
		wait := begin(ctx, session, "work")
		awaitEnd := alive.awaitWriter()
		parentIdle()
		cancel(errStopped)
		if _, err := wait(); !errors.Is(err, errStopped) {
			t.Fatalf("got %v", err)
		}
		awaitEnd()
		r.turn(session, "go on")
	})
}
