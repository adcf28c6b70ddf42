package board

import (
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/store"
)

// link checks that an issue's parent and blockers exist and lead to no cycle,
// and writes them as their identifiers.
func link(tx *store.Tx, issue *model.Issue) (err error) {
	identify := func(role, name string) (string, error) {
		if name = strings.TrimSpace(name); name == "" {
			return "", nil
		}
		other, err := tx.Issue(name)
		if model.HasCode(err, model.CodeNotFound) {
			return "", model.Errorf(model.CodeNotFound, "the %s %q is not on the board; `podium board list` shows what is", role, name)
		} else if err != nil {
			return "", err
		}
		return other.Identifier, nil
	}
	if issue.Parent, err = identify("parent", issue.Parent); err != nil {
		return err
	}
	for i, name := range issue.BlockedBy {
		if issue.BlockedBy[i], err = identify("blocker", name); err != nil {
			return err
		}
	}
	issue.BlockedBy = Distinct(issue.BlockedBy)
	if issue.Identifier == "" {
		return nil // Nothing can lead back to a new issue.
	}
	return RequireNoCycle(tx, issue)
}

// RequireNoCycle refuses links of an issue's that lead back to it.
func RequireNoCycle(tx *store.Tx, issue *model.Issue) error {
	lookUp := func(name string) (*model.Issue, error) {
		if name == issue.Identifier {
			return issue, nil
		}
		return tx.Issue(name)
	}
	return RefuseCycles([]string{issue.Identifier}, lookUp, func(name string) string { return name })
}

// RefuseCycles follows blockers, and then parents, from some issues. It names the
// issues of a cycle with describe.
func RefuseCycles(from []string, lookUp func(string) (*model.Issue, error), describe func(string) string) error {
	for _, relation := range []struct {
		name string
		next func(*model.Issue) []string
	}{
		{"is blocked by", func(i *model.Issue) []string { return i.BlockedBy }},
		{"is a child of", func(i *model.Issue) []string { return Distinct([]string{i.Parent}) }},
	} {
		var path []string
		onPath := map[string]bool{} // false once an issue is known to lead to no cycle
		var visit func(name string) error
		visit = func(name string) error {
			if active, seen := onPath[name]; active {
				cycle := slices.Concat(path[slices.Index(path, name):], []string{name})
				for i := range cycle {
					cycle[i] = describe(cycle[i])
				}
				return model.Errorf(model.CodeInvalid, "that makes a cycle: %s; remove one of these links", model.Clip(strings.Join(cycle, " "+relation.name+" "), 1000))
			} else if seen {
				return nil
			}
			issue, err := lookUp(name)
			if err != nil {
				return err
			}
			path, onPath[name] = append(path, name), true
			for _, next := range relation.next(issue) {
				if err := visit(next); err != nil {
					return err
				}
			}
			path, onPath[name] = path[:len(path)-1], false
			return nil
		}
		for _, name := range from {
			if err := visit(name); err != nil {
				return err
			}
		}
	}
	return nil
}
