//go:build unix

package family

import (
	"os"
	"os/exec"
	"syscall"
)

// Isolate gives a command a session of its own. Ctrl-C then does not reach it, and
// a child that asks for the terminal fails and does not hang.
func Isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// Kill ends a process that was isolated, and its children, even if it has ended before them.
func Kill(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGKILL) }
