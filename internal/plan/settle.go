package plan

import (
	"time"

	"podium/internal/model"
	"podium/internal/workflow"
)

// Workflow returns the settings that an issue is worked on under.
func (a Assignment) Workflow(issue *model.Issue, wf *workflow.Workflow) *workflow.Workflow {
	if wf = wf.For(issue); a.Fallback {
		return wf.OnFallback()
	}
	return wf
}

// Claim changes an issue, and the holds that it is the trial for, as a work run takes it under
// the workflow of its Assignment. This is the one counter that every start of an agent passes.
func Claim(issue *model.Issue, controls *model.Controls, wf *workflow.Workflow, worker string) {
	if issue.Overrides.Routed == nil {
		issue.Overrides.Routed = new(wf.RoutingOf(issue))
	}
	if worker != "" {
		issue.Member = new(*issue.Member)
		issue.Member.Worker = worker
	}
	issue.State, issue.Reason, issue.Detail, issue.RetryAt = model.InProgress, "", "", time.Time{}
	issue.Work.Approved = ""
	issue.Attempts++
	issue.Allowance.Runs++
	for i := range controls.Holds {
		if HoldApplies(controls.Holds[i], wf) {
			controls.Holds[i].Trial = issue.LiveRun
		}
	}
}

// Settlement is a run that has ended, with all that its ending may change.
type Settlement struct {
	Issue    *model.Issue
	Controls *model.Controls
	Run      *model.Run
	Outcome  *model.Outcome
	// Agentless says that the run needed no agent, as when it only restacked.
	Agentless bool
	Workflow  *workflow.Workflow
	Now       time.Time
}

// Settle moves the issue on. It returns a hold if the run opened one.
func (s Settlement) Settle() (opened *model.Hold) {
	issue := s.Issue
	if s.Run.Kind == model.LandRun {
		s.settleLanding()
		return nil
	}
	defer endTrial(s.Controls, s.Run.ID)
	if issue.State != model.InProgress {
		if s.Agentless && s.Outcome.Ending == model.Interrupted {
			s.uncount()
		}
		return nil // A person moved it meanwhile, and that stands.
	}
	if s.Outcome.Fault.Cause != model.CauseRemote {
		issue.Allowance.Postponed = 0
	}
	if issue.Member != nil && issue.Member.Recall.Run == s.Run.ID {
		s.heedRecall()
	}
	issue.Detail = s.Outcome.Detail
	switch s.Outcome.Ending {
	case model.Ready:
		s.deliver()
	case model.Moved:
		issue.State = s.Outcome.State
	case model.Delegated:
		if s.Agentless {
			s.uncount()
		}
	case model.Continues:
		issue.State = model.Todo
	case model.Stuck:
		issue.State, issue.Reason = model.Parked, s.Outcome.Reason
	case model.Faulted:
		return s.triage()
	case model.Crashed:
		// It still counts as a run: an issue that crashes its host must not do so for ever.
		s.requeue()
	default:
		s.refund()
	}
	return nil
}

func (s Settlement) heedRecall() {
	member := *s.Issue.Member
	if s.Outcome.Ending != model.Ready && member.Recall.Forget {
		s.Issue.Work.Conversation = ""
	}
	if s.Outcome.Ending != model.Ready && member.Recall.Reassign {
		member.Worker = ""
	}
	member.Recall, s.Issue.Member = model.Recall{}, &member
}

func (s Settlement) requeue() {
	s.Issue.State = model.Todo
	s.Issue.Attempts--
}

// refund queues the issue as if the run had never been.
func (s Settlement) refund() {
	s.Issue.State = model.Todo
	s.uncount()
}

func (s Settlement) uncount() {
	s.Issue.Attempts--
	s.Issue.Allowance.Runs = max(0, s.Issue.Allowance.Runs-1)
}

func (s Settlement) deliver() {
	issue, work := s.Issue, &s.Issue.Work
	if s.Agentless {
		s.uncount()
	}
	// A label that asks for a person counts even if it came during the run.
	unattended := !s.Workflow.Review.Human && !s.Workflow.For(issue).Review.Human
	switch {
	case issue.IsTask():
		// For its team's branch only. Nobody has looked at its unmarked conflicts, so they go there with it.
		unmarked := work.Unmarked
		Approve(issue)
		work.Unmarked = unmarked
	case issue.Member != nil:
		// A rival stays in progress until its parent has chosen.
	case unattended && issue.Type == model.Code && work.Verdict == model.Passed && !work.Change.Guarded:
		Approve(issue)
	default:
		issue.State = model.Review
	}
}

