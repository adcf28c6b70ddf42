package workflow

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/osteele/liquid"
	"github.com/osteele/liquid/expressions"
	"github.com/osteele/liquid/values"

	"podium/internal/model"
)

const (
	defaultInstructions = "Resolve the issue below in the current folder. Read the code around it first and follow " +
		"the project's conventions. Make the whole change, with tests where the project has them, and nothing " +
		"unrelated. You are working unattended: settle small doubts yourself, and end with a short summary of " +
		"what you changed and what you assumed."
	defaultRetryNote = "An earlier run worked on this issue. Look at what it left before you go on."
)

// PromptData is what a prompt is rendered from.
type PromptData struct {
	Issue       *model.Issue
	Description string
	Blockers    []*model.Issue
	// Attempt is 0 on the first run, which the template sees as nil.
	Attempt int
	// planning says that the issue's ticket is in a planning state.
	planning bool
}

// Prompt renders the agent's instructions for an issue. The issue's own text
// is data: it is never read as a template.
func (w *Workflow) Prompt(data PromptData) (string, error) {
	if w.prompt == nil {
		if data.Attempt > 0 {
			return withIssue(defaultInstructions+" "+defaultRetryNote, data), nil
		}
		return withIssue(defaultInstructions, data), nil
	}
	data.planning = w.Tracker.Planning.Has(data.Issue.TrackerState())
	text, err := w.prompt.render(data, "")
	if err != nil || w.prompt.mentionsIssue {
		return text, err
	}
	return withIssue(text, data), nil
}

func withIssue(instructions string, data PromptData) string {
	return strings.TrimSpace(fmt.Sprintf("%s\n\n# %s: %s\n\n%s", instructions, data.Issue.Identifier, data.Issue.Title, data.Description))
}

// Samples returns an issue that has every field, and one that has only those that all have.
func (w *Workflow) Samples() (full, bare PromptData) {
	full, bare = samples(w.Tracker.Hosted())
	if w.Tracker.Hosted() {
		full.Issue.Ticket.State, bare.Issue.Ticket.State = w.Tracker.Active[0], w.Tracker.Active[0]
	}
	return full, bare
}

func samples(hosted bool) (full, bare PromptData) {
	priority, created := 1, time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	full = PromptData{
		Issue: &model.Issue{
			ID: 2, Identifier: "ISSUE-2", Title: "Fix the login redirect", State: model.InProgress, Type: model.Code,
			Priority: &priority, Labels: []string{"bug", "web"}, Assignee: "someone", CreatedAt: created, UpdatedAt: created,
			Work: model.Work{Branch: "podium/ISSUE-2", Pull: &model.Pull{
				ID: "3", Repo: "owner/name", Number: 3, URL: "https://example.com/owner/name/pull/3", State: model.PullOpen, Branch: "podium/ISSUE-2", Base: "main",
			}},
		},
		planning:    true,
		Description: "After signing in, people land on the home page and not on the page that they asked for.",
		Blockers:    []*model.Issue{{ID: 1, Identifier: "ISSUE-1", Title: "Blocker", State: model.Done}},
	}
	bare = PromptData{Issue: &model.Issue{ID: 1, Identifier: "ISSUE-1", Title: "Title", State: model.Todo, Type: model.Research, CreatedAt: created, UpdatedAt: created}}
	if hosted {
		for _, issue := range []*model.Issue{full.Issue, bare.Issue} {
			issue.Ticket = &model.Ticket{
				ID: "1", Identifier: issue.Identifier, Number: int(issue.ID), URL: "https://example.com/" + issue.Identifier, State: "Todo", Repo: "owner/name", UpdatedAt: created,
				Ref: map[string]string{"issue_id": "1", "item_id": "1", "project_id": "1", "team_id": "1"},
			}
		}
		full.Issue.Ticket.Blockers = []model.Blocker{{ID: "0", Identifier: "ISSUE-1", State: "Done"}}
	}
	return full, bare
}

// validate renders the cases that templates branch on, for the faults that depend
// on a value, and then checks the names in the branches that none of them took.
func (t *template) validate(hosted bool) error {
	full, bare := samples(hosted)
	for attempt := range 2 {
		full.Attempt = attempt
		if _, err := t.render(full, ""); err != nil {
			return err
		}
	}
	for attempt := range 2 {
		bare.Attempt = attempt
		if _, err := t.render(bare, " (for an issue with no description, labels, priority or blockers; guard it with {% if %})"); err != nil {
			return err
		}
	}
	return t.checkNames(full)
}

