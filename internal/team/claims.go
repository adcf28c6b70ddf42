package team

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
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

// The codes of a claim that is refused, and of a token that does not hold the task.
const (
	CodeClaimConflict = "claim_conflict"
	CodeStaleToken    = "stale_claim_token"
)

// Claimed is a task that a worker from outside has taken.
type Claimed struct {
	Task  *Task  `json:"task"`
	Token string `json:"claim_token"`
}

func requireWorkerName(name string) error {
	if name == "" || len(name) > 64 || model.TeamName(name) != name || slices.Contains([]string{model.ByAgent, model.ByLeader, model.ByPodium}, name) {
		return invalid("%q cannot name a worker; use up to 64 lower-case letters, digits and dashes, as in worker-1", model.Clip(name, 80))
	}
	return nil
}

func requireTask(tx *store.Tx, leader *model.Issue, name string) (*model.Issue, error) {
	tasks, err := tx.Members(leader)
	task := findTask(tasks, name)
	if err == nil && task == nil {
		err = model.Errorf(model.CodeNotFound, "the team %s has no task %q; `podium team task list -n %[1]s` shows them", leader.Team.Name, name)
	}
	return task, err
}

// changeTask lets alter change one of a team's tasks, in one transaction.
func changeTask(p *project.Project, team, name string, alter func(tx *store.Tx, leader, task *model.Issue) error) (shown *Task, err error) {
	err = change(p, team, func(tx *store.Tx, leader *model.Issue) error {
		task, err := requireTask(tx, leader, name)
		if err != nil {
			return err
		}
		if err := alter(tx, leader, task); err != nil {
			return err
		}
		shown, err = taskOf(tx, task)
		return err
	})
	return shown, err
}

// Claim gives a pending task to a worker that Podium does not run, for the length of a lease.
// With the token that it got, the same call renews the lease. What the worker commits to
// the task's branch is its result.
func Claim(ctx context.Context, p *project.Project, team, name, worker, token string) (*Claimed, error) {
	wf, err := p.Workflow()
	if err = cmp.Or(err, requireWorkerName(worker)); err != nil {
		return nil, err
	}
	var held *model.Issue
	var from model.Work
	shown, err := changeTask(p, team, name, func(tx *store.Tx, leader, task *model.Issue) error {
		held, from = task, leader.Work
		if token != "" {
			if err := requireToken(task, token, tx.Now); err != nil {
				return err
			}
			task.Member.Lease.Until = tx.Now.Add(wf.Team.Lease)
			return tx.Save(task)
		}
		if lease := task.Member.Lease; lease != nil && !tx.Now.Before(lease.Until) {
			if err := Lapse(tx, task); err != nil {
				return err
			}
		}
		if err := requireClaimable(tx, leader, task, worker); err != nil {
			return err
		}
		// Its branch would be made in the project's own repository, where the team's will not be.
		if leader.Work.Head == "" && (wf.RemoteOf(leader) != "" || wf.Delivery.Mode == workflow.PullRequest) {
			return model.Errorf(CodeClaimConflict, "%s cannot be claimed before a scheduler has started its team", task.Identifier)
		}
		task.State, task.Detail, task.RetryAt = model.InProgress, "", time.Time{}
		task.Member.Worker, task.Member.Lease = worker, &model.Lease{Token: rand.Text(), From: tx.Now, Until: tx.Now.Add(wf.Team.Lease)}
		return tx.SaveMove(task, worker)
	})
	if err != nil {
		return nil, err
	}
	claimed := &Claimed{Task: shown, Token: held.Member.Lease.Token}
	if held.Work.Branch == "" && held.Type == model.Code {
		if claimed.Task, err = openBranch(ctx, p, team, held, from); err != nil {
			_, _ = Release(p, team, name, claimed.Token) // Or else the lease runs out.
			return nil, err
		}
	}
	return claimed, nil
}

func requireClaimable(tx *store.Tx, leader, task *model.Issue, worker string) error {
	refuse := func(why string) error {
		return model.Errorf(CodeClaimConflict, "%s cannot be claimed: %s", task.Identifier, why)
	}
	switch status, record := task.TaskStatus(), leader.Team.Record(worker); {
	case status == model.TaskInProgress || task.LiveRun != 0:
		return refuse(cmp.Or(task.Member.Worker, "a person") + " has it")
	case status != model.TaskPending:
		return refuse("it is " + string(status))
	case task.Team != nil:
		return refuse("it has a team of its own")
	case !leader.State.Active():
		return refuse("its team is in " + string(leader.State))
	case record.Quarantine != "":
		return refuse(worker + " is quarantined: " + record.Quarantine)
	}
	for _, name := range task.BlockedBy {
		blocker, err := tx.Issue(name)
		if err != nil {
			return err
		}
		joined := blocker.Parent == task.Parent && blocker.Member != nil && blocker.Handed()
		if !joined && blocker.State != model.Done && blocker.ID != leader.ID {
			return refuse("it is blocked by " + name)
		}
	}
	tasks, err := tx.Members(leader)
	if err != nil {
		return err
	}
	busy := slices.DeleteFunc(tasks, func(other *model.Issue) bool { return other.TaskStatus() != model.TaskInProgress })
	if other, file := plan.Clash(task, busy); other != nil {
		return refuse(other.Identifier + " is in progress, and also owns " + file)
	}
	return nil
}

