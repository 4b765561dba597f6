package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/lang/source"
	"github.com/godwit-vm/godwit/wire"
)

// loadProgram reads source or a compiled program. It goes by the content as
// well as the name, since a script need not end in .gw.
func loadProgram(path string) (*host.Program, error) {
	data, err := readFile(path)
	switch {
	case err != nil:
		return nil, err
	case wire.IsSnapshot(data):
		return nil, hint.Errorf("%s is a snapshot, not a program", path).Suggest("use `godwit resume %s` or `godwit inspect %s`", path, path)
	case wire.IsProgram(data) || filepath.Ext(path) == ".gwc":
		program, err := host.Load(data)
		return program, aboutFile(path, err)
	}
	return host.Compile(path, func(name string) ([]byte, error) {
		if filepath.Clean(name) == filepath.Clean(path) {
			return data, source.CheckSize(path, data) // A pipe cannot be read twice.
		}
		return source.ReadFile(name)
	})
}

func buildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "build FILE",
		Short:   "Compile a program to a .gwc file that runs on any CPU",
		Example: "  godwit build sim.gw -o sim.gwc",
		Args:    arguments(1, 1),
	}
	output := cmd.Flags().StringP("output", "o", "", "write to `F.gwc` (default beside FILE)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		program, err := loadProgram(args[0])
		if err != nil {
			return err
		}
		if *output == "" {
			*output = strings.TrimSuffix(args[0], filepath.Ext(args[0])) + ".gwc"
		}
		if sameFile(*output, args[0]) {
			return hint.Errorf("the output would overwrite %s", args[0]).Suggest("name another file with -o")
		} else if holdsWork(*output) {
			return hint.Errorf("the output could overwrite a source file or a snapshot, %s", *output).Suggest("end the name in .gwc")
		}
		return disk.WriteFile(*output, 0o666, program.Bytes())
	}
	return cmd
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check FILE...",
		Short:   "Report the mistakes in programs, without running them",
		Example: "  godwit check sim.gw fit.gw",
		Args:    arguments(1, unlimited),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		all, code := lang.Diagnostics{}, 0
		for _, path := range paths {
			_, err := loadProgram(path)
			if mistakes, ok := errors.AsType[lang.Diagnostics](err); ok {
				all, code = append(all, mistakes...), exitCompile
			} else {
				code = max(code, report(err))
			}
		}
		if *asJSON {
			if err := writeJSON(os.Stdout, all); err != nil {
				return err
			}
		} else if len(all) > 0 {
			return all
		}
		return quietExit(code)
	}
	return cmd
}

func disasmCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "disasm FILE",
		Short:   "List a program's bytecode",
		Example: "  godwit disasm sim.gw",
		Args:    arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			program, err := loadProgram(args[0])
			if err != nil {
				return err
			}
			return show(program.Disassemble())
		},
	}
}
