// Package graph is what GraphQL resolvers are written in. It knows no schema; package graphql checks them against one.
package graph

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// Object is a value of one of the schema's object types. A nil one is null.
type Object struct {
	Type   string
	Fields Fields
}

// Fields holds, for each field, a value, a Resolver, or a func() *Object that is called only if the field is selected.
// A value is nil, a string, bool, int, float64, time.Time (null when zero), *Object or error, or a slice of values.
type Fields map[string]any

// Resolver computes a field from its arguments.
type Resolver = func(*Args) (any, error)

// ErrUnimplemented marks something that the vendor has and the test server lacks.
var ErrUnimplemented = errors.New("the test server does not implement it")

// Unimplemented names such a thing.
func Unimplemented(format string, args ...any) error {
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), ErrUnimplemented)
}

// Error is an entry of a response's errors. GitHub classifies by Type and Code, and Linear by Extensions.
type Error struct {
	Message    string            `json:"message"`
	Type       string            `json:"type,omitempty"`
	Code       string            `json:"code,omitempty"`
	Path       []any             `json:"path,omitempty"`
	Extensions map[string]string `json:"extensions,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Resolve returns the value of a field.
func (o *Object) Resolve(name string, args *Args) (any, error) {
	field, ok := o.Fields[name]
	if !ok {
		return nil, Unimplemented("field %s.%s", o.Type, name)
	}
	switch field := field.(type) {
	case Resolver:
		return field(args)
	case func() *Object:
		return field(), nil
	}
	return field, nil
}

// OrNull is null for an empty string.
func OrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// Args are a field's arguments.
type Args struct {
	// Get returns one, or nil.
	Get func(name string) any
}

// ArgsOf returns the arguments that have some values.
func ArgsOf(values map[string]any) *Args {
	return &Args{Get: func(name string) any { return values[name] }}
}

// String returns a string, ID or enum argument, or "".
func (a *Args) String(name string) string {
	value, _ := a.Get(name).(string)
	return value
}

// Int returns an integer argument, or 0.
func (a *Args) Int(name string) int {
	value, _ := a.Get(name).(int)
	return value
}

// Bool returns a Boolean argument, or false.
func (a *Args) Bool(name string) bool {
	value, _ := a.Get(name).(bool)
	return value
}

// Strings returns a list of strings, IDs or enum values.
func (a *Args) Strings(name string) []string {
	list, _ := a.Get(name).([]any)
	values := make([]string, len(list))
	for i, value := range list {
		values[i], _ = value.(string)
	}
	return values
}

// Decode reads an input object into a struct. An input field that the struct lacks is unimplemented.
func (a *Args) Decode(name string, into any) error {
	data, err := json.Marshal(a.Get(name))
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return Unimplemented("argument %s: %v", name, err)
	}
	return nil
}
