package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"podium/internal/model"
	"podium/internal/workflow"
)

func (a *app) configCommand() *cobra.Command {
	show := a.fileCommand("show [KEY]", "Print the settings in force, or one of them", 0, 1,
		func(_ context.Context, src workflow.Source, args []string) error {
			settings, err := workflow.InForce(src, strings.Join(args, ""))
			if err != nil {
				return err
			}
			return a.result(settings, func() { a.out.Printf("%s\n", settings) })
		})
	set := a.fileCommand("set KEY VALUE", "Change one setting in the file, and keep its comments", 2, 2,
		func(_ context.Context, src workflow.Source, args []string) error {
			return a.changeWorkflow(src, func(file *workflow.File) (*workflow.Report, error) { return file.Set(args[0], args[1]) })
		})
	edit := a.fileCommand("edit", "Edit the file in $VISUAL or $EDITOR; it is saved only if it is valid", 0, 0,
		func(ctx context.Context, src workflow.Source, _ []string) error {
			return a.changeWorkflow(src, func(file *workflow.File) (*workflow.Report, error) { return a.editWorkflow(ctx, file) })
		})
	return group("config", "Show or change the workflow's settings", show, set, edit)
}

func (a *app) changeWorkflow(src workflow.Source, change func(*workflow.File) (*workflow.Report, error)) error {
	file, err := workflow.OpenFile(src)
	if err != nil {
		return err
	}
	report, err := change(file)
	if err != nil {
		return fmt.Errorf("%w\n%s is unchanged", err, file.Path)
	}
	return a.result(report, func() {
		a.printWarnings(report.Warnings)
		a.out.Printf("Saved %s\n", file.Path)
	})
}

// editWorkflow has a copy edited, so that a running scheduler never sees a draft.
func (a *app) editWorkflow(ctx context.Context, file *workflow.File) (report *workflow.Report, err error) {
	copied, err := editCopy(ctx, "workflow", file.Text)
	if err != nil {
		return nil, err
	}
	text, err := a.readText(copied, model.MaxText)
	if err == nil {
		report, err = file.Replace(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nYour edit is in %s", err, copied)
	}
	return report, os.Remove(copied)
}
