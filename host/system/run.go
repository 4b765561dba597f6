package system

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/stdlib"
)

// Commands returns a function that runs programs in a folder, or if that is empty, in the working one.
func Commands(folder string) func(context.Context, stdlib.Command) (stdlib.Reply, error) {
	return func(ctx context.Context, command stdlib.Command) (stdlib.Reply, error) {
		if ctx.Err() != nil {
			return stdlib.Reply{}, context.Cause(ctx)
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		stdout, stderr := &capture{full: cancel}, &capture{full: cancel}
		cmd := exec.Command(command.Argv[0], command.Argv[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = folder, strings.NewReader(command.Input), stdout, stderr
		// A child that is left in the background may hold the pipes open for ever.
		cmd.WaitDelay = time.Second
		machine.IsolateFamily(cmd)
		if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return stdlib.Reply{}, errors.New("there is no such program; no shell is used, so give each argument as a str of its own")
		} else if err != nil {
			return stdlib.Reply{}, errors.New(lastCause(err))
		}
		all := machine.FamilyOf(cmd.Process)
		defer all.Close()
		defer all.KillWhenDone(ctx)()
		err := cmd.Wait()
		if ctx.Err() != nil {
			all.Kill() // The command itself may have ended before its children.
			return stdlib.Reply{}, context.Cause(ctx)
		} else if cmd.ProcessState == nil {
			return stdlib.Reply{}, err
		}
		return stdlib.Reply{Code: exitCode(cmd.ProcessState), Body: stdout.data, Stderr: stderr.data}, nil
	}
}

// exitCode is minus the signal, if one has ended the process.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}

// lastCause leaves out the outermost error's own words, which repeat the program's text unescaped.
func lastCause(err error) string {
	if inner := errors.Unwrap(err); inner != nil {
		return inner.Error()
	}
	return err.Error()
}
