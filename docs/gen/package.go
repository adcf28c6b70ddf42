package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"podium/internal/cli"
)

// packageFiles returns the completions, each named as its shell looks for it, and a man page for each command.
func packageFiles() (files, error) {
	root := cli.Tree()
	var bash, zsh, fish bytes.Buffer
	err := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true))
	made := files{"completions/podium.bash": bash.Bytes(), "completions/_podium": zsh.Bytes(), "completions/podium.fish": fish.Bytes()}
	for _, cmd := range visible(root) {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, failed := packer.Write(manPage(cmd))
		err = errors.Join(err, failed, packer.Close())
		made["man/"+manName(cmd)+".1.gz"] = packed.Bytes()
	}
	return made, err
}

func manName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// manPage does not use cobra's own generator, which reads help as Markdown and so drops a placeholder such as <name>.
func manPage(cmd *cobra.Command) []byte {
	page := new(bytes.Buffer)
	fmt.Fprintf(page, ".TH %s 1 \"\" Podium \"Podium Manual\"\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n",
		strings.ToUpper(manName(cmd)), roff(manName(cmd)), roff(cmd.Short), roff(cmd.UseLine()))
	for _, part := range []struct{ title, text string }{{"DESCRIPTION", cmd.Long}, {"EXAMPLES", cmd.Example}} {
		if part.text != "" {
			fmt.Fprintf(page, ".SH %s\n.nf\n%s\n.fi\n", part.title, roff(part.text))
		}
	}
	if cmd.HasAvailableSubCommands() {
		page.WriteString(".SH COMMANDS\n")
		for _, child := range cmd.Commands() {
			if child.IsAvailableCommand() {
				fmt.Fprintf(page, ".TP\n.BR %s (1)\n%s\n", roff(manName(child)), roff(child.Short))
			}
		}
	}
	writeOptions(page, "OPTIONS", cmd.NonInheritedFlags())
	writeOptions(page, "INHERITED OPTIONS", cmd.InheritedFlags())
	if cmd.HasParent() {
		fmt.Fprintf(page, ".SH SEE ALSO\n.BR %s (1)\n", roff(manName(cmd.Parent())))
	}
	return page.Bytes()
}

func writeOptions(page *bytes.Buffer, title string, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		fmt.Fprintf(page, ".SH %s\n", title)
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			name, meaning := describeFlag(flag)
			fmt.Fprintf(page, ".TP\n\\fB%s\\fR\n%s\n", roff(name), roff(meaning))
		}
	})
}

// roff makes text literal. A line that starts with a dot or a quote would be a request, hence the \& before each.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "`", `\(ga`, "'", `\(aq`, "\n", "\n"+`\&`).Replace(strings.TrimRight(text, "\n"))
}
