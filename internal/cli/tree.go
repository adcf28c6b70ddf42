package cli

import "github.com/spf13/cobra"

// Tree returns every command and flag, for the manual. Its commands are to be read, not run.
func Tree() *cobra.Command {
	root := new(app).rootCommand()
	// Cobra adds these only when a command is run.
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	return root
}
