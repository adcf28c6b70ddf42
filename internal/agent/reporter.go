package agent

import (
	"strings"

	"podium/internal/model"
)

// The names in Event.Tool that mean the same for every kind.
const (
	ToolShell      = "shell"
	ToolFileChange = "file_change"
)

// maxSummary is the most characters in the summary of a tool's input.
const maxSummary = 300

// Reporter emits events and keeps the promises made of them. It is not safe for concurrent use.
type Reporter struct {
	Emit func(Event)
	// running holds the start of each unfinished tool call, by the agent's id for it.
	running map[string]Event
}

// Alive reports progress.
func (r *Reporter) Alive() { r.Emit(Event{Kind: Alive}) }

// Notice reports a warning or a retry.
func (r *Reporter) Notice(text string) { r.Emit(Event{Kind: Notice, Text: text}) }

// Said reports a message, unless it is blank.
func (r *Reporter) Said(text string) {
	if strings.TrimSpace(text) != "" {
		r.Emit(Event{Kind: Said, Text: text})
	}
}

// Used reports an increase, unless it is nothing.
func (r *Reporter) Used(increase model.Usage, modelName string) {
	if increase.Tokens() > 0 || increase.Cached > 0 || increase.USD > 0 {
		r.Emit(Event{Kind: Used, Usage: increase, Model: modelName})
	}
}

// StartTool reports a tool call, unless it is already running.
func (r *Reporter) StartTool(id, tool, input string) {
	if _, ok := r.running[id]; ok {
		return
	}
	if r.running == nil {
		r.running = map[string]Event{}
	}
	r.running[id] = Event{Kind: ToolStarted, Tool: tool, Text: summary(input)}
	r.Emit(r.running[id])
}

// FinishTool reports the end of a tool call, if it is running.
func (r *Reporter) FinishTool(id string) {
	if event, ok := r.running[id]; ok {
		delete(r.running, id)
		event.Kind = ToolFinished
		r.Emit(event)
	}
}

// FinishTools ends the calls that a turn left open.
func (r *Reporter) FinishTools() {
	for id := range r.running {
		r.FinishTool(id)
	}
}

// summary gives the start of a text on one line. It cuts between words where it
// can, because half a secret would escape redaction.
func summary(text string) string {
	var line []rune
	for word := range strings.FieldsSeq(text) {
		if len(line) > 0 {
			line = append(line, ' ')
		}
		runes := []rune(word[:min(len(word), 4*maxSummary+4)])
		if len(line)+len(runes) > maxSummary {
			if len(line) == 0 {
				line = runes[:maxSummary]
			}
			return string(line) + "…"
		}
		line = append(line, runes...)
	}
	return string(line)
}

// Question is one thing that an agent asks, in the shape that Codex and Claude Code share.
type Question struct {
	Question string   `json:"question"`
	Options  []Option `json:"options"`
}

// Option is an answer that an agent suggests.
type Option struct {
	Label string `json:"label"`
}

// QuestionText renders questions for a person, one to a line. It is never empty.
func QuestionText(questions []Question) string {
	var lines []string
	for _, q := range questions {
		labels := make([]string, len(q.Options))
		for i, option := range q.Options {
			labels[i] = option.Label
		}
		if len(labels) > 0 {
			q.Question += " (" + strings.Join(labels, " / ") + ")"
		}
		lines = append(lines, q.Question)
	}
	if text := strings.TrimSpace(strings.Join(lines, "\n")); text != "" {
		return text
	}
	return "The agent asked for input, without saying what."
}
