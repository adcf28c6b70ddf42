package site

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"podium/internal/proc"
)

// PullRequest is a pull request between two branches of a repository's git directory.
type PullRequest struct {
	issue       *Issue
	head, base  branch
	draft       bool
	mergeCommit string
	mergedBy    *account
	reviews     []*review
	threads     []*thread
	// trial is nil from when either branch moves until somebody has asked whether they merge.
	trial *trial
}

type branch struct{ name, commit string }

// PullRequestView is a pull request at one moment.
type PullRequestView struct {
	Number              int
	NodeID, URL, Author string
	Title, Body         string
	Draft               bool
	// State is open, closed or merged.
	State string
	// Head and Base are branches.
	Head, HeadOID, Base string
	MergeCommit         string
	Comments            []CommentView
}

// SetGitDir puts a bare git repository behind the repository. Pushes to it are noticed at the next read.
func (r *Repo) SetGitDir(dir string) {
	defer r.site.change()()
	r.git = &bareRepo{dir, proc.NewHost().Own()}
}

// PullRequests lists those that have branches, oldest first.
func (r *Repo) PullRequests() []*PullRequest {
	defer r.site.read()()
	return slices.Clone(r.pulls)
}

// OpenPullRequest opens one that is ready for review. It panics where GitHub would refuse.
func (r *Repo) OpenPullRequest(author, head, base, title, body string) *PullRequest {
	defer r.site.change()()
	r.noticePushes()
	p, refused := r.openPull(author, head, base, IssueSpec{Title: title, Body: body})
	if refused != nil {
		panic(refused.Message)
	}
	r.runCI()
	return p
}

// Issue is the side of a pull request that has its title, body and labels.
func (p *PullRequest) Issue() *Issue { return p.issue }

// View reads the pull request back.
func (p *PullRequest) View() PullRequestView {
	i := p.issue
	defer i.site.read()()
	i.repo.noticePushes()
	return PullRequestView{
		Number: i.number, NodeID: i.nodeID, URL: i.webURL(), Author: i.author.name(), Title: i.title, Body: i.body,
		Draft: p.draft, State: p.state(), Head: p.head.name, HeadOID: p.head.commit, Base: p.base.name, MergeCommit: p.mergeCommit,
		Comments: mapped(i.comments, (*Comment).view),
	}
}

// Close closes it unmerged.
func (p *PullRequest) Close() {
	defer p.act()()
	p.issue.close(p.issue.repo.owner, "")
}

// Reopen undoes Close.
func (p *PullRequest) Reopen() {
	defer p.act()()
	p.issue.reopen(p.issue.repo.owner)
}

// MarkReady ends its being a draft.
func (p *PullRequest) MarkReady() {
	defer p.act()()
	p.markReady(p.issue.repo.owner)
}

// Comment adds to the conversation.
func (p *PullRequest) Comment(author, body string) *Comment { return p.issue.Comment(author, body) }

// act is change, for somebody who has the latest push before them.
func (p *PullRequest) act() func() {
	done := p.issue.site.change()
	p.issue.repo.noticePushes()
	return done
}

func (p *PullRequest) markReady(by *account) {
	if p.draft {
		p.draft = false
		p.issue.log(event{kind: "ready_for_review", actor: by})
	}
}

func (p *PullRequest) state() string {
	if !p.issue.merged.IsZero() {
		return "merged"
	}
	return p.issue.state()
}

func (p *PullRequest) isOpen() bool { return p.issue.isOpen() }

func (r *Repo) openPull(author, head, base string, spec IssueSpec) (*PullRequest, *flaw) {
	p := &PullRequest{}
	if refused := r.aim(p, head, base); refused != nil {
		return nil, refused
	}
	p.issue = r.open("PR", author, spec)
	p.issue.pull, p.issue.branches = true, p
	r.pulls = append(r.pulls, p)
	p.publishHead()
	return p, nil
}

