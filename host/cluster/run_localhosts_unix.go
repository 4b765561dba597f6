//go:build unix

package cluster

import (
	"os/exec"
	"syscall"
)

// shieldFromTerminal keeps Ctrl-C from a child, which must outlive the run's save.
func shieldFromTerminal(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
}
