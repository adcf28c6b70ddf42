package site

import (
	"net/http"
	"strconv"
	"time"
)

// HourlyLimit is how many REST requests, and how many GraphQL points, a user gets.
const HourlyLimit = 5000

// A user has one quota for each resource.
const (
	ResourceREST    = "core"
	ResourceGraphQL = "graphql"
)

// Quota is what a user has spent of one resource in the current hour.
type Quota struct {
	Resource    string
	Limit, Used int
	Reset       time.Time
}

// SetHourlyLimit replaces the 5,000 requests, and 5,000 points, that each user gets.
func (s *Site) SetHourlyLimit(limit int) {
	defer s.change()()
	s.limit = limit
}

func (s *Site) quota(user *account, resource string) *Quota {
	q := user.quotas[resource]
	if now := s.now(); q == nil || !now.Before(q.Reset) {
		q = &Quota{Resource: resource, Reset: now.Add(time.Hour)}
		user.quotas[resource] = q
	}
	q.Limit = s.limit
	return q
}

// Remaining is never negative.
func (q Quota) Remaining() int { return max(0, q.Limit-q.Used) }

// SetHeaders writes the x-ratelimit headers.
func (q Quota) SetHeaders(header http.Header) {
	header.Set("X-RateLimit-Limit", strconv.Itoa(q.Limit))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(q.Remaining()))
	header.Set("X-RateLimit-Used", strconv.Itoa(q.Used))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(q.Reset.Add(time.Second-1).Unix(), 10))
	header.Set("X-RateLimit-Resource", q.Resource)
}
