package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
)

const (
	origins = "refs/remotes/origin/"
	// remoteTimeout bounds a fetch or a push. A first fetch may be of gigabytes.
	remoteTimeout = 30 * time.Minute
)

// MirrorName names the folder of a remote repository's mirror.
func MirrorName(address string) string {
	sum := sha256.Sum256([]byte(address))
	name, _, _ := strings.Cut(model.KeyOf(strings.TrimSuffix(filepath.Base(address), ".git")), "-")
	return fmt.Sprintf("%s-%x", name, sum[:6])
}

// OpenMirror opens Podium's own bare copy of a remote repository, which is empty until Freshen.
// Issues' branches and checkpoints are kept there, as they otherwise are in the project's repository.
func OpenMirror(ctx context.Context, host *proc.Host, parent, address, projectID string) (*Repo, error) {
	dir := filepath.Join(parent, MirrorName(address)+".git")
	if _, err := os.Stat(dir); err != nil {
		if err := os.MkdirAll(parent, 0o700); err != nil {
			return nil, err
		}
		// It gets its name once it is whole, and is on no branch that a landing could think checked out.
		half, err := os.MkdirTemp(parent, ".new-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = RemoveAll(half) }()
		if _, err := hostGit(host, half).run(ctx, "init", "-q", "--bare", "--template=", "-b", "podium-mirror"); err != nil {
			return nil, err
		}
		if err := os.Rename(half, dir); err != nil && !errors.Is(err, os.ErrExist) {
			return nil, err
		}
	}
	r := &Repo{git: hostGit(host, dir), Top: dir, common: dir, objectFormat: "sha1", Remote: address, fetching: make(chan struct{}, 1)}
	r.env = append(r.env, "GIT_DIR="+dir)
	return r, r.load(ctx, projectID)
}

// Origin is the address that the repository's work is pushed to, or "".
func (r *Repo) Origin() string {
	if r.Remote != "" {
		return r.Remote
	}
	address := r.config["remote.origin.url"]
	if address != "" && !strings.Contains(address, ":") && !filepath.IsAbs(address) {
		return filepath.Join(r.Top, address)
	}
	return address
}

// Login is a token for the repositories of one site. The zero value leaves git to the person's own credentials.
type Login struct{ Site, Token string }

// Env is how git is given the token, for an address on its site: in no file, and in no command line.
func (l Login) Env(address string) []string {
	site, _ := url.Parse(l.Site)
	remote, err := url.Parse(address)
	if l.Token == "" || err != nil || site == nil || remote.Scheme != site.Scheme || remote.Hostname() != site.Hostname() {
		return nil
	}
	n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	return []string{
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", n+1),
		fmt.Sprintf("GIT_CONFIG_KEY_%d=http.%s://%s/.extraHeader", n, remote.Scheme, remote.Host),
		fmt.Sprintf("GIT_CONFIG_VALUE_%d=Authorization: Basic %s", n, l.Encoded()),
	}
}

// Encoded is the form in which the token is sent.
func (l Login) Encoded() string {
	return base64.StdEncoding.EncodeToString([]byte("x-access-token:" + l.Token))
}

// talk runs a command that reaches the remote. Nobody is there to answer a prompt.
func (r *Repo) talk(ctx context.Context, login Login, args ...string) (string, error) {
	g := r.git
	g.timeout = remoteTimeout
	g.env = slices.Concat(g.env, login.Env(r.Origin()), []string{"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=120", "SSH_ASKPASS_REQUIRE=never"})
	return g.run(ctx, args...)
}

func (r *Repo) unreachable(err error) error {
	return &model.Fault{Cause: model.CauseRemote, Message: fmt.Sprintf("cannot reach %s: %v", r.Origin(), err)}
}

// Freshen fetches a mirror's remote, and returns the base branch, which is then as
// it is there. onto is empty for the remote's default. Callers that wait together share a fetch.
func (r *Repo) Freshen(ctx context.Context, login Login, onto string) (string, error) {
	asked := time.Now()
	select {
	case r.fetching <- struct{}{}:
		defer func() { <-r.fetching }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	base, err := r.fetch(ctx, login, onto, asked)
	if err != nil && r.breakStaleLocks() {
		return r.fetch(ctx, login, onto, asked)
	}
	return base, err
}

// staleLock is far longer than git holds a ref's.
const staleLock = time.Minute

// breakStaleLocks removes those that a killed git left in a mirror, where no person would look, and reports whether there were any.
func (r *Repo) breakStaleLocks() (broke bool) {
	_ = filepath.WalkDir(r.common, func(path string, entry fs.DirEntry, err error) error {
		if path == filepath.Join(r.common, "objects") {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ".lock") {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > staleLock && os.Remove(path) == nil {
				broke = true
			}
		}
		return nil
	})
	return broke
}

func (r *Repo) fetch(ctx context.Context, login Login, onto string, asked time.Time) (string, error) {
	if r.fetchedAt.Before(asked) {
		began := time.Now()
		// Pruning anything but the remote's own refs would delete checkpoints.
		if _, err := r.talk(ctx, login, "fetch", "-q", "--prune", "--no-tags", "--no-write-fetch-head", "--", r.Remote, "+"+heads+"*:"+origins+"*"); err != nil {
			return "", cmp.Or(context.Cause(ctx), r.unreachable(err))
		}
		r.fetchedAt = began
	}
	if onto == "" && r.defaultBranch == "" {
		out, err := r.talk(ctx, login, "ls-remote", "--symref", "--", r.Remote, "HEAD")
		if err != nil {
			return "", cmp.Or(context.Cause(ctx), r.unreachable(err))
		}
		if rest, named := strings.CutPrefix(out, "ref: "+heads); named {
			r.defaultBranch, _, _ = strings.Cut(rest, "\t")
		}
	}
	onto = cmp.Or(onto, r.defaultBranch)
	tip, err := r.Resolve(origins + onto)
	if err != nil {
		return "", err
	}
	if tip == "" {
		return "", &model.Error{Code: model.CodeRepository, Path: "repository.base_branch", Message: fmt.Sprintf(
			"%s has no %s; push a first commit, or change repository.base_branch", r.Remote, strings.TrimSpace("base branch "+onto))}
	}
	return onto, r.transact("update " + heads + onto + " " + tip)
}

// RequireNoLFS refuses a commit whose large files neither Podium's fetch nor its push would carry.
func (r *Repo) RequireNoLFS(ctx context.Context, commit string) error {
	_, err := r.run(ctx, "grep", "-q", "-E", "^[^#]*filter=lfs", commit, "--", ":(glob)**/.gitattributes")
	switch {
	case saidNo(err):
		return nil
	case err == nil:
		return model.Errorf(model.CodeRepository, "%s uses Git LFS, which Podium can neither mirror nor push; work in a clone of your own, and push from there", r.Origin())
	}
	return err
}

// Push sets a branch of the remote to a commit. It only adds to what is there,
// unless that is exactly replaceable, a commit that Podium pushed itself.
func (r *Repo) Push(ctx context.Context, login Login, branch, commit, replaceable string) error {
	if replaceable == "" {
		return r.push(ctx, login, branch, commit, "--no-force-with-lease")
	}
	return r.push(ctx, login, branch, commit, "--no-force-with-lease", lease(branch, replaceable))
}

// FastForward moves a branch of the remote from exactly one commit to a descendant.
// A plain push would also bring back whatever a person has taken off the branch since.
func (r *Repo) FastForward(ctx context.Context, login Login, branch, from, to string) error {
	return r.push(ctx, login, branch, to, lease(branch, from))
}

// OriginTip is where a branch of the remote was at the last fetch, or "".
func (r *Repo) OriginTip(branch string) (string, error) { return r.Resolve(origins + branch) }

// Extend only ever adds to a branch of the remote, and only if that is still as it was seen.
func (r *Repo) Extend(ctx context.Context, login Login, branch, seen, commit string) error {
	if seen != "" {
		if adds, err := r.Contains(ctx, commit, seen); err != nil {
			return err
		} else if adds {
			return r.FastForward(ctx, login, branch, seen, commit)
		}
	}
	return r.Push(ctx, login, branch, commit, "")
}

func lease(branch, commit string) string {
	return "--force-with-lease=" + heads + branch + ":" + commit
}

// push tries on each of some terms in turn, until git does not reject it.
func (r *Repo) push(ctx context.Context, login Login, branch, commit string, terms ...string) error {
	if err := r.RequireNoLFS(ctx, commit); err != nil {
		return err
	}
	try := func(term string) (refusal string, err error) {
		out, err := r.talk(ctx, login, "push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", term, "--", r.Origin(), commit+":"+heads+branch)
		for line := range strings.Lines(out) {
			if strings.HasPrefix(line, "!\t") {
				refusal = strings.TrimSpace(line[strings.LastIndexByte(line, '\t'):])
			}
		}
		return refusal, err
	}
	refusal, err := try(terms[0])
	for _, term := range terms[1:] {
		if strings.HasPrefix(refusal, "[rejected]") {
			refusal, err = try(term)
		}
	}
	switch {
	case err == nil:
		return nil
	case strings.HasPrefix(refusal, "[rejected]"):
		return fmt.Errorf("%s in %s has commits that this work lacks, and they are not overwritten", branch, r.Origin())
	case refusal != "":
		return fmt.Errorf("%s refuses the push to %s: %s: %w", r.Origin(), branch, refusal, err)
	}
	return r.unreachable(err)
}
