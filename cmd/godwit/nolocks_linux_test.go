package main

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// withoutLocks returns a godwit for which flock fails, as it does on Lustre.
func withoutLocks(t *testing.T) binary {
	// With -D godwit stays the child, so that it gets the test's signals.
	strace := binary{"strace", "-D", "-f", "-qq", "-o", "/dev/null", "-e", "trace=flock", "-e", "inject=flock:error=ENOSYS"}
	if exec.Command(strace[0], append(strace[1:], "true")...).Run() != nil {
		lacking(t, "this needs strace, and leave to trace")
	}
	return append(strace, "godwit")
}

func TestAHostKeepsItsJobsOnADiskWithoutLocks(t *testing.T) {
	lockless := withoutLocks(t)
	r := newRig(t)
	program := r.write("job.gw", "for i in 0..3 { print(i); checkpoint() }\nprint(\"saved\")\ncheckpoint()\nsleep(1000)")
	var jobs []string
	// The store also goes from a machine without locks to one with them, and back.
	for i, b := range []binary{lockless, lockless, native, lockless, native} {
		host := r.startHost(b, "north")
		r.prepare(lockless, "host", "--name", "north").start().says("the name is in use").exits(exitUsage)
		jobs = append(jobs, "job"+string(rune('a'+i)))
		r.start("run", program, "--detach", "--name", jobs[i]).exits(0)
		for _, job := range jobs {
			host.says(`"` + job + `" has its home here`)
			r.start("logs", "-f", job).says("0\n1\n2\nsaved\n")
		}
		host.signal(syscall.SIGKILL).wait()
	}
	if damaged, _ := filepath.Glob(r.path("hosts/north/*.damaged")); len(damaged) > 0 {
		t.Errorf("it set aside %v", damaged)
	}
}

func TestOneRunHasACheckpointOnADiskWithoutLocks(t *testing.T) {
	lockless := withoutLocks(t)
	r := newRig(t)
	program := r.write("job.gw", "checkpoint()\nprint(\"running\")\nsleep(1000)")
	run := func() *process {
		return r.prepare(lockless, "run", program, "--name", "sim", "--checkpoint", r.path("job.gws"), "--every", "1h").start()
	}
	first := run().says("running")
	run().says("another run keeps its job").exits(exitUsage)
	first.signal(syscall.SIGKILL).wait()
	run().says("running")
}

func TestAHostWithoutLocksTakesTheNameOfADeadOneThatHadThem(t *testing.T) {
	lockless := withoutLocks(t)
	r := newRig(t)
	r.startHost(native, "north").signal(syscall.SIGKILL).wait()
	r.startHost(lockless, "north").says("listening on")
}
