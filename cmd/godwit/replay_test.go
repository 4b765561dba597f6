//go:build unix

package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/internal/madeup"
)

// A victim is what a test kills while a job runs.
type victim string

const (
	theRun  victim = "the run"
	theHost victim = "the host"
)

func (p *process) hasEnded() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// survive runs a job to its end, and kills a victim whenever due returns. It gives the
// last line of the job's output, and how many kills came before its end.
func (w workplace) survive(args []string, victims []victim, hostFlags []string, due func(*process)) (last string, kills int) {
	w.Helper()
	var north *process
	if slices.Contains(victims, theHost) {
		north, _ = w.hostWith("north", hostFlags...)
		args = append(args, "--on", "north")
	}
	if slices.Contains(victims, theRun) {
		args = append(args, "--checkpoint", filepath.Join(w.TempDir(), "job.gws"))
	}
	run := w.run(args...)
	for _, victim := range victims {
		due(run)
		if victim == theHost { // A run that has yet to reach its first host would give up.
			w.until("the job to be there", func() bool {
				there := run.hasEnded() || strings.Contains(w.start("ps").exits(0).output(), "north")
				if !there && kills > 0 { // The last move may have come before the run had noticed the loss.
					w.start("migrate", "last", "north").wait()
				}
				return there
			})
		}
		if run.hasEnded() {
			break
		}
		kills++
		if victim == theHost {
			north.signal(syscall.SIGKILL).wait()
			north, _ = w.hostWith("north", hostFlags...)
			w.start("migrate", "last", "north").wait() // The job may have ended.
			continue
		}
		_ = run.command.Process.Kill() // So it may.
		if run.wait() == 0 || strings.Contains(run.printed(), "end ") {
			break
		}
		run = w.run(args...)
	}
	if run.wait() > 0 {
		run.exits(0)
	}
	lines := strings.Split(strings.TrimSpace(run.printed()), "\n")
	return lines[len(lines)-1], kills
}

// crew has three tasks work in a folder each. What the main task writes depends on the order of their messages.
const crew = `
fn member(at: str) -> int {
    for i in 0..6 {
        task.send(task.parent(), "step", at)
        fs.append(top + "all", f"{at} {i}\n")
        sleep(pace * random.float())
    }
    return work(top + at + "/")
}
let members = [spawn member(at) for at in ["x", "y", "z"]]
let order = ""
for _ in 0..18 {
    let from = task.receive("step") as str
    order += from
    fs.append(top + "order", from)
}
let traces = [await m for m in members]
print("end", traces, fs.read(top + "order") == order, sorted(fs.lines(top + "all")))
`

func TestMadeUpProgramsSurviveKills(t *testing.T) {
	seeds := uint64(3)
	if asked("GODWIT_SLOW") {
		seeds = 12
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, random := newRig(t), rand.New(rand.NewPCG(seed, 0))
			program := r.write("crew.gw", "param pace = 0.0\nparam top = \"\"\n"+madeup.FileWork(random, 40)+crew)
			victims := slices.Repeat([][]victim{{theRun, theRun}, {theHost, theHost}, {theRun, theHost}}[seed%3], 4)
			finish := func(victims []victim, args ...string) (string, map[string]string) {
				w := r.workplace()
				var data string
				var flags []string
				if seed/3%2 == 1 && slices.Contains(victims, theHost) {
					data = t.TempDir()
					flags, args = []string{"--share", "data=" + data + ":rw"}, append(args, "top=@data/")
				} else {
					data = w.folder
				}
				for _, name := range []string{"x", "y", "z"} {
					r.check(madeup.WriteFiles(filepath.Join(data, name)))
				}
				last, _ := w.survive(append([]string{"run", program}, args...), victims, flags, func(*process) {
					time.Sleep(time.Duration(50+random.IntN(500)) * time.Millisecond)
				})
				files, err := madeup.ReadFiles(data)
				r.check(err)
				delete(files, "order")
				delete(files, "all")
				return last, files
			}
			wantLast, want := finish(nil)
			last, got := finish(victims, "pace=0.06", "--every", []string{"300ms", "1h"}[seed%2])
			if last != wantLast || !maps.Equal(got, want) {
				maps.DeleteFunc(got, func(name, text string) bool { return want[name] == text })
				t.Errorf("it printed\n%s\nfor\n%s\nand these differ: %v", last, wantLast, slices.Sorted(maps.Keys(got)))
			}
		})
	}
}

