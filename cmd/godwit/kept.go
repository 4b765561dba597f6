package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

func keptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kept [--clear] [NAME ...]",
		Short: "List or clear the states that failed or interrupted runs have left",
		Long: "A run with no --checkpoint that has lasted 10 s, and then fails or is interrupted, leaves its state in GODWIT_HOME.\n" +
			"The newest 20 are kept, within 4 GiB. GODWIT_KEEP=SIZE sets that room, and GODWIT_KEEP=0 keeps none.",
		Example: `  godwit kept
  godwit kept --clear sim-3f9a
  godwit kept --clear`,
	}
	asJSON := jsonFlag(cmd)
	remove := cmd.Flags().Bool("clear", false, "remove those that are named, or all")
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		states, err := keptStates(names)
		switch {
		case err != nil:
			return err
		case *remove:
			return clearKept(states)
		case *asJSON:
			return writeJSON(os.Stdout, states)
		case len(states) == 0:
			notice("no run has left a state")
			return nil
		}
		var t table
		t.row("NAME", "SAVED", "SIZE", "FOLDER", "COMMAND THAT GOES ON")
		for _, s := range states {
			t.row(s.Name, humanize.Time(s.Saved), humanize.IBytes(s.Bytes), s.Folder, s.Command)
		}
		return show(t.String())
	}
	return cmd
}

// keptStates returns those with some names, or with none all.
func keptStates(names []string) ([]cluster.KeptState, error) {
	states, err := cluster.Default().Kept()
	if err != nil || len(names) == 0 {
		return states, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(states, func(s cluster.KeptState) bool { return s.Name == name }) {
			return nil, hint.Errorf("no state is kept as %q", name).Suggest("`godwit kept` lists them")
		}
	}
	return slices.DeleteFunc(states, func(s cluster.KeptState) bool { return !slices.Contains(names, s.Name) }), nil
}

func clearKept(states []cluster.KeptState) error {
	var problems []error
	var freed uint64
	for _, s := range states {
		if err := s.Remove(); err != nil {
			problems = append(problems, err)
		} else {
			freed += s.Bytes
		}
	}
	notice(fmt.Sprintf("removed %d state(s), of %s", len(states)-len(problems), humanize.IBytes(freed)))
	return errors.Join(problems...)
}

// commandLine spells a command of this program for a shell.
func commandLine(args ...string) string {
	words := []string{"godwit"}
	for _, arg := range args {
		words = append(words, shellWord(arg))
	}
	return strings.Join(words, " ")
}

func shellWord(word string) string {
	windows := runtime.GOOS == "windows"
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=.,:/@", r) && (!windows || r != '\\')
	}
	switch {
	case word != "" && !strings.ContainsFunc(word, special):
		return word
	case windows:
		return `"` + strings.ReplaceAll(word, `"`, `""`) + `"`
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
