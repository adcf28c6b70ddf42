package words

import (
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/plan"
)

// Event returns no text for an event that tells a person nothing new.
func Event(event *model.Event, verbose bool) Text {
	switch event.Kind {
	case model.EventCreate:
		return Dim("filed by " + event.By + ": " + event.Text)
	case model.EventSpawned:
		// An imported event may lack any field.
		if event.Life != nil {
			return Dim(event.As + " started (" + event.Provider + ")")
		}
	case model.EventTurnStarted:
		if verbose {
			return Dim(event.By + " is told:\n" + event.Text)
		}
		return Dim(event.By + " takes a turn")
	case model.EventMessage, model.EventInterruptRequested:
		if len(event.To) > 0 {
			return Bold(event.By + " to " + strings.Join(event.To, ", ") + ": " + event.Body())
		}
		return Text{Text: event.By + ": " + event.Text}
	case model.EventError:
		return Bad(event.Message)
	case model.EventTurnFinished:
		if event.Outcome == "aborted" {
			return Warn("the turn was interrupted")
		}
	case model.EventProgress:
		if event.Detail != nil {
			return describeProgress(event.By, event.Detail)
		}
	default:
	}
	return Text{}
}

func describeProgress(by string, detail *model.Progress) Text {
	switch detail.Kind {
	case model.ProgressTool:
		return Dim(detail.Tool + ": " + Fit(detail.Command+detail.Input, 200))
	case model.ProgressRun:
		return Text{}
	case model.ProgressTeam:
		return Dim(strings.Join(strings.Fields(strings.ReplaceAll(detail.Status, "_", " ")+" "+detail.Task+" "+Fit(detail.Text, 200)), " "))
	case model.ProgressWarning:
		return Warn(detail.Text)
	case model.ProgressCheck:
		switch model.Verdict(detail.Status) {
		case model.Passed:
			return Good("check passed in " + detail.Text + ": " + detail.Command)
		case model.Failed:
			return Bad(strings.TrimSpace("check failed: " + detail.Command + "\n" + detail.Text))
		default:
			return Dim("checking: " + detail.Command)
		}
	case model.ProgressState:
		state := model.State(detail.Status)
		text := "→ " + state.Name()
		if by != model.ByPodium {
			text += ", by " + by
		}
		for _, part := range []string{plan.ExplainReason(detail.Reason), model.FirstLine(detail.Text)} {
			if part != "" {
				text += ": " + part
			}
		}
		return InState(state, text)
	default:
		return Text{Text: detail.Text}
	}
}

// Gist is what an event says, beside its kind and author.
func Gist(e *model.Event) Text {
	var parts []string
	if e.Detail != nil && e.Detail.Kind == model.ProgressRun {
		return Dim("the run ended: " + e.Detail.Status)
	} else if e.Detail != nil {
		return describeProgress(e.By, e.Detail)
	}
	if e.Topic != nil {
		parts = append(parts, string(e.Type), e.Action, e.Thread, e.NewThread, e.Title, e.Status, e.Summary, e.Description)
		parts = append(parts, strings.Join(e.Labels, ","), strings.Join(e.Assignees, ","))
		for _, entry := range e.Context {
			parts = append(parts, entry.Path, Fit(entry.Text, 60))
		}
	}
	if e.Kind == model.EventKilled {
		parts = append(parts, e.Worker)
	}
	if e.Life != nil {
		parts = append(parts, e.As, e.Provider, e.TargetWorker)
	}
	if parts = append(parts, e.Reason, e.Outcome); e.Kind != model.EventTurnStarted {
		parts = append(parts, e.Body())
	}
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
	if e.Kind == model.EventError {
		return Bad(text)
	}
	return Text{Text: text}
}
