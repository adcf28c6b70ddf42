package linear

import (
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"podium/test/hosted"
	"podium/test/hosted/internal/probe"
)

type rig struct {
	*Server
	spy           *probe.Spy
	team          *Team
	authorization string
}

// newRig has a stopped clock.
func newRig(t *testing.T) *rig {
	spy := probe.NewSpy(t)
	s := New(spy)
	s.SetClock(func() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) })
	return &rig{s, spy, s.AddTeam("ENG", "Engineering"), s.AddKey("maintainer")}
}

func (r *rig) query(text string, variables ...any) probe.Answer {
	return probe.Send(r.spy, "POST", r.URL, probe.Query(text, variables...), "Authorization", r.authorization)
}

func (r *rig) find(arguments string) string {
	return r.query(`{ issues(` + arguments + `) { nodes { identifier } } }`).At("data.issues.nodes.identifier")
}

func TestViolationsFailTheTest(t *testing.T) {
	r := newRig(t)
	r.team.AddIssue("maintainer", IssueSpec{Title: "Task"})
	for query, failure := range map[string]string{
		`{projects{nodes{slug}}}`:                                           "Cannot query field",
		`{issues(first: 251){nodes{id}}}`:                                   "from 1 to 250",
		`{issues(first: 250){nodes{labels{nodes{id}}}}}`:                    "complexity 14000",
		`{issues{nodes{estimate}}}`:                                         "Issue.estimate",
		`{issues(filter: {estimate: {eq: 1}}){nodes{id}}}`:                  "Issue.estimate",
		`mutation{issueUpdate(id: "ENG-1", input: {estimate: 1}){success}}`: "does not implement",
	} {
		r.query(query)
		r.spy.Failure(failure)
	}
	r.ExpectInvalid(1)
	probe.Equal(t, r.query(`{nothing}`).At("errors.extensions.code"), "GRAPHQL_VALIDATION_FAILED")
}

func TestCredentialsAndQuota(t *testing.T) {
	r := newRig(t)
	answer := r.query(`{ team(id: "ENG") { issues { nodes { id title createdAt } } } }`)
	probe.Equal(t, answer.Header.Get("X-Complexity"), "66")
	probe.Equal(t, answer.Header.Get("X-RateLimit-Requests-Remaining"), "2499")
	probe.Equal(t, answer.Header.Get("X-RateLimit-Requests-Reset"), "1893459600000")
	probe.Equal(t, r.Usage(), hosted.Usage{Requests: 1, Points: 66})

	key, token := r.authorization, r.AddOAuthToken("maintainer")
	for authorization, status := range map[string]int{key: 200, "Bearer " + key: 400, token: 401, "Bearer " + token: 200, "": 401} {
		r.authorization = authorization
		probe.Equal(t, r.query(`{viewer{id}}`).Status, status)
	}

	r.authorization = key
	for _, limit := range Limits {
		r.ClearLog()
		r.Inject(hosted.RateLimit(limit, time.Second).Once())
		r.query(`{viewer{id}}`)
		probe.Equal(t, r.query(`{viewer{id}}`).At("errors.extensions.code"), "RATELIMITED")
		r.Advance(time.Second)
		probe.Equal(t, []int{r.query(`{viewer{id}}`).Status, r.Usage().Early}, []int{200, 1})
	}
}

