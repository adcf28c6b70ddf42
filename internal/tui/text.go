package tui

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"podium/internal/model"
	"podium/internal/words"
)

// line is one row, or part of one, that is safe for a terminal. Text becomes one
// only through a style, so the compiler finds any that would get there unescaped.
type line string

// style is the parameters of an SGR sequence.
type style string

const (
	plain   style = ""
	bold    style = "1"
	dim     style = "2"
	inverse style = "7"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	cyan    style = "36"
)

func styleOf(tone words.Tone) style {
	switch tone {
	case words.Strong:
		return bold
	case words.Quiet:
		return dim
	case words.Failure:
		return red
	case words.Success:
		return green
	case words.Warning:
		return yellow
	default:
		return plain
	}
}

func (s style) strong() style { return style(strings.TrimSuffix("1;"+string(s), ";")) }

// longestLine is more bytes than any screen has room for in a row.
const longestLine = 4096

func safe(text string) string { return strings.ReplaceAll(model.Printable(text), "\t", "    ") }

// of puts any text on one line.
func (s style) of(text string) line {
	text = strings.ReplaceAll(safe(model.Clip(text, longestLine)), "\n", " ")
	if s == plain || text == "" {
		return line(text)
	}
	return line("\x1b[" + string(s) + "m" + text + "\x1b[m")
}

func toned(text words.Text) line { return styleOf(text.Tone).of(text.Text) }

func spaces(n int) line { return line(strings.Repeat(" ", max(0, n))) }

func (l line) width() int { return ansi.StringWidth(string(l)) }

func (l line) clip(width int) line { return line(ansi.Truncate(string(l), max(0, width), "…")) }

func (l line) linkedTo(address string) line {
	return line(ansi.SetHyperlink(safe(address))) + l + line(ansi.ResetHyperlink())
}

// fit clips or pads to exactly a width.
func (l line) fit(width int) line {
	l = l.clip(width)
	return l + spaces(width-l.width())
}

// spread puts right at the end of the row, at the cost of left.
func spread(left, right line, width int) line {
	return left.fit(width-right.width()-2) + " " + right
}

// dotted joins those parts that are not empty.
func dotted(parts ...line) (joined line) {
	for _, part := range parts {
		if part != "" && joined != "" {
			joined += dim.of(" · ")
		}
		joined += part
	}
	return joined
}

// rule is a line across the screen, with a title in it if one is given.
func rule(title line, width int) line {
	if title != "" {
		title = dim.of("─") + " " + title.clip(width-5) + " "
	}
	return title + dim.of(strings.Repeat("─", max(0, width-title.width())))
}

func runeWidth(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	return ansi.StringWidth(string(r))
}

// breakLine cuts safe text into pieces of at most a width, after a space where it can.
func breakLine(text string, width int) (pieces []string) {
	start, space, used, usedAtSpace := 0, 0, 0, 0
	for i, r := range text {
		cells := runeWidth(r)
		for used+cells > width && i > start {
			if space <= start {
				space, usedAtSpace = i, used
			}
			pieces = append(pieces, text[start:space])
			start, used = space, used-usedAtSpace
		}
		if used += cells; r == ' ' && used > width/2 {
			space, usedAtSpace = i+1, used
		}
	}
	return append(pieces, text[start:])
}

func wrap(s style, text string, width int) (lines []line) {
	for paragraph := range strings.SplitSeq(strings.TrimRight(safe(text), "\n"), "\n") {
		for _, piece := range breakLine(paragraph, width) {
			lines = append(lines, s.of(piece))
		}
	}
	return lines
}

// prose wraps text between the screen's margins.
func prose(text words.Text, width int) []line {
	if text.Text == "" {
		return nil
	}
	lines := wrap(styleOf(text.Tone), text.Text, width-2)
	for i := range lines {
		lines[i] = " " + lines[i]
	}
	return lines
}

// brief is prose of at most so many lines.
func brief(text words.Text, width, most int) []line {
	text.Text = model.Clip(text.Text, 4*width*most)
	lines := prose(text, width)
	if len(lines) > most {
		lines = lines[:most]
		lines[most-1] = (lines[most-1] + "…").clip(width)
	}
	return lines
}

// stamped wraps text beside the time at which it was said.
func stamped(at time.Time, text words.Text, width int) []line {
	const margin = len(" 15:04:05 ")
	lines := wrap(styleOf(text.Tone), text.Text, width-margin-1)
	lines[0] = dim.of(at.Local().Format(" 15:04:05 ")) + lines[0]
	for i := 1; i < len(lines); i++ {
		lines[i] = spaces(margin) + lines[i]
	}
	return lines
}

// filled cuts or pads to exactly a height.
func filled(lines []line, height int) []line {
	all := make([]line, height)
	copy(all, lines)
	return all
}

// age is coarse, so that a screen on which nothing runs need not be drawn again.
func age(since, now time.Time) string {
	switch span := now.Sub(since); {
	case span < time.Minute:
		return "now"
	case span < time.Hour:
		return fmt.Sprintf("%dm", span/time.Minute)
	case span < 48*time.Hour:
		return fmt.Sprintf("%dh", span/time.Hour)
	default:
		return fmt.Sprintf("%dd", span/(24*time.Hour))
	}
}
