package channel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"podium/internal/model"
	"podium/internal/proc"
)

// The sizes, in bytes, at which a context file is skipped or warned of, and all of them together.
const (
	maxContextFile   = 1_000_000
	largeContextFile = 200_000
	largeContext     = 500_000
)

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), model.MaxMessage))
	return strings.ReplaceAll(string(text), "\r\n", "\n"), err
}

// firstFile reads the first of some names that is in one of some folders.
func firstFile(dirs []string, names ...string) (path, text string) {
	for _, dir := range dirs {
		for _, name := range names {
			if text, err := readText(filepath.Join(dir, name)); err == nil {
				return filepath.Join(dir, name), text
			}
		}
	}
	return "", ""
}

// role is a role file: settings between two --- lines, and then a prompt.
type role struct{ name, provider, model, prompt string }

func loadRole(roots []string, name string) (role, error) {
	if name == "" {
		return role{}, nil
	}
	if err := RequireName("agent", name); err != nil {
		return role{}, err
	}
	var names []string
	for _, dir := range []string{".podium/agents/", ".trellis/agents/"} {
		names = append(names, dir+name+".md", dir+name+"/AGENT.md")
	}
	path, text := firstFile(roots, names...)
	if path == "" {
		return role{}, model.Errorf(model.CodeNotFound, "Agent '%s' not found; write %s in %s", name, names[0], roots[0])
	}
	parsed, ok := parseRole(text)
	if !ok {
		return role{}, model.Errorf(model.CodeInvalid, "%s must start with its settings between two lines of ---", path)
	}
	if RequireName("worker", parsed.name) != nil {
		parsed.name = name
	}
	return parsed, nil
}

// parseRole goes line by line, because real role files have descriptions that are not valid YAML.
func parseRole(text string) (parsed role, ok bool) {
	lines := strings.Split(strings.TrimLeft(text, " \t\n"), "\n")
	isFence := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	end := 1 + slices.IndexFunc(lines[1:], isFence)
	if !isFence(lines[0]) || end == 0 {
		return role{}, false
	}
	for n := 1; n < end; n++ {
		key, value, _ := strings.Cut(lines[n], ":")
		value, _, _ = strings.Cut(value, " #")
		if strings.Trim(value, " \t|>-") == "" && strings.HasPrefix(lines[n+1], " ") {
			value = lines[n+1] // It is an indented block.
		}
		switch value = strings.Trim(strings.TrimSpace(value), `"'`); strings.ToLower(strings.TrimRight(key, " ")) {
		case "name":
			parsed.name = value
		case "provider":
			parsed.provider = value
		case "model":
			parsed.model = value
		}
	}
	parsed.prompt = strings.TrimSpace(strings.Join(lines[end+1:], "\n"))
	return parsed, true
}

// contextFiles gathers the files that go into a worker's first prompt.
type contextFiles struct {
	cwd     string
	trusted []string

	paths, manifests, blocks, warnings []string
	size                               int
}

func (f *contextFiles) warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

func (f *contextFiles) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(f.cwd, path)
}

// relative names a file from the worker's folder, if it is in there.
func (f *contextFiles) relative(path string) string {
	if name, err := filepath.Rel(f.cwd, f.absolute(path)); err == nil && filepath.IsLocal(name) {
		return name
	}
	return filepath.Clean(path)
}