func TestFiltersAndQuietChanges(t *testing.T) {
	r := newRig(t)
	project := r.AddProject("Night Shift", r.team)
	first := r.team.AddIssue("maintainer", IssueSpec{Title: "One", Project: project, Assignee: "maintainer", Labels: []string{"Ready"}})
	second := r.team.AddIssue("maintainer", IssueSpec{Title: "Two", State: "Backlog", Assignee: "colleague"})
	third := r.team.AddIssue("", IssueSpec{Title: "Three"})
	r.Advance(time.Minute)
	first.AddBlocker(second)
	first.BotComment("importer", "Imported")
	second.SetState("Done")
	third.SetArchived(true)

	for arguments, want := range map[string]string{
		`orderBy: updatedAt, includeArchived: true`:                                                "ENG-2 ENG-3 ENG-1",
		`filter: {updatedAt: {gt: "2030-01-01T00:00:00Z"}}, includeArchived: true`:                 "ENG-2",
		`filter: {assignee: {null: true}}, includeArchived: true`:                                  "ENG-3",
		`filter: {assignee: {isMe: {eq: true}}, labels: {name: {eqIgnoreCase: "ready"}}}`:          "ENG-1",
		`filter: {labels: {every: {name: {neq: "Ready"}}}}`:                                        "ENG-2",
		`filter: {state: {type: {nin: ["completed"]}}, team: {key: {eq: "ENG"}}}`:                  "ENG-1",
		`filter: {or: [{number: {eq: 2}}, {project: {slugId: {eq: "` + project.SlugID() + `"}}}]}`: "ENG-2 ENG-1",
		`filter: {id: {in: []}}`: "",
	} {
		probe.Equal(t, arguments+": "+r.find(arguments), arguments+": "+want)
	}

	first.Move(r.AddTeam("OPS", "Operations"))
	issue := r.query(`query($slug: String!) {
		project(id: $slug) { id url teams { nodes { states { nodes { name } } labels(first: 5) { nodes { name } } } } }
		users(filter: {email: {eq: "colleague@example.com"}}) { nodes { name } }
		workflowStates(filter: {team: {key: {eq: "OPS"}}, type: {eq: "completed"}}) { nodes { name } }
		comments(filter: {issue: {number: {eq: 1}}}) { nodes { id body createdAt user { id } botActor { name } externalUser { id } issue { id } } }
		issue(id: "ENG-1") {
			id identifier number title description priority url branchName createdAt updatedAt archivedAt trashed
			state { id name type } team { key } project { id } assignee { id } creator { id } labels { nodes { name } }
			relations { nodes { type } } inverseRelations { nodes { type issue { identifier } } } comments { nodes { id } }
		} }`, "slug", project.Slug())
	for path, want := range map[string]string{
		"issue.identifier": "OPS-1", "issue.inverseRelations.nodes.issue.identifier": "ENG-2", "project.id": project.ID(),
		"users.nodes.name": "colleague", "workflowStates.nodes.name": "Done", "comments.nodes.botActor.name": "importer",
	} {
		probe.Equal(t, issue.At("data."+path), want)
	}
	probe.Equal(t, r.query(`{ viewer { id } issue(id: "ENG-9") { id } }`).At("data"), "null")
}

func TestMutations(t *testing.T) {
	r := newRig(t)
	issue := r.team.AddIssue("maintainer", IssueSpec{Title: "Task", Labels: []string{"ready"}})
	update := func(team *Team) string {
		return r.query(`mutation($input: IssueUpdateInput!) { issueUpdate(id: "ENG-1", input: $input) { success } }`, "input", map[string]any{
			"stateId": team.StateID("Done"), "addedLabelIds": []string{r.AddLabel("landed")}, "removedLabelIds": []string{r.team.AddLabel("ready")},
		}).At("data.issueUpdate.success")
	}
	probe.Equal(t, update(r.AddTeam("OPS", "Operations")), "null")
	probe.Equal(t, append(issue.Labels(), issue.State()), []string{"ready", "Todo"})
	probe.Equal(t, update(r.team), "true")
	probe.Equal(t, append(issue.Labels(), issue.State()), []string{"landed", "Done"})

	const comment = `mutation($id: String) { commentCreate(input: {id: $id, issueId: "ENG-1", body: "Once"}) { comment { id } } }`
	id := uuid.NewString()
	r.Inject(hosted.DropAfterWrite().Once())
	probe.Equal(t, r.query(comment, "id", id).Status, 0)
	probe.Equal(t, strings.Contains(r.query(comment, "id", id).Body, "already exists"), true)
	probe.Equal(t, issue.Comments(), []CommentView{{id, "maintainer", "Once"}})
}

func TestPagingAThousandIssues(t *testing.T) {
	r := newRig(t)
	for range 1000 {
		r.team.AddIssue("maintainer", IssueSpec{Title: "Task", Labels: []string{"ready"}})
	}
	const page = `query($after: String) { issues(first: 250, after: $after, filter: {state: {name: {eq: "Todo"}}}) {
		nodes { id labels(first: 5) { nodes { name } } } pageInfo { hasNextPage endCursor } } }`
	seen := map[string]bool{}
	var after any
	for more := true; more; {
		answer := r.query(page, "after", after)
		for id := range strings.FieldsSeq(answer.At("data.issues.nodes.id")) {
			seen[id] = true
		}
		after, more = answer.At("data.issues.pageInfo.endCursor"), answer.At("data.issues.pageInfo.hasNextPage") == "true"
	}
	probe.Equal(t, []int{len(seen), len(r.Requests(hosted.Page(4)))}, []int{1000, 1})

	r.Inject(hosted.PartialData())
	partial := r.query(page)
	probe.Equal(t, len(strings.Fields(partial.At("data.issues.nodes.id"))), 249)
	probe.Equal(t, partial.At("errors.path"), "issues nodes 249")
}
