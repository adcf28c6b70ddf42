package site

import (
	"errors"
	"fmt"
	"slices"
)

// ProtectSpec is what a merge into the default branch requires.
type ProtectSpec struct {
	// Reviews is the number of approvals by people with write access.
	Reviews int
	// Checks names check runs or statuses that must pass.
	Checks []string
	// UpToDate requires the head to contain the base.
	UpToDate bool
}

// Protect replaces the protection of the default branch. It holds for the API's merges, and not for pushes.
func (r *Repo) Protect(spec ProtectSpec) {
	defer r.site.change()()
	r.protection = spec
}

// Merge merges as an administrator who overrides protection. It panics on a conflict, or if the pull request is not open.
func (p *PullRequest) Merge(method string) {
	defer p.act()()
	p.markReady(p.issue.repo.owner)
	if err := p.merge(p.issue.repo.owner, method); err != nil {
		panic(err)
	}
}

//nolint:revive,staticcheck // GitHub's own words
var (
	errNotMergeable = errors.New("Pull Request is not mergeable")
	errBaseMoved    = errors.New("Base branch was modified. Review and try the merge again.")
)

func (p *PullRequest) merge(by *account, method string) error {
	i, git := p.issue, p.issue.repo.git
	if !p.isOpen() {
		return errNotMergeable
	}
	message := fmt.Sprintf("Merge pull request #%d from %s/%s\n\n%s", i.number, i.repo.owner.login, p.head.name, i.title)
	if method == Squash {
		message = fmt.Sprintf("%s (#%d)", i.title, i.number)
	}
	commit, clean := git.merge(method, p.base.commit, p.head.commit, message)
	if !clean {
		return errNotMergeable
	}
	if !git.move(p.base, commit) {
		return errBaseMoved
	}
	p.markMerged(by, commit)
	return nil
}

func (p *PullRequest) markMerged(by *account, commit string) {
	p.mergeCommit, p.mergedBy, p.issue.merged = commit, by, p.issue.site.now()
	p.issue.log(event{kind: "merged", actor: by})
	p.issue.close(by, "")
	for _, issue := range filtered(p.closes(), (*Issue).isOpen) {
		issue.close(by, Completed)
	}
}

// trial is the outcome of GitHub's test merge.
type trial struct {
	commit string // empty after a conflict
	behind bool
}

func (p *PullRequest) try() *trial {
	if git := p.issue.repo.git; p.trial == nil {
		commit, _ := git.merge(MergeCommit, p.base.commit, p.head.commit, "Test merge")
		p.trial = &trial{commit, !git.contains(p.head.commit, p.base.commit)}
	}
	return p.trial
}

// askMergeable gives what is known, which is nothing the first time: asking is what sets GitHub to work it out.
func (p *PullRequest) askMergeable() *trial {
	if !p.isOpen() {
		return nil
	}
	known := p.trial
	p.try()
	return known
}

func (p *PullRequest) protection() ProtectSpec {
	if r := p.issue.repo; p.base.name == r.spec.DefaultBranch {
		return r.protection
	}
	return ProtectSpec{}
}

// blocker says which review or check stands in the way of a merge, if one does.
func (p *PullRequest) blocker() string {
	rules := p.protection()
	if rules.Reviews > 0 && p.reviewDecision() != Approved {
		return fmt.Sprintf("At least %d approving review is required by reviewers with write access.", rules.Reviews)
	}
	for _, name := range rules.Checks {
		if !slices.ContainsFunc(p.checks(), func(c *check) bool { return c.name == name && c.passed() }) {
			return fmt.Sprintf("Required status check %q is expected.", name)
		}
	}
	return ""
}

// mergeState is never DRAFT, which GitHub has deprecated: a draft can be CLEAN.
func (p *PullRequest) mergeState(t *trial) string {
	switch {
	case t == nil:
		return "UNKNOWN"
	case t.commit == "":
		return "DIRTY"
	case t.behind && p.protection().UpToDate:
		return "BEHIND"
	case p.blocker() != "":
		return "BLOCKED"
	case rollup(p.checks()) != "SUCCESS":
		return "UNSTABLE"
	}
	return "CLEAN"
}
