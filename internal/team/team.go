package team

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workflow"
)

// find takes a team's name, or its issue's identifier. Of several with one name, it gives the newest.
func find(tx *store.Tx, name string) (*model.Issue, error) {
	if strings.TrimSpace(name) == "" {
		return nil, invalid("name the team, or its issue, with --name; `podium team list` shows them")
	}
	leader, err := tx.Issue(name)
	if err != nil && !model.HasCode(err, model.CodeNotFound) {
		return nil, err
	}
	if err == nil && leader.Team != nil {
		return leader, nil
	}
	if leader, err = tx.TeamNamed(name); err == nil && leader == nil {
		err = model.Errorf(model.CodeNotFound, "there is no team %q; `podium team list` shows them", name)
	}
	return leader, err
}

func change(p *project.Project, name string, alter func(*store.Tx, *model.Issue) error) error {
	return p.Store.Update(func(tx *store.Tx) error {
		leader, err := find(tx, name)
		if err != nil {
			return err
		}
		if leader.Team.Rivals {
			return model.Errorf(model.CodeWrongState, "the children of %s are rival tries at it, not a team's tasks", leader.Identifier)
		}
		return alter(tx, leader)
	})
}

// Order asks for a team: on an issue, or on tasks, for which an issue is filed.
type Order struct {
	Issue      string           `json:"issue,omitempty" doc:"The issue to work on as a team. Give this or tasks."`
	Tasks      []Spec           `json:"tasks,omitempty"`
	Name       string           `json:"name,omitempty" doc:"Needed with tasks."`
	MaxWorkers int              `json:"max_workers,omitempty"`
	WorkerMode model.WorkerMode `json:"worker_mode,omitempty"`
}

// Check refuses an order that cannot be carried out, whatever is on the board.
func (o Order) Check(wf *workflow.Workflow) error {
	switch {
	case o.Issue != "" && o.Tasks != nil, o.Issue == "" && o.Tasks == nil:
		return invalid("give either --issue ID, or --tasks FILE with --name")
	case o.Issue == "" && o.Name == "":
		return invalid("a team that is made from tasks needs a --name")
	case o.Name != "" && (model.TeamName(o.Name) == "" || len(o.Name) > 100):
		return invalid("a team's name needs from 1 to 100 letters or digits, from a to z and 0 to 9")
	case o.MaxWorkers < 0 || o.MaxWorkers > workflow.MaxWorkers:
		return invalid("a team may have from 1 to %d workers, not %d", workflow.MaxWorkers, o.MaxWorkers)
	case o.WorkerMode != "" && o.WorkerMode != model.InProcess && o.WorkerMode != model.InTmux:
		return invalid("the worker mode must be goroutine or tmux, not %q", o.WorkerMode)
	case wf.Lifecycle != workflow.Managed:
		return invalid("a team needs `lifecycle: managed` in the workflow")
	case o.Tasks != nil:
		return cmp.Or(Check(o.Tasks, nil), RequireMode(cmp.Or(o.WorkerMode, wf.Team.WorkerMode)))
	}
	return RequireMode(cmp.Or(o.WorkerMode, wf.Team.WorkerMode))
}

// Form makes the team, and queues its issue. A scheduler does the rest.
func Form(ctx context.Context, p *project.Project, order Order, by string) (leader *model.Issue, err error) {
	wf, err := p.Workflow()
	if err != nil {
		return nil, err
	}
	if err := order.Check(wf); err != nil {
		return nil, err
	}
	if order.Issue != "" {
		return board.Change(p, order.Issue, by, order.apply)
	}
	names, err := board.Reserve(ctx, p, 1+len(order.Tasks))
	if err != nil {
		return nil, err
	}
	draft := board.Draft{Issue: model.Issue{Title: order.Name, Labels: slices.Clone(wf.Tracker.RequiredLabels)}}
	if err := draft.Clean(); err != nil {
		return nil, err
	}
	leader = &draft.Issue
	return leader, p.Store.Update(func(tx *store.Tx) error {
		identifiers, err := names.Take(tx, 1)
		if err != nil {
			return err
		}
		leader.Identifier, leader.Team = identifiers[0], &model.Team{Phase: model.TeamExec}
		if err := cmp.Or(order.shape(tx, leader), draft.File(tx, by)); err != nil {
			return err
		}
		if err := cmp.Or(tx.AnnouncePhase(leader), tx.Save(leader)); err != nil {
			return err
		}
		_, err = File(tx, names, leader, order.Tasks, by)
		return err
	})
}

