package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"podium/internal/exchange"
	"podium/internal/model"
	"podium/internal/project"
)

// boardUse says how a Contrabass board is taken over.
type boardUse struct {
	dir string
	// lasting has even a command that only reads import it for good.
	lasting bool
	// none says that the command has no use for a board, and so need not load the workflow to look for one.
	none bool
}

// adopting gives the board's commands Contrabass's --dir.
func (a *app) adopting(board *cobra.Command) *cobra.Command {
	board.PersistentFlags().StringVar(&a.boardUse.dir, "dir", "", "a Contrabass board's `folder`, to import first")
	board.PersistentPreRun = func(cmd *cobra.Command, _ []string) { a.boardUse.lasting = !cmd.Flags().Changed("dry-run") }
	return board
}

// openProject also imports a Contrabass board at the first use. Other readers of
// a project that has no state see it in memory, and so still change nothing.
func (a *app) openProject(ctx context.Context, options project.Options) (*project.Project, error) {
	p, err := project.Open(ctx, options)
	if err != nil || a.boardUse.none {
		return p, err
	}
	adoption, err := exchange.PendingAdoption(p, a.boardUse.dir)
	if adoption != nil && adoption.Dir != "" && p.State == "" && a.boardUse.lasting {
		if err := p.Close(); err != nil {
			return nil, err
		}
		options.ReadOnly = false
		return a.openProject(ctx, options)
	}
	if err == nil && a.boardUse.dir != "" && (adoption == nil || adoption.Dir == "") {
		a.err.Printf("There is no Contrabass board in %s. Podium keeps its board in its state folder, which `podium status` shows.\n", a.boardUse.dir)
	}
	if adoption != nil {
		var report *exchange.Report
		if report, err = adoption.Carry(ctx, p, actor()); err == nil && report.Created > 0 && p.State != "" {
			a.err.Printf("Imported %s from %s. The board now lives in %s; the old files are left as they are, and get no more changes.\n",
				model.Count(report.Created, "issue"), adoption.Dir, p.State)
			printRowNotes(a.err, report)
			a.printImportNotes(report)
		}
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}
