//go:build unix

package main

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/godwit-vm/godwit/host/cluster"
)

func (r *rig) expectPrinted(p *process, want string) {
	r.Helper()
	if got := p.exits(0).printed(); got != want {
		r.Errorf("it printed\n%s\nand not\n%s", p.tail(), want)
	}
}

func TestTheLongestWayThroughAGraphGoesFirst(t *testing.T) {
	r := newRig(t, "GOMAXPROCS=1")
	r.expectPrinted(r.start("run", r.write("graph.gw", `
fn step(name: str) { print(name) }
fn fail() -> int { throw error("no good", kind="value") }
fn gate() { let _ = task.receive("open") as int }
let start = spawn gate()
let small = spawn step("small") with (after=[start], cost=10.0)
let large = spawn step("large") with (after=[start], cost=50.0)
let first = spawn step("first") with (after=[start], cost=1.0)
let second = spawn step("second") with (after=[first], cost=1e9)
task.send(start, "open", 1)
for t in [small, large, second] { await t }

let bad = spawn fail() with (cost=1.0)
let next = spawn step("never") with (after=[bad], cost=1.0)
try { await spawn step("nor this") with (after=[next, first], cost=1.0) } catch e { print(e.kind, e.message) }
`)), "first\nsecond\nlarge\nsmall\nvalue no good\n")
}

func TestTasksWithCostsMayWaitForEachOther(t *testing.T) {
	r := newRig(t, "GOMAXPROCS=1")
	r.expectPrinted(r.start("run", r.write("meet.gw", `
fn member() -> int {
    task.send(task.parent(), "here", 1)
    let n = task.receive("go") as int
    return await spawn double(n) with (cost=1.0)
}
fn double(n: int) -> int { return 2 * n }
let all = [spawn member() with (cost=5.0) for _ in 0..200]
for _ in all { let _ = task.receive("here") as int }
for t in all { task.send(t, "go", 1) }
print(sum([await t for t in all]))

# No core may be kept for the followers of a task that waits for the least urgent one.
fn listen() -> int { return task.receive("go") as int }
fn speak(to: task) { task.send(to, "go", 1) }
let listener = spawn listen() with (cost=1.0)
let followers = [spawn double(1) with (after=[listener], cost=1e11) for _ in 0..8]
await spawn speak(listener) with (cost=1e10)
print(sum([await t for t in followers]))
`)), "400\n16\n")
}

func TestTasksWithCostsTakeTurnsAtTheCoresOfAllHosts(t *testing.T) {
	r := newRig(t, "GOMAXPROCS=1")
	r.hostWith("north", "--cores", "1")
	run := r.start("run", "--name", "job", r.write("wide.gw", `
fn work() { while true {} }
for t in [spawn work() with (cost=1000.0) for _ in 0..4] { await t }
`))
	var places []string
	run.awaits("a task on each host", func() bool {
		places = nil
		for _, task := range ask[[]cluster.TaskStatus](r, "ps") {
			if strings.Contains(task.Why, "cost") {
				places = append(places, task.Host)
			}
		}
		slices.Sort(places)
		return slices.Equal(places, []string{"", "", "home", "north"})
	})
}

// dataFolder has a file of that many lines of 64 bytes.
func (r *rig) dataFolder(lines int) string {
	folder := r.TempDir()
	r.check(os.WriteFile(folder+"/big.txt", []byte(strings.Repeat(strings.Repeat("x", 63)+"\n", lines)), 0o600))
	return folder
}

const summary = `
fn count() -> (int, str) {
    let total = 0
    for line in fs.lines("@data/big.txt") { total += len(line) }
    return (total, host.name())
}
print(await spawn count() with (on="plain"))
print(host.name(), count())
fs.write("summary.txt", "done")
try { fs.read("@absent/x") } catch e { print(e.kind, "no other host shares it" in e.message) }
`

func TestATaskGoesToTheShareThatItOpens(t *testing.T) {
	r := newRig(t)
	r.hostWith("plain")
	r.hostWith("store", "--share", "data="+r.dataFolder(1000))
	run := r.prepare(native, "run", "--name", "job", r.write("sum.gw", summary+"print(\"waiting\")\nsleep(1000)"))
	run.command.Dir = r.TempDir()
	run.start().says("waiting\n")
	if want := "(63000, \"store\")\nhome (63000, \"store\")\ndenied true\nwaiting\n"; run.printed() != want {
		t.Errorf("it printed %q", run.output())
	}
	if why := ask[moveReport](r, "migrate", "job", "home", "--dry-run").Why; !strings.Contains(why, "@data") || why != r.task("job").Why {
		t.Errorf("it is there because %q", why)
	}
}

