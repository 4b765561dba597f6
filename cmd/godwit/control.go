package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

func pauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause JOB -o F.gws",
		Short: "Take a running job out of the cluster into a file",
		Long:  "Save all of a job's tasks and the messages between them, and end its run with exit 85. `godwit resume` goes on.",
		Example: `  godwit pause sim -o sim.gws
  godwit resume sim.gws`,
		Args: arguments(1, 1),
	}
	file := cmd.Flags().StringP("output", "o", "", "write the job to `F`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *file == "" {
			return hint.Errorf("there is nowhere to put the job").Suggest("name a file, as in `godwit pause JOB -o job.gws`")
		}
		if err := checkSnapshotName(*file); err != nil {
			return err
		}
		c := cluster.Default()
		if err := c.Pause(cmd.Context(), args[0], *file); err != nil {
			return err
		}
		jobs, _ := c.Jobs(cmd.Context()) // The job is in its file in any case.
		for _, job := range slices.Backward(jobs) {
			if job.Name != args[0] && args[0] != "last" {
				continue
			}
			if job.Detached {
				notice(hint.Join("the job's work folder is not in "+*file, "`godwit fetch "+job.Name+" DIR` brings it; resume the job in DIR"))
			}
			break
		}
		return nil
	}
	return cmd
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// checkSnapshotName keeps a slip of one letter from destroying a program.
func checkSnapshotName(path string) error {
	if hasExtension(path, ".gw", ".gwc") {
		return hint.Errorf("%s is the name of a program, which a snapshot must not replace", path).Suggest("end the name in .gws")
	}
	return nil
}

// holdsWork reports whether a file is, or is named as, source, a snapshot or a journal.
func holdsWork(path string) bool {
	if hasExtension(path, ".gw", ".gws", ".files", ".journal") {
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()                              //nolint:errcheck // It is only read.
	start, _ := io.ReadAll(io.LimitReader(file, 8)) // What cannot be read is no snapshot of this user's.
	return wire.IsSnapshot(start)
}

func killCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "kill JOB",
		Short:   "End a job without saving it",
		Example: "  godwit kill sim",
		Args:    arguments(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return cluster.Default().Kill(cmd.Context(), args[0]) },
	}
}

func takeoverCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "takeover JOB",
		Short: "Have a job that waits for its other machines go on without them",
		Long: "Have a job that waits for its other machines go on without them, on the side that can be reached from here.\n" +
			"Use it only if they are really down. If the job runs on there, both sides do its commands until they meet, and then this one counts.",
		Example: "  godwit takeover sim",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return cluster.Default().TakeOver(cmd.Context(), args[0])
		},
	}
}

func drainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain HOST",
		Short: "Move a host's tasks away, and have it take no more",
		Example: `  godwit drain north
  godwit drain north --undo`,
		Args: arguments(1, 1),
	}
	undo := cmd.Flags().Bool("undo", false, "let the host take tasks again")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return cluster.Default().Drain(cmd.Context(), args[0], *undo)
	}
	return cmd
}

// A moveBar shows on a terminal how much of a heap has been sent ahead.
type moveBar struct{ width int }

func (b *moveBar) show(sent uint64, share float64) {
	const cells = 30
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return
	}
	full, what := int(cells*min(max(share, 0), 1)), "sent while it runs"
	if full == cells {
		what = "sent; now what has changed since"
	}
	line := fmt.Sprintf("[%-*s] %s %s", cells, strings.Repeat("#", full), humanize.IBytes(sent), what)
	b.width = max(b.width, len(line))
	fmt.Fprintf(os.Stderr, "\r%-*s", b.width, line)
}

func (b *moveBar) clear() {
	if b.width > 0 {
		fmt.Fprintf(os.Stderr, "\r%*s\r", b.width, "")
	}
}
