//go:build unix

package main

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
)

const spinning = `
fn spin() { while true { for _ in 0..1000000 {} } }
`

func (r *rig) offering(name string, flags ...string) *process {
	return r.start(append([]string{"host", "--name", name}, flags...)...).says("listening on")
}

// whereabouts counts a job's tasks, but for the main one, by their hosts. Those that are nowhere are under "".
func (r *rig) whereabouts(job string) map[string]int {
	counts := map[string]int{}
	for _, task := range ask[[]cluster.TaskStatus](r, "ps", job)[1:] {
		counts[task.Host]++
	}
	return counts
}

func (r *rig) settles(job string, want map[string]int) {
	r.Helper()
	var got map[string]int
	for deadline := time.Now().Add(giveUp); !maps.Equal(got, want); time.Sleep(100 * time.Millisecond) {
		if got = r.whereabouts(job); time.Now().After(deadline) {
			r.Fatalf("the tasks are at %v, not %v", got, want)
		}
	}
}

func TestLongTasksSpreadToHostsThatJoinLater(t *testing.T) {
	r := newRig(t)
	r.offering("first", "--cores", "1")
	r.start("run", "--name", "job", "--on", "first", r.write("six.gw", spinning+`
let tasks = [spawn spin() for _ in 0..6]
print("spawned")
await tasks[0]`)).says("spawned")
	r.settles("job", map[string]int{"first": 6})
	r.offering("second", "--cores", "1")
	r.offering("third", "--cores", "1")
	r.settles("job", map[string]int{"first": 2, "second": 2, "third": 2})
	r.expectOn("job", "first")
	for _, task := range ask[[]cluster.TaskStatus](r, "ps", "job") {
		if task.Host != "first" && !strings.Contains(task.Why, "was crowded") {
			t.Errorf("%+v", task)
		}
	}
}

func TestPlacementKeepsNamesAndPermissions(t *testing.T) {
	r := newRig(t, "GOMAXPROCS=1")
	r.offering("strict", "--cores", "8")
	r.offering("lenient", "--cores", "2", "--allow", "env")
	r.start("run", "--name", "job", r.write("kinds.gw", spinning+`
fn secret() { os.env("PATH"); spin() }
fn reader() { fs.read("main.go"); spin() }
let named = [spawn spin() with (on="home") for _ in 0..3]
for _ in 0..2 { spawn secret() }
spawn reader()
print("spawned")
await named[0]`)).says("spawned")
	r.settles("job", map[string]int{"home": 3, "lenient": 2, "strict": 1})
	if task := r.task("job/6"); task.Host != "strict" {
		t.Errorf("the task that reads a file: %+v", task)
	}
}

func TestBalancingKeepsATaskWithItsShare(t *testing.T) {
	r := newRig(t)
	data := t.TempDir()
	r.offering("first", "--cores", "1", "--share", "data="+data)
	run := r.start("run", "--name", "job", "--on", "first", r.write("share.gw", spinning+`
fn look(id: int) { fs.exists("@data/x"); print("looked", id); spin() }
let tasks = [spawn look(id) for id in 0..4]
await tasks[0]`))
	for id := range 4 {
		run.says(fmt.Sprint("looked ", id))
	}
	r.offering("bare", "--cores", "8")
	r.offering("twin", "--cores", "1", "--share", "data="+data)
	r.settles("job", map[string]int{"first": 2, "twin": 2})
}

func TestAResourceIsNeverOversubscribed(t *testing.T) {
	r := newRig(t)
	r.offering("licensed", "--resource", "licence=2", "--memory", "300MiB")
	program := r.write("hold.gw", `
param licences = 0
param memory = "1MiB"
fn hold() -> (float, float) { let from = time.now(); sleep(0.05); return (from, time.now()) }
let tasks = [spawn hold() with (needs={"licence": licences}, memory=memory, on=if licences > 0 { "" } else { "licensed" }) for _ in 0..6]
for t in tasks { let (from, until) = await t; print(from, until) }`)
	for _, claim := range []string{"licences=1", "memory=128MiB"} {
		var spans [][2]float64
		for _, run := range []*process{r.start("run", program, claim), r.start("run", program, claim)} {
			for line := range strings.Lines(run.exits(0).printed()) {
				var span [2]float64
				_, err := fmt.Sscan(line, &span[0], &span[1])
				r.check(err)
				spans = append(spans, span)
			}
		}
		for _, span := range spans {
			together := 0
			for _, other := range spans {
				if other[0] <= span[0] && span[0] < other[1] {
					together++
				}
			}
			if together > 2 || len(spans) != 12 {
				t.Fatalf("with %s, %d of %d tasks ran at once", claim, together, len(spans))
			}
		}
	}
}

