package main

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
)

// This file has a run that fails or is interrupted leave its state, and says how to go on from that.

const keepVariable, keepAfterVariable = "GODWIT_KEEP", "GODWIT_KEEP_AFTER"

// A wayOn is the command that goes on from where a run has left its job.
type wayOn struct {
	// args are those of a `godwit run`, and nil for any other command.
	args []string
	left cluster.Left
}

// watch has a run keep its state, and tell where.
func (w *wayOn) watch(options *cluster.RunOptions) error {
	room, err := humanize.ParseBytes(cmp.Or(os.Getenv(keepVariable), "4GiB"))
	if err != nil {
		return hint.Errorf("%s is %q, which is not a size", keepVariable, os.Getenv(keepVariable)).Suggest("write a size such as 8GiB, or 0 to keep no states")
	}
	after, err := time.ParseDuration(cmp.Or(os.Getenv(keepAfterVariable), "10s"))
	if err != nil {
		return hint.Errorf("%s is %q, which is not a duration", keepAfterVariable, os.Getenv(keepAfterVariable)).Suggest("write a duration such as 10s or 5m")
	}
	if room > 0 {
		options.Keep = &cluster.KeepOptions{After: after, Room: room, Command: w.command}
		checkpoint := options.Checkpoint
		cluster.LeaveReport(options, func(left cluster.Left, err error) (string, string) { return w.advise(left, checkpoint, err) })
	}
	options.Left = func(left cluster.Left) { w.left = left }
	return nil
}

// command has only the state to go by once the job has been given code or params that the command line lacks.
func (w *wayOn) command(path string, updated bool) string {
	if w.args == nil || updated {
		return commandLine("resume", path, "--checkpoint", path)
	}
	return w.with("--checkpoint", path)
}

// with returns the run's own command with more flags.
func (w *wayOn) with(flags ...string) string {
	end := slices.Index(w.args, "--")
	if end < 0 {
		end = len(w.args)
	}
	return commandLine(slices.Insert(slices.Clone(w.args), end, flags...)...)
}

// explain reports a run's error, and then where the job has been left.
func (w *wayOn) explain(err error, checkpoint string) error {
	if w.left.Path == "" {
		return err
	}
	code := report(err)
	state := "the job was interrupted, and is saved in"
	if _, failed := errors.AsType[*host.Failure](err); failed {
		state = "the job is saved as it stood before the failure, in"
	}
	advice, command := w.advise(w.left, checkpoint, err)
	notice(hint.Join(state+" "+cmp.Or(checkpoint, w.left.Path), advice+"\n  "+command))
	return quietExit(code)
}

// advise says how to go on after a run's error. The checkpoint is as the user spelt it, or empty.
func (w *wayOn) advise(left cluster.Left, checkpoint string, err error) (advice, command string) {
	path := cmp.Or(checkpoint, left.Path)
	advice = "to go on:"
	failure, failed := errors.AsType[*host.Failure](err)
	if failed {
		advice = adviceAfter(failure)
	}
	needsMending := failed && !isLimit(failure)
	if w.args == nil || left.Updated {
		if needsMending {
			advice = "`godwit run FILE --checkpoint F --update` takes it to mended code; to try again as it is:"
		}
		return advice, w.command(path, left.Updated)
	}
	var flags []string
	if checkpoint == "" {
		flags = []string{"--checkpoint", path}
	}
	if needsMending && !slices.Contains(w.args, "--update") {
		flags = append(flags, "--update")
	}
	return advice, w.with(flags...)
}

func isLimit(failure *host.Failure) bool {
	return failure.Kind == host.KindSteps || failure.Kind == vm.KindMemory
}

func adviceAfter(failure *host.Failure) string {
	switch failure.Kind {
	case host.KindSteps:
		return "to go on, give a higher --steps to:"
	case vm.KindMemory:
		return "to go on, give a higher --memory to:"
	}
	return "mend the program or its cause, and go on from there with:"
}
