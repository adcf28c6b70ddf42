package cli

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
	"mvdan.cc/sh/v3/syntax"

	"podium/internal/model"
	"podium/internal/words"
)

// printer writes for a person. Every value that it formats is made safe for a
// terminal first, so no command has to remember to.
type printer struct {
	app  *app
	file *os.File
	mu   sync.Mutex
	raw  *bufio.Writer
}

func newPrinter(file *os.File, a *app) *printer {
	return &printer{app: a, file: file, raw: bufio.NewWriterSize(file, 32<<10)}
}

func (p *printer) isTerminal() bool { return term.IsTerminal(int(p.file.Fd())) }

func (p *printer) colours() bool {
	return !p.app.noColor && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && p.isTerminal()
}

// size is the terminal's, or a generous one for a file or pipe.
func (p *printer) size() (columns, rows int) {
	if columns, rows, err := term.GetSize(int(p.file.Fd())); err == nil && columns >= 40 {
		return columns, rows
	}
	return 200, math.MaxInt32
}

var toneCodes = map[words.Tone]string{words.Strong: "1", words.Quiet: "2", words.Failure: "31", words.Success: "32", words.Warning: "33"}

func (p *printer) Sprintf(format string, args ...any) string {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch value := arg.(type) {
		case int, int64, float64:
			safe[i] = value
		case words.Text:
			if safe[i] = model.Printable(value.Text); value.Tone != "" && p.colours() {
				safe[i] = "\x1b[" + toneCodes[value.Tone] + "m" + model.Printable(value.Text) + "\x1b[0m"
			}
		default:
			safe[i] = model.Printable(fmt.Sprint(value))
		}
	}
	return fmt.Sprintf(format, safe...)
}

func (p *printer) Printf(format string, args ...any) { p.write(p.Sprintf(format, args...)) }

func (p *printer) write(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, _ = p.raw.WriteString(text) // Flush reports it.
	if p == p.app.err {
		_ = p.raw.Flush()
	}
}

func (p *printer) Flush() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.raw.Flush()
}

// Table prints rows in columns two spaces apart.
func (p *printer) Table(rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i := range row {
			row[i] = words.OneLine(row[i])
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], words.Cells(row[i]))
		}
	}
	var line []byte
	for _, row := range rows {
		line = line[:0]
		for i, cell := range row {
			line = append(line, cell...)
			for range widths[i] - words.Cells(cell) + 2 {
				line = append(line, ' ')
			}
		}
		p.write(strings.TrimRight(string(line), " ") + "\n")
	}
}

func indent(text, prefix string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix)
}

func orEmpty[T any](pointer *T) (value T) {
	if pointer != nil {
		return *pointer
	}
	return value
}

// Patch prints a diff, in colour on a terminal.
func (p *printer) Patch(patch string) {
	colours := p.colours()
	for line := range strings.Lines(model.Printable(patch)) {
		code := map[byte]string{'+': "32", '-': "31", '@': "36", 'd': "1"}[line[0]]
		if colours && code != "" {
			line = "\x1b[" + code + "m" + strings.TrimSuffix(line, "\n") + "\x1b[0m\n"
		}
		p.write(line)
	}
}

// section prints a titled table, which may hold only the first of total rows.
func (a *app) section(title string, rows [][]string, total int) {
	if total > 0 {
		a.out.Printf("\n%s\n", words.Bold(title))
		a.out.Table(rows)
	}
	if total > len(rows) {
		a.out.Printf("  and %d more; --verbose shows all\n", total-len(rows))
	}
}

// jsonUnlessTerminal is for a command whose output the scripts of other tools parse without asking for JSON.
func (a *app) jsonUnlessTerminal() { a.json = a.json || !a.out.isTerminal() }

// printExactly gives a file the text as it is; only a terminal would act on it.
func (a *app) printExactly(text string) {
	if a.out.isTerminal() {
		text = model.Printable(text)
	}
	a.out.write(text)
}

// shellWord quotes a path, where it must, for a command that a person may paste.
func shellWord(path string) string {
	quoted, err := syntax.Quote(path, syntax.LangBash)
	if err != nil {
		return path // It has a NUL, and so is no path.
	}
	return quoted
}
