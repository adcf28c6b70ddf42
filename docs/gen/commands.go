package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// visible lists a command and all beneath it that its help shows.
func visible(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			all = append(all, visible(child)...)
		}
	}
	return all
}

func commandReference(root *cobra.Command) []byte {
	page := new(bytes.Buffer)
	page.WriteString("<!-- Written by `make docs` from the commands in internal/cli. Edit those. -->\n# Command reference\n\n" +
		"This is the text of `podium COMMAND --help`, for every command. An `ID` is an issue's identifier, in upper or lower case.\n" +
		"[Using the commands](commands.md) explains output, exit codes and states.\n")
	commands := visible(root)[1:]
	for _, group := range append(root.Groups(), &cobra.Group{Title: "Others"}) {
		members := slices.DeleteFunc(slices.Clone(commands), func(cmd *cobra.Command) bool { return cmd.Parent() != root || cmd.GroupID != group.ID })
		if len(members) > 0 {
			writeCommands(page, strings.TrimSuffix(group.Title, ":"), members)
		}
	}
	page.WriteString("\n## Flags of every command\n")
	writeFlags(page, root.PersistentFlags())
	page.WriteString("\n`podium --version` prints the version.\n")
	for _, cmd := range commands {
		writeCommand(page, cmd)
	}
	return page.Bytes()
}

func writeCommand(page *bytes.Buffer, cmd *cobra.Command) {
	level := "###"
	if !cmd.Parent().HasParent() {
		level = "##"
	}
	fmt.Fprintf(page, "\n%s %s\n\n%s.\n", level, cmd.CommandPath(), prose(cmd.Short))
	if len(cmd.Aliases) > 0 {
		fmt.Fprintf(page, "It is also called %s.\n", codeList(cmd.Aliases))
	}
	// Help is laid out for a terminal, so it stays as it is.
	var help []string
	if !cmd.HasAvailableSubCommands() {
		help = append(help, cmd.UseLine())
	}
	for _, text := range []string{cmd.Long, cmd.Example} {
		if text != "" {
			help = append(help, strings.TrimRight(text, "\n"))
		}
	}
	if len(help) > 0 {
		fmt.Fprintf(page, "\n```text\n%s\n```\n", strings.Join(help, "\n\n"))
	}
	writeFlags(page, cmd.NonInheritedFlags())
}

func writeCommands(page *bytes.Buffer, title string, commands []*cobra.Command) {
	fmt.Fprintf(page, "\n| %s | |\n|---|---|\n", title)
	for _, cmd := range commands {
		fmt.Fprintf(page, "| [`%s`](#%s) | %s |\n", cmd.Name(), strings.ReplaceAll(cmd.CommandPath(), " ", "-"), cell(prose(cmd.Short)))
	}
}

func writeFlags(page *bytes.Buffer, flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	page.WriteString("\n| Flag | Meaning |\n|---|---|\n")
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			name, meaning := describeFlag(flag)
			fmt.Fprintf(page, "| `%s` | %s |\n", cell(name), cell(prose(meaning)))
		}
	})
}

// describeFlag gives a flag's spellings with its argument, and its meaning with its default.
func describeFlag(flag *pflag.Flag) (name, meaning string) {
	argument, meaning := pflag.UnquoteUsage(flag)
	name = strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(argument))
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
		meaning += " (default " + flag.DefValue + ")"
	}
	return name, meaning
}

// prose keeps Markdown from taking a placeholder such as <name> for HTML.
func prose(text string) string { return strings.ReplaceAll(text, "<", `\<`) }

func cell(text string) string { return strings.NewReplacer("|", `\|`, "\n", " ").Replace(text) }

func codeList(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }
