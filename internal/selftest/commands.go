package selftest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/proc"
)

// card is what `podium board show --json` says of an issue.
type card struct {
	Identifier  string
	State       model.State
	Detail      string
	FollowUpOf  string `json:"follow_up_of"`
	PullRequest struct {
		Number     int
		URL, State string
	} `json:"pull_request"`
}

func (f *fixture) run(ctx context.Context, spec proc.Spec, input string) (string, error) {
	var out strings.Builder
	err := f.host.NewGroup().Run(ctx, spec, strings.NewReader(input), &out)
	// A scheduler that is stopped exits 0.
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		err = fmt.Errorf("`%s %s`: %w", filepath.Base(spec.Args[0]), strings.Join(spec.Args[1:], " "), err)
		if out.Len() > 0 {
			err = fmt.Errorf("%w\n%s", err, model.Clip(strings.TrimSpace(out.String()), 2000))
		}
	}
	return out.String(), err
}

func (f *fixture) podium(ctx context.Context, args ...string) (string, error) {
	return f.podiumWith(ctx, "", args...)
}

func (f *fixture) podiumWith(ctx context.Context, input string, args ...string) (string, error) {
	// Without the flag, a repository above the temporary folder could be taken for the project.
	args = slices.Concat([]string{f.binary}, args, []string{"--project-dir", f.project()})
	return f.run(ctx, proc.Spec{Args: args, Dir: f.project(), Env: f.env}, input)
}

func ask[T any](ctx context.Context, f *fixture, args ...string) (answer T, err error) {
	out, err := f.podium(ctx, append(args, "--json")...)
	if err == nil {
		err = json.Unmarshal([]byte(out), &answer)
	}
	return answer, err
}

// git runs in a repository of the fixture's own, through which it sees what is really on the remote.
func (f *fixture) git(ctx context.Context, args ...string) (string, error) {
	env := slices.Concat(f.env, f.hub.gitEnv, []string{"GIT_DIR=witness.git", "GIT_TERMINAL_PROMPT=0"})
	return f.run(ctx, proc.Spec{Args: append([]string{"git"}, args...), Dir: f.dir, Env: env}, "")
}

// branches gives the commit of each branch on the remote.
func (f *fixture) branches(ctx context.Context) (map[string]string, error) {
	out, err := f.git(ctx, "ls-remote", "--heads", "--", f.hub.CloneURL)
	tips := map[string]string{}
	for line := range strings.Lines(out) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), "\trefs/heads/")
		tips[name] = commit
	}
	return tips, err
}

// remoteFile reads the agent's file on a branch of the remote.
func (f *fixture) remoteFile(ctx context.Context, branch string) (string, error) {
	if _, err := f.git(ctx, "fetch", "-q", "--", f.hub.CloneURL, "refs/heads/"+branch); err != nil {
		return "", err
	}
	return f.git(ctx, "show", "FETCH_HEAD:"+f.file())
}
