package hosted

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"podium/test/hosted/graphql"
)

// Fault is something that goes wrong. Once injected it strikes every request until it is lifted,
// unless On or Times narrows it.
type Fault struct {
	matchers []Matcher
	times    int

	before  func()
	instead func(vendor Vendor, call Request, until time.Time) Response
	twist   graphql.Twist
	mangle  func(body []byte) []byte
	drop    bool

	wait  time.Duration
	scope Matcher
}

// On narrows the fault to the requests that satisfy all the matchers.
func (f Fault) On(matchers ...Matcher) Fault {
	f.matchers = slices.Concat(f.matchers, matchers)
	return f
}

// Times ends the fault after it has struck n requests.
func (f Fault) Times(n int) Fault {
	f.times = n
	return f
}

// Once is Times(1).
func (f Fault) Once() Fault { return f.Times(1) }

// Limit is one way in which a vendor says "too many requests".
type Limit struct {
	Name string
	// Scope picks the requests that such a limit can apply to.
	Scope Matcher
	// Refuse is the answer to a client that may come back at until.
	Refuse func(call Request, until time.Time) Response
}

// RateLimit refuses a request and starts a wait for its token. Until the wait is over or the fault is lifted, that token's
// requests in the limit's scope are refused too, and logged as early; they neither count towards Times nor prolong the wait.
func RateLimit(limit Limit, wait time.Duration) Fault {
	instead := func(_ Vendor, call Request, until time.Time) Response { return limit.Refuse(call, until) }
	return Fault{instead: instead, wait: wait, scope: limit.Scope}.On(limit.Scope)
}

// RetryAfter is the value of that header, rounded up to whole seconds.
func RetryAfter(now, until time.Time) string {
	return strconv.Itoa(int((until.Sub(now) + time.Second - 1) / time.Second))
}

// ServerError answers with a 5xx status and, as a proxy would, a body that is not JSON.
func ServerError(status int) Fault {
	return Fault{instead: func(Vendor, Request, time.Time) Response {
		page := fmt.Appendf(nil, "<html><body><h1>%d %s</h1></body></html>", status, http.StatusText(status))
		return Response{Status: status, Header: http.Header{"Content-Type": {"text/html"}}, Body: page}
	}}
}

// Outage drops the connection, and the request has no effect.
func Outage() Fault {
	return Fault{drop: true, instead: func(Vendor, Request, time.Time) Response { return Response{} }}
}

// DropAfterWrite applies a write and then drops the connection.
func DropAfterWrite() Fault { return Fault{drop: true}.On(Writes) }

// Ignored answers a write with success and an empty object, and the write has no effect.
func Ignored() Fault {
	return Fault{instead: func(Vendor, Request, time.Time) Response { return JSON(http.StatusOK, struct{}{}) }}.On(Writes)
}

// Revoked answers as if the token had been revoked.
func Revoked() Fault {
	return Fault{instead: func(vendor Vendor, _ Request, _ time.Time) Response { return vendor.Unauthorized() }}
}

// ShortPages puts at most n records on a page, nested ones too, whatever was asked for. The rest follow by link or cursor.
func ShortPages(n int) Fault { return Fault{twist: graphql.Twist{PageCap: n}}.On(Reads) }

// PartialData answers a GraphQL query with an error beside its data. The last node of the first list
// is null, or is left out where the schema allows no null.
func PartialData() Fault { return Fault{twist: graphql.Twist{LoseNode: true}}.On(Reads, isGraphQL) }

// FailField makes a GraphQL field, such as "Issue.labels", fail once in each answer. The null spreads as the schema dictates.
func FailField(name string) Fault { return Fault{twist: graphql.Twist{FailField: name}}.On(isGraphQL) }

// MalformedBody cuts the JSON off halfway, under a good status.
func MalformedBody() Fault {
	return Fault{mangle: func(body []byte) []byte { return body[:len(body)/2] }}
}

// MalformedRecord replaces the value of a key, such as "title", in one record: the first in a list that has the key,
// or else the outermost object that has it.
func MalformedRecord(key string, value any) Fault {
	return Fault{mangle: func(body []byte) []byte {
		var root any
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if decoder.Decode(&root) != nil {
			return body
		}
		for _, listed := range []bool{false, true} {
			if record := findRecord(root, key, listed); record != nil {
				record[key] = value
				return JSON(0, root).Body
			}
		}
		return body
	}}
}

// Before calls do and then answers as usual: to change something between two pages, say, or to hold a request.
func Before(do func()) Fault { return Fault{before: do} }

func isGraphQL(r Request) bool { return r.GraphQL }

// findRecord looks for an object with the key, among those that are or count as listed.
func findRecord(value any, key string, listed bool) map[string]any {
	var children []any
	switch v := value.(type) {
	case []any:
		children, listed = v, true
	case map[string]any:
		if _, ok := v[key]; ok && listed {
			return v
		}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			children = append(children, v[name])
		}
	}
	for _, child := range children {
		if record := findRecord(child, key, listed); record != nil {
			return record
		}
	}
	return nil
}
