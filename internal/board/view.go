package board

import (
	"time"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// Card is an issue as every interface shows it. What an issue lacks is null.
type Card struct {
	Identifier  string          `json:"identifier"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	Type        model.IssueType `json:"type"`
	State       model.State     `json:"state"`
	Reason      *model.Reason   `json:"reason"`
	Detail      string          `json:"detail"`
	Priority    *int            `json:"priority"`
	Labels      []string        `json:"labels"`
	Assignee    *string         `json:"assignee"`
	Parent      *string         `json:"parent"`
	FollowUpOf  *string         `json:"follow_up_of"`
	BlockedBy   []string        `json:"blocked_by"`
	Ticket      *Ticket         `json:"ticket,omitempty"`
	Pull        *Pull           `json:"pull_request,omitempty"`
	// Team is set if its children work for it, and Role is task or try if it works for its parent.
	Team     *Team          `json:"team,omitempty"`
	Role     string         `json:"role,omitempty"`
	Branch   *string        `json:"branch"`
	Commit   *string        `json:"commit"`
	Landed   *string        `json:"landed_commit"`
	Checks   *model.Verdict `json:"checks"`
	Change   model.Change   `json:"change"`
	Summary  string         `json:"summary"`
	Attempts int            `json:"attempts"`
	Spend
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`

	// Show alone fills these.
	Children []string         `json:"children,omitzero"`
	Comments []*model.Comment `json:"comments,omitzero"`
	Draft    string           `json:"draft,omitempty"`
	Run      int64            `json:"live_attempt_id,omitempty"`
}

// Team is the heading of an issue's team.
type Team struct {
	Name  string          `json:"name"`
	Phase model.TeamPhase `json:"phase"`
	// Rivals says that its children are tries at the whole issue.
	Rivals bool `json:"rivals,omitempty"`
}

// Ticket is an issue's original in a hosted tracker.
type Ticket struct {
	Tracker    string `json:"tracker"`
	ID         string `json:"id"`
	Identifier string `json:"identifier"`
	State      string `json:"state"`
	URL        string `json:"url"`
}

// Pull is an issue's pull request, as it was last read.
type Pull struct {
	Number int              `json:"number"`
	URL    string           `json:"url"`
	State  model.PullState  `json:"state"`
	Draft  bool             `json:"draft"`
	Checks model.PullChecks `json:"checks"`
	Branch string           `json:"branch"`
	Base   string           `json:"base"`
}

// PullOf shows a pull request, or none.
func PullOf(p *model.Pull) *Pull {
	if p == nil {
		return nil
	}
	return &Pull{Number: p.Number, URL: p.URL, State: p.State, Draft: p.Draft, Checks: p.Checks, Branch: p.Branch, Base: p.Base}
}

// Standing puts its state into words.
func (p *Pull) Standing() string {
	if p.State != model.PullOpen {
		return string(p.State)
	}
	checks := map[model.PullChecks]string{
		model.PullUnchecked: "no checks yet", model.PullPending: "checks running", model.PullPassed: "checks passed", model.PullFailed: "checks failed",
	}[p.Checks]
	if p.Draft {
		return "draft, " + checks
	}
	return "open, " + checks
}

// Spend is usage as it is shown. A figure that no agent reported is null, never 0.
type Spend struct {
	Tokens struct {
		Input  *int64 `json:"input"`
		Cached *int64 `json:"cached"`
		Output *int64 `json:"output"`
		Total  *int64 `json:"total"`
	} `json:"tokens"`
	CostUSD *float64 `json:"cost_usd"`
}

// SpendOf shows a usage.
func SpendOf(used model.Usage) (spend Spend) {
	if used.Counted {
		spend.Tokens.Input, spend.Tokens.Cached, spend.Tokens.Output, spend.Tokens.Total = &used.Input, &used.Cached, &used.Output, new(used.Tokens())
	}
	if used.Priced {
		spend.CostUSD = &used.USD
	}
	return spend
}

// OrNull shows a zero value as null.
func OrNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// CardOf shows an issue, without its long texts.
func CardOf(issue *model.Issue) *Card {
	work := &issue.Work
	card := &Card{
		Identifier: issue.Identifier, Title: issue.Title, Type: issue.Type, State: issue.State, Reason: OrNull(issue.Reason), Detail: issue.Detail,
		Priority: issue.Priority, Labels: append([]string{}, issue.Labels...), Assignee: OrNull(issue.Assignee), Parent: OrNull(issue.Parent),
		FollowUpOf: OrNull(issue.Origin), BlockedBy: append([]string{}, issue.BlockedBy...), Branch: OrNull(work.Branch), Checks: OrNull(work.Verdict),
		Change: work.Change, Summary: work.Summary, Attempts: issue.Attempts, Spend: SpendOf(issue.Usage),
		CreatedAt: issue.CreatedAt.UTC(), UpdatedAt: issue.UpdatedAt.UTC(), Run: issue.LiveRun, Pull: PullOf(work.Pull),
	}
	if t := issue.Ticket; t != nil {
		card.Ticket = &Ticket{Tracker: t.Tracker, ID: t.ID, Identifier: t.Identifier, State: t.State, URL: t.URL}
		for _, blocker := range t.Awaits {
			card.BlockedBy = append(card.BlockedBy, blocker.Identifier)
		}
	}
	if team := issue.Team; team != nil {
		card.Team = &Team{Name: team.Name, Phase: issue.TeamPhase(), Rivals: team.Rivals}
	}
	if issue.IsTask() {
		card.Role = "task"
	} else if issue.Member != nil {
		card.Role = "try"
	}
	if work.Branch != "" {
		card.Commit = &work.Head
	}
	if issue.State == model.Done {
		card.Landed = OrNull(work.Landed)
	}
	return card
}

// Show returns one issue in full.
func Show(p *project.Project, name string) (*Card, error) {
	return store.Get(p.Store, func(tx *store.Tx) (*Card, error) {
		issue, err := tx.Issue(name)
		if err != nil {
			return nil, err
		}
		card := CardOf(issue)
		texts, err := tx.Texts(issue.ID)
		if err != nil {
			return nil, err
		}
		// An open pull request's text is on GitHub.
		if card.Description = texts.Description; issue.Work.Pull == nil || issue.Work.Pull.State == model.PullClosed {
			card.Draft = texts.Draft
		}
		children, err := tx.Children(issue.Identifier)
		if err != nil {
			return nil, err
		}
		card.Children = []string{}
		for _, child := range children {
			card.Children = append(card.Children, child.Identifier)
		}
		card.Comments, err = tx.Comments(issue.ID)
		return card, err
	})
}

// List returns the issues in a state, or all of them, oldest first.
func List(p *project.Project, state model.State, withComments bool) ([]*Card, error) {
	return store.Get(p.Store, func(tx *store.Tx) ([]*Card, error) {
		issues, err := tx.Issues(state)
		if err != nil {
			return nil, err
		}
		cards := make([]*Card, len(issues))
		for i, issue := range issues {
			texts, err := tx.Texts(issue.ID)
			if err != nil {
				return nil, err
			}
			cards[i] = CardOf(issue)
			cards[i].Description = texts.Description
			if withComments {
				if cards[i].Comments, err = tx.Comments(issue.ID); err != nil {
					return nil, err
				}
			}
		}
		return cards, nil
	})
}

// Headings returns only what a one-line listing shows of the issues in a state, or of all.
func Headings(p *project.Project, state model.State) ([]*model.Issue, error) {
	return store.Get(p.Store, func(tx *store.Tx) ([]*model.Issue, error) { return tx.Headings(state) })
}

// Suggest returns the headings of some issues whose identifiers start with what was typed: open ones, and closed ones only if no open one fits.
func Suggest(p *project.Project, typed string, limit int) ([]*model.Issue, error) {
	return store.Get(p.Store, func(tx *store.Tx) ([]*model.Issue, error) {
		if open, err := tx.Starting(typed, false, limit); len(open) > 0 || err != nil {
			return open, err
		}
		return tx.Starting(typed, true, limit)
	})
}