// bindings names every variable, as nil when it has no value: strict Liquid
// tells a nil from an unknown name.
func (d PromptData) bindings() liquid.Bindings {
	issue := d.Issue
	labels := make([]any, len(issue.Labels))
	for i, label := range issue.Labels {
		labels[i] = strings.ToLower(label)
	}
	blockers := make([]any, len(d.Blockers))
	for i, b := range d.Blockers {
		blockers[i] = map[string]any{"id": b.TrackerID(), "identifier": b.Identifier, "title": b.Title, "state": string(b.State)}
	}
	var priority any
	if issue.Priority != nil {
		priority = *issue.Priority
	}
	fields := map[string]any{
		"id":           issue.TrackerID(),
		"native_ref":   nil,
		"identifier":   issue.Identifier,
		"title":        issue.Title,
		"description":  orNil(d.Description),
		"type":         string(issue.Type),
		"priority":     priority,
		"state":        issue.TrackerState(),
		"branch_name":  orNil(issue.Work.Branch),
		"url":          nil,
		"number":       nil,
		"repository":   nil,
		"assignee_id":  orNil(issue.Assignee),
		"labels":       labels,
		"blocked_by":   blockers,
		"dispatchable": true,
		"created_at":   timestamp(issue.CreatedAt),
		"updated_at":   timestamp(issue.UpdatedAt),
	}
	if issue.Ticket != nil {
		maps.Copy(fields, ticketFields(issue.Ticket))
	}
	pulls, pullContext := pullBindings(issue)
	maps.Copy(fields, pulls)
	phase := "implementation"
	if d.planning {
		phase = "planning"
	}
	return liquid.Bindings{
		"execution_phase":      phase,
		"pull_request_context": pullContext,
		"issue":                issueValue{Value: values.ValueOf(fields), fields: fields},
		"attempt":              orNil(d.Attempt),
		"blank":                nothing{values.ValueOf(nil)},
		"empty":                nothing{values.ValueOf([]any{})},
	}
}

func ticketFields(ticket *model.Ticket) map[string]any {
	blockers := make([]any, len(ticket.Blockers))
	for i, b := range ticket.Blockers {
		// A blocker's title is left out: a stranger may have written it.
		blockers[i] = map[string]any{"id": b.ID, "identifier": b.Identifier, "title": nil, "state": b.State}
	}
	fields := map[string]any{
		"identifier": ticket.Identifier, "url": orNil(ticket.URL), "number": orNil(ticket.Number), "repository": orNil(ticket.Repo),
		"blocked_by": blockers, "updated_at": timestamp(ticket.UpdatedAt),
	}
	if ticket.Branch != "" {
		fields["branch_name"] = ticket.Branch
	}
	if len(ticket.Ref) > 0 {
		fields["native_ref"] = ticket.Ref
	}
	return fields
}

func orNil[T comparable](v T) any {
	var zero T
	if v == zero {
		return nil
	}
	return v
}

func timestamp(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UTC().Format(time.RFC3339)
}

// issueValue is the `issue` variable. It names a misspelt field, where the
// library would say only "undefined variable".
type issueValue struct {
	values.Value
	fields map[string]any
}

// PropertyValue implements values.Value, which reports errors by panicking.
func (v issueValue) PropertyValue(key values.Value) values.Value {
	name := fmt.Sprint(key.Interface())
	if field, ok := v.fields[name]; ok {
		return issueField{values.ValueOf(field)}
	}
	panic(expressions.InterpreterError(noField("issue", name, v.fields)))
}

// nothing is Liquid's `blank` or `empty`, which the library lacks.
type nothing struct{ values.Value }

// issueField equals nothing when it is nil, an empty string or an empty list.
type issueField struct{ values.Value }

// Equal implements values.Value.
func (f issueField) Equal(other values.Value) bool {
	if _, ok := other.(nothing); ok {
		return f.Interface() == nil || values.IsEmpty(f.Interface())
	}
	return f.Value.Equal(other)
}
