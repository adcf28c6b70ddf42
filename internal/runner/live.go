package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"podium/internal/agent"
	"podium/internal/agent/kinds"
	"podium/internal/channel"
	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/sandbox"
	"podium/internal/tools"
	"podium/internal/worker"
	"podium/internal/workflow"
)

// role is a part that an agent plays: an issue's author or reviewer, or a channel's worker.
type role struct {
	name                 string
	kind, command, model string
	effort, resume       string
	cell                 *sandbox.Cell
	tools                []agent.Tool
	// channel, if set, is where it may speak and listen, under its name.
	channel *channel.Channel
	inbox   worker.Inbox
	input   func() int64
}

// live is an agent in a role, with what it holds while it runs.
type live struct {
	role    role
	kind    agent.Kind
	needs   agent.Needs
	worker  *worker.Worker
	rawLog  *logFile
	tokens  []func()
	process atomic.Pointer[proc.Process]
}

// newLive takes a role whose kind has passed RequireAgent.
func (r *Runner) newLive(role role, rawLog *logFile) *live {
	kind, _ := kinds.Lookup(role.kind)
	return &live{role: role, kind: kind, needs: kind.Needs(r.Site.Host), rawLog: rawLog}
}

// launch starts an agent. It is the only place that does.
func (r *Runner) launch(ctx context.Context, l *live, group *proc.Group, post func(model.Event), observe func(agent.Event, string)) (err error) {
	role, wf := l.role, l.role.cell.Workflow
	launch := agent.Launch{
		Command: role.command, Model: role.model, Effort: role.effort, Resume: role.resume, Tools: role.tools,
		Workspace: role.cell.Workspace, Home: role.cell.Home(), Writable: role.cell.Writable(),
		Host: r.Site.Host, ReadTimeout: wf.Codex.ReadTimeout, Sandboxed: wf.Sandbox.Enabled,
		Codex: sandbox.CodexOptions(wf), OpenCode: wf.OpenCode, Crew: wf.Crews[role.kind],
	}
	if err := r.equip(&launch, role); err != nil {
		return err
	}
	env := []string{tools.URLVariable + "=" + r.Tools.URL}
	offer := func(variable string, set func() []agent.Tool) string {
		token, withdraw := r.Tools.Offer(set)
		env, l.tokens = append(env, variable+"="+token), append(l.tokens, withdraw)
		return token
	}
	if len(role.tools) > 0 {
		token := offer(tools.TokenVariable, func() []agent.Tool { return role.tools })
		launch.MCP = agent.MCPEndpoint{URL: r.Tools.URL, TokenEnv: tools.TokenVariable, Token: token}
	}
	if role.channel != nil {
		offer(tools.ChannelVariable, func() []agent.Tool { return tools.ForChannels(role.channel.As(role.name)) })
		for _, prefix := range []string{"PODIUM", "TRELLIS"} {
			env = append(env, prefix+"_CHANNEL="+role.channel.Name, prefix+"_CHANNEL_AS="+role.name)
		}
	}
	launch.Spawn = func(command string, own []string) (agent.Process, error) {
		spec := role.cell.Agent(role.kind, command, l.needs, append(own, env...))
		spec.Transcript = l.rawLog
		process, err := group.Start(spec)
		if err != nil {
			return nil, err
		}
		l.process.Store(process)
		return process, nil
	}
	config := worker.Config{
		Name: role.name, Kind: l.kind, Launch: launch, Post: post, Observe: observe, Inbox: role.inbox, Input: role.input, Silence: wf.Codex.TurnTimeout,
	}
	if l.needs.ReportsTokens {
		// A plain command tells nothing of what it is doing, so its silence is no stall.
		config.Stall = wf.Codex.StallTimeout
	}
	if l.worker, err = worker.Start(ctx, config); err != nil {
		l.close()
	}
	return err
}

// describe is what a spawned event says of the agent.
func (l *live) describe() *model.Life {
	life := &model.Life{As: l.role.name, Provider: l.role.kind, SessionID: l.worker.Conversation()}
	if process := l.process.Load(); process != nil {
		life.Pid = process.Pid()
	}
	return life
}

func (l *live) close() {
	if l.worker != nil {
		l.worker.Stop()
	}
	for _, withdraw := range l.tokens {
		withdraw()
	}
	l.rawLog.close()
}

// RequireAgent says why an agent cannot run under a workflow, if it cannot. key is its place in the file.
func RequireAgent(wf *workflow.Workflow, host agent.Host, key, name, command, modelName string) error {
	kind, known := kinds.Lookup(name)
	if !known {
		return model.Errorf(model.CodeInvalid, "there is no agent of kind %q; use one of %s", name, strings.Join(workflow.AgentKinds(), ", "))
	}
	if command == "" {
		return &model.Error{Code: model.CodeAgentMissing, Path: key + ".command", Message: "an agent of kind " + name + " needs " + key + ".command in WORKFLOW.md"}
	}
	if err := sandbox.RequireProgram(key+".command", command); err != nil {
		return err
	}
	budget, needs := wf.Budget, kind.Needs(host)
	if budget.IssueUSD == 0 && budget.DayUSD == 0 || needs.ReportsCost {
		return nil
	}
	limit := "budget.day_usd"
	if budget.IssueUSD > 0 {
		limit = "budget.issue_usd"
	}
	var why string
	modelName = cmp.Or(modelName, needs.Model)
	switch _, priced := budget.Prices[modelName]; {
	case !needs.ReportsTokens:
		why = "reports neither cost nor tokens; remove the limit, and bound it with agent.timeout_ms and agent.max_runs"
	case modelName == "":
		why = "reports no cost; set " + key + ".model and give its price in budget.prices"
	case !priced:
		why = fmt.Sprintf("reports no cost, and budget.prices has no entry for %q; add one", modelName)
	default:
		return nil
	}
	return &model.Error{Code: workflow.CodeValidation, Path: limit, Message: limit + " cannot be measured: " + name + " " + why}
}
