package workflow

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/osteele/liquid"
	"github.com/osteele/liquid/expressions"
	"github.com/osteele/liquid/parser"
)

// printFilter is added to every {{ … }}. Liquid would print a list's items with
// nothing between them, and has no other hook for that.
const printFilter = "podium_print"

const variablesHint = "; the prompt has issue, attempt, execution_phase and pull_request_context"

// template is a compiled prompt body. It is safe for concurrent use.
type template struct {
	file     fileName
	engine   *liquid.Engine
	compiled *liquid.Template
	// expressions are the tags and outputs, in order.
	expressions []parser.Token
	// markup holds the tags and outputs of each line as they were written, for messages.
	markup        map[int][]string
	mentionsIssue bool
}

func compileTemplate(file fileName, body string, firstLine int) (t *template, err error) {
	defer func() {
		if err == nil {
			return
		}
		if language, line := foreignLanguage(body, firstLine); language != "" {
			err = file.errorf(CodeTemplateLanguage, line, "the prompt is %s, and Podium renders only Liquid; rewrite it with {{ issue.title }}, {%% if %%} and {%% endif %%}", language)
		}
	}()
	defer file.recoverLiquid(CodeTemplateParse, &err)
	t = &template{file: file, markup: map[int][]string{}}
	source, err := t.prepare(body, firstLine)
	if err != nil {
		return nil, err
	}
	engine := liquid.NewEngine()
	engine.StrictVariables()
	// These two read files.
	engine.UnregisterTag("include")
	engine.UnregisterTag("render")
	engine.RegisterFilter(printFilter, printable)
	compiled, fault := engine.ParseTemplateLocation([]byte(source), string(file), firstLine)
	if fault != nil {
		return nil, t.explain(CodeTemplateParse, fault, "")
	}
	t.engine, t.compiled = engine, compiled
	return t, nil
}

// prepare adds printFilter, and refuses unclosed markup, which Liquid would
// pass to the agent as text.
func (t *template) prepare(body string, firstLine int) (string, error) {
	var source strings.Builder
	var verbatim *parser.Token // the raw or comment tag that is open
	for _, token := range parser.Scan(body, parser.SourceLoc{LineNo: firstLine}, nil) {
		text, line := token.Source, token.SourceLoc.LineNo
		switch {
		case verbatim != nil:
			if token.Name == "end"+verbatim.Name {
				verbatim = nil
			}
		case token.Name == "raw", token.Name == "comment":
			verbatim = &token
		case token.Type == parser.TextTokenType:
			for _, opener := range []string{"{{", "{%"} {
				if before, _, found := strings.Cut(text, opener); found {
					return "", t.file.errorf(CodeTemplateParse, line+strings.Count(before, "\n"),
						"%s is not closed on this line; close it, or put literal braces inside {%% raw %%} and {%% endraw %%}", opener)
				}
			}
		case token.Type == parser.ObjTokenType, token.Type == parser.TagTokenType:
			t.markup[line], t.expressions = append(t.markup[line], text), append(t.expressions, token)
			t.mentionsIssue = t.mentionsIssue || namesIssue(token.Args)
			if token.Type == parser.ObjTokenType {
				text = withPrintFilter(token)
			}
		}
		source.WriteString(text)
	}
	if verbatim != nil {
		return "", t.file.errorf(CodeTemplateParse, verbatim.SourceLoc.LineNo, "{%% %s %%} is never closed by {%% end%[1]s %%}", verbatim.Name)
	}
	return source.String(), nil
}

func namesIssue(expression string) bool {
	words := strings.FieldsFunc(expression, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) })
	return slices.Contains(words, "issue")
}

func withPrintFilter(output parser.Token) string {
	// A faulty expression stays as written, for the parser's message to quote.
	if _, err := expressions.Parse(output.Args); err != nil {
		return output.Source
	}
	at := strings.LastIndex(output.Source, output.Args)
	return output.Source[:at] + "(" + output.Args + ") | " + printFilter + " " + output.Source[at+len(output.Args):]
}

// printable separates a list's items with commas, and shows a blocker as its identifier.
func printable(value any) any {
	var items []string
	switch list := value.(type) {
	case []string:
		items = list
	case []any:
		for _, item := range list {
			if blocker, ok := item.(map[string]any); ok {
				item = blocker["identifier"]
			}
			if item != nil {
				items = append(items, fmt.Sprint(item))
			}
		}
	default:
		return value
	}
	return strings.Join(items, ", ")
}

// render adds the hint to its error, if there is one.
func (t *template) render(data PromptData, hint string) (text string, err error) {
	defer t.file.recoverLiquid(CodeTemplateRender, &err)
	text, fault := t.compiled.RenderString(data.bindings())
	if fault != nil {
		return "", t.explain(CodeTemplateRender, fault, hint)
	}
	return strings.TrimSpace(text), nil
}

func (t *template) explain(code string, fault liquid.SourceError, hint string) error {
	line := fault.LineNumber()
	message := strings.TrimPrefix(fault.Error(), fmt.Sprintf("Liquid error (line %d): ", line))
	message = strings.TrimSuffix(message, " in "+string(t.file))
	if message == "undefined variable" && hint == "" {
		hint = variablesHint
	}
	return t.file.errorf(code, line, "in %s: %s%s", shorten(strings.Join(t.markup[line], " ")), message, hint)
}

// recoverLiquid, when deferred, makes an error of the panics that the library
// raises on some faulty templates.
func (f fileName) recoverLiquid(code string, err *error) {
	if cause := recover(); cause != nil {
		summary, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
		*err = f.errorf(code, 0, "the prompt is not valid Liquid: %s", shorten(summary))
	}
}
