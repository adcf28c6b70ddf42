package site

import "time"

// The states of a review. The comments of a pending one are shown only to its author.
const (
	Approved         = "APPROVED"
	ChangesRequested = "CHANGES_REQUESTED"
	Commented        = "COMMENTED"
	Pending          = "PENDING"
)

// InlineComment is a comment on a line of the head commit.
type InlineComment struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Body string `json:"body"`
}

type review struct {
	identity
	author              *account
	state, body, commit string
	at                  time.Time
}

// thread is one inline comment: nobody replies here.
type thread struct {
	identity
	InlineComment
	commentID  string
	review     *review
	hunk, text string
	resolved   bool
}

// Review submits a review of the head commit.
func (p *PullRequest) Review(author, state, body string, inline ...InlineComment) {
	defer p.act()()
	p.review(p.issue.site.user(author), state, body, inline)
}

// ResolveThreads resolves every inline comment, which leaves updatedAt as it is.
func (p *PullRequest) ResolveThreads() {
	defer p.act()()
	for _, t := range p.threads {
		t.resolved = true
	}
}

func (p *PullRequest) review(by *account, state, body string, inline []InlineComment) *review {
	s, git := p.issue.site, p.issue.repo.git
	r := &review{s.identify("PRR", nil), by, state, body, p.head.commit, s.now()}
	p.reviews, p.issue.updated = append(p.reviews, r), r.at
	for _, c := range inline {
		p.threads = append(p.threads, &thread{
			identity: s.identify("PRRT", nil), InlineComment: c, commentID: s.identify("PRRC", nil).nodeID, review: r,
			hunk: git.hunk(p.base.commit, r.commit, c.Path, c.Line), text: git.line(r.commit, c.Path, c.Line),
		})
	}
	return r
}

func (r *review) visibleTo(user *account) bool { return r.state != Pending || r.author == user }

func (p *PullRequest) outdated(t *thread) bool {
	return p.head.commit != t.review.commit && p.issue.repo.git.line(p.head.commit, t.Path, t.Line) != t.text
}

// reviewDecision goes by each writer's latest verdict. Where no review is required, only an objection shows.
func (p *PullRequest) reviewDecision() string {
	verdicts := map[*account]string{}
	for _, r := range p.reviews {
		if (r.state == Approved || r.state == ChangesRequested) && p.issue.repo.role(r.author) >= Write {
			verdicts[r.author] = r.state
		}
	}
	for _, verdict := range verdicts {
		if verdict == ChangesRequested {
			return verdict
		}
	}
	switch required := p.protection().Reviews; {
	case required == 0:
		return ""
	case len(verdicts) < required:
		return "REVIEW_REQUIRED"
	}
	return Approved
}
