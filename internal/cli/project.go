package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"podium/internal/model"
	"podium/internal/project"
)

func (a *app) projectCommand() *cobra.Command {
	return group("project", "Start, stop and list projects, from any folder", a.startCommand(), a.stopCommand(), a.statusCommand(), a.projectListCommand())
}

func (a *app) projectListCommand() *cobra.Command {
	return &cobra.Command{Use: "list", Short: "List the projects that Podium has state for; as JSON unless on a terminal", Args: arguments(0, 0), RunE: func(*cobra.Command, []string) error {
		a.jsonUnlessTerminal()
		known, err := project.Known()
		if err != nil {
			return err
		}
		return a.result(known, func() {
			var rows [][]string
			for _, entry := range known {
				standing := "not running"
				if entry.Missing {
					standing = "its folder is gone"
				} else if entry.Pid != 0 {
					standing = fmt.Sprintf("running, pid %d", entry.Pid)
				}
				rows = append(rows, []string{entry.ID, entry.Dir, standing, entry.Dashboard})
			}
			if a.out.Table(rows); len(rows) == 0 {
				a.out.Printf(noProjects)
			}
		})
	}}
}

const noProjects = "There are no projects yet. `podium setup` makes one.\n"

// projectID is the --project-id flag, which stands for the --project-dir of a known project.
type projectID struct{ dir *string }

func (projectID) String() string { return "" }
func (projectID) Type() string   { return "string" }

func (f projectID) Set(id string) (err error) {
	*f.dir, err = project.Find(id)
	return err
}

// ofProject is one project's part of a result for --all.
type ofProject[T any] struct {
	ID      string `json:"id"`
	Project string `json:"project"`
	// Result is null if the project cannot be read, and Error then says why.
	Result *T     `json:"result"`
	Error  string `json:"error,omitempty"`
}

// forAll reads and prints something of every project whose folder is there. One that cannot be read hides no other.
func forAll[T any](ctx context.Context, a *app, read func(*project.Project) (*T, error), show func([]ofProject[T])) error {
	if a.place.Dir+a.place.Config != "" {
		return model.Errorf(model.CodeInvalid, "--all covers every project, so it does not go with --project-dir, --project-id or --config")
	}
	known, err := project.Known()
	if err != nil {
		return err
	}
	all := []ofProject[T]{}
	for _, entry := range slices.DeleteFunc(known, func(entry project.Entry) bool { return entry.Missing }) {
		one := ofProject[T]{ID: entry.ID, Project: entry.Dir}
		a.place.Dir = entry.Dir
		if err := a.withProject(ctx, reads, func(p *project.Project) (err error) { one.Result, err = read(p); return err }); err != nil {
			one.Result, one.Error = nil, a.redactor.Redact(err.Error())
		}
		all = append(all, one)
	}
	failed := slices.ContainsFunc(all, func(one ofProject[T]) bool { return one.Result == nil })
	err = a.result(all, func() {
		if len(all) == 0 {
			a.out.Printf(noProjects)
		}
		for _, one := range all {
			if one.Result == nil {
				a.err.Printf("%s cannot be read: %s\n", one.Project, one.Error)
			}
		}
		show(slices.DeleteFunc(all, func(one ofProject[T]) bool { return one.Result == nil }))
	})
	if failed {
		return cmp.Or(err, errSaid)
	}
	return err
}
