//go:build unix

package system

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate gives a command a session of its own. Its children can then be killed
// as a group, and one that asks for the terminal fails and does not hang.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func killFamily(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGKILL) }

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}
