package sandbox

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"podium/internal/secret"
	"podium/internal/workflow"
)

// certificateVariables name files that must be readable for TLS to work.
var certificateVariables = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
}

// basicVariables say how to find and run tools. One that holds a password is left out.
var basicVariables = slices.Concat(certificateVariables, []string{
	"PATH", "LANG", "LANGUAGE", "TZ", "TERM", "USER", "LOGNAME", "SHELL", "CI", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "CC", "CXX", "SDKROOT", "DEVELOPER_DIR",
	"GOROOT", "GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "CGO_ENABLED",
	"NPM_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY", "NVM_DIR", "VOLTA_HOME", "PYENV_ROOT", "PYENV_VERSION", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_INDEX_URL", "UV_DEFAULT_INDEX",
	"UV_PYTHON_INSTALL_DIR", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RBENV_ROOT", "ASDF_DIR", "ASDF_DATA_DIR", "JAVA_HOME",
})

// proxyVariables pass even with a password: without them the agent has no model.
var proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}

// caches maps the variables of build tools to folders in Podium's own cache.
var caches = [][2]string{
	{"XDG_CACHE_HOME", "xdg"}, {"GOCACHE", "go-build"}, {"GOMODCACHE", "go-mod"}, {"npm_config_cache", "npm"},
	{"PNPM_HOME", "pnpm"}, {"YARN_CACHE_FOLDER", "yarn"}, {"PIP_CACHE_DIR", "pip"}, {"UV_CACHE_DIR", "uv"}, {"CARGO_HOME", "cargo"},
}

// Cache is the folder of build caches that the project's runs share.
func (p Places) Cache() string { return filepath.Join(p.State, "cache") }

func (s *Site) basicEnv() []string {
	var env []string
	// `go env -w` settings live in the real home.
	if dir, err := os.UserConfigDir(); err == nil {
		settings, _ := os.ReadFile(filepath.Join(dir, "go", "env"))
		env = basicsIn(strings.Split(string(settings), "\n"))
	}
	env = append(env, basicsIn(s.Host.Environ)...)
	// Host tools are served on loopback.
	direct := strings.Trim(s.Host.Getenv("NO_PROXY")+","+s.Host.Getenv("no_proxy"), ",")
	direct = strings.TrimPrefix(direct+",127.0.0.1,localhost", ",")
	env = append(env, "NO_PROXY="+direct, "no_proxy="+direct, "GIT_TERMINAL_PROMPT=0")
	return env
}

func basicsIn(pairs []string) []string {
	return slices.DeleteFunc(slices.Clone(pairs), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		upper := strings.ToUpper(name)
		basic := slices.Contains(basicVariables, upper) || strings.HasPrefix(name, "LC_")
		return !slices.Contains(proxyVariables, upper) && (!basic || secret.Is(name, value))
	})
}

// registrySettings are the files in the home that say where packages come from.
var registrySettings = []string{".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".cargo/config.toml"}

// carryRegistries grants each such file, or if it holds a credential, gives private homes
// a copy without it. With neither, a private package would be looked for in a public registry.
func (s *Site) carryRegistries() {
	s.censored = map[string]string{}
	for _, name := range registrySettings {
		path := filepath.Join(s.Host.Home, name)
		text, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		lines := strings.Split(string(text), "\n")
		harmless := slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
			key, value, _ := strings.Cut(line, "=")
			return secret.Is(strings.TrimSpace(key), value) || secret.Is("", key)
		})
		if len(harmless) == len(lines) {
			s.addToolchain(path)
		} else {
			s.censored[name] = strings.Join(harmless, "\n")
		}
	}
}

// Withheld says which of the person's registry settings runs do not get, and what would pass them on.
func (s *Site) Withheld(wf *workflow.Workflow) (notes []string) {
	for _, name := range slices.Sorted(maps.Keys(s.censored)) {
		if !covered(filepath.Join(s.Host.Home, name), wf.Sandbox.Readable) {
			notes = append(notes, "runs get ~/"+name+" without its credentials; add it to sandbox.readable if they need them")
		}
	}
	for _, pair := range s.Host.Environ {
		name, value, _ := strings.Cut(pair, "=")
		if slices.Contains(basicVariables, strings.ToUpper(name)) && secret.Is(name, value) && !slices.Contains(wf.Agent.Env, name) {
			notes = append(notes, "runs do not get "+name+", which holds a credential; add it to agent.env if they need it")
		}
	}
	for _, name := range wf.Agent.Env {
		if named := s.lookUp([]string{name}, wf.DotEnv); len(named) > 0 && len(s.withoutToken(wf, named)) == 0 {
			notes = append(notes, "runs do not get "+name+", which holds the tracker's token or is the GitHub App's; agents reach the tracker through Podium's tools")
		}
	}
	return notes
}

// hostOnly are the credentials that even a standalone project's .env does not pass on.
var hostOnly = []string{"GITHUB_", "GH_", "LINEAR_", "SYMPHONY_GITHUB_", "PODIUM_", "DATABASE_URL"}

func isHostOnly(name string) bool {
	return slices.ContainsFunc(hostOnly, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// inherited returns what agent.inherit_environment hands to an agent of a kind.
func (s *Site) inherited(wf *workflow.Workflow, kind string) []string {
	if !wf.Agent.InheritEnv || kind != "command" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Host.Environ), isHostOnly)
}

// passed returns the variables that the workflow hands to every process.
func (s *Site) passed(wf *workflow.Workflow) []string {
	var env []string
	if wf.Standalone {
		for name, value := range wf.DotEnv {
			if !isHostOnly(name) {
				env = append(env, name+"="+value)
			}
		}
	}
	return append(env, s.lookUp(wf.Agent.Env, wf.DotEnv)...)
}

// withoutToken drops the GitHub App's variables, and its key, the tracker's token and the database's URL under whatever name the workflow would pass them on.
func (s *Site) withoutToken(wf *workflow.Workflow, env []string) []string {
	const appPrefix, appKey = "SYMPHONY_GITHUB_", "SYMPHONY_GITHUB_PRIVATE_KEY"
	tokens := append(wf.Tokens(), s.Host.Getenv(appKey), wf.DotEnv[appKey], wf.Database.URL, s.Host.Getenv("PODIUM_DATABASE_URL"))
	return slices.DeleteFunc(env, func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return strings.HasPrefix(name, appPrefix) || value != "" && value == wf.Tracker.WebhookSecret ||
			slices.ContainsFunc(tokens, func(token string) bool { return token != "" && strings.Contains(value, token) })
	})
}

// lookUp returns NAME=value for the names that the host, or else dotEnv, has.
func (s *Site) lookUp(names []string, dotEnv map[string]string) []string {
	var env []string
	for _, name := range names {
		if value := cmp.Or(s.Host.Getenv(name), dotEnv[name]); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// harmless returns the host's variables that a script names, less any that looks like a credential.
func (s *Site) harmless(script string) []string {
	return slices.DeleteFunc(s.lookUp(workflow.VariablesIn(script), nil), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return secret.Is(name, value)
	})
}
