package desk

import (
	"strings"

	"podium/internal/model"
	"podium/internal/words"
)

// Need says in one line whether the person is needed.
func (v *View) Need() words.Text {
	var needs []string
	if v.Status.WorkflowError != "" {
		needs = append(needs, "the workflow file cannot be used")
	}
	if ready := len(v.ByState[model.Review]); ready > 0 {
		needs = append(needs, model.Count(ready, "issue")+" to review")
	}
	questions := 0
	for _, issue := range v.ByState[model.Parked] {
		if issue.Reason == model.Question {
			questions++
		}
	}
	if questions > 0 {
		needs = append(needs, model.Count(questions, "question")+" to answer")
	}
	if stuck := len(v.ByState[model.Parked]) - questions; stuck > 0 {
		needs = append(needs, model.Count(stuck, "issue")+" stuck")
	}
	switch running := len(v.Status.Running); {
	case len(needs) > 0:
		return words.Warn("You are needed: " + strings.Join(needs, ", ") + ".")
	case v.Pid == 0 && v.Plan.Busy:
		return words.Warn("Work is waiting, and no scheduler is running.")
	case v.Status.Paused:
		return words.Warn("Paused: no new run starts until you resume.")
	case len(v.Status.Holds) > 0 || v.Status.Tracker != nil && v.Status.Tracker.Failure != nil:
		return words.Warn("Work is held up; Podium keeps trying.")
	case running > 0:
		return words.Good("Nothing needs you. " + model.Count(running, "issue") + " under way.")
	}
	return words.Good("Nothing needs you.")
}
