package runner

import (
	"cmp"
	"slices"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/store"
	"podium/internal/team"
	"podium/internal/workflow"
)

// assembleTeam settles, as a run begins, who works on the issue: it forms the team if there is
// to be one, takes on new children, and passes on to them what a person has said or granted.
func (a *attempt) assembleTeam() error {
	if a.Issue.Member != nil {
		if err := a.findLeader(); err != nil {
			return err
		}
	}
	children, err := store.Get(a.Project.Store, func(tx *store.Tx) ([]*model.Issue, error) { return tx.Children(a.Issue.Identifier) })
	if err != nil || a.Issue.Team == nil && a.newTeam(children) == nil && !slices.ContainsFunc(children, isMember) {
		return err
	}
	a.work.Onto = cmp.Or(a.work.Onto, a.Onto)
	return a.updateTeam(func(tx *store.Tx, issue *model.Issue) error {
		if issue.Team == nil {
			if err := tx.Disband(issue); err != nil {
				return err
			}
		}
		children, err := tx.Children(issue.Identifier)
		if err != nil {
			return err
		}
		if issue.Team = cmp.Or(issue.Team, a.newTeam(children)); issue.Team == nil {
			return nil
		}
		if err := a.takeOn(tx, issue, children); err != nil {
			return err
		}
		members := slices.DeleteFunc(children, func(child *model.Issue) bool { return child.Member == nil })
		if issue.Team.Phase.Planning() && len(members) > 0 {
			issue.Team.Phase = model.TeamExec
		}
		if err := a.wakeMembers(tx, issue, members); err != nil {
			return err
		}
		a.storeWork(issue, &a.work)
		a.Issue = issue
		return tx.AnnouncePhase(issue)
	})
}

func isMember(child *model.Issue) bool { return child.Member != nil }

// updateTeam is update for a write that changes the issue's members. The run may not have been told
// yet that a person has moved the issue, and a member of a closed team would answer to nobody.
func (a *attempt) updateTeam(change func(*store.Tx, *model.Issue) error) error {
	return a.update(func(tx *store.Tx, issue *model.Issue) error {
		if issue.State != model.InProgress {
			return model.Interrupt("moved to " + string(issue.State))
		}
		return change(tx, issue)
	})
}

// findLeader finds the issue that a member works for, and fetches the mail of its worker.
func (a *attempt) findLeader() error {
	return a.update(func(tx *store.Tx, issue *model.Issue) (err error) {
		if a.leader, err = tx.Issue(issue.Parent); err != nil || issue.Member.Worker == "" || issue.Member.Reported {
			return err
		}
		return team.Collect(tx, a.leader, issue)
	})
}

// newTeam returns the team that the workflow wants for an issue that has none, or nil.
func (a *attempt) newTeam(children []*model.Issue) *model.Team {
	takesTasks := plan.TakesTasks(a.Issue, a.Workflow)
	untouched := a.Issue.Member == nil && a.Issue.Type == model.Code && a.work.Change.Files == 0 && a.work.Conversation == "" && a.work.Pull == nil
	switch {
	case takesTasks && slices.ContainsFunc(children, plan.CanBecomeTask):
		return model.NewTeam(a.Issue, model.TeamExec)
	case untouched && len(a.Workflow.Agent.Candidates) > 0:
		rivals := model.NewTeam(a.Issue, model.TeamPlan)
		rivals.Rivals = true
		return rivals
	case untouched && takesTasks && a.Workflow.Team.Mode == workflow.AllTeams:
		return model.NewTeam(a.Issue, model.TeamPlan)
	}
	return nil
}

// takeOn makes tasks of the children that have not begun.
func (a *attempt) takeOn(tx *store.Tx, leader *model.Issue, children []*model.Issue) error {
	if leader.Team.Rivals {
		return nil
	}
	// The team's birth comes before its tasks' in its channel.
	if !leader.Team.Phase.Planning() {
		if err := tx.AnnouncePhase(leader); err != nil {
			return err
		}
	}
	var early []string
	if leader.Work.Head != "" && slices.ContainsFunc(children, plan.CanBecomeTask) {
		snapshot, err := tx.Snapshot()
		if err != nil {
			return err
		}
		early = plan.NotYetTasks(snapshot, a.Workflow.Whole(), leader.Identifier)
	}
	for _, child := range children {
		if plan.CanBecomeTask(child) {
			if slices.Contains(early, child.Identifier) {
				a.delegated = true
				continue
			}
			child.Member = &model.Member{}
			// It, or a child of its own, may need a blocker that has landed since the team began.
			own, err := tx.Children(child.Identifier)
			if err != nil {
				return err
			}
			a.work.Refresh = a.work.Refresh || len(child.BlockedBy)+len(own) > 0
			if err := tx.Announce(leader, model.TaskWasCreated, "", child.Identifier, child.Title); err != nil {
				return err
			}
		} else if child.Member == nil || child.Work.Onto != "" {
			continue
		}
		child.Work.Remote, child.Work.Onto = a.work.Remote, a.work.Onto
		if err := tx.Save(child); err != nil {
			return err
		}
	}
	return dropOwnBlockers(tx, leader)
}

