package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"podium/internal/agent"
	"podium/internal/channel"
	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/sandbox"
	"podium/internal/store"
	"podium/internal/tools"
	"podium/internal/worker"
	"podium/internal/workspace"
)

// workersHome is the one home of a project's channel workers, so that any of
// them can resume another's conversation. No issue's key has its plus sign.
const workersHome = "+workers"

// channelWorker is an agent that takes one turn for each message addressed to it.
type channelWorker struct {
	*Runner
	channel *channel.Channel
	spec    channel.WorkerSpec
	seat    *channel.Seat
	role    role
	group   *proc.Group

	agent *live
	// briefed says that the agent's conversation holds the role and the context files.
	briefed bool
	input   atomic.Int64
	// endTurn is set during a turn.
	endTurn atomic.Pointer[context.CancelCauseFunc]
}

// HostWorker is a worker's whole life, in a process of its own. p is the project
// whose workflow and budget apply. ready is called once the agent can take messages.
func HostWorker(ctx context.Context, p *project.Project, ch *channel.Channel, spec channel.WorkerSpec, ready func()) error {
	w := &channelWorker{Runner: &Runner{Project: p}, channel: ch, spec: spec, group: p.Host.NewGroup()}
	err := w.chooseRole(ctx)
	if err != nil {
		return err
	}
	if w.seat, err = ch.TakeSeat(spec); err != nil {
		return err
	}
	var farewell *model.Event
	defer func() { w.seat.Leave(farewell) }()
	if err := p.Host.Guard(); err != nil {
		return err
	}
	defer p.Host.Close()
	if w.Tools, err = tools.Serve(); err != nil {
		return err
	}
	defer w.Tools.Close()
	defer func() { _ = workspace.RemoveAll(w.role.cell.Temp) }()
	if err := w.role.cell.Prepare(); err != nil {
		return err
	}
	if err := w.summon(ctx); err != nil {
		return err
	}
	defer w.dismiss()
	if spec.Resume != "" && !w.agent.worker.Resumed {
		return model.Errorf(model.CodeNotFound, "%s has no conversation %q in this project; a worker's `spawned` event gives its sessionId", w.role.kind, spec.Resume)
	}
	if err := w.seat.Announce(w.agent.describe()); err != nil {
		return err
	}
	ready()
	farewell = w.serve(ctx)
	return nil
}

func (w *channelWorker) chooseRole(ctx context.Context) error {
	wf, err := w.Project.Workflow()
	if err != nil {
		return err
	}
	if wf = wf.With(model.Overrides{Agent: w.spec.Provider}); wf.Agent.Kind == "" {
		return model.Errorf(model.CodeAgentMissing, "no coding agent was found on PATH; install Codex or Claude Code, or give --provider")
	}
	w.Site = w.Project.Survey(wf, nil)
	w.Project.LearnLogins(w.Site.Host)
	w.role = role{
		name: w.spec.Name, kind: wf.Agent.Kind, command: wf.Agent.Command, model: cmp.Or(w.spec.Model, wf.Agent.Model), effort: wf.Agent.Effort,
		resume: w.spec.Resume, channel: w.channel, input: w.input.Load,
		cell: &sandbox.Cell{
			Site: w.Site, Workflow: wf, Workspace: w.spec.Cwd, Homes: w.Project.HomeOf(workersHome),
			Temp: channel.TempOf(w.Project.Host.ID()), ReadOnly: w.spec.ReadOnly,
		},
	}
	if wf.Sandbox.Enabled {
		err = w.Site.RequireGrantable("--cwd", w.spec.Cwd)
	} else if w.spec.ReadOnly {
		err = model.Errorf(model.CodeInvalid, "--sandbox read-only needs the sandbox, which the workflow turns off")
	}
	return cmp.Or(err, RequireAgent(wf, w.Site.Host, "agent", w.role.kind, w.role.command, w.role.model), w.Site.Verify(ctx, w.Project.Host, wf))
}

func (w *channelWorker) summon(ctx context.Context) error {
	log := &logFile{path: w.channel.LogOf(w.spec.Name), redactor: w.Project.Redactor}
	summoned := w.newLive(w.role, log)
	if err := w.launch(ctx, summoned, w.group, w.channel.Queue, func(event agent.Event, _ string) { w.observe(summoned, event) }); err != nil {
		return err
	}
	w.agent, w.briefed, w.role.resume = summoned, w.briefed && summoned.worker.Resumed, summoned.worker.Conversation()
	// Scripts look for the id beside the log.
	for _, suffix := range []string{".session-id", ".thread-id"} {
		if id := w.role.resume; id != "" {
			_ = os.WriteFile(filepath.Join(w.channel.Dir(), w.spec.Name+suffix), []byte(id), 0o600)
		}
	}
	return nil
}

func (w *channelWorker) dismiss() {
	if w.agent != nil {
		w.agent.close()
		w.agent = nil
	}
}

// spend records usage, which may be none, and fails if the day's budget is gone.
func (w *channelWorker) spend(used model.Usage) error {
	var verdict error
	err := w.Project.Store.Update(func(tx *store.Tx) error {
		if err := tx.AddSpend(used); err != nil {
			return err
		}
		verdict = overspent(tx, w.role.cell.Workflow, new(model.Issue))
		return nil
	})
	return cmp.Or(err, verdict)
}