// aim gives a pull request its branches, or says why it cannot have them.
func (r *Repo) aim(p *PullRequest, head, base string) *flaw {
	tips := r.git.branches()
	custom := func(format string, args ...any) *flaw {
		return &flaw{Code: "custom", Message: fmt.Sprintf(format, args...)}
	}
	switch {
	case tips[base] == "":
		return &flaw{Code: "invalid", Field: "base", Message: "base is not a branch"}
	case tips[head] == "":
		return &flaw{Code: "invalid", Field: "head", Message: "head is not a branch"}
	case slices.ContainsFunc(r.pulls, func(o *PullRequest) bool { return o != p && o.isOpen() && o.head.name == head && o.base.name == base }):
		return custom("A pull request already exists for %s:%s.", r.owner.login, head)
	case !r.git.related(tips[base], tips[head]):
		return custom("The %s branch has no history in common with %s", head, base)
	case r.git.contains(tips[base], tips[head]):
		return custom("No commits between %s and %s", base, head)
	}
	p.head, p.base, p.trial = branch{head, tips[head]}, branch{base, tips[base]}, nil
	return nil
}

func (p *PullRequest) publishHead() {
	p.issue.repo.git.run("update-ref", fmt.Sprintf("refs/pull/%d/head", p.issue.number), p.head.commit)
}

func (s *Site) noticePushes() {
	// A repository may be added while CI has the site unlocked, which a range allows.
	for _, r := range s.repos {
		r.noticePushes()
	}
}

// noticePushes brings the open pull requests up to date with git. Like runCI, it may unlock the site for a while.
func (r *Repo) noticePushes() {
	if open := filtered(r.pulls, (*PullRequest).isOpen); len(open) > 0 {
		tips := r.git.branches()
		for _, p := range open {
			p.follow(tips[p.head.name], tips[p.base.name])
		}
		r.runCI()
	}
}

func (p *PullRequest) follow(head, base string) {
	r := p.issue.repo
	switch {
	case head == p.head.commit && base == p.base.commit:
		return
	case head == "" || base == "":
		p.issue.close(r.owner, "")
		return
	case head != p.head.commit:
		p.head.commit, p.issue.updated = head, r.site.now()
		p.publishHead()
	}
	switch {
	case !r.git.contains(base, head):
		p.base.commit, p.trial = base, nil
	case r.git.contains(p.base.commit, head): // a forced push left nothing to merge
		p.issue.close(r.owner, "")
	default: // somebody merged it with git
		p.markMerged(r.owner, base)
	}
}

var closingKeyword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +([\w.-]+/[\w.-]+)?#(\d+)\b`)
})

// closes lists the issues that the body names. Keywords count only against the default branch.
func (p *PullRequest) closes() (issues []*Issue) {
	r := p.issue.repo
	if p.base.name != r.spec.DefaultBranch {
		return nil
	}
	for _, match := range closingKeyword().FindAllStringSubmatch(p.issue.body, -1) {
		number, _ := strconv.Atoi(match[2]) // one that overflows names no issue
		if repo := r.site.repos[strings.ToLower(cmp.Or(match[1], r.FullName()))]; repo != nil {
			if i := repo.issue(number); i != nil && !i.pull {
				issues = append(issues, i)
			}
		}
	}
	return issues
}

// closers lists the pull requests that are linked to an issue, oldest first.
func (i *Issue) closers() []*Issue {
	pulls := slices.Clone(i.closedBy)
	for _, r := range i.site.repos {
		for _, p := range r.pulls {
			if slices.Contains(p.closes(), i) {
				pulls = append(pulls, p.issue)
			}
		}
	}
	slices.SortFunc(pulls, func(a, b *Issue) int { return cmp.Compare(a.id, b.id) })
	return pulls
}

func (p *PullRequest) editableBy(user *account) bool {
	return user == p.issue.author || p.issue.repo.role(user) >= Write
}
