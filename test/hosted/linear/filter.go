package linear

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"podium/internal/standin/graph"
)

// matches applies a filter to a value. Linear's filters mirror its objects, so one walk serves them all:
// a key names a field of an object, or a comparison on a scalar.
func matches(value any, filter map[string]any) (bool, error) {
	if object, ok := value.(*graph.Object); ok && object == nil {
		value = nil
	} else if at, ok := value.(time.Time); ok && at.IsZero() {
		value = nil
	}
	// Every key is tried even after one fails, so that an unimplemented one shows whatever the map's order.
	all := true
	for key, operand := range filter {
		if operand == nil {
			continue
		}
		ok, err := holds(value, key, operand)
		if err != nil {
			return false, err
		}
		all = all && ok
	}
	return all, nil
}

func holds(value any, key string, operand any) (bool, error) {
	if key == "and" || key == "or" {
		filters := operand.([]any)
		passed, err := count(filters, func(filter any) (bool, error) { return matches(value, filter.(map[string]any)) })
		return passed == len(filters) || key == "or" && passed > 0, err
	}
	object, isObject := value.(*graph.Object)
	switch {
	case isObject && strings.HasSuffix(object.Type, "Connection"):
		return holdsOfList(object.Fields["nodes"].([]*graph.Object), key, operand)
	case key == "null":
		return operand == (value == nil), nil
	case value == nil:
		return false, nil // as in SQL, even for neq
	case !isObject:
		return compare(value, key, operand)
	}
	field, err := object.Resolve(key, graph.ArgsOf(map[string]any{"first": math.MaxInt32}))
	if err != nil {
		return false, err
	}
	return matches(field, operand.(map[string]any))
}

// holdsOfList takes a bare condition, such as labels: {name: …}, to be about some element.
func holdsOfList(nodes []*graph.Object, key string, operand any) (bool, error) {
	filter, _ := operand.(map[string]any)
	switch key {
	case "null":
		return operand == (len(nodes) == 0), nil
	case "length":
		return matches(len(nodes), filter)
	case "some", "every":
	default:
		filter = map[string]any{key: operand}
	}
	passed, err := count(nodes, func(node *graph.Object) (bool, error) { return matches(node, filter) })
	if key == "every" {
		return passed == len(nodes), err
	}
	return passed > 0, err
}

func compare(value any, comparison string, operand any) (bool, error) {
	if list, ok := operand.([]any); ok { // in or nin
		equal, err := count(list, func(item any) (bool, error) { return compare(value, "eq", item) })
		return (equal > 0) == (comparison == "in"), err
	}
	if text, ok := value.(string); ok {
		other := operand.(string)
		if name, ok := strings.CutSuffix(comparison, "IgnoreCase"); ok {
			comparison, text, other = name, strings.ToLower(text), strings.ToLower(other)
		}
		if test := textTests[comparison]; test != nil {
			return test(text, other), nil
		}
		value, operand = text, other
	}
	sign, err := order(value, operand)
	signs, known := orderTests[comparison]
	if !known {
		return false, graph.Unimplemented("the comparator %s", comparison)
	}
	return slices.Contains(signs, sign), err
}

var (
	textTests  = map[string]func(text, part string) bool{"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix}
	orderTests = map[string][]int{"eq": {0}, "neq": {-1, 1}, "gt": {1}, "gte": {0, 1}, "lt": {-1}, "lte": {-1, 0}}
)

// order relies on the schema for the operand's type.
func order(value, operand any) (int, error) {
	switch v := value.(type) {
	case string:
		return cmp.Compare(v, operand.(string)), nil
	case int:
		return cmp.Compare(float64(v), operand.(float64)), nil
	case time.Time:
		at, err := time.Parse(time.RFC3339, operand.(string))
		if err != nil {
			return 0, graph.Unimplemented("the date %q, which is not RFC 3339", operand)
		}
		return v.Compare(at), nil
	}
	if value == operand {
		return 0, nil
	}
	return 1, nil
}

func count[T any](items []T, test func(T) (bool, error)) (passed int, err error) {
	for _, item := range items {
		ok, err := test(item)
		if err != nil {
			return 0, err
		}
		if ok {
			passed++
		}
	}
	return passed, nil
}