func TestATaskWaitsForItsLicenceThroughDrainsAndCrashes(t *testing.T) {
	r := newRig(t)
	first := r.offering("first", "--resource", "licence=1")
	run := r.start("run", "--name", "job", r.write("wait.gw", `
fn hold() { print("holding"); while host.name() != "last" { sleep(0.01) } }
let tasks = [spawn hold() with (needs={"licence": 1}) for _ in 0..2]
for t in tasks { await t }
print("done")`)).says("holding")
	if task := r.task("job/2"); task.State != "waiting" || !strings.Contains(task.WaitingFor, `1 of "licence"`) {
		t.Errorf("%+v", task)
	}
	r.start("drain", "first").exits(0)
	r.settles("job", map[string]int{"": 2})
	r.start("drain", "first", "--undo").exits(0)
	r.settles("job", map[string]int{"": 1, "first": 1})
	first.signal(syscall.SIGKILL)
	r.settles("job", map[string]int{"": 2})
	time.Sleep(4 * time.Second) // By then the run no longer shuns the dead host, and still has its record.
	r.offering("last", "--resource", "licence=1")
	if out := run.exits(0).printed(); out != "holding\nholding\ndone\n" {
		t.Errorf("it printed %q", out)
	}
}

func TestATaskThatNoHostCouldHoldFails(t *testing.T) {
	r := newRig(t)
	r.offering("small", "--resource", "licence=2", "--memory", "1GiB")
	run := r.start("run", r.write("short.gw", `
fn one() -> int { return 1 }
try { await spawn one() with (needs={"licence": 3}) } catch e { print(e.kind, e.message) }
try { await spawn one() with (needs={"gpu": 1}) } catch e { print(e.message) }
try { await spawn one() with (memory="900TiB") } catch e { print(e.message) }
try { await spawn one() with (memory="1.1GiB", needs={"licence": 1}) } catch e { print(e.message) }
try { await spawn one() with (memory="2GiB", on="small") } catch e { print(e.message) }
try { await spawn os.env("X") with (needs={"licence": 1}) } catch e { print(e.message) }
try { spawn one() with (needs={"licence": -1}) } catch e { print(e.kind, e.message) }`)).exits(0)
	for _, want := range []string{
		`task no host could hold task 1: it needs 3 of "licence", and the most that any host offers is 2`, `"gpu", and no host offers any`,
		"900 TiB of memory", "no one host offers all of that", "the host offers 1.0 GiB of memory", "--allow env", "value a task cannot need -1",
	} {
		run.says(want)
	}
}

func TestAHostShortOfMemorySheds(t *testing.T) {
	r := newRig(t)
	r.offering("small", "--memory", "64MiB")
	r.start("run", "--name", "job", "--on", "small", r.write("grow.gw", `
fn grow() { let xs = [0] * 2800000; task.receive("never"); print(len(xs)) }
let tasks = [spawn grow() for _ in 0..3]
print("spawned")
sleep(1000)`)).says("spawned")
	r.settles("job", map[string]int{"small": 3})
	r.offering("large")
	r.settles("job", map[string]int{"small": 2, "large": 1})
}

func TestAHostHandsWorkBackToItsOwner(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the machine's load can be made up only where it is read from /proc")
	}
	r := newRig(t)
	var step atomic.Int64
	stop, stopped := make(chan struct{}), make(chan struct{})
	defer func() { close(stop); <-stopped }()
	show := func(ticks int64) {
		if os.WriteFile(r.path("next"), fmt.Appendf(nil, "cpu %d 0 0 0\n", ticks), 0o600) != nil || os.Rename(r.path("next"), r.path("stat")) != nil {
			t.Error("cannot write the machine's load")
		}
	}
	show(0)
	go func() {
		defer close(stopped)
		for ticks := int64(0); !isDone(stop); time.Sleep(50 * time.Millisecond) {
			ticks += step.Load()
			show(ticks)
		}
	}()
	desk := r.prepare(native, "host", "--name", "desk", "--when-idle")
	desk.command.Env = append(desk.command.Env, "HOST_PROC="+r.folder)
	desk.start().says("listening on")
	program := r.write("nap.gw", `spawn sleep(1000) with (on="desk"); print("spawned"); sleep(1000)`)
	run := r.start("run", "--name", "job", "--on", "desk", program).says("spawned")
	step.Store(1000)
	run.says("wanted by its owner")
	r.settles("job", map[string]int{"home": 1})
	r.start("run", "--on", "desk", program).exits(4).says("its owner is using it")
	if state := ask[[]cluster.HostStatus](r, "hosts")[0].State; state != "occupied" {
		t.Errorf("it is %s", state)
	}
	if sized(0, 1) == 1 {
		step.Store(0)
		desk.says("takes work again")
		r.start("migrate", "job", "desk").exits(0)
	}
}

func isDone(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
