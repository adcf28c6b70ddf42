package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
)

// Commit makes a commit that is on no ref.
func (r *Repo) Commit(tree, message string, parents ...string) (string, error) {
	now := time.Now()
	return r.commitAt(fmt.Sprint(now.Unix(), now.Format(" -0700")), tree, message, parents...)
}

// commitAt does what commit-tree does, which has no batch form. The date is in git's raw format.
func (r *Repo) commitAt(date, tree, message string, parents ...string) (string, error) {
	tree, err := r.Tree(tree)
	if err != nil {
		return "", err
	}
	text := "tree " + tree + "\n"
	for _, parent := range slices.Compact(parents) {
		if parent, err = r.peel(parent, "commit"); err != nil {
			return "", err
		}
		text += "parent " + parent + "\n"
	}
	plain := strings.NewReplacer("<", "", ">", "", "\n", "")
	who := plain.Replace(r.name) + " <" + plain.Replace(r.email) + "> " + date
	text += "author " + who + "\ncommitter " + who + "\n\n" + strings.ReplaceAll(message, "\x00", "") + "\n"

	// `git gc` removes a file of this name that a crash leaves.
	file, err := os.CreateTemp(filepath.Join(r.common, "objects"), "tmp_")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	return r.committer.ask(file.Name()+"\n", 1)
}

// Message returns a commit's.
func (r *Repo) Message(ctx context.Context, commit string) (string, error) {
	return r.run(ctx, "show", "-s", "--no-show-signature", "--format=%B", commit, "--")
}

// Contains reports whether ancestor is commit or lies in its history.
func (r *Repo) Contains(ctx context.Context, commit, ancestor string) (bool, error) {
	if commit == ancestor {
		return true, nil
	}
	_, err := r.run(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// Fork returns the newest commit that two commits share, or "".
func (r *Repo) Fork(ctx context.Context, a, b string) (string, error) {
	fork, err := r.run(ctx, "merge-base", a, b)
	if saidNo(err) {
		return "", nil
	}
	return fork, err
}

// Merged is the result of a merge. With conflicts, Tree holds their markers.
type Merged struct {
	Tree      string
	Conflicts []string
}

// Replay applies the change from base to head onto another commit. Nothing else
// of head's history comes along, which is what lets a stacked change land alone.
func (r *Repo) Replay(ctx context.Context, base, head, onto string) (Merged, error) {
	if same, err := r.SameFiles(base, onto); same || err != nil {
		if err != nil {
			return Merged{}, err
		}
		tree, err := r.Tree(head)
		return Merged{Tree: tree}, err
	}
	// Before 2.40, merge-tree cannot be told its base. Two children of base have no other.
	sides := []string{onto, head}
	for i, side := range sides {
		var err error
		if sides[i], err = r.Commit(side, "side", base); err != nil {
			return Merged{}, err
		}
	}
	out, err := r.run(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", sides[0], sides[1])
	fields := splitNUL(out)
	if err != nil && (!saidNo(err) || len(fields) == 0) {
		return Merged{}, err
	}
	merged := Merged{Tree: fields[0], Conflicts: fields[1:]}
	if err != nil && len(merged.Conflicts) == 0 {
		merged.Conflicts = []string{"."} // as when a renamed folder is split
	}
	return merged, nil
}

// StillMarked returns those of the files that hold conflict markers in a commit.
func (r *Repo) StillMarked(ctx context.Context, commit string, files []string) ([]string, error) {
	args := []string{"grep", "-l", "-z", "--no-color", "-E", "^(<<<<<<<|>>>>>>>) [0-9a-f]{40}", commit, "--"}
	for _, file := range files {
		args = append(args, ":(literal)"+file)
	}
	out, err := r.run(ctx, args...)
	if saidNo(err) {
		return nil, nil
	}
	marked := splitNUL(out)
	for i := range marked {
		marked[i] = strings.TrimPrefix(marked[i], commit+":")
	}
	return marked, err
}

// NoteConflicts records in work the conflicts that were left in commit, which merges work.Head with something.
func (r *Repo) NoteConflicts(ctx context.Context, work *model.Work, commit string, conflicts []string) error {
	if len(conflicts) == 0 {
		return nil
	}
	marked, err := r.StillMarked(ctx, commit, conflicts)
	unmarked := slices.DeleteFunc(slices.Clone(conflicts), func(file string) bool { return slices.Contains(marked, file) })
	work.Conflicts, work.Unmarked, work.Unmerged = slices.Concat(work.Conflicts, conflicts), slices.Concat(work.Unmarked, unmarked), work.Head
	return err
}

// Filtered returns the files changed between two commits that need a filter, such
// as git-crypt, which checkpoints do not run. They would be committed unfiltered.
func (r *Repo) Filtered(ctx context.Context, from, to string) (files []string, err error) {
	required := func(filter string) bool { return filter != "lfs" && r.config["filter."+filter+".required"] == "true" }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(r.config)), func(key string) bool {
		return required(strings.TrimSuffix(strings.TrimPrefix(key, "filter."), ".required"))
	}) {
		return nil, nil
	}
	changed, err := r.run(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", from, to)
	if err != nil || changed == "" {
		return nil, err
	}
	out, err := r.feed(ctx, changed, "check-attr", "-z", "--stdin", "filter")
	for answer := range slices.Chunk(splitNUL(out), 3) {
		if len(answer) == 3 && required(answer[2]) {
			files = append(files, answer[0])
		}
	}
	return files, err
}
