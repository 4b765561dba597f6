package system

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killFamily(p *os.Process) error {
	// The id of a process that has been waited for may be another's by now.
	var err error
	if held := p.WithHandle(func(uintptr) { err = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run() }); held != nil || err != nil {
		return p.Kill()
	}
	return nil
}

func exitCode(state *os.ProcessState) int { return state.ExitCode() }
