package main

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/cmd/internal/sources"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/lang/format"
)

func fmtCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fmt FILE...",
		Short: "Lay source files out in the standard way",
		Long: "Lay source files out in the standard way, and list those that changed. A folder stands for the\n" +
			".gw files in and below it, and - formats standard input to standard output.",
		Example: `  godwit fmt sim.gw
  godwit fmt --check .`,
		Args:              arguments(1, unlimited),
		ValidArgsFunction: completeSources,
	}
	check := cmd.Flags().Bool("check", false, "write nothing, and exit 1 if a file would change")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 && args[0] == "-" {
			return formatInput(*check)
		}
		paths, err := sources.Find(args, ".gw")
		if err != nil {
			return err
		}
		if len(paths) == 0 {
			notice("there are no .gw files to format")
		}
		changed, code, list := []string{}, 0, ""
		for _, path := range paths {
			differs, err := formatFile(path, *check)
			code = max(code, report(err))
			if differs {
				changed, list = append(changed, path), list+printable(path)+"\n"
			}
		}
		if *asJSON {
			err = writeJSON(os.Stdout, changed)
		} else {
			err = show(list)
		}
		if *check && len(changed) > 0 {
			notice(hint.Join(fmt.Sprintf("%s would change", howMany(len(changed), "file")), "run the same command without --check"))
			code = max(code, exitFailed)
		}
		return quietExit(max(code, report(err)))
	}
	return cmd
}

func formatFile(path string, check bool) (differs bool, err error) {
	data, err := readFile(path)
	if err != nil {
		return false, err
	}
	formatted, err := format.Source(path, data)
	if err != nil || bytes.Equal(formatted, data) {
		return false, err
	}
	if check {
		return true, nil
	}
	// Renaming a draft into place would get round the file's own permissions.
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return false, hint.Errorf("%s is read-only, and is left as it is", path).Suggest("make it writable, or use --check")
	}
	err = disk.WriteFile(path, 0o666, formatted)
	return err == nil, err
}

func formatInput(check bool) error {
	data, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	formatted, err := format.Source("<stdin>", data)
	switch {
	case err != nil:
		return err
	case !check:
		return show(string(formatted))
	case !bytes.Equal(formatted, data):
		notice(hint.Join("the input would change", "run the same command without --check"))
		return quietExit(exitFailed)
	}
	return nil
}

func howMany(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
