package exchange

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"podium/internal/model"
)

// The parser's time grows with the square of the nesting, and its memory with the
// number of blocks, so both are bounded before it starts. Descriptions have blocks too.
const (
	maxNesting = 100
	maxBlocks  = 10 * maxIssues
	maxLines   = 20 * maxIssues
)

// outline is a Markdown text's block structure. Issues are cut from its source
// lines, so that their text stays as it was written.
type outline struct {
	root  ast.Node
	lines []string
	// starts holds the offset of each line.
	starts []int
}

// block is a node with the lines that it covers, from first up to but not including end.
type block struct {
	ast.Node
	first, end int
}

var (
	frontMatter = pattern(`^---[ \t]*\n[\w-]+:.*\n(?:.*\n)*?---[ \t]*\n`)
	listMarker  = pattern(`^[ \t]*(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)`)
)

func parseOutline(source string) (*outline, error) {
	if matter := frontMatter().FindString(source); matter != "" {
		source = strings.Repeat("\n", strings.Count(matter, "\n")) + source[len(matter):]
	}
	if strings.Count(source, "\n") > maxLines {
		return nil, model.Errorf(model.CodeTooLarge, "the Markdown is past the limit of 2,000,000 lines; split it")
	}
	o := &outline{lines: strings.Split(source, "\n")}
	shown := make([]byte, 0, len(source)+1)
	for i, line := range o.lines {
		o.starts = append(o.starts, len(shown))
		switch mark := strings.Trim(line, " \t"); {
		case strings.HasPrefix(mark, ">"):
			shown = append(shown, opaque(line)...)
		case isEmptyBullet(mark) && line[0] != mark[0]:
			// At an empty bullet and a blank line, the parser would end the outer list too.
			shown = append(shown, strings.Repeat(" ", len(line))...)
		default:
			// Text copied from a web page has no-break spaces, before which a marker is none.
			o.lines[i] = strings.ReplaceAll(line, "\u00a0", " ")
			shown = append(shown, o.lines[i]...)
		}
		shown = append(shown, '\n')
	}
	if err := checkSize(string(shown)); err != nil {
		return nil, err
	}
	o.root = parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader(shown))
	return o, nil
}

func isEmptyBullet(line string) bool { return line == "-" || line == "*" || line == "+" }

// opaque makes a quoted line plain text of the same length. What a quote holds is
// never an issue, and at an empty bullet in one the parser ends the list around it.
func opaque(line string) string {
	_, quoted, _ := strings.Cut(line, ">")
	if quoted = strings.TrimLeft(quoted, " \t"); quoted == "" || strings.HasPrefix(quoted, "-->") {
		return line
	}
	return line[:len(line)-len(quoted)] + "x" + quoted[1:]
}

func checkSize(source string) error {
	number, blocks := 0, 0
	for line := range strings.Lines(source) {
		number++
		marks := line[:len(line)-len(strings.TrimLeft(line, " \t>-*+.)0123456789"))]
		opened := 0
		for word := range strings.FieldsSeq(marks) {
			if strings.ContainsAny(word[len(word)-1:], "-*+.)") {
				opened++
			}
		}
		indent := len(marks) - len(strings.TrimLeft(marks, " \t"))
		if opened+strings.Count(marks, ">") > maxNesting || opened > 0 && indent > 4*maxNesting {
			return model.Errorf(model.CodeTooLarge, "line %d is nested past the limit of %d levels; flatten it", number, maxNesting)
		}
		if blocks += opened; strings.HasPrefix(line, "#") {
			blocks++
		}
		if blocks > maxBlocks {
			return tooManyIssues()
		}
	}
	return nil
}

// inside returns a block's children. Each reaches to the start of the next.
func (o *outline) inside(parent block) []block {
	var blocks []block
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		line := max(min(o.lineAt(startOf(node)), parent.end-1), parent.first)
		if last := len(blocks) - 1; last >= 0 {
			line = max(line, blocks[last].first)
			blocks[last].end = line
		}
		blocks = append(blocks, block{node, line, parent.end})
	}
	return blocks
}

func (o *outline) lineAt(offset int) int {
	next, _ := slices.BinarySearch(o.starts, offset+1)
	return next - 1
}

// startOf returns an offset in a node's first line.
func startOf(node ast.Node) int {
	// An underlined heading's own position is that of its underline.
	if (node.Kind() == ast.KindHeading || isProse(node)) && node.Lines().Len() > 0 {
		return node.Lines().At(0).Start
	}
	return node.Pos()
}

func isProse(node ast.Node) bool {
	return node.Kind() == ast.KindParagraph || node.Kind() == ast.KindTextBlock
}

func (o *outline) top() []block { return o.inside(block{o.root, 0, len(o.lines)}) }

// textOf returns the lines of a paragraph or heading, without the marks around them.
func (o *outline) textOf(node ast.Node) []string {
	lines := make([]string, node.Lines().Len())
	for i := range lines {
		segment := node.Lines().At(i)
		number := o.lineAt(segment.Start)
		line, start := o.lines[number], o.starts[number]
		lines[i] = strings.TrimSpace(line[segment.Start-start : min(len(line), segment.Stop-start)])
	}
	return lines
}

// dedent removes up to width columns of indentation.
func dedent(line string, width int) string {
	for column := 0; column < width && line != ""; line = line[1:] {
		switch line[0] {
		case ' ':
			column++
		case '\t':
			column += 4 - column%4
		default:
			return line
		}
	}
	return line
}
