// Package github reads and writes GitHub Issues, over REST, and GitHub Projects, over GraphQL.
package github

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// api is what both trackers share.
type api struct {
	*tracker.Client
	settings *workflow.Tracker
	// assignee is the login that tickets must be assigned to, or "".
	assignee string

	mu sync.Mutex
	// answers holds what each URL last gave.
	answers map[string]answer
}

type answer struct {
	etag, next string
	value      any
	at         time.Time
}

func newAPI(settings *workflow.Tracker, token tracker.Token, gate *tracker.Gate) *api {
	header := http.Header{"Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"}}
	return &api{Client: &tracker.Client{Name: "GitHub", Header: header, Scheme: "Bearer ", Token: token, Gate: gate, Gauge: gauge}, settings: settings, answers: map[string]answer{}}
}

func (a *api) graphQL() tracker.GraphQL {
	return tracker.GraphQL{Client: a.Client, URL: strings.TrimSuffix(a.settings.URL, "/v3") + "/graphql"}
}

func gauge(r *tracker.Response) tracker.Reading {
	quota := model.RateLimit{
		Name: r.Header.Get("X-Ratelimit-Resource"), Left: r.Number("X-Ratelimit-Remaining"), Limit: r.Number("X-Ratelimit-Limit"),
		ResetsAt: time.Unix(r.Number("X-Ratelimit-Reset"), 0),
	}
	spent := r.Header.Get("X-Ratelimit-Remaining") == "0"
	reading := tracker.Reading{Quotas: []model.RateLimit{quota}, Wait: r.RetryAfter(), Guess: time.Minute}
	reading.Limited = r.Status == http.StatusTooManyRequests ||
		r.Status == http.StatusForbidden && (spent || reading.Wait > 0 || bytes.Contains(r.Body, []byte("rate limit"))) ||
		slices.ContainsFunc(r.Problems(), func(p tracker.Problem) bool {
			return strings.HasPrefix(p.Type, "RATE_LIMIT") || strings.Contains(p.Message, "secondary rate limit")
		})
	if reading.Wait == 0 && spent {
		// The reset is rounded down to a second.
		reading.Wait = max(r.Until(quota.ResetsAt), 0) + time.Second
	}
	return reading
}

// How old an answer may be.
const (
	now    = 0
	lately = 10 * time.Minute
)

// get reads a URL, and returns the next page's with it. An answer that has not
// changed costs no quota. The caller must leave the value as it is.
func get[T any](ctx context.Context, a *api, url string, maxAge time.Duration) (value T, next string, err error) {
	a.mu.Lock()
	last := a.answers[url]
	a.mu.Unlock()
	value, known := last.value.(T)
	if known && time.Since(last.at) < maxAge {
		return value, last.next, nil
	}
	request := tracker.Request{Method: http.MethodGet, URL: url}
	if known {
		request.ETag = last.etag
	}
	response, err := a.Do(ctx, request)
	if err != nil {
		return value, "", err
	}
	if !known || response.Status != http.StatusNotModified {
		var fresh T
		if err := a.Decode(response, &fresh); err != nil {
			return fresh, "", err
		}
		value, last = fresh, answer{etag: response.Header.Get("ETag"), value: fresh}
	}
	if links := response.Header.Get("Link"); links != "" {
		last.next = nextIn(links)
	}
	if last.next != "" && (last.next == url || !strings.HasPrefix(last.next, a.settings.URL+"/")) {
		return value, "", model.Errorf(tracker.CodePagination, "GitHub's link to the next page goes round in a circle, or leaves %s", a.settings.URL)
	}
	last.at = time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.answers[url] = last
	return value, last.next, nil
}

func nextIn(links string) string {
	before, _, found := strings.Cut(links, `>; rel="next"`)
	if !found {
		return ""
	}
	return before[strings.LastIndexByte(before, '<')+1:]
}

// perPage is the size that every list is asked for in.
const perPage = 100

// list reads the pages of a URL until enough, if that is set, is true of one's last item.
func list[T any](ctx context.Context, a *api, url string, enough func(last T) bool) (items []T, err error) {
	for first := url; url != ""; {
		var page []T
		if page, url, err = get[[]T](ctx, a, url, now); err != nil {
			return nil, err
		}
		if items = append(items, page...); enough != nil && len(page) > 0 && enough(page[len(page)-1]) {
			break
		}
		// A full page is "not modified" when another comes after it, and that answer has no link.
		if url == "" && len(page) == perPage {
			url = first + "&page=" + strconv.Itoa(len(items)/perPage+1)
		}
	}
	return items, nil
}

// age lets go of the answers that nothing has asked for in a long while.
func (a *api) age() {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.answers, func(_ string, last answer) bool { return time.Since(last.at) > 6*time.Hour })
}

func (a *api) write(ctx context.Context, method, url string, body, into any) error {
	response, err := a.Do(ctx, tracker.Request{Method: method, URL: url, Body: body, Writes: true})
	if err != nil {
		return err
	}
	return a.Decode(response, into)
}

type user struct{ Login string }

// open finds out who "me" is.
func (a *api) open(ctx context.Context) error {
	if a.assignee = a.settings.Assignee; a.assignee != workflow.Me {
		return nil
	}
	me, _, err := get[user](ctx, a, a.settings.URL+"/user", now)
	if a.assignee = me.Login; tracker.HasStatus(err, http.StatusForbidden) {
		return tracker.Misconfigured("tracker.provider.assignee", "this token belongs to no user, so `me` is nobody; give a login")
	}
	return err
}

type repository struct {
	FullName string `json:"full_name"`
	Private  bool
	CloneURL string `json:"clone_url"`
}

func (a *api) repoURL(repo string) string { return a.settings.URL + "/repos/" + repo }

func (a *api) repository(ctx context.Context, repo string, maxAge time.Duration) (repository, error) {
	found, _, err := get[repository](ctx, a, a.repoURL(repo), maxAge)
	if tracker.HasStatus(err, http.StatusNotFound) {
		err = noRepository("tracker.provider.repo", repo)
	}
	return found, err
}

func noRepository(key, repo string) error {
	return tracker.Misconfigured(key, "GitHub shows this token no repository %s; check the name, and the token's access", repo)
}
