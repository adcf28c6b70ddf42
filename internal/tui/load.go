package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"podium/internal/control"
	"podium/internal/desk"
	"podium/internal/model"
	"podium/internal/review"
)

// dueMsg says that it is time to read the view again.
type dueMsg struct{}

type viewMsg struct {
	view *desk.View
	// closed lists the issues that have been closed while the UI was up, newest first.
	closed  []*model.Issue
	log     []Entry
	now     time.Time
	changed <-chan struct{}
	err     error
}

// readView and takeView call each other, so one read is under way at a time, however fast things change.
func (u *ui) readView() tea.Cmd {
	d, journal, last, closed, selected := u.desk, u.Journal, u.view, u.list.closed, u.list.selected
	return func() tea.Msg {
		msg := viewMsg{changed: d.Changed(), closed: closed, log: journal.read()}
		if msg.view, msg.err = d.View(); msg.err == nil && last != nil && last.Outlook != msg.view.Outlook {
			msg.closed = closedSince(d, last, msg.view, closed, selected)
		}
		msg.now = time.Now()
		return msg
	}
}

const closedKept = 10

// closedSince keeps an issue on the board after it is closed, so that a person sees it land, and their selection stays on it.
func closedSince(d *desk.Desk, last, next *desk.View, earlier []*model.Issue, selected string) (closed []*model.Issue) {
	for _, issue := range slices.Concat(last.Open, earlier) {
		now := next.Snapshot.Issues[issue.Identifier]
		if now != nil && !now.State.Closed() || len(closed) >= closedKept && issue.Identifier != selected {
			continue
		}
		if !issue.State.Closed() {
			var err error
			if issue, _, err = d.Find(issue.Identifier); err != nil {
				continue
			}
		}
		closed = append(closed, issue)
	}
	return closed
}

func (u *ui) takeView(msg viewMsg) tea.Cmd {
	u.now, u.log, u.unread = msg.now, msg.log, msg.err
	// With nothing running, only ages in minutes and the plan's own deadlines move.
	rest := 15 * time.Second
	if msg.err == nil {
		if u.view == nil || u.view.Outlook != msg.view.Outlook {
			u.list.fill(msg.view, msg.closed)
		}
		if u.view != msg.view && u.transcript != nil {
			u.transcript.behind = true
		}
		u.view = msg.view
	}
	if msg.err != nil || len(u.view.Status.Running) > 0 {
		rest = time.Second
	}
	ended, warned := u.ctx.Done(), u.Journal.warned
	return func() tea.Msg {
		select {
		case <-ended:
			return nil
		case <-msg.changed:
		case <-warned:
		case <-time.After(rest):
		}
		return dueMsg{}
	}
}

type eventsMsg struct {
	to *transcript
	request
	events []*model.Event
	err    error
}

func (u *ui) readEvents() tea.Cmd {
	t, p := u.transcript, u.desk.Project
	wanted, ok := t.next()
	if !ok {
		return nil
	}
	return func() tea.Msg {
		events, err := control.Transcript(p, t.issue, wanted.after, wanted.before, eventsPerPage)
		return eventsMsg{t, wanted, events, err}
	}
}

// work is an issue's dossier with its diffs parsed.
type work struct {
	*review.Dossier
	whole []*file
	// sinceLook is what has changed since the person sent it back, if reworked says that they have.
	sinceLook []*file
	reworked  bool
}

func (w *work) commit() string {
	if w.Commit == nil {
		return ""
	}
	return *w.Commit
}

type workMsg struct {
	to   *page
	work *work
	err  error
}

// edition changes whenever an issue's dossier may have, but not with each token that its agent spends.
type edition struct {
	state      model.State
	head       string
	run, inbox int64
	updated    time.Time
	// revision is set for a team, which changes with any of its tasks.
	revision int64
}

func (u *ui) editionOf(issue *model.Issue) edition {
	e := edition{state: issue.State, head: issue.Work.Head, run: issue.LiveRun, inbox: issue.InboxLast}
	if issue.LiveRun == 0 {
		e.updated = issue.UpdatedAt
	}
	if issue.Leading() {
		e.revision = u.view.Snapshot.Revision
	}
	return e
}

func (u *ui) readWork(issue *model.Issue) tea.Cmd {
	ctx, p, to := u.ctx, u.desk.Project, u.page
	if to.reading || to.edition == u.editionOf(issue) {
		return nil
	}
	to.reading, to.edition = true, u.editionOf(issue)
	return func() tea.Msg {
		dossier, err := review.Inspect(ctx, p, issue.Identifier)
		if err != nil {
			return workMsg{to: to, err: err}
		}
		whole, err := review.Files(ctx, p, dossier.Issue, dossier.Span, false)
		if err != nil {
			return workMsg{to: to, err: err}
		}
		w := &work{Dossier: dossier, whole: foldable(whole)}
		if dossier.Issue.Work.Looked != nil {
			// The whole diff is still worth showing if this one cannot be made.
			since, err := review.Files(ctx, p, dossier.Issue, dossier.Span, true)
			w.sinceLook, w.reworked = foldable(since), err == nil
		}
		return workMsg{to: to, work: w}
	}
}
