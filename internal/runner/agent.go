package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"podium/internal/agent"
	"podium/internal/agent/kinds"
	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/sandbox"
	"podium/internal/store"
	"podium/internal/tools"
	"podium/internal/worker"
	"podium/internal/workflow"
)

// role is a part that an agent plays in a run.
type role struct {
	name                 string
	kind, command, model string
	effort, resume       string
	cell                 *sandbox.Cell
	tools                []agent.Tool
	inbox                worker.Inbox
}

// hosted is a live agent of a run.
type hosted struct {
	*attempt
	role     role
	needs    agent.Needs
	worker   *worker.Worker
	rawLog   *logFile
	withdraw func()

	process   atomic.Pointer[proc.Process]
	interrupt atomic.Pointer[context.CancelCauseFunc]
	// answered says that the agent has shown that it, and its model, work.
	answered atomic.Bool
}

// requests is what the agent's events and tools have left for the run.
type requests struct {
	conversation string
	question     string
	move         model.State
	touchedIssue bool
}

// errAsked ends the turn of an agent that asked a question and then went on.
var errAsked = errors.New("the agent asked a question")

func (a *attempt) summonAgent(ctx context.Context) (err error) {
	settings := a.Workflow.Agent
	main := role{
		name: model.ByAgent, kind: settings.Kind, command: settings.Command, model: settings.Model, effort: settings.Effort,
		cell: a.cell, tools: tools.For(a, a.Workflow.Lifecycle == workflow.AgentLed), inbox: &a.inbox,
	}
	if a.work.Agent == settings.Kind {
		main.resume = a.work.Conversation
	}
	a.agent, err = a.host(ctx, main)
	return err
}

func (a *attempt) dismissAgent() {
	if a.agent != nil {
		a.agent.close()
		a.agent = nil
	}
}

// host starts an agent. It is the only place that does.
func (a *attempt) host(ctx context.Context, role role) (*hosted, error) {
	if !a.agentRan {
		a.agentRan, a.firstHead = true, a.work.Head
	}
	kind, known := kinds.Lookup(role.kind)
	if !known {
		return nil, fmt.Errorf("there is no agent of kind %q", role.kind)
	}
	h := &hosted{attempt: a, role: role, needs: kind.Needs(a.Site.Host), rawLog: a.openLog(a.Run, project.AgentLog), withdraw: func() {}}
	timers := a.Workflow.Codex
	launch := agent.Launch{
		Command: role.command, Model: role.model, Effort: role.effort, Resume: role.resume, Workspace: role.cell.Workspace, Home: role.cell.Home(), Writable: role.cell.Writable(),
		Host: a.Site.Host, ReadTimeout: timers.ReadTimeout, Sandboxed: a.Workflow.Sandbox.Enabled, Codex: sandbox.CodexOptions(a.Workflow), Tools: role.tools,
	}
	var toolEnv []string
	if len(role.tools) > 0 {
		var token string
		token, h.withdraw = a.Tools.Offer(role.tools)
		launch.MCP = agent.MCPEndpoint{URL: a.Tools.URL, TokenEnv: tools.TokenVariable}
		toolEnv = []string{tools.URLVariable + "=" + a.Tools.URL, tools.TokenVariable + "=" + token}
	}
	launch.Spawn = func(command string, env []string) (agent.Process, error) {
		spec := role.cell.Agent(role.kind, command, h.needs, append(env, toolEnv...))
		spec.Transcript = h.rawLog
		process, err := a.Group.Start(spec)
		if err != nil {
			return nil, err
		}
		h.process.Store(process)
		return process, nil
	}
	config := worker.Config{
		Name: role.name, Provider: role.kind, Kind: kind, Launch: launch, Post: a.post, Observe: h.observe, Inbox: role.inbox, Silence: timers.TurnTimeout,
	}
	if h.needs.ReportsTokens {
		// A plain command tells nothing of what it is doing, so its silence is no stall.
		config.Stall = timers.StallTimeout
	}
	var err error
	if h.worker, err = worker.Start(ctx, config); err != nil {
		h.close()
		return nil, h.blame(ctx, err)
	}
	return h, nil
}

func (h *hosted) close() {
	if h.worker != nil {
		h.worker.Stop()
	}
	h.withdraw()
	h.rawLog.close()
}

func (h *hosted) endCommands() {
	if process := h.process.Load(); process != nil && h.worker.Remembers() {
		process.EndCommands()
	}
}

func (h *hosted) turn(ctx context.Context, message string) (agent.Result, error) {
	turn, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	h.interrupt.Store(&interrupt)
	result, err := h.worker.Turn(turn, message)
	if _, outside := errors.AsType[*model.Fault](err); !outside && ctx.Err() == nil {
		h.noteAnswer(h.worker.Conversation())
	}
	return result, h.blame(ctx, err)
}

// blame completes an agent's failure with what the run knows of it.
func (h *hosted) blame(ctx context.Context, err error) error {
	if _, stopped := errors.AsType[*model.Outcome](err); err == nil || stopped || errors.Is(err, errAsked) {
		return err
	}
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	fault := model.Fault{Cause: model.CauseIssue}
	if known, ok := errors.AsType[*model.Fault](err); ok {
		fault = *known
	}
	// Exit code 127 may as well be a command that the agent's own script lacks.
	if fault.Cause == model.CauseMissing && sandbox.RequireProgram("agent.command", h.role.command) == nil {
		fault.Cause = model.CauseStart
	}
	fault.Agent, fault.Message = h.role.kind, h.role.cell.Explain(err.Error())
	return &fault
}

