package workflow

import (
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// value is one setting, present or not. Its methods read it as a type: they
// take the default, and record a fault with the reader.
type value struct {
	reader *reader
	// node is nil for an absent key.
	node *node
	path string
	line int
}

func (v value) isSet() bool  { return v.node != nil && v.node.kind != nullNode }
func (v value) isNull() bool { return v.node != nil && v.node.kind == nullNode }

// mustBe records a wrong value. It quotes the file and never what a variable
// holds, which may be a secret.
func (v value) mustBe(expected string) {
	if name, ok := wholeVariable(v.node.text); ok {
		v.fail("must be %s, and the value of $%s is not", expected, name)
		return
	}
	v.fail("must be %s, not %q", expected, shorten(v.node.text))
}

// verbatim returns a scalar as written: its variables are the shell's to expand.
func (v value) verbatim() string {
	v.expect(probe{kind: anyScalar})
	switch {
	case !v.isSet():
		return ""
	case v.node.kind == listNode:
		v.fail("must be a single value, not a list; put quotes around text that starts with [")
	case v.node.kind == mapNode:
		v.fail(`must be a single value, not a map; put quotes around text that holds ": "`)
	}
	return strings.TrimSpace(v.node.text)
}

// text returns a scalar, or the variable that it names.
func (v value) text() string {
	text := v.verbatim()
	if name, ok := wholeVariable(text); ok {
		return strings.TrimSpace(v.variable(name))
	}
	return text
}

func (v value) variable(name string) string {
	text, err := v.reader.env.lookup(name)
	switch {
	case err == nil:
	case v.reader.unset == nil:
		v.fail("%v", err)
	default:
		v.warnAs(CodeUnsetVariable, "%v before a start", err)
		v.reader.unset[v.path], text = true, "$"+name
	}
	return text
}

func (v value) boolean(fallback bool) bool {
	if v.node.isProbe() {
		v.expect(probe{kind: "boolean", usual: literalNode(strconv.FormatBool(fallback))})
	}
	if !v.isSet() {
		return fallback
	}
	switch strings.ToLower(v.text()) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	v.mustBe("true or false")
	return fallback
}

// oneOf reads a choice, in any case and with any separators.
func oneOf[T ~string](v value, fallback T, choices ...T) T {
	if !v.isSet() {
		return fallback
	}
	text := fold(v.text())
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	v.expect(probe{kind: "string", choices: names})
	if i := slices.IndexFunc(names, func(name string) bool { return fold(name) == text }); i >= 0 {
		return choices[i]
	}
	v.mustBe("one of " + strings.Join(names, ", "))
	return fallback
}

func parseWhole(text string) (int64, error) {
	return strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
}

func (v value) whole(fallback, least int64) int64 {
	if !v.isSet() {
		return fallback
	}
	// A default of 0 stands for none.
	if v.expect(probe{kind: "integer", least: least}); v.node.isProbe() && fallback > 0 {
		v.node.probe.usual = numberNode(fallback)
	}
	n, err := parseWhole(v.text())
	if err != nil || n < least {
		v.mustBe(fmt.Sprintf("a whole number of at least %d", least))
		return fallback
	}
	return n
}

func (v value) count(fallback, least int64) int { return int(v.whole(fallback, least)) }

func (v value) milliseconds(fallback time.Duration, least int64) time.Duration {
	// The bound leaves room to add or double a duration without overflow.
	const tenYears = 10 * 365 * 24 * time.Hour
	n := v.whole(fallback.Milliseconds(), least)
	if n > tenYears.Milliseconds() {
		v.mustBe("at most ten years, in milliseconds")
	}
	return time.Duration(n) * time.Millisecond
}

func (v value) dollars(fallback float64) float64 {
	if !v.isSet() {
		return fallback
	}
	v.expect(probe{kind: "number"})
	n, err := strconv.ParseFloat(v.text(), 64)
	if err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		v.mustBe("a number of dollars such as 2.50")
	}
	return n
}

// unlimited reports whether a limit is switched off, which takes the word null:
// a blank is more often an unfinished edit.
func (v value) unlimited() bool {
	if v.isNull() && v.node.text == "" {
		v.fail("has no value; give a limit, or write null for none")
	}
	return v.isNull()
}

