package review

import (
	"context"
	"os"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/team"
)

// Dossier is all that a person needs to decide on one issue.
type Dossier struct {
	*board.Card
	// Members is nil unless its children work for it.
	Members *team.Status `json:"members,omitempty"`
	// Issue and Span are what Patch and Files take. The change itself may be of any size.
	Issue *model.Issue `json:"-"`
	Span  Span         `json:"-"`
	// CheckLog is the end of the output of the last checks.
	CheckLog     string `json:"check_log"`
	CheckLogFile string `json:"check_log_file,omitempty"`
}

const checkLogShown = 4 << 10

// Inspect gathers an issue's dossier.
func Inspect(ctx context.Context, p *project.Project, name string) (*Dossier, error) {
	card, err := board.Show(p, name)
	if err != nil {
		return nil, err
	}
	dossier := &Dossier{Card: card}
	if card.Team != nil {
		if dossier.Members, err = team.Show(p, card.Identifier); err != nil {
			return nil, err
		}
	}
	if dossier.Issue, err = find(p, name); err != nil {
		return nil, err
	}
	span, err := SpanOf(ctx, p, dossier.Issue)
	if err != nil {
		return nil, err
	}
	if card.Commit != nil && *card.Commit != span.Commit {
		card.Checks = nil // A person has committed since.
	}
	dossier.Span, card.Commit, card.Change = span, board.OrNull(span.Commit), span.Change

	runs, err := store.Get(p.Store, func(tx *store.Tx) ([]*model.Run, error) { return tx.Runs(dossier.Issue.ID) })
	for i := len(runs) - 1; i >= 0 && dossier.CheckLog == ""; i-- {
		dossier.CheckLog = CheckLogOf(p, runs[i].ID, checkLogShown)
		if _, err := os.Stat(p.LogOf(runs[i].ID, project.CheckLog)); err == nil {
			dossier.CheckLogFile = p.LogOf(runs[i].ID, project.CheckLog)
		}
	}
	return dossier, err
}
