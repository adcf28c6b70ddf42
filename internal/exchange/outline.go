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
	if err := checkSize(source); err != nil {
		return nil, err
	}
	o := &outline{lines: strings.Split(source, "\n")}
	offset := 0
	for _, line := range o.lines {
		o.starts = append(o.starts, offset)
		offset += len(line) + 1
	}
	o.root = parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader([]byte(source)))
	return o, nil
}

func checkSize(source string) error {
	if strings.Count(source, "\n") > 4*maxBlocks {
		return model.Errorf(model.CodeTooLarge, "the Markdown is past the limit of 4,000,000 lines; split it")
	}
	number, blocks := 0, 0
	for line := range strings.Lines(source) {
		number++
		marks := line[:len(line)-len(strings.TrimLeft(line, " \t>-*+.)0123456789"))]
		opened := strings.Count(marks, ">")
		for word := range strings.FieldsSeq(marks) {
			if strings.ContainsAny(word[len(word)-1:], "-*+.)") {
				opened++
			}
		}
		indent := len(marks) - len(strings.TrimLeft(marks, " \t"))
		if opened > 0 && opened+indent/4 > maxNesting {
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
		line, exact := slices.BinarySearch(o.starts, startOf(node))
		if !exact {
			line--
		}
		line = min(max(line, parent.first), parent.end-1)
		if last := len(blocks) - 1; last >= 0 {
			line = max(line, blocks[last].first)
			blocks[last].end = line
		}
		blocks = append(blocks, block{node, line, parent.end})
	}
	return blocks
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
		number, exact := slices.BinarySearch(o.starts, segment.Start)
		if !exact {
			number--
		}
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
