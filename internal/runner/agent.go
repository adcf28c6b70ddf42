package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"sync/atomic"
	"time"

	"podium/internal/agent"
	"podium/internal/board"
	"podium/internal/channel"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/sandbox"
	"podium/internal/store"
	"podium/internal/team"
	"podium/internal/worker"
)

// hosted is a live agent of a run.
type hosted struct {
	*attempt
	*live

	interrupt atomic.Pointer[context.CancelCauseFunc]
	// answered says that the agent has shown that it, and its model, work.
	answered atomic.Bool
}

// requests is what the agent's events and tools have left for the run.
type requests struct {
	conversation string
	question     string
	move         *model.Outcome
	pushed       string
	touchedIssue bool
	// tasks are a lead's last list, or else refusal ends a sentence with what was wrong with it.
	tasks   []team.Spec
	refusal string
}

// errAsked ends the turn of an agent that asked a question and then went on.
var errAsked = model.Interrupt("the agent asked a question")

func (a *attempt) summonAgent(ctx context.Context) (err error) {
	settings := a.Workflow.Agent
	main := role{
		name: model.ByAgent, kind: settings.Kind, command: settings.Command, model: settings.Model, effort: settings.Effort,
		cell: a.cell, inbox: &a.inbox, input: a.inbox.read.Load,
		channel: channel.At(a.Project, model.Channel{ID: a.Issue.ID, Name: a.Issue.Key(), Type: model.IssueChannel}),
	}
	if main.tools, err = a.agentTools(ctx); err != nil {
		return err
	}
	if asked := a.Issue.Overrides.Model; asked != "" && a.Issue.Overrides.Candidate == 0 && model.Fold(asked) != model.Fold(settings.Model) {
		a.warnIf(errors.New("only a model that the workflow names, as in agent.models, can be asked for"), "works with "+settings.String()+", not "+asked)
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

// host starts an agent for the run.
func (a *attempt) host(ctx context.Context, role role) (*hosted, error) {
	if !a.agentRan {
		a.agentRan, a.firstHead = true, a.work.Head
	}
	h := &hosted{attempt: a, live: a.newLive(role, a.openLog(a.Run, project.AgentLog))}
	if err := a.launch(ctx, h.live, a.Group, a.post, h.observe); err != nil {
		return nil, h.blame(ctx, err)
	}
	a.Log.Debug("the "+role.name+" is started", a.Issue.Attr(), "attempt_id", a.Run.ID, "session_id", h.worker.Conversation())
	a.post(model.Event{Kind: model.EventSpawned, By: model.ByPodium, Payload: model.Payload{Life: h.describe()}})
	return h, nil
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
	if _, stopped := errors.AsType[*model.Outcome](err); err == nil || stopped || errors.Is(err, worker.ErrRedirected) {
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
		h.noteQuota(event.Quota)
		if err := h.keepReserve(event.Quota); err != nil {
			h.stop(outcomeOf(err, model.CauseQuota, model.AgentFailed))
		}
	default:
	}
}

// noteQuota stores a subscription's window for the faces to show, when it has moved by a point.
func (h *hosted) noteQuota(quota model.Quota) {
	controls, err := store.Get(h.Project.Store, (*store.Tx).Controls)
	if known, seen := controls.Quotas[h.role.kind]; err != nil || seen && math.Abs(known.Used-quota.Used) < 0.01 && known.ResetsAt.After(time.Now()) {
		return
	}
	h.warnIf(h.Project.Store.ChangeControls(func(c *model.Controls) {
		quotas := map[string]model.Quota{}
		maps.Copy(quotas, c.Quotas)
		quotas[h.role.kind], c.Quotas = quota, quotas
	}), "cannot record the quota")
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

// On a busy host, reports of usage wait to share a commit: chargeWaitEach for every other run, and at most chargeWaitLimit.
const (
	chargeWaitEach  = 500 * time.Microsecond
	chargeWaitLimit = 50 * time.Millisecond
)

// charge stores usage, and stops the run if that passes a budget. An
// agent whose spend cannot be recorded or priced is stopped too.
// No new plan is due: the end of this run calls for the one that stops the others.
func (h *hosted) charge(event agent.Event) {
	used, verdict := h.price(event)
	patience := min(time.Duration(h.working.Load()-1)*chargeWaitEach, chargeWaitLimit)
	err := h.Project.Store.UpdateQuietly(patience, h.held(func(tx *store.Tx, issue *model.Issue) error {
		if err := tx.Charge(issue, h.Run, used); err != nil {
			return err
		}
		verdict = cmp.Or(overspent(tx, h.Workflow, issue), verdict)
		return nil
	}))
	if err = cmp.Or(err, verdict); err != nil {
		h.stop(outcomeOf(err, model.CauseIssue, model.AgentFailed))
	}
}

func (a *attempt) takeRequests() requests {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := a.requests
	a.requests.move, a.requests.touchedIssue = nil, false
	return taken
}

func (a *attempt) request(set func(*requests)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	set(&a.requests)
}

// Ask is the agent's tool; so is FollowUp.
func (a *attempt) Ask(question string) {
	a.post(model.Event{Kind: model.EventMessage, By: model.ByAgent, Payload: model.Payload{Text: question}})
	a.request(func(r *requests) { r.question = question })
}

func (a *attempt) FollowUp(ctx context.Context, title, description string) (string, error) {
	redact := a.Project.Redactor.Redact
	draft := board.Draft{Issue: model.Issue{Title: redact(title), State: model.Backlog, Origin: a.Issue.Identifier}, Description: redact(description)}
	draft.Detail, draft.Work.Remote = "filed by the agent of "+a.Issue.Identifier, a.remoteOf(a.Job)
	issue, err := board.Create(ctx, a.Project, draft, model.ByAgent)
	if err != nil {
		return "", err
	}
	a.step("the agent filed %s: %s", issue.Identifier, issue.Title)
	return issue.Identifier, nil
}
