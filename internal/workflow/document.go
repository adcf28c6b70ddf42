package workflow

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"podium/internal/model"
)

const (
	maxFileSize = 1 << 20
	fence       = "---"
)

var (
	errTooLarge = errors.New("it is larger than the limit of 1 MiB")
	errNotAFile = errors.New("it is not a regular file")
)

// document is a workflow file cut into its two parts.
type document struct {
	text string
	// framed says that there is front matter, even if it is empty.
	framed bool
	// toml says that the settings are symphony-dbcli's, in a fenced block, and the body plain text.
	toml bool
	// settingsEnd is the index of the line that closes the settings.
	settingsEnd int
	// frontMatter starts with a newline for each line above it, so that the
	// YAML parser counts lines as the file does.
	frontMatter string
	body        string
	bodyLine    int
}

// readText returns a file's text, decoded by its byte order mark, with LF endings.
func readText(path string) (string, error) {
	raw, err := readBytes(path)
	if err != nil {
		return "", err
	}
	return decodeText(raw)
}

func readBytes(path string) ([]byte, error) {
	// Stat comes first because opening a named pipe would block.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errNotAFile
	}
	if info.Size() > maxFileSize {
		return nil, errTooLarge
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	raw, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	return raw, errors.Join(err, f.Close())
}

func decodeText(raw []byte) (string, error) {
	if len(raw) > maxFileSize {
		return "", errTooLarge
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", err
	}
	return strings.ReplaceAll(strings.ReplaceAll(string(decoded), "\r\n", "\n"), "\r", "\n"), nil
}

func (s Source) read(path string) (string, error) {
	if s.Text != "" {
		return decodeText([]byte(s.Text))
	}
	return readText(path)
}

func (s Source) readDocument(file fileName, path string) (document, error) {
	text, err := s.read(path)
	switch {
	case errors.Is(err, errTooLarge):
		return document{}, file.errorf(CodeParse, 0, "%v; move long text to a file that the prompt names", err)
	case errors.Is(err, fs.ErrNotExist):
		return document{}, model.Errorf(CodeMissingFile, "workflow file %s does not exist; create it or correct the path", path)
	case err != nil:
		return document{}, model.Errorf(CodeMissingFile, "cannot read workflow file %s: %v", path, err)
	}
	return splitDocument(file, text)
}

func splitDocument(file fileName, text string) (document, error) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return document{}, file.errorf(CodeParse, i+1, "this is not UTF-8 text; save the file as UTF-8")
		}
	}
	doc := document{text: text}
	start := firstFilledLine(lines, 0)
	if start < len(lines) && isFence(lines[start]) {
		inside := lines[start+1:]
		length := slices.IndexFunc(inside, isFence)
		if length < 0 {
			return document{}, file.errorf(CodeParse, start+1, "the front matter that starts here is never closed; end the settings with a line of ---")
		}
		doc.framed, doc.settingsEnd = true, start+1+length
		doc.frontMatter = strings.Repeat("\n", start+1) + strings.Join(inside[:length], "\n") + "\n"
		start = firstFilledLine(lines, start+length+2)
	} else if dbcli, found, err := splitDBCLI(file, lines); found {
		dbcli.text = text
		return dbcli, err
	}
	doc.body = strings.TrimSpace(strings.Join(lines[start:], "\n"))
	doc.bodyLine = start + 1
	return doc, nil
}

func (d document) parse(file fileName) (*node, error) {
	if d.toml {
		return parseTOML(file, d.frontMatter)
	}
	return parseFrontMatter(file, d.frontMatter)
}

// refuseInvisible is for what comes with text that is pasted from a page or a terminal.
// It looks like indentation, but turns a list into one long string.
func (f fileName) refuseInvisible(line int, text string) error {
	i := strings.IndexAny(text, "\u00a0\u200b\x1b")
	if i < 0 {
		return nil
	}
	hidden, _ := utf8.DecodeRuneInString(text[i:])
	return f.errorf(CodeParse, line, "the text here holds the invisible character %U; retype it with plain spaces", hidden)
}

func isFence(line string) bool { return strings.TrimRight(line, " \t\u00a0") == fence }

func firstFilledLine(lines []string, from int) int {
	for from < len(lines) && strings.TrimSpace(lines[from]) == "" {
		from++
	}
	return from
}

// checkNoStraySettings refuses settings that would be sent to the agent as
// prompt text: a top-level key that opens the body, or follows a rule in it.
func (d document) checkNoStraySettings(file fileName, topLevelKeys []string) error {
	if d.toml {
		return nil
	}
	opening, inCode := true, false
	for i, line := range strings.Split(d.body, "\n") {
		line = strings.TrimSpace(line)
		key, _, isPair := strings.Cut(line, ":")
		switch {
		case strings.HasPrefix(line, "```"), strings.HasPrefix(line, "~~~"):
			inCode, opening = !inCode, false
		case inCode, line == "", strings.HasPrefix(line, "#"), strings.HasPrefix(line, "<!--"):
		case strings.HasPrefix(line, fence):
			opening = true
		case opening && isPair && slices.Contains(topLevelKeys, key):
			return file.errorf(CodeParse, d.bodyLine+i, "%q looks like a setting, but here it is prompt text; "+
				"settings go between two lines of --- at the very top of the file, above any comment", key)
		case !isPair:
			opening = false
		}
	}
	return nil
}
