package pages

import (
	"strings"
	"sync"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"podium/internal/model"
)

// maxMarkdown bounds the parser's time, which some texts make quadratic.
const maxMarkdown = 64 << 10

// markdown renders a text, or shows a very long one as it is.
func markdown(source string) templ.Component {
	var html strings.Builder
	if len(source) > maxMarkdown || converter().Convert([]byte(model.Printable(source)), &html) != nil {
		return preformatted(model.Printable(source))
	}
	// An entity can name a character that the source was cleared of.
	return templ.Raw(model.Printable(html.String()))
}

// converter has no parser for HTML, so a tag is shown as text, where the default would drop it.
var converter = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(inOrder(
				parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(), parser.NewCodeBlockParser(),
				parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(), parser.NewParagraphParser())...),
			parser.WithInlineParsers(inOrder(parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser())...),
			parser.WithParagraphTransformers(append(parser.DefaultParagraphTransformers(), inOrder(tablesAsText{})...)...),
			parser.WithASTTransformers(inOrder(imagesAsLinks{})...))))
})

func inOrder(values ...any) (ordered []util.PrioritizedValue) {
	for i, value := range values {
		ordered = append(ordered, util.Prioritized(value, 100*(i+1)))
	}
	return ordered
}

// imagesAsLinks keeps a text from making the browser fetch anything.
type imagesAsLinks struct{}

func (imagesAsLinks) Transform(document *ast.Document, _ text.Reader, _ parser.Context) {
	var images []*ast.Image
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if image, ok := node.(*ast.Image); ok && entering {
			images = append(images, image)
		}
		return ast.WalkContinue, nil
	})
	for _, image := range images {
		link := ast.NewLink()
		link.Destination = image.Destination
		link.AppendChild(link, ast.NewString([]byte("Image: ")))
		for image.HasChildren() {
			link.AppendChild(link, image.FirstChild())
		}
		image.Parent().ReplaceChild(image.Parent(), image, link)
	}
}

// tablesAsText keeps a table's lines as they were written. The package that would parse it
// compiles its patterns when the program starts, which would slow every command by 0.6 ms.
type tablesAsText struct{}

func (tablesAsText) Transform(paragraph *ast.Paragraph, reader text.Reader, _ parser.Context) {
	lines := paragraph.Lines()
	if lines.Len() < 2 || paragraph.Parent() == nil {
		return
	}
	second := lines.At(1)
	if rule := string(second.Value(reader.Source())); strings.Contains(rule, "|") && strings.Trim(rule, "|-: \n") == "" {
		block := ast.NewCodeBlock()
		block.SetLines(lines)
		paragraph.Parent().ReplaceChild(paragraph.Parent(), paragraph, block)
	}
}