func (h *hosted) observe(event agent.Event, conversation string) {
	switch event.Kind {
	case agent.Used:
		h.charge(event)
		if event.Usage.Tokens() > 0 {
			h.noteAnswer(conversation)
		}
	case agent.ToolStarted:
		h.noteAnswer(conversation)
		h.mu.Lock()
		asked := h.requests.question != ""
		h.mu.Unlock()
		if interrupt := h.interrupt.Load(); asked && interrupt != nil {
			(*interrupt)(errAsked)
		}
	case agent.QuotaSeen:
		h.keepReserve(event.Quota)
	default:
	}
}

// noteAnswer lifts the holds that a working agent disproves. Only now is its
// conversation worth resuming: it is known to hold the prompt.
func (h *hosted) noteAnswer(conversation string) {
	if h.answered.Swap(true) {
		return
	}
	resumable := conversation != "" && h.role.name == model.ByAgent
	if resumable {
		h.mu.Lock()
		h.requests.conversation = conversation
		h.mu.Unlock()
	}
	controls, err := store.Get(h.Project.Store, (*store.Tx).Controls)
	if err == nil && !resumable && len(controls.Holds)+len(controls.Streak.Issues) == 0 {
		return
	}
	lifted := false
	h.warnIf(h.update(func(tx *store.Tx, issue *model.Issue) error {
		if resumable {
			issue.Work.Conversation, issue.Work.Agent = conversation, h.role.kind
		}
		controls, err := tx.Controls()
		if err != nil {
			return err
		}
		lifted = plan.Answered(&controls, h.role.kind, h.Run.ID)
		return tx.SaveControls(controls)
	}), "cannot record the conversation")
	if lifted {
		h.Log.Info(h.role.kind + " works again; dispatch goes on")
	}
}

// charge stores usage at once, and stops the run if that passes a budget. An
// agent whose spend cannot be recorded or priced is stopped too.
func (h *hosted) charge(event agent.Event) {
	used, budget := event.Usage, h.Workflow.Budget
	var verdict error
	if !h.needs.ReportsCost {
		name := cmp.Or(h.role.model, event.Model)
		if price, known := budget.Prices[name]; known {
			used.USD = (float64(used.Input)*price.Input + float64(used.Cached)*price.Cached + float64(used.Output)*price.Output) / 1e6
			used.Priced = true
		} else if budget.IssueUSD > 0 || budget.DayUSD > 0 {
			verdict = model.Park(model.OverBudget, fmt.Sprintf("a dollar limit is set, but budget.prices has no price for the model %q", name))
		}
	}
	err := h.update(func(tx *store.Tx, issue *model.Issue) error {
		if err := tx.Charge(issue, h.Run, used); err != nil {
			return err
		}
		verdict = cmp.Or(h.overspent(tx, issue), verdict)
		return nil
	})
	if err = cmp.Or(err, verdict); err != nil {
		h.stop(outcomeOf(err, model.CauseIssue, model.AgentFailed))
	}
}

func (h *hosted) keepReserve(quota model.Quota) {
	reserve := h.Workflow.Budget.QuotaReserve
	if reserve == 0 || quota.Used < 1-reserve || !quota.ResetsAt.After(time.Now()) {
		return
	}
	h.stop(outcomeOf(&model.Fault{
		Cause: model.CauseQuota, Agent: h.role.kind, ResetsAt: quota.ResetsAt,
		Message: fmt.Sprintf("%.0f%% of the subscription's window is used, and budget.quota_reserve leaves you %.0f%%", 100*quota.Used, 100*reserve),
	}, model.CauseQuota, model.AgentFailed))
}

func (a *attempt) takeRequests() requests {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := a.requests
	a.requests.move, a.requests.touchedIssue = "", false
	return taken
}

func (a *attempt) request(set func(*requests)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	set(&a.requests)
}

// Ask is the agent's tool; so are Comment, FollowUp and Move.
func (a *attempt) Ask(question string) { a.request(func(r *requests) { r.question = question }) }

func (a *attempt) Move(state model.State) { a.request(func(r *requests) { r.move = state }) }

func (a *attempt) Comment(body string) error {
	a.request(func(r *requests) { r.touchedIssue = true })
	return a.update(func(tx *store.Tx, issue *model.Issue) error { return board.AddComment(tx, issue, model.ByAgent, body) })
}

func (a *attempt) FollowUp(ctx context.Context, title, description string) (string, error) {
	redact := a.Project.Redactor.Redact
	draft := board.Draft{Issue: model.Issue{Title: redact(title), State: model.Backlog, Origin: a.Issue.Identifier}, Description: redact(description)}
	draft.Detail = "filed by the agent of " + a.Issue.Identifier
	issue, err := board.Create(ctx, a.Project, draft, model.ByAgent)
	if err != nil {
		return "", err
	}
	a.step("the agent filed %s: %s", issue.Identifier, issue.Title)
	return issue.Identifier, nil
}
