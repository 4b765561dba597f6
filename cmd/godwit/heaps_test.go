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

// rot changes a byte of a job's only pile as a disk would, and leaves the file's time alone.
func (r *rig) rot(host, job string) {
	piles, _ := filepath.Glob(r.path("hosts/" + host + "/jobs/" + job + "/heaps-*"))
	if len(piles) != 1 {
		r.Fatalf("the states do not share one pile: %v", piles)
	}
	info, err := os.Stat(piles[0])
	r.check(err)
	pile, err := os.ReadFile(piles[0])
	r.check(err)
	pile[len(pile)/2]++
	r.check(os.WriteFile(piles[0], pile, 0o600))
	r.check(os.Chtimes(piles[0], info.ModTime(), info.ModTime()))
}

func TestADamagedBlockLeavesADetachedJobToItsFollower(t *testing.T) {
	r, signs := newRig(t), t.TempDir()
	ash, _ := r.hostWith("ash", "--share", "signs="+signs+":rw")
	birch, _ := r.hostWith("birch", "--share", "signs="+signs+":rw")
	program := r.write("job.gw", `
let table = [random.float() for _ in 0..600_000]
let before = sum(table)
print("begun")
for _ in 0..2 { checkpoint() }
fs.write("@signs/saved", "") # The follower has all that led to this.
while not fs.exists("@signs/go") { sleep(0.1) }
print("went on", sum(table) == before)`)
	r.start("run", program, "--name", "job", "--detach", "--on", "ash", "--every", "1h").exits(0)
	ash.awaits("two saves", func() bool {
		_, err := os.Stat(filepath.Join(signs, "saved"))
		return err == nil
	})
	r.rot("ash", "job")
	r.start("drain", "ash").wait() // The job stops, and its folder is all that there is to hand over.
	ash.says("its heap fails its checksum")
	birch.says("has its home here")
	r.check(os.WriteFile(filepath.Join(signs, "go"), nil, 0o600))
	r.start("wait", "job").exits(0)
	if printed := r.start("logs", "job").exits(0).printed(); printed != "begun\nwent on true\n" {
		t.Errorf("it printed %q", printed)
	}
}
