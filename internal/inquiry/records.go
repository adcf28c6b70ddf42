package inquiry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/words"
)

const (
	// recent is how many attempts an answer goes back, so that history costs nothing.
	recent = 500
	// mentioned is how many issues an answer explains.
	mentioned = 5
)

// records are what an answer is made from.
type records struct {
	outlook *control.Outlook
	all     tally
	// byIssue has the issue with the oldest attempt first.
	byIssue []*tally
}

// tally sums some attempts.
type tally struct {
	identifier                string
	attempts, failures, turns int
	took                      time.Duration
	usage                     model.Usage
	lastFailure               string
}

func (t *tally) add(run *model.Run, turns int, now time.Time) {
	t.attempts++
	t.turns += turns
	t.took += cmp.Or(run.EndedAt, now).Sub(run.StartedAt)
	t.usage = t.usage.Add(run.Usage)
	if run.Ending == model.Faulted || run.Ending == model.Crashed || run.Ending == model.Stuck {
		t.failures++
		t.lastFailure = model.FirstLine(run.Detail)
	}
}

// read tallies the agents' attempts at one issue, or the recent ones at all.
func read(tx *store.Tx, outlook *control.Outlook, only *model.Issue) (*records, error) {
	var runs []*model.Run
	var err error
	if only != nil {
		runs, err = tx.Runs(only.ID)
	} else {
		runs, err = tx.RecentRuns(recent)
	}
	if err != nil {
		return nil, err
	}
	r, tallies := &records{outlook: outlook}, map[int64]*tally{}
	for _, run := range runs {
		if run.Kind != model.WorkRun {
			continue
		}
		turns := 0
		if tallies[run.Issue] == nil {
			issue, err := tx.IssueByID(run.Issue)
			if err != nil {
				return nil, err
			}
			// The log does not say where one run's turns end, so the first counts those of the later ones too.
			started, err := tx.Events(issue.ID, store.Window{After: run.After, Kinds: []model.EventKind{model.EventTurnStarted}})
			if err != nil {
				return nil, err
			}
			tallies[issue.ID], turns = &tally{identifier: issue.Identifier}, len(started)
			r.byIssue = append(r.byIssue, tallies[issue.ID])
		}
		tallies[run.Issue].add(run, turns, outlook.Now)
		r.all.add(run, turns, outlook.Now)
	}
	return r, nil
}

func (t *tally) time() string  { return words.Elapsed(time.Time{}, time.Time{}.Add(t.took)) }
func (t *tally) spend() string { return words.Spent(board.SpendOf(t.usage)) }

func (r *records) about(issue *model.Issue) string {
	text := fmt.Sprintf("%s (%s): %s.", issue.Identifier, issue.State, r.why(issue))
	if t := &r.all; t.attempts > 0 {
		return fmt.Sprintf("%s\n%s, of which %d failed or parked; %s; %s; %s.", text, model.Count(t.attempts, "attempt"), t.failures, model.Count(t.turns, "turn"), t.time(), t.spend())
	}
	return text + "\nNo agent has worked on it."
}

func (r *records) why(issue *model.Issue) string {
	return strings.TrimRight(model.FirstLine(r.outlook.Standing(issue).Why), ".")
}

// most gives a figure for all the attempts, and for the issue that has the most of it.
func (r *records) most(amount func(*tally) int64, say func(*tally) string) (string, []string) {
	if r.all.attempts == 0 {
		return "No agent has run yet.", nil
	}
	text := fmt.Sprintf("The last %s: %s.", model.Count(r.all.attempts, "attempt"), say(&r.all))
	top := slices.MaxFunc(r.byIssue, func(a, b *tally) int { return cmp.Compare(amount(a), amount(b)) })
	if amount(top) == 0 {
		return text, nil
	}
	return fmt.Sprintf("%s\nThe most on one issue, %s: %s.", text, top.identifier, say(top)), []string{top.identifier}
}

func (r *records) failures() (string, []string) {
	return r.most(func(t *tally) int64 { return int64(t.failures) }, func(t *tally) string {
		text := fmt.Sprintf("%d failed or parked", t.failures)
		if t.identifier != "" {
			text += "; the last time, " + strings.TrimRight(t.lastFailure, ".")
		}
		return text
	})
}

func (r *records) spend() (string, []string) {
	return r.most(func(t *tally) int64 { return t.usage.Tokens() }, (*tally).spend)
}

func (r *records) turns() (string, []string) {
	return r.most(func(t *tally) int64 { return int64(t.turns) }, func(t *tally) string { return model.Count(t.turns, "turn") })
}

func (r *records) durations() (string, []string) {
	return r.most(func(t *tally) int64 { return int64(t.took) }, (*tally).time)
}

func (r *records) inReview() (string, []string) {
	return r.list("In review", func(issue *model.Issue) bool { return issue.State == model.Review })
}

func (r *records) stuck() (string, []string) {
	return r.list("Waiting", func(issue *model.Issue) bool { return issue.LiveRun == 0 && issue.State != model.Backlog })
}

// list explains some open issues, with those that need a person first.
func (r *records) list(title string, wanted func(*model.Issue) bool) (string, []string) {
	issues := slices.DeleteFunc(slices.Clone(r.outlook.Open), func(issue *model.Issue) bool { return !wanted(issue) })
	needs := []model.State{model.Review, model.Parked}
	slices.SortStableFunc(issues, func(a, b *model.Issue) int { return slices.Index(needs, b.State) - slices.Index(needs, a.State) })
	lines := []string{title + ": " + model.Count(len(issues), "issue") + "."}
	var names []string
	for _, issue := range issues[:min(len(issues), mentioned)] {
		names, lines = append(names, issue.Identifier), append(lines, issue.Identifier+": "+r.why(issue))
	}
	if len(issues) > mentioned {
		lines = append(lines, "`podium report` has the rest.")
	}
	return strings.Join(lines, "\n"), names
}
