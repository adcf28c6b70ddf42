package review

import (
	"strings"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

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
