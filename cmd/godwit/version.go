package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/wire"
)

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Show the release, the platform and the file format",
		Example: "  godwit version --json",
		Args:    arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		v := struct {
			Version string `json:"version"`
			OS      string `json:"os"`
			Arch    string `json:"arch"`
			Go      string `json:"go"`
			Format  int    `json:"format"`
		}{release(), runtime.GOOS, runtime.GOARCH, runtime.Version(), wire.Version}
		if *asJSON {
			return writeJSON(os.Stdout, v)
		}
		return show(fmt.Sprintf("godwit %s %s/%s, format %d, built with %s\n", v.Version, v.OS, v.Arch, v.Format, v.Go))
	}
	return cmd
}

func release() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