func TestATaskWaitsForTheOnlyHostOfItsShareToBeBack(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			r, folder := newRig(t), t.TempDir()
			store, _ := r.hostWith("store", "--share", "data="+folder)
			run := r.start("run", "--name", "job", "--on", "store", r.write("poll.gw", `
print("looking")
while not fs.exists("@data/stop") { sleep(0.01) }
print("found on", host.name())`)).says("looking")
			store.signal(signal).wait()
			run.says(`no host that shares "data" takes tasks now`)
			if waits := r.task("job").WaitingFor; waits != `a host that shares "data"` {
				t.Errorf("it waits for %q", waits)
			}
			r.check(os.WriteFile(folder+"/stop", nil, 0o600))
			r.hostWith("store", "--share", "data="+folder)
			run.exits(0).says("found on store")
		})
	}
}

func TestAResumedTaskWaitsForTheHostOfAShareThatItHasUsed(t *testing.T) {
	r, folder := newRig(t), t.TempDir()
	store, _ := r.hostWith("store", "--share", "data="+folder)
	line := []string{"run", "--checkpoint", r.path("job.gws"), r.write("poll.gw", `
let begun = fs.exists("@data/stop")
print("looking")
while not fs.exists("@data/stop") { sleep(0.01) }
print("found on", host.name())`)}
	r.start(line...).says("looking").signal(syscall.SIGTERM).exits(exitPaused)
	store.signal(syscall.SIGTERM).wait()
	run := r.start(line...).says(`no host that shares "data" takes tasks now`)
	r.check(os.WriteFile(folder+"/stop", nil, 0o600))
	r.hostWith("store", "--share", "data="+folder)
	run.exits(0).says("found on store")
}

func TestATaskThatKeepsReadingFromHomeGoesThereUnlessItWasPlacedByName(t *testing.T) {
	onlyWhenSlow(t)
	r := newRig(t)
	r.hostWith("north")
	program := r.write("pull.gw", `
param place = ""
param rounds = 0
if place == "" { migrate() } else { migrate(place) }
print(host.name())
for _ in 0..rounds {
    if host.name() == "home" { break }
    for line in fs.lines("big.txt") {}
    sleep(0.05)
}
print(host.name())
`)
	for place, want := range map[string]string{"": "north\nhome\n", "north": "north\nnorth\n"} {
		run := r.prepare(native, "run", program, "place="+place, "rounds="+strconv.Itoa(map[string]int{"": 10_000, "north": 20}[place]))
		run.command.Dir = r.dataFolder(16 << 10)
		r.expectPrinted(run.start(), want)
	}
}

func TestBalanceBringsNeighboursTogether(t *testing.T) {
	r := newRig(t)
	r.hostWith("north", "--cores", "1")
	r.hostWith("south", "--cores", "1")
	r.start("run", "--name", "heat", "../../examples/heat.gw", "size=400", "strips=8", "steps=100000000", "hosts=north,south")
	r.until("the strips to run", func() bool {
		tasks := ask[[]cluster.TaskStatus](r, "ps")
		return len(tasks) == 9 && tasks[8].Steps > 100_000
	})
	hosts := func() (hosts []string) {
		for _, task := range r.tasks("heat") {
			hosts = append(hosts, task.Host)
		}
		return hosts
	}
	before := hosts()
	// On a busy machine one look may see few steps or no letters, and so plan nothing, or the wrong thing.
	look := func(flags ...string) cluster.Balanced {
		return ask[cluster.Balanced](r, append([]string{"balance", "heat", "--watch", "300ms"}, flags...)...)
	}
	r.until("a plan with less traffic", func() bool {
		plan := look("--dry-run")
		return len(plan.Moves) > 0 && plan.Expected.Traffic/plan.Expected.Steps < 0.8*plan.Before.Traffic/plan.Before.Steps
	})
	if done := look("--keep-named"); len(done.Moves) > 0 || !slices.Equal(hosts(), before) {
		t.Errorf("tasks have moved: %+v, on %v", done, hosts())
	}
	r.until("neighbours to be together", func() bool {
		done := look()
		const mostRuns = 4 // Of strips on one host. There were eight.
		return done.After != nil && len(slices.Compact(hosts()[1:])) <= mostRuns
	})
	if hosts()[0] != "home" {
		t.Errorf("the main task has moved: %v", hosts())
	}
	r.start("balance", "heat/1").exits(2).says("whole job")
}
