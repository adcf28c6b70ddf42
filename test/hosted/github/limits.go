package github

import (
	"net/http"
	"time"

	"podium/internal/standin/graph"
	"podium/internal/standin/site"
	"podium/test/hosted"
)

// The shapes of GitHub's rate limits, for hosted.RateLimit.
var (
	// The primary limit on REST has nothing remaining, and resets when the wait ends.
	Primary403 = primary("primary 403", http.StatusForbidden)
	Primary429 = primary("primary 429", http.StatusTooManyRequests)

	// A secondary limit applies to both APIs and leaves quota remaining. The bare ones do not say how long to wait.
	Secondary403     = secondary("secondary 403", http.StatusForbidden, true)
	Secondary429     = secondary("secondary 429", http.StatusTooManyRequests, true)
	Secondary403Bare = secondary("secondary 403 without retry-after", http.StatusForbidden, false)
	Secondary429Bare = secondary("secondary 429 without retry-after", http.StatusTooManyRequests, false)

	// The primary limit on GraphQL answers 200, and resets when the wait ends. RATE_LIMIT comes with points remaining.
	GraphQLRateLimited = graphQLLimit(rateLimited, 0)
	GraphQLRateLimit   = graphQLLimit(graph.Error{Type: "RATE_LIMIT", Code: "graphql_rate_limit", Message: "API rate limit already exceeded."}, 7)

	// RESTLimits and GraphQLLimits are all the shapes that each API can give.
	RESTLimits    = []hosted.Limit{Primary403, Primary429, Secondary403, Secondary429, Secondary403Bare, Secondary429Bare}
	GraphQLLimits = []hosted.Limit{GraphQLRateLimited, GraphQLRateLimit, Secondary403, Secondary429, Secondary403Bare, Secondary429Bare}
)

var rateLimited = graph.Error{Type: "RATE_LIMITED", Message: "API rate limit exceeded."}

func primary(name string, status int) hosted.Limit {
	return hosted.Limit{
		Name: name, Scope: func(r hosted.Request) bool { return !r.GraphQL },
		Refuse: func(_ hosted.Request, until time.Time) hosted.Response {
			return withQuota(problem(status, "API rate limit exceeded for user."), site.ResourceREST, 0, until)
		},
	}
}

func secondary(name string, status int, retryAfter bool) hosted.Limit {
	return hosted.Limit{
		Name: name, Scope: func(hosted.Request) bool { return true },
		Refuse: func(r hosted.Request, until time.Time) hosted.Response {
			response := problem(status, "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.")
			if retryAfter {
				response.Header.Set("Retry-After", hosted.RetryAfter(r.At, until))
			}
			resource := site.ResourceREST
			if r.GraphQL {
				resource = site.ResourceGraphQL
			}
			return withQuota(response, resource, 4000, r.At.Add(time.Hour))
		},
	}
}

func graphQLLimit(err graph.Error, remaining int) hosted.Limit {
	return hosted.Limit{
		Name: "GraphQL " + err.Type, Scope: func(r hosted.Request) bool { return r.GraphQL },
		Refuse: func(_ hosted.Request, until time.Time) hosted.Response {
			return withQuota(graphQLError(err), site.ResourceGraphQL, remaining, until)
		},
	}
}

func withQuota(response hosted.Response, resource string, remaining int, reset time.Time) hosted.Response {
	site.Quota{Resource: resource, Limit: site.HourlyLimit, Used: site.HourlyLimit - remaining, Reset: reset}.SetHeaders(response.Header)
	return response
}