var errOwnExchange = model.Errorf(model.CodeWrongState, "in a cluster a claimed task's branch is pushed to the repository, and database.checkpoint_url keeps unapproved work out of that")

// openBranch gives a claimed task a branch at its team's work, or at the base branch if the team has yet to start.
func openBranch(ctx context.Context, p *project.Project, team string, task *model.Issue, from model.Work) (*Task, error) {
	wf, err := p.Workflow()
	if err != nil {
		return nil, err
	}
	repo, err := p.RepoAt(ctx, from.Remote)
	if err != nil {
		return nil, err
	}
	work := model.Work{Remote: from.Remote, Onto: from.Onto, Head: from.Head, Workspace: task.Work.Workspace}
	if work.Onto == "" {
		work.Onto, err = repo.BaseBranch(ctx, wf.Repository.BaseBranch)
	}
	if err == nil && work.Head == "" {
		work.Head, err = repo.MustTip(work.Onto)
	}
	if err == nil {
		err = p.Obtain(ctx, repo, work.Head)
	}
	if work.Base = work.Head; err == nil {
		work.Branch, err = repo.FreeBranch(p.BranchOf(wf, task))
	}
	if err == nil {
		_, err = repo.Show(ctx, &work)
	}
	if err == nil && repo.Shared {
		// No host's mirror is a place to commit to.
		if work.Pushed, err = work.Head, errOwnExchange; wf.Database.CheckpointURL == "" {
			err = repo.Push(ctx, p.GitLogin(ctx, wf), work.Branch, work.Head, "")
		}
	}
	if err != nil {
		return nil, err
	}
	return changeTask(p, team, task.Identifier, func(tx *store.Tx, _, now *model.Issue) error {
		if err := requireToken(now, task.Member.Lease.Token, tx.Now); err != nil {
			return err
		}
		now.Work = work
		return tx.Save(now)
	})
}

func requireToken(task *model.Issue, token string, now time.Time) error {
	lease := task.Member.Lease
	if lease == nil || subtle.ConstantTimeCompare([]byte(lease.Token), []byte(token)) == 0 {
		return model.Errorf(CodeStaleToken, "that token does not hold %s, which is %s; nothing was changed", task.Identifier, task.TaskStatus())
	}
	if !now.Before(lease.Until) {
		return model.Errorf(CodeStaleToken, "the lease on %s has run out, so nothing was changed; claim it again", task.Identifier)
	}
	return nil
}

// Transition ends a claim as completed or failed. A run then brings a completed task's commits to the team's branch.
func Transition(p *project.Project, team, name, token string, to model.TaskStatus, result string) (*Task, error) {
	if to != model.TaskCompleted && to != model.TaskFailed {
		return nil, invalid("a claimed task can become completed or failed, not %q; to make it pending, release it", to)
	}
	if err := board.CleanText("result", &result); err != nil {
		return nil, err
	}
	return changeTask(p, team, name, func(tx *store.Tx, _, task *model.Issue) error {
		if err := requireToken(task, token, tx.Now); err != nil {
			return err
		}
		worker, text := task.Member.Worker, model.Clip(strings.TrimSpace(result), 1000)
		plan.Release(task, "")
		if to == model.TaskFailed {
			task.State, task.Reason, task.Detail = model.Parked, model.AgentFailed, cmp.Or(text, worker+" gave up")
		} else {
			task.Member.Reported, task.Work.Finished, task.Work.Summary = true, true, text
			if err := tx.SetDraft(task.ID, result); err != nil {
				return err
			}
		}
		if err := tx.SaveMove(task, worker); err != nil {
			return err
		}
		return NoteResult(tx, task, to == model.TaskFailed)
	})
}

// Release gives a claimed task back. What is on its branch stays.
func Release(p *project.Project, team, name, token string) (*Task, error) {
	return changeTask(p, team, name, func(tx *store.Tx, _, task *model.Issue) error {
		if err := requireToken(task, token, tx.Now); err != nil {
			return err
		}
		plan.Release(task, "released by "+task.Member.Worker)
		return tx.SaveMove(task, task.Member.Worker)
	})
}

// Lapse queues a task again whose lease has run out.
func Lapse(tx *store.Tx, task *model.Issue) error {
	leader, err := tx.Issue(task.Parent)
	if err != nil {
		return err
	}
	plan.Release(task, "the lease of "+task.Member.Worker+" ran out")
	if err := tx.Announce(leader, model.WorkersStale, task.Member.Worker, task.Identifier, task.Detail); err != nil {
		return err
	}
	if err := tx.SaveMove(task, model.ByPodium); err != nil {
		return err
	}
	return NoteResult(tx, task, true)
}

// NoteResult counts a task's failure or success to the worker that had it.
func NoteResult(tx *store.Tx, task *model.Issue, failed bool) error {
	leader, err := tx.Issue(task.Parent)
	worker := task.Member.Worker
	if err != nil || worker == "" || leader.Team == nil || !failed && len(leader.Team.Records) == 0 {
		return err
	}
	if plan.NoteResult(leader, worker, failed) {
		if err := tx.Announce(leader, model.WorkerQuarantined, worker, task.Identifier, leader.Team.Record(worker).Quarantine); err != nil {
			return err
		}
	}
	return tx.Save(leader)
}
