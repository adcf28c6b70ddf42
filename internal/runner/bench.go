package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/sandbox"
	"podium/internal/tail"
	"podium/internal/workspace"
)

// bench is a workspace with the means to run the project's commands in it. An
// agent's run has one; so does a check of a commit that no agent is working on.
type bench struct {
	// trial keeps events out of the issue's channel.
	trial bool
	*Runner
	*Job
	ws   *workspace.Workspace
	cell *sandbox.Cell
	// checkLog takes the output of set-up, hooks and checks.
	checkLog *logFile
	port     int
	// clean says that nothing which an agent could write may reach the checks, but the commit.
	clean bool
}

func (r *Runner) newBench(job *Job) *bench {
	return &bench{Runner: r, Job: job, checkLog: r.openLog(job.Run, project.CheckLog)}
}

// enter makes the sandbox's cell around the workspace.
func (b *bench) enter(home, temp, branch string) (err error) {
	if b.port, err = b.freePort(); err != nil {
		return err
	}
	issue, run := b.Issue, strconv.FormatInt(b.Run.ID, 10)
	id := issue.Identifier
	if issue.Ticket != nil {
		id = issue.Ticket.ID
	}
	b.cell = &sandbox.Cell{Site: b.Site, Workflow: b.Workflow, Workspace: b.ws.Path, Homes: home, Temp: temp, Clean: b.clean, Variables: []string{
		"PODIUM_ISSUE_IDENTIFIER=" + issue.Identifier, "PODIUM_ISSUE_TITLE=" + issue.Title, "PODIUM_RUN_ID=" + run,
		"PODIUM_WORKSPACE_PATH=" + b.ws.Path, "PODIUM_PORT=" + strconv.Itoa(b.port),
		"SYMPHONY_PROJECT_ID=" + b.Project.ID(), "SYMPHONY_ISSUE_WORKSPACE_KEY=" + issue.Key(), "SYMPHONY_ISSUE_ID=" + id,
		"SYMPHONY_ISSUE_SUBJECT_ID=" + id, "SYMPHONY_ISSUE_IDENTIFIER=" + issue.Identifier, "SYMPHONY_ISSUE_TITLE=" + issue.Title,
		"SYMPHONY_ISSUE_STATE=" + issue.TrackerState(), "SYMPHONY_WORKSPACE_PATH=" + b.ws.Path, "SYMPHONY_REPOSITORY_PATH=" + b.ws.Path,
		"SYMPHONY_RUN_ID=" + run, "SYMPHONY_ASSIGNED_BRANCH=" + branch, "SYMPHONY_WORKFLOW_DIR=" + b.Project.Dir,
		"SYMPHONY_REPOSITORY_CLONE_URL=" + b.Workflow.RemoteOf(issue),
	}}
	return b.cell.Prepare()
}

// leave frees what enter took.
func (b *bench) leave() {
	b.checkLog.close()
	b.ports.Delete(b.port)
	if b.cell != nil {
		b.warnIf(workspace.RemoveAll(b.cell.Temp), "cannot remove the run's temporary folder")
	}
}

// freePort finds a port that nothing listens on and that no other run was given.
func (r *Runner) freePort() (int, error) {
	for {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return 0, err
		}
		port := int(netip.MustParseAddrPort(listener.Addr().String()).Port())
		if err := listener.Close(); err != nil {
			return 0, err
		}
		if _, taken := r.ports.LoadOrStore(port, true); !taken {
			return port, nil
		}
	}
}

func (b *bench) post(event model.Event) {
	if event.Run = b.Run.ID; !b.trial {
		b.Project.Store.Post(b.Issue.ID, event)
	}
}

func (b *bench) progress(detail model.Progress) {
	b.post(model.Event{Kind: model.EventProgress, By: model.ByPodium, Payload: model.Payload{Detail: &detail}})
}

// step tells the issue's channel, and the scheduler's log, what the run is doing.
func (b *bench) step(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	b.progress(model.Progress{Kind: model.ProgressStep, Text: text})
	b.Log.Info(text, b.Issue.Attr())
}

func (b *bench) warnIf(err error, what string) {
	if err != nil {
		b.progress(model.Progress{Kind: model.ProgressWarning, Text: model.Clip(what+": "+err.Error(), maxDetail)})
		b.Log.Warn(what, b.Issue.Attr(), "error", model.FirstLine(err.Error()))
	}
}

// outputKept is how much of a failed command's output the agent and the person are shown.
const outputKept = 3 << 10

// failure is a command of the project's that did not succeed.
type failure struct {
	what   string
	status error
	output string
}

func (f *failure) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s failed (%v)\n%s", f.what, f.status, f.output))
}

// execute runs a command with its output logged. It returns a *failure, or the cause of ctx's end.
func (b *bench) execute(ctx context.Context, what string, spec proc.Spec) error {
	_, _ = fmt.Fprintf(b.checkLog, "==> %s\n", what)
	ending := tail.New(outputKept)
	spec.MergeStderr = true
	err := b.Group.Run(ctx, spec, nil, io.MultiWriter(b.checkLog, ending))
	b.checkLog.endLine()
	if _, stopped := errors.AsType[*model.Outcome](err); err == nil || stopped {
		return err
	}
	_, _ = fmt.Fprintf(b.checkLog, "==> %v\n", err)
	output := b.Project.Redactor.Redact(strings.TrimSpace(ending.String()))
	if spec.Sandbox != nil {
		output = b.cell.Explain(output)
	}
	return &failure{what: what, status: err, output: output}
}

