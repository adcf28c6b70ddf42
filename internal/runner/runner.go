// Package runner carries out one run: an agent's work on an issue, or the
// landing of approved work. What to run, and what an outcome means, is the planner's.
package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/pulls"
	"podium/internal/sandbox"
	"podium/internal/tickets"
	"podium/internal/tools"
	"podium/internal/tracker"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// Runner is what the runs of one host share, in one repository.
type Runner struct {
	Project *project.Project
	// Repo is nil outside a repository.
	Repo       *workspace.Repo
	Workspaces *workspace.Manager
	Site       *sandbox.Site
	Tools      *tools.Server
	// Tickets is nil on the board.
	Tickets *tickets.Mirror
	// Pulls is nil unless the workflow uses GitHub.
	Pulls *pulls.Keeper
	Log   *slog.Logger
	// Closing ends when the host shuts down.
	Closing context.Context

	*shared
}

// Job is one claimed run.
type Job struct {
	Run *model.Run
	// Issue is as it was when claimed.
	Issue    *model.Issue
	Workflow *workflow.Workflow
	// Onto is the base branch for work that has none yet.
	Onto string
	// Group holds the run's processes.
	Group *proc.Group
	// Rung is rung when a message for the agent arrives.
	Rung model.Bell
}

func (r *Runner) place(wf *workflow.Workflow, path string) workspace.Place {
	return workspace.Place{Path: path, Git: wf.Workspace.Strategy == workflow.Git, Keep: wf.Workspace.Keep, Readable: r.Site.GitReadable(wf)}
}

// Warm keeps a spare checkout of the base branch ready for the next issue.
func (r *Runner) Warm(ctx context.Context, wf *workflow.Workflow, onto string) error {
	tip, err := r.Repo.MustTip(onto)
	if err != nil {
		return err
	}
	return r.Workspaces.Warm(ctx, r.place(wf, workspace.ScratchPath(r.Project.WorkspaceRoot(wf))), tip)
}

// Tidy removes the scratch folders that a crash left, also in the mirrors of the runs that it cut short.
func (r *Runner) Tidy(ctx context.Context, wf *workflow.Workflow, orphans []*Job) error {
	err := r.Workspaces.DropScratch(r.Project.WorkspaceRoot(wf))
	for _, job := range orphans {
		if in, _ := r.In(ctx, job.Issue.Work.Remote); in != nil {
			err = errors.Join(err, in.Workspaces.DropScratch(r.Project.WorkspaceRoot(wf)))
		}
	}
	// No key starts with a dot.
	homes, _ := os.ReadDir(r.Project.HomeOf(""))
	for _, home := range homes {
		if strings.HasPrefix(home.Name(), ".") {
			err = errors.Join(err, workspace.RemoveAll(r.Project.HomeOf(home.Name())))
		}
	}
	return err
}

// tempOf is short, because programs make sockets in it, whose paths are limited.
func tempOf(run *model.Run, role string) string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("podium-%x-%d%s", run.Host, run.ID, role))
}

// NewJob makes the job of a claimed run.
func (r *Runner) NewJob(issue *model.Issue, run *model.Run, wf *workflow.Workflow, onto string) *Job {
	return &Job{Run: run, Issue: issue, Workflow: wf, Onto: onto, Group: r.Project.Host.NewGroup(), Rung: model.NewBell()}
}

// New completes the runner of the project's own repository, or of none.
func New(r Runner) *Runner {
	r.Workspaces, r.shared = workspace.NewManager(r.Project.Host, r.Repo, r.Project.ID()), &shared{}
	r.remotes = map[string]*Runner{"": &r}
	return &r
}

// Reconfigure puts a reloaded workflow in force for the tracker and the pull requests.
func (r *Runner) Reconfigure(wf *workflow.Workflow) {
	if r.Tickets != nil {
		r.Tickets.Reconfigure(wf)
	}
	if r.Pulls != nil {
		r.Pulls.Reconfigure(wf)
	}
}

// Connect gives a runner that is yet to be passed to New the tracker and the pull requests that its workflow uses. It sends nothing.
func (r *Runner) Connect(wf *workflow.Workflow) (err error) {
	if wf.Tracker.Hosted() {
		if r.Tickets, err = tickets.New(r.Project, wf, r.Log); err != nil {
			return err
		}
	}
	r.Pulls = NewPulls(r.Project, wf, r.Tickets, r.Log)
	return nil
}

// NewPulls returns the keeper of a project's pull requests, or nil if the workflow does not use GitHub. mirror may be nil.
func NewPulls(p *project.Project, wf *workflow.Workflow, mirror *tickets.Mirror, log *slog.Logger) *pulls.Keeper {
	if wf.GitHub() == nil {
		return nil
	}
	gate := tracker.NewGate(time.Time{})
	if mirror != nil && wf.Tracker.OnGitHub() {
		gate = mirror.Gate()
	}
	keeper := pulls.New(p, wf, gate, log)
	keeper.Save = SaveMove
	if mirror != nil {
		keeper.Confirm = func(ctx context.Context, issue *model.Issue) (err error) {
			if issue.Ticket != nil && issue.Ticket.Tracker == wf.Tracker.Kind {
				_, err = mirror.Reread(ctx, issue, false)
			}
			return err
		}
	}
	return keeper
}
