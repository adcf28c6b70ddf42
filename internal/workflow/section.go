package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"podium/internal/model"
)

// reader holds what reading one file's settings needs and finds. It keeps the
// first error and carries on, so that a key takes one line to read.
type reader struct {
	file fileName
	// dir is what relative paths start from.
	dir      string
	env      environment
	sections []*section
	// taken has the paths that a translation knows.
	taken []string
	// unset has the paths whose variables are unset. It is nil where that is an error.
	unset    map[string]bool
	warnings []model.Error
	err      error
}

// section is a map of settings. The keys that are asked of it are the known
// ones, so no list of them has to be kept in step.
type section struct {
	value
	known []string
}

func (v value) section() *section {
	if v.isSet() && v.node.kind != mapNode {
		v.fail("must be a map of `key: value` pairs")
	}
	s := &section{value: v}
	v.reader.sections = append(v.reader.sections, s)
	return s
}

func (s *section) get(key string) value {
	s.known = append(s.known, key)
	e := s.node.find(key)
	e.key = key
	return s.child(e)
}

// either gets a single value that has two names. The first counts if both are set.
func (s *section) either(key, alias string) value {
	v, other := s.get(key), s.get(alias)
	if other.expect(probe{kind: anyScalar}); v.isSet() {
		return v
	}
	return other
}

func (v value) child(e entry) value {
	return value{reader: v.reader, node: e.value, line: cmp.Or(e.line, v.line), path: cmp.Or(e.origin, strings.TrimPrefix(v.path+"."+e.key, "."))}
}

// refuse is for keys that Podium cannot act on, and without which it would do
// more, or other, work than the file asks for.
func (s *section) refuse(keys ...string) {
	s.forbid("is not supported, and ignoring it would change what runs; remove it", keys...)
}

func (s *section) forbid(why string, keys ...string) {
	for _, key := range keys {
		if v := s.get(key); !v.node.isEmpty() {
			v.fail("%s", why)
		}
	}
}

// ignore is for keys that Podium cannot act on, and can safely do without.
func (s *section) ignore(keys ...string) {
	for _, key := range keys {
		if v := s.get(key); !v.node.isEmpty() {
			v.warnAs(CodeIgnoredKey, "is not supported and has no effect")
		}
	}
}

func (n *node) isEmpty() bool {
	if n == nil || n.kind == nullNode {
		return true
	}
	return !n.isProbe() && n.text == "" && len(n.items) == 0 && !slices.ContainsFunc(n.entries, func(e entry) bool { return !e.value.isEmpty() })
}

// finish reports the keys that nothing asked for, and returns the first error.
func (r *reader) finish() error {
	if r.env.dotEnvFault != "" {
		r.warnings = append(r.warnings, model.Error{Code: CodeWarning, Message: r.env.dotEnvFault + "; it is ignored"})
	}
	// A repository's .env is the application's, whose own library may well know the variable.
	if r.env.standalone {
		for _, name := range r.env.incomplete {
			r.warnings = append(r.warnings, model.Error{Code: CodeWarning, Message: r.env.faultOf(name)})
		}
	}
	for _, s := range r.sections {
		if s.node == nil {
			continue
		}
		for _, e := range s.node.entries {
			if slices.Contains(s.known, e.key) {
				continue
			}
			v := s.child(e)
			if meant := nearest(e.key, slices.Concat(s.known, r.takenFrom(s.path))); meant != "" && meant != e.key {
				// This goes before other errors, which it has often caused.
				return v.errorf(CodeValidation, "unknown key; did you mean %q?", meant)
			}
			v.warnAs(CodeUnknownKey, "unknown key, ignored%s", r.placeHint(e.key))
		}
	}
	return r.err
}

// takenFrom lists the keys that a translation knows in a section.
func (r *reader) takenFrom(section string) (keys []string) {
	for _, path := range r.taken {
		if i := strings.LastIndexByte(path, '.'); path[:max(i, 0)] == section {
			keys = append(keys, path[i+1:])
		}
	}
	return keys
}

// placeHint names the place of a key that is known, but not where it was found.
func (r *reader) placeHint(key string) string {
	for _, s := range r.sections {
		if slices.Contains(s.known, key) {
			if s.path == "" {
				return "; it belongs at the top level"
			}
			return "; it belongs under " + s.path
		}
	}
	return ""
}

func (v value) errorf(code, format string, args ...any) *model.Error {
	message := v.reader.file.at(v.line, shorten(v.path), fmt.Sprintf(format, args...))
	return &model.Error{Code: code, Path: v.path, Message: message}
}

func (v value) fail(format string, args ...any) { v.failAs(CodeValidation, format, args...) }

// failAs passes over a setting whose variable is unset: nothing is known of its value.
func (v value) failAs(code, format string, args ...any) {
	if v.reader.err == nil && !v.reader.unset[v.path] {
		v.reader.err = v.errorf(code, format, args...)
	}
}

func (v value) warn(format string, args ...any) { v.warnAs(CodeWarning, format, args...) }

func (v value) warnAs(code, format string, args ...any) {
	if warning := *v.errorf(code, format, args...); !v.reader.unset[v.path] {
		v.reader.warnings = append(v.reader.warnings, warning)
	}
}

// nearest returns the name that a word is probably a slip for, or "".
func nearest(word string, names []string) string {
	word = fold(word)
	best, bestDistance := "", 3
	for _, name := range names {
		folded := fold(name)
		if max(len(word)-len(folded), len(folded)-len(word)) >= bestDistance {
			continue
		}
		distance := levenshtein.ComputeDistance(word, folded)
		// Two edits make a short word into another, unless they only swap letters.
		if distance == 2 && len(folded) < 6 && !sameLetters(word, folded) {
			continue
		}
		if distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	return best
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b))))
}

// fold makes snake_case, kebab-case and camelCase spellings equal.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, word)
}
