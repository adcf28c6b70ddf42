package cli

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
	"golang.org/x/text/width"

	"podium/internal/board"
	"podium/internal/model"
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

// styled is text with an SGR code.
type styled struct{ code, text string }

func bold(text string) styled { return styled{"1", text} }
func dim(text string) styled  { return styled{"2", text} }
func bad(text string) styled  { return styled{"31", text} }
func good(text string) styled { return styled{"32", text} }
func warn(text string) styled { return styled{"33", text} }

func (p *printer) Sprintf(format string, args ...any) string {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch value := arg.(type) {
		case int, int64, float64:
			safe[i] = value
		case styled:
			if safe[i] = model.Printable(value.text); value.code != "" && p.colours() {
				safe[i] = "\x1b[" + value.code + "m" + model.Printable(value.text) + "\x1b[0m"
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
			row[i] = oneLine(row[i])
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], cells(row[i]))
		}
	}
	var line []byte
	for _, row := range rows {
		line = line[:0]
		for i, cell := range row {
			line = append(line, cell...)
			for range widths[i] - cells(cell) + 2 {
				line = append(line, ' ')
			}
		}
		p.write(strings.TrimRight(string(line), " ") + "\n")
	}
}

func oneLine(text string) string {
	if text = model.Printable(text); strings.ContainsAny(text, "\n\t") {
		return strings.Join(strings.Fields(text), " ")
	}
	return text
}

func cellsOf(r rune) int {
	if r >= 0x1100 {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			return 2
		}
	}
	return 1
}

// cells is how wide text is on a terminal.
func cells(text string) (total int) {
	for _, r := range text {
		total += cellsOf(r)
	}
	return total
}

// fit puts text on one line of at most so many cells.
func fit(text string, limit int) string {
	text = oneLine(model.Clip(text, 4*limit+4))
	if cells(text) <= limit {
		return text
	}
	used := 1
	for i, r := range text {
		if used += cellsOf(r); used > limit {
			return text[:i] + "…"
		}
	}
	return text
}

func indent(text, prefix string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix)
}

func tokens(count *int64) string {
	if count == nil {
		return "tokens unknown"
	}
	return humanize.Comma(*count) + " tokens"
}

func dollars(amount float64) string {
	if amount > 0 && amount < 0.01 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// spent words tokens and cost; a cost that is unknown is left out.
func spent(spend board.Spend) string {
	if spend.CostUSD == nil {
		return tokens(spend.Tokens.Total)
	}
	return tokens(spend.Tokens.Total) + ", " + dollars(*spend.CostUSD)
}

func orEmpty[T any](pointer *T) (value T) {
	if pointer != nil {
		return *pointer
	}
	return value
}

func elapsed(from, to time.Time) string { return to.Sub(from).Round(time.Second).String() }

func stateStyle(state model.State) func(string) styled {
	switch state {
	case model.Review, model.Done:
		return good
	case model.Parked:
		return warn
	default:
		return func(text string) styled { return styled{text: text} }
	}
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
