// Package words puts figures, events and states into a person's words, the same on every face.
package words

import "podium/internal/model"

// Tone is how a face should stress some text.
type Tone string

// The tones. The empty one is plain.
const (
	Strong  Tone = "strong"
	Quiet   Tone = "quiet"
	Failure Tone = "bad"
	Success Tone = "good"
	Warning Tone = "warn"
)

// Text is some with its tone. It is as its author wrote it: the face makes it safe.
type Text struct {
	Tone Tone
	Text string
}

// Bold is strong text.
func Bold(text string) Text { return Text{Strong, text} }

// Dim is quiet text.
func Dim(text string) Text { return Text{Quiet, text} }

// Bad is text of a failure.
func Bad(text string) Text { return Text{Failure, text} }

// Good is text of a success.
func Good(text string) Text { return Text{Success, text} }

// Warn is text that asks for attention.
func Warn(text string) Text { return Text{Warning, text} }

// InState gives text the tone of a state.
func InState(state model.State, text string) Text {
	return Text{map[model.State]Tone{model.Review: Success, model.Done: Success, model.Parked: Warning}[state], text}
}

// State is a state's name as a heading or a badge shows it.
func State(state model.State) string {
	return map[model.State]string{
		model.Backlog: "Backlog", model.Todo: "To do", model.InProgress: "In progress", model.Retry: "Will retry", model.Review: "Ready for review",
		model.Landing: "Landing", model.Parked: "Needs you", model.Done: "Done", model.Cancelled: "Cancelled",
	}[state]
}
