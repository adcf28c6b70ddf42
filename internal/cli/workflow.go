package cli

import "github.com/spf13/cobra"

func (a *app) workflowCommands() []*cobra.Command {
	return append(a.workflowInitCommands(), group("workflow", "Work with the workflow file", a.workflowHistory()))
}
