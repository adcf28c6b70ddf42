package workflow

import (
	"slices"

	"podium/internal/model"
)

// The kinds of tracker.
const (
	Board         = "board"
	GitHub        = "github"
	GitHubProject = "github-project"
	Linear        = "linear"
)

// GitHub's own two states. On that tracker, any other state is a label.
const (
	Open   = "open"
	Closed = "closed"
)

// Tracker says where issues come from. All labels are trimmed and lower-cased.
type Tracker struct {
	Kind           string
	RequiredLabels []string

	// BoardDir may hold a Contrabass board, and IssuePrefix start the identifiers. Both count at the board's first use.
	BoardDir, IssuePrefix string

	// The rest is for hosted trackers. ReadOnly keeps Podium from writing to the tracker, and from delivering.
	ReadOnly                   bool
	Active, Terminal, Planning States
	// BlockerStates are those in which blockers hold a ticket back.
	BlockerStates States
	// Moves says how a ticket shows each state of its issue.
	Moves map[model.State]Move
	// StateLabels are states on GitHub beside those named above. Of several on one issue, the first counts.
	StateLabels States

	// URL is the API's. Token is empty if none was found, and TokenVariable is set if the file names one.
	URL, Token, TokenVariable string
	// TokenWritten says that the file has the token itself.
	TokenWritten bool
	// AppOnly says that no token stands in for the GitHub App's.
	AppOnly bool
	// WebhookSecret is empty if no webhook is taken.
	WebhookSecret string

	// Repos, Project, Team and StateField say where the tickets are.
	Repos                     []string
	Project, Team, StateField string
	MaxPerRepo                int

	// A ticket is taken if it has all of Labels, one of Include and none of Exclude.
	Labels, Include, Exclude []string
	// Assignee is a name, Me, or empty for anyone.
	Assignee string

	Priority Priority
	// CodeLabel and ResearchLabel choose an issue's type, and DefaultType stands for neither.
	CodeLabel, ResearchLabel string
	DefaultType              model.IssueType

	// Trusted may start work on a public repository without write access. Anyone trusts all.
	Trusted []string
}

// Me is the token's own user, and Anyone everybody.
const (
	Me     = "me"
	Anyone = "*"
)

// States are a tracker's, in the spelling of the workflow.
type States []string

// Has ignores case and outer spaces.
func (s States) Has(state string) bool {
	return slices.ContainsFunc(s, func(name string) bool { return model.Fold(name) == model.Fold(state) })
}

// Move is the tracker's state for one of Podium's.
type Move struct {
	To string
	// Optional marks a default, which is left out if the tracker has no such state.
	Optional bool
}

// Priority maps the options of a project's Field, or labels if that is empty, to priorities.
type Priority struct {
	Field string
	// Values is nil for a Field whose own order counts.
	Values map[string]int
}

// Among completes a priority that goes by the order of its field's options, of which the first is the most urgent.
func (p Priority) Among(options []string) Priority {
	if p.Field != "" && p.Values == nil {
		p.Values = map[string]int{}
		for place, name := range slices.Backward(options) {
			p.Values[model.Fold(name)] = place
		}
	}
	return p
}

// Of returns the most urgent priority that some names have, or nil.
func (p Priority) Of(names ...string) (priority *int) {
	for _, name := range names {
		if value, mapped := p.Values[model.Fold(name)]; mapped && (priority == nil || value < *priority) {
			priority = &value
		}
	}
	return priority
}

// Hosted reports whether issues are mirrored from elsewhere.
func (t *Tracker) Hosted() bool { return t.Kind != Board }

// RequireWritable is the error for an outside write that ReadOnly forbids, or nil.
func (t *Tracker) RequireWritable() error {
	if !t.ReadOnly {
		return nil
	}
	return &model.Error{Code: model.CodeWrongState, Path: "tracker.read_only", Message: "nothing is posted or pushed while tracker.read_only " +
		"(symphony-dbcli's policy.dry_run, which is true unless it is set) is on; set it to false, and restart the scheduler if one runs"}
}

