package workflow

import (
	"strings"
	"testing"
)

func TestDetect(t *testing.T) {
	const (
		manifest = `{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}`
		testCase = "class T(unittest.TestCase): pass"
	)
	for name, c := range map[string]struct {
		files         files
		setup, checks string
	}{
		"nothing":           {nil, "", ""},
		"go":                {files{"go.mod": "", "go.sum": ""}, "go mod download", "go test ./..."},
		"npm":               {files{"package.json": manifest, "package-lock.json": ""}, "npm ci", "npm test"},
		"npm, no lock":      {files{"package.json": manifest}, "npm install --no-package-lock", "npm test"},
		"npm, lock ignored": {files{"package.json": manifest, "package-lock.json": "", ".gitignore": "/package-lock.json\n"}, "npm install --no-package-lock", "npm test"},
		"npm placeholder":   {files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "", ""},
		"pnpm":              {files{"package.json": manifest, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm test"},
		"yarn 1":            {files{"package.json": manifest, "yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"},
		"yarn 2":            {files{"package.json": manifest, "yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable", "yarn test"},
		"bun":               {files{"package.json": manifest, "bun.lock": ""}, "bun install --frozen-lockfile", "bun run test"},
		"uv":                {files{"uv.lock": "", "pyproject.toml": "[tool.pytest]"}, "uv sync --frozen", "uv run --frozen python -m pytest"},
		"poetry":            {files{"poetry.lock": "", "tests/test_a.py": "def test_a(): pass"}, "poetry install --no-interaction", "poetry run python -m pytest"},
		"unittest":          {files{"test_a.py": testCase}, "", "python3 -m unittest discover"},
		"unittest, folder":  {files{"tests/test_a.py": testCase}, "", "python3 -m unittest discover -s tests"},
		"python, no tests":  {files{"pyproject.toml": ""}, "", ""},
		"requirements":      {files{"requirements.txt": "flask", "requirements-dev.txt": "pytest"}, pipInstall + " -r requirements.txt -r requirements-dev.txt", "python3 -m pytest"},
		"rust":              {files{"Cargo.toml": "", "Cargo.lock": ""}, "cargo fetch --locked", "cargo test"},
		"two languages":     {files{"go.mod": "", "Cargo.toml": ""}, "", "go test ./...; cargo test"},
		"make first":        {files{"go.mod": "", "go.sum": "", "Makefile": "check:\nlint test: build\n\tx\n"}, "go mod download", "make test"},
		"make check":        {files{"Makefile": "check:\r\n\tx\r\n"}, "", "make check"},
		"make, no target":   {files{"Makefile": ".PHONY: test\ntest := 1\nX = test a:b\n# test:\nall:\n\techo test: x\n"}, "", ""},
		"just":              {files{"justfile": "@test *args:\n  x\n"}, "", "just test"},
		"just, argument":    {files{"justfile": "test name:\n  x\nrun test:\n  x\n"}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			setup, checks := Detect(newProject(t, c.files))
			wantEqual(t, []string{c.setup, c.checks}, []string{strings.Join(setup, "; "), strings.Join(checks, "; ")})
		})
	}
}

func TestDetectAll(t *testing.T) {
	const tested = `{"scripts": {"test": "x"}}`
	for name, c := range map[string]struct {
		files                 files
		setup, checks, doubts string
	}{
		"lint and build": {files{"package.json": `{"scripts": {"test": "x", "build": "x", "lint": "x"}}`}, "", "npm run lint; npm run build; npm test", ""},
		"make lint":      {files{"go.mod": "", "Makefile": "lint:\ntest:\n"}, "", "make lint; make test", ""},
		"two locks": {
			files{"package.json": tested, "yarn.lock": "", "package-lock.json": ""},
			"", "", "there are lock files of both yarn and npm; remove one, or set packageManager in package.json",
		},
		"two locks, one named": {files{"package.json": `{"packageManager": "npm@10", "scripts": {"test": "x"}}`, "yarn.lock": "", "package-lock.json": ""}, "npm ci", "npm test", ""},
		"uv and poetry":        {files{"api/pyproject.toml": "pytest", "api/uv.lock": "", "api/poetry.lock": ""}, "", "", "in api, there are lock files of both uv and Poetry; remove one"},
		"make and just":        {files{"go.mod": "", "Makefile": "test:\n", "justfile": "check:\n"}, "", "go test ./...", "there are both `make test` and `just check`, so neither is used"},
		"npm workspaces": {
			files{"package.json": `{"workspaces": ["packages/*"]}`, "package-lock.json": "", "packages/a/package.json": tested},
			"npm ci", "npm test --workspaces --if-present", "",
		},
		"workspaces with no tests": {files{"package.json": "{}", "pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "a/package.json": "{}"}, "pnpm install --frozen-lockfile", "", ""},
		"go.work":                  {files{"go.work": "", "a/go.mod": "", "b/go.mod": ""}, "", "go test $(go list -m -f '{{.Dir}}/...')", ""},
		"cargo workspace":          {files{"Cargo.toml": "[workspace]", "crates/a/Cargo.toml": ""}, "", "cargo test --workspace", ""},
		"side by side": {
			files{"services/api/go.mod": "", "web/package.json": tested, "web/package-lock.json": ""},
			"cd web && npm ci", "cd services/api && go test ./...; cd web && npm test", "",
		},
		"not its own": {files{".gitignore": "out/\n", "out/go.mod": "", "node_modules/a/package.json": tested, "examples/go.mod": "", "a;b/go.mod": ""}, "", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			found := DetectAll(newProject(t, c.files))
			wantEqual(t, []string{c.setup, c.checks, c.doubts}, []string{strings.Join(found.Setup, "; "), strings.Join(found.Checks, "; "), strings.Join(found.Doubts, "; ")})
		})
	}
}
