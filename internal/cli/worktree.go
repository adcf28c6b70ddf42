package cli

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"podium/internal/control"
	"podium/internal/project"
)

func (a *app) worktreeCommand() *cobra.Command {
	list := a.command("list", "List the workspaces, homes and caches on disk", 0, 0, reads, func(ctx context.Context, p *project.Project, _ []string) error {
		return a.printFolders(every(ctx, p, false), "gc would remove it")
	})
	var yes, dryRun bool
	gc := a.command("gc", "Show what can be removed without losing work; --yes removes it", 0, 0, reads, func(ctx context.Context, p *project.Project, _ []string) error {
		if yes && !dryRun {
			return a.printFolders(every(ctx, p, true), "removed")
		}
		if err := cmp.Or(a.printFolders(every(ctx, p, false), "would be removed"), a.out.Flush()); err != nil {
			return err
		}
		a.err.Printf("This was a dry run; `podium worktree gc --yes` removes.\n")
		return nil
	})
	gc.Aliases = []string{"cleanup"}
	gc.Flags().BoolVar(&yes, "yes", false, "remove it")
	gc.Flags().BoolVar(&dryRun, "dry-run", false, "only show it, even with --yes")
	merged := a.command("cleanup-merged-prs", "Ask GitHub which pull requests are merged, and remove their workspaces", 0, 0, writes,
		func(ctx context.Context, p *project.Project, _ []string) error {
			return a.printFolders(func(log *slog.Logger) ([]control.Folder, error) { return control.CleanUpMerged(ctx, p, log) }, "removed")
		})
	return group("worktree", "See and free the disk that Podium uses", list, gc, merged)
}

type folderSource func(*slog.Logger) ([]control.Folder, error)

func every(ctx context.Context, p *project.Project, remove bool) folderSource {
	return func(log *slog.Logger) ([]control.Folder, error) { return control.Folders(ctx, p, remove, log) }
}

func (a *app) printFolders(find folderSource, fate string) error {
	log, closeLog := a.openLog(slog.LevelWarn)
	folders, err := find(log)
	if closeLog(); folders == nil || err != nil && a.json { // JSON is one value, here the error.
		return err
	}
	return cmp.Or(err, a.result(folders, func() {
		rows := [][]string{{"KIND", "ISSUE", "STATE", "SIZE", "PATH", "NOTE"}}
		for _, folder := range folders {
			note := fate
			if folder.Kept != "" {
				note = "kept: " + folder.Kept
			}
			rows = append(rows, []string{folder.Kind, folder.Identifier, string(folder.State), humanize.IBytes(uint64(folder.Bytes)), folder.Path, note})
		}
		a.out.Table(rows)
	}))
}
