package crew

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"podium/internal/agent"
	"podium/internal/agent/claude"
	"podium/internal/agent/codex"
)

// claimPatience is how long a program waits for a busy worker to take up its
// task. By themselves they give up within a minute, which a model that reads first can exceed.
var claimPatience = strconv.FormatInt((2 * time.Minute).Milliseconds(), 10)

// OMX is oh-my-codex.
func OMX() Kind {
	return Kind{
		name: "omx", usual: codexWorker(),
		rootVariable: "OMX_ROOT",
		env:          omxEnv,
		// Where it finds a repository, OMX refuses uncommitted files and gives each worker
		// a worktree. Those lack what set-up installed, no checkpoint sees them, and OMX
		// merges them by dropping one side of each conflict. Elsewhere, workers share the folder.
		leaderSetting: "GIT_DIR=/dev/null",
		runtime:       omxRuntime,
	}
}

// OMC is oh-my-claudecode.
func OMC() Kind {
	return Kind{
		name: "omc", usual: claudeWorker(), others: []worker{codexWorker()},
		foreign: []string{"antigravity", "cursor", "gemini", "grok"},
		env:     omcEnv,
		// A repository's own settings could turn worktrees on.
		leaderSetting: "OMC_TEAM_WORKTREE_MODE=disabled",
		runtime:       func(agent.Host) string { return "" },
	}
}

func omcEnv(agent.Launch) []string {
	return []string{
		"OMC_TEAM_NO_RC=1", "OMC_TEAM_ENGAGED_PANE_RECHECK_MS=" + claimPatience,
		// Its own 8 and 15 seconds for a worker's process to come up can be too few on a busy machine.
		"OMC_TEAM_START_ACK_TIMEOUT_MS=" + claimPatience, "OMC_TEAM_START_ACK_DECISION_TIMEOUT_MS=" + claimPatience,
	}
}

func omxEnv(launch agent.Launch) []string {
	// OMX puts a model and an effort for each role on Codex's command line, unless it is given them.
	var flags string
	if launch.Model != "" {
		flags += " --model " + quote(launch.Model)
	}
	if launch.Effort != "" {
		flags += " -c " + quote("model_reasoning_effort="+strconv.Quote(launch.Effort))
	}
	return []string{
		"OMX_TEAM_WORKER_CLI=codex", "OMX_TEAM_WORKER_LAUNCH_ARGS=" + flags,
		"OMX_TEAM_STARTUP_EVIDENCE_TIMEOUT_MS=" + claimPatience,
		"OMX_TEAM_AUTO_INTERRUPT_RETRY=0", // types the task again for a worker that is busy with it
		"OMX_AUTO_UPDATE=0", "OMX_NATIVE_AUTO_FETCH=0",
	}
}

// runtimeVariable names OMX's native runtime, which its npm package lacks.
const runtimeVariable = "OMX_RUNTIME_BINARY"

// omxRuntime finds the runtime that the person names, or else the one that OMX last
// downloaded into their cache, where it would not look from a private home.
func omxRuntime(host agent.Host) string {
	if path := host.Getenv(runtimeVariable); path != "" {
		return path
	}
	userCache := cmp.Or(host.Getenv("XDG_CACHE_HOME"), filepath.Join(host.Home, ".cache"))
	cache := cmp.Or(host.Getenv("OMX_NATIVE_CACHE_DIR"), filepath.Join(userCache, "oh-my-codex", "native"))
	found, _ := fs.Glob(os.DirFS(cache), "*/*/omx-runtime/omx-runtime") // by version and platform
	var latest string
	var downloaded time.Time
	for _, name := range found {
		path := filepath.Join(cache, name)
		if info, err := os.Stat(path); err == nil && info.ModTime().After(downloaded) {
			latest, downloaded = path, info.ModTime()
		}
	}
	return latest
}

// worker is a program that works in a pane.
type worker struct {
	name string
	kind agent.Kind
	// prepare writes its settings into the private home, and returns its variables.
	prepare func(agent.Launch) ([]string, error)
	// returnLogin, if set, passes on a login that it has renewed.
	returnLogin func(agent.Launch) error
}

func codexWorker() worker {
	return worker{name: "codex", kind: codex.Kind{}, prepare: codex.PrepareTerminal}
}

func claudeWorker() worker {
	return worker{name: "claude", kind: claude.Kind{}, prepare: claude.PrepareTerminal, returnLogin: claude.ReturnLogin}
}

func named(name string) func(worker) bool {
	return func(w worker) bool { return w.name == name }
}
