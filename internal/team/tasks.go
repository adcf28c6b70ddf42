// Package team is what people, scripts and agents do with a team: a parent issue
// whose children are its tasks and whose channel is its mailbox. What runs when is the planner's.
package team

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// The most tasks in one team, and paths in one task.
const (
	MaxTasks = 200
	maxFiles = 200
)

// Spec is a task that is yet to be filed.
type Spec struct {
	ID          string   `json:"id,omitempty" jsonschema:"a short name that is unique in the team"`
	Subject     string   `json:"subject" jsonschema:"one line"`
	Description string   `json:"description,omitempty" jsonschema:"all that its worker must know, beside the issue and the plan"`
	DependsOn   []string `json:"depends_on,omitempty" jsonschema:"the ids of the tasks whose work it needs"`
	Files       []string `json:"file_ownership,omitempty" jsonschema:"the paths, folders or globs that it changes; tasks that share one take turns"`
	Role        string   `json:"role,omitempty" jsonschema:"what its worker acts as, such as tester"`
	// ChangesCode is true unless it is given.
	ChangesCode *bool `json:"requires_code_change,omitempty" jsonschema:"false if its result is an answer, which the tasks that depend on it are given"`
}

func invalid(format string, args ...any) error {
	return model.Errorf(model.CodeInvalid, format, args...)
}

func tooMany(tasks int) error {
	return model.Errorf(model.CodeTooLarge, "that makes %d tasks, and a team may have %d; make fewer and larger ones", tasks, MaxTasks)
}

func repeatedID(id string) error { return invalid("two tasks have the id %q; give each its own", id) }

func requireStatus(status model.TaskStatus) error {
	if !slices.Contains([]model.TaskStatus{"", model.TaskPending, model.TaskInProgress, model.TaskCompleted, model.TaskFailed, model.TaskCancelled}, status) {
		return invalid("a task's status is pending, in_progress, completed, failed or cancelled, not %q", model.Clip(string(status), 40))
	}
	return nil
}

// Check refuses tasks that could not all be filed beside those that a team has.
func Check(specs []Spec, existing []*model.Issue) error {
	_, err := draftsOf(specs, existing)
	return err
}

// draftsOf leaves each draft's blockers as the names of other drafts, or the identifiers of existing tasks.
func draftsOf(specs []Spec, existing []*model.Issue) ([]board.Draft, error) {
	if len(specs) == 0 {
		return nil, invalid("there are no tasks; give at least one")
	}
	if total := len(specs) + len(existing); total > MaxTasks {
		return nil, tooMany(total)
	}
	drafts, named := make([]board.Draft, len(specs)), map[string]*model.Issue{}
	for i, spec := range specs {
		draft, err := spec.draft()
		name := draft.Member.Name
		if err != nil {
			return nil, fmt.Errorf("task %s: %w", cmp.Or(name, fmt.Sprint(i+1)), err)
		}
		if name != "" && (named[name] != nil || findTask(existing, name) != nil) {
			return nil, repeatedID(name)
		}
		drafts[i], named[name] = draft, &drafts[i].Issue
	}
	delete(named, "")
	var names []string
	for i := range drafts {
		draft := &drafts[i]
		for n, name := range draft.BlockedBy {
			if named[name] != nil {
				continue
			}
			earlier := findTask(existing, name)
			if earlier == nil {
				return nil, invalid("the task %q depends on %q, which is no task of the team", cmp.Or(draft.Member.Name, draft.Title), name)
			}
			draft.BlockedBy[n] = earlier.Identifier
		}
		names = append(names, draft.Member.Name)
	}
	lookUp := func(name string) (*model.Issue, error) { return cmp.Or(named[name], new(model.Issue)), nil }
	return drafts, board.RefuseCycles(names, lookUp, func(name string) string { return name })
}

