package tui

import (
	tea "charm.land/bubbletea/v2"

	"podium/internal/model"
	"podium/internal/words"
)

// scope is where a key works.
type scope int

const (
	onIssue scope = iota
	onDiff
	onPage
	onBoard
	anywhere
)

// binding is a key. The footer and the help are both made from these, so neither can fall behind.
type binding struct {
	key, label, help string
	scope            scope
	// hinted says whether the footer should suggest it now. Nil is never.
	hinted func(*ui) bool
	run    func(*ui) tea.Cmd
}

func always(*ui) bool { return true }

func when(holds func(*model.Issue) bool) func(*ui) bool {
	return func(u *ui) bool { return holds(u.list.issue()) }
}

// local adapts a key that only changes what is shown.
func local(change func(*ui)) func(*ui) tea.Cmd {
	return func(u *ui) tea.Cmd {
		change(u)
		return nil
	}
}

func inReview(i *model.Issue) bool { return i.State == model.Review }
func asks(i *model.Issue) bool     { return i.State == model.Parked && i.Reason == model.Question }
func stuck(i *model.Issue) bool    { return i.State == model.Parked && !asks(i) }

// bindings are in the order of the footer, which drops the last when it is narrow.
func bindings() []binding {
	opens := func(t tab) func(*ui) tea.Cmd { return local(func(u *ui) { u.open(t) }) }
	onList := func(u *ui) bool { return u.page == nil }
	return []binding{
		{"u", "update", "Show work that changed while you were reading it", onPage, func(u *ui) bool { return u.page.newer != nil }, local(func(u *ui) { u.page.update() })},
		{"enter", "open", "Open the issue", onBoard, func(u *ui) bool { return u.list.issue() != nil }, local((*ui).openSelected)},
		{"c", "comment", "Comment on the line, or edit its comment", onDiff, always, local((*ui).comment)},
		{"a", "approve", "Approve the commit that is shown, and land it", onIssue, when(inReview), local((*ui).approve)},
		{"w", "answer", "Answer the agent's question", onIssue, when(asks), local((*ui).answer)},
		{"r", "rework", "Send it back, with a message and your comments", onIssue, when(func(i *model.Issue) bool { return inReview(i) || stuck(i) }), local((*ui).rework)},
		{"s", "steer", "Send a message to its agent", onIssue, when(func(i *model.Issue) bool { return i.State.Active() }), local((*ui).steer)},
		{"R", "retry", "Queue it now, with a fresh allowance", onIssue, when(func(i *model.Issue) bool { return stuck(i) || i.State == model.Retry }), local((*ui).retry)},
		{"v", "switch diff", "The whole change, or what changed since your last look", onDiff, func(u *ui) bool { return u.page.work.reworked }, local(func(u *ui) { u.page.switchDiff() })},
		{"tab", "next tab", "The next tab; also ← and →, or 1 to 4", onPage, always, local(func(u *ui) { u.page.turn(1) })},
		{"d", "diff", "Show its diff, or its draft", onIssue, func(u *ui) bool { return onList(u) && u.list.issue().Work.Branch != "" }, opens(workTab)},
		{"t", "transcript", "Show its transcript", onIssue, nil, opens(transcriptTab)},
		{"]", "next file", "Go to the next file", onDiff, func(u *ui) bool { return len(u.page.diff.files) > 1 }, local(func(u *ui) { u.page.diff.skip(1) })},
		{"[", "", "Go to the file before", onDiff, nil, local(func(u *ui) { u.page.diff.skip(-1) })},
		{"enter", "", "Fold or unfold the file", onDiff, nil, local(func(u *ui) { u.page.diff.fold() })},
		{"f", "", "List the files alone, or show them again", onDiff, nil, local(func(u *ui) { u.page.diff.foldAll() })},
		{"n", "new", "File an issue", onBoard, always, local((*ui).create)},
		{"p", "resume", "Pause, so that no agent starts, or resume", anywhere, func(u *ui) bool { return u.view.Status.Paused }, (*ui).togglePause},
		{"p", "pause", "", onBoard, func(u *ui) bool { return !u.view.Status.Paused }, (*ui).togglePause},
		{"x", "cancel", "Close it and stop its run; its work is kept", onIssue, when(func(i *model.Issue) bool { return !i.State.Closed() }), local((*ui).cancel)},
		{"/", "find", "Show only issues with some text in the name, title or labels", onBoard, always, local((*ui).find)},
		{"L", "", "Show the log", anywhere, nil, local(func(u *ui) { u.toggle(logOverlay) })},
		{"?", "", "Show this help", anywhere, nil, local(func(u *ui) { u.toggle(helpOverlay) })},
		{"esc", "", "Go back", anywhere, nil, local((*ui).back)},
		{"q", "", "Go back, or from the board quit; Ctrl-C quits from anywhere", anywhere, nil, (*ui).leave},
	}
}

func (u *ui) offers(b binding) bool {
	if u.overlay != noOverlay {
		return b.scope == anywhere
	}
	switch b.scope {
	case onIssue:
		return u.list.issue() != nil
	case onDiff:
		return u.page != nil && u.page.showsDiff()
	case onPage:
		return u.page != nil
	case onBoard:
		return u.page == nil
	default:
		return true
	}
}

func (u *ui) press(msg tea.KeyPressMsg) tea.Cmd {
	key := msg.String()
	u.notice = words.Text{}
	switch {
	case u.prompt != nil:
		return u.respond(msg)
	case key == "ctrl+c" || key == "q" && u.view == nil:
		return u.quit()
	case u.view == nil:
		return nil
	}
	for _, b := range bindings() {
		if b.key == key && u.offers(b) {
			return b.run(u)
		}
	}
	u.navigate(key)
	return nil
}

func (u *ui) navigate(key string) {
	switch room := u.room(); {
	case u.overlay != noOverlay:
		u.sheet.move(motion(key, room), room)
	case u.page != nil:
		u.page.navigate(key, u.transcript, u.paneHeight(room))
	default:
		if by := motion(key, u.listHeight(room)); by != 0 {
			u.list.move(by)
		}
	}
}

func (u *ui) toggle(o overlay) {
	if u.sheet = (sheet{}); u.overlay == o {
		o = noOverlay
	}
	u.overlay = o
}

func (u *ui) back() {
	switch {
	case u.overlay != noOverlay:
		u.overlay = noOverlay
	case u.page != nil:
		u.page = nil
		u.transcript.move(far)
	default:
		u.list.setFilter(u.view, "")
	}
}

func (u *ui) leave() tea.Cmd {
	if u.overlay == noOverlay && u.page == nil {
		return u.quit()
	}
	u.back()
	return nil
}

func (u *ui) help() []line {
	entry := func(key, text string) line { return "   " + cyan.strong().of(key).fit(8) + plain.of(text) }
	lines := []line{" " + bold.of("Keys") + dim.of("  ↑ ↓ or j k move or scroll; PgUp PgDn by a page; g G to either end")}
	for s, title := range []string{onIssue: "On an issue", onDiff: "In a diff", onPage: "In an open issue", onBoard: "On the board", anywhere: "Anywhere"} {
		lines = append(lines, "", " "+bold.of(title))
		for _, b := range bindings() {
			if b.scope == scope(s) && b.help != "" {
				lines = append(lines, entry(b.key, b.help))
			}
		}
	}
	return lines
}
