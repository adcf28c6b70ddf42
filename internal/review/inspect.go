package review

import (
	"context"
	"io"
	"os"
	"strings"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/team"
)

// Span is the two commits between which an issue's own change lies.
type Span struct {
	Identifier string `json:"identifier"`
	Branch     string `json:"branch"`
	Base       string `json:"base"`
	Commit     string `json:"commit"`
	model.Change
}

// Diff writes an issue's own change, without its blockers', as a patch or a summary.
// An issue with no change has an empty one.
func Diff(ctx context.Context, p *project.Project, name string, stat bool, out io.Writer) (Span, error) {
	issue, err := find(p, name)
	if err != nil {
		return Span{}, err
	}
	work, err := currentWork(ctx, p, issue)
	span := Span{Identifier: issue.Identifier, Branch: work.Branch, Base: work.Base, Commit: work.Head, Change: work.Change}
	if err != nil || work.Branch == "" {
		return span, err
	}
	repo, err := p.RepoWith(ctx, &work)
	if err != nil {
		return span, err
	}
	return span, repo.Diff(ctx, work.Base, work.Head, stat, out)
}

// Dossier is all that a person needs to decide on one issue.
type Dossier struct {
	*board.Card
	// Members is nil unless its children work for it.
	Members *team.Status `json:"members,omitempty"`
	Diff    string       `json:"diff"`
	// Span is what Diff covers.
	Span Span `json:"-"`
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
	var patch strings.Builder
	span, err := Diff(ctx, p, name, false, &patch)
	if err != nil {
		return nil, err
	}
	if card.Commit != nil && *card.Commit != span.Commit {
		card.Checks = nil // A person has committed since.
	}
	dossier.Diff, dossier.Span, card.Commit, card.Change = patch.String(), span, board.OrNull(span.Commit), span.Change

	runs, err := store.Get(p.Store, func(tx *store.Tx) ([]*model.Run, error) {
		issue, err := tx.Issue(name)
		if err != nil {
			return nil, err
		}
		return tx.Runs(issue.ID)
	})
	for i := len(runs) - 1; i >= 0 && dossier.CheckLog == ""; i-- {
		dossier.CheckLog = CheckLogOf(p, runs[i].ID, checkLogShown)
		if _, err := os.Stat(p.LogOf(runs[i].ID, project.CheckLog)); err == nil {
			dossier.CheckLogFile = p.LogOf(runs[i].ID, project.CheckLog)
		}
	}
	return dossier, err
}

// Draft returns the answer of research, or the text of a pull request that has yet to be opened.
func Draft(p *project.Project, name string) (string, error) {
	card, err := board.Show(p, name)
	if err != nil {
		return "", err
	}
	if card.Pull != nil && card.Draft == "" {
		return "", model.Errorf(model.CodeWrongState, "the text of %s is now on GitHub: %s", card.Identifier, card.Pull.URL)
	}
	if card.Draft == "" {
		return "", model.Errorf(model.CodeWrongState, "%s has no draft; research, and work that is to become a pull request, gets one when its agent has finished", card.Identifier)
	}
	return card.Draft, nil
}

// SetDraft replaces a draft with a person's edit. An agent's own answer stays with its attempt.
func SetDraft(p *project.Project, name, draft, by string) (*model.Issue, error) {
	if _, err := Draft(p, name); err != nil {
		return nil, err
	}
	return board.Change(p, name, by, func(tx *store.Tx, issue *model.Issue) error {
		if issue.LiveRun != 0 {
			return model.Errorf(model.CodeWrongState, "%s is running, and its agent would overwrite the edit; wait for it", issue.Identifier)
		}
		if strings.TrimSpace(draft) == "" {
			return model.Errorf(model.CodeInvalid, "the new draft is empty, so the old one is kept")
		}
		if err := board.CleanText("draft", &draft); err != nil {
			return err
		}
		issue.Work.DraftEdited = issue.Type == model.Code
		return tx.SetDraft(issue.ID, draft)
	})
}
