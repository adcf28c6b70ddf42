package runner

import (
	"context"
	"errors"
	"strings"

	"podium/internal/model"
	"podium/internal/pulls"
	"podium/internal/store"
	"podium/internal/workflow"
)

// joinPull has new work go on from a pull request that its ticket has already.
func (a *attempt) joinPull(ctx context.Context) error {
	if !a.proposes() || a.work.Head != "" {
		return nil
	}
	issue := *a.Issue
	issue.Work.Remote, issue.Work.Onto = a.work.Remote, a.Onto
	found, err := a.Pulls.Find(ctx, &issue, a.adoptable)
	if err != nil {
		return postponed(ctx, err)
	}
	if a.work.Pull = found; found != nil {
		a.step("goes on from %s, which is open for its ticket", found.URL)
	}
	if a.work.DraftEdited {
		return nil
	}
	// An issue that was reopened still has the text of its merged pull request.
	return a.update(func(tx *store.Tx, issue *model.Issue) error { return tx.SetDraft(issue.ID, "") })
}

// proposes reports whether the work is headed for a pull request that has yet to be opened.
func (a *attempt) proposes() bool {
	return a.Workflow.Delivery.Mode == workflow.PullRequest && a.Issue.Type == model.Code && !a.work.Pull.IsOpen()
}

// proposalRules asks the agent for the pull request's text.
func (a *attempt) proposalRules() string {
	how := "the `pull_request` tool"
	if !a.agent.worker.Remembers() {
		how = "`\"$PODIUM_BIN\" tool call pull_request '{\"title\":\"…\",\"body\":\"…\"}'`"
	}
	rules := "Once it is approved, your change becomes a pull request. Before you finish, give its title and description with " + how + "."
	if template := a.Repo.PullTemplate(a.git, a.work.Base); template != "" {
		rules += " The description must follow the repository's template, " + template + "."
	}
	return rules
}

// propose is the agent's tool.
func (a *attempt) propose(title, body string) (string, error) {
	if strings.TrimSpace(title) == "" || len(title)+len(body) > model.MaxText {
		return "", errors.New("give a title, and a body of less than 1 MiB")
	}
	if a.Issue.Work.DraftEdited {
		return "A person has edited the text, and theirs stays. Say in your summary what it should add.", nil
	}
	return "The text is saved.", a.update(func(tx *store.Tx, issue *model.Issue) error { return tx.SetDraft(issue.ID, pulls.Text(title, body)) })
}

// ensureProposal gives the person a text to edit even if the agent wrote none.
func (a *attempt) ensureProposal() error {
	if !a.proposes() {
		return nil
	}
	return a.update(func(tx *store.Tx, issue *model.Issue) error {
		texts, err := tx.Texts(issue.ID)
		if err != nil || texts.Draft != "" {
			return err
		}
		return tx.SetDraft(issue.ID, pulls.Text(issue.Title, model.Clip(a.Run.Result, model.MaxText/2)))
	})
}
