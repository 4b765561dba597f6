package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/cmd/internal/manual"
	"github.com/godwit-vm/godwit/internal/hint"
)

func docCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doc [FILE.gw] [NAME]",
		Short: "Describe a built-in, a module, a keyword, or what a file declares",
		Example: `  godwit doc
  godwit doc random
  godwit doc list.sort
  godwit doc grid.gw`,
		Args: arguments(0, 2),
		ValidArgsFunction: func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return slices.DeleteFunc(manual.Standard().Names(), func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveDefault
		},
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		book, contents := manual.Standard(), "godwit doc"
		if len(args) > 0 && strings.HasSuffix(args[0], ".gw") {
			data, err := readFile(args[0])
			if err != nil {
				return err
			}
			book, err = manual.OfFile(args[0], data)
			if err != nil {
				return err
			}
			contents, args = contents+" "+args[0], args[1:]
		} else if len(args) == 0 && !*asJSON {
			return show(book.Contents() + "\n`godwit doc NAME` describes one, as in `godwit doc math` or `godwit doc list.sort`.\n")
		}
		entries := append([]*manual.Entry{}, book.Entries()...)
		if name := strings.Join(args, "."); len(args) > 0 {
			entries = book.Lookup(name)
			if entries == nil {
				return noEntry(book, name, contents)
			}
		}
		if *asJSON {
			return writeJSON(os.Stdout, entries)
		}
		if len(entries) == 0 {
			notice("the file declares no public function, type, constant or param")
		}
		return show(printable(manual.Pages(entries)))
	}
	return cmd
}

func noEntry(book *manual.Manual, name, contents string) error {
	advice := "`" + contents + "` lists the names"
	if near := book.Near(name); len(near) > 0 {
		advice = "did you mean `" + strings.Join(near, "` or `") + "`?"
	} else if owner, _, _ := strings.Cut(name, "."); book.Lookup(owner) != nil {
		advice = "`" + contents + " " + owner + "` lists what it has"
	}
	return hint.Errorf("there is no entry for %q", name).Suggest("%s", advice)
}
