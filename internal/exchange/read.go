// Package exchange moves issues between the board and files: it reads the
// backlogs that people and other trackers write, and exports the board.
package exchange

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"podium/internal/model"
)

// The limits of one import.
const (
	maxIssues = 100_000
	maxBytes  = 64 << 20
)

// Format is a kind of file.
type Format string

// The formats. Markdown is read as one of the two after it, whichever the text calls for.
const (
	CSV              Format = "csv"
	JSON             Format = "json"
	Markdown         Format = "markdown"
	MarkdownList     Format = "markdown-list"
	MarkdownHeadings Format = "markdown-headings"
	Contrabass       Format = "contrabass"
)

// formatNamed reads a format's name, which may be a file extension. It returns "" for any other.
func formatNamed(name string) Format {
	switch format := Format(strings.ToLower(name)); format {
	case CSV, JSON, Markdown, MarkdownList, MarkdownHeadings, Contrabass:
		return format
	case "tsv":
		return CSV
	case "jsonl", "ndjson":
		return JSON
	case "md":
		return Markdown
	default:
		return ""
	}
}

// Source says what to read, and how.
type Source struct {
	// Path is a file, a Contrabass board folder, or "-" for Stdin.
	Path  string
	Stdin io.Reader
	// Format is empty to go by the file's extension, or failing that its content.
	Format string
	// Map holds field=Header pairs, for columns with names of their own.
	Map []string
}

// Backlog is what a source holds.
type Backlog struct {
	format Format
	// name is the file's own name, without its folder.
	name  string
	rows  []*row
	byKey map[string]*row
	notes []string
	// prefix and last are a Contrabass board's numbering.
	prefix string
	last   int64
}

// Read reads a source whole, and refuses it if any row is wrong.
func Read(source Source) (*Backlog, error) {
	format := formatNamed(source.Format)
	if format == "" && source.Format != "" {
		return nil, invalid("unknown format %q; use csv, json, markdown, markdown-list, markdown-headings or contrabass", source.Format)
	}
	names, err := parseMapping(source.Map)
	if err != nil {
		return nil, err
	}
	b := &Backlog{format: format, byKey: map[string]*row{}}
	if source.Path == "-" {
		return b, b.readStream(source.Stdin, names)
	}
	file, err := os.Open(source.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, model.Errorf(model.CodeNotFound, "there is no file or folder at %s; check the path", source.Path)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	b.name = info.Name()
	switch {
	case info.IsDir() && (format == "" || format == Contrabass):
		return b, b.readContrabass(source.Path, names)
	case info.IsDir():
		return nil, invalid("%s is a folder; name a %s file", source.Path, format)
	case info.Size() > maxBytes:
		return nil, tooManyBytes()
	case format == "":
		b.format = formatNamed(strings.TrimPrefix(filepath.Ext(b.name), "."))
	}
	return b, b.readStream(file, names)
}

func (b *Backlog) readStream(stream io.Reader, names mapping) error {
	text, err := readText(stream)
	if err != nil {
		return err
	}
	trimmed := strings.TrimSpace(text)
	if trimmed == "" {
		return invalid("the file is empty; export it again")
	}
	if strings.HasPrefix(trimmed, "```") && strings.HasSuffix(trimmed, "```") {
		return invalid("the text is inside a code fence; remove the first and last lines, which start with ```")
	}
	if b.format == "" {
		if b.format, err = recognise(trimmed, names); err != nil {
			return err
		}
	}
	switch b.format {
	case CSV:
		return b.readTable(text, names)
	case JSON:
		return b.readJSON(text, names)
	case Contrabass:
		return invalid("a Contrabass board is a folder, such as .contrabass/board; name that")
	default:
		if len(names) > 0 {
			return invalid("--map names columns, and Markdown has none; leave it out")
		}
		return b.readMarkdown(text)
	}
}

// readText reads UTF-8, or UTF-16 with a byte-order mark, and ends its lines with LF.
func readText(stream io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(stream, maxBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(raw) > maxBytes:
		return "", tooManyBytes()
	case bytes.HasPrefix(raw, []byte("PK\x03\x04")):
		return "", invalid("this is a workbook or an archive, not text; save the sheet as CSV UTF-8")
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", err
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(decoded), "\r\n", "\n"), "\r", "\n")
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || number == 1 && strings.ContainsRune(line, 0) {
			return "", invalid("line %d is not valid UTF-8 text; save the file as UTF-8 (in a spreadsheet, as \"CSV UTF-8\")", number)
		}
	}
	return text, nil
}

// pattern compiles on first use, since every command would pay for it at start.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	jsonStart    = pattern(`^(\{|\[\s*["{\]])`)
	markdownLine = pattern(`(?m)^ {0,3}(#{1,6}|[-*+]|\d{1,9}[.)])[ \t]+\S`)
)

// recognise tells the format of text whose file name does not.
func recognise(text string, names mapping) (Format, error) {
	if jsonStart().MatchString(text) {
		return JSON, nil
	}
	header, marked := findHeader(text, names), markdownLine().FindStringIndex(text)
	switch {
	case marked == nil && (header.titled || len(header.names) > 1):
		return CSV, nil
	case marked != nil && !header.titled:
		return Markdown, nil
	case marked != nil && header.known > 1 && header.at.line <= strings.Count(text[:marked[0]], "\n"):
		return CSV, nil // The marks are in its cells.
	default:
		return "", invalid("the content does not say what kind of file this is; give --format csv, json or markdown")
	}
}

func invalid(format string, args ...any) error {
	return model.Errorf(model.CodeInvalid, format, args...)
}

func tooManyBytes() error {
	return model.Errorf(model.CodeTooLarge, "the import is past the limit of 64 MiB; split it")
}

func tooManyIssues() error {
	return model.Errorf(model.CodeTooLarge, "the import is past the limit of 100,000 issues; split it")
}

// located puts the place in a source before an error's message.
func located(place string, err error) error {
	if known, ok := errors.AsType[*model.Error](err); ok {
		return model.Errorf(known.Code, "%s: %s", place, known.Message)
	}
	return invalid("%s: %v", place, err)
}