// OnGitHub reports whether it is either of GitHub's trackers.
func (t *Tracker) OnGitHub() bool { return t.Kind == GitHub || t.Kind == GitHubProject }

// NamesToken reports whether the file chooses the token, which is otherwise whatever the environment has.
func (t *Tracker) NamesToken() bool { return t.TokenWritten || t.TokenVariable != "" }

// GitHub is how to reach it, for tickets or for pull requests, or nil if it is used for neither.
func (w *Workflow) GitHub() *Tracker {
	if w.Tracker.OnGitHub() {
		return &w.Tracker
	}
	return w.Delivery.GitHub
}

// Tokens are those that the workflow has for hosted services.
func (w *Workflow) Tokens() []string {
	tokens := []string{w.Tracker.Token}
	if hub := w.Delivery.GitHub; hub != nil {
		tokens = append(tokens, hub.Token)
	}
	return slices.DeleteFunc(tokens, func(token string) bool { return token == "" })
}

// RepoPerTicket reports whether a ticket is worked on in its own repository, as the project has not just one.
func (w *Workflow) RepoPerTicket() bool {
	return w.Tracker.OnGitHub() && w.Repository.CloneURL == "" && (w.Standalone || len(w.Tracker.Repos) > 1)
}

// RemoteOf is the address of the repository that an issue is about, or "" for the project's own.
func (w *Workflow) RemoteOf(issue *model.Issue) string {
	switch {
	case !w.RepoPerTicket():
		return w.Repository.CloneURL
	case issue.Ticket != nil && issue.Ticket.CloneURL != "":
		return issue.Ticket.CloneURL
	case len(w.Tracker.Repos) == 1:
		// A task of the board's, or a project's draft, can be about no other.
		return w.Tracker.cloneURL(w.Tracker.Repos[0])
	}
	return ""
}

// RequireRepository is the error for a task that has no ticket to say which repository it is about, or nil.
func (w *Workflow) RequireRepository() error {
	if !w.RepoPerTicket() || !w.Standalone || w.Workspace.Strategy != Git || len(w.Tracker.Repos) == 1 {
		return nil
	}
	return &model.Error{Code: model.CodeRepository, Path: "tracker.provider.repo", Message: "each ticket is worked on in its own repository, " +
		"so a task with no ticket has none; file it in the tracker, and then `podium run --issue owner/name#N`"}
}

// Phase classifies a state. own is what the tracker itself makes of it, if it counts it as closed.
func (t *Tracker) Phase(state string, own model.Phase) model.Phase {
	switch terminal := t.Terminal.Has(state); {
	case !terminal && t.Active.Has(state):
		return model.PhaseActive
	case own.Terminal():
		return own
	case !terminal:
		return model.PhaseWaiting
	case States{"cancelled", "canceled", "duplicate", "won't do", "wontfix", "not planned"}.Has(state):
		return model.PhaseCancelled
	}
	return model.PhaseDone
}

// Unfit says how some labels fail the filters, or returns "".
func (t *Tracker) Unfit(labels []string) string {
	has := func(label string) bool { return slices.Contains(labels, label) }
	for _, label := range t.Labels {
		if !has(label) {
			return "lacks the label " + label
		}
	}
	if i := slices.IndexFunc(t.Exclude, has); i >= 0 {
		return "has the label " + t.Exclude[i]
	}
	if len(t.Include) > 0 && !slices.ContainsFunc(t.Include, has) {
		return "has none of the labels " + model.Some(t.Include)
	}
	return ""
}

// TypeOf chooses an issue's type by its labels.
func (t *Tracker) TypeOf(labels []string) model.IssueType {
	switch {
	case slices.Contains(labels, t.ResearchLabel):
		return model.Research
	case slices.Contains(labels, t.CodeLabel):
		return model.Code
	}
	return t.DefaultType
}