// dropOwnBlockers unlinks a team's issue from blockers that work for it. It waits for those anyway.
func dropOwnBlockers(tx *store.Tx, leader *model.Issue) error {
	var kept []string
	for _, name := range leader.BlockedBy {
		blocker, err := tx.Issue(name)
		for err == nil && blocker.ID != leader.ID && blocker.Parent != "" && (blocker.Member != nil || plan.CanBecomeTask(blocker)) {
			blocker, err = tx.Issue(blocker.Parent)
		}
		if err != nil {
			return err
		}
		if blocker.ID != leader.ID {
			kept = append(kept, name)
		}
	}
	leader.BlockedBy = kept
	return nil
}

// wakeMembers sets members going again that a person's retry of their team was meant for, and
// gives those that have yet to finish the messages for it. It notes whether there are any such.
func (a *attempt) wakeMembers(tx *store.Tx, leader *model.Issue, members []*model.Issue) error {
	stuck, rivals := leader.Team.Stuck, leader.Team.Rivals
	if stuck != "" {
		leader.Team.Stuck, leader.Team.Records = "", nil
	}
	messages, err := tx.Inbox(leader, leader.InboxRead)
	if err != nil || rivals && leader.Team.Phase == model.TeamVerify {
		return err
	}
	chosen := rivals && slices.ContainsFunc(members, (*model.Issue).Handed)
	for _, member := range members {
		was, asks := member.State, member.Reason == model.Question
		switch {
		case member.Member.Dropped,
			stuck != "" && member.State == model.Parked && (!asks || rivals || member.Identifier == stuck),
			// One that has finished, but whose work is not the team's yet, would never read them.
			len(messages) > 0 && !member.Member.Joined && (rivals && member.Handed() || member.State == model.Landing):
			plan.Renew(member)
		}
		member.Member.Dropped = false
		// A rival that is not at work does not hold up the choice of one that has succeeded.
		listens := !member.Handed() && !member.State.Closed() && (member.State.Active() || !chosen)
		a.delegated = a.delegated || listens
		if listens {
			for _, message := range messages {
				if err := tx.Tell(member, message.By, message.Body()); err != nil {
					return err
				}
			}
		}
		if member.State != was {
			err = tx.SaveMove(member, model.ByPodium)
		} else if listens && len(messages) > 0 {
			err = tx.Save(member)
		}
		if err != nil {
			return err
		}
	}
	if a.delegated {
		a.inbox.read.Store(leader.InboxLast)
		a.inbox.settle()
	}
	return nil
}

// delegate ends a run that leaves the work to the issue's members. file, if set, adds some.
func (a *attempt) delegate(phase model.TeamPhase, file func(*store.Tx, *model.Issue) error) error {
	// The members start from Head, which no branch may hold yet.
	if err := a.keep(a.git, a.Issue, a.work.Head); err != nil {
		return err
	}
	work := a.work
	work.Finished, work.Verdict = true, ""
	err := a.updateTeam(func(tx *store.Tx, issue *model.Issue) error {
		a.storeWork(issue, &work)
		if issue.Team.Phase != model.TeamFix {
			issue.Team.Phase = phase
		}
		if err := tx.AnnouncePhase(issue); err != nil || file == nil {
			return err
		}
		return file(tx, issue)
	})
	if err != nil {
		return err
	}
	a.work = work
	if a.Issue.Team.Rivals {
		return &model.Outcome{Ending: model.Delegated, Detail: "several agents are trying it"}
	}
	return &model.Outcome{Ending: model.Delegated, Detail: "its team is at work"}
}

// awaitLatecomers turns the outcome of a team's verification into more work if a task was filed or retried meanwhile.
func awaitLatecomers(tx *store.Tx, issue *model.Issue, outcome *model.Outcome) error {
	if outcome.Ending != model.Ready || issue.Team == nil || issue.Team.Rivals {
		return nil
	}
	tasks, err := tx.Members(issue)
	if slices.ContainsFunc(tasks, func(task *model.Issue) bool { return !task.Handed() && !task.State.Closed() }) {
		*outcome = model.Outcome{Ending: model.Delegated, Detail: "its team has more to do"}
		issue.Team.Phase, issue.Work.Verdict = model.TeamExec, ""
	}
	return err
}

func (a *attempt) enterPhase(phase model.TeamPhase) error {
	return a.update(func(tx *store.Tx, issue *model.Issue) error {
		a.storeWork(issue, &a.work)
		issue.Team.Phase, a.Issue.Team.Phase = phase, phase
		return tx.AnnouncePhase(issue)
	})
}
