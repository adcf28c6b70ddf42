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
