package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"podium/internal/cli"
)

const checkout = "../.."

// manualPage is what can be checked in a page of the manual.
type manualPage struct {
	// name is its path in the checkout.
	name                  string
	anchors, links, spans []string
	examples              []example
}

// example is a fenced block. Its section is written as a link to it would be.
type example struct{ section, language, text string }

func readManual(t *testing.T) (pages []manualPage) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(checkout, pattern))
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages = append(pages, parsePage(strings.TrimPrefix(path, checkout+"/"), source))
		}
	}
	return pages
}

// notInAnchors is what GitHub leaves out of a heading's anchor.
var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

func parsePage(name string, source []byte) manualPage {
	page, anchor := manualPage{name: name}, ""
	tree := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			anchor = strings.ReplaceAll(strings.ToLower(notInAnchors.ReplaceAllString(string(node.Lines().Value(source)), "")), " ", "-")
			page.anchors = append(page.anchors, anchor)
		case *ast.Link:
			page.links = append(page.links, string(node.Destination))
		case *ast.Image:
			page.links = append(page.links, string(node.Destination))
		case *ast.CodeSpan:
			var span []byte
			for part := node.FirstChild(); part != nil; part = part.NextSibling() {
				span = append(span, part.(*ast.Text).Value(source)...)
			}
			page.spans = append(page.spans, string(span))
		case *ast.FencedCodeBlock:
			page.examples = append(page.examples, example{name + "#" + anchor, string(node.Language(source)), string(node.Lines().Value(source))})
		}
		return ast.WalkContinue, nil
	})
	return page
}

func examplesIn(t *testing.T, languages ...string) (found []example) {
	t.Helper()
	for _, page := range readManual(t) {
		for _, example := range page.examples {
			if slices.Contains(languages, example.language) {
				found = append(found, example)
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("the manual has no example in %v", languages)
	}
	return found
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	pages, anchors, inReadme := readManual(t), map[string][]string{}, map[string]bool{"README.md": true}
	for _, page := range pages {
		anchors[page.name] = page.anchors
	}
	for _, page := range pages {
		for _, link := range page.links {
			if strings.HasPrefix(link, "https://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := page.name
			if file != "" {
				target = filepath.Join(filepath.Dir(page.name), file)
			}
			if _, err := os.Stat(filepath.Join(checkout, target)); err != nil || anchor != "" && !slices.Contains(anchors[target], anchor) {
				t.Errorf("%s links to %s, which is not there", page.name, link)
			}
			inReadme[target] = inReadme[target] || page.name == "README.md"
		}
	}
	for _, page := range pages {
		if !inReadme[page.name] {
			t.Errorf("the README does not lead to %s", page.name)
		}
	}
}

var (
	freeText    = regexp.MustCompile(`"[^"]*"| #.*`)
	commandWord = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	longFlag    = regexp.MustCompile(`^\[?--([a-z][a-z-]*)`)
	sourcePath  = regexp.MustCompile(`^(internal|test|docs/gen)/[\w./-]+$`)
)

// This also covers the lines of the examples that cannot be run.
func TestManualNamesOnlyWhatExists(t *testing.T) {
	root := cli.Tree()
	makefile, err := os.ReadFile(filepath.Join(checkout, "Makefile"))
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range readManual(t) {
		mentions := page.spans
		for _, example := range page.examples {
			if example.language == "sh" {
				mentions = append(mentions, strings.FieldsFunc(example.text, func(r rune) bool { return r == '\n' || r == '|' })...)
			}
		}
		for _, mention := range mentions {
			var unknown string
			switch words := strings.Fields(freeText.ReplaceAllString(mention, "")); {
			case len(words) > 1 && words[0] == "podium":
				unknown = unknownWord(root, words[1:])
			case len(words) > 1 && words[0] == "make" && !strings.Contains(string(makefile), "\n"+words[1]+":"):
				unknown = words[1]
			case sourcePath.MatchString(mention):
				if _, err := os.Stat(filepath.Join(checkout, mention)); err != nil {
					unknown = "such file"
				}
			}
			if unknown != "" {
				t.Errorf("%s has `%s`, but there is no %s", page.name, mention, unknown)
			}
		}
	}
}

// unknownWord returns the first word of a command line that should be a command or a flag, and is not.
func unknownWord(root *cobra.Command, words []string) string {
	cmd, rest, _ := root.Find(words)
	if len(rest) > 0 && cmd.HasSubCommands() && commandWord.MatchString(rest[0]) {
		return rest[0]
	}
	for _, word := range rest {
		if name := longFlag.FindStringSubmatch(word); name != nil && name[1] != "help" && cmd.Flag(name[1]) == nil {
			return word
		}
	}
	return ""
}

func TestManualWorkflowExamplesAreValid(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	for _, example := range examplesIn(t, "yaml", "markdown") {
		switch {
		case example.language == "yaml":
			r.configure(example.text)
		case strings.HasPrefix(example.text, "---\n"):
			r.write("WORKFLOW.md", example.text)
		default:
			continue // It is a backlog, which the shell examples import.
		}
		said, _ := r.command("podium", "workflow", "validate", "--json").Output()
		result := parsed[struct {
			Valid    bool
			Warnings []struct{ Code string }
		}](r, string(said))
		if !result.Valid || slices.ContainsFunc(result.Warnings, func(w struct{ Code string }) bool { return w.Code != "workflow_variable_unset" }) {
			t.Errorf("%s:\n%s\n%s", example.section, example.text, said)
		}
	}
}
