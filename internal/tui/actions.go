package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/review"
	"podium/internal/words"
)

// Each action fixes its issue when its key is pressed, so nothing that happens
// while the person types can aim it at another.

// doneMsg is the result of a use case.
type doneMsg struct {
	said string
	err  error
	// then, if set, runs in Update after a success.
	then func()
}

func (u *ui) finish(msg doneMsg) {
	waiting := u.prompt != nil && u.prompt.sending
	switch {
	case msg.err == nil:
		if u.notice = words.Good(msg.said); waiting {
			u.prompt = nil
		}
		if msg.then != nil {
			msg.then()
		}
	case waiting && u.prompt.editor != nil:
		// What was typed is kept, to be corrected or copied.
		u.prompt.sending, u.prompt.problem = false, u.failure(msg.err)
	default:
		if u.notice = u.failure(msg.err); waiting {
			u.prompt = nil
		}
		if u.page != nil {
			u.page.edition = edition{} // A commit by hand changes the work, and nothing in the store.
		}
	}
}

// outcome drops the issues that a use case returns: the next view has them.
func outcome[T any](_ T, err error) error { return err }

func (u *ui) approve() {
	issue := u.list.issue()
	id, commit, change, verdict := issue.Identifier, issue.Work.Head, issue.Work.Change, &issue.Work.Verdict
	if issue.State != model.Review && issue.State != model.Landing {
		u.notice = words.Warn(id + " is not ready for review, so there is nothing to approve.")
		return
	}
	if u.page != nil {
		shown := u.page.work
		if shown == nil || shown.State != model.Review && shown.State != model.Landing {
			u.notice = words.Warn("Its work is still being read.")
			return
		}
		commit, change, verdict = shown.commit(), shown.Change, shown.Checks
	}
	question, details := "Approve the draft of "+id+"?", []words.Text{{Text: issue.Title}}
	if issue.Type != model.Research {
		question = fmt.Sprintf("Approve %s at %s, and land it on %s?", id, model.Short(commit), cmp.Or(issue.Work.Onto, "the base branch"))
		if plan.Publishes(issue, u.view.Workflow) {
			question = fmt.Sprintf("Approve %s at %s, and push it to its pull request?", id, model.Short(commit))
		}
		checked := words.Checked(verdict)
		checked.Text = change.String() + "; " + checked.Text
		details = append(details, checked)
	}
	for _, concern := range change.Concerns {
		details = append(details, words.Warn("Look closer: it "+concern))
	}
	if n := len(u.remarks[id]); n > 0 {
		details = append(details, words.Warn("This drops your "+model.Count(n, "comment")+"."))
	}
	u.confirm(question, details, func() tea.Msg {
		_, err := u.desk.Approve(u.ctx, []review.Approval{{Name: id, Commit: commit}})
		return doneMsg{"Approved " + id + ".", err, func() { delete(u.remarks, id) }}
	})
}

func (u *ui) rework() {
	id := u.list.selected
	remarks := slices.Clone(u.remarks[id])
	p := u.ask("Rework "+id+": what should change?", "", func(text string) tea.Cmd {
		return func() tea.Msg {
			_, err := review.Rework(u.desk.Project, []string{id}, review.WithRemarks(text, remarks), "", u.desk.By)
			return doneMsg{"Sent " + id + " back to its agent.", err, func() {
				if delete(u.remarks, id); u.page != nil {
					u.page.awaitRework()
				}
			}}
		}
	})
	if len(remarks) > 0 {
		p.optional, p.details = true, []words.Text{words.Dim("It goes with your " + model.Count(len(remarks), "comment") + ", so you may leave this empty.")}
	}
}

func (u *ui) answer() {
	issue := u.list.issue()
	id := issue.Identifier
	if issue.State != model.Parked {
		u.notice = words.Warn(id + " has asked nothing; s steers its agent, and r sends its work back.")
		return
	}
	u.ask("Answer "+id, "", func(text string) tea.Cmd {
		return func() tea.Msg {
			return doneMsg{said: "Answered " + id + ".", err: outcome(control.Answer(u.desk.Project, id, u.desk.By, text))}
		}
	}).details = []words.Text{words.Warn(issue.Detail)}
}

