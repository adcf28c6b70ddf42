package store

import (
	"slices"
	"time"

	"podium/internal/model"
)

// Teams lists the issues that lead a team, newest first.
func (tx *Tx) Teams() ([]*model.Issue, error) {
	return all(tx, issueFields, selectIssues+`WHERE team <> 'null' ORDER BY id DESC`)
}

// TeamNamed finds the newest team of a name, or returns nil. A name needs no escaping in JSON or in LIKE.
func (tx *Tx) TeamNamed(name string) (*model.Issue, error) {
	return first(all(tx, issueFields, selectIssues+`WHERE team <> 'null' AND team LIKE $1 ORDER BY id DESC LIMIT 1`, `{"name":"`+model.TeamName(name)+`"%`))
}

// Members lists the children that work for an issue, oldest first.
func (tx *Tx) Members(leader *model.Issue) ([]*model.Issue, error) {
	children, err := tx.Children(leader.Identifier)
	return slices.DeleteFunc(children, func(child *model.Issue) bool { return child.Member == nil }), err
}

// Lineage lists an issue and then each that it works for, ending with the one whose budget they share.
func (tx *Tx) Lineage(issue *model.Issue) ([]*model.Issue, error) {
	line := []*model.Issue{issue}
	for issue.Member != nil {
		var err error
		if issue, err = tx.Issue(issue.Parent); err != nil {
			return nil, err
		}
		line = append(line, issue)
	}
	return line, nil
}

// Announce adds an event to the channel of a team's issue.
func (tx *Tx) Announce(leader *model.Issue, kind model.TeamEventType, worker, task, text string) error {
	_, err := tx.Append(leader.ID, model.TeamEvent(kind, worker, task, text))
	return err
}

// AnnouncePhase tells a team's channel of its phase, if that is news. The caller saves the issue.
func (tx *Tx) AnnouncePhase(leader *model.Issue) (err error) {
	was, phase := leader.Team.Announced, leader.TeamPhase()
	if was == phase || leader.Team.Rivals {
		return nil
	}
	leader.Team = leader.Team.Clone()
	leader.Team.Announced = phase
	var events []model.Event
	if was == "" {
		events = append(events, model.TeamEvent(model.TeamCreated, "", "", leader.Team.Name))
	}
	if phase.Final() {
		events = append(events, model.TeamEvent(model.PipelineCompleted, "", "", string(phase)))
	} else {
		if was == "" || was.Final() {
			events = append(events, model.TeamEvent(model.PipelineStarted, "", "", ""))
		}
		events = append(events, model.TeamEvent(model.PhaseStarted, "", "", string(phase)))
	}
	_, err = tx.Append(leader.ID, events...)
	return err
}

// tellTeam puts a task's move in its team's channel.
func (tx *Tx) tellTeam(task *model.Issue) error {
	stored, err := tx.IssueByID(task.ID)
	if err != nil || stored.Member == nil {
		return err
	}
	was, now := stored.TaskStatus(), task.TaskStatus()
	kind, text := model.TaskWasReleased, task.Detail
	switch {
	case was == now:
		return nil
	case now == model.TaskInProgress:
		kind, text = model.TaskWasClaimed, task.Title
	case now == model.TaskCompleted:
		kind, text = model.TaskWasCompleted, task.Work.Summary
	case now == model.TaskFailed, task.State == model.Retry:
		kind = model.TaskHasFailed
	case was != model.TaskInProgress:
		return nil
	}
	leader, err := tx.Issue(task.Parent)
	if err != nil {
		return err
	}
	if err := tx.Announce(leader, kind, task.Member.Worker, task.Identifier, text); err != nil || was != model.TaskInProgress {
		return err
	}
	var busy int
	err = tx.row(`SELECT COUNT(*) FROM issues WHERE parent = $1 AND parent <> '' AND id <> $2 AND member <> 'null'
		AND (state = 'in_progress' OR state = 'landing' AND member NOT LIKE '%"joined":true%')`, task.Parent, task.ID).Scan(&busy)
	if err != nil || busy > 0 {
		return err
	}
	return tx.Announce(leader, model.AllWorkersIdle, "", "", "")
}

// Disband makes plain children of the members of a team that an issue no longer has, so that its next has none of them.
func (tx *Tx) Disband(former *model.Issue) error {
	members, err := tx.Members(former)
	for _, member := range members {
		member.Member = nil
		if err := tx.Save(member); err != nil {
			return err
		}
	}
	return err
}

// carryMembers ends a closed team's members with it. Those whose work it holds share its fate:
// they are done only when it is, and come back when it does.
func (tx *Tx) carryMembers(leader *model.Issue) error {
	members, err := tx.Members(leader)
	for _, member := range members {
		joined := member.Member.Joined && member.State != model.Done
		switch {
		case joined && leader.State == model.Done:
			member.State, member.Detail = model.Done, "done as part of "+leader.Identifier
			member.Work.Landed, member.Work.Verdict = leader.Work.Landed, leader.Work.Verdict
		case leader.State.Closed() && !member.State.Closed():
			member.State, member.Detail = model.Cancelled, leader.Identifier+" is "+string(leader.State)
		case joined && member.Member.Dropped && !leader.State.Closed():
			member.State, member.Detail = model.Landing, ""
		default:
			continue
		}
		member.Reason, member.RetryAt = "", time.Time{}
		member.Member.Lease, member.Member.Dropped = nil, member.State == model.Cancelled
		if err := tx.saveMove(member, model.ByPodium); err != nil {
			return err
		}
	}
	return err
}
