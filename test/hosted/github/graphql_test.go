package github

import (
	"strings"
	"testing"
	"time"

	"podium/test/hosted"
	"podium/test/hosted/internal/probe"
)

func (r *rig) query(text string, variables ...any) probe.Answer {
	return r.send("POST", "/api/graphql", probe.Query(text, variables...))
}

const board = `query Board($query: String, $after: String) {
	rateLimit { cost remaining limit resetAt }
	owner: repositoryOwner(login: "acme") { ... on ProjectV2Owner { projectV2(number: 1) {
		id title public url
		fields(first: 10) { nodes { ... on ProjectV2FieldCommon { name } } }
		field(name: "Status") { ... on ProjectV2SingleSelectField { id name options { id name } } }
		items(first: 100, after: $after, query: $query) { pageInfo { hasNextPage endCursor } nodes {
			id type isArchived updatedAt project { id }
			fieldValueByName(name: "Status") { ... on ProjectV2ItemFieldSingleSelectValue { name optionId } }
			content { __typename ... on DraftIssue { title } ... on PullRequest { merged } ...Issue }
		} }
	} } }
}
fragment Issue on Issue {
	id number title body url state stateReason createdAt updatedAt author { login } editor { login }
	repository { nameWithOwner isPrivate url name owner { login } }
	labels(first: 10) { nodes { name } } assignees(first: 10) { nodes { login } }
	comments(last: 1) { totalCount nodes { body } } blockedBy(first: 10) { nodes { number state } }
	issueDependenciesSummary { blockedBy totalBlockedBy } projectItems(first: 1) { edges { node { id } } }
	closedByPullRequestsReferences(first: 5, includeClosedPrs: true) { nodes { number state merged url } }
}`

const (
	project = "data.owner.projectV2."
	items   = project + "items.nodes."
)

func TestGraphQLViolationsFailTheTest(t *testing.T) {
	r := newRig(t, 0)
	for query, failure := range map[string]string{
		`{viewer{handle}}`:                           "Cannot query field",
		`{viewer{followers{nodes{id}}}}`:             "must provide a `first`",
		`{viewer{followers(first: 101){nodes{id}}}}`: "from 1 to 100",
		`{viewer{bio}}`:                              "User.bio: the test server does not implement",
		`query($id: ID!){node(id: $id){id}}`:         "variable $id",
		`{viewer{...A}} fragment A on User {followers(first: 100){nodes{followers(first: 100){nodes{followers(first: 100){nodes{id}}}}}}}`: "exceeds the limit",
	} {
		r.query(query)
		r.spy.Failure(failure)
	}
	r.ExpectInvalid(1)
	probe.Equal(t, r.query(`{`).At("errors.message"), "Expected Name, found <EOF>")
}

func TestProjects(t *testing.T) {
	r := newRig(t, 3)
	p := r.AddProject("acme", ProjectSpec{Title: "Board", Statuses: []string{"Todo", "Won't do", "Done"}})
	issue := r.repo.Issue(1)
	item := p.AddItem("maintainer", issue, "Todo")
	pull := r.repo.AddPull("maintainer", IssueSpec{Title: "A fix"}, issue)
	p.AddItem("maintainer", pull, "Done")
	p.AddDraft("maintainer", "An idea", "", "")
	p.AddRedacted("Won't do")
	p.AddItem("maintainer", r.repo.Issue(2), "Todo").SetArchived(true)
	pull.Merge("maintainer")
	issue.Comment("stranger", "First")
	issue.Comment("", "Last")

	all := r.query(board)
	probe.Equal(t, all.At(items+"type"), "ISSUE PULL_REQUEST DRAFT_ISSUE REDACTED")
	probe.Equal(t, all.At("data.rateLimit.cost"), "6")
	probe.Equal(t, r.Usage().Points, 6)
	todo := r.query(board, "query", "status:todo")
	probe.Equal(t, todo.At(items+"content.comments.nodes.body"), "Last")
	probe.Equal(t, todo.At(items+"content.closedByPullRequestsReferences.nodes.state"), "MERGED")
	probe.Equal(t, r.query(board, "query", `-status:Done,"Won't do"`).At(items+"type"), "ISSUE DRAFT_ISSUE")
	probe.Equal(t, r.query(board, "query", "status:Unknown").At(items+"type"), "")

	r.Advance(time.Minute)
	moved := r.query(`mutation($input: UpdateProjectV2ItemFieldValueInput!) {
		set: updateProjectV2ItemFieldValue(input: $input) { projectV2Item { updatedAt content { ... on Issue { updatedAt } } } } }`,
		"input", map[string]any{
			"projectId": p.ID(), "itemId": item.ID(), "fieldId": all.At(project + "field.id"),
			"value": map[string]string{"singleSelectOptionId": strings.Fields(all.At(project + "field.options.id"))[2]},
		})
	probe.Equal(t, item.Status(), "Done")
	probe.Equal(t, moved.At("data.set.projectV2Item.updatedAt"), "2030-01-01T00:01:00Z")
	probe.Equal(t, moved.At("data.set.projectV2Item.content.updatedAt"), "2030-01-01T00:00:00Z")

	r.query(`mutation($id: ID!) {
		addComment(input: {subjectId: $id, body: "Closing"}) { commentEdge { node { id } } }
		closeIssue(input: {issueId: $id, stateReason: NOT_PLANNED}) { issue { state } } }`, "id", issue.View().NodeID)
	probe.Equal(t, []string{issue.View().StateReason, issue.Comments()[2].Body}, []string{NotPlanned, "Closing"})

	found := r.query(`query($ids: [ID!]!) { nodes(ids: $ids) { __typename } }`, "ids", []string{item.ID(), "gone"})
	probe.Equal(t, found.At("data.nodes.__typename"), "ProjectV2Item null")
	probe.Equal(t, found.At("errors.type")+" at "+found.At("errors.path"), "NOT_FOUND at nodes 1")
}

func TestGraphQLFaults(t *testing.T) {
	r := newRig(t, 3)
	p := r.AddProject("acme", ProjectSpec{})
	first := p.AddItem("maintainer", r.repo.Issue(1), "Todo")
	p.AddItem("maintainer", r.repo.Issue(2), "Todo")

	r.Inject(hosted.ShortPages(1).Once())
	cursor := r.query(board).At(project + "items.pageInfo.endCursor")
	first.Remove()
	r.Inject(hosted.Outage().On(hosted.Page(2), hosted.Operation("Board")).Once())
	probe.Equal(t, r.query(board).Status, 200)
	probe.Equal(t, r.query(board, "after", cursor).Status, 0)
	probe.Equal(t, r.query(board, "after", cursor).At(items+"content.number"), "2")

	r.Inject(hosted.PartialData().Once())
	probe.Equal(t, r.query(board).At(project+"fields.nodes.name"), "Title null")
	r.Inject(hosted.FailField("Issue.blockedBy").Once())
	probe.Equal(t, r.query(board).At(items+"content"), "null")
}
