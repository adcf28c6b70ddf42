package workspace

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"podium/internal/model"
)

// ExpireCheckpoints deletes the refs and branches of work that was last saved before a time, if workOf gives it
// for a key, it has landed, and nobody has used its branch since. Git then frees what only they held.
func (r *Repo) ExpireCheckpoints(ctx context.Context, cutoff time.Time, workOf func(key string) *model.Work) error {
	prefix := r.namespace + "work/"
	out, err := r.run(ctx, "for-each-ref", "--format=%(committerdate:unix) %(objectname) %(refname)", prefix)
	if err != nil {
		return err
	}
	var deletions []string
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		saved, _ := strconv.ParseInt(fields[0], 10, 64)
		if saved > cutoff.Unix() {
			continue
		}
		commit, ref := fields[1], fields[2]
		work := workOf(keyOf(strings.TrimPrefix(ref, prefix)))
		if work == nil || work.Head != commit || !r.holdsLanded(ctx, work) {
			continue
		}
		tip, err := r.Tip(work.Branch)
		if err != nil || tip != "" && (tip != commit || r.inUse(ctx, work.Branch)) {
			continue
		}
		if deletions = append(deletions, "delete "+ref+" "+commit); tip != "" {
			deletions = append(deletions, "delete "+heads+work.Branch+" "+commit)
		}
	}
	if len(deletions) == 0 {
		return nil
	}
	// All at once, since git writes its whole file of packed refs for each transaction.
	return r.transact(strings.Join(deletions, "\n"))
}

// holdsLanded reports whether the base branch still has the one commit that Podium made of some work.
func (r *Repo) holdsLanded(ctx context.Context, work *model.Work) bool {
	if work.Landed == "" || work.Pull != nil {
		return false
	}
	held, _ := r.Contains(ctx, heads+work.Onto, work.Landed)
	return held
}

// inUse errs on the side of yes.
func (r *Repo) inUse(ctx context.Context, branch string) bool {
	checkout, err := r.checkoutOf(ctx, branch)
	return err != nil || checkout != "" || r.beingRebased(branch)
}

// ExpireSpares removes the checkouts that have waited in a root's pool since before a time.
func (m *Manager) ExpireSpares(root string, cutoff time.Time) error {
	return m.dropSpares(root, func(spares []spare) int {
		return slices.IndexFunc(spares, func(s spare) bool {
			info, err := os.Stat(s.record)
			return err == nil && info.ModTime().Before(cutoff)
		})
	})
}
