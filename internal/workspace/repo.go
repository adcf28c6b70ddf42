// Package workspace holds all of Podium's git: the project's repository, the
// private checkouts that agents work in, and the way work gets from one to the other.
package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/internal/proc"
)

// safely comes before every git command: no hook or monitor runs, nothing is
// left running in the background, and what is written is synced.
var safely = []string{
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
	"-c", "core.fsync=loose-object,reference",
}

// redirecting are the variables that would point git at another repository.
var redirecting = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_PREFIX"}

var gitPath = sync.OnceValue(func() string {
	path, _ := exec.LookPath("git")
	return cmp.Or(path, "git")
})

// git runs commands in one setting.
type git struct {
	group   *proc.Group
	dir     string
	env     []string
	sandbox *proc.Policy
	// settings come before each command.
	settings []string
	// timeout, if set, bounds each command.
	timeout time.Duration
}

func (g git) spec(args ...string) proc.Spec {
	return proc.Spec{Args: slices.Concat([]string{gitPath()}, safely, g.settings, args), Dir: g.dir, Env: g.env, Sandbox: g.sandbox}
}

func (g git) stream(ctx context.Context, input io.Reader, out io.Writer, args ...string) error {
	if g.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, g.timeout, fmt.Errorf("it took longer than %s", g.timeout))
		defer cancel()
	}
	if err := g.group.Run(ctx, g.spec(args...), input, out); err != nil {
		return fmt.Errorf("git %s: %w", args[0], err)
	}
	return nil
}

// feed runs a command on some input, and returns its output less the last newline.
func (g git) feed(ctx context.Context, input string, args ...string) (string, error) {
	var stdin io.Reader
	if input != "" {
		stdin = strings.NewReader(input)
	}
	var out strings.Builder
	err := g.stream(ctx, stdin, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

// saidNo reports whether git answered a question with exit code 1.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*agent.ExitError](err)
	return ok && exit.Code == 1
}

func joinNUL(names []string) string { return strings.Join(names, "\x00") + "\x00" }

// splitNUL splits the output of a command that was given -z.
func splitNUL(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

func hostGit(host *proc.Host, dir string) git {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(redirecting, name)
	})
	// A progress meter would write to a pipe whose reader may have died, and git with it, in mid-checkout.
	return git{group: host.Own(), dir: dir, env: append(env, "LC_ALL=C", "GIT_FLUSH=1", "GIT_TERMINAL_PROMPT=0", "GIT_PROGRESS_DELAY=100000")}
}

// Repo is the project's own repository, or a mirror. Git runs in it on the host, and never on an agent's files.
type Repo struct {
	git
	// Top is the folder of the checkout that the project is in.
	Top string
	// common is the .git folder that all worktrees share.
	common string
	// namespace holds this project's refs; several projects may share a repository.
	namespace    string
	objectFormat string
	config       map[string]string
	name, email  string

	resolver, updater, committer, differ *batch

	// borrowed has the commits that this process has given a ref for the pool's sake.
	borrowed sync.Map

	// Shared says that it is one of a cluster's mirrors. Its issues' branches then lag behind other hosts' work, and are nobody's to commit to.
	Shared bool
	// Remote is the address that a mirror copies. fetching guards the fields after it.
	Remote        string
	fetching      chan struct{}
	fetchedAt     time.Time
	defaultBranch string
}

// OpenRepo opens the repository that holds dir, for the project with the given id.
func OpenRepo(ctx context.Context, host *proc.Host, dir, projectID string) (*Repo, error) {
	r := &Repo{git: hostGit(host, dir)}
	if _, err := exec.LookPath("git"); err != nil {
		return nil, model.Errorf(model.CodeRepository, "git is not on PATH; install git 2.38 or later")
	}
	out, err := r.run(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-object-format")
	lines := strings.Split(out, "\n")
	if err != nil && !strings.Contains(err.Error(), "not a git repository") {
		return nil, model.Errorf(model.CodeRepository, "cannot use the repository in %s: %v", dir, err)
	}
	if err != nil || len(lines) != 3 {
		return nil, model.Errorf(model.CodeRepository, "%s is not a git repository; run `git init` there and commit your files, or pass --project-dir", dir)
	}
	r.Top, r.common, r.objectFormat = lines[0], lines[1], lines[2]
	r.dir = r.Top
	return r, r.load(ctx, projectID)
}

func (r *Repo) load(ctx context.Context, projectID string) error {
	r.namespace, r.config = namespaceOf(projectID), map[string]string{}
	out, err := r.run(ctx, "config", "--list", "-z")
	if err != nil {
		return err
	}
	for _, entry := range splitNUL(out) {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		r.config[key] = value
	}
	r.name = cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), r.config["user.name"], "Podium")
	r.email = cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), r.config["user.email"], "podium@localhost")
	r.env = append(r.env, "GIT_AUTHOR_NAME="+r.name, "GIT_AUTHOR_EMAIL="+r.email, "GIT_COMMITTER_NAME="+r.name, "GIT_COMMITTER_EMAIL="+r.email)
	r.resolver = newBatch(r.git, "cat-file", "--batch-check=%(objectname)")
	// Two of its processes may set one ref, such as the pool's, and a sync can outlast the tenth of a second that git would wait.
	patient := r.git
	patient.settings = []string{"-c", "core.filesRefLockTimeout=5000", "-c", "core.packedRefsTimeout=5000"}
	r.updater = newBatch(patient, "update-ref", "-m", "podium", "--stdin")
	r.committer = newBatch(r.git, "hash-object", "-t", "commit", "-w", "--no-filters", "--stdin-paths")
	r.differ = newBatch(r.comparing(), "diff-tree", "-r", "-M", "--patch", "--unified=0", "--stdin")
	return nil
}