func (w *channelWorker) observe(l *live, event agent.Event) {
	var err error
	switch event.Kind {
	case agent.Used:
		used, unpriced := l.price(event)
		err = cmp.Or(w.spend(used), unpriced)
	case agent.QuotaSeen:
		err = l.keepReserve(event.Quota)
	default:
	}
	if end := w.endTurn.Load(); err != nil && end != nil {
		(*end)(errors.New(err.Error())) // A plain error, so that whoever waits is told.
	}
}

// serve takes turns until the worker has to end, and returns the event that says why.
func (w *channelWorker) serve(ctx context.Context) *model.Event {
	ctx, end := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer end()
	arrivals := make(chan *model.Event)
	helpers.Go(func() { defer end(); _ = w.seat.Listen(ctx, arrivals) })

	spec, killed := w.spec, w.seat.Killed
	after := func(d time.Duration) <-chan time.Time {
		if d <= 0 {
			return nil
		}
		return time.After(d)
	}
	timeout, idle, measure := after(spec.Timeout), after(spec.IdleTimeout), time.NewTicker(time.Second)
	defer measure.Stop()
	var warning <-chan time.Time
	if spec.Timeout > 0 && spec.WarnBefore > 0 {
		warning = after(max(time.Millisecond, spec.Timeout-spec.WarnBefore))
	}
	var queue []*model.Event
	var turnOver chan struct{}
	var interrupt context.CancelCauseFunc = func(error) {}
	defer func() { interrupt(model.Interrupt("the worker was killed")) }()
	for {
		if turnOver == nil && len(queue) > 0 {
			message, over := queue[0], make(chan struct{})
			turn, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
			queue, turnOver, interrupt, idle = queue[1:], over, cancel, nil
			w.endTurn.Store(&cancel)
			helpers.Go(func() { defer close(over); defer cancel(nil); w.take(turn, message) })
		}
		select {
		case event := <-arrivals:
			if event.Kind == model.EventMessage {
				queue = append(queue, event)
				continue
			}
			if queue = withInterrupt(queue, event); turnOver != nil {
				interrupt(worker.ErrRedirected)
			} else {
				w.seat.Say(model.EventInterrupted, model.Payload{Reason: "user", Outcome: "no-active-turn", Life: &model.Life{Method: "stdin"}})
			}
		case <-turnOver:
			turnOver, idle = nil, after(spec.IdleTimeout)
		case <-warning:
			w.seat.Warn(min(spec.WarnBefore, spec.Timeout))
		case <-measure.C:
			w.Project.Host.Beat()
			total, _ := proc.HostMemory()
			if limit := w.role.cell.Workflow.Agent.MaxMemory.Of(total); limit > 0 && turnOver != nil {
				if _, exceeds := w.Project.Host.Footprint().Exceeds(w.group, limit); exceeds {
					interrupt(errors.New("the worker used more memory than agent.max_memory allows"))
				}
			}
		case <-timeout:
			return killed("timeout", model.Life{Timeout: spec.Timeout.Milliseconds()})
		case <-idle:
			return killed("idle-timeout", model.Life{IdleTimeout: spec.IdleTimeout.Milliseconds()})
		case <-ctx.Done():
			return killed("explicit-kill", model.Life{})
		}
	}
}

// withInterrupt puts an interrupt first. If an earlier one still waits there they become
// one, or the older instruction would be carried out last.
func withInterrupt(queue []*model.Event, interrupt *model.Event) []*model.Event {
	if len(queue) > 0 && queue[0].Kind == model.EventInterruptRequested {
		interrupt.Message, queue = queue[0].Body()+"\n\n"+interrupt.Body(), queue[1:]
	}
	return slices.Insert(queue, 0, interrupt)
}

// take is one turn. After any but a good or a promptly interrupted one, the agent is started anew.
func (w *channelWorker) take(ctx context.Context, message *model.Event) {
	w.input.Store(message.Seq)
	err := cmp.Or(w.seat.Took(message), w.spend(model.Usage{}))
	if err == nil && w.agent == nil {
		err = w.summon(ctx)
	}
	if err != nil {
		turn := model.Payload{InputSeq: message.Seq, Message: err.Error()}
		w.seat.Say(model.EventError, turn)
		turn.Message, turn.Outcome = "", "error"
		w.seat.Say(model.EventTurnFinished, turn)
		return
	}
	text := message.Body()
	if !w.briefed {
		text = fmt.Sprintf("%s\n\n# MESSAGE FROM %s\n\n%s", w.spec.Briefing, message.By, text)
	}
	var interrupted atomic.Int64
	defer context.AfterFunc(ctx, func() { interrupted.Store(time.Now().UnixNano()) })()
	_, err = w.agent.worker.Turn(ctx, text)
	_ = w.channel.Flush()
	w.briefed = w.briefed || err == nil && w.agent.worker.Remembers()
	if prompt := errors.Is(err, worker.ErrRedirected) && time.Since(time.Unix(0, interrupted.Load())) < agent.InterruptGrace; err != nil && !prompt {
		w.dismiss()
	}
}
