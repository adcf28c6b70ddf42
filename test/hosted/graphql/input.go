package graphql

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
)

// bind checks the variables. gqlparser's own check is laxer than the vendors': it takes "5" for an Int, and enums in any case.
func (op *Operation) bind(definitions ast.VariableDefinitionList, given map[string]any) error {
	op.variables = map[string]any{}
	for _, definition := range definitions {
		value, ok := given[definition.Variable]
		var err error
		if !ok && definition.DefaultValue != nil {
			value, err = definition.DefaultValue.Value(nil)
			ok = true
		}
		if err == nil {
			value, err = op.coerce(value, definition.Type)
		}
		if err != nil {
			return fmt.Errorf("variable $%s: %w", definition.Variable, err)
		}
		if ok {
			op.variables[definition.Variable] = value
		}
	}
	return nil
}

func (op *Operation) coerceArguments(field *ast.Field) error {
	args := field.ArgumentMap(op.variables)
	for name, value := range args {
		var err error
		if args[name], err = op.coerce(value, field.Definition.Arguments.ForName(name).Type); err != nil {
			return fmt.Errorf("argument %s of %s: %w", name, field.Name, err)
		}
	}
	op.arguments[field] = args
	return nil
}

// coerce checks an input, and makes every Int an int, every Float a float64 and every list a []any.
func (op *Operation) coerce(value any, typ *ast.Type) (any, error) {
	if value == nil {
		if typ.NonNull {
			return nil, fmt.Errorf("a value of type %s is required", typ)
		}
		return nil, nil
	}
	if typ.Elem != nil {
		items, ok := value.([]any)
		if !ok {
			items = []any{value}
		}
		list := make([]any, len(items))
		for i, item := range items {
			var err error
			if list[i], err = op.coerce(item, typ.Elem); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	definition := op.schema.Types[typ.NamedType]
	if fields, ok := value.(map[string]any); ok && definition.Kind == ast.InputObject {
		return op.coerceObject(fields, definition)
	}
	if leaf, ok := coerceLeaf(value, definition); ok {
		return leaf, nil
	}
	return nil, fmt.Errorf("%#v is not a valid %s", value, typ.NamedType)
}

func (op *Operation) coerceObject(fields map[string]any, definition *ast.Definition) (any, error) {
	object := map[string]any{}
	for name, value := range fields {
		field := definition.Fields.ForName(name)
		if field == nil {
			return nil, fmt.Errorf("%s has no field %s", definition.Name, name)
		}
		var err error
		if object[name], err = op.coerce(value, field.Type); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, field := range definition.Fields {
		if field.Type.NonNull && field.DefaultValue == nil && object[field.Name] == nil {
			return nil, fmt.Errorf("%s needs the field %s", definition.Name, field.Name)
		}
	}
	return object, nil
}

func coerceLeaf(value any, definition *ast.Definition) (any, bool) {
	text, isText := value.(string)
	if definition.Kind != ast.Scalar {
		return text, definition.EnumValues.ForName(text) != nil
	}
	number, isNumber := asNumber(value)
	whole := isNumber && number == math.Trunc(number)
	switch definition.Name {
	case "Int":
		return int(number), whole && number >= math.MinInt32 && number <= math.MaxInt32
	case "Float":
		return number, isNumber
	case "Boolean":
		_, ok := value.(bool)
		return value, ok
	case "ID":
		if whole {
			return strconv.Itoa(int(number)), true
		}
		return text, isText
	case "DateTime":
		_, err := time.Parse(time.RFC3339, text)
		return text, err == nil
	case "JSON", "JSONObject":
		return value, true
	}
	return text, isText
}

func asNumber(value any) (float64, bool) {
	switch n := value.(type) {
	case int:
		return float64(n), true
	case int64:
		return float64(n), true
	case float64:
		return n, true
	}
	return 0, false
}