func (b *bench) hook(ctx context.Context, name, script string, onHost bool) error {
	if script == "" {
		return nil
	}
	hooks := b.Workflow.Hooks
	ctx, cancel := context.WithTimeoutCause(ctx, hooks.Timeout, fmt.Errorf("it took longer than hooks.timeout_ms, %s", hooks.Timeout))
	defer cancel()
	spec := b.cell.Hook(script)
	if onHost || hooks.OnHost {
		if b.Repo != nil && len(sandbox.FilesRunBy(script)) > 0 {
			// The person may have checked out an agent's version of the script since the start.
			if err := b.Project.RequireOwnWorkflow(ctx, b.Workflow, b.Repo, cmp.Or(b.Issue.Work.Onto, b.Onto)); err != nil {
				return err
			}
		}
		spec = b.cell.HostHook(script)
		if remote := b.Workflow.RemoteOf(b.Issue); onHost && remote != "" {
			// So that it can clone a private repository.
			spec.Env = append(spec.Env, b.Project.GitLogin(ctx, b.Workflow).Env(remote)...)
		}
	}
	// A hook may start a server for the run.
	spec.Linger = true
	b.progress(model.Progress{Kind: model.ProgressStep, Text: "running the " + name + " hook"})
	return b.execute(ctx, "the "+name+" hook", spec)
}

// create makes the workspace at a commit. after_create runs on the host, so it
// is shown the base branch's files, and only then those that agents wrote.
func (b *bench) create(ctx context.Context, path, commit string, view workspace.View, enter func() error) (err error) {
	git := context.WithoutCancel(ctx)
	place, hook, first := b.place(b.Workflow, path), b.Workflow.Hooks.AfterCreate, commit
	if hook != "" && place.Git {
		if first, err = b.Repo.MustTip(view.Onto); err != nil {
			return err
		}
	}
	if b.ws, err = b.Workspaces.Create(git, place, first, hook != "" || b.clean); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			b.Group.Close()
			err, b.ws = errors.Join(err, b.ws.Discard()), nil
		}
	}()
	if err := enter(); err != nil {
		return err
	}
	if place.Git {
		if err := b.ws.Switch(git, first, view); err != nil {
			return err
		}
	}
	if hook != "" {
		if err := b.ws.Furnish(git, func() error { return b.hook(ctx, "after_create", hook, true) }); err != nil {
			return err
		}
	}
	if repository := b.Workflow.Repository; hook != "" && !place.Git && repository.CloneURL+repository.BranchTemplate != "" {
		return b.ws.RequireBranch(git, view.Branch)
	}
	if first != commit {
		return b.ws.Switch(git, commit, view)
	}
	return nil
}

// furnish copies files in and runs the set-up commands, then anything else that is given.
func (b *bench) furnish(ctx context.Context, beforeRun string) error {
	settings := b.Workflow.Workspace
	if len(settings.Copy)+len(settings.Setup) == 0 && beforeRun == "" && !b.ws.ConvertsFiles() {
		return nil
	}
	return b.ws.Furnish(context.WithoutCancel(ctx), func() error {
		if err := b.ws.CopyIn(b.Project.Dir, settings.Copy); err != nil {
			return err
		}
		if err := b.setUp(ctx); err != nil {
			return err
		}
		return b.hook(ctx, "before_run", beforeRun, false)
	})
}

// setupFailure is a failure of workspace.setup, which the change itself may have caused.
type setupFailure struct{ *failure }

func (s setupFailure) Unwrap() error { return s.failure }

func (b *bench) setUp(ctx context.Context) error {
	for _, command := range b.Workflow.Workspace.Setup {
		b.progress(model.Progress{Kind: model.ProgressStep, Text: "setting up: " + command})
		spec := b.cell.Command(command)
		spec.Linger = true
		err := b.execute(ctx, "the set-up command "+quoted(command), spec)
		if failed, ok := errors.AsType[*failure](err); ok {
			return setupFailure{failed}
		} else if err != nil {
			return err
		}
	}
	return nil
}

func quoted(command string) string { return "`" + model.Clip(model.FirstLine(command), 120) + "`" }

// check runs the checks until one fails.
func (b *bench) check(ctx context.Context) error {
	for _, command := range b.Workflow.Checks {
		b.progress(model.Progress{Kind: model.ProgressCheck, Command: command, Status: "running"})
		began := time.Now()
		err := b.execute(ctx, "the check "+quoted(command), b.cell.Command(command))
		if failed, ok := errors.AsType[*failure](err); ok {
			b.progress(model.Progress{Kind: model.ProgressCheck, Command: command, Status: string(model.Failed), Text: failed.output})
		}
		if err != nil {
			return err
		}
		b.progress(model.Progress{Kind: model.ProgressCheck, Command: command, Status: string(model.Passed), Text: time.Since(began).Round(time.Millisecond).String()})
	}
	return nil
}

// recycle gives a workspace whose work is saved back to the pool, or removes it if that is full.
func (b *bench) recycle(ctx context.Context, onto string) error {
	if b.ws.Git && b.Workspaces.Spares(filepath.Dir(b.ws.Path)) <= b.Workflow.Agent.MaxConcurrent {
		if tip, _ := b.Repo.Tip(onto); tip != "" {
			return b.ws.Recycle(ctx, tip)
		}
	}
	return b.ws.Discard()
}