func (o Order) apply(tx *store.Tx, issue *model.Issue) error {
	id := issue.Identifier
	switch {
	case issue.Type != model.Code || issue.Member != nil || issue.Team != nil && issue.Team.Rivals:
		return model.Errorf(model.CodeWrongState, "%s cannot have a team: it is research, part of another issue, or tried by rivals", id)
	case issue.State.Closed() || issue.State == model.Review || issue.State == model.Landing:
		return model.Errorf(model.CodeWrongState, "%s is in %s; `podium board move %[1]s todo` opens it again", id, issue.State)
	case issue.Team == nil && issue.LiveRun != 0:
		return model.Errorf(model.CodeWrongState, "an agent is working on %s alone; `podium board move %[1]s backlog` stops it", id)
	case issue.LiveRun == 0 && !issue.Leading():
		plan.Renew(issue) // This drops a team whose work has landed.
	}
	if issue.Team == nil {
		issue.Team = model.NewTeam(issue, model.TeamPlan)
		if err := tx.Disband(issue); err != nil {
			return err
		}
	}
	return o.shape(tx, issue)
}

// shape gives a team what the order asks for.
func (o Order) shape(tx *store.Tx, leader *model.Issue) error {
	team := leader.Team
	team.MaxWorkers, team.WorkerMode = cmp.Or(o.MaxWorkers, team.MaxWorkers), cmp.Or(o.WorkerMode, team.WorkerMode)
	if o.Name == "" {
		return nil
	}
	team.Name = model.TeamName(o.Name)
	other, err := tx.TeamNamed(team.Name)
	if err == nil && other != nil && other.ID != leader.ID && !other.TeamPhase().Final() {
		return model.Errorf(model.CodeWrongState, "the team %s is at work on %s; choose another name, or go on with `podium team run --issue %[2]s`", team.Name, other.Identifier)
	}
	return err
}

// Cancel closes a team's issue and its tasks. Their runs stop, and their work is kept.
func Cancel(p *project.Project, name, by string) (leader *model.Issue, err error) {
	err = change(p, name, func(tx *store.Tx, found *model.Issue) error {
		if phase := found.TeamPhase(); phase.Final() {
			return model.Errorf(model.CodeWrongState, "the team %s is %s already; `podium cancel %s` closes its issue", found.Team.Name, phase, found.Identifier)
		}
		leader, err = board.ChangeIn(tx, found.Identifier, by, func(_ *store.Tx, issue *model.Issue) error { return board.MoveTo(issue, model.Cancelled, "") })
		return err
	})
	return leader, err
}

// Heading is a team in a list.
type Heading struct {
	Name  string          `json:"team_name"`
	Issue string          `json:"board_issue_id"`
	Title string          `json:"title"`
	Phase model.TeamPhase `json:"phase"`
	State model.State     `json:"state"`
	// Rivals says that its children are tries at the whole issue.
	Rivals bool `json:"rivals,omitempty"`
}

func headingOf(leader *model.Issue) Heading {
	return Heading{Name: leader.Team.Name, Issue: leader.Identifier, Title: leader.Title, Phase: leader.TeamPhase(), State: leader.State, Rivals: leader.Team.Rivals}
}

// List returns the teams, newest first.
func List(p *project.Project) ([]Heading, error) {
	leaders, err := store.Get(p.Store, (*store.Tx).Teams)
	headings := []Heading{}
	for _, leader := range leaders {
		if !leader.Team.Rivals {
			headings = append(headings, headingOf(leader))
		}
	}
	return headings, err
}

