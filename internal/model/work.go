package model

import (
	"fmt"
	"time"
)

// Work is where an issue's change stands.
type Work struct {
	// Remote is the repository's address, or empty for the project's own. Onto is
	// the base branch. Both are pinned when the work starts.
	Remote string `json:"remote,omitempty"`
	Onto   string `json:"onto,omitempty"`
	// Base is the commit that the change starts from, and Head its last checkpoint.
	Base string `json:"base,omitempty"`
	Head string `json:"head,omitempty"`
	// Branch is empty until there is a change.
	Branch string `json:"branch,omitempty"`
	// Shown is where Podium last left the branch. A branch found anywhere else has
	// a person's commits on it.
	Shown string `json:"shown,omitempty"`
	// Pushed is the commit that Podium last pushed to the branch's remote namesake.
	Pushed string `json:"pushed,omitempty"`
	Pull   *Pull  `json:"pull,omitempty"`
	// SameAs lists commits that hold one change, and differ only by merges of the base branch.
	SameAs []string `json:"same_as,omitempty"`
	// DraftEdited says that the pull request's text is a person's.
	DraftEdited bool `json:"draft_edited,omitempty"`
	// StackedOn maps each blocker whose unlanded work is in Base to its Head then.
	StackedOn map[string]string `json:"stacked_on,omitempty"`
	// Refresh asks the next run to move the change onto the base branch's tip.
	Refresh bool `json:"refresh,omitempty"`
	// RewindTo is a checkpoint whose files the next run goes on from.
	RewindTo *Checkpoint `json:"rewind_to,omitempty"`
	// Looked is the change as it was when a person last sent it back.
	Looked *Checkpoint `json:"looked,omitempty"`
	// Conflicts are files that were left with conflict markers for the agent.
	Conflicts []string `json:"conflicts,omitempty"`
	// Unmarked are conflicts that git cannot mark, as in a binary or a deleted
	// file. Nothing shows whether they were resolved, so a person must look.
	Unmarked []string `json:"unmarked,omitempty"`
	// Unmerged is the change as it was before those conflicts.
	Unmerged string `json:"unmerged,omitempty"`

	// PlanAsked says that the agent was asked for a plan, and Planned that it has written it.
	PlanAsked bool `json:"plan_asked,omitempty"`
	Planned   bool `json:"planned,omitempty"`
	// Finished says that the agent's last turn ended well, so that a run which
	// finds no new message goes straight to the checks.
	Finished bool `json:"finished,omitempty"`
	// IdleTurns counts the agent lifecycle's turns in a row that changed nothing.
	IdleTurns int `json:"idle_turns,omitempty"`
	// Verdict is for Head exactly.
	Verdict Verdict `json:"verdict,omitempty"`
	Change  Change  `json:"change,omitzero"`
	// Summary is the start of the agent's last word.
	Summary string `json:"summary,omitempty"`

	// Approved is the commit that may land, and Landed the one it became on the
	// base branch. Landed is written before the branch moves, so that after a
	// crash git can say whether it did.
	Approved string `json:"approved,omitempty"`
	Landed   string `json:"landed,omitempty"`

	// Workspace is the folder that the issue holds. It is recorded so that a
	// changed workspace.root never strands work or aims a clean-up elsewhere.
	Workspace string `json:"workspace,omitempty"`
	// Host is the one in a cluster that has that folder, and the conversation.
	Host string `json:"host,omitempty"`
	// Conversation is the agent's own id for the conversation to resume, and
	// Agent the kind that it belongs to.
	Conversation string `json:"conversation,omitempty"`
	Agent        string `json:"agent,omitempty"`
	// Setback is what went wrong in the last run, for the next one's prompt.
	Setback string `json:"setback,omitempty"`
}

// Afresh is no work, in the same place.
func (w *Work) Afresh() Work {
	return Work{Remote: w.Remote, Onto: w.Onto, Workspace: w.Workspace, Host: w.Host}
}

// Commits lists those that the work goes on from. Its others are their ancestors.
func (w *Work) Commits() []string {
	var commits []string
	if w.Branch != "" || w.Head != w.Base || w.Finished {
		commits = append(commits, w.Head, w.Base)
	}
	for _, checkpoint := range []*Checkpoint{w.RewindTo, w.Looked} {
		if checkpoint != nil {
			commits = append(commits, checkpoint.Commit, checkpoint.Base)
		}
	}
	return commits
}

// Sound reports whether Head is a finished change that no check has failed.
func (w *Work) Sound() bool { return w.Verdict == Passed || w.Verdict == Unchecked }

// MovedByHand reports whether a person put the branch at tip.
func (w *Work) MovedByHand(tip string) bool { return tip != "" && tip != w.Shown && tip != w.Head }

// Verdict is what the project's checks said of a commit.
type Verdict string

// The verdicts. The empty one means that the checks have not run on the commit.
const (
	Passed    Verdict = "passed"
	Failed    Verdict = "failed"
	Unchecked Verdict = "unchecked" // the project has no checks
)

// Change measures an issue's own diff.
type Change struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Concerns are reasons for a closer look, such as a test that was removed.
	Concerns []string `json:"concerns,omitempty"`
	// Guarded says that only a person can approve it, as when it touches the
	// workflow or a script that the workflow runs, which live reload would act on.
	Guarded bool `json:"guarded,omitempty"`
}

func (c Change) String() string {
	return fmt.Sprintf("%s +%d -%d", Count(c.Files, "file"), c.Added, c.Removed)
}

// Checkpoint is a saved state of an issue's files.
type Checkpoint struct {
	Number int    `json:"number"`
	Run    int64  `json:"attempt_id"`
	Commit string `json:"commit"`
	// Base is what the change started from at the time.
	Base string `json:"base"`
	// Note says what the files are the result of.
	Note      string    `json:"note"`
	CreatedAt time.Time `json:"created_at"`
}
