package workspace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"podium/internal/model"
)

// Diff writes the patch from one commit to another, or with stat only its summary.
func (r *Repo) Diff(ctx context.Context, from, to string, stat bool, out io.Writer) error {
	form := []string{"--patch", "--binary"}
	if stat {
		form = []string{"--stat"}
	}
	return r.comparing().stream(ctx, nil, out, slices.Concat([]string{"diff-tree", "-r", "-M"}, form, []string{from, to})...)
}

// comparing takes a large file for binary: to compare one by lines, git needs some 16 times its size in memory, and no run's limit covers that.
func (r *Repo) comparing() git {
	g := r.git
	g.settings = []string{"-c", "core.bigFileThreshold=16m"}
	return g
}

// Watched names the files, by their paths in the repository, that decide how work is judged.
type Watched struct {
	// Workflow is the workflow file and the scripts that its hooks and agents run.
	Workflow []string
	// Checks are the scripts that the checks and the set-up run.
	Checks []string
}

// Measure sizes up the change from one commit to another.
func (r *Repo) Measure(from, to string, watched Watched) (model.Change, error) {
	m := &measurer{watched: watched}
	if from == to {
		return m.result(), nil
	}
	before, err := r.Tree(from)
	if err != nil {
		return model.Change{}, err
	}
	after, err := r.Tree(to)
	if err != nil {
		return model.Change{}, err
	}
	// Git repeats a pair of trees before their patch, and a line that names no object as it is.
	pair := before + " " + after + "\n"
	err = r.differ.exchange(pair+endOfPatch, func(patch *bufio.Reader) error {
		if header, err := patch.ReadString('\n'); header != pair {
			return cmp.Or(err, fmt.Errorf("it cannot read the files of %s or %s", from, to))
		}
		return m.readPatch(patch)
	})
	return m.result(), err
}

// endOfPatch is a line that no patch has.
const endOfPatch = "# end\n"

// lineKept is how much of a patch's line is looked at; the rest may be a megabyte of minified code.
const lineKept = 8 << 10

// measurer reads a patch as it streams by.
type measurer struct {
	watched Watched
	change  model.Change

	file    string
	inHunks bool
	tests   int // test cases added to the current file, less those removed
	skips   int
	// concerns maps a kind of concern to the files that raise it.
	concerns map[string][]string
}

func (m *measurer) readPatch(patch *bufio.Reader) error {
	var line []byte
	for {
		part, err := patch.ReadSlice('\n')
		line = append(line, part[:min(len(part), lineKept-len(line))]...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil || string(line) == endOfPatch:
			return err
		}
		m.read(bytes.TrimSuffix(line, []byte("\n")))
		line = line[:0]
	}
}

