package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/host/system"
	"github.com/godwit-vm/godwit/internal/hint"
)

// leave is run's --detach.
func (f *runFlags) leave(job *host.Job, run cluster.RunOptions) error {
	for _, flag := range []string{"checkpoint", "pause-after", "local-hosts", "stats", "result", "profile", "expose"} {
		if f.set.Changed(flag) {
			return hint.Errorf("--%s does not go with --detach", flag).Suggest("a detached job lives on its host, which saves it; --send gives it files")
		}
	}
	id, err := cluster.Default().Detach(context.Background(), job, cluster.DetachOptions{
		Name: f.name, Stem: run.Stem, On: f.on, Every: f.every, Send: f.send, ResumedFrom: run.ResumedFrom, Notice: notice,
	})
	if err != nil {
		return err
	}
	return show(id + "\n")
}

// follow shows a job's output, and then why it failed, if it has.
func follow(ctx context.Context, job string, options cluster.FollowOptions) (*cluster.Ending, error) {
	options.Stdout, options.Stderr, options.Notice = os.Stdout, os.Stderr, notice
	ending, err := cluster.Default().Follow(ctx, job, options)
	switch {
	case ending == nil:
	case ending.Failure != nil:
		fmt.Fprintln(os.Stderr, printable(describeFailure(ending.Failure)))
		if ending.Hint != "" {
			notice(hint.Join("the job is saved as it stood before the failure", ending.Hint))
		}
	case ending.Problem != "":
		notice(hint.Join(ending.Problem, ending.Hint))
	}
	return ending, err
}

func exitAs(ending *cluster.Ending, err error) error {
	if err != nil || ending == nil {
		return err
	}
	return quietExit(ending.Code)
}

func logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [-f] JOB",
		Short: "Print all that a job has printed so far",
		Example: `  godwit logs sim
  godwit logs -f last`,
		Args: arguments(1, 1),
	}
	toTheEnd := cmd.Flags().BoolP("follow", "f", false, "go on printing until the job ends")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := follow(cmd.Context(), args[0], cluster.FollowOptions{ToTheEnd: *toTheEnd})
		return err
	}
	return cmd
}

func waitCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "wait JOB",
		Short:   "Wait for a job to end, and exit with its code",
		Example: "  godwit wait sim && godwit fetch sim",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return exitAs(cluster.Default().Follow(cmd.Context(), args[0], cluster.FollowOptions{ToTheEnd: true, Notice: notice}))
		},
	}
}

func attachCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "attach JOB",
		Short: "Print a job's output until it ends, and exit with its code",
		Long: "Print a job's output from its start until it ends, and exit with its code. Ctrl-C leaves the job running.\n" +
			"If the job runs on a host while its home is dead or out of reach, this terminal and folder become its home.",
		Example: "  godwit attach sim",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ending, err := follow(cmd.Context(), args[0], cluster.FollowOptions{ToTheEnd: true, OnlyAtHome: true})
			if errors.Is(err, cluster.ErrNoJob) || is[*cluster.HostError](err) {
				means := host.Options{Files: host.LocalFiles(""), System: system.Local(os.Stdin)}
				options, way := cluster.RunOptions{Stdout: os.Stdout, Stderr: os.Stderr, Notice: notice}, new(wayOn)
				if err := way.watch(&options); err != nil {
					return err
				}
				_, outcome := cluster.Default().Inherit(untilSignal(), args[0], means, options)
				if !errors.Is(outcome, cluster.ErrNotDeserted) {
					return way.explain(outcome, "")
				}
			}
			return exitAs(ending, err)
		},
	}
}

func fetchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fetch JOB [DIR]",
		Short: "Copy the work folder of a detached job here",
		Long: "Copy the files in a detached job's work folder into DIR, or into this folder. They replace files of the same names.\n" +
			"One that was edited here since the job began is first renamed to NAME.old.",
		Example: `  godwit fetch sim
  godwit fetch sim results`,
		Args: arguments(1, 2),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		folder := cmp.Or(cmd.Flags().Arg(1), ".")
		fetched, err := cluster.Default().Fetch(cmd.Context(), args[0], folder)
		for _, name := range fetched.SetAside {
			notice("a file that was edited here since the job began is kept as " + filepath.Join(folder, name))
		}
		if err == nil {
			notice(fmt.Sprintf("fetched %d file(s) into %s", len(fetched.Names), folder))
		}
		return err
	}
	return cmd
}
