//go:build unix

package main

import (
	"syscall"
	"testing"
)

func TestCommandsOnASweepSayWhatFits(t *testing.T) {
	r := newRig(t)
	program := r.write("nap.gw", "param n = 1\nprint(\"napping\")\nsleep(1000)")
	r.start("sweep", program, "n=1", "--name", "naps", "--out", r.path("naps.csv")).says("napping")
	r.start("kill", "naps/1").exits(2).says("takes a whole job\nhint: name the job, naps")
	r.start("migrate", "naps/9", "home").exits(2).says("point 9 of the sweep is not running")
	r.start("migrate", "naps", "home").exits(4).says("such as naps/1")
	r.start("pause", "naps", "-o", r.path("naps.gws")).exits(4).says("`godwit kill naps` stops it")
}

func TestPausingADetachedJobSaysWhereItsFilesAre(t *testing.T) {
	r := newRig(t)
	r.hostWith("north")
	r.start("run", "--detach", "--name", "job", r.write("nap.gw", "sleep(1000)")).exits(0)
	r.start("pause", "last", "-o", r.path("job.gws")).exits(0).says("`godwit fetch job DIR`")
	r.start("fetch", "job", r.path("fetched")).exits(0)
	r.start("kill", "job").exits(2).says("has ended\nhint: ")
}

func TestPsSaysThatAJobWaitsForItsSuspendedHome(t *testing.T) {
	onlyWhenSlow(t)
	r := newRig(t)
	r.start("run", "--name", "job", r.write("nap.gw", "print(\"napping\")\nsleep(1000)")).says("napping").signal(syscall.SIGSTOP)
	r.until("ps to say so", func() bool { return r.task("job").WaitingFor == "its home to answer" })
}