// limit reads a spending limit, where 0 could mean either "none" or "nothing".
func limit[T int64 | float64](v value, read func(value) T) T {
	if v.unlimited() {
		return 0
	}
	if n, err := strconv.ParseFloat(v.text(), 64); err == nil && n == 0 {
		v.fail("0 is ambiguous; write null for no limit, or a limit above 0")
	}
	return read(v)
}

func parsePercent(text string) (fraction float64, ok bool) {
	number, ok := strings.CutSuffix(text, "%")
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	return n / 100, ok && err == nil && n >= 0 && n <= 100
}

// reserve reads a share to leave unused. It needs its sign: 1 could be all, or a hundredth.
func (v value) reserve(fallback float64) float64 {
	if v.unlimited() {
		return 0
	}
	if !v.isSet() {
		return fallback
	}
	fraction, ok := parsePercent(v.text())
	if !ok || fraction == 1 {
		v.mustBe("a percentage below 100, such as 10%")
	}
	return fraction
}

func (v value) size(fallback Size) Size {
	if v.unlimited() {
		return Size{}
	}
	if !v.isSet() {
		return fallback
	}
	text := v.text()
	if fraction, ok := parsePercent(text); ok && fraction > 0 {
		return Size{Fraction: fraction}
	}
	// So few bytes mean that the unit was forgotten. The library drops commas,
	// and would read 1,5GB as 15GB.
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < humanize.MByte || strings.Contains(text, ",") {
		v.mustBe("a share such as 50%, a size such as 4GiB, or null for no limit")
	}
	return Size{Bytes: bytes}
}

// expanded returns a path with its variables replaced wherever they stand.
func (v value) expanded() string {
	return os.Expand(v.verbatim(), func(name string) string {
		if !isVariableName(name) {
			v.fail("takes variables only as $NAME or ${NAME}")
			return ""
		}
		return v.variable(name)
	})
}

// hostPath returns an absolute path, or "" if there is none.
func (v value) hostPath() string {
	path := v.expanded()
	switch {
	case path == "":
		return ""
	case path == "~", strings.HasPrefix(path, "~/"):
		path = v.variable("HOME") + path[1:]
	case strings.HasPrefix(path, "~"):
		v.mustBe("a path in which ~ stands alone or before a slash")
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(v.reader.dir, path)
}

// projectPattern returns a relative path or glob that stays among the project's files.
func (v value) projectPattern() string {
	pattern := filepath.Clean(v.expanded())
	first, _, _ := strings.Cut(pattern, "/")
	if !filepath.IsLocal(pattern) || first == "." || first == "~" || strings.EqualFold(first, ".git") {
		v.mustBe("a relative path inside the project and outside .git")
	} else if _, err := filepath.Match(pattern, ""); err != nil {
		v.mustBe("a path or a well-formed glob")
	}
	return pattern
}

// listOf reads each item of a list. Any other value is a list of one.
func listOf[T any](v value, read func(value) T) []T {
	if v.node.isEmpty() {
		return nil
	}
	if v.node.isProbe() {
		return []T{read(v.inner(&v.node.probe.item))}
	}
	if v.node.kind != listNode {
		return []T{read(v)}
	}
	list := make([]T, 0, len(v.node.items))
	for i, n := range v.node.items {
		item := value{reader: v.reader, node: n, line: n.line, path: fmt.Sprintf("%s[%d]", v.path, i)}
		if !item.isSet() || n.kind == scalarNode && strings.TrimSpace(n.text) == "" {
			item.fail("is empty; fill it in or remove it")
			continue
		}
		list = append(list, read(item))
	}
	return list
}

// pairs yields the entries of a map whose keys are the person's own.
func (v value) pairs() iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		if !v.isSet() {
			return
		}
		if v.node.isProbe() {
			yield("todo", v.inner(&v.node.probe.each))
			return
		}
		if v.node.kind != mapNode {
			v.fail("must be a map of `key: value` pairs")
		}
		for _, e := range v.node.entries {
			if !yield(e.key, v.child(e)) {
				return
			}
		}
	}
}