func TestWorkOnFilesIsDoneOnceThroughKills(t *testing.T) {
	kills := 3
	if asked("GODWIT_SLOW") {
		kills = 20
	}
	for name, source := range map[string]string{
		"a counter": `
for i in 1..=100 {
    fs.write("count.txt", str(int(fs.read("count.txt")) + 1))
    pause(i)
}
print("end", int(fs.read("count.txt")), 5050)`,
		"an inbox": `
let total = 0
for (i, name) in enumerate(fs.list("inbox")) {
    total += int(fs.read("inbox/" + name))
    fs.rename("inbox/" + name, "done/" + name)
    pause(i)
}
print("end", len(fs.list("done")), total)`,
		"read and remove": `
let (files, total) = (0, 0)
while len(fs.list("inbox")) > 0 {
    let path = "inbox/" + fs.list("inbox")[0]
    files, total = files + 1, total + int(fs.read(path))
    fs.remove(path)
    pause(files)
}
print("end", files, total)`,
	} {
		for _, kind := range []victim{theRun, theHost} {
			t.Run(name+" and "+string(kind), func(t *testing.T) {
				w := newRig(t).workplace()
				w.write("count.txt", "0")
				w.check(os.Mkdir(w.path("done"), 0o777))
				for i := 1; i <= 100; i++ {
					w.write(fmt.Sprint("inbox/", i), fmt.Sprint(i))
				}
				// The program gets no further than the test allows, so that each kill comes within it.
				w.write("p.gw", `fn pause(i: int) {
    fs.append("trail", ".")
    sleep(0.003)
    while i > int(fs.read("allowed")) { sleep(0.01) }
}`+source)
				allow := func(steps int) {
					w.write("draft", fmt.Sprint(steps))
					w.check(os.Rename(w.path("draft"), w.path("allowed")))
				}
				allow(0)
				round := 0
				last, made := w.survive([]string{"run", "p.gw"}, slices.Repeat([]victim{kind}, kills+1), nil, func(run *process) {
					round++
					if round > kills {
						allow(1000)
						run.wait()
						return
					}
					allow(round * 90 / kills)
					run.awaits("more steps", func() bool { return len(w.read("trail")) >= round*90/kills-1 })
				})
				if last != "end 100 5050" || made != kills {
					t.Errorf("after %d kills it printed %q", made, last)
				}
				w.holds("trail", strings.Repeat(".", 100))
			})
		}
	}
}

const lineCopier = `
let out = fs.open("out.txt", "w")
for line in fs.lines("in.txt") { out.write(line + "\n") }
out.close()`

func TestASavedJobRefusesFilesThatHaveChanged(t *testing.T) {
	r, text := newRig(t), numbered("line %d\n", 3000)
	for _, c := range []struct{ file, text, want string }{
		{"in.txt", text, text},
		{"in.txt", text + "more\n", text + "more\n"},
		{"in.txt", strings.Replace(text, "line 2999", "LINE 2999", 1), ""},
		{"in.txt", "a title\n" + text, ""},
		{"in.txt", text[:100], ""},
		{"out.txt", "", ""},
	} {
		for _, again := range [][]string{{"run", "copy.gw", "--checkpoint", "job.gws"}, {"resume", "job.gws"}} {
			w := r.workplace()
			w.write("in.txt", text)
			w.write("copy.gw", lineCopier)
			w.run("run", "copy.gw", "--checkpoint", "job.gws", "--pause-after", "3000").exits(exitPaused)
			saved := w.read("job.gws")
			w.write(c.file, c.text)
			if c.want != "" {
				w.run(again...).exits(0)
				w.holds("out.txt", c.want)
				continue
			}
			w.run(again...).exits(exitUsage).says(c.file + " has ").says("--accept-changed-files")
			w.holds("job.gws", saved)
			w.run(append(again, "--accept-changed-files")...).exits(0)
		}
	}
}

