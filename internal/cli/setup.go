package cli

import "github.com/spf13/cobra"

func (a *app) setupCommands() []*cobra.Command { return nil }

// workflowInitCommands are the subcommands of `workflow` that write a file.
func (a *app) workflowInitCommands() []*cobra.Command { return nil }
