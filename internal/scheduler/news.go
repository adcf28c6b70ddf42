package scheduler

import (
	"fmt"
	"log/slog"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/notify"
	"podium/internal/plan"
	"podium/internal/store"
	"podium/internal/workflow"
)

// news remembers what the person has been told, so that each thing is said once.
type news struct {
	workflowError string
	restartDue    []string
	failure       string
	stall         string
	busy          bool
}

func (n *news) fail(log *slog.Logger, err error) {
	if err.Error() != n.failure {
		n.failure = err.Error()
		log.Error("cannot use the store; trying again every second", "error", err)
	}
}

// report tells of a standstill that no run caused, and of the end of the work.
func (s *scheduler) report(next plan.Plan, now time.Time) {
	s.news.failure = ""
	var stall, message string
	for _, wait := range next.Waits {
		if wait.Kind == plan.ForDayBudget || wait.Kind == plan.ForHold && wait.Hold.Until.IsZero() {
			if stall = string(wait.Kind); stall != s.news.stall {
				message, _ = wait.Explain(now)
			}
			break
		}
	}
	occasion := workflow.OnStalled
	if message != "" {
		s.Log.Warn(message)
	} else if s.news.busy && !next.Busy && stall == "" && !s.UntilEmpty && !s.Once {
		occasion, message = workflow.OnFinished, "Nothing more can progress without you. "+Tally(next.Waits)
		if len(next.Waits) == 0 {
			message = "There is nothing left to do."
		}
		s.Log.Info(message)
	}
	s.news.stall, s.news.busy = stall, next.Busy
	if message == "" || len(s.config.workflow.Notify) == 0 {
		return
	}
	err := s.project.Store.Update(func(tx *store.Tx) error {
		return notify.Enqueue(tx, s.config.workflow, occasion, model.Notice{Message: message})
	})
	if err != nil {
		s.news.fail(s.Log, err)
	}
}

// Tally counts, in a sentence, the issues that wait.
func Tally(waits []plan.Wait) string {
	var review, parked, pulls, other int
	for _, wait := range waits {
		switch state := wait.Issue.State; {
		case wait.Issue.Member != nil:
			// Its parent stands for it.
		case state == model.Review:
			review++
		case state == model.Parked:
			parked++
		case wait.Kind == plan.ForPull:
			pulls++
		case state == model.Backlog:
		default:
			other++
		}
	}
	parts := []string{fmt.Sprintf("%d ready for review", review), fmt.Sprintf("%d parked", parked)}
	if pulls > 0 {
		parts = append(parts, model.Count(pulls, "pull request")+" open")
	}
	if other > 0 {
		parts = append(parts, fmt.Sprintf("%d waiting", other))
	}
	for _, wait := range waits {
		if wait.Kind == plan.ForDayBudget || wait.Kind == plan.ForResume || wait.Kind == plan.ForHours {
			why, _ := wait.Explain(time.Now())
			return strings.Join(parts, ", ") + ": " + why + "."
		}
	}
	return strings.Join(parts, ", ") + "."
}
