package workflow

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Detect guesses a project's set-up commands and checks from the files at its
// top. A test target in make or just stands for the checks of every language.
func Detect(dir string) (setup, checks []string) {
	p := project(dir)
	for _, detect := range []func() (string, string){p.golang, p.node, p.python, p.rust} {
		install, check := detect()
		if install != "" {
			setup = append(setup, install)
		}
		if check != "" {
			checks = append(checks, check)
		}
	}
	if check := p.ownCheck(); check != "" {
		checks = []string{check}
	}
	return setup, checks
}

// project is a folder to guess about. A file that cannot be read counts as absent.
type project string

func (p project) has(name string) bool {
	_, err := os.Stat(filepath.Join(string(p), name))
	return err == nil
}

func (p project) read(name string) string {
	text, err := readText(filepath.Join(string(p), name))
	if err != nil {
		return ""
	}
	return text
}

// hasLock passes over an ignored lock file, which a workspace would not have.
func (p project) hasLock(name string) bool {
	return p.has(name) && !slices.ContainsFunc(strings.Fields(p.read(".gitignore")), func(pattern string) bool {
		matched, err := filepath.Match(strings.TrimPrefix(pattern, "/"), name)
		return err == nil && matched
	})
}

func (p project) ownCheck() string {
	for _, runner := range []struct {
		program string
		files   []string
		defines func(head, target string) bool
	}{
		{"make", []string{"GNUmakefile", "makefile", "Makefile"}, func(head, target string) bool {
			return !strings.Contains(head, "=") && slices.Contains(strings.Fields(head), target)
		}},
		{"just", []string{"justfile", "Justfile", ".justfile"}, isJustRecipe},
	} {
		i := slices.IndexFunc(runner.files, p.has)
		if i < 0 {
			continue
		}
		heads := ruleHeads(p.read(runner.files[i]))
		for _, target := range []string{"test", "check"} {
			if slices.ContainsFunc(heads, func(head string) bool { return runner.defines(head, target) }) {
				return runner.program + " " + target
			}
		}
	}
	return ""
}

// ruleHeads returns what stands before the colon of each rule in a makefile or justfile.
func ruleHeads(text string) []string {
	var heads []string
	for line := range strings.Lines(text) {
		head, rest, found := strings.Cut(line, ":")
		assignment := strings.HasPrefix(strings.TrimLeft(rest, ":"), "=")
		if found && !assignment && !strings.ContainsAny(line[:1], " \t#") {
			heads = append(heads, head)
		}
	}
	return heads
}

// isJustRecipe wants a recipe that runs with no argument.
func isJustRecipe(head, name string) bool {
	words := strings.Fields(strings.TrimPrefix(head, "@"))
	return len(words) > 0 && words[0] == name && (len(words) == 1 || strings.HasPrefix(words[1], "*") || strings.Contains(words[1], "="))
}

func (p project) golang() (setup, check string) {
	if !p.has("go.mod") {
		return "", ""
	}
	if p.has("go.sum") && !p.has("vendor") {
		setup = "go mod download"
	}
	return setup, "go test ./..."
}

func (p project) node() (setup, check string) {
	var manifest struct {
		Scripts         map[string]json.RawMessage `json:"scripts"`
		Dependencies    map[string]json.RawMessage `json:"dependencies"`
		DevDependencies map[string]json.RawMessage `json:"devDependencies"`
		Workspaces      json.RawMessage            `json:"workspaces"`
	}
	if json.Unmarshal([]byte(p.read("package.json")), &manifest) != nil {
		return "", ""
	}
	switch {
	case p.hasLock("pnpm-lock.yaml"):
		setup, check = "pnpm install --frozen-lockfile", "pnpm test"
	case p.hasLock("yarn.lock") && p.has(".yarnrc.yml"):
		setup, check = "yarn install --immutable", "yarn test"
	case p.hasLock("yarn.lock"):
		setup, check = "yarn install --frozen-lockfile", "yarn test"
	case p.hasLock("bun.lock"), p.hasLock("bun.lockb"):
		// `bun test` would run Bun's own test runner and not the script.
		setup, check = "bun install --frozen-lockfile", "bun run test"
	case p.hasLock("package-lock.json"), p.hasLock("npm-shrinkwrap.json"):
		setup, check = "npm ci", "npm test"
	case len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.Workspaces) > 0:
		// A new lock file would show up in every issue's change.
		setup, check = "npm install --no-package-lock", "npm test"
	default:
		check = "npm test"
	}
	if script := strings.Trim(string(manifest.Scripts["test"]), `" `); script == "" || strings.Contains(script, "no test specified") {
		check = ""
	}
	return setup, check
}

func (p project) python() (setup, check string) {
	interpreter := "python3"
	switch {
	case p.hasLock("uv.lock"):
		setup, interpreter = "uv sync --frozen", "uv run --frozen python"
	case p.hasLock("poetry.lock"):
		setup, interpreter = "poetry install --no-interaction", "poetry run python"
	}
	if module := p.pythonTestModule(); module != "" {
		check = interpreter + " -m " + module
	}
	return setup, check
}

func (p project) pythonTestModule() string {
	if slices.ContainsFunc([]string{"pytest.ini", "conftest.py", "tests/conftest.py"}, p.has) {
		return "pytest"
	}
	for _, name := range []string{"pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"} {
		if strings.Contains(p.read(name), "pytest") {
			return "pytest"
		}
	}
	for _, dir := range []string{".", "tests", "test"} {
		files, err := fs.Glob(os.DirFS(string(p)), filepath.Join(dir, "test_*.py"))
		switch {
		case err != nil || len(files) == 0:
		case !strings.Contains(p.read(files[0]), "TestCase"):
			return "pytest"
		case dir == "." || p.has(dir+"/__init__.py"):
			return "unittest discover"
		default:
			// Discovery does not enter a folder that is no package.
			return "unittest discover -s " + dir
		}
	}
	return ""
}

func (p project) rust() (setup, check string) {
	switch {
	case !p.has("Cargo.toml"):
		return "", ""
	case p.hasLock("Cargo.lock"):
		return "cargo fetch --locked", "cargo test"
	}
	return "", "cargo test"
}
