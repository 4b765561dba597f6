package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/wire"
)

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Show the release, its commit, the platform and the versions of the formats",
		Example: "  godwit version --json",
		Args:    arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		v := struct {
			Version string         `json:"version"`
			OS      string         `json:"os"`
			Arch    string         `json:"arch"`
			Go      string         `json:"go"`
			Commit  string         `json:"commit"`
			Format  int            `json:"format"`
			Formats map[string]int `json:"formats"`
		}{release(), runtime.GOOS, runtime.GOARCH, runtime.Version(), commit(), wire.Version, cluster.Formats()}
		if *asJSON {
			return writeJSON(os.Stdout, v)
		}
		var formats []string
		for _, name := range slices.Sorted(maps.Keys(v.Formats)) {
			formats = append(formats, fmt.Sprint(name, " ", v.Formats[name]))
		}
		return show(fmt.Sprintf("godwit %s %s/%s, commit %s, built with %s\nformats: %s\n", v.Version, v.OS, v.Arch, v.Commit, v.Go, strings.Join(formats, ", ")))
	}
	return cmd
}

// version is set by the script that builds the release archives.
var version string

func release() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version, "(devel)")
	}
	return cmp.Or(version, "(devel)")
}

func commit() string {
	facts := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			facts[setting.Key] = setting.Value
		}
	}
	if facts["vcs.modified"] == "true" {
		return facts["vcs.revision"] + " with changes"
	}
	return cmp.Or(facts["vcs.revision"], "unknown")
}
