package doctor

import (
	"context"
	"slices"
	"strings"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/preview"
)

// checkSmoke takes one live issue as far as its prompt.
func (e *exam) checkSmoke(ctx context.Context) {
	if !e.Smoke {
		return
	}
	if e.snapshot == nil {
		e.add(skipped("smoke", "no issue was read", "fix what has failed above"))
		return
	}
	outlook, name := control.LookAt(e.project, e.snapshot), e.Issue
	if name == "" {
		next := slices.Concat(outlook.Plan.Start, outlook.Open)
		at := slices.IndexFunc(next, func(issue *model.Issue) bool { return issue.State.Active() })
		if at < 0 {
			active := []string{string(model.Todo)}
			if e.wf.Tracker.Hosted() {
				active = e.wf.Tracker.Active
			}
			e.add(failure("smoke", "no issue that passes the workflow's filters is in "+strings.Join(active, " or "), "make one active, or name any with --issue"))
			return
		}
		name = next[at].Identifier
	}
	rendered, err := preview.Render(ctx, e.project, preview.Request{Issue: name})
	if model.HasCode(err, model.CodeNotFound) || model.HasCode(err, model.CodeInvalid) {
		e.add(failed("smoke", err, "give --issue an identifier as `podium start --dry-run` shows them"))
		return
	} else if err != nil {
		e.add(failed("smoke", err, "correct that; `podium workflow preview --issue "+name+"` tries it again"))
		return
	}
	text := "the prompt for " + rendered.Identifier + " renders, in " + model.Count(strings.Count(rendered.Prompt, "\n")+1, "line")
	isIt := func(issue *model.Issue) bool { return issue.Identifier == rendered.Identifier }
	switch at := slices.IndexFunc(outlook.Open, isIt); {
	case slices.ContainsFunc(outlook.Plan.Start, isIt):
		e.add(passed("smoke", text+", and it would start now"))
	case at >= 0:
		e.add(warning("smoke", text+", but it would not start now: "+outlook.Standing(outlook.Open[at]).Why, "see `podium start --dry-run`"))
	default:
		e.add(warning("smoke", text+", but it is not active, or does not pass the workflow's filters", "move it to an active state, and give it the labels that the workflow asks for"))
	}
}
