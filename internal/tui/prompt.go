package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"podium/internal/words"
)

// prompt is a question at the foot of the screen, which takes every key until it is answered.
type prompt struct {
	question string
	details  []words.Text
	// editor is nil for a question of yes or no.
	editor *editor
	// optional lets the text be empty.
	optional bool
	// quits says that a second Ctrl-C is a yes.
	quits bool
	// submit returns nil if it has finished, or a command that ends in a doneMsg.
	submit  func(text string) tea.Cmd
	sending bool
	problem words.Text
}

func (u *ui) confirm(question string, details []words.Text, act tea.Cmd) {
	u.prompt = &prompt{question: question, details: details, submit: func(string) tea.Cmd { return act }}
}

func (u *ui) ask(question, text string, submit func(string) tea.Cmd) *prompt {
	u.prompt = &prompt{question: question, editor: new(editor), submit: submit}
	u.prompt.editor.insert(text)
	return u.prompt
}

func (u *ui) respond(msg tea.KeyPressMsg) tea.Cmd {
	p, key := u.prompt, msg.String()
	switch {
	case key == "ctrl+c" && (p.quits || p.sending):
		return tea.Quit
	case p.sending:
	case key == "esc" || key == "ctrl+c" || p.editor == nil && (key == "n" || key == "N"):
		u.prompt = nil
	case p.editor == nil:
		// Not Enter, which a person may have pressed for something else.
		if key == "y" || key == "Y" {
			return u.send("")
		}
	case key == "enter":
		if text := strings.TrimSpace(string(p.editor.text)); text != "" || p.optional {
			return u.send(text)
		}
	default:
		p.editor.press(msg)
	}
	return nil
}

func (u *ui) send(text string) tea.Cmd {
	cmd := u.prompt.submit(text)
	if u.prompt.sending, u.prompt.problem = true, (words.Text{}); cmd == nil {
		u.prompt = nil
	}
	return cmd
}

func (p *prompt) paste(text string) {
	if p.editor != nil && !p.sending {
		p.editor.insert(text)
	}
}

func (p *prompt) lines(width, height int) []line {
	lines := append([]line{cyan.of(strings.Repeat("─", width))}, brief(words.Bold(p.question), width, 2)...)
	var details []line
	for _, detail := range p.details {
		details = append(details, brief(detail, width, max(1, height/6))...)
	}
	lines = append(lines, window(details, 0, height/3)...)
	keys := hint("y", "yes") + "  " + hint("n", "no")
	if p.editor != nil {
		lines = append(lines, p.editor.lines(width, max(1, height/4))...)
		keys = hint("enter", "done") + "  " + hint("ctrl+j", "new line") + "  " + hint("esc", "never mind")
	}
	if p.sending {
		keys = dim.of("Working…")
	}
	return append(append(lines, brief(p.problem, width, 2)...), " "+keys)
}
