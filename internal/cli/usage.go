package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"podium/internal/model"
)

// usageError is the one form of a mistake on the command line.
func usageError(cmd *cobra.Command, err error) error {
	return model.Errorf(model.CodeInvalid, "%v; usage: %s", err, cmd.UseLine())
}

func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("an argument is missing"))
		case len(args) > 0 && cmd.HasSubCommands() && most == 0:
			return noOtherCommand(cmd, args)
		case most >= 0 && len(args) > most:
			return usageError(cmd, errors.New("too many arguments (quote text that has spaces)"))
		}
		return nil
	}
}

// noOtherCommand refuses a word that is none of a command's subcommands.
func noOtherCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return model.Errorf(model.CodeInvalid, "unknown command %q; did you mean %s? See `%s --help`", args[0], strings.Join(near, " or "), cmd.CommandPath())
	}
	return model.Errorf(model.CodeInvalid, "unknown command %q; see `%s --help`", args[0], cmd.CommandPath())
}

func flagError(cmd *cobra.Command, err error) error {
	// After a slip in the command's name, its flags are unknown too.
	if before := cmd.Flags().Args(); len(before) > 0 && cmd.HasSubCommands() && cmd.Use == cmd.Name() {
		return noOtherCommand(cmd, before)
	}
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag, why := bad.GetFlag(), bad.Unwrap().Error()
		if errors.Is(err, strconv.ErrRange) {
			why = "the number is too large"
		} else if errors.Is(err, strconv.ErrSyntax) {
			why = "it must be " + spelling(flag.Value.Type())
		}
		err = fmt.Errorf("--%s cannot be %q: %s", flag.Name, bad.GetValue(), why)
	}
	return usageError(cmd, err)
}

func spelling(flagType string) string {
	switch flagType {
	case "bool":
		return "true or false"
	case "float64":
		return "a number"
	case "int", "int64":
		return "a whole number"
	}
	return "a whole number from 0 up"
}

// excludes is the annotation of a flag that lists those which it does not go with.
const excludes = "podium_excludes"

func exclusive(cmd *cobra.Command, one, other string) {
	cmd.MarkFlagsMutuallyExclusive(one, other)
	notes := cmd.Flag(one).Annotations
	notes[excludes] = append(notes[excludes], other)
}

// reworded puts cobra's own complaints of missing and clashing flags, which it offers no hook for, into the usual form.
func reworded(cmd *cobra.Command, err error) error {
	if _, ours := errors.AsType[*model.Error](err); ours || err == nil {
		return err
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed && flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			err = usageError(cmd, fmt.Errorf("--%s is required", flag.Name))
		}
		for _, other := range flag.Annotations[excludes] {
			if flag.Changed && cmd.Flags().Changed(other) {
				err = usageError(cmd, fmt.Errorf("--%s does not go with --%s", flag.Name, other))
			}
		}
	})
	return err
}

// alias gives a flag another spelling, which the help leaves out.
func alias(flags *pflag.FlagSet, of, name, shorthand string) {
	flag := flags.Lookup(of)
	flags.AddFlag(&pflag.Flag{Name: name, Shorthand: shorthand, Usage: flag.Usage, Value: flag.Value, DefValue: flag.DefValue, NoOptDefVal: flag.NoOptDefVal, Hidden: true})
}
