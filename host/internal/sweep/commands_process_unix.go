//go:build unix

package sweep

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/godwit-vm/godwit/internal/machine"
)

// start waits out a race: a program that was just copied is busy for as long as
// another command, between its fork and its exec, holds the handle that wrote it.
func start(cmd *exec.Cmd) error {
	for wait := time.Millisecond; ; wait *= 2 {
		err := cmd.Start()
		if !errors.Is(err, syscall.ETXTBSY) || wait > time.Second {
			return err
		}
		time.Sleep(wait)
		*cmd = exec.Cmd{Path: cmd.Path, Args: cmd.Args, Env: cmd.Env, Dir: cmd.Dir, Stdout: cmd.Stdout, Stderr: cmd.Stderr, SysProcAttr: cmd.SysProcAttr}
	}
}

// guardScript is told of each group as it begins and ends, and nothing else. When its
// input ends, as it does however this process dies, it kills those that are left.
const guardScript = `trap '' HUP INT TERM USR1
live=' '
while read -r sign group; do
	case $sign in
	+) live="$live$group " ;;
	-) live="${live%% $group *} ${live#* $group }" ;;
	esac
done
for group in $live; do kill -s KILL -- "-$group"; done
rm -rf -- "$1"`

// A guard is the process that tidies up after this one. It is nil where there is no shell.
type guard struct {
	process *exec.Cmd
	input   io.WriteCloser
}

func startGuard(folder string) *guard {
	process := exec.Command("/bin/sh", "-c", guardScript, "godwit-guard", folder)
	machine.Isolate(process)
	input, err := process.StdinPipe()
	if err != nil || process.Start() != nil {
		return nil
	}
	return &guard{process, input}
}

func (g *guard) watch(f machine.Family) (forget func()) {
	tell := func(sign string) {
		if g != nil {
			_, _ = fmt.Fprintln(g.input, sign, f.Group) // Without its guard a command still runs.
		}
	}
	tell("+")
	return func() { tell("-") }
}

func (g *guard) stop() {
	if g != nil {
		_ = g.input.Close()
		_ = g.process.Wait() // Its last command may find nothing to remove.
	}
}
