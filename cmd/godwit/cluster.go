package main

import (
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/wire"
)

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
		t.row("ID", "HOST", "STATE", "STEPS", "HEAP", "DONE", "WAITING FOR")
		for _, task := range tasks {
			t.row(task.ID, task.Host, task.State, task.Steps, humanize.IBytes(task.HeapBytes), percentDone(task), task.WaitingFor)
		}
		return show(t.String())
	}
	return cmd
}

func percentDone(task cluster.TaskStatus) string {
	if task.Total <= 0 {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100*task.Done/task.Total)
}

// A moveReport is a move as migrate and --stats show it.
type moveReport struct {
	ID          string  `json:"id,omitempty"`
	From        string  `json:"from"`
	To          string  `json:"to"`
	Bytes       uint64  `json:"bytes"`
	PausedBytes uint64  `json:"paused_bytes"`
	PauseMS     float64 `json:"pause_ms"`
	Why         string  `json:"why,omitempty"`
}

func newMoveReport(id string, m wire.Move) moveReport {
	return moveReport{id, m.From, m.To, m.Bytes, m.PausedBytes, float64(m.Pause.Microseconds()) / 1000, ""}
}

func migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate JOB|TASK HOST",
		Short: "Move a running job's main task, or another of its tasks, to another host",
		Long: "Move a task, and return once it runs there. Its output stays where the job was started.\n" +
			"JOB may be `last`, and JOB/3 is one of its tasks. HOST may be `home`, or `any` for the other host with most room.",
		Example: `  godwit migrate sim north
  godwit migrate sim/3 south
  godwit migrate last home`,
		Args: arguments(2, 2),
	}
	asJSON := jsonFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "estimate the cost, and leave the job where it is")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var bar moveBar
		move, err := cluster.Default().Migrate(cmd.Context(), args[0], args[1], cluster.MoveOptions{DryRun: *dryRun, Progress: bar.show, Notice: notice})
		bar.clear()
		r, why := newMoveReport(move.ID, move.Move), ""
		r.Why = move.Why
		if *dryRun {
			why = fmt.Sprintf("it is at %s because %s\n", r.From, r.Why)
		}
		format := "moved %s from %s to %s: %s sent, paused for %.1f ms\n"
		switch {
		case err != nil:
			return err
		case *asJSON:
			return writeJSON(os.Stdout, r)
		case r.From == r.To:
			return show(printable(fmt.Sprintf("%s is already at %s\n", r.ID, r.To) + why))
		case *dryRun:
			format = "moving %s from %s to %s would send %s and pause it for about %.1f ms\n"
		}
		return show(printable(fmt.Sprintf(format, r.ID, r.From, r.To, humanize.IBytes(r.Bytes), r.PauseMS) + why))
	}
	return cmd
}
