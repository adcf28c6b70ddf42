package cli

import (
	"bufio"
	"cmp"
	"errors"
	"strconv"
	"strings"

	"golang.org/x/term"

	"podium/internal/model"
	"podium/internal/words"
)

// asker puts questions in plain lines, which leave a record on the screen and work on any terminal.
type asker struct {
	in  *bufio.Reader
	out *printer
}

// attended reports whether a person is there to answer.
func (a *app) attended() bool {
	return !a.json && term.IsTerminal(int(a.stdin.Fd())) && a.err.isTerminal()
}

func (a *app) newAsker() *asker { return &asker{in: bufio.NewReader(a.stdin), out: a.err} }

func (q *asker) Tell(text string) { q.out.Printf("%s\n", words.Warn(text)) }

func (q *asker) read(usual string) (string, error) {
	if usual != "" {
		usual = "[" + usual + "] "
	}
	q.out.Printf("%s> ", words.Dim(usual))
	line, err := q.in.ReadString('\n')
	if err != nil {
		q.out.Printf("\n")
		return "", errors.New("the questions were not finished, so nothing is written")
	}
	return strings.TrimSpace(line), nil
}

func (q *asker) Line(question, usual string) (string, error) {
	q.out.Printf("\n%s\n", words.Bold(question))
	line, err := q.read(usual)
	return cmp.Or(line, usual), err
}

// Choose takes a number, or text: that is the answer if one option has it, and otherwise narrows the list.
func (q *asker) Choose(question string, options []string, usual int) (int, error) {
	q.out.Printf("\n%s\n", words.Bold(question))
	q.list(options, matching(options, ""))
	offered := ""
	if usual >= 0 {
		offered = strconv.Itoa(usual + 1)
	}
	for {
		line, err := q.read(offered)
		if err != nil {
			return 0, err
		}
		line = cmp.Or(line, offered)
		if number, err := strconv.Atoi(line); err == nil && number >= 1 && number <= len(options) {
			return number - 1, nil
		}
		switch found := matching(options, line); {
		case line == "" || len(found) == 0:
			q.Tell("Type a number from 1 to " + strconv.Itoa(len(options)) + ", or part of an answer.")
		case len(found) == 1:
			q.out.Printf("%s\n", words.Dim(options[found[0]]))
			return found[0], nil
		default:
			q.list(options, found)
		}
	}
}

// matching prefers the options that start with the text, so that "y" and "n" answer a question.
func matching(options []string, text string) []int {
	var starting, holding []int
	for i, option := range options {
		if at := strings.Index(model.Fold(option), model.Fold(text)); at == 0 {
			starting = append(starting, i)
		} else if at > 0 {
			holding = append(holding, i)
		}
	}
	if len(starting) > 0 {
		return starting
	}
	return holding
}

func (q *asker) list(options []string, shown []int) {
	for _, i := range shown[:min(len(shown), listed)] {
		q.out.Printf("  %d) %s\n", i+1, words.OneLine(options[i]))
	}
	if len(shown) > listed {
		q.out.Printf("  and %d more; type part of a name to find one\n", len(shown)-listed)
	}
}
