package machine

import (
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Isolate gives a command a process group of its own, which Ctrl-C does not reach.
func Isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// IsolateFamily is Isolate for a command of which FamilyOf is to be called. Until then it stands still, or a child that it started early would escape.
func IsolateFamily(cmd *exec.Cmd) {
	Isolate(cmd)
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED
}

// Package exec closes the handle of the first thread, so the process is resumed as a whole.
var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// A Family is a job object. Where the system refuses one, it is the command alone.
type Family struct {
	command *os.Process
	job     windows.Handle
}

// FamilyOf returns the family of a command that was isolated, and has just started.
func FamilyOf(p *os.Process) Family {
	job, _ := windows.CreateJobObject(nil, nil)
	_ = p.WithHandle(func(process uintptr) {
		_ = windows.AssignProcessToJobObject(job, windows.Handle(process))
		if status, _, _ := resumeProcess.Call(process); status != 0 {
			_ = windows.TerminateProcess(windows.Handle(process), 1) // Or its parent would wait for ever.
		}
	})
	return Family{p, job}
}

// Kill ends all of it, even if the command has ended before its children.
func (f Family) Kill() {
	_ = windows.TerminateJobObject(f.job, 1)
	_ = f.command.Kill() // Most often it has ended.
}

// KillOnClose has the system kill the family when this process lets go of it, or dies.
func (f Family) KillOnClose() {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, _ = windows.SetInformationJobObject(f.job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
}

// Close lets go of the family. No Kill may be under way.
func (f Family) Close() { _ = windows.CloseHandle(f.job) }
