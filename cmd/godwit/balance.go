package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

func balanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "balance JOB",
		Short: "Map a job's tasks onto the hosts by their measured work and traffic",
		Long: "Watch a running job, measure the hosts and their links, and make the moves that pay.\n" +
			"The main task stays. The tasks that are moved stay where they are put, until you balance again.",
		Example: `  godwit balance heat --dry-run
  godwit balance last --watch 10s`,
		Args: arguments(1, 1),
	}
	var options cluster.BalanceOptions
	asJSON := jsonFlag(cmd)
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "list the moves, and make none")
	cmd.Flags().BoolVar(&options.KeepNamed, "keep-named", false, "leave the tasks that were placed by name")
	cmd.Flags().DurationVar(&options.Window, "watch", time.Second, "measure the job for this `long`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Window <= 0 {
			return hint.Errorf("--watch must be longer than 0").Suggest("give a time in which each task does its usual round, such as 5s")
		}
		done, err := cluster.Default().Balance(cmd.Context(), args[0], options)
		if err != nil {
			return err
		} else if *asJSON {
			err = writeJSON(os.Stdout, done)
		} else {
			err = show(printable(describeBalance(done, options.DryRun)))
		}
		for _, m := range done.Moves {
			if err == nil && m.Error != "" {
				err = &cluster.HostError{Reason: fmt.Sprintf("not every move was made: %s: %s", m.ID, m.Error), Hint: "the job runs on; balance it again"}
			}
		}
		return err
	}
	return cmd
}

func describeBalance(done cluster.Balanced, dryRun bool) string {
	var text strings.Builder
	for _, m := range done.Moves {
		switch {
		case dryRun:
			fmt.Fprintf(&text, "would move %s from %s to %s\n", m.ID, m.From, m.To)
		case m.Error == "":
			fmt.Fprintf(&text, "moved %s from %s to %s\n", m.ID, m.From, m.To)
		}
	}
	pace := func(when string, steps, traffic float64) {
		fmt.Fprintf(&text, "%-9s %s steps a second, and %s of messages between hosts", when, humanize.Comma(int64(steps)), humanize.IBytes(uint64(traffic)))
		if steps > 0 && traffic > 0 {
			fmt.Fprintf(&text, " (%s for a million steps)", humanize.IBytes(uint64(1e6*traffic/steps)))
		}
		text.WriteString("\n")
	}
	if len(done.Moves) == 0 {
		fmt.Fprintf(&text, "no move of %s's %d task(s) would pay\n", done.Job, done.Tasks)
		pace("now:", done.Before.Steps, done.Before.Traffic)
		return text.String()
	}
	pace("before:", done.Before.Steps, done.Before.Traffic)
	if done.After != nil {
		pace("after:", done.After.Steps, done.After.Traffic)
	} else {
		pace("expected:", done.Expected.Steps, done.Expected.Traffic)
	}
	return text.String()
}
