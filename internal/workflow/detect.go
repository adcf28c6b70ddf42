package workflow

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Detection is a guess at a project's commands.
type Detection struct {
	Setup, Checks []string
	// Doubts say what was left out, because the files disagree.
	Doubts []string
}

// Detect guesses a project's set-up commands and checks from the files at its
// top. A test target in make or just stands for the checks of every language.
func Detect(dir string) (setup, checks []string) {
	found := detect(project(dir), false)
	return found.Setup, found.Checks
}

// DetectAll is Detect for a person who will see the result. It takes longer: it also
// looks for projects in the folders beneath, and for linters and builds.
func DetectAll(dir string) Detection { return detect(project(dir), true) }

// guess is one language's commands in one folder.
type guess struct {
	setup, check, doubt string
	// before are the checks that come before the tests.
	before []string
	// whole says that the commands cover the folders beneath.
	whole bool
}

func detect(top project, thorough bool) (found Detection) {
	var folders []string
	if thorough {
		folders = top.folders()
	}
	for _, language := range []func(project) guess{project.golang, project.node, project.python, project.rust} {
		var covered []string
		for _, folder := range append([]string{"."}, folders...) {
			if slices.ContainsFunc(covered, func(above string) bool { return above == "." || strings.HasPrefix(folder, above+"/") }) {
				continue
			}
			g := language(project(filepath.Join(string(top), folder)))
			if g.whole {
				covered = append(covered, folder)
			}
			found.add(folder, g, thorough)
		}
	}
	if own := top.ownCheck(); own.check != "" {
		found.Checks = nil
		found.add(".", own, thorough)
	} else {
		found.add(".", guess{doubt: own.doubt}, thorough)
	}
	return found
}

func (d *Detection) add(folder string, g guess, thorough bool) {
	into := func(list *[]string, commands ...string) {
		for _, command := range commands {
			if command != "" && folder != "." {
				command = "cd " + folder + " && " + command
			}
			if command != "" {
				*list = append(*list, command)
			}
		}
	}
	if into(&d.Setup, g.setup); thorough {
		into(&d.Checks, g.before...)
	}
	if into(&d.Checks, g.check); g.doubt != "" && folder != "." {
		d.Doubts = append(d.Doubts, "in "+folder+", "+g.doubt)
	} else if g.doubt != "" {
		d.Doubts = append(d.Doubts, g.doubt)
	}
}

// notProjects are folders whose manifests are somebody else's, or only for show.
var notProjects = []string{"node_modules", "vendor", "third_party", "target", "dist", "build", "venv", "testdata", "fixtures", "examples", "example", "docs", "test", "tests"}

