//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/godwit-vm/godwit/host/cluster"
)

func (r *rig) tasks(job string) []cluster.TaskStatus { return ask[[]cluster.TaskStatus](r, "ps", job) }

// endChatter has chatter.gw finish, and checks all that it printed.
func (r *rig) endChatter(before string, run *process) {
	r.Helper()
	r.startHost(native, "last")
	r.start("migrate", "job", "last").exits(0)
	if lines, rest := counted(before + run.exits(0).printed()); rest != "agree true\n" {
		r.Errorf("after %d good lines comes %.300q", lines, rest)
	}
}

func TestManyTasksSurviveRandomKills(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(4, 2))
	hosts := map[string]*process{}
	names := []string{"a", "b", "c"}
	for _, name := range names {
		hosts[name] = r.startHost(native, name)
	}
	run := r.start("run", "testdata/chatter.gw", "--name", "job")
	run.printsMore()
	for range sized(4, 50) {
		name := names[random.IntN(len(names))]
		// So that the host has something to lose. The move may itself meet a host that is dying.
		r.start("migrate", fmt.Sprint("job/", 1+random.IntN(7)), name).wait()
		if random.IntN(2) == 0 {
			run.printsMore()
		}
		hosts[name].signal(syscall.SIGKILL).wait()
		hosts[name] = r.startHost(native, name)
	}
	run.says("lost host").printsMore()
	r.endChatter("", run)
}

func TestAJobOfManyTasksIsPausedAndResumed(t *testing.T) {
	r := newRig(t)
	r.startHost(native, "a")
	line := []string{"run", "testdata/chatter.gw", "hosts=a,home", "--name", "job", "--checkpoint", r.path("job.gws"), "--every", "20ms"}
	first := r.start(line...)
	first.printsMore()
	if in := ask[inspectReport](r, "inspect", "job/1"); len(in.Tasks) != 7 || !slices.ContainsFunc(in.Stack, func(f frameReport) bool { return f.Function == "receiver" }) {
		t.Errorf("task 1 was inspected as %+v", in)
	}
	first.signal(syscall.SIGTERM).exits(exitPaused)
	second := r.start(line...)
	second.printsMore()
	r.expectOn("job/1", "a")
	r.start("pause", "job", "-o", r.path("no/such/folder.gws")).exits(exitUsage)
	r.start("pause", "job", "-o", r.path("taken.gws")).exits(0)
	second.exits(exitPaused)
	third := r.start("resume", r.path("taken.gws"), "--name", "job")
	third.printsMore()
	r.endChatter(first.printed()+second.printed(), third)
}

func TestMessagesArriveOnceAndInOrderWhileBothEndsMove(t *testing.T) {
	r := newRig(t)
	r.start("run", "--local-hosts", "a,b", r.write("moving.gw", `
const places = ["a", "b", "home"]
fn sender(to: task) {
    for i in 0..5000 {
        task.send(to, "n", i)
        if i % 50 == 0 { migrate(places[i // 50 % 3]) }
    }
}
spawn sender(task.self())
for i in 0..5000 {
    assert(task.receive("n") as int == i)
    if i % 70 == 0 { migrate(places[i // 70 % 3]) }
}
try { task.receive("n", timeout=0.05) } catch e { print("all came, and no more") }`)).exits(0).says("all came")
}

func TestPsSaysWhatEachTaskWaitsFor(t *testing.T) {
	r := newRig(t)
	r.startHost(native, "north")
	run := r.start("run", "--name", "job", r.write("waits.gw", `
fn listen() { task.progress(1, 4); task.receive("go") }
let listener = spawn listen() with (on="north")
spawn sleep(1000)
spawn print("later") with (after=[listener])
print("ready")
await listener`)).says("ready")
	want := `job home task 1|job/1 north a message tagged "go"|job/2 home sleep|job/3  task 1 to end|`
	r.until(want, func() bool {
		var got strings.Builder
		for _, task := range r.tasks("job") {
			fmt.Fprintf(&got, "%s %s %s|", task.ID, task.Host, task.WaitingFor)
		}
		return got.String() == want
	})
	r.start("ps").exits(0).says("25%")
	r.start("migrate", "job/2", "north").exits(0)
	r.start("migrate", "job/9", "north").exits(exitUsage).says("no such task")
	r.start("drain", "north").exits(0)
	r.expectOn("job/2", "home")
	r.start("migrate", "job/2", "north").exits(exitHost).says("draining")
	r.start("drain", "north", "--undo").exits(0)
	r.start("migrate", "job/2", "north").exits(0)
	waiter := r.start("attach", "job").says("ready")
	r.start("kill", "job").exits(0)
	run.exits(exitInterrupted).says("killed")
	waiter.exits(exitInterrupted)
}

func TestNothingWaitsInSilence(t *testing.T) {
	r := newRig(t)
	r.hostWith("small", "--memory", "1MiB")
	r.start("run", r.write("large.gw", `
fn size() -> int { return len(task.receive("data") as bytes) }
fn fetch(t: task[bytes]) -> int { return len(await t) }
fn down(n: int) -> int { return if n == 0 { 0 } else { 1 + await spawn down(n - 1) with (on=["small", "home"][n % 2]) } }
let big = bytes(4 << 20)
try { spawn size() with (on="typo") } catch e { print(e.message) }
try { await spawn len(big) with (on="small") } catch e { print(e.message) }
let t = spawn size() with (on="small")
task.send(t, "data", big)
try { await t } catch e { print(e.message) }
try { await spawn fetch(spawn bytes(4 << 20)) with (on="small") } catch e { print(e.message) }
try { migrate("small") } catch e { print(e.message) }
print(len(big), down(50))
await spawn size() with (on="small")`)).exits(exitFailed).
		says(`cannot spawn on "typo"`).says(`task 1 cannot start on "small": out of memory`).says("task 2 ran out of memory").says("task 4 ran out of memory").
		says(`cannot migrate to "small": out of memory`).says("4194304 50").says("deadlock").says(`waits for a message tagged "data"`)
}

func TestWorkSpreadsToIdleHosts(t *testing.T) {
	r := newRig(t, "GOMAXPROCS=1")
	r.start("run", "--local-hosts", "idle", r.write("crowd.gw", `
fn work() { while host.name() == "home" { for _ in 0..100000 {} }; task.send(task.parent(), "moved", host.name()) }
for _ in 0..3 { spawn work() with (daemon=true) }
print(task.receive("moved"))`)).exits(0).says("idle")
}

func TestALargeHeapMovesWhileItRuns(t *testing.T) {
	// Not beside the others: starved of a core while it copies so much, a process passes for dead.
	folder := t.TempDir()
	r := &rig{t, folder, []string{"GODWIT_HOME=" + folder}}
	r.startHost(native, "north")
	mib := sized(16, 256)
	for _, c := range []struct {
		shape   string
		percent int
	}{{"lists", 1}, {"records", 1}, {"lists", 100}} {
		run := r.start("run", "testdata/heap.gw", fmt.Sprint("mib=", mib), "shape="+c.shape, fmt.Sprint("percent=", c.percent), "--name", "job", "--memory", "1GiB")
		run.says("built")
		move := ask[moveReport](r, "migrate", "job", "north")
		run.exits(0).says("true true")
		text, _ := json.Marshal(move)
		t.Logf("%d MiB of %s, %d%% changing: %s", mib, c.shape, c.percent, text)
		if c.percent == 1 && move.PausedBytes > uint64(mib)<<20/20 || move.Bytes < uint64(mib)<<20/4 {
			t.Error("too much was sent while it stood still, or too little in all")
		}
	}
}