// gated appends lines, saves itself, appends more, and waits to be killed.
const gated = `
for i in 0..6 {
    fs.append("log.txt", f"{i}\n")
    if i == 1 { checkpoint() }
    if i == 3 {
        print("waiting")
        while os.env("GO") == nil { sleep(100) }
    }
}`

func TestResumeHeedsTheJournal(t *testing.T) {
	r := newRig(t)
	for _, more := range [][]string{nil, {"--checkpoint", "later.gws"}} {
		w := r.workplace()
		w.write("p.gw", gated)
		w.run("run", "p.gw", "--checkpoint", "job.gws", "--every", "1h").says("waiting").signal(syscall.SIGKILL).wait()
		saved, resume := w.read("job.gws"), append([]string{"resume", "job.gws"}, more...)
		w.run(append(resume, "--every", "1h")...).says("waiting").signal(syscall.SIGKILL).wait()
		w.env = append(slices.Clip(w.env), "GO=1")
		w.run(resume...).exits(0)
		w.holds("log.txt", numbered("%d\n", 6))
		w.holds("job.gws", saved)
	}
}

func TestAFileOfInputKeepsItsPlace(t *testing.T) {
	w := newRig(t).workplace()
	w.write("p.gw", `
let total = 0
while true {
    let line = os.input()
    if line == nil { break }
    total += int(line)
    fs.append("seen.txt", line + "\n")
    if line == "600" {
        print("waiting")
        while os.env("GO") == nil { sleep(100) }
    }
}
print(total)`)
	run := func(input string, args ...string) *process {
		p := w.prepare(native, append([]string{"run", "p.gw", "--checkpoint", "job.gws", "--every", "1h"}, args...)...)
		p.command.Dir, p.command.Stdin = w.folder, strings.NewReader("")
		if input != "" {
			file, err := os.Open(w.path(input))
			w.check(err)
			defer file.Close() //nolint:errcheck // It is only read.
			p.command.Stdin = file
		}
		return p.start()
	}
	w.write("in.txt", numbered("%d\n", 1000))
	w.write("other.txt", numbered("1%d\n", 1000))
	run("in.txt", "--pause-after", "1000").exits(exitPaused)
	run("other.txt").exits(exitUsage).says("standard input does not begin with")
	run("", "--pause-after", "0").exits(exitPaused).says("its place cannot be kept")
	run("in.txt").says("waiting").signal(syscall.SIGKILL).wait()
	w.env = append(w.env, "GO=1")
	run("in.txt").exits(0).says("499500")
	w.holds("seen.txt", numbered("%d\n", 1000))
}

func TestACommandThatDestroysALargeInputDoesNotStopARepeat(t *testing.T) {
	w := newRig(t).workplace()
	w.write("in.txt", numbered("line %d\n", 50_000))
	w.write("p.gw", `
let size = len(fs.read("in.txt"))
os.run(["rm", "in.txt"])
fs.append("log.txt", f"{size}\n")
print("waiting")
while os.env("GO") == nil { sleep(100) }`)
	args := []string{"run", "p.gw", "--checkpoint", "job.gws", "--every", "1h"}
	w.run(args...).says("waiting").signal(syscall.SIGKILL).wait()
	w.env = append(w.env, "GO=1")
	w.run(args...).exits(0)
	w.holds("log.txt", "538890\n")
}
