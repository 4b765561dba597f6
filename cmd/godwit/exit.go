package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitCompile     = 3
	exitHost        = 4
	exitPaused      = 85
	exitInterrupted = 130
	exitClosedPipe  = 141 // What a shell shows for a process that SIGPIPE ended.
)

// A quietExit ends a command that has already said all there is to say.
type quietExit int

func (e quietExit) Error() string { return fmt.Sprintf("exit %d", int(e)) }

// report prints what a command's error calls for, and returns its exit code.
func report(err error) int {
	if quiet, ok := errors.AsType[quietExit](err); ok {
		return int(quiet)
	}
	if exit, ok := errors.AsType[*host.ExitError](err); ok {
		return exit.Code
	}
	if failure, ok := errors.AsType[*host.Failure](err); ok {
		fmt.Fprintln(os.Stderr, printable(describeFailure(failure)))
		if failure.Kind == host.KindReplay {
			return exitUsage
		}
		return exitFailed
	}
	code := exitUsage
	switch {
	case err == nil:
		return 0
	case is[lang.Diagnostics](err):
		fmt.Fprintln(os.Stderr, err)
		return exitCompile
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case is[*cluster.OutputError](err) && isClosedPipe(err):
		return exitClosedPipe
	case is[*cluster.OutputError](err):
		code = exitFailed
	case is[*cluster.HostError](err):
		code = exitHost
	case errors.Is(err, cluster.ErrPaused) || errors.Is(err, cluster.ErrTaken):
		code = exitPaused
	case errors.Is(err, cluster.ErrKilled):
		code = exitInterrupted
	}
	notice(err.Error())
	return code
}

func describeFailure(f *host.Failure) string {
	text := "error: " + f.Message
	if f.Kind != "error" {
		text = fmt.Sprintf("error (%s): %s", f.Kind, f.Message)
	}
	if f.Trace != "" {
		text += "\n" + f.Trace
	}
	switch f.Kind {
	case vm.KindMemory:
		text = hint.Join(text, "raise the limit with --memory SIZE, or keep less data alive")
	case host.KindSteps:
		text = hint.Join(text, "raise the limit with --steps N, or look for a loop that never ends")
	}
	return text
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// aboutFile says which file cannot be used, and what to try. Other errors pass unchanged.
func aboutFile(path string, err error) error {
	var advice string
	switch {
	case errors.Is(err, wire.ErrCutShort):
		advice = "if it was copied, copy it again, and check that the disk had room"
	case errors.Is(err, wire.ErrDamaged):
		advice = "use another copy, or make it again from the source"
	case errors.Is(err, wire.ErrTooNew):
		advice = "use the release of godwit that wrote it, or a later one"
	case errors.Is(err, wire.ErrTooLarge):
		advice = "give --memory a higher limit, or open it on a machine with more memory"
	case errors.Is(err, wire.ErrNotSnapshot):
		advice = "`godwit run FILE --checkpoint F.gws` makes snapshots, and `godwit run` takes programs"
	case errors.Is(err, wire.ErrNotProgram):
		advice = "`godwit build FILE.gw` makes one, and source files should end in .gw"
	case errors.Is(err, host.ErrOtherJob):
		advice = "it has been kept: go on with `godwit resume " + path + "`, remove it, or name another checkpoint"
	case errors.Is(err, host.ErrCannotLoad):
		advice = "make it again from the source, with this release of godwit"
	default:
		return err
	}
	return hint.Errorf("%s: %w", path, err).Suggest("%s", advice)
}

// readUnlessEndless reads a file of any size, but only so much of a pipe or a device.
func readUnlessEndless(path string) ([]byte, error) {
	const most = 512 << 20
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		return os.ReadFile(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	data, err := io.ReadAll(io.LimitReader(file, most))
	if len(data) == most {
		return nil, &fs.PathError{Path: path, Err: errors.New("it is a stream of over 512 MiB")}
	}
	return data, err
}

func readFile(path string) ([]byte, error) {
	data, err := readUnlessEndless(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, hint.Errorf("cannot read %s: %w", path, failure.Err).Suggest("check the path, and that it is a file that you may read")
	}
	return data, err
}
