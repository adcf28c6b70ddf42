package plan

import (
	"fmt"
	"strings"
	"time"

	"podium/internal/model"
)

// WaitKind is what an issue waits for.
type WaitKind string

// The things to wait for.
const (
	ForPerson    WaitKind = "person"
	ForBlocker   WaitKind = "blocker"
	ForLabel     WaitKind = "label"
	ForScheduler WaitKind = "scheduler"
	ForResume    WaitKind = "paused"
	ForHours     WaitKind = "hours"
	ForDayBudget WaitKind = "day_budget"
	ForRemainder WaitKind = "day_remainder"
	ForHold      WaitKind = "hold"
	ForRetry     WaitKind = "retry"
	ForSlot      WaitKind = "slot"
	ForHost      WaitKind = "host"
	ForRepo      WaitKind = "repository_slot"
	ForTicket    WaitKind = "ticket"
	ForTracker   WaitKind = "tracker"
	ForPull      WaitKind = "pull_request"
	ForBatch     WaitKind = "landing_queue"
	ForLanding   WaitKind = "landing_blocked"
	// ForTeam is a team's issue. The others are its members.
	ForTeam     WaitKind = "team"
	ForLeader   WaitKind = "parent"
	ForWorker   WaitKind = "worker"
	ForFiles    WaitKind = "files"
	ForLease    WaitKind = "lease"
	ForDelivery WaitKind = "parent_delivery"
)

// Wait is why one issue is not running. It is put into words only on demand,
// since a plan has one for every open issue.
type Wait struct {
	Issue   *model.Issue
	Kind    WaitKind
	Until   time.Time
	Blocker *model.Issue
	Hold    *model.Hold
	// Other is the issue of its team that it waits for.
	Other *model.Issue
	// Name is the missing label, the state or repository whose Limit is reached, or the tracker's own reason.
	Name  string
	Limit int
}

// Explain says why the issue waits, and gives the command that moves it on, if there is one.
func (w Wait) Explain(now time.Time) (why, next string) {
	id := w.Issue.Identifier
	switch w.Kind {
	case ForPerson:
		return w.explainPerson()
	case ForBlocker:
		return w.explainBlocker()
	case ForTeam, ForLeader, ForWorker, ForFiles, ForLease, ForDelivery:
		return w.explainTeam(now)
	case ForTicket:
		return w.Name, ""
	case ForTracker, ForHost:
		return w.Name, "podium status"
	case ForRepo:
		return fmt.Sprintf("waits for a slot: tracker.provider.max_per_repo allows %d for %s", w.Limit, w.Name), ""
	case ForLabel:
		if w.Issue.Ticket != nil {
			return "its ticket lacks the required label " + w.Name, ""
		}
		return "lacks the required label " + w.Name, "podium board edit " + id + " --add-labels " + w.Name
	case ForScheduler:
		return "needs a run, and no scheduler is running", "podium start"
	case ForResume:
		return "dispatch is paused", "podium resume"
	case ForHours:
		return "runs start only during " + w.Name + "; next at " + Clock(w.Until, now), "podium resume --for 1h"
	case ForDayBudget:
		return "the day's budget is spent; dispatch waits until " + Clock(w.Until, now), "podium budget show"
	case ForRemainder:
		return "what is left of the day's budget covers no more agents at once", "podium budget show"
	case ForHold:
		return ExplainHold(w.Hold, now), ""
	case ForRetry:
		return fmt.Sprintf("tries again at %s; the last run failed: %s", Clock(w.Until, now), w.Issue.Detail), "podium retry " + id
	case ForSlot:
		if w.Name != "" {
			return fmt.Sprintf("waits for a slot: agent.max_concurrent_agents_by_state allows %d for %s", w.Limit, w.Name), ""
		}
		return fmt.Sprintf("waits for a slot: agent.max_concurrent_agents is %d", w.Limit), ""
	case ForPull:
		return w.explainPull(), ""
	case ForBatch:
		return "approved; lands after the batch ahead of it", ""
	default:
		return "approved, but cannot land yet: " + w.Issue.Detail, "podium approve " + id
	}
}

