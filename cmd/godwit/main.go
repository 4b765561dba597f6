// Command godwit compiles, runs, pauses and moves Godwit programs.
// docs/commands.md describes it.
package main

import (
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/machine"
	_ "github.com/godwit-vm/godwit/stdlib/plot" // Every command can draw figures.
)

func main() {
	prepareConsole()
	// Left alone, Go lets garbage grow to twice the live data, which a large save has no room for.
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), int64(machine.Memory())))
	os.Exit(report(rootCommand().Execute()))
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	repl := replCommand()
	root := &cobra.Command{
		Use:   "godwit",
		Short: "Run programs that can be paused anywhere and moved to another CPU",
		Example: `  godwit run sim.gw --name sim     # in one terminal
  godwit host --name north         # in a second
  godwit migrate sim north         # in a third`,
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		Args:                       unknownCommand,
		RunE:                       func(*cobra.Command, []string) error { return repl.RunE(repl, nil) },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return hint.Errorf("%w", err).Suggest("`%s --help` lists the flags", cmd.CommandPath())
	})
	root.AddCommand(
		runCommand(), repl, resumeCommand(), updateCommand(), keptCommand(), inspectCommand(), debugCommand(),
		buildCommand(), checkCommand(), disasmCommand(),
		fmtCommand(), testCommand(), docCommand(), lspCommand(), dapCommand(), completionCommand(),
		hostCommand(), hostsCommand(), psCommand(), migrateCommand(),
		pauseCommand(), killCommand(), takeoverCommand(), drainCommand(),
		logsCommand(), waitCommand(), attachCommand(), fetchCommand(),
		sweepCommand(), balanceCommand(), partitionCommand(), slurmCommand(), uiCommand(),
		inviteCommand(), joinCommand(), membersCommand(), revokeCommand(),
		versionCommand(),
	)
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Example = "  godwit help migrate"
	}
	return root
}

func unknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	advice := "`godwit --help` lists the commands"
	switch near := root.SuggestionsFor(args[0]); {
	case strings.HasSuffix(args[0], ".gws"):
		advice = "to go on from it, use `godwit resume " + args[0] + "`"
	case strings.HasSuffix(args[0], ".gw") || strings.HasSuffix(args[0], ".gwc"):
		advice = "to run it, use `godwit run " + args[0] + "`"
	case len(near) > 0:
		advice = "did you mean `godwit " + near[0] + "`?"
	}
	return hint.Errorf("unknown command %q", args[0]).Suggest("%s", advice)
}

// unlimited is the upper bound for a command that takes any number of arguments.
const unlimited = 1 << 30

// arguments checks how many there are, and shows the right form if that is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return hint.Errorf("an argument is missing").Suggest("the form is `%s`", cmd.UseLine())
		case len(args) > most:
			return hint.Errorf("unexpected argument %q", args[most]).Suggest("the form is `%s`", cmd.UseLine())
		}
		return nil
	}
}
