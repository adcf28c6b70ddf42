package tui

import (
	"strconv"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/review"
)

type tab int

const (
	summaryTab tab = iota
	transcriptTab
	workTab
	checksTab
	tabs
)

// page is an open issue.
type page struct {
	issue string
	tab   tab
	// work is what is shown, and what an approval is for. It is nil until it has been read.
	work *work
	// newer has replaced work that the person may have read, and waits until they ask for it.
	newer *work
	// sentBack says that they expect new work, so that it is shown as it comes.
	sentBack bool
	edition  edition
	reading  bool

	diff      diff
	sinceLook bool
	sheets    [tabs]sheet
	// width and standing are what the sheets were made for.
	width    int
	standing control.Standing
}

// openSelected goes to what a person most likely wants of an issue in that state.
func (u *ui) openSelected() {
	switch issue := u.list.issue(); {
	case issue == nil:
	case issue.LiveRun != 0:
		u.open(transcriptTab)
	default:
		u.open(summaryTab)
	}
}

func (u *ui) open(t tab) {
	if u.page == nil {
		u.page = &page{issue: u.list.selected}
	}
	u.page.tab = t
}

func (p *page) take(msg workMsg) {
	if p.reading = false; msg.work == nil {
		return
	}
	p.newer = msg.work
	if p.work == nil || p.work.State != model.Review || p.sentBack || p.work.commit() == p.newer.commit() && p.work.Draft == p.newer.Draft {
		p.update()
	}
}

// update shows the newest work.
func (p *page) update() {
	if p.newer == nil {
		return
	}
	was := p.work
	p.work, p.newer, p.width = p.newer, nil, 0
	p.sentBack = p.sentBack && p.work.State == model.Review && was != nil && was.commit() == p.work.commit()
	if was == nil || was.commit() != p.work.commit() || was.reworked != p.work.reworked {
		p.showDiff(p.work.reworked && len(p.work.sinceLook) > 0)
	}
}

func (p *page) awaitRework() {
	p.update()
	p.sentBack = p.work != nil && p.work.State == model.Review
}

func (p *page) showDiff(sinceLook bool) {
	if p.sinceLook, p.diff = sinceLook, (diff{files: p.work.whole}); sinceLook {
		p.diff.files = p.work.sinceLook
	}
}

func (p *page) switchDiff() { p.showDiff(p.work.reworked && !p.sinceLook) }

func (p *page) research() bool { return p.work != nil && p.work.Type == model.Research }

func (p *page) showsDiff() bool { return p.tab == workTab && p.work != nil && !p.research() }

func (p *page) turn(by tab) { p.tab = (p.tab + tabs + by) % tabs }

func (p *page) navigate(key string, t *transcript, height int) {
	switch by := motion(key, height); {
	case key == "right" || key == "l":
		p.turn(1)
	case key == "left" || key == "h" || key == "shift+tab":
		p.turn(-1)
	case len(key) == 1 && key >= "1" && key <= "4":
		p.tab = tab(key[0] - '1')
	case by == 0:
	case p.tab == transcriptTab:
		t.move(by)
	case p.showsDiff():
		p.diff.move(by)
	default:
		p.sheets[p.tab].move(by, height)
	}
}

func (p *page) arrange(standing *control.Standing, remarks []review.Remark, width, height int) {
	if p.work == nil {
		return
	}
	// An issue's time changes with every token that is spent, and is not on these sheets.
	if standing.Since = p.standing.Since; width != p.width || *standing != p.standing {
		p.width, p.standing = width, *standing
		p.sheets[summaryTab].lines = summary(p.work, standing, width)
		p.sheets[workTab].lines = document(p.work.Draft, "There is no draft yet.", width)
		p.sheets[checksTab].lines = document(p.work.CheckLog, "No check has written anything.", width)
	}
	p.sheets[p.tab].move(0, height)
	p.diff.arrange(remarks, width, height)
}

// pageHead is the rows above the pane.
func (u *ui) pageHead() []line {
	p, issue := u.page, u.list.issue()
	names, strip := [tabs]string{"Summary", "Transcript", "Diff", "Checks"}, line("")
	if issue.Type == model.Research {
		names[workTab] = "Draft"
	}
	for t, name := range names {
		if label := " " + strconv.Itoa(t+1) + " " + name + " "; tab(t) == p.tab {
			strip += inverse.strong().of(label)
		} else {
			strip += dim.of(label)
		}
	}
	lines := []line{" " + heading(issue), u.facts(issue)}
	if p.newer != nil {
		lines = append(lines, yellow.strong().of(" The work has changed since you opened it; u shows the new."))
	}
	aside := u.aside()
	return append(lines, spread(" "+strip, aside.clip(u.width-strip.width()-3), u.width), "")
}

// aside says what the pane is showing.
func (u *ui) aside() line {
	switch p := u.page; {
	case p.tab == transcriptTab && u.transcript.following:
		return dim.of("following")
	case p.tab == transcriptTab:
		return hint("G", "to follow")
	case p.showsDiff() && p.sinceLook:
		return dotted(yellow.of("since your last look"), dim.of(model.Short(p.work.commit())))
	case p.showsDiff() && p.diff.top > 0:
		return dotted(plain.of(p.diff.rows[p.diff.top].file.Path), dim.of(model.Short(p.work.commit())))
	case p.showsDiff():
		return dim.of(model.Short(p.work.commit()))
	default:
		return ""
	}
}

func (u *ui) paneHeight(room int) int { return max(1, room-len(u.pageHead())) }

func (u *ui) pageLines(room int) []line {
	p, head, height := u.page, u.pageHead(), u.paneHeight(room)
	switch {
	case p.tab == transcriptTab:
		return append(head, u.transcript.visible()...)
	case p.work == nil && p.reading:
		return append(head, dim.of(" Reading…"))
	case p.work == nil:
		return append(head, dim.of(" Its work cannot be read."))
	case p.showsDiff():
		return append(head, p.diff.visible(height)...)
	default:
		return append(head, p.sheets[p.tab].visible(height)...)
	}
}
