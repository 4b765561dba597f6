//go:build unix

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestADetachedJobWaitsOutAReadError(t *testing.T) {
	r := newRig(t)
	host := r.startHost(native, "north")
	r.start("run", r.write("job.gw", "checkpoint()\nprint(\"saved\")\nsleep(1000)"), "--detach", "--name", "sim").exits(0)
	r.start("logs", "-f", "sim").says("saved")
	host.signal(syscall.SIGKILL).wait()
	states, _ := filepath.Glob(r.path("hosts/north/jobs/sim/*.gws"))
	newest := states[len(states)-1]
	// A link to itself cannot be read, even by root.
	r.check(os.Rename(newest, r.path("aside")))
	r.check(os.Symlink(newest, newest))
	host = r.startHost(native, "north").says(`"sim" waits to go on`).says(newest)
	r.check(os.Rename(r.path("aside"), newest))
	host.says(`"sim" has its home here`)
	r.start("logs", "-f", "sim").says("saved")
}