func namespaceOf(projectID string) string { return "refs/podium/" + projectID + "/" }

// Close ends the git processes that wait for more work.
func (r *Repo) Close() {
	for _, b := range []*batch{r.resolver, r.updater, r.committer, r.differ} {
		b.close()
	}
}

// RequireVersion refuses a git that cannot merge without a checkout.
func (r *Repo) RequireVersion(ctx context.Context) error {
	out, err := r.run(ctx, "version")
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || major == 2 && minor < 38 {
		return model.Errorf(model.CodeRepository, "%s is too old; install git 2.38 or later", out)
	}
	return nil
}

// Objects lists the folders that hold the repository's objects, for workspaces to borrow.
func (r *Repo) Objects() []string {
	dirs := []string{filepath.Join(r.common, "objects")}
	for i := 0; i < len(dirs); i++ {
		alternates, _ := os.ReadFile(filepath.Join(dirs[i], "info", "alternates"))
		for line := range strings.Lines(string(alternates)) {
			dir := strings.TrimSpace(line)
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(dirs[i], dir)
			}
			if !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return append(dirs, filepath.Join(r.lfsStorage(), "objects"))
}

// CurrentBranch is the branch that is checked out in the project, or "".
func (r *Repo) CurrentBranch(ctx context.Context) string {
	ref, _ := r.run(ctx, "symbolic-ref", "-q", "HEAD")
	return strings.TrimPrefix(ref, heads)
}

// BaseBranch checks the configured base branch, or finds the project's own:
// the remote's default, main, master, and only then whatever is checked out.
func (r *Repo) BaseBranch(ctx context.Context, configured string) (string, error) {
	candidates := []string{configured}
	if configured == "" {
		remote, _ := r.run(ctx, "symbolic-ref", "-q", "refs/remotes/origin/HEAD")
		candidates = []string{strings.TrimPrefix(remote, "refs/remotes/origin/"), "main", "master", r.CurrentBranch(ctx)}
	}
	for _, name := range candidates {
		if tip, err := r.Tip(name); err != nil || tip != "" {
			return name, err
		}
	}
	if head, _ := r.Resolve("HEAD"); head == "" {
		return "", model.Errorf(model.CodeRepository, "the repository in %s has no commit yet; make one with `git add -A && git commit -m Start`", r.Top)
	}
	if configured != "" {
		return "", &model.Error{Code: model.CodeRepository, Path: "repository.base_branch", Message: fmt.Sprintf(
			"the base branch %q does not exist in %s; create it, or change repository.base_branch", configured, r.Top)}
	}
	return "", model.Errorf(model.CodeRepository, "cannot tell the base branch of %s; check one out, or set repository.base_branch", r.Top)
}

// BranchPrefix starts the name of every issue's branch.
const BranchPrefix = "podium/"

// FirstFreeNumber returns next, or a number past all that have a branch if next
// has one: a board that was made anew must not reuse the old one's branches.
// A folder that is no repository has none.
func FirstFreeNumber(ctx context.Context, host *proc.Host, dir, prefix string, next, count int64) int64 {
	g, stem := hostGit(host, dir), heads+BranchPrefix+prefix+"-"
	if count == 1 {
		if surelyLacks(dir, stem+strconv.FormatInt(next, 10)) {
			return next
		}
		if _, err := g.run(ctx, "show-ref", "--verify", "-q", stem+strconv.FormatInt(next, 10)); err != nil {
			return next
		}
	}
	refs, _ := g.run(ctx, "for-each-ref", "--format=%(refname)", stem+"*")
	for ref := range strings.SplitSeq(refs, "\n") {
		if number, err := strconv.ParseInt(strings.TrimPrefix(ref, stem), 10, 32); err == nil {
			next = max(next, number+1)
		}
	}
	return next
}

// surelyLacks spares starting git, which is a third of the time that filing an issue takes, where
// dir is the top of a plain repository and its files show that there is no such ref.
func surelyLacks(dir, ref string) bool {
	common := filepath.Join(dir, ".git")
	// With refs in any other format, this is not a folder.
	if info, err := os.Stat(filepath.Join(common, heads)); err != nil || !info.IsDir() {
		return false
	}
	// A ref that is being packed is written there before it goes from here.
	if _, err := os.Lstat(filepath.Join(common, ref)); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	packed, err := os.ReadFile(filepath.Join(common, "packed-refs"))
	return errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Contains(packed, []byte(" "+ref+"\n"))
}

// HasWorkOf reports whether the repository that holds dir has checkpoints of a project.
func HasWorkOf(ctx context.Context, host *proc.Host, dir, projectID string) bool {
	refs, _ := hostGit(host, dir).run(ctx, "for-each-ref", "--count=1", namespaceOf(projectID))
	return refs != ""
}

// Init makes a folder a repository on main, with its files in one commit.
func Init(ctx context.Context, host *proc.Host, dir, message string) error {
	if _, err := hostGit(host, dir).run(ctx, "init", "-q", "-b", "main"); err != nil {
		return model.Errorf(model.CodeRepository, "cannot make a repository, which takes git 2.38 or later: %v", err)
	}
	repo, err := OpenRepo(ctx, host, dir, "")
	if err == nil {
		_, err = repo.run(ctx, "add", "--all", "--force")
	}
	if err == nil {
		_, err = repo.run(ctx, "commit", "-q", "--no-gpg-sign", "-m", message)
	}
	return err
}