// expand takes brackets and braces as they stand, as in app/[id]/*.tsx, and as a pattern only if that finds nothing.
func (f *contextFiles) expand(glob string) (matches []string) {
	literal := strings.NewReplacer("[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(glob)
	for _, reading := range slices.Compact([]string{literal, glob}) {
		base, pattern := doublestar.SplitPattern(reading)
		found, _ := doublestar.Glob(os.DirFS(f.absolute(base)), pattern, doublestar.WithNoFollow()) // A bad pattern matches nothing.
		for _, match := range found {
			matches = append(matches, filepath.Join(base, match))
		}
		if len(matches) > 0 {
			break
		}
	}
	return matches
}

func (f *contextFiles) load(globs, manifests []string) error {
	for _, glob := range globs {
		matches := f.expand(glob)
		if len(matches) == 0 {
			f.warn("--file %s matches nothing", glob)
		}
		for _, match := range matches {
			if err := f.add(match, ""); err != nil {
				return err
			}
		}
	}
	for _, manifest := range manifests {
		if err := f.loadManifest(manifest); err != nil {
			return err
		}
	}
	if f.size >= largeContext {
		f.warn("the context files come to %d bytes, which the model reads on every request", f.size)
	}
	return nil
}

func (f *contextFiles) loadManifest(manifest string) error {
	text, err := readText(f.absolute(manifest))
	if err != nil {
		f.warn("--jsonl: %v", err)
		return nil
	}
	f.manifests = append(f.manifests, f.relative(manifest))
	for n, line := range strings.Split(text, "\n") {
		var entry struct {
			File, Reason string
			Example      json.RawMessage `json:"_example"`
		}
		if strings.TrimSpace(line) == "" {
			continue
		}
		if json.Unmarshal([]byte(line), &entry) != nil {
			f.warn("%s:%d is not valid JSON, and is skipped", manifest, n+1)
		} else if entry.File != "" && entry.Example == nil {
			if err := f.add(entry.File, entry.Reason); err != nil {
				return err
			}
		}
	}
	return nil
}

// add refuses a file outside the worker's folder: the host reads it, so the sandbox would not.
func (f *contextFiles) add(name, reason string) error {
	name = f.relative(name)
	path, err := filepath.EvalSymlinks(f.absolute(name))
	info, statErr := os.Stat(path)
	if err = cmp.Or(err, statErr); err != nil {
		f.warn("%s is skipped: %v", name, err)
		return nil
	}
	if !slices.ContainsFunc(append([]string{"."}, f.trusted...), func(dir string) bool {
		actual, err := filepath.EvalSymlinks(f.absolute(dir))
		return err == nil && proc.Within(path, actual)
	}) {
		return model.Errorf(model.CodeInvalid, "%s is outside %s; copy it in, or list its folder under channel.trusted_context_dirs in .trellis/config.yaml", name, f.cwd)
	}
	switch size := info.Size(); {
	case !info.Mode().IsRegular(), slices.Contains(f.paths, name):
		return nil
	case size > maxContextFile:
		f.warn("%s is skipped: it has %d bytes, and the limit is %d", name, size, maxContextFile)
		return nil
	case size >= largeContextFile:
		f.warn("%s is large: %d bytes", name, size)
	}
	text, err := readText(path)
	if err != nil {
		return err
	}
	if f.size += len(text); f.size > model.MaxMessage {
		return model.Errorf(model.CodeTooLarge, "the context files are past the limit of 4 MiB, at %s; name fewer, since the worker can read the rest itself", name)
	}
	heading := "# Context: " + name + "\n"
	if reason != "" {
		heading += "# Reason: " + reason + "\n"
	}
	f.paths, f.blocks = append(f.paths, name), append(f.blocks, heading+"\n"+text)
	return nil
}

func briefing(spec WorkerSpec, rolePrompt string, files []string) string {
	text := fmt.Sprintf("You are the worker %[1]s on the channel %[2]s. Each message that you get was sent to you there, and what you say is posted there. "+
		"To address someone yourself, run `podium channel send %[2]s --as %[1]s --to NAME TEXT`; `podium channel messages %[2]s` shows what was said.", spec.Name, spec.Channel)
	if rolePrompt != "" {
		text += "\n\n# AGENT ROLE\n\n" + rolePrompt
	}
	if len(files) > 0 {
		text += "\n\n# CONTEXT FILES\n\n" + strings.Join(files, "\n\n---\n\n")
	}
	return text
}
