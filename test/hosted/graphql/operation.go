// Package graphql checks GraphQL requests against a schema, runs them over package graph's objects,
// and checks every value on its way out.
package graphql

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"podium/internal/standin/graph"
)

// API is a vendor's schema, with the rules that the schema does not state.
type API struct {
	Schema func() (*ast.Schema, error)
	// MaxPage bounds first and last.
	MaxPage int
	// NeedsPage refuses to list a connection's nodes without first or last.
	NeedsPage bool
	// TimeLayout formats a DateTime.
	TimeLayout string

	documents sync.Map // query text to its checked *ast.QueryDocument
}

// Operation is a request that has been checked.
type Operation struct {
	Name     string
	Mutation bool
	// Page is 1, or the number of the page that a cursor in the request leads to.
	Page int
	// Selections are the top-level fields.
	Selections []Selection

	api       *API
	schema    *ast.Schema
	root      ast.SelectionSet
	variables map[string]any
	arguments map[*ast.Field]map[string]any
}

// Selection is a selected field with its fragments flattened, which is what costs are worked out from.
type Selection struct {
	Name       string
	Args       map[string]any
	Connection bool
	// Size is a connection's first or last, or 0 if it has neither.
	Size     int
	Children []Selection
}

// Prepare checks the body of a request. The operation is never nil, but can be run only if there is no error.
func (a *API) Prepare(body []byte) (*Operation, error) {
	op := &Operation{Page: 1, api: a, arguments: map[*ast.Field]map[string]any{}}
	var request graph.Request
	err := json.Unmarshal(body, &request)
	if err != nil {
		return op, fmt.Errorf("the body is not a GraphQL request: %w", err)
	}
	op.Name = request.OperationName
	if op.schema, err = a.Schema(); err != nil {
		return op, err
	}
	document, err := a.document(op.schema, request.Query)
	if err != nil {
		return op, err
	}
	definition := document.Operations.ForName(request.OperationName)
	if definition == nil || definition.Operation == ast.Subscription {
		return op, errors.New("the request names no one query or mutation to run")
	}
	op.Name, op.Mutation, op.root = definition.Name, definition.Operation == ast.Mutation, definition.SelectionSet
	if err := op.bind(definition.VariableDefinitions, request.Variables); err != nil {
		return op, err
	}
	op.Selections, err = op.flatten(op.root)
	return op, err
}

// Fields lists the names of the top-level fields.
func (op *Operation) Fields() []string {
	var names []string
	for _, selection := range op.Selections {
		names = append(names, selection.Name)
	}
	return names
}

func (a *API) document(schema *ast.Schema, query string) (*ast.QueryDocument, error) {
	if cached, ok := a.documents.Load(query); ok {
		return cached.(*ast.QueryDocument), nil
	}
	document, problems := gqlparser.LoadQueryWithRules(schema, query, nil)
	if len(problems) > 0 {
		return nil, errors.New(problems[0].Message)
	}
	a.documents.Store(query, document)
	return document, nil
}

// flatten checks the arguments of every field in a set, whichever type it applies to.
func (op *Operation) flatten(set ast.SelectionSet) ([]Selection, error) {
	var selections []Selection
	for _, group := range op.collect(nil, set, nil) {
		for _, field := range group.fields {
			if err := op.coerceArguments(field); err != nil {
				return nil, err
			}
		}
		field := group.fields[0]
		children, err := op.flatten(group.children)
		if err != nil {
			return nil, err
		}
		selection := Selection{Name: field.Name, Args: op.arguments[field], Children: children}
		if isConnection(field) {
			if err := op.bound(&selection); err != nil {
				return nil, err
			}
		}
		selections = append(selections, selection)
	}
	return selections, nil
}

// bound checks and records a connection's page.
func (op *Operation) bound(s *Selection) error {
	s.Connection = true
	for _, name := range []string{"first", "last"} {
		size, given := s.Args[name].(int)
		switch {
		case !given:
			continue
		case s.Size > 0:
			return fmt.Errorf("passing both `first` and `last` to paginate the `%s` connection is not supported", s.Name)
		case size < 1 || size > op.api.MaxPage:
			return fmt.Errorf("`%s` on the `%s` connection must be from 1 to %d, not %d", name, s.Name, op.api.MaxPage, size)
		}
		s.Size = size
	}
	if s.Size == 0 && op.api.NeedsPage && slices.ContainsFunc(s.Children, Selection.ListsNodes) {
		return fmt.Errorf("you must provide a `first` or `last` value to properly paginate the `%s` connection", s.Name)
	}
	_, page := pageArguments(s.Args, 0)
	op.Page = max(op.Page, page)
	return nil
}

// ListsNodes reports whether a field of a connection repeats for each node.
func (s Selection) ListsNodes() bool { return s.Name == "nodes" || s.Name == "edges" }

// group is the fields that share a key in the response.
type group struct {
	fields   []*ast.Field
	children ast.SelectionSet
}

// collect adds the fields of a set that apply to an object type, or to any type if that is nil.
func (op *Operation) collect(groups []*group, set ast.SelectionSet, object *ast.Definition) []*group {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.InlineFragment:
			if graph.Included(s.Directives, op.variables) && op.applies(s.TypeCondition, object) {
				groups = op.collect(groups, s.SelectionSet, object)
			}
		case *ast.FragmentSpread:
			if graph.Included(s.Directives, op.variables) && op.applies(s.Definition.TypeCondition, object) {
				groups = op.collect(groups, s.Definition.SelectionSet, object)
			}
		case *ast.Field:
			if !graph.Included(s.Directives, op.variables) {
				continue
			}
			at := slices.IndexFunc(groups, func(g *group) bool {
				other := g.fields[0]
				return other.Alias == s.Alias && (object != nil || other.ObjectDefinition == s.ObjectDefinition)
			})
			if at < 0 {
				at, groups = len(groups), append(groups, &group{})
			}
			groups[at].fields = append(groups[at].fields, s)
			groups[at].children = append(groups[at].children, s.SelectionSet...)
		}
	}
	return groups
}

func (op *Operation) applies(condition string, object *ast.Definition) bool {
	return object == nil || condition == "" || condition == object.Name ||
		slices.Contains(op.schema.PossibleTypes[condition], object)
}