// Approve lets an issue's current Head, and no other commit, be delivered.
func Approve(issue *model.Issue) {
	issue.Work.Approved, issue.Work.Unmarked = issue.Work.Head, nil
	issue.State, issue.Detail, issue.RetryAt = model.Landing, "", time.Time{}
	issue.Allowance.Outages = 0
	if issue.Work.Pull.IsOpen() {
		// If the commit is the same, so is the feedback, and it is due another look.
		pull := *issue.Work.Pull
		pull.Settled, pull.Due, issue.Work.Pull = "", true, &pull
	}
	if issue.Type == model.Research || issue.Work.Branch == "" {
		issue.State = model.Done
	}
}

func (s Settlement) settleLanding() {
	issue := s.Issue
	if s.Outcome.Ending == model.Delivered {
		// Whatever a person did in the last moment, it is on the base branch now.
		issue.State, issue.Reason, issue.Detail = model.Done, "", s.Outcome.Detail
		if len(s.Workflow.Checks) > 0 {
			issue.Work.Verdict = model.Passed
		}
		return
	}
	// Its pull request may have been found merged meanwhile.
	if pull := issue.Work.Pull; pull == nil || pull.MergeCommit != issue.Work.Landed {
		issue.Work.Landed = ""
	}
	if issue.State != model.Landing {
		return
	}
	issue.Detail = s.Outcome.Detail
	switch s.Outcome.Ending {
	case model.Returned:
		issue.State = model.Todo
		issue.Work.Approved, issue.Work.Verdict, issue.Work.Refresh = "", "", true
	case model.Published, model.Joined:
		issue.Allowance.Outages = 0
	case model.Deferred:
		issue.RetryAt = s.Now.Add(backoff(s.Workflow, issue.Allowance.Outages))
		issue.Allowance.Outages++
	default:
	}
}

// fail charges a failure to the issue.
func (s Settlement) fail() {
	issue := s.Issue
	issue.Allowance.Failures++
	issue.Work.Setback = s.Outcome.Detail
	if s.Outcome.Reason == model.AgentFailed {
		// The conversation may be what is broken, as when it outgrew the model's context.
		issue.Work.Conversation = ""
	}
	if issue.Allowance.Failures >= s.Workflow.Agent.MaxAttempts {
		issue.State, issue.Reason = model.Parked, s.Outcome.Reason
		return
	}
	issue.State = model.Retry
	issue.RetryAt = s.Now.Add(backoff(s.Workflow, issue.Allowance.Failures-1))
}

// backoff doubles the base delay for each earlier try, up to the cap.
func backoff(wf *workflow.Workflow, earlier int) time.Duration {
	delay := wf.Agent.RetryBaseDelay
	for ; earlier > 0 && delay < wf.Agent.MaxRetryBackoff; earlier-- {
		delay *= 2
	}
	return min(delay, wf.Agent.MaxRetryBackoff)
}

// Renew queues an issue with a fresh allowance, as a person asked.
func Renew(issue *model.Issue) {
	issue.State, issue.Reason, issue.Detail, issue.RetryAt = model.Todo, "", "", time.Time{}
	issue.Allowance = model.Allowance{}
	issue.Work.Approved = ""
	if issue.Work.Landed != "" && issue.LiveRun == 0 {
		// What it did is in the base now; new work starts from there.
		issue.Work, issue.Team = issue.Work.Afresh(), nil
	}
}

// Restart changes a snapshot as a scheduler starts, and returns the issues that
// it changed. The person may have mended what was wrong, so nothing sits out a
// cool-down but a quota, whose end is known.
func Restart(snapshot *model.Snapshot, now time.Time) (changed []*model.Issue) {
	for i := range snapshot.Controls.Holds {
		if hold := &snapshot.Controls.Holds[i]; hold.Cause != model.CauseQuota {
			hold.Until, hold.Trials = now, 0
		}
	}
	for _, issue := range snapshot.InOrder {
		if issue.State == model.Landing && issue.RetryAt.After(now) {
			issue.RetryAt = time.Time{}
			changed = append(changed, issue)
		}
	}
	return changed
}
