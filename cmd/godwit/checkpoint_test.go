//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

const ticker = `
print("begun")
let ticks = 0
while os.env("GO") == nil {
    ticks += 1
    sleep(0.01)
}
print("went on", ticks > 0)`

func TestACheckpointIsSavedWithNoOtherFlag(t *testing.T) {
	w := newRig(t).workplace()
	// A command that never ends must neither keep the job from being saved, nor hold up its other task.
	w.write("p.gw", `
fn wait() { if os.env("GO") == nil { os.run(["sh", "-c", "while kill -0 $PPID; do sleep 0.1; done"]) } }
spawn wait()`+ticker)
	run := w.run("run", "p.gw", "--checkpoint", "job.gws")
	run.awaits("a save", func() bool { return w.read("job.gws") != "" })
	first := w.read("job.gws")
	run.awaits("another", func() bool { return w.read("job.gws") != first })
	run.signal(syscall.SIGKILL).wait()
	w.env = append(w.env, "GO=1")
	// The saved task was in its command, which it runs again.
	again := w.run("run", "p.gw", "--checkpoint", "job.gws").says("went on true")
	if strings.Contains(again.output(), "begun") {
		t.Errorf("it began again:\n%s", again.output())
	}
}

func TestAClosedTerminalAndEachWarningOfABatchSystemSave(t *testing.T) {
	r := newRig(t)
	for _, s := range []syscall.Signal{syscall.SIGHUP, syscall.SIGUSR2, syscall.SIGXCPU} {
		w := r.workplace()
		w.write("p.gw", ticker)
		run := w.prepare(binary{"env", "--default-signal=HUP", "godwit"}, "run", "p.gw", "--checkpoint", "job.gws", "--every", "1h")
		run.command.Dir = w.folder
		run.start().says("begun").signal(s).exits(exitPaused)
		if w.read("job.gws") == "" {
			t.Errorf("%v saved nothing", s)
		}
	}
}

// A closed terminal ends `tee` as well, and the job may find its pipe broken before it gets the signal.
func TestAJobWhoseReaderHasGoneIsSaved(t *testing.T) {
	w := newRig(t).workplace()
	w.write("p.gw", `
print("begun")
while os.env("GO") == nil { print("tick") }
print("went on")`)
	pipeline := `{ godwit run p.gw --checkpoint job.gws --every 1h; echo "exit $?" >&2; } | head -n 3`
	run := w.prepare(binary{"sh", "-c", pipeline})
	run.command.Dir = w.folder
	run.start().exits(0).says("exit 85")
	w.env = append(w.env, "GO=1")
	again := w.run("run", "p.gw", "--checkpoint", "job.gws").exits(0).says("went on")
	if strings.Contains(again.output(), "begun") {
		t.Errorf("it began again:\n%s", again.output())
	}
}

func TestOnlySuccessRemovesACheckpoint(t *testing.T) {
	w := newRig(t).workplace()
	w.write("p.gw", `checkpoint(); exit(int(fs.read("code")))`)
	for _, code := range []int{1, 7, 0} {
		w.write("code", string(rune('0'+code)))
		w.run("run", "p.gw", "--checkpoint", "job.gws").exits(code)
		if kept := w.read("job.gws") != ""; kept != (code != 0) {
			t.Errorf("after exit(%d): kept is %v", code, kept)
		}
	}
}

func TestACheckpointOfAnotherSeedIsRefused(t *testing.T) {
	w := newRig(t).workplace()
	w.write("p.gw", `for _ in 0..100 { random.float() }`)
	w.run("run", "p.gw", "--seed", "1", "--checkpoint", "job.gws", "--pause-after", "10").exits(exitPaused)
	w.run("run", "p.gw", "--seed", "2", "--checkpoint", "job.gws").exits(exitUsage).says("made with the seed 1, and this run has 2")
	w.run("resume", "job.gws", "--seed", "2").exits(exitUsage).says("made with the seed 1")
	w.run("resume", "job.gws", "--seed", "1").exits(0)
	w.run("run", "p.gw", "--checkpoint", "job.gws", "--pause-after", "10").exits(exitPaused)
	w.run("run", "p.gw", "--seed", "1", "--checkpoint", "job.gws").exits(0)
}

func TestNoCommandReplacesAnotherJobsSnapshot(t *testing.T) {
	w := newRig(t).workplace()
	w.write("p.gw", ticker)
	w.write("notes.txt", "my notes")
	start := func(args ...string) *process {
		p := w.run(append(args, "--name", "job")...)
		w.until("the job to run", func() bool { return w.start("ps", "job").wait() == 0 })
		return p
	}
	first := start("run", "p.gw")
	w.run("pause", "job", "-o", "saved").exits(0)
	first.exits(exitPaused)
	saved := w.read("saved")

	second := start("run", "p.gw")
	w.run("pause", "job", "-o", "saved").exits(exitUsage).says("holds another job")
	w.run("pause", "job", "-o", "notes.txt").exits(exitUsage).says("not a snapshot")
	w.run("kill", "job").exits(0)
	second.exits(exitInterrupted)
	w.run("build", "p.gw", "-o", "saved").exits(exitUsage)
	w.run("run", "p.gw", "--stats", "saved").exits(exitUsage)
	s := w.session("repl")
	s.gives(":save "+w.path("saved"), "holds another job")
	s.gives(":save "+w.path("session.gws")+"\n:save "+w.path("session.gws")+"\n1 + 1", "2")
	s.ends(0)
	w.holds("saved", saved)
	w.holds("notes.txt", "my notes")

	start("resume", "saved")
	w.run("pause", "job", "-o", "saved").exits(0)
	if _, err := os.Stat(w.path("session.gws")); err != nil || w.read("saved") == saved {
		t.Errorf("a job could not replace its own snapshot, or the session's is missing: %v", err)
	}
}

func TestADetachedJobDoesNotReplaceFilesThatWereNeverFetched(t *testing.T) {
	w := newRig(t).workplace()
	w.hostWith("north")
	w.write("p.gw", `fs.write("result.txt", "dear")`)
	detach := []string{"run", "p.gw", "--detach", "--name", "fit"}
	w.run(detach...).exits(0)
	w.run("wait", "fit").exits(0)
	w.run(detach...).exits(exitUsage).says("godwit fetch fit")
	// A fetch that fails at its last step has saved nothing.
	w.check(os.MkdirAll(w.path("taken/result.txt"), 0o777))
	w.run("fetch", "fit", "taken").exits(exitUsage)
	w.run(detach...).exits(exitUsage).says("godwit fetch fit")
	w.run("fetch", "fit").exits(0)
	w.holds("result.txt", "dear")
	w.run(detach...).exits(0)
}