var testCase = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(func (Test|Fuzz)|(async )?def test|(x?it|x?test)(\.\w+)*\s*\(?\s*['"\x60]|#\[(\w+::)?test\b|@[Tt]est\b|test_\w+\s*\(\))`)
})

var skipMarks = [][]byte{
	[]byte("t.Skip"), []byte(".skip("), []byte(".only("), []byte("mark.skip"), []byte("mark.xfail"), []byte("unittest.skip"),
	[]byte("skipTest("), []byte("#[ignore"), []byte("@Disabled"), []byte("@Ignore"), []byte(" xit("), []byte("\txit("), []byte("xdescribe("),
}

func (m *measurer) read(line []byte) {
	switch {
	case bytes.HasPrefix(line, []byte("diff --git ")):
		m.endFile()
		m.change.Files++
		// Unless it is a rename, which has lines of its own, the two names are equally long.
		names := line[len("diff --git "):]
		m.file, m.inHunks = strings.TrimPrefix(unquoted(string(names[min(len(names), len(names)/2+1):])), "b/"), false
	case bytes.HasPrefix(line, []byte("@@")):
		m.inHunks = true
	case !m.inHunks:
		m.readHeader(string(line))
	case len(line) > 0 && line[0] == '+':
		m.change.Added++
		m.readCode(line[1:], 1)
	case len(line) > 0 && line[0] == '-':
		m.change.Removed++
		m.readCode(line[1:], -1)
	}
}

func (m *measurer) readHeader(line string) {
	if name, ok := strings.CutPrefix(line, "rename from "); ok {
		m.file = unquoted(name)
		m.classify(m.file)
	}
	if name, ok := strings.CutPrefix(line, "rename to "); ok {
		if isTest(m.file) && !isTest(unquoted(name)) {
			m.raise("removes tests", m.file)
		}
		m.file = unquoted(name)
	}
	if strings.HasPrefix(line, "deleted file") && isTest(m.file) {
		m.raise("removes tests", m.file)
	}
}

func (m *measurer) readCode(code []byte, sign int) {
	// Rust keeps tests beside the code.
	if !isTest(m.file) && !strings.HasSuffix(m.file, ".rs") {
		return
	}
	if testCase().Match(code) {
		m.tests += sign
	}
	skips := slices.ContainsFunc(skipMarks, func(mark []byte) bool { return bytes.Contains(code, mark) })
	if skips && (isTest(m.file) || bytes.Contains(code, []byte("#[ignore"))) || bytes.HasPrefix(code, []byte("xit(")) {
		m.skips += sign
	}
}

func unquoted(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

func isTest(file string) bool {
	name := strings.ToLower(path.Base(file))
	inTestFolder := slices.ContainsFunc([]string{"/test/", "/tests/", "/spec/", "/__tests__/"}, func(dir string) bool { return strings.Contains("/"+file, dir) })
	return inTestFolder || strings.HasPrefix(name, "test_") || strings.HasPrefix(name, "test.") || strings.HasSuffix(file, "Test.java") ||
		slices.ContainsFunc([]string{"_test.", ".test.", ".spec.", "_spec."}, func(mark string) bool { return strings.Contains(name, mark) })
}

var (
	ciPatterns = []string{".github/workflows/", ".github/actions/", ".circleci/", ".buildkite/", ".ci/", ".gitlab-ci.yml", ".travis.yml", "Jenkinsfile", "azure-pipelines.yml"}
	checkFiles = []string{
		"Makefile", "GNUmakefile", "makefile", "[jJ]ustfile", "package.json", "pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg", "conftest.py",
		".golangci.*", ".eslintrc*", "eslint.config.*", "jest.config.*", "vitest.config.*", "tsconfig.json", "*ruff.toml", "*clippy.toml", ".npmrc",
	}
)

func (m *measurer) classify(file string) {
	matches := func(pattern string) bool { ok, _ := path.Match(pattern, path.Base(file)); return ok }
	same := func(watched string) bool { return strings.EqualFold(watched, file) }
	switch {
	case slices.ContainsFunc(m.watched.Workflow, same):
		m.change.Guarded = true
		m.raise("changes the workflow", file)
	case slices.ContainsFunc(ciPatterns, func(prefix string) bool { return strings.HasPrefix(file, prefix) }):
		m.raise("changes CI", file)
	case slices.ContainsFunc(m.watched.Checks, same) || slices.ContainsFunc(checkFiles, matches):
		m.raise("changes how checks run", file)
	}
}

func (m *measurer) endFile() {
	if m.file == "" {
		return
	}
	m.classify(m.file)
	if m.tests < 0 {
		m.raise("removes tests", m.file)
	}
	if m.skips > 0 {
		m.raise("skips tests", m.file)
	}
	m.file, m.tests, m.skips = "", 0, 0
}

func (m *measurer) raise(concern, file string) {
	if m.concerns == nil {
		m.concerns = map[string][]string{}
	}
	m.concerns[concern] = append(m.concerns[concern], file)
}

func (m *measurer) result() model.Change {
	m.endFile()
	for concern, files := range m.concerns {
		m.change.Concerns = append(m.change.Concerns, concern+": "+model.Some(slices.Compact(files)))
	}
	slices.Sort(m.change.Concerns)
	return m.change
}

// PullTemplate returns the path of a commit's pull request template, in the places where GitHub looks, or "".
func (r *Repo) PullTemplate(ctx context.Context, commit string) string {
	out, _ := r.run(ctx, "ls-tree", "-z", "--name-only", commit, "--", ".github/", ".", "docs/")
	names := splitNUL(out)
	for _, dir := range []string{".github/", "", "docs/"} {
		for _, name := range names {
			if strings.EqualFold(strings.TrimSuffix(name, path.Ext(name)), dir+"pull_request_template") && path.Ext(name) != "" {
				return name
			}
		}
	}
	return ""
}
