package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/review"
)

func (a *app) draftCommand() *cobra.Command {
	show := a.command("show ID", "Print the draft", 1, 1, reads, func(_ context.Context, p *project.Project, args []string) error {
		draft, err := review.Draft(p, args[0])
		if err != nil {
			return err
		}
		return a.result(struct {
			Draft string `json:"draft"`
		}{draft}, func() { a.out.Printf("%s\n", strings.TrimRight(draft, "\n")) })
	})

	var file string
	edit := a.command("edit ID", "Edit the draft in $VISUAL or $EDITOR, or replace it from a file", 1, 1, writes,
		func(ctx context.Context, p *project.Project, args []string) (err error) {
			if file == "" {
				if file, err = editDraft(ctx, p, args[0]); err != nil {
					return err
				}
				// After a failure the file stays, so that the edit is not lost.
				defer func() {
					if err != nil {
						err = fmt.Errorf("%w (your edit is in %s)", err, file)
					} else {
						err = os.Remove(file)
					}
				}()
			}
			draft, err := a.readText(file, model.MaxText)
			if err != nil {
				return err
			}
			issue, err := review.SetDraft(p, args[0], draft, actor())
			if err != nil {
				return err
			}
			return a.changed(p, issue, "saved the draft of %s\n", issue.Identifier)
		})
	edit.Flags().StringVar(&file, "file", "", "the new draft, or - for standard input")
	return group("draft", "Read or edit the answer of research, or the text of a pull request", show, edit)
}

// editDraft returns the file that the person edited.
func editDraft(ctx context.Context, p *project.Project, name string) (string, error) {
	draft, err := review.Draft(p, name)
	if err != nil {
		return "", err
	}
	return editCopy(ctx, "draft", draft)
}
