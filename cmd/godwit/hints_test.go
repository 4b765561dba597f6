//go:build unix

package main

import (
	"path/filepath"
	"strings"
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

func TestTwoRunsCannotShareACheckpoint(t *testing.T) {
	r := newRig(t)
	line := []string{"run", "testdata/count.gw", "--checkpoint", r.path("job.gws")}
	first := r.start(line...).says("10\n")
	if second := r.start(line...).exits(exitUsage).says("another run keeps its job in"); strings.Contains(second.output(), "0\n") {
		t.Errorf("the second run printed %q", second.output())
	}
	first.signal(syscall.SIGKILL).wait()
	r.start(line...).says("10\n")
}

func TestFetchKeepsAFileThatWasEditedMeanwhile(t *testing.T) {
	r := newRig(t)
	r.hostWith("north")
	w := r.workplace()
	w.write("in.txt", "sent")
	w.write("same.txt", "sent")
	w.run("run", w.write("job.gw", `for i in 0..1_000_000 { fs.write("out.txt", str(i)); sleep(0.001) }`), "--detach", "--name", "job", "--send", "in.txt", "--send", "same.txt").exits(0)
	w.write("in.txt", "edited")
	w.write("same.txt", "sent")
	w.run("fetch", "job").exits(0).says("kept as in.txt.old")
	for range 2 { // What an earlier fetch has brought is no edit.
		w.run("fetch", "job").exits(0)
	}
	if aside, _ := filepath.Glob(filepath.Join(w.folder, "*.old*")); len(aside) != 1 || w.read("in.txt.old") != "edited" || w.read("in.txt") != "sent" {
		t.Errorf("it set aside %v", aside)
	}
}

func TestAHostThatIsSmallOrDrainedSaysSo(t *testing.T) {
	r := newRig(t)
	r.hostWith("north", "--memory", "32MiB")
	program := r.write("job.gw", "print(len(bytes(64 << 20)))")
	r.start("run", program, "--on", "north", "--memory", "1GiB").exits(exitFailed).says(`the --memory of host "north"`)
	r.start("drain", "north").exits(0)
	r.start("run", program, "--on", "north").exits(exitHost).says("`godwit drain north --undo`")
	r.start("run", program, "--detach").exits(exitHost).says(`"north" is draining`)
}
