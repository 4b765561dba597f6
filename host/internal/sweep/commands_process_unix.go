//go:build unix

package sweep

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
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

// guardScript is told of each group as it begins and ends. When its input ends, as it does however
// this process dies, it kills those that are left. A command runs before its group can be told,
// so until then its new work folder stands for it, as /NAME. That helps only where there is a /proc.
const guardScript = `trap '' HUP INT TERM USR1
live=' '
while read -r sign group; do
	case $sign in
	+) live="$live$group " ;;
	-) live="${live%% $group *} ${live#* $group }" ;;
	esac
done
for group in $live; do
	case $group in
	/*) for p in /proc/[0-9]*; do [ "$p/cwd" -ef "$1$group" ] && kill -s KILL -- "-${p#/proc/}"; done ;;
	*) kill -s KILL -- "-$group" ;;
	esac
done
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

// expect is for a command that is about to start in one of the executor's work folders.
func (g *guard) expect(folder string) (forget func()) { return g.tell("/" + filepath.Base(folder)) }

func (g *guard) watch(f machine.Family) (forget func()) { return g.tell(f.Group) }

func (g *guard) tell(what any) (forget func()) {
	say := func(sign string) {
		if g != nil {
			_, _ = fmt.Fprintln(g.input, sign, what) // Without its guard a command still runs.
		}
	}
	say("+")
	return func() { say("-") }
}

func (g *guard) stop() {
	if g != nil {
		_ = g.input.Close()
		_ = g.process.Wait() // Its last command may find nothing to remove.
	}
}
