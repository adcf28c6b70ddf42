package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
	secrets "podium/internal/secret"
)

// Report is what is known of a valid workflow.
type Report struct {
	// Path is empty for a project that runs on the defaults.
	Path      string        `json:"path"`
	Dialect   Dialect       `json:"dialect"`
	Profile   string        `json:"profile"`
	Lifecycle Lifecycle     `json:"lifecycle"`
	Tracker   string        `json:"tracker"`
	Agent     string        `json:"agent"`
	Checks    []string      `json:"checks"`
	Timeouts  []Timeout     `json:"timeouts"`
	Warnings  []model.Error `json:"warnings"`
	// DeferredHooks are the keys of gh-symphony's hooks whose scripts are looked for in each workspace.
	DeferredHooks []string `json:"deferred_hooks,omitempty"`
	// Summary is there for a gh-symphony file.
	Summary *GHSummary `json:"summary,omitempty"`
}

// GHSummary has three of the timeouts again, where gh-symphony's scripts look for them.
type GHSummary struct {
	Timeouts ghTimers[int64]  `json:"runtimeTimeouts"`
	Sources  ghTimers[string] `json:"runtimeTimeoutSources"`
}

type ghTimers[T any] struct {
	Read  T `json:"readTimeoutMs"`
	Stall T `json:"stallTimeoutMs"`
	Turn  T `json:"turnTimeoutMs"`
}

func ghSummary(read, stall, turn Timeout) *GHSummary {
	source := func(t Timeout) string {
		if strings.HasPrefix(t.Source, "runtime.") {
			return "runtime.timeouts"
		}
		return "codex/defaults"
	}
	return &GHSummary{ghTimers[int64]{read.Milliseconds, stall.Milliseconds, turn.Milliseconds}, ghTimers[string]{source(read), source(stall), source(turn)}}
}

// Timeout is one that is in force.
type Timeout struct {
	Key          string `json:"key"`
	Milliseconds int64  `json:"ms"`
	// Source is the key as the file has it, or else whose default it is.
	Source string `json:"source"`
	Line   int    `json:"line,omitempty"`
}

// Validate loads a workflow under each of its profiles, with any variable unset, and reports on the one in force.
func Validate(src Source) (*Report, error) {
	src.Lenient = true
	l, err := load(src)
	if err != nil {
		return nil, err
	}
	w := l.workflow
	if err := w.RequireHooks(); err != nil {
		return nil, err
	}
	for _, name := range l.profiles.names {
		if src.Profile = name; name != w.profile {
			if _, err := load(src); err != nil {
				return nil, fmt.Errorf("with the profile %s: %w", name, err)
			}
		}
	}
	timeout := func(key string, limit time.Duration) Timeout {
		switch v := l.native.peek(key); {
		case !v.isSet():
			return Timeout{key, limit.Milliseconds(), "default", 0}
		case v.line == 0:
			return Timeout{key, limit.Milliseconds(), string(w.dialect) + " default", 0}
		default:
			return Timeout{key, limit.Milliseconds(), v.path, v.line}
		}
	}
	read, stall := timeout("codex.read_timeout_ms", w.Codex.ReadTimeout), timeout("codex.stall_timeout_ms", w.Codex.StallTimeout)
	turn := timeout("codex.turn_timeout_ms", w.Codex.TurnTimeout)
	report := &Report{
		Path: w.Path, Dialect: w.dialect, Profile: w.profile, Lifecycle: w.Lifecycle, Tracker: w.Tracker.Kind, Agent: w.Agent.Kind,
		Checks: append([]string{}, w.Checks...), Warnings: append([]model.Error{}, l.native.warnings...), DeferredHooks: l.native.deferredHooks,
		Timeouts: []Timeout{timeout("agent.timeout_ms", w.Agent.Timeout), turn, stall, read, timeout("hooks.timeout_ms", w.Hooks.Timeout)},
	}
	if w.dialect == GHSymphony {
		report.Summary = ghSummary(read, stall, turn)
	}
	return report, nil
}

// Settings are some of a workflow's, or one.
type Settings struct{ tree *node }

