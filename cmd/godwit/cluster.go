package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/wire"
)

// ownerFlag is how a run starts its --local-hosts.
const ownerFlag = "owner"

func hostCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "host --name NAME",
		Short: "Offer this machine as a place for tasks to run",
		Long:  "Run the tasks that are moved here. On SIGTERM, SIGUSR1 or Ctrl-C, hand them home and stop.",
		Example: `  godwit host --name north
  godwit host --name pi4 --listen 0.0.0.0:7700`,
		Args: arguments(0, 0),
	}
	var options cluster.HostOptions
	cmd.Flags().StringVar(&options.Name, "name", "", "the `NAME` that tasks are moved to")
	cmd.Flags().StringVar(&options.Listen, "listen", "127.0.0.1:0", "the UDP `ADDRESS`; port 0 picks a free one")
	cmd.Flags().StringVar(&options.Owner, ownerFlag, "", "serve only this run, and stop when standard input ends")
	cmd.Flags().Lookup(ownerFlag).Hidden = true
	cmd.RunE = func(*cobra.Command, []string) error {
		if options.Name == "" {
			return errors.New("the host needs a name\nhint: for example, `godwit host --name north`")
		}
		ctx, stop := context.WithCancel(untilSignal())
		defer stop()
		if options.Owner != "" {
			go func() {
				_, _ = io.Copy(io.Discard, os.Stdin) // An error ends the input too.
				stop()
			}()
		}
		options.Notice = func(text string) { fmt.Fprintln(os.Stderr, printable(text)) }
		return cluster.Default().Serve(ctx, options)
	}
	return cmd
}

func hostsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "hosts",
		Short:   "List the hosts",
		Example: "  godwit hosts --json",
		Args:    arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hosts, err := cluster.Default().Hosts(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return writeJSON(os.Stdout, hosts)
		case len(hosts) == 0:
			notice("no host is running; start one with `godwit host --name NAME`")
			return nil
		}
		var t table
		t.row("NAME", "ADDRESS", "STATE", "PLATFORM", "CORES", "TASKS", "LOAD", "FREE")
		for _, h := range hosts {
			if h.OS == "" { // It did not answer.
				t.row(h.Name, h.Address, h.State, "", "", "", "", "")
				continue
			}
			t.row(h.Name, h.Address, h.State, h.OS+"/"+h.Arch, h.Cores, h.Tasks, fmt.Sprintf("%.2f", h.Load), humanize.IBytes(h.MemoryFree))
		}
		return show(t.String())
	}
	return cmd
}

func psCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ps [JOB]",
		Short: "List the running tasks",
		Example: `  godwit ps
  godwit ps last --json`,
		Args: arguments(0, 1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		tasks, err := cluster.Default().Tasks(cmd.Context(), cmd.Flags().Arg(0))
		switch {
		case err != nil:
			return err
		case *asJSON:
			return writeJSON(os.Stdout, tasks)
		case len(tasks) == 0:
			notice("no job is running")
			return nil
		}
		var t table
		t.row("ID", "HOST", "STATE", "STEPS", "HEAP", "WAITING FOR")
		for _, task := range tasks {
			t.row(task.ID, task.Host, task.State, task.Steps, humanize.IBytes(task.HeapBytes), task.WaitingFor)
		}
		return show(t.String())
	}
	return cmd
}

// A moveReport is a move as migrate and --stats show it.
type moveReport struct {
	ID          string  `json:"id,omitempty"`
	From        string  `json:"from"`
	To          string  `json:"to"`
	Bytes       uint64  `json:"bytes"`
	PausedBytes uint64  `json:"paused_bytes"`
	PauseMS     float64 `json:"pause_ms"`
}

func newMoveReport(id string, m wire.Move) moveReport {
	return moveReport{id, m.From, m.To, m.Bytes, m.PausedBytes, float64(m.Pause.Microseconds()) / 1000}
}

func migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate JOB HOST",
		Short: "Move a running job to another host",
		Long: "Move a running job, and return once it runs there. Its output stays where it was started.\n" +
			"JOB may be `last`. HOST may be `home`, or `any` for the other host with most room.",
		Example: `  godwit migrate sim north
  godwit migrate last home`,
		Args: arguments(2, 2),
	}
	asJSON := jsonFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "estimate the cost, and leave the job where it is")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, move, err := cluster.Default().Migrate(cmd.Context(), args[0], args[1], *dryRun)
		r := newMoveReport(id, move)
		format := "moved %s from %s to %s: %s sent, paused for %.1f ms\n"
		switch {
		case err != nil:
			return err
		case *asJSON:
			return writeJSON(os.Stdout, r)
		case r.From == r.To:
			return show(printable(fmt.Sprintf("%s is already at %s\n", r.ID, r.To)))
		case *dryRun:
			format = "moving %s from %s to %s would send %s and pause it for about %.1f ms\n"
		}
		return show(printable(fmt.Sprintf(format, r.ID, r.From, r.To, humanize.IBytes(r.Bytes), r.PauseMS)))
	}
	return cmd
}
