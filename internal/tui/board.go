package tui

import (
	"github.com/dustin/go-humanize"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/words"
)

// listHeight leaves the rest of the room to a preview of the selected issue.
func (u *ui) listHeight(room int) int {
	const leastPreview = 5
	if room < 2*leastPreview {
		return room
	}
	return min(max(len(u.list.rows)+1, room/2), room-max(leastPreview, room/3))
}

func (u *ui) boardLines(room int) []line {
	issue := u.list.issue()
	if issue == nil {
		return u.emptyBoard(room)
	}
	height := u.listHeight(room)
	var lines []line
	for _, r := range window(u.list.rows, u.list.top, height) {
		lines = append(lines, u.rowLine(r))
	}
	return append(filled(lines, height), u.preview(issue, room-height, len(u.list.rows) > u.list.top+height)...)
}

func (u *ui) emptyBoard(room int) []line {
	text := []line{bold.of("There are no open issues."), "", "Press " + cyan.strong().of("n") + " to file one,", dim.of("or run `podium board import FILE`.")}
	if u.list.filter != "" {
		text = []line{bold.of("No issue matches."), "", "Press " + cyan.strong().of("esc") + " to show them all."}
	}
	lines := make([]line, max(0, (room-len(text))/2))
	for _, l := range text {
		lines = append(lines, spaces((u.width-l.width())/2)+l)
	}
	return lines
}

func (u *ui) running(issue *model.Issue) *control.Running {
	for i := range u.view.Status.Running {
		if run := &u.view.Status.Running[i]; run.Run == issue.LiveRun {
			return run
		}
	}
	return nil
}

// columns are the widths of an issue's name, title and reason.
func (u *ui) columns() (name, title, reason int) {
	const margins = len(" > ") + len("  ") + len("  ") + len(" 59m ")
	name, title = min(u.list.nameWidth, u.width/4), min(u.width*3/10, 60)
	return name, title, u.width - name - title - margins
}

func (u *ui) rowLine(r row) line {
	if r == (row{}) {
		return ""
	}
	if r.issue == nil {
		return " " + styleOf(r.heading.Tone).strong().of(r.heading.Text) + dim.of("  "+humanize.Comma(int64(r.count)))
	}
	issue, run := r.issue, u.running(r.issue)
	nameWidth, titleWidth, _ := u.columns()
	mark, name, title := line("  "), plain, plain
	if issue.Identifier == u.list.selected {
		mark, name, title = cyan.of(" ▌"), cyan.strong(), bold
	}
	if r.action {
		return (mark + spaces(nameWidth+3) + dim.of("└ ") + lastAction(run)).clip(u.width - 1)
	}
	left := mark + " " + name.of(issue.Identifier).fit(nameWidth) + "  " + title.of(issue.Title).fit(titleWidth) + "  "
	if run != nil {
		return spread(left+dotted(cyan.of(string(run.Phase)), spent(run.Spend)), plain.of(words.Elapsed(run.StartedAt, u.now)), u.width)
	}
	standing := u.view.Standing(issue)
	return spread(left+toned(why(standing)), dim.of(age(standing.Since, u.now)), u.width)
}

func lastAction(run *control.Running) line {
	if run != nil && run.Last != nil {
		if said := words.Event(run.Last, false); said.Text != "" {
			return dim.of(said.Text)
		}
	}
	return dim.of("…")
}

func spent(spend board.Spend) line {
	if spend.Tokens.Total == nil && spend.CostUSD == nil {
		return ""
	}
	return plain.of(words.Spent(spend))
}

func why(standing *control.Standing) words.Text {
	switch {
	case standing.State == model.Retry || standing.State == model.Parked && standing.Reason != model.Question:
		return words.Bad(standing.Why)
	case standing.State == model.Parked:
		return words.Warn(standing.Why)
	case standing.State == model.Done:
		return words.Good(standing.Why)
	default:
		return words.Text{Text: standing.Why}
	}
}

func heading(issue *model.Issue) line {
	return cyan.strong().of(issue.Identifier) + " " + bold.of(issue.Title)
}

// facts is an issue's state, change and cost, on one line.
func (u *ui) facts(issue *model.Issue) line {
	parts := []line{toned(words.InState(issue.State, issue.State.Name()))}
	if n := len(u.remarks[issue.Identifier]); n > 0 {
		parts = append(parts, yellow.of(model.Count(n, "comment")+" to send"))
	}
	if run := u.running(issue); run != nil {
		parts = append(parts, cyan.of(string(run.Phase))+plain.of(" for "+words.Elapsed(run.StartedAt, u.now)))
	} else if issue.Work.Branch != "" {
		parts = append(parts, plain.of(issue.Work.Change.String()), toned(words.Checked(&issue.Work.Verdict)))
	}
	if issue.Worked() {
		parts = append(parts, plain.of(words.Spent(board.SpendOf(issue.Usage))))
	}
	return " " + dotted(parts...)
}

func (u *ui) preview(issue *model.Issue, height int, more bool) []line {
	if height == 0 {
		return nil
	}
	title := rule(heading(issue), u.width)
	if more {
		title = rule(heading(issue), u.width-9) + dim.of(" ↓ more ─")
	}
	lines := []line{title, u.facts(issue)}
	// The reason is said again only if its row had to cut it.
	reason := why(u.view.Standing(issue))
	if _, _, room := u.columns(); u.running(issue) == nil && toned(reason).width() > room {
		lines = append(lines, brief(reason, u.width, max(2, height/2))...)
	}
	return append(lines, u.transcript.tail(height-len(lines))...)
}
