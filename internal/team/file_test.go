package team

import (
	"errors"
	"slices"
	"testing"

	"podium/internal/model"
)

func TestCancelledTaskIsNotFiled(t *testing.T) {
	if specs, err := ParseTasks(`[{"subject": "a"}, {"subject": "b", "status": "Cancelled"}]`); !model.HasCode(err, model.CodeInvalid) {
		t.Errorf("got %v, %v", specs, err)
	}
}

func FuzzParseTasks(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `[]`, `[null]`, `{"tasks": []}`, "[\n{", "\xff", `[{"subject": 1}]`, `[{"id": [], "subject": "a"}]`,
		`[{"id": 1, "subject": "a", "file_ownership": ["a\\b", "*.go"]}, {"subject": "b", "depends_on": [1], "requires_code_change": false}]`,
		`[{"id": "a", "subject": "a", "status": "Completed"}, {"id": " b", "subject": "b", "blocked_by": ["a", null]}]`,
		`[{"id": "a", "subject": "a", "depends_on": ["b"]}, {"id": "b", "subject": "b", "depends_on": ["a"]}]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		specs, err := ParseTasks(text)
		if _, explained := errors.AsType[*model.Error](err); explained {
			return
		} else if err != nil {
			t.Fatalf("refused with no code: %v", err)
		}
		drafts, err := draftsOf(specs, nil)
		if err != nil || len(drafts) == 0 || len(drafts) > MaxTasks {
			t.Fatalf("accepted %d tasks: %v", len(drafts), err)
		}
		// Each in turn must become free to start.
		var done []string
		for range drafts {
			for _, draft := range drafts {
				if !slices.ContainsFunc(draft.BlockedBy, func(name string) bool { return !slices.Contains(done, name) }) && !slices.Contains(done, draft.Member.Name) {
					done = append(done, draft.Member.Name)
				}
			}
		}
		for _, draft := range drafts {
			if !slices.Contains(done, draft.Member.Name) || draft.Title == "" {
				t.Fatalf("accepted %+v", draft)
			}
		}
	})
}
