package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/worker"
	"podium/internal/workflow"
)

// maxSummary is how much of the agent's last word stays with the issue.
const maxSummary = 1000

// turn gives the agent one message, and saves what it did however the turn ends.
func (a *attempt) turn(ctx context.Context, feedback string) error {
	if err := a.beginTurn(ctx); err != nil {
		return err
	}
	first := a.agent == nil
	if first {
		if err := a.summonAgent(ctx); err != nil {
			return err
		}
	}
	message, err := a.compose(feedback, first)
	if err != nil {
		return err
	}
	a.unsaved, a.authored = true, true
	result, err := a.agent.turn(ctx, message)

	a.mu.Lock()
	question := cmp.Or(a.requests.question, result.Question)
	a.mu.Unlock()
	if question != "" && (err == nil || errors.Is(err, errAsked)) {
		a.inbox.settle()
		return model.Park(model.Question, question)
	}
	if errors.Is(err, worker.ErrRedirected) {
		// The message is still in the inbox, so another turn follows, in the same conversation.
		a.dismissAgent()
		return a.checkpoint("after an interrupted turn")
	}
	if err != nil {
		return err // wrapUp stops the agent and then saves the files.
	}
	a.inbox.settle()
	a.Run.Result = result.Message
	a.work.Finished, a.work.Setback = true, ""
	a.work.Summary = model.Clip(a.Project.Redactor.Redact(strings.TrimSpace(result.Message)), maxSummary)
	if wf := a.Workflow; wf.Lifecycle == workflow.Managed && (len(wf.Checks) == 0 || a.Issue.IsTask()) && wf.Review.Agent == nil && !a.splits() {
		a.dismissAgent() // Nothing will object, and this way one scan is the last.
	} else {
		a.agent.endCommands() // They would go on changing the files under the checks.
	}
	if err := a.checkpoint("after a turn"); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// beginTurn is the budget check that every turn passes. From here until the turn
// ends well, the work counts as unfinished.
func (a *attempt) beginTurn(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	work := a.work
	work.Finished, work.Verdict = false, ""
	err := a.update(func(tx *store.Tx, issue *model.Issue) error {
		a.storeWork(issue, &work)
		return overspent(tx, a.Workflow, issue)
	})
	if err == nil {
		a.work = work
	}
	return err
}

// compose writes the turn's message. An agent that remembers the conversation
// gets only what is new; any other gets the whole story.
func (a *attempt) compose(feedback string, first bool) (string, error) {
	remembers := a.agent.worker.Remembers() && (!first || a.agent.worker.Resumed)
	var parts []string
	// Where the agent leads, the prompt may go by the ticket's state, which may have changed since the last run.
	if !remembers || first && a.Issue.Ticket != nil && a.Workflow.Lifecycle == workflow.AgentLed {
		brief, err := a.brief()
		if err != nil {
			return "", err
		}
		parts = append(parts, brief)
	}
	if !remembers {
		a.inbox.rewind()
	}
	if a.work.Setback != "" && first {
		parts = append(parts, "The last run on this issue went wrong: "+model.Clip(a.work.Setback, 1500))
	}
	if err := a.inbox.Offer(func(text string, _ bool) error { parts = append(parts, text); return nil }); err != nil {
		return "", err
	}
	if feedback != "" {
		parts = append(parts, feedback)
	}
	if len(parts) == 0 {
		return "Your work on this issue was interrupted. Look at the state of the files, and finish it.", nil
	}
	return strings.Join(parts, "\n\n"), nil
}

// brief is the workflow's prompt, with what Podium knows beside it.
func (a *attempt) brief() (string, error) {
	data := workflow.PromptData{Issue: a.Issue, Attempt: max(0, a.Issue.Attempts-1)}
	if a.leader != nil && a.Issue.Member.Rival {
		data.Issue = a.leader
	}
	var extras []string
	err := a.Project.Store.View(func(tx *store.Tx) (err error) {
		if extras, err = a.leadersBrief(tx); err != nil {
			return err
		}
		texts, err := tx.Texts(data.Issue.ID)
		if err != nil {
			return err
		}
		data.Description = texts.Description
		if texts.Draft != "" && a.Issue.Type == model.Research {
			extras = append(extras, "The current draft of the answer:\n\n"+texts.Draft)
		} else if texts.Draft != "" && a.proposes() {
			extras = append(extras, "The current text of the pull request:\n\n"+texts.Draft)
		}
		for _, name := range data.Issue.BlockedBy {
			blocker, err := tx.Issue(name)
			if err != nil {
				return err
			}
			if data.Blockers = append(data.Blockers, blocker); blocker.IsTask() && blocker.Type == model.Research {
				answer, err := tx.Texts(blocker.ID)
				if extras = append(extras, "The result of the task "+blocker.Title+":\n\n"+answer.Draft); err != nil {
					return err
				}
			}
		}
		comments, err := commentsOn(tx, a.Issue)
		extras = append(extras, comments...)
		return err
	})
	if err != nil {
		return "", err
	}
	prompt, err := a.Workflow.Prompt(data)
	if err != nil {
		return "", model.Park(model.SetupFailed, err.Error())
	}
	return strings.Join(append(append([]string{prompt}, extras...), a.groundRules()), "\n\n"), nil
}

func commentsOn(tx *store.Tx, issue *model.Issue) (shown []string, err error) {
	comments, err := tx.Comments(issue.ID)
	for _, comment := range comments {
		shown = append(shown, fmt.Sprintf("Comment by %s:\n%s", comment.Author, comment.Body))
	}
	return shown, err
}

func (a *attempt) groundRules() string {
	var rules []string
	if a.Issue.IsTask() {
		rules = append(rules, a.taskRules())
	}
	switch {
	case a.Workflow.Lifecycle == workflow.AgentLed:
		rules = append(rules, a.leadingRules())
	case a.Issue.Type == model.Research:
		rules = append(rules, "This is research: no change to the files will be delivered. Your final message is the result, so make it the complete answer, in Markdown.")
	default:
		rules = append(rules, "Podium saves your files when you finish; you need not commit, and must not push. End with a short summary for the reviewer.")
		if checks := "`" + strings.Join(a.Workflow.Checks, "`, `") + "`."; len(a.Workflow.Checks) > 0 && a.Issue.IsTask() {
			rules = append(rules, "When all tasks are done, Podium runs these checks on the whole: "+checks)
		} else if len(a.Workflow.Checks) > 0 {
			rules = append(rules, "Podium then runs these checks, which must pass: "+checks)
		}
	}
	if a.proposes() {
		rules = append(rules, a.proposalRules())
	}
	if a.work.Change.Files > 0 {
		rules = append(rules, "The workspace already holds earlier work on this issue.")
	}
	if a.agent.worker.Remembers() {
		rules = append(rules, "Nobody is watching live. If you cannot go on without an answer, use the `ask` tool.")
	} else {
		rules = append(rules, "Nobody is watching live. If you cannot go on without an answer, run `\"$PODIUM_BIN\" tool ask \"QUESTION\"` and finish.")
	}
	return strings.Join(rules, " ")
}
