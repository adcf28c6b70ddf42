package model

import "slices"

// Pull is an issue's pull request, as GitHub last showed it. Issues share the
// pointer when they are copied, so it is replaced and never changed.
type Pull struct {
	ID     string    `json:"id"`
	Repo   string    `json:"repo"`
	Number int       `json:"number"`
	URL    string    `json:"url"`
	State  PullState `json:"state"`
	Draft  bool      `json:"draft,omitempty"`
	// Branch is at Head, and is to be merged into Base.
	Branch string `json:"branch"`
	Head   string `json:"head"`
	Base   string `json:"base"`
	// Checks is GitHub's, for Head.
	Checks      PullChecks `json:"checks"`
	Merging     Merging    `json:"merging,omitempty"`
	MergeCommit string     `json:"merge_commit,omitempty"`
	// Stamp changes when there may be new feedback, and is empty if there is none at all.
	Stamp string `json:"-"`

	PullNotes
}

// PullNotes is Podium's own memory of a pull request, which no read replaces.
type PullNotes struct {
	// Heard lists the feedback that the agent has been given, and Settled is the Stamp at which there was no more.
	Heard   []string `json:"heard,omitempty"`
	Settled string   `json:"settled,omitempty"`
	// Objectors have requested changes, and not approved since.
	Objectors []string `json:"objectors,omitempty"`
	// Stacked says that Podium aimed it at a blocker's branch.
	Stacked bool `json:"stacked,omitempty"`
	// Outdated asks for the base branch to be merged in.
	Outdated bool `json:"outdated,omitempty"`
	// Due says that an approval has yet to be carried out, even if its commit is there already.
	Due bool `json:"due,omitempty"`
	// Announced says that its ticket has been told of it.
	Announced bool `json:"announced,omitempty"`
	// Readied says that it has been no draft, so that a person who makes it one again can hold it back.
	Readied bool `json:"readied,omitempty"`
	// Problem is why the last look at it, or the last try to merge it, failed.
	Problem string `json:"problem,omitempty"`
}

// PullState is whether a pull request is open.
type PullState string

// The states of a pull request.
const (
	PullOpen   PullState = "open"
	PullClosed PullState = "closed"
	PullMerged PullState = "merged"
)

// PullChecks sums up a pull request's check runs and statuses.
type PullChecks string

// The sums.
const (
	PullUnchecked PullChecks = "none"
	PullPending   PullChecks = "pending"
	PullPassed    PullChecks = "passed"
	PullFailed    PullChecks = "failed"
)

// Merging is what GitHub would say to a merge. It is empty while GitHub works that out.
type Merging string

// What it may say.
const (
	MergeAllowed   Merging = "allowed"
	MergeBlocked   Merging = "blocked"
	MergeBehind    Merging = "behind"
	MergeConflicts Merging = "conflicts"
)

// Feedback is one thing that was said of a pull request.
type Feedback struct {
	ID, Text string
	// Failure says that it is a failed check.
	Failure bool
}

// IsOpen is false of no pull request too.
func (p *Pull) IsOpen() bool { return p != nil && p.State == PullOpen }

// IsMerged is false of no pull request too.
func (p *Pull) IsMerged() bool { return p != nil && p.State == PullMerged }

// RemoteBranch is where the work is pushed.
func (w *Work) RemoteBranch() string {
	if w.Pull.IsOpen() {
		return w.Pull.Branch
	}
	return w.Branch
}

// Published reports whether the approved commit is in an open pull request.
func (w *Work) Published() bool {
	return w.Pull.IsOpen() && !w.Pull.Due && w.Approved != "" && w.Pushed == w.Approved
}

// IsAt reports whether a commit is Head, or was before the base branch was merged into it.
func (w *Work) IsAt(commit string) bool {
	return commit == w.Head || slices.Contains(w.SameAs, w.Head) && slices.Contains(w.SameAs, commit)
}
