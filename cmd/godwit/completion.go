package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/internal/hint"
)

// It stands in for cobra's own, which answers an unknown shell with its help and exit 0.
func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print a script that completes commands, flags and params in bash, zsh, fish or powershell",
		Example: `  source <(godwit completion bash)     # in ~/.bashrc; likewise for zsh
  godwit completion fish > ~/.config/fish/completions/godwit.fish`,
		Args:      arguments(1, 1),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(os.Stdout, true)
			case "zsh":
				return root.GenZshCompletion(os.Stdout)
			case "fish":
				return root.GenFishCompletion(os.Stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(os.Stdout)
			}
			return hint.Errorf("unknown shell %q", args[0]).Suggest("choose one of %s", strings.Join(cmd.ValidArgs, ", "))
		},
	}
}

func completeSources(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"gw"}, cobra.ShellCompDirectiveFilterFileExt
}

func completeSnapshots(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"gws"}, cobra.ShellCompDirectiveFilterFileExt
}

// completeRun offers a program, and then its params.
func completeRun(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return []string{"gw", "gwc"}, cobra.ShellCompDirectiveFilterFileExt
	}
	program, err := loadProgram(args[0])
	if err != nil || strings.Contains(typed, "=") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var params []string
	for _, p := range program.Params() {
		if strings.HasPrefix(p.Name, typed) {
			params = append(params, cobra.CompletionWithDesc(p.Name+"=", printable(p.Doc)))
		}
	}
	return params, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
}
