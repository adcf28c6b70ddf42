package team

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"podium/internal/model"
)

// MaxFile is the most bytes in a file of tasks.
const MaxFile = 8 << 20

// name is an id, which people write as a string or as a number.
type name string

func (n *name) UnmarshalJSON(text []byte) error {
	var number json.Number
	if json.Unmarshal(text, &number) == nil {
		*n = name(number)
		return nil
	}
	return json.Unmarshal(text, (*string)(n))
}

// entry is a task as a file has it. Contrabass's also have fields that record a run, which are passed over.
type entry struct {
	Spec
	ID        name   `json:"id"`
	DependsOn []name `json:"depends_on"`
	BlockedBy []name `json:"blocked_by"`
	Status    string `json:"status"`
}

var entryKeys = []string{
	"id", "subject", "description", "depends_on", "blocked_by", "file_ownership", "role", "requires_code_change",
	"status", "claim", "version", "created_at", "updated_at", "result",
}

// ParseTasks reads a JSON array of tasks. One that is marked completed is left out, with the links to it.
func ParseTasks(text string) ([]Spec, error) {
	switch {
	case len(text) > MaxFile:
		return nil, model.Errorf(model.CodeTooLarge, "the file is past the limit of 8 MiB")
	case !utf8.ValidString(text):
		return nil, invalid("the file is not UTF-8 text; save it as that")
	}
	var items []json.RawMessage
	if err := json.Unmarshal([]byte(text), &items); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, invalid("line %d is not valid JSON: %v", 1+strings.Count(text[:min(len(text), int(syntax.Offset))], "\n"), err)
		}
		return nil, invalid(`the file must hold a JSON array of tasks, such as [{"id": "a", "subject": "Add a flag"}]`)
	}
	if len(items) > MaxTasks {
		return nil, tooMany(len(items))
	}
	entries, completed := make([]entry, len(items)), map[name]bool{}
	for i, item := range items {
		if err := entries[i].read(item); err != nil {
			return nil, fmt.Errorf("task %d: %w", i+1, err)
		}
		id := entries[i].ID
		if _, repeated := completed[id]; repeated && id != "" {
			return nil, repeatedID(string(id))
		}
		completed[id] = entries[i].Status == string(model.TaskCompleted)
	}
	specs := []Spec{}
	for _, e := range entries {
		if e.Status == string(model.TaskCompleted) {
			continue
		}
		e.Spec.ID = string(e.ID)
		for _, other := range slices.Concat(e.DependsOn, e.BlockedBy) {
			if !completed[other] {
				e.Spec.DependsOn = append(e.Spec.DependsOn, string(other))
			}
		}
		specs = append(specs, e.Spec)
	}
	return specs, Check(specs, nil)
}

func (e *entry) read(item json.RawMessage) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(item, &fields) != nil {
		return invalid("it must be a JSON object")
	}
	// A misspelt depends_on would otherwise run a task without the work that it needs.
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(entryKeys, strings.ToLower(key)) {
			return invalid("it has the unknown field %q; the fields are %s", model.Clip(key, 40), strings.Join(entryKeys[:8], ", "))
		}
	}
	if err := json.Unmarshal(item, e); err != nil {
		wrong, _ := errors.AsType[*json.UnmarshalTypeError](err)
		wrong = cmp.Or(wrong, &json.UnmarshalTypeError{})
		return invalid("its %s cannot be a JSON %s", cmp.Or(strings.TrimPrefix(wrong.Field, "Spec."), "id"), wrong.Value)
	}
	if e.Status = model.Fold(e.Status); e.Status == string(model.TaskCancelled) {
		return invalid("it is cancelled; remove it, or remove its status to have it done")
	}
	return requireStatus(model.TaskStatus(e.Status))
}
