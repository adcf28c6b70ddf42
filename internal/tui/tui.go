// Package tui is the terminal UI: a thin face over a desk. Update and View do no
// I/O; whatever reads or writes the project is a command, and reports by a message.
package tui

import (
	"context"
	"os"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"podium/internal/desk"
	"podium/internal/review"
	"podium/internal/words"
)

// Options say where the UI is shown, and what it is part of.
type Options struct {
	In, Out *os.File
	Colour  bool
	// Hosting says that the scheduler is this process's own, and stops when the person quits.
	Hosting bool
	// Link is the dashboard's, if one is served.
	Link    string
	Journal *Journal
}

// Run holds the terminal until the person quits or ctx ends, and then restores it. Signals are the caller's.
func Run(ctx context.Context, d *desk.Desk, options Options) error {
	// The terminal's own 16 colours suit its background, so nothing has to ask what that is.
	profile := colorprofile.ANSI
	if !options.Colour {
		profile = colorprofile.ASCII
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	program := tea.NewProgram(newUI(ctx, d, options),
		tea.WithInput(options.In), tea.WithOutput(options.Out), tea.WithColorProfile(profile), tea.WithoutSignalHandler())
	defer context.AfterFunc(ctx, program.Quit)()
	_, err := program.Run()
	return err
}

// overlay is a screen that is shown in place of the board or the issue.
type overlay int

const (
	noOverlay overlay = iota
	helpOverlay
	logOverlay
)

type ui struct {
	Options
	ctx  context.Context
	desk *desk.Desk
	pid  int

	width, height int
	now           time.Time
	// view is nil until the first is read. unread is why the newest could not be.
	view   *desk.View
	unread error
	log    []Entry
	// logSeen is when the person last had the log open.
	logSeen time.Time

	list list
	// transcript is the selected issue's, and page is set while that issue is open.
	transcript *transcript
	page       *page
	overlay    overlay
	sheet      sheet
	prompt     *prompt
	// notice is the result of the last key, shown until the next.
	notice words.Text
	// remarks are the comments on each issue's diff that are yet to be sent.
	remarks map[string][]review.Remark
}

func newUI(ctx context.Context, d *desk.Desk, options Options) *ui {
	return &ui{Options: options, ctx: ctx, desk: d, pid: os.Getpid(), width: 80, height: 24, remarks: map[string][]review.Remark{}}
}

func (u *ui) Init() tea.Cmd { return u.readView() }

func (u *ui) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		u.width, u.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		cmd = u.press(msg)
	case tea.PasteMsg:
		if u.prompt != nil {
			u.prompt.paste(msg.Content)
		}
	case dueMsg:
		return u, u.readView()
	case viewMsg:
		cmd = u.takeView(msg)
	case eventsMsg:
		u.complain(msg.err)
		msg.to.take(msg)
	case workMsg:
		u.complain(msg.err)
		msg.to.take(msg)
	case doneMsg:
		u.finish(msg)
	}
	return u, tea.Batch(cmd, u.arrange())
}

func (u *ui) complain(err error) {
	if err != nil {
		u.notice = u.failure(err)
	}
}

func (u *ui) failure(err error) words.Text {
	return words.Bad(u.desk.Project.Redactor.Redact(err.Error()))
}

// arrange fits what is shown to the screen and the selection, and asks for whatever that lacks.
func (u *ui) arrange() tea.Cmd {
	if u.view == nil {
		return nil
	}
	room := u.room()
	switch u.overlay {
	case helpOverlay:
		u.sheet.set(u.help(), room)
	case logOverlay:
		u.sheet.set(logLines(u.log, u.width), room)
		u.logSeen = u.now
	case noOverlay:
	}
	if airy := u.height >= airyHeight; airy != u.list.airy {
		u.list.airy = airy
		u.list.fill(u.view, u.list.closed)
	}
	u.list.reveal(u.listHeight(room))
	issue := u.list.issue()
	if issue == nil {
		u.transcript, u.page = nil, nil
		return nil
	}
	if u.transcript == nil || u.transcript.issue != issue.Identifier {
		u.transcript = newTranscript(issue.Identifier)
	}
	if u.page != nil && u.page.issue != issue.Identifier {
		u.page = nil // Its issue has left the board.
	}
	var work tea.Cmd
	if u.page != nil {
		room = u.paneHeight(room)
		u.page.arrange(u.view.Standing(issue), u.remarks[issue.Identifier], u.width, room)
		work = u.readWork(issue)
	}
	u.transcript.arrange(u.width, room)
	return tea.Batch(work, u.readEvents())
}

// room is the height between the header and the footer.
func (u *ui) room() int { return max(1, u.height-len(u.header())-len(u.footer())) }

const (
	leastWidth, leastHeight = 40, 12
	// airyHeight has rows to spare for gaps.
	airyHeight = 32
)

func (u *ui) View() tea.View {
	var lines []line
	switch {
	case u.width < leastWidth || u.height < leastHeight:
		lines = wrap(plain, "The window is too small for Podium.", u.width)
	case u.view == nil:
		lines = u.alerts()
	default:
		header, footer := u.header(), u.footer()
		room := max(1, u.height-len(header)-len(footer))
		// A prompt that is being answered outranks what it would push off the screen.
		lines = append(filled(append(header, u.body(room)...), max(0, u.height-len(footer))), footer...)
	}
	rows := make([]string, len(lines))
	for i, l := range lines {
		rows[i] = string(l.clip(u.width))
	}
	view := tea.NewView(strings.Join(rows, "\n"))
	view.AltScreen = true
	return view
}

func (u *ui) body(room int) []line {
	switch {
	case u.overlay != noOverlay:
		return u.sheet.visible(room)
	case u.page != nil:
		return u.pageLines(room)
	default:
		return u.boardLines(room)
	}
}
