package github

import (
	"net/http/httptest"
	"testing"

	"podium/test/hosted/internal/probe"
)

func TestTheSiteAnswersAlikeWithNoSchema(t *testing.T) {
	r := newGitRig(t)
	head := r.push("main", "work", "a", "1")
	p := r.repo.OpenPullRequest("ann", "work", "main", "T", "Closes #1")
	p.Review("maintainer", Commented, "Hm", InlineComment{Path: "a", Line: 1, Body: "Why?"})
	r.repo.SetCheck(head, "test", "failure", "")
	r.repo.SetStatus(head, "lint", "pending", "")
	r.read(p) // settles whether it merges
	plain := httptest.NewServer(r.Handler())
	defer plain.Close()
	id := p.View().NodeID
	for _, body := range []string{
		probe.Query(pullQuery, "id", id),
		probe.Query(`query($ids: [ID!]!, $size: Int = 1, $brief: Boolean!) { all: nodes(ids: $ids) { ... on Node { id } ...Pull } }
			fragment Pull on PullRequest { title @skip(if: $brief) number @include(if: $brief) author { ... on Actor { login } } author { url }
				statusCheckRollup { contexts(first: $size) { pageInfo { hasNextPage } } } }`, "ids", []string{id, "gone"}, "brief", true),
		probe.Query(`query($n: Int!) { repository(owner: "acme", name: "app") { issue(number: $n) { closedAt labels(first: 5) { nodes { name } } } } }`, "n", 1),
		probe.Query(`mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }`, "id", id),
	} {
		probe.Equal(t, probe.Send(t, "POST", plain.URL+"/graphql", body, "Authorization", "Bearer "+r.token).Body, r.send("POST", "/graphql", body).Body)
	}
	probe.Equal(t, probe.Send(t, "POST", plain.URL+"/graphql", probe.Query(`{ viewer { login } }`)).Status, 401)
}
