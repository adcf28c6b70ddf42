package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"podium/internal/proc"
)

// toolchain is a folder or file outside the system that programs on PATH need.
type toolchain struct {
	root string
	// grants cover root, less its credentials.
	grants []string
}

// toolchainMarks tell an installation, whose bin needs its siblings, from a
// folder that merely has a bin.
var toolchainMarks = []string{"lib", "libexec", "pkg/tool", "versions", "installs", "tools/image", "codex-resources"}

// credentialPatterns match, from a toolchain's root, what may hold a login.
var credentialPatterns = []string{
	"credentials*", "auth.json", "*token*", "id_*", "*.pem", "*.key", "*.env", ".env*", ".git", ".netrc", ".npmrc", "etc/npmrc", ".condarc", ".pypirc", "pip.conf", "config/*.key",
}

// companions are what a version manager's shims need, which PATH does not lead to:
// each is a variable, or else a path in the home.
var companions = []struct{ variable, inHome string }{
	{"RUSTUP_HOME", ".rustup"},
	{"GOROOT", ""},
	{"JAVA_HOME", ""},
	{"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"},
	{"", ".local/lib"}, // pip install --user
	{"", ".tool-versions"},
}

func (s *Site) findToolchains() {
	for _, dir := range filepath.SplitList(s.Host.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		// The big system folders link only into the system.
		if actual := resolved(dir); actual == "/usr/bin" || actual == "/usr/sbin" {
			continue
		}
		root := s.rootOfBin(dir)
		if root == filepath.Clean(dir) {
			s.plainBins = append(s.plainBins, resolved(dir))
		}
		s.addToolchain(root)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink != 0 {
				s.addToolchain(s.rootOfProgram(filepath.Join(dir, entry.Name())))
			}
		}
	}
	for _, companion := range companions {
		if dir := s.Host.Getenv(companion.variable); filepath.IsAbs(dir) {
			s.addToolchain(dir)
		} else if companion.inHome != "" && s.Host.Home != "" {
			s.addToolchain(filepath.Join(s.Host.Home, companion.inHome))
		}
	}
	for _, name := range certificateVariables {
		if path := s.Host.Getenv(name); filepath.IsAbs(path) {
			s.addToolchain(path)
		}
	}
}

func (s *Site) addToolchain(root string) {
	if root == "" || slices.ContainsFunc(s.toolchains, func(t toolchain) bool { return proc.Within(root, t.root) && covered(resolved(root), t.grants) }) {
		return
	}
	grants := s.grantsFor(root)
	if len(grants) == 0 {
		return
	}
	s.toolchains = append(s.toolchains, toolchain{root: root, grants: grants})
	// A virtual environment runs on the Python that it was made from.
	config, _ := os.ReadFile(filepath.Join(root, "pyvenv.cfg"))
	for line := range strings.Lines(string(config)) {
		if dir, ok := strings.CutPrefix(strings.TrimSpace(line), "home = "); ok {
			s.addToolchain(s.rootOfBin(dir))
		}
	}
}

func (s *Site) grantsFor(root string) []string {
	actual := resolved(root)
	if _, err := os.Stat(actual); err != nil || covered(actual, s.system) || proc.Within(actual, resolved(s.UserState)) {
		return nil
	}
	if s.holdsPrivate(actual) || slices.Contains(s.plainBins, actual) && proc.Within(actual, resolved(s.Host.Home)) {
		// People keep all sorts of things beside their scripts: only the programs, then.
		entries, _ := os.ReadDir(actual)
		var programs []string
		for _, entry := range entries {
			info, err := entry.Info()
			if err != nil || strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			if info.Mode().IsRegular() && info.Mode()&0o111 != 0 || info.IsDir() && !s.holdsPrivate(actual) {
				programs = append(programs, filepath.Join(actual, entry.Name()))
			}
		}
		return programs
	}
	var credentials []string
	if filepath.Base(actual) != "node_modules" && filepath.Base(actual) != "certs" {
		for _, pattern := range credentialPatterns {
			matches, _ := fs.Glob(os.DirFS(actual), pattern)
			for _, match := range matches {
				credentials = append(credentials, filepath.Join(actual, match))
			}
		}
	}
	return proc.Around(actual, credentials)
}

func (s *Site) holdsPrivate(dir string) bool {
	return slices.ContainsFunc(s.private, func(private string) bool { return proc.Within(private, dir) })
}

// rootOfBin returns the installation that a folder of programs belongs to, or the folder itself.
func (s *Site) rootOfBin(dir string) string {
	dir = filepath.Clean(dir)
	if before, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
		return before + "/node_modules"
	}
	parent := filepath.Dir(dir)
	// ~/.local has a lib, and also everything that applications store.
	if !slices.Contains([]string{"bin", "sbin", "shims", "condabin", "libexec"}, filepath.Base(dir)) || filepath.Base(parent) == ".local" || s.holdsPrivate(resolved(parent)) {
		return dir
	}
	for _, mark := range toolchainMarks {
		if _, err := os.Stat(filepath.Join(parent, mark)); err == nil {
			return parent
		}
	}
	return dir
}

// rootOfProgram returns the installation that a program belongs to, or its file alone.
func (s *Site) rootOfProgram(program string) string {
	actual := resolved(program)
	if info, err := os.Stat(actual); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	if root := s.rootOfBin(filepath.Dir(actual)); root != filepath.Dir(actual) {
		return root
	}
	return actual
}

func (s *Site) programGrants(program string) []string {
	if root := s.rootOfProgram(program); root != "" {
		return s.grantsFor(root)
	}
	return nil
}