func (w Wait) explainPerson() (why, next string) {
	issue, id := w.Issue, w.Issue.Identifier
	switch issue.State {
	case model.Review:
		switch {
		case w.Blocker != nil:
			return w.explainBlocker()
		case issue.Type == model.Research:
			why = "its draft is ready for review"
		default:
			why = "ready for review; " + ExplainVerdict(issue.Work.Verdict)
			if pull := issue.Work.Pull; pull.IsOpen() {
				why += "; approval pushes it to " + pull.URL
			}
		}
		return why, "podium review " + id
	case model.Parked:
		why = fmt.Sprintf("%s: %s", ExplainReason(issue.Reason), issue.Detail)
		if issue.Reason == model.ChecksFailed && issue.Work.Sound() {
			return issue.Detail + "\nTo overrule it: podium board move " + id + " review", "podium rework " + id + ` --message "…"`
		}
		switch issue.Reason {
		case model.Question:
			return why, "podium answer " + id + ` "…"`
		case model.PullRequestClosed:
			return why, "podium reject " + id + ", or for a new pull request podium rework " + id + ` --message "…"`
		case model.NoChanges, model.ChecksFailed, model.NoProgress:
			return why, "podium rework " + id + ` --message "…"`
		default:
			return why, "podium retry " + id
		}
	case model.InProgress:
		return "a person marked it as in progress, so no agent takes it", "podium board move " + id + " todo"
	default:
		if ticket := issue.Ticket; ticket != nil && issue.Detail != "" {
			if ticket.Phase == model.PhaseActive && ticket.Unfit == "" && ticket.Refusal() != "" {
				next = "podium board show " + id + ", then podium retry " + id
			}
			return issue.Detail, next
		}
		why = "in the backlog"
		if issue.Detail != "" {
			why += ": " + issue.Detail
		}
		return why, "podium board move " + id + " todo"
	}
}

func (w Wait) explainTeam(now time.Time) (why, next string) {
	issue := w.Issue
	switch {
	case w.Kind == ForTeam && issue.Team.Rivals:
		return "waits for its tries, such as " + w.Other.Identifier, "podium why " + w.Other.Identifier
	case w.Kind == ForTeam:
		return fmt.Sprintf("is in %s, and waits for its task %s", issue.Team.Phase, w.Other.Identifier), "podium team status -n " + issue.Team.Name
	case w.Kind == ForLeader:
		return fmt.Sprintf("works for %s, and waits for that (%s)", w.Other.Identifier, strings.ToLower(w.Other.State.Name())), "podium why " + w.Other.Identifier
	case w.Kind == ForWorker:
		return fmt.Sprintf("waits for one of its team's %s", model.Count(w.Limit, "worker")), "podium team health -n " + w.Other.Team.Name
	case w.Kind == ForFiles:
		return "waits for " + w.Other.Identifier + ", which also owns " + w.Name, ""
	case w.Kind == ForLease:
		return "is claimed by " + issue.Member.Worker + " until " + Clock(w.Until, now), ""
	case issue.Member.Joined:
		return "its work is part of " + issue.Parent + ", and is done when that is", "podium why " + issue.Parent
	default:
		return "has finished (" + ExplainVerdict(issue.Work.Verdict) + "), and waits for the other tries at " + issue.Parent, "podium why " + issue.Parent
	}
}

func (w Wait) explainBlocker() (why, next string) {
	name, state := w.Blocker.Identifier, w.Blocker.State
	switch {
	case state == model.Cancelled && w.Issue.Ticket != nil:
		return "held: its blocker " + name + " was cancelled; remove that link in the tracker", ""
	case state == model.Cancelled:
		return "held: its blocker " + name + " was cancelled", "podium board edit " + w.Issue.Identifier + " --remove-blockers " + name
	case w.Issue.State == model.Landing && w.Blocker.Work.Published():
		return "approved; waits until its blocker " + name + " is merged: " + w.Blocker.Work.Pull.URL, ""
	case w.Issue.State == model.Landing && state == model.Review:
		return "approved; lands after its blocker " + name + ", which is not approved yet", "podium review " + name
	default:
		return fmt.Sprintf("blocked by %s (%s)", name, strings.ToLower(state.Name())), "podium why " + name
	}
}
