package family

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Isolate gives a command a process group of its own, which Ctrl-C does not reach.
func Isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Kill ends a process that was isolated, and its children.
func Kill(p *os.Process) error {
	// The id of a process that has been waited for may be another's by now, and then it has no handle.
	var err error
	if held := p.WithHandle(func(uintptr) { err = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run() }); held != nil || err != nil {
		return p.Kill()
	}
	return nil
}
