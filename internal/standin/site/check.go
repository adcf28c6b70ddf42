package site

import (
	"slices"
	"strings"
	"time"
)

// CheckResult is a job of GitHub Actions.
type CheckResult struct {
	Name string
	// Conclusion is such as success or failure, in either case. It is empty while the job runs.
	Conclusion string
	// Log is what the job's one step printed.
	Log string
}

// check is a check run or a commit status.
type check struct {
	identity
	isStatus     bool
	commit, name string
	// outcome is a run's conclusion or a status's state, in upper case.
	outcome string
	// text is a run's log or a status's description.
	text, targetURL string
	at              time.Time
	superseded      bool
}

// SetCheck reports a job on a commit. It supersedes one of the same name, and has a new id, as a re-run does.
func (r *Repo) SetCheck(commit, name, conclusion, log string) {
	defer r.site.change()()
	r.report(&check{commit: commit, name: name, outcome: conclusion, text: log})
}

// SetStatus reports a commit status: pending, success, failure or error.
func (r *Repo) SetStatus(commit, context, state, description string) {
	defer r.site.change()()
	r.report(&check{isStatus: true, commit: commit, name: context, outcome: state, text: description})
}

// OnHead sets a CI, which runs once for each head of an open pull request, before the read that notices it is answered.
// The site is unlocked meanwhile, so ci may call its methods.
func (r *Repo) OnHead(ci func(commit string) []CheckResult) {
	defer r.site.change()()
	r.ci, r.tested = ci, map[string]bool{}
}

// runCI unlocks the site while the CI runs, so it belongs before or after a change, and never within one.
func (r *Repo) runCI() {
	for _, p := range r.pulls {
		ci, commit := r.ci, p.head.commit
		if ci == nil || !p.isOpen() || r.tested[commit] {
			continue
		}
		r.tested[commit] = true
		results := func() []CheckResult {
			r.site.mu.Unlock()
			defer r.site.mu.Lock()
			return ci(commit)
		}()
		for _, result := range results {
			r.report(&check{commit: commit, name: result.Name, outcome: result.Conclusion, text: result.Log})
		}
	}
}

func (r *Repo) report(c *check) {
	prefix := "CR"
	if c.isStatus {
		prefix = "SC"
	}
	c.identity, c.outcome, c.at = r.site.identify(prefix, nil), strings.ToUpper(c.outcome), r.site.now()
	if !c.isStatus {
		// GraphQL's databaseId is an Int, which the schema holds to 32 bits.
		c.id = int64(1_000_000 + len(r.checks))
	}
	for _, old := range r.checks {
		old.superseded = old.superseded || old.commit == c.commit && old.name == c.name && old.isStatus == c.isStatus
	}
	r.checks = append(r.checks, c)
}

func (p *PullRequest) checks() []*check {
	return filtered(p.issue.repo.checks, func(c *check) bool { return c.commit == p.head.commit && !c.superseded })
}

func (c *check) running() bool { return c.outcome == "" || c.outcome == "PENDING" }

func (c *check) passed() bool {
	return c.outcome == "SUCCESS" || c.outcome == "NEUTRAL" || c.outcome == "SKIPPED"
}

func (c *check) failed() bool { return !c.running() && !c.passed() }

func rollup(checks []*check) string {
	switch {
	case slices.ContainsFunc(checks, (*check).failed):
		return "FAILURE"
	case slices.ContainsFunc(checks, (*check).running):
		return "PENDING"
	}
	return "SUCCESS"
}