func (u *ui) steer() {
	issue := u.list.issue()
	id, said := issue.Identifier, "Sent to the agent of "+issue.Identifier+"."
	if issue.RequireSteerable() != nil {
		u.notice = words.Warn("No agent would read it; r sends " + id + " back with a message.")
		return
	}
	if issue.LiveRun == 0 {
		said = id + " is not running; its agent gets the message when it starts."
	}
	u.ask("Tell the agent of "+id, "", func(text string) tea.Cmd {
		return func() tea.Msg {
			return doneMsg{said: said, err: outcome(control.Steer(u.desk.Project, id, u.desk.By, text))}
		}
	})
}

func (u *ui) retry() {
	id := u.list.selected
	u.confirm("Queue "+id+" now, with a fresh allowance?", []words.Text{{Text: u.list.issue().Title}}, func() tea.Msg {
		return doneMsg{said: "Queued " + id + ".", err: outcome(control.Retry(u.desk.Project, id, u.desk.By))}
	})
}

func (u *ui) cancel() {
	id := u.list.selected
	u.confirm("Cancel "+id+"?", []words.Text{{Text: u.list.issue().Title}, words.Dim("A live run stops, and its work stays on its branch.")}, func() tea.Msg {
		return doneMsg{said: "Cancelled " + id + ".", err: outcome(control.Cancel(u.desk.Project, id, u.desk.By))}
	})
}

func (u *ui) togglePause() tea.Cmd {
	if u.view.Status.Paused {
		return func() tea.Msg { return doneMsg{said: "Resumed.", err: control.Resume(u.desk.Project, 0)} }
	}
	return func() tea.Msg {
		return doneMsg{said: "Paused: live runs go on, and no agent starts.", err: control.Pause(u.desk.Project)}
	}
}

func (u *ui) create() {
	u.ask("New issue", "", func(text string) tea.Cmd {
		title, description, _ := strings.Cut(text, "\n")
		draft := board.Draft{Issue: model.Issue{Title: title}, Description: strings.TrimSpace(description)}
		return func() tea.Msg {
			issue, err := board.Create(u.ctx, u.desk.Project, draft, u.desk.By)
			if err != nil {
				return doneMsg{err: err}
			}
			return doneMsg{said: "Filed " + issue.Identifier + "."}
		}
	}).details = []words.Text{words.Dim("The first line is its title, and any more its description.")}
}

func (u *ui) find() {
	u.ask("Find issues", u.list.filter, func(text string) tea.Cmd {
		u.list.setFilter(u.view, text)
		return nil
	}).optional = true
}

func (u *ui) comment() {
	id := u.list.selected
	remark, ok := u.page.diff.remark()
	if !ok {
		u.notice = words.Warn("Move to a line of code to comment on it.")
		return
	}
	at := slices.IndexFunc(u.remarks[id], func(r review.Remark) bool { return placeOf(r) == remark })
	if at >= 0 {
		remark = u.remarks[id][at]
	}
	u.ask(fmt.Sprintf("Comment on %s, line %d", remark.File, remark.Line), remark.Body, func(text string) tea.Cmd {
		remarks := slices.Clone(u.remarks[id])
		if at >= 0 {
			remarks = slices.Delete(remarks, at, at+1)
		}
		if remark.Body = text; text != "" {
			remarks, u.notice = append(remarks, remark), words.Dim("Noted. r sends your comments to the agent, as one rework.")
		}
		u.remarks[id] = remarks
		return nil
	}).optional = true
}

func (u *ui) quit() tea.Cmd {
	var losses []words.Text
	if u.view != nil && u.view.Pid == u.pid && len(u.view.Status.Running) > 0 {
		losses = append(losses, words.Warn("This stops "+model.Count(len(u.view.Status.Running), "run")+". The work is saved, and the next start goes on with it."))
	}
	unsent := 0
	for _, remarks := range u.remarks {
		unsent += len(remarks)
	}
	if unsent > 0 {
		losses = append(losses, words.Warn("This drops "+model.Count(unsent, "comment")+" that you have not sent."))
	}
	if len(losses) == 0 {
		return tea.Quit
	}
	question := "Quit?"
	if u.Hosting {
		question = "Stop the scheduler and quit?"
	}
	u.confirm(question, losses, tea.Quit)
	u.prompt.quits = true
	return nil
}
