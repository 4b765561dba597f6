package main

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

func updateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update JOB FILE [NAME=VALUE ...]",
		Short: "Give a running job other code or params",
		Long: "Have every task of a running job go on with the code in FILE, from where it stands. Params that are not named keep their values.\n" +
			"The job is updated whole or not at all: after a refusal, which exits with 2, it runs on as it was.",
		Example: `  godwit update sim sim.gw --dry-run
  godwit update sim sim.gw steps=2_000_000`,
		Args: arguments(2, unlimited),
	}
	flags := addUpdateFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		program, err := loadProgram(args[1])
		if err != nil {
			return err
		}
		params, err := parseParams(args[2:])
		if err != nil {
			return err
		}
		options, err := flags.options(fmt.Sprintf("the job %q", args[0]))
		if err != nil {
			return err
		}
		return cluster.Default().Update(cmd.Context(), args[0], program, params, *options)
	}
	return cmd
}

// updateFlags are those that run and update share.
type updateFlags struct {
	dryRun    bool
	oldSource string
}

func addUpdateFlags(set *pflag.FlagSet) *updateFlags {
	f := new(updateFlags)
	set.BoolVar(&f.dryRun, "dry-run", false, "say what the update would do, and change nothing")
	set.StringVar(&f.oldSource, "old-source", "", "the program as it was, in `FILE`, for a job that an earlier release began")
	return f
}

func (f *updateFlags) options(what string) (options *cluster.UpdateOptions, err error) {
	options = &cluster.UpdateOptions{DryRun: f.dryRun, Notice: notice, Report: func(report string) {
		heading := what + " goes on with the update"
		if f.dryRun {
			heading = what + " can be updated; nothing was changed"
		}
		notice(strings.ReplaceAll(strings.TrimSpace(heading+"\n"+report), "\n", "\n  "))
	}}
	if f.oldSource != "" {
		options.OldSource, err = loadProgram(f.oldSource)
	}
	return options, err
}

// goOnFrom takes a job to its checkpoint, if that exists. It returns the update that is needed for that, if one was allowed.
func (f *runFlags) goOnFrom(job *host.Job) (*cluster.UpdateOptions, error) {
	dryRun := f.update && f.updateFlags.dryRun
	snapshot, err := readFile(f.checkpoint)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case absent && !f.update:
		return nil, nil
	case absent && !dryRun:
		notice(fmt.Sprintf("there is no %s to update, so the job starts afresh", f.checkpoint))
		return nil, nil
	case err != nil:
		return nil, err
	}
	err = job.Restore(snapshot)
	switch {
	case err == nil && dryRun:
		notice(f.checkpoint + " needs no update: it has this code, and these params")
		return nil, quietExit(0)
	case !errors.Is(err, host.ErrOtherJob):
		return nil, aboutFile(f.checkpoint, err)
	case f.update:
		return f.updateFlags.options(f.checkpoint)
	case f.updateFlags == nil:
		return nil, aboutFile(f.checkpoint, err)
	}
	return nil, hint.Errorf("%s: %w", f.checkpoint, err).Suggest(
		"it has been kept: add --update to go on with this code and these params; or go on as it was with `%s`, remove it, or name another checkpoint",
		commandLine("resume", f.checkpoint))
}

func (f *runFlags) checkUpdate() error {
	if f.update && f.checkpoint == "" {
		return hint.Errorf("--update needs the job's state").Suggest("name it with --checkpoint F.gws; `godwit update JOB FILE` is for a job that is running")
	}
	for _, flag := range []string{"dry-run", "old-source"} {
		if f.set.Changed(flag) && !f.update {
			return hint.Errorf("--%s is for an update", flag).Suggest("add --update, or leave it out")
		}
	}
	return nil
}
