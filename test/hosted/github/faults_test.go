package github

import (
	"strings"
	"testing"
	"time"

	"podium/test/hosted"
	"podium/test/hosted/internal/probe"
)

func TestRateLimits(t *testing.T) {
	check := func(limit hosted.Limit, ask func(*rig) probe.Answer) {
		r := newRig(t, 0)
		fault := r.Inject(hosted.RateLimit(limit, time.Minute).Once())
		refused := ask(r)
		probe.Equal(t, strings.Contains(refused.Body, "rate limit"), true)
		switch {
		case !strings.HasPrefix(limit.Name, "secondary"):
			probe.Equal(t, refused.Header.Get("X-RateLimit-Reset"), "1893456060")
		case !strings.Contains(limit.Name, "without"):
			probe.Equal(t, refused.Header.Get("Retry-After"), "60")
		}
		r.Advance(59 * time.Second)
		probe.Equal(t, ask(r).Body, refused.Body)
		r.Advance(time.Second)
		probe.Equal(t, strings.Contains(ask(r).Body, "maintainer"), true)
		probe.Equal(t, []int{fault.Hits(), r.Usage().Early}, []int{1, 1})
	}
	for _, limit := range RESTLimits {
		check(limit, func(r *rig) probe.Answer { return r.get("/user") })
	}
	for _, limit := range GraphQLLimits {
		check(limit, func(r *rig) probe.Answer { return r.query(`{viewer{login}}`) })
	}
}

func TestFaults(t *testing.T) {
	r := newRig(t, 7)
	fault := r.Inject(hosted.ServerError(502).On(hosted.Page(2)))
	probe.Equal(t, []int{r.get(issues).Status, r.get(issues + "?page=2").Status, r.get(issues + "?page=2").Status}, []int{200, 502, 502})
	fault.Lift()

	r.Inject(hosted.ShortPages(2).On(hosted.Page(2)).Once())
	probe.Equal(t, r.numbers(issues+"?per_page=4"), []string{"7 6 5 4", "3 2", "1"})

	r.Inject(hosted.Outage().Once())
	r.Inject(hosted.Revoked().Once())
	probe.Equal(t, []int{r.get(issues).Status, r.get(issues).Status, r.get(issues).Status}, []int{0, 401, 200})

	r.Inject(hosted.MalformedRecord("title", "").Once())
	probe.Equal(t, r.get(issues+"?per_page=2").At("title"), " Task 6")
	r.Inject(hosted.MalformedBody().Once())
	probe.Equal(t, r.get(issues).At("title"), "unexpected end of JSON input")

	r.Inject(hosted.DropAfterWrite())
	status := make(chan int)
	go func() { status <- r.send("POST", issues+"/1/comments", `{"body":"Once"}`).Status }()
	r.Await(t, func() bool { return len(r.repo.Issue(1).Comments()) == 1 })
	probe.Equal(t, <-status, 0)
	probe.Equal(t, r.Requests(hosted.Writes)[0].Operation, "issues/create-comment")
}
