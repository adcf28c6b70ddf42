package linear

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"podium/internal/standin/graph"
	"podium/test/hosted"
	"podium/test/hosted/graphql"
)

// What a user gets in an hour, by the kind of credential.
const (
	KeyRequests   = 2500
	KeyPoints     = 3_000_000
	OAuthRequests = 5000
	OAuthPoints   = 2_000_000
)

const maxComplexity = 10_000

// The shapes of Linear's rate limit, for hosted.RateLimit. Their Reset headers are an hour ahead whatever the wait, as Linear's are.
var (
	// RateLimited400 has the code RATELIMITED, and does not say how long to wait.
	RateLimited400 = limit("400 RATELIMITED", http.StatusBadRequest)
	// RateLimited429 has Retry-After.
	RateLimited429 = limit("429 with Retry-After", http.StatusTooManyRequests)

	Limits = []hosted.Limit{RateLimited400, RateLimited429}
)

var rateLimited = problem("RATELIMITED", "ratelimited", "Rate limit exceeded.")

func limit(name string, status int) hosted.Limit {
	return hosted.Limit{
		Name: name, Scope: func(hosted.Request) bool { return true },
		Refuse: func(r hosted.Request, until time.Time) hosted.Response {
			response := refusal(status, rateLimited)
			spent := quota{requests: bucket{KeyRequests, 0}, points: bucket{KeyPoints, KeyPoints}, at: r.At}
			spent.setHeaders(response.Header, 0)
			if status == http.StatusTooManyRequests {
				response.Header.Set("Retry-After", hosted.RetryAfter(r.At, until))
			}
			return response
		},
	}
}

// complexity is the published formula, rounded up: 0.1 for a scalar and 1 for an object, times the page size at each connection.
func complexity(selections []graphql.Selection) int {
	total := 0
	for _, s := range selections {
		total += tenths(s)
	}
	return (total + 9) / 10
}

func tenths(s graphql.Selection) int {
	if len(s.Children) == 0 {
		return 1
	}
	total := 10
	if s.Connection {
		total = 0
	}
	for _, child := range s.Children {
		cost := tenths(child)
		if s.Connection && child.ListsNodes() {
			cost *= cmp.Or(s.Size, graph.DefaultPageSize)
		}
		total += cost
	}
	return min(total, 1<<40) // deep nesting would overflow
}

// quota is a pair of buckets that refill continuously.
type quota struct {
	requests, points bucket
	at               time.Time
}

type bucket struct{ limit, left float64 }

func (s *Server) quota(c credential) *quota {
	q, now := s.buckets[c], s.now()
	if q == nil {
		q = &quota{bucket{KeyRequests, KeyRequests}, bucket{KeyPoints, KeyPoints}, now}
		if c.oauth {
			q = &quota{bucket{OAuthRequests, OAuthRequests}, bucket{OAuthPoints, OAuthPoints}, now}
		}
		s.buckets[c] = q
	}
	for _, b := range []*bucket{&q.requests, &q.points} {
		b.left = min(b.limit, b.left+b.limit*max(0, now.Sub(q.at).Hours()))
	}
	q.at = now
	return q
}

func (q *quota) take(points int) bool {
	if q.requests.left < 1 || q.points.left < float64(points) {
		return false
	}
	q.requests.left--
	q.points.left -= float64(points)
	return true
}

func (q *quota) setHeaders(header http.Header, cost int) {
	header.Set("X-Complexity", strconv.Itoa(cost))
	for prefix, b := range map[string]bucket{"X-RateLimit-Requests-": q.requests, "X-RateLimit-Complexity-": q.points} {
		header.Set(prefix+"Limit", strconv.Itoa(int(b.limit)))
		header.Set(prefix+"Remaining", strconv.Itoa(int(b.left)))
		header.Set(prefix+"Reset", strconv.FormatInt(q.at.Add(time.Hour).UnixMilli(), 10))
	}
}