func (s Spec) draft() (board.Draft, error) {
	member := &model.Member{Name: strings.TrimSpace(s.ID), Role: strings.TrimSpace(s.Role)}
	draft := board.Draft{Issue: model.Issue{Title: s.Subject, Member: member}, Description: s.Description}
	if s.ChangesCode != nil && !*s.ChangesCode {
		draft.Type = model.Research
	}
	for _, name := range s.DependsOn {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(draft.BlockedBy, name) {
			draft.BlockedBy = append(draft.BlockedBy, name)
		}
		if len(draft.BlockedBy) > MaxTasks {
			return draft, invalid("it depends on more tasks than a team may have")
		}
	}
	switch {
	case strings.TrimSpace(s.Subject) == "":
		return draft, invalid("it needs a subject")
	case len(s.Files) > maxFiles:
		return draft, invalid("it owns %d paths, and the limit is %d; name folders or globs", len(s.Files), maxFiles)
	case slices.ContainsFunc(append([]string{s.ID, s.Role}, s.Files...), func(text string) bool { return len(text) > board.MaxTitle }):
		member.Name = model.Clip(member.Name, 40)
		return draft, invalid("an id, a role or a path may have %d bytes", board.MaxTitle)
	}
	for _, file := range s.Files {
		clean := path.Clean(strings.ReplaceAll(strings.TrimSpace(file), `\`, "/"))
		if strings.TrimSpace(file) == "" || path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../") {
			return draft, invalid("it owns %q, which is no path inside the repository", file)
		}
		member.Files = append(member.Files, clean)
	}
	return draft, draft.Clean()
}

func findTask(tasks []*model.Issue, name string) *model.Issue {
	name = strings.TrimSpace(name)
	for _, matches := range []func(*model.Issue) bool{
		func(task *model.Issue) bool { return task.Member != nil && task.Member.Name == name },
		func(task *model.Issue) bool { return strings.EqualFold(task.Identifier, name) },
	} {
		if at := slices.IndexFunc(tasks, matches); at >= 0 && name != "" {
			return tasks[at]
		}
	}
	return nil
}

// File adds tasks to a team, all or none.
func File(tx *store.Tx, names board.Names, leader *model.Issue, specs []Spec, by string) ([]*model.Issue, error) {
	existing, err := tx.Members(leader)
	if err != nil {
		return nil, err
	}
	drafts, err := draftsOf(specs, existing)
	if err != nil {
		return nil, err
	}
	return Enrol(tx, names, leader, drafts, by)
}

// Enrol files drafts as members. One may be blocked by another's Member.Name.
func Enrol(tx *store.Tx, names board.Names, leader *model.Issue, drafts []board.Draft, by string) ([]*model.Issue, error) {
	identifiers, err := names.Take(tx, len(drafts))
	if err != nil {
		return nil, err
	}
	identifierOf := map[string]string{}
	for i := range drafts {
		identifierOf[drafts[i].Member.Name] = identifiers[i]
	}
	filed := make([]*model.Issue, len(drafts))
	for i := range drafts {
		draft := &drafts[i]
		draft.Identifier, draft.Parent, draft.Labels, draft.Priority = identifiers[i], leader.Identifier, leader.Labels, leader.Priority
		draft.Work.Remote, draft.Work.Onto = leader.Work.Remote, leader.Work.Onto
		own := draft.Overrides
		if draft.Overrides = leader.Overrides; own.Candidate != 0 {
			draft.Overrides.Agent, draft.Overrides.Candidate = own.Agent, own.Candidate
		}
		for n, name := range draft.BlockedBy {
			draft.BlockedBy[n] = cmp.Or(identifierOf[name], name)
		}
		if err := draft.File(tx, by); err != nil {
			return nil, err
		}
		if filed[i] = &draft.Issue; draft.IsTask() {
			if err := tx.Announce(leader, model.TaskWasCreated, "", draft.Identifier, draft.Title); err != nil {
				return nil, err
			}
		}
	}
	return filed, nil
}

// CreateTask adds a task to a team, which goes back to work if it had finished or was parked.
func CreateTask(ctx context.Context, p *project.Project, team string, spec Spec, by string) (*Task, error) {
	names, err := board.Reserve(ctx, p, 1)
	if err != nil {
		return nil, err
	}
	var task *Task
	err = change(p, team, func(tx *store.Tx, leader *model.Issue) error {
		filed, err := File(tx, names, leader, []Spec{spec}, by)
		if err != nil {
			return err
		}
		if err := board.WakeLeaders(tx, filed[0], by); err != nil {
			return err
		}
		task, err = taskOf(tx, filed[0])
		return err
	})
	return task, err
}
