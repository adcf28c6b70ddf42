package site

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	repoPath = "/repos/{owner}/{repo}"
	pullPath = repoPath + "/pulls/{number}"

	maxPullBodyRunes = 65_536
)

var pullRoutes = []route{
	{"GET " + repoPath + "/pulls", "head base state per_page page", inGit((*call).listPulls)},
	{"POST " + repoPath + "/pulls", "", inGit((*call).createPull)},
	{"GET " + pullPath, "", onPull((*call).getPull)},
	{"PATCH " + pullPath, "", onPull((*call).updatePull)},
	{"PUT " + pullPath + "/merge", "", onPull((*call).mergePull)},
	{"POST " + pullPath + "/reviews", "", onPull((*call).createReview)},
	{"POST " + repoPath + "/statuses/{sha}", "", inGit((*call).createStatus)},
	{"GET " + repoPath + "/actions/jobs/{id}/logs", "", inRepo((*call).getJobLog)},
	{"POST " + repoPath + "/issues", "", inRepo((*call).createIssue)},
}

func inGit(handle func(*call, *Repo) reply) func(*call) reply {
	return inRepo(func(c *call, r *Repo) reply {
		r.noticePushes()
		return handle(c, r)
	})
}

func onPull(handle func(*call, *PullRequest) reply) func(*call) reply {
	return inGit(func(c *call, r *Repo) reply {
		p := find(r.pulls, func(p *PullRequest) bool { return strconv.Itoa(p.issue.number) == c.PathValue("number") })
		if p == nil {
			return notFound
		}
		return handle(c, p)
	})
}

func (f flaw) refuse() reply {
	problem := NewProblem(http.StatusUnprocessableEntity, "Validation Failed")
	problem.Errors = []flaw{f}
	return reply{http.StatusUnprocessableEntity, problem}
}

func (c *call) listPulls(r *Repo) reply {
	state, base := cmp.Or(c.query.Get("state"), "open"), c.query.Get("base")
	// GitHub ignores a head that lacks its owner.
	owner, head, byHead := strings.Cut(c.query.Get("head"), ":")
	pulls := filtered(r.pulls, func(p *PullRequest) bool {
		return (state == "all" || state == p.issue.state()) && (base == "" || base == p.base.name) &&
			(!byHead || strings.EqualFold(owner, r.owner.login) && head == p.head.name)
	})
	slices.Reverse(pulls)
	return page(c, pulls, c.listedPullJSON)
}

func (c *call) createPull(r *Repo) reply {
	var body struct {
		Title, Body, Head, Base string
		Draft                   bool
	}
	switch err := c.decode(&body); {
	case err != nil:
		return unimplemented(err.Error())
	case r.role(c.viewer) < Write:
		return forbidden
	case strings.TrimSpace(body.Title) == "":
		return flaw{"missing_field", "title", "title is missing"}.refuse()
	case utf8.RuneCountInString(body.Body) > maxPullBodyRunes:
		return flaw{"custom", "body", "body is too long (maximum is 65536 characters)"}.refuse()
	}
	p, refused := r.openPull(c.viewer.login, strings.TrimPrefix(body.Head, r.owner.login+":"), body.Base, IssueSpec{Title: body.Title, Body: body.Body})
	if refused != nil {
		return refused.refuse()
	}
	p.draft = body.Draft
	return reply{http.StatusCreated, c.fullPullJSON(p, nil)}
}

func (c *call) getPull(p *PullRequest) reply { return reply{body: c.fullPullJSON(p, p.askMergeable())} }

func (c *call) updatePull(p *PullRequest) reply {
	var patch struct {
		Title, Base, State string
		Body               *string
	}
	i := p.issue
	switch err := c.decode(&patch); {
	case err != nil:
		return unimplemented(err.Error())
	case !p.editableBy(c.viewer):
		return forbidden
	case patch.State == "open" && p.mergeCommit != "":
		return unprocessable("state", "state cannot be changed. The pull request has been merged.")
	case patch.Base != "" && !p.isOpen():
		return unprocessable("base", "Cannot change the base branch of a closed pull request.")
	case patch.Base != "" && patch.Base != p.base.name:
		if refused := i.repo.aim(p, p.head.name, patch.Base); refused != nil {
			return refused.refuse()
		}
		i.log(event{kind: "base_ref_changed", actor: c.viewer})
	}
	i.rename(c.viewer, cmp.Or(patch.Title, i.title))
	i.rewrite(c.viewer, *cmp.Or(patch.Body, &i.body))
	switch patch.State {
	case "open":
		i.reopen(c.viewer)
	case "closed":
		i.close(c.viewer, "")
	}
	return reply{body: c.fullPullJSON(p, p.trial)}
}

func (c *call) mergePull(p *PullRequest) reply {
	var body struct {
		SHA    string
		Method string `json:"merge_method"`
	}
	if c.ContentLength != 0 {
		if err := c.decode(&body); err != nil {
			return unimplemented(err.Error())
		}
	}
	switch {
	case p.issue.repo.role(c.viewer) < Write:
		return forbidden
	case p.draft:
		return refusal(http.StatusMethodNotAllowed, "Pull Request is still a draft")
	case body.SHA != "" && body.SHA != p.head.commit:
		return refusal(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	case p.blocker() != "":
		return refusal(http.StatusMethodNotAllowed, p.blocker())
	case p.protection().UpToDate && p.try().behind:
		return refusal(http.StatusMethodNotAllowed, "Head branch is out of date")
	}
	if err := p.merge(c.viewer, body.Method); err != nil {
		return refusal(http.StatusMethodNotAllowed, err.Error())
	}
	return reply{body: mergeJSON{p.mergeCommit, true, "Pull Request successfully merged"}}
}

func (c *call) createReview(p *PullRequest) reply {
	var body struct {
		Body, Event string
		Comments    []InlineComment
	}
	if err := c.decode(&body); err != nil {
		return unimplemented(err.Error())
	}
	state := map[string]string{"": Pending, "COMMENT": Commented, "APPROVE": Approved, "REQUEST_CHANGES": ChangesRequested}[body.Event]
	if c.viewer == p.issue.author && (state == Approved || state == ChangesRequested) {
		return refusal(http.StatusUnprocessableEntity, "Can not approve, or request changes on, your own pull request")
	}
	for _, comment := range body.Comments {
		if p.issue.repo.git.hunk(p.base.commit, p.head.commit, comment.Path, comment.Line) == "" {
			return refusal(http.StatusUnprocessableEntity, "Line could not be resolved")
		}
	}
	return reply{body: c.reviewJSON(p, p.review(c.viewer, state, body.Body, body.Comments))}
}

func (c *call) createStatus(r *Repo) reply {
	var body struct {
		State, Context, Description string
		TargetURL                   string `json:"target_url"`
	}
	commit := c.PathValue("sha")
	switch err := c.decode(&body); {
	case err != nil:
		return unimplemented(err.Error())
	case r.role(c.viewer) < Write:
		return forbidden
	case !r.git.has(commit):
		return refusal(http.StatusUnprocessableEntity, "No commit found for SHA: "+commit)
	case utf8.RuneCountInString(body.Description) > 140:
		return flaw{"custom", "description", "description is too long (maximum is 140 characters)"}.refuse()
	}
	status := &check{
		isStatus: true, commit: commit, name: cmp.Or(body.Context, "default"), outcome: body.State, text: body.Description, targetURL: body.TargetURL,
	}
	r.report(status)
	return reply{http.StatusCreated, c.statusJSON(r, status)}
}
