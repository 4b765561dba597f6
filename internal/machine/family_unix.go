//go:build unix

package machine

import (
	"os"
	"os/exec"
	"syscall"
)

// Isolate gives a command a session of its own. Ctrl-C then does not reach it, and
// a child that asks for the terminal fails and does not hang.
func Isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// IsolateFamily is Isolate for a command of which FamilyOf is to be called.
func IsolateFamily(cmd *exec.Cmd) { Isolate(cmd) }

// A Family is a process group.
type Family struct{ Group int }

// FamilyOf returns the family of a command that was isolated, and has just started.
func FamilyOf(p *os.Process) Family { return Family{p.Pid} }

// Kill ends all of it, even if the command has ended before its children.
func (f Family) Kill() {
	_ = syscall.Kill(-f.Group, syscall.SIGKILL) // Most often none of them is left.
}

// Close lets go of the family.
func (Family) Close() {}
