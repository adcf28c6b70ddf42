package hosted

import (
	"slices"
	"strings"
)

// Matcher picks requests, for a fault or from the log. It must not call the server.
type Matcher func(Request) bool

// Writes matches a mutation, or a REST request other than GET.
func Writes(r Request) bool { return r.Write }

// Reads matches whatever Writes does not.
func Reads(r Request) bool { return !r.Write }

// Page matches a request for the nth page of a list.
func Page(n int) Matcher { return func(r Request) bool { return r.Page == n } }

// Path matches by the end of the path, such as "/comments".
func Path(suffix string) Matcher {
	return func(r Request) bool { return strings.HasSuffix(r.Path, suffix) }
}

// Operation matches a GraphQL operation's name, one of its top-level fields, or an OpenAPI operationId.
func Operation(name string) Matcher {
	return func(r Request) bool { return r.Operation == name || slices.Contains(r.Fields, name) }
}

// Token matches the requests made with a credential.
func Token(token string) Matcher { return func(r Request) bool { return r.Token == token } }

func matchesAll(matchers []Matcher, r Request) bool {
	return !slices.ContainsFunc(matchers, func(matches Matcher) bool { return !matches(r) })
}
