package graphql_test

import (
	"strings"
	"testing"
	"time"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"podium/internal/standin/graph"
	"podium/test/hosted"
	"podium/test/hosted/graphql"
	"podium/test/hosted/internal/probe"
)

const schema = `
	scalar DateTime
	enum Colour { RED }
	interface Named { name: String! }
	type Leaf implements Named { name: String!, size: Int, colour: Colour, at: DateTime, tags: [String!] }
	type Stone { name: String! }
	type Query { leaf(size: Int, colour: Colour): Leaf, named: Named }`

var api = &graphql.API{
	Schema:     func() (*ast.Schema, error) { return gqlparser.LoadSchema(&ast.Source{Input: schema}) },
	TimeLayout: time.RFC3339,
}

func execute(t *testing.T, query string, child *graph.Object) graphql.Result {
	t.Helper()
	op, err := api.Prepare([]byte(probe.Query(query)))
	if err != nil {
		t.Fatal(err)
	}
	return op.Execute(&graph.Object{Type: "Query", Fields: graph.Fields{"leaf": child, "named": child}}, graphql.Twist{})
}

func TestFragmentsAliasesAndDirectives(t *testing.T) {
	result := execute(t, `query($no: Boolean = false) { named { __typename ...L ... on Named { n: name } } named { name @include(if: $no) } }
		fragment L on Leaf { size at colour @skip(if: true) }`,
		&graph.Object{Type: "Leaf", Fields: graph.Fields{"name": "a", "size": 2, "at": time.Unix(0, 0)}})
	probe.Equal(t, string(hosted.JSON(0, result).Body), `{"data":{"named":{"__typename":"Leaf","at":"1970-01-01T00:00:00Z","n":"a","size":2}}}`)
}

func TestBadValuesAreViolations(t *testing.T) {
	for _, c := range []struct {
		query, kind string
		fields      graph.Fields
		violation   string
		body        string
	}{
		{`{leaf{name}}`, "Leaf", graph.Fields{"name": nil}, "null is not a valid String!", `{"leaf":null}`},
		{`{leaf{size}}`, "Leaf", graph.Fields{"size": 1 << 40}, "not a valid Int", `{"leaf":{"size":null}}`},
		{`{leaf{colour}}`, "Leaf", graph.Fields{"colour": "red"}, "not a valid Colour", `{"leaf":{"colour":null}}`},
		{`{leaf{at}}`, "Leaf", graph.Fields{"at": "today"}, "not a valid DateTime", `{"leaf":{"at":null}}`},
		{`{leaf{tags}}`, "Leaf", graph.Fields{"tags": []any{"a", nil}}, "null is not a valid", `{"leaf":{"tags":null}}`},
		{`{named{name}}`, "Stone", graph.Fields{"name": "a"}, "a Stone is not a valid Named", `{"named":null}`},
		{`{leaf{size}}`, "Leaf", nil, "field Leaf.size", `{"leaf":{"size":null}}`},
		{`{leaf(size: 1){size}}`, "Leaf", nil, "argument size of Query.leaf", `{"leaf":null}`},
	} {
		result := execute(t, c.query, &graph.Object{Type: c.kind, Fields: c.fields})
		if len(result.Violations) != 1 || !strings.Contains(result.Violations[0].Error(), c.violation) {
			t.Errorf("want a violation with %q, got %v", c.violation, result.Violations)
		}
		probe.Equal(t, string(hosted.JSON(0, result.Data).Body), c.body)
	}
}

func TestVariablesAreStrict(t *testing.T) {
	for _, variables := range [][]any{{"size", "5"}, {"size", 1.5}, {"size", 1, "colour", "red"}, {}} {
		body := probe.Query(`query($size: Int!, $colour: Colour) { leaf(size: $size, colour: $colour) { name } }`, variables...)
		if _, err := api.Prepare([]byte(body)); err == nil {
			t.Errorf("%v was accepted", variables)
		}
	}
}
