package graphql

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"podium/internal/standin/graph"
)

// Twist is how a fault bends an answer. The zero value leaves it alone.
type Twist struct {
	// PageCap, if positive, is the most that any page holds.
	PageCap int
	// LoseNode withholds the last node of the first list of nodes, and reports an error.
	LoseNode bool
	// FailField makes a field, written as Type.field, fail the first time that it is resolved.
	FailField string
}

// Result is the body of a response.
type Result struct {
	Data   map[string]any `json:"data"`
	Errors []graph.Error  `json:"errors,omitempty"`
	// Violations are the server's own faults: values that the schema forbids, and things not implemented.
	Violations []error `json:"-"`
}

var errInjected = &graph.Error{Message: "Something went wrong while executing your query."}

// Execute runs the operation on its root object, one field after another.
func (op *Operation) Execute(root *graph.Object, twist Twist) Result {
	e := &execution{Operation: op, twist: twist}
	e.result.Data, _ = e.object(root, op.root, nil)
	if e.twist.LoseNode {
		e.fail(errInjected, nil)
	}
	return e.result
}

type execution struct {
	*Operation
	twist  Twist
	result Result
}

// object resolves a selection. It is not ok if a non-null field failed, which makes the object null.
func (e *execution) object(object *graph.Object, set ast.SelectionSet, path []any) (map[string]any, bool) {
	definition := e.schema.Types[object.Type]
	data := map[string]any{}
	for _, group := range e.collect(nil, set, definition) {
		field := group.fields[0]
		if field.Name == "__typename" {
			data[field.Alias] = object.Type
			continue
		}
		typ := definition.Fields.ForName(field.Name).Type
		value, ok := e.complete(e.resolve(object, field), typ, group, append(path, field.Alias))
		if !ok && typ.NonNull {
			return nil, false
		}
		data[field.Alias] = value
	}
	return data, true
}

// resolve returns a field's value, which may be an error.
func (e *execution) resolve(object *graph.Object, field *ast.Field) any {
	if e.twist.FailField != "" && e.twist.FailField == object.Type+"."+field.Name {
		e.twist.FailField = ""
		return errInjected
	}
	values, page := e.arguments[field], 0
	if isConnection(field) {
		values, page = pageArguments(values, e.twist.PageCap)
	}
	read := map[string]bool{}
	value, err := object.Resolve(field.Name, &graph.Args{Get: func(name string) any {
		read[name] = true
		return values[name]
	}})
	if err != nil {
		return err
	}
	if connection, ok := value.(*graph.Object); ok && connection != nil && page > 0 {
		numberCursors(connection, page)
	}
	for _, argument := range field.Arguments {
		if values[argument.Name] != nil && !read[argument.Name] {
			return graph.Unimplemented("argument %s of %s.%s", argument.Name, object.Type, field.Name)
		}
	}
	return value
}

// complete checks a value against its type and renders it. If it is not ok, the error has been recorded.
func (e *execution) complete(value any, typ *ast.Type, group *group, path []any) (any, bool) {
	if err, ok := value.(error); ok {
		return e.fail(err, path)
	}
	if graph.IsNull(value) {
		if typ.NonNull {
			return e.fail(fmt.Errorf("null is not a valid %s", typ), path)
		}
		return nil, true
	}
	if typ.Elem != nil {
		return e.list(value, typ, group, path)
	}
	definition := e.schema.Types[typ.NamedType]
	switch v := value.(type) {
	case *graph.Object:
		if actual := e.schema.Types[v.Type]; actual == nil || actual.Kind != ast.Object || !e.applies(typ.NamedType, actual) {
			return e.fail(fmt.Errorf("a %s is not a valid %s", v.Type, typ), path)
		}
		if data, ok := e.object(v, group.children, path); ok {
			return data, true
		}
		return nil, false
	case time.Time:
		if typ.NamedType == "DateTime" {
			return v.UTC().Format(e.api.TimeLayout), true
		}
	default:
		if leaf, ok := coerceLeaf(value, definition); ok {
			return leaf, true
		}
	}
	return e.fail(fmt.Errorf("%#v is not a valid %s", value, typ), path)
}

func (e *execution) list(value any, typ *ast.Type, group *group, path []any) (any, bool) {
	slice := reflect.ValueOf(value)
	if slice.Kind() != reflect.Slice {
		return e.fail(fmt.Errorf("%#v is not a valid %s", value, typ), path)
	}
	items := make([]any, slice.Len())
	for i := range items {
		items[i] = slice.Index(i).Interface()
	}
	if last := len(items) - 1; e.twist.LoseNode && last >= 0 && (Selection{Name: group.fields[0].Name}).ListsNodes() {
		e.twist.LoseNode = false
		items[last] = errInjected
		if typ.Elem.NonNull { // a null would take all the data with it
			e.fail(errInjected, append(path, last))
			items = items[:last]
		}
	}
	for i, item := range items {
		var ok bool
		if items[i], ok = e.complete(item, typ.Elem, group, append(path, i)); !ok && typ.Elem.NonNull {
			return nil, false
		}
	}
	return items, true
}

// fail records an error. Any but a vendor's own is a violation too.
func (e *execution) fail(err error, path []any) (any, bool) {
	entry := graph.Error{Message: err.Error()}
	if vendor, ok := errors.AsType[*graph.Error](err); ok {
		entry = *vendor
	} else if !slices.ContainsFunc(e.result.Errors, func(other graph.Error) bool { return other.Message == entry.Message }) {
		e.result.Violations = append(e.result.Violations, fmt.Errorf("at %v: %w", path, err))
	}
	entry.Path = slices.Clone(path)
	e.result.Errors = append(e.result.Errors, entry)
	return nil, false
}
