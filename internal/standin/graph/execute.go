package graph

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// Request is the body of a GraphQL request.
type Request struct {
	Query         string         `json:"query"`
	OperationName string         `json:"operationName"`
	Variables     map[string]any `json:"variables"`
}

// Response is the body of an answer.
type Response struct {
	Data   map[string]any `json:"data,omitempty"`
	Errors []Error        `json:"errors,omitempty"`
}

// Execute runs a request with no schema, for a binary that cannot carry one. So it checks no types, knows no argument's
// default, and leaves a field that fails null where it is. implements says whether an object type has an interface.
func (r Request) Execute(query, mutation *Object, implements func(objectType, name string) bool) Response {
	document, err := parser.ParseQuery(&ast.Source{Input: r.Query})
	if err != nil {
		return Response{Errors: []Error{{Message: err.Error()}}}
	}
	operation := document.Operations.ForName(r.OperationName)
	if operation == nil {
		return Response{Errors: []Error{{Message: "the request names no one query or mutation to run"}}}
	}
	e := &execution{fragments: document.Fragments, implements: implements, variables: map[string]any{}}
	for _, definition := range operation.VariableDefinitions {
		value, given := r.Variables[definition.Variable]
		if !given {
			value = e.input(definition.DefaultValue)
		}
		e.variables[definition.Variable] = value
	}
	if operation.Operation == ast.Mutation {
		query = mutation
	}
	data := e.object(query, operation.SelectionSet, nil)
	return Response{data, e.errors}
}

type execution struct {
	fragments  ast.FragmentDefinitionList
	variables  map[string]any
	implements func(objectType, name string) bool
	errors     []Error
}

func (e *execution) object(object *Object, set ast.SelectionSet, path []any) map[string]any {
	data := map[string]any{}
	for _, field := range e.collect(nil, set, object.Type) {
		if field.Name == "__typename" {
			data[field.Alias] = object.Type
			continue
		}
		values := map[string]any{}
		for _, argument := range field.Arguments {
			values[argument.Name] = e.input(argument.Value)
		}
		value, err := object.Resolve(field.Name, ArgsOf(values))
		if err != nil {
			value = err
		}
		data[field.Alias] = e.complete(value, field.SelectionSet, append(path, field.Alias))
	}
	return data
}

// collect adds the fields of a set that apply to a type, and merges those that share a key.
func (e *execution) collect(fields []ast.Field, set ast.SelectionSet, objectType string) []ast.Field {
	spread := func(condition string, directives ast.DirectiveList, set ast.SelectionSet) {
		if Included(directives, e.variables) && (condition == "" || condition == objectType || e.implements(objectType, condition)) {
			fields = e.collect(fields, set, objectType)
		}
	}
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.InlineFragment:
			spread(s.TypeCondition, s.Directives, s.SelectionSet)
		case *ast.FragmentSpread:
			if fragment := e.fragments.ForName(s.Name); fragment != nil {
				spread(fragment.TypeCondition, s.Directives, fragment.SelectionSet)
			} else {
				e.fail(fmt.Errorf("there is no fragment %s", s.Name), nil)
			}
		case *ast.Field:
			if !Included(s.Directives, e.variables) {
				continue
			}
			if at := slices.IndexFunc(fields, func(f ast.Field) bool { return f.Alias == s.Alias }); at >= 0 {
				fields[at].SelectionSet = slices.Concat(fields[at].SelectionSet, s.SelectionSet)
			} else {
				fields = append(fields, *s)
			}
		}
	}
	return fields
}

func (e *execution) complete(value any, set ast.SelectionSet, path []any) any {
	if IsNull(value) {
		return nil
	}
	switch v := value.(type) {
	case error:
		e.fail(v, path)
		return nil
	case *Object:
		return e.object(v, set, path)
	}
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice {
		return value
	}
	items := make([]any, list.Len())
	for i := range items {
		items[i] = e.complete(list.Index(i).Interface(), set, append(path, i))
	}
	return items
}

// input gives a value as Args holds it, in which a whole number is an int.
func (e *execution) input(literal *ast.Value) any {
	value, err := literal.Value(e.variables)
	if err != nil {
		e.fail(err, nil)
	}
	switch number := value.(type) {
	case int64:
		return int(number)
	case float64:
		if number == float64(int(number)) {
			return int(number)
		}
	}
	return value
}

func (e *execution) fail(err error, path []any) {
	entry := Error{Message: err.Error()}
	if vendor, ok := errors.AsType[*Error](err); ok {
		entry = *vendor
	}
	entry.Path = slices.Clone(path)
	e.errors = append(e.errors, entry)
}

// Included applies @skip and @include.
func Included(directives ast.DirectiveList, variables map[string]any) bool {
	return !slices.ContainsFunc(directives, func(d *ast.Directive) bool {
		condition := d.Arguments.ForName("if")
		if condition == nil {
			return false
		}
		holds, _ := condition.Value.Value(variables) // only a number can fail to parse
		return d.Name == "skip" && holds == true || d.Name == "include" && holds == false
	})
}

// IsNull reports whether a field's value stands for null.
func IsNull(value any) bool {
	switch v := value.(type) {
	case *Object:
		return v == nil
	case time.Time:
		return v.IsZero()
	}
	return value == nil
}
