package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"podium/internal/agent"
	"podium/internal/proc"
)

// The ways to merge a pull request.
const (
	MergeCommit = "merge"
	Squash      = "squash"
	Rebase      = "rebase"
)

// bareRepo is the git repository behind a Repo. Its methods panic if git cannot run.
type bareRepo struct {
	dir   string
	group *proc.Group
}

func (b *bareRepo) output(env []string, args ...string) (string, error) {
	var out strings.Builder
	err := b.group.Run(context.Background(), proc.Spec{
		Args: append([]string{"git", "--git-dir", b.dir, "-c", "user.name=GitHub", "-c", "user.email=noreply@github.com"}, args...),
		Env:  append(env, "PATH="+os.Getenv("PATH"), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1"),
	}, nil, &out)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// ask runs a command whose exit status 1 means no.
func (b *bareRepo) ask(env []string, args ...string) (string, bool) {
	out, err := b.output(env, args...)
	if exit, ok := errors.AsType[*agent.ExitError](err); err != nil && (!ok || exit.Code != 1) {
		panic(fmt.Errorf("git %s: %w", args[0], err))
	}
	return out, err == nil
}

func (b *bareRepo) run(args ...string) string {
	out, _ := b.ask(nil, args...)
	return out
}

// branches gives the commit of each branch. Without a repository there are none.
func (b *bareRepo) branches() map[string]string {
	tips := map[string]string{}
	if b == nil {
		return tips
	}
	for line := range strings.Lines(b.run("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")) {
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips[name] = commit
	}
	return tips
}

func (b *bareRepo) has(commit string) bool {
	if b == nil {
		return false
	}
	_, ok := b.ask(nil, "rev-parse", "--quiet", "--verify", "--end-of-options", commit+"^{commit}")
	return ok
}

func (b *bareRepo) contains(tip, commit string) bool {
	_, ok := b.ask(nil, "merge-base", "--is-ancestor", commit, tip)
	return ok
}

func (b *bareRepo) related(one, other string) bool {
	_, ok := b.ask(nil, "merge-base", one, other)
	return ok
}

func (b *bareRepo) mergeTree(base, head string) (tree string, clean bool) {
	return b.ask(nil, "merge-tree", "--write-tree", "--allow-unrelated-histories", base, head)
}

// merge makes the commit that the base would move to, unless there is a conflict.
func (b *bareRepo) merge(method, base, head, message string) (string, bool) {
	if method == Rebase {
		return b.rebase(base, head)
	}
	tree, clean := b.mergeTree(base, head)
	if !clean {
		return "", false
	}
	args := []string{"commit-tree", tree, "-m", message, "-p", base}
	if method != Squash {
		args = append(args, "-p", head)
	}
	return b.run(args...), true
}

// rebase rewrites every commit, as GitHub does even where it could fast-forward.
func (b *bareRepo) rebase(tip, head string) (string, bool) {
	for commit := range strings.FieldsSeq(b.run("rev-list", "--reverse", "--topo-order", "--no-merges", tip+".."+head)) {
		// The tip's tree on the commit's parent makes that parent the merge base, which is a cherry-pick.
		tree, clean := b.mergeTree(b.run("commit-tree", tip+"^{tree}", "-m", "onto", "-p", commit+"^"), commit)
		if !clean {
			return "", false
		}
		was := strings.SplitN(b.run("log", "-1", "--format=%an%n%ae%n%B", commit), "\n", 3)
		tip, _ = b.ask([]string{"GIT_AUTHOR_NAME=" + was[0], "GIT_AUTHOR_EMAIL=" + was[1]}, "commit-tree", tree, "-m", was[2], "-p", tip)
	}
	return tip, true
}

// line is empty if the commit has no such file or line.
func (b *bareRepo) line(commit, path string, number int) string {
	if b.run("ls-tree", commit, "--", path) == "" {
		return ""
	}
	lines := slices.Collect(strings.Lines(b.run("cat-file", "-p", commit+":"+path)))
	if number < 1 || number > len(lines) {
		return ""
	}
	return strings.TrimSuffix(lines[number-1], "\n")
}

// hunk is the hunk of a change that holds a line of the new file, cut off after that line.
func (b *bareRepo) hunk(base, head, path string, number int) string {
	var hunk strings.Builder
	at := 0
	for line := range strings.Lines(b.run("diff", base+"..."+head, "--", path)) {
		if strings.HasPrefix(line, "@@") {
			hunk.Reset()
			_, after, _ := strings.Cut(line, "+")
			_, _ = fmt.Sscanf(after, "%d", &at) // git wrote it
		}
		hunk.WriteString(line)
		if at > 0 && (line[0] == '+' || line[0] == ' ') {
			if at == number {
				return strings.TrimSuffix(hunk.String(), "\n")
			}
			at++
		}
	}
	return ""
}

// move moves a branch, unless a push got there first.
func (b *bareRepo) move(from branch, to string) bool {
	_, err := b.output(nil, "update-ref", "refs/heads/"+from.name, to, from.commit)
	return err == nil
}
