// Package words puts figures, events and states into a person's words, the same on every face.
package words

import (
	"fmt"

	"podium/internal/board"
	"podium/internal/model"
)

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

// Pull is a pull request in a few words.
func Pull(pull *board.Pull) Text {
	text := Text{Text: fmt.Sprintf("Pull request #%d: %s", pull.Number, pull.Standing())}
	switch {
	case pull.State == model.PullClosed:
		text.Tone = Warning
	case pull.State == model.PullMerged, pull.Checks == model.PullPassed:
		text.Tone = Success
	case pull.Checks == model.PullFailed:
		return Bad(text.Text)
	}
	return text
}
