//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// largeTicker has 8 MiB that do not compress, and a child with as much. It checks them once it is told to go on.
const largeTicker = `
fn tick(name: str) -> bool {
    let table = [random.float() for _ in 0..1_048_576]
    let (sum_before, ticks) = (sum(table[1:]), 0.0)
    table[0] = ticks
    print("begun", name)
    checkpoint()
    print("saved", name)
    while not fs.exists("go") {
        ticks += 1
        table[0] = ticks
        sleep(0.01)
    }
    return sum(table[1:]) == sum_before and table[0] == ticks
}
let child = spawn tick("child")
print("went on", tick("main"), await child)`

func TestALargeJobIsSavedInPlaceAndGoesOnAfterAKill(t *testing.T) {
	r := newRig(t)
	for _, flags := range [][]string{nil, {"--local-hosts", "far", "--on", "far"}} {
		w := r.workplace()
		w.write("p.gw", largeTicker)
		run := w.run(append([]string{"run", "p.gw", "--checkpoint", "job.gws", "--every", "50ms"}, flags...)...).says("saved main").says("saved child")
		var last os.FileInfo
		run.awaits("a save that adds only a little", func() bool {
			now, err := os.Stat(filepath.Join(w.folder, "job.gws"))
			if err != nil || now.Size() < 14<<20 {
				return false
			}
			before := last
			last = now
			return before != nil && os.SameFile(before, now) && now.Size() > before.Size() && now.Size() < before.Size()+4<<20
		})
		run.signal(syscall.SIGKILL).wait()
		w.run("inspect", "job.gws").exits(0).says("table")
		w.write("p.gw", strings.Replace(largeTicker, "went on", "went further", 1))
		w.write("go", "")
		again := w.run("run", "p.gw", "--checkpoint", "job.gws", "--update").exits(0).says("went further true true")
		if strings.Contains(again.output(), "begun") {
			t.Errorf("it began again:\n%s", again.output())
		}
	}
}

// An image has the heap as it lay, so a release that lays one out otherwise must convert it. The
// program is values.gw with a list of 600,000 ints more. It was stopped by a signal, in a loop that waits for "freezing" to go.
func TestAFrozenImageStillRuns(t *testing.T) {
	r := newRig(t)
	for _, engine := range []string{"auto", "interp"} {
		w := r.workplace()
		r.check(os.CopyFS(w.folder, os.DirFS("testdata/frozen")))
		if got, want := w.run("resume", "image.2.gws", "--engine", engine).exits(0).output(), w.read("values.out"); got != want {
			t.Errorf("on %s it printed\n%s\nand not\n%s", engine, got, want)
		}
	}
}

func TestATableThatTasksShareIsSavedOnce(t *testing.T) {
	r := newRig(t)
	for _, on := range []string{"", "far"} {
		w := r.workplace()
		w.write("p.gw", `
param on: str
fn reader(table: [float], id: int) -> float {
    table[100_000 * id] = 0.0
    task.send(task.parent(), "ready", true)
    task.receive("go")
    return sum(table)
}
fn late(table: [float]) -> float { return sum(table) }
let table = [random.float() for _ in 0..1_048_576]
let readers = [spawn reader(table, id) with (on=on) for id in 0..4]
let last = spawn late(table) with (after=[readers[0]])
for _ in readers { task.receive("ready") }
print("begun")
while os.env("GO") == nil { sleep(0.01) }
for t in readers { task.send(t, "go", true) }
for (id, t) in enumerate(readers) { assert(abs(await t + table[100_000 * id] - sum(table)) < 1e-6) }
print("went on", await last == sum(table))`)
		args := []string{"run", "p.gw", "on=" + on, "--checkpoint", "job.gws", "--every", "1h", "--local-hosts", "far"}
		w.run(args...).says("begun").signal(syscall.SIGTERM).exits(exitPaused)
		if size := len(w.read("job.gws")); size > 10<<20 {
			t.Errorf("six tasks with one table of 8 MiB took %d bytes", size)
		}
		w.run("inspect", "job.gws").exits(0)
		w.env = append(w.env, "GO=1")
		w.run(args...).exits(0).says("went on true")
	}
}