// folders lists those, one and two levels down, that have a manifest and a name that needs no quoting.
func (p project) folders() (found []string) {
	for _, pattern := range []string{"*/", "*/*/"} {
		for _, manifest := range []string{"go.mod", "package.json", "pyproject.toml", "requirements.txt", "Cargo.toml"} {
			files, _ := fs.Glob(os.DirFS(string(p)), pattern+manifest)
			for _, file := range files {
				folder := filepath.Dir(file)
				if !slices.ContainsFunc(strings.Split(folder, "/"), func(name string) bool {
					odd := strings.ContainsAny(name[:1], ".-_") || strings.ContainsFunc(name, func(r rune) bool { return !isNameCharacter(r) && r != '-' && r != '.' })
					return odd || slices.Contains(notProjects, name) || p.ignores(name)
				}) {
					found = append(found, folder)
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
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
func (p project) hasLock(name string) bool { return p.has(name) && !p.ignores(name) }

func (p project) ignores(name string) bool {
	return slices.ContainsFunc(strings.Fields(p.read(".gitignore")), func(pattern string) bool {
		matched, err := filepath.Match(strings.Trim(pattern, "/"), name)
		return err == nil && matched
	})
}

func (p project) ownCheck() (g guess) {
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
		defines := func(target string) bool {
			return slices.ContainsFunc(heads, func(head string) bool { return runner.defines(head, target) })
		}
		targets := []string{"test", "check"}
		at := slices.IndexFunc(targets, defines)
		if at < 0 {
			continue
		}
		check := runner.program + " " + targets[at]
		if g.check != "" {
			return guess{doubt: "there are both `" + g.check + "` and `" + check + "`, so neither is used"}
		}
		if g.check = check; defines("lint") {
			g.before = []string{runner.program + " lint"}
		}
	}
	return g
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

func (p project) golang() (g guess) {
	switch {
	case p.hasLock("go.work"):
		// ./... stops at the edge of a module, and the top need not be one.
		return guess{check: "go test $(go list -m -f '{{.Dir}}/...')", whole: true}
	case !p.has("go.mod"):
		return g
	case p.has("go.sum") && !p.has("vendor"):
		g.setup = "go mod download"
	}
	g.check = "go test ./..."
	return g
}

// nodeManager is a package manager for Node.
type nodeManager struct {
	name  string
	locks []string
	// install keeps to the lock file, and each runs a script in every package of a monorepo.
	install, each string
}

var nodeManagers = []nodeManager{
	{"pnpm", []string{"pnpm-lock.yaml"}, "pnpm install --frozen-lockfile", "pnpm --recursive --if-present run test"},
	{"yarn", []string{"yarn.lock"}, "yarn install --frozen-lockfile", "yarn workspaces run test"},
	{"bun", []string{"bun.lock", "bun.lockb"}, "bun install --frozen-lockfile", "bun run --filter '*' test"},
	{"npm", []string{"package-lock.json", "npm-shrinkwrap.json"}, "npm ci", "npm test --workspaces --if-present"},
}

type nodeManifest struct {
	Scripts         map[string]json.RawMessage `json:"scripts"`
	Dependencies    map[string]json.RawMessage `json:"dependencies"`
	DevDependencies map[string]json.RawMessage `json:"devDependencies"`
	Workspaces      json.RawMessage            `json:"workspaces"`
	PackageManager  string                     `json:"packageManager"`
}

func (p project) manifest() (m nodeManifest, ok bool) {
	err := json.Unmarshal([]byte(p.read("package.json")), &m)
	return m, err == nil
}

func (m nodeManifest) runs(name string) bool {
	script := strings.Trim(string(m.Scripts[name]), `" `)
	return script != "" && !strings.Contains(script, "no test specified")
}

func (p project) node() (g guess) {
	manifest, ok := p.manifest()
	if !ok {
		return g
	}
	monorepo := len(manifest.Workspaces) > 0 || p.has("pnpm-workspace.yaml")
	locked := slices.DeleteFunc(slices.Clone(nodeManagers), func(m nodeManager) bool { return !slices.ContainsFunc(m.locks, p.hasLock) })
	if named := slices.IndexFunc(locked, func(m nodeManager) bool { return strings.HasPrefix(manifest.PackageManager, m.name+"@") }); named >= 0 {
		locked = locked[named : named+1]
	}
	manager := nodeManagers[len(nodeManagers)-1]
	switch {
	case len(locked) > 1:
		return guess{doubt: "there are lock files of both " + locked[0].name + " and " + locked[1].name + "; remove one, or set packageManager in package.json", whole: monorepo}
	case len(locked) == 1:
		if manager = locked[0]; manager.name == "yarn" && p.has(".yarnrc.yml") {
			manager.install, manager.each = "yarn install --immutable", "yarn workspaces foreach --all run test"
		}
		g.setup = manager.install
	case len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.Workspaces) > 0:
		// A new lock file would show up in every issue's change.
		g.setup = "npm install --no-package-lock"
	}
	for _, script := range []string{"lint", "typecheck", "build"} {
		if manifest.runs(script) {
			g.before = append(g.before, manager.name+" run "+script)
		}
	}
	switch g.whole = monorepo; {
	case manifest.runs("test") && manager.name == "bun":
		g.check = "bun run test" // `bun test` would run Bun's own test runner and not the script.
	case manifest.runs("test"):
		g.check = manager.name + " test"
	case monorepo && slices.ContainsFunc(p.folders(), func(folder string) bool {
		member, _ := project(filepath.Join(string(p), folder)).manifest()
		return member.runs("test")
	}):
		g.check = manager.each
	}
	return g
}

// pipInstall fills the user's site of the private home, so the system's packages are in no danger.
// A virtual environment has no such site, and is taken as the person has filled it.
const pipInstall = "python3 -c 'import sys; sys.exit(sys.prefix == sys.base_prefix)' || PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --quiet --user"

func (p project) python() (g guess) {
	interpreter := "python3"
	switch uv, poetry := p.hasLock("uv.lock"), p.hasLock("poetry.lock"); {
	case uv && poetry:
		return guess{doubt: "there are lock files of both uv and Poetry; remove one", whole: true}
	case uv:
		g.setup, interpreter = "uv sync --frozen", "uv run --frozen python"
	case poetry:
		g.setup, interpreter = "poetry install --no-interaction", "poetry run python"
	}
	if module := p.pythonTestModule(); module != "" {
		g.check, g.whole = interpreter+" -m "+module, module == "pytest"
	}
	for _, file := range []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt"} {
		if interpreter == "python3" && g.check != "" && strings.TrimSpace(p.read(file)) != "" {
			g.setup = cmp.Or(g.setup, pipInstall) + " -r " + file
		}
	}
	return g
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

func (p project) rust() (g guess) {
	if !p.has("Cargo.toml") {
		return g
	}
	if g.check = "cargo test"; strings.Contains(p.read("Cargo.toml"), "[workspace]") {
		g.check, g.whole = "cargo test --workspace", true
	}
	if p.hasLock("Cargo.lock") {
		g.setup = "cargo fetch --locked"
	}
	return g
}
