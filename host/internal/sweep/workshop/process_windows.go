package workshop

import (
	"os"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

func start(cmd *exec.Cmd) error { return cmd.Start() }

// A guard puts each command in a job object, which kills all in it when this process lets go or dies.
type guard struct{}

func startGuard(string) *guard { return nil }

func (*guard) watch(p *os.Process) (forget func()) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return func() {}
	}
	// Without its job a command still runs.
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = p.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	return func() { _ = windows.CloseHandle(job) }
}

func (*guard) stop() {}