// Status is a team as every interface shows it.
type Status struct {
	Heading
	Detail     string           `json:"detail"`
	Branch     *string          `json:"branch"`
	WorkerMode model.WorkerMode `json:"worker_mode"`
	// Attach is the command that shows its panes, while it has any.
	Attach   string   `json:"attach,omitempty"`
	Workers  []Worker `json:"workers"`
	Tasks    []*Task  `json:"tasks"`
	FixLoops int      `json:"fix_loop_count"`
	board.Spend
}

// Task is a member of a team.
type Task struct {
	ID          string           `json:"id"`
	Identifier  string           `json:"identifier"`
	Subject     string           `json:"subject"`
	Description string           `json:"description"`
	Status      model.TaskStatus `json:"status"`
	State       model.State      `json:"state"`
	Detail      string           `json:"detail,omitempty"`
	// BlockedBy holds identifiers.
	BlockedBy []string `json:"blocked_by"`
	Files     []string `json:"file_ownership"`
	Role      string   `json:"role,omitempty"`
	// Worker has it, or had it last.
	Worker    string         `json:"worker,omitempty"`
	Claim     *TaskClaim     `json:"claim,omitempty"`
	Result    string         `json:"result,omitempty"`
	Branch    *string        `json:"branch"`
	Checks    *model.Verdict `json:"checks"`
	Change    model.Change   `json:"change"`
	CreatedAt time.Time      `json:"created_at"`
	UpdatedAt time.Time      `json:"updated_at"`
}

// TaskClaim is a lease without its token, which only its holder is told.
type TaskClaim struct {
	Worker      string    `json:"worker_id"`
	LeasedAt    time.Time `json:"leased_at"`
	LeasedUntil time.Time `json:"leased_until"`
}

func taskOf(tx *store.Tx, issue *model.Issue) (*Task, error) {
	texts, err := tx.Texts(issue.ID)
	member := issue.Member
	task := &Task{
		ID: cmp.Or(member.Name, issue.Identifier), Identifier: issue.Identifier, Subject: issue.Title, Description: texts.Description,
		Status: issue.TaskStatus(), State: issue.State, Detail: issue.Detail, BlockedBy: append([]string{}, issue.BlockedBy...),
		Files: append([]string{}, member.Files...), Role: member.Role, Worker: member.Worker, Result: issue.Work.Summary,
		Branch: board.OrNull(issue.Work.Branch), Checks: board.OrNull(issue.Work.Verdict), Change: issue.Work.Change,
		CreatedAt: issue.CreatedAt.UTC(), UpdatedAt: issue.UpdatedAt.UTC(),
	}
	if lease := member.Lease; lease != nil {
		task.Claim = &TaskClaim{Worker: member.Worker, LeasedAt: lease.From.UTC(), LeasedUntil: lease.Until.UTC()}
	}
	return task, err
}

// Show returns a team's status.
func Show(p *project.Project, name string) (*Status, error) {
	roster := rosterOf(p)
	return store.Get(p.Store, func(tx *store.Tx) (*Status, error) {
		leader, err := find(tx, name)
		if err != nil {
			return nil, err
		}
		members, err := tx.Members(leader)
		if err != nil {
			return nil, err
		}
		status := &Status{
			Heading: headingOf(leader), Detail: leader.Detail, Branch: board.OrNull(leader.Work.Branch), WorkerMode: roster.settings.Of(leader.Team).WorkerMode,
			Tasks: make([]*Task, len(members)), FixLoops: leader.Allowance.TeamFixes, Spend: board.SpendOf(leader.Usage),
		}
		if roster.scheduled && hasPanes(leader, roster.settings) {
			status.Attach = attachCommand(p, leader)
		}
		for i, member := range members {
			if status.Tasks[i], err = taskOf(tx, member); err != nil {
				return nil, err
			}
		}
		status.Workers, err = roster.workers(tx, leader, members)
		return status, err
	})
}

// Tasks lists a team's tasks: all, or those of a status or a worker.
func Tasks(p *project.Project, team string, status model.TaskStatus, worker string) ([]*Task, error) {
	if err := requireStatus(status); err != nil {
		return nil, err
	}
	shown, err := Show(p, team)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(shown.Tasks, func(task *Task) bool {
		return status != "" && task.Status != status || worker != "" && task.Worker != worker
	}), nil
}
