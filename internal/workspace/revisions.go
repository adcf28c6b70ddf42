package workspace

import (
	"context"
	"slices"
	"strings"
)

// RevisionsBehind says how often a file has changed on a branch since it last held a text:
// 0 if it holds that now, and -1 if it never did. exists is false if the branch has no such file.
func (r *Repo) RevisionsBehind(ctx context.Context, branch, path, text string) (behind int, exists bool, err error) {
	current, err := r.Resolve(heads + branch + ":" + path)
	if err != nil || current == "" {
		return -1, false, err
	}
	blob, err := r.feed(ctx, text, "hash-object", "--stdin")
	if err != nil {
		return -1, true, err
	}
	changes, err := r.run(ctx, "log", "--first-parent", "-m", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature", "--format=", heads+branch, "--", path)
	var blobs []string
	for line := range strings.Lines(changes) {
		// :MODE MODE BEFORE AFTER STATUS PATH
		if fields := strings.Fields(line); len(fields) > 3 {
			blobs = append(blobs, fields[3])
		}
	}
	return slices.Index(blobs, blob), true, err
}
