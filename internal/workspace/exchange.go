package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"podium/internal/model"
)

// Exchange is the remote through which commits pass between a cluster's hosts.
type Exchange struct {
	Address string
	Login   Login
}

func (r *Repo) exchange(ctx context.Context, with Exchange, args ...string) error {
	there := &Repo{git: r.git, Remote: with.Address}
	if _, err := there.talk(ctx, with.Login, args...); err != nil {
		return cmp.Or(context.Cause(ctx), there.unreachable(err))
	}
	return nil
}

// Share pushes commits of an issue's. Each gets a ref that is named for it and never moves,
// so a late push from a host that was given up on changes nothing.
func (r *Repo) Share(ctx context.Context, with Exchange, key string, commits ...string) error {
	args := []string{"push", "-q", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--", with.Address}
	for _, commit := range commits {
		args = append(args, commit+":refs/podium/"+refName(key)+"/"+commit)
	}
	return r.exchange(ctx, with, args...)
}

// Obtain fetches those of some shared commits that the repository lacks.
func (r *Repo) Obtain(ctx context.Context, from Exchange, commits []string) error {
	lacking := func() []string {
		return slices.DeleteFunc(slices.Clone(commits), func(commit string) bool { return !r.Lacks(commit) })
	}
	// Work with no change is at a commit of the base branch, which the exchange need not have.
	if wanted := lacking(); from.Address != r.Remote && len(wanted) > 0 {
		_, _ = r.Freshen(ctx, from.Login, "")
	}
	wanted := lacking()
	if len(wanted) == 0 {
		return nil
	}
	args := []string{"-c", "protocol.version=2", "fetch", "-q", "--no-tags", "--no-write-fetch-head", "--", from.Address}
	if err := r.exchange(ctx, from, append(args, wanted...)...); err != nil {
		return fmt.Errorf("fetch %s: %w", model.Short(wanted[0]), err)
	}
	// A ref also tells the next fetch what is here already.
	for _, commit := range wanted {
		if err := r.SetAside(commit); err != nil {
			return err
		}
	}
	return nil
}
