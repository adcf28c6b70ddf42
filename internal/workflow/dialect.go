package workflow

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"podium/internal/model"
)

// Dialect says which tool a workflow file was written for.
type Dialect string

// The dialects. A Symphony file with tracker.provider is a native one.
const (
	Native     Dialect = "podium"
	Symphony   Dialect = "symphony"
	Contrabass Dialect = "contrabass"
	GHSymphony Dialect = "gh-symphony"
	DBCLI      Dialect = "symphony-dbcli"
)

// translation rewrites another tool's settings as native ones, for readSettings.
// It checks only what is that tool's own. Keys that it does not know pass
// through, so a file of any dialect may use native keys too.
type translation struct {
	*reader
	tree *node
	// prompt is Liquid.
	prompt string
	// lasting says that the result is to be saved, so what the environment has switched off is kept.
	lasting bool
	// brokenHook is the first of gh-symphony's whose script cannot run, and deferredHooks have scripts that only a workspace can show.
	brokenHook    *model.Error
	deferredHooks []string
}

// translate returns the native form of a document's settings and prompt.
func (r *reader) translate(doc document, settings *node, lasting bool) (*translation, Dialect) {
	t, dialect := &translation{reader: r, tree: settings, prompt: doc.body, lasting: lasting}, Native
	switch {
	case doc.toml:
		dialect = DBCLI
		t.fromDBCLI()
	case t.isContrabass():
		dialect = Contrabass
		t.fromContrabass()
	case t.isGHSymphony():
		dialect = GHSymphony
		t.fromGHSymphony()
	case t.isFlatSymphony():
		dialect = Symphony
		t.fromSymphony()
	}
	t.refusePorts()
	return t, dialect
}

// refusePorts stops a file for some other port of Symphony from running with the wrong agent, or no instructions.
func (t *translation) refusePorts() {
	for _, key := range []string{"openhands", "kata_agent"} {
		if t.has(key) {
			t.peek(key).fail("sets up an agent that Podium does not have; remove it, and set agent.kind to one of %s", strings.Join(AgentKinds(), ", "))
		}
	}
	if t.has("prompts") {
		t.peek("prompts").fail("names prompt files, which Podium does not read; put the prompt below the settings, and branch on issue.state")
	}
}

// has reports whether any of the paths is set.
func (t *translation) has(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return t.peek(path).isSet() })
}

func (t *translation) peek(path string) value {
	e := t.tree.at(path)
	return value{reader: t.reader, node: e.value, line: e.line, path: cmp.Or(e.origin, path)}
}

// take removes a setting, and has a near miss of its key reported as one.
func (t *translation) take(path string) value {
	v := t.peek(path)
	t.tree, t.taken = t.tree.with(path, entry{}), append(t.taken, path)
	return v
}

// set replaces a native key with a setting, which messages go on naming as the file does.
func (t *translation) set(path string, v value) {
	if v.isSet() {
		t.tree = t.tree.with(path, entry{line: v.line, value: v.node, origin: v.path})
	}
}

// put is set, for a native key that the file must not have as well.
func (t *translation) put(path string, v value) {
	if other := t.peek(path); v.isSet() && other.isSet() && !other.node.equal(v.node) {
		v.fail("contradicts %s; keep one of them", other.path)
	}
	t.set(path, v)
}

func (t *translation) move(from, to string) { t.put(to, t.take(from)) }

// usual gives a native key the other tool's default.
func (t *translation) usual(path string, n *node) {
	if !t.has(path) {
		t.tree = t.tree.with(path, entry{value: n})
	}
}

// drop removes settings, and says why of those that were given.
func (t *translation) drop(why string, paths ...string) {
	for _, path := range paths {
		if v := t.take(path); !v.node.isEmpty() {
			v.warnAs(CodeIgnoredKey, "is ignored: %s", why)
		}
	}
}

// closeSections removes sections that are the other tool's alone, and has what is left in them reported as unknown.
func (t *translation) closeSections(paths ...string) {
	for _, path := range paths {
		t.take(path).section()
	}
}

// as returns the setting with another value.
func (v value) as(n *node) value {
	v.node = n
	return v
}

func numberNode(n int64) *node { return literalNode(strconv.FormatInt(n, 10)) }

// shellWords joins a list of arguments into a command.
func (v value) shellWords() string {
	if v.isSet() && v.node.kind != listNode {
		v.fail("must be a list of arguments")
	}
	var words []string
	for _, argument := range cmp.Or(v.node, &node{}).items {
		word, err := syntax.Quote(argument.text, syntax.LangBash)
		if err != nil || argument.kind != scalarNode {
			v.fail("must hold plain text only")
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
