//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const awaitKill = `
print("waiting")
while os.env("GO") == nil { sleep(100) }
`

var checkpointed = []string{"run", "p.gw", "--checkpoint", "job.gws", "--every", "1h"}

// killAndGoOn kills p.gw once it says "waiting", and starts it again with GO set.
func (w workplace) killAndGoOn(meanwhile ...func()) *process {
	w.Helper()
	w.run(checkpointed...).says("waiting").signal(syscall.SIGKILL).wait()
	for _, act := range meanwhile {
		act()
	}
	w.env = append(slices.Clip(w.env), "GO=1")
	return w.run(checkpointed...)
}

// reboot makes the journal look like one from before the machine went down.
func (w workplace) reboot() {
	w.write("job.gws.files", strings.Replace(w.read("job.gws.files"), `"boot":"`, `"boot":"earlier`, 1))
}

func TestGoingOnUndoesNoCommandAndNoRename(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct{ then, want string }{
		{`os.run(["sh", "-c", f"cut -c 2- {name} > next; mv next {name}"])`, `["bc\n", "bc\n", "bc\n"] ["0", "1", "2"]`},
		{`os.run(["mv", name, name + ".gz2"])`, `["abc\n", "abc\n", "abc\n"] ["0.gz2", "1.gz2", "2.gz2"]`},
		{`os.run(["sh", "-c", "rm -r out; mkdir out"])`, `[] []`},
		{`fs.rename("link/" + str(i), name + ".b")`, `["abc\n", "abc\n", "abc\n"] ["0.b", "1.b", "2.b"]`},
		{`fs.rename("TOP/" + name, name + ".b")`, `["abc\n", "abc\n", "abc\n"] ["0.b", "1.b", "2.b"]`},
	} {
		for _, rebooted := range []bool{false, true} {
			w := r.workplace()
			w.check(os.Mkdir(w.path("out"), 0o777))
			w.check(os.Symlink("out", w.path("link")))
			w.write("p.gw", `for i in 0..3 {
    let name = f"out/{i}"
    fs.write(name, "abc\n")
    `+strings.ReplaceAll(c.then, "TOP", w.folder)+"\n}"+awaitKill+`print([fs.read("out/" + n) for n in fs.list("out")], fs.list("out"))`)
			w.killAndGoOn(func() {
				if rebooted {
					w.reboot()
				}
			}).exits(0).says(c.want)
		}
	}
}

func TestAWriteThatWasLostBehindACommandIsNotMadeWithoutIt(t *testing.T) {
	w := newRig(t).workplace()
	w.write("p.gw", `
checkpoint()
fs.write("out", "abc\n")
os.run(["sh", "-c", "cut -c 2- out > next; mv next out"])`+awaitKill)
	w.killAndGoOn(w.reboot, func() { w.write("out", "") }).exits(exitUsage).says("out has 0 bytes")
	w.env = append(w.env, "GO=1")
	w.run(append(checkpointed, "--accept-changed-files")...).exits(0)
	w.holds("out", "bc\n")
}

func TestAKillWithinACommandKeepsWhatThatHasDone(t *testing.T) {
	r := newRig(t)
	const command = `os.run(["sh", "-c", "[ -n \"$GO\" ] && exit; %s; echo x > begun; while kill -0 $PPID; do sleep 0.05; done"])`
	again := func(w workplace, meanwhile func()) *process {
		run := w.run(checkpointed...)
		run.awaits("the command", func() bool { return w.read("begun") != "" })
		run.signal(syscall.SIGKILL).wait()
		meanwhile()
		w.env = append(slices.Clip(w.env), "GO=1")
		return w.run(checkpointed...)
	}
	w := r.workplace()
	w.write("p.gw", "fs.mkdir(\"tmp\")\nfs.write(\"tmp/a\", \"abc\")\n"+fmt.Sprintf(command, "rm -r tmp")+"\nprint(\"left\", fs.exists(\"tmp\"))")
	again(w, func() {}).exits(0).says("left false")

	w = r.workplace()
	w.write("p.gw", "let out = fs.open(\"out\", \"w\")\nout.write(\"abc\")\n"+fmt.Sprintf(command, "true")+"\nout.write(\"def\")")
	again(w, func() { w.write("out", "") }).exits(exitUsage).says("out has 0 bytes")
}

func TestAnOpenFileMayBeRewrittenByTheJobsCommandButNotByAStranger(t *testing.T) {
	r := newRig(t)
	for command, code := range map[string]int{"echo changed > in": 0, "true": exitUsage} {
		w := r.workplace()
		w.write("in", "one\ntwo\n")
		w.write("p.gw", `
let first = fs.open("in").read_line()
checkpoint()
os.run(["sh", "-c", "`+command+`"])`+awaitKill)
		w.killAndGoOn(func() { w.write("in", "changed\n") }).exits(code)
	}
}

func TestALargeInputMayBeDestroyedUnderAnyNameAndByAnyTask(t *testing.T) {
	r := newRig(t)
	for _, destroy := range []string{
		`fs.write("TOP/in", "x")`, `fs.write("soft", "x")`, `fs.write("hard", "x")`,
		"fn rm() { os.run([\"rm\", \"in\"]) }\nawait spawn rm()",
	} {
		w := r.workplace()
		w.write("in", numbered("line %d\n", 50_000))
		w.check(os.Symlink("in", w.path("soft")))
		w.check(os.Link(w.path("in"), w.path("hard")))
		w.write("p.gw", "let size = len(fs.open(\"in\").read())\n"+strings.ReplaceAll(destroy, "TOP", w.folder)+"\nfs.append(\"log\", str(size))"+awaitKill)
		w.killAndGoOn().exits(0)
		w.holds("log", "538890")
	}
}

func TestTasksThatEachOverwriteAnInputShareOneSave(t *testing.T) {
	w := newRig(t).workplace()
	for i := range 5 {
		w.write(fmt.Sprint(i), strings.Repeat("a", 100_000))
	}
	w.write("p.gw", `
fn convert(name: str) { fs.write(name, fs.read(name) + "b") }
await spawn convert("0")
fs.remove("job.gws")
for i in 1..5 { await spawn convert(str(i)) }
print("saved again", fs.exists("job.gws"))`)
	w.run(checkpointed...).exits(0).says("saved again false")
}

func TestAFailedJobGivesNoStaleAnswerInSilence(t *testing.T) {
	r := newRig(t)
	for _, fail := range []string{`throw error("bad")`, `exit(1)`} {
		w := r.workplace()
		w.write("in", "old")
		w.write("p.gw", `
checkpoint()
let text = fs.read("in")
fs.append("log", text)
if text == "old" { `+fail+` }`)
		w.run(checkpointed...).exits(1)
		w.run(checkpointed...).exits(1).says("last run failed")
		w.write("in", "new")
		for range 2 {
			w.run(checkpointed...).exits(exitUsage).says("in has changed since the job failed").says("--accept-changed-files")
		}
		accepting := w.run(append(checkpointed, "--accept-changed-files")...)
		if fail != `exit(1)` { // It was saved at the throw, with the old text.
			accepting.exits(1).says("to start afresh, remove job.gws")
			continue
		}
		accepting.exits(0)
		w.holds("log", "new")
		w.holds("job.gws.failed", "")
	}

	w := r.workplace()
	w.write("in", "1")
	w.write("p.gw", `let code = int(fs.read("in")); checkpoint(); exit(code)`)
	w.run(checkpointed...).exits(1)
	w.write("in", "0")
	w.run(checkpointed...).exits(exitUsage).says("remove job.gws")
	w.check(os.Remove(w.path("job.gws")))
	w.run(checkpointed...).exits(0)
}

func TestAJobThatFailedOnACommandRunsThatAgain(t *testing.T) {
	w := newRig(t).workplace()
	w.write("p.gw", `checkpoint(); fs.append("log", "x"); exit(os.run(["test", "-e", "mended"]).code)`)
	w.run(checkpointed...).exits(1)
	w.write("mended", "")
	w.run(checkpointed...).exits(0)
	w.holds("log", "x")
}

func TestACommandThatIsStoppedAlongWithItsJobIsRunAgain(t *testing.T) {
	r := newRig(t)
	for _, s := range []syscall.Signal{syscall.SIGTERM, syscall.SIGUSR1} {
		w := r.workplace()
		w.write("p.gw", `print("code", os.run(["sh", "-c", "[ -n \"$GO\" ] && exit; echo $$ > pid; exec sleep 60"]).code)`)
		run := w.run(checkpointed...)
		run.awaits("the command", func() bool { return strings.HasSuffix(w.read("pid"), "\n") })
		pid, err := strconv.Atoi(strings.TrimSpace(w.read("pid")))
		w.check(err)
		w.check(syscall.Kill(pid, s))
		run.awaits("its end", func() bool { return syscall.Kill(pid, 0) != nil })
		run.signal(s).exits(exitPaused)
		w.env = append(slices.Clip(w.env), "GO=1")
		w.run(checkpointed...).exits(0).says("code 0")
	}
}

func TestARaceWithACancelHasTheSameWinnerAfterAKill(t *testing.T) {
	r := newRig(t)
	// A command that has ended takes no time in repeated work, so the loser would now win.
	for _, c := range []struct{ work, watch string }{
		{`for i in 0..30_000_000 { n = (n *% 31) ^ i }`, `os.run(["sleep", "0.5"])`},
		{`os.run(["sh", "-c", "[ -n \"$GO\" ] || exec sleep 60"])`, `sleep(0.3)`},
	} {
		w := r.workplace()
		w.write("p.gw", `
fn work() -> int {
    let n = 0
    `+c.work+`
    return n
}
fn watch(t: task) {
    `+c.watch+`
    task.cancel(t)
}
let worker = spawn work()
let watchdog = spawn watch(worker)
let outcome = "cancelled"
try { outcome = str(await worker) } catch e { }
await watchdog
fs.append("log", outcome)`+awaitKill+`print("agree", fs.read("log") == outcome)`)
		w.killAndGoOn().exits(0).says("agree true")
	}
}