// InForce returns the settings at a dotted native key, or all of them: translated, with the profile
// and the defaults applied. Variables stay unexpanded, and secrets that are written out are masked.
func InForce(src Source, key string) (Settings, error) {
	src.Lenient = true
	l, err := load(src)
	if err != nil {
		return Settings{}, err
	}
	w, known := l.workflow, probeSettings(l.workflow.Tracker.Kind)
	t := *l.native
	// These defaults depend on other keys, or on the machine.
	for _, usual := range [][2]string{
		{"lifecycle", string(w.Lifecycle)}, {"tracker.kind", w.Tracker.Kind}, {"agent.kind", w.Agent.Kind}, {"agent.command", w.Agent.Command},
		{"workspace.strategy", string(w.Workspace.Strategy)}, {"delivery.mode", string(w.Delivery.Mode)}, {"team.execution_mode", string(w.Team.Mode)},
	} {
		t.usual(usual[0], textNode(usual[1]))
	}
	t.usual("workspace.setup", textsNode(w.Workspace.Setup...))
	t.usual("checks", textsNode(w.Checks...))
	tree := known.usualSettings().overlaid(t.tree, "").masked("")
	if key == "" {
		return Settings{tree}, nil
	}
	if tree = tree.at(key).value; tree == nil && known.at(key).value.schema() == nil {
		return Settings{}, &model.Error{Code: model.CodeNotFound, Path: key, Message: "there is no setting " + quote(key) + "; `podium config show` lists them"}
	}
	return Settings{tree}, nil
}

// String gives a map as YAML, and a text as it is.
func (s Settings) String() string {
	switch {
	case s.tree.isMap():
		return strings.TrimSpace(s.tree.block(""))
	case s.tree != nil && s.tree.kind == scalarNode:
		return strings.TrimSpace(s.tree.text)
	}
	return yamlNotation.inline(s.tree)
}

// MarshalJSON keeps the order of the keys.
func (s Settings) MarshalJSON() ([]byte, error) { return []byte(jsonNotation.inline(s.tree)), nil }

// masked returns the value of a key without the secrets that are written out in it.
func (n *node) masked(key string) *node {
	_, named := wholeVariable(strings.Replace(n.text, "env:", "$", 1))
	// A webhook's address is its secret.
	isSecret := slices.Contains([]string{"token", "api_key", "password", "webhook_secret", "url"}, key) || secrets.Is("", n.text)
	if n.kind == scalarNode && isSecret && !named {
		return textNode("[redacted]")
	}
	c := *n
	c.items, c.entries = slices.Clone(n.items), slices.Clone(n.entries)
	for i, item := range c.items {
		c.items[i] = item.masked(key)
	}
	for i, e := range c.entries {
		c.entries[i].value = e.value.masked(e.key)
	}
	return &c
}

// Migration is a workflow file in the native form.
type Migration struct {
	From Dialect `json:"from"`
	Text string  `json:"text"`
	// Warnings say what was left out, among other things.
	Warnings []model.Error `json:"warnings"`
}

// Migrate translates a file with all its profiles. A native one comes back as it is.
func Migrate(src Source) (*Migration, error) {
	src.Lenient, src.lasting = true, true
	l, err := load(src)
	if err != nil {
		return nil, err
	}
	w := l.workflow
	if w.Path == "" {
		return nil, model.Errorf(CodeMissingFile, "there is no %s to migrate; name a file with --config, or write one with `podium workflow init`", FileName)
	}
	m := &Migration{From: w.dialect, Text: w.text, Warnings: append([]model.Error{}, l.native.warnings...)}
	if w.dialect == Native {
		return m, nil
	}
	native := func(settings *node) *node {
		t, _ := (&reader{file: l.native.file, dir: l.native.dir, env: l.native.env, unset: map[string]bool{}}).translate(l.doc, settings, true)
		// With this key, it is not taken for another tool's again.
		first := new(node).with("lifecycle", entry{value: textNode(string(w.Lifecycle))})
		return first.overlaid(cmp.Or(t.tree, first), "")
	}
	base := native(l.profiles.base)
	tree, all := base, (*node)(nil)
	for _, name := range l.profiles.names {
		all = all.withEntry(entry{key: name, value: native(l.profiles.settings(name)).changesFrom(base)})
	}
	if active := l.profiles.active; active != "" {
		tree = tree.with("profile", entry{value: textNode(active)})
	}
	m.Text = strings.TrimSpace(fence+"\n"+tree.with("profiles", entry{value: all}).block("")+fence+"\n"+l.native.prompt) + "\n"
	src.Text = m.Text
	if _, err := load(src); err != nil {
		return nil, fmt.Errorf("its native form would not load: %w", err)
	}
	return m, nil
}
