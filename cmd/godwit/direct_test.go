//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"
)

// stencil has eight tasks in a ring, which take their neighbours' edges in whatever order those come.
// The first prints a sum now and then, in which any wrong bit elsewhere soon shows.
const stencil = `
param steps = 1_000_000_000
param hosts = ""
param pace = 0.0
const size = 8
let weights = [0.25, 0.5]
fn strip(id: int) -> float {
    let all = task.receive("all") as [task]
    let cells = [float(id * i % 17) for i in 0..64]
    let edges: {(int, int): float} = {}
    for step in 0..steps {
        task.send(all[(id + 1) % size], "edge", (step, 0, cells[63], cells))
        task.send(all[(id + size - 1) % size], "edge", (step, 1, cells[0], cells))
        while (step, 0) not in edges or (step, 1) not in edges {
            let (at, side, edge, _) = task.receive("edge") as (int, int, float, [float])
            edges[(at, side)] = edge
        }
        let row = [edges.remove((step, 0))] + cells + [edges.remove((step, 1))]
        for i in 0..64 { cells[i] = math.sin(row[i] + row[i + 2]) + weights[0] * row[i + 1] * 9 % 1 }
        if id == 0 and step % 20 == 19 { print(step + 1, sum(cells)) }
        if id == 3 { sleep(pace) }
    }
    return sum(cells)
}
let places = hosts.split(",")
let strips = [spawn strip(id) with (on=places[id % len(places)]) for id in 0..size]
for s in strips { task.send(s, "all", [other as task for other in strips]) }
print([await s for s in strips])
`

// expectStraightStencil compares what a run of the stencil has printed so far with an undisturbed one.
func (r *rig) expectStraightStencil(printed string) {
	r.Helper()
	printed = printed[:strings.LastIndexByte(printed, '\n')+1]
	steps := 20 * strings.Count(printed, "\n")
	alone := r.machine()
	straight := alone.start("run", alone.write("stencil.gw", stencil), fmt.Sprint("steps=", steps)).exits(0).printed()
	if steps == 0 || !strings.HasPrefix(straight, printed) {
		r.Errorf("in %d steps it printed other bits than a straight run", steps)
	}
}

func TestAStencilGivesTheSameBitsThroughKills(t *testing.T) {
	kills := 4
	if asked("GODWIT_SLOW") {
		kills = 50
	}
	r, random := newRig(t), rand.New(rand.NewPCG(1, 0))
	names, hosts := []string{"a", "b", "c"}, map[string]*process{}
	for _, name := range names {
		hosts[name] = r.startHost(native, name)
	}
	run := r.start("run", r.write("stencil.gw", stencil), "--name", "ring", "hosts=a,b,c", "pace=0.002", "--every", "200ms")
	goesOn := func() {
		before := strings.Count(run.printed(), "\n")
		run.awaits("more steps", func() bool { return strings.Count(run.printed(), "\n") >= before+2 })
	}
	for kill := 0; kill < kills; {
		goesOn()
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		first := random.IntN(len(names))
		victims := []string{names[first], names[(first+1)%len(names)]}[:1+random.IntN(2)]
		for _, name := range victims {
			hosts[name].signal(syscall.SIGKILL)
			kill++
		}
		for _, name := range victims {
			hosts[name].wait()
			hosts[name] = r.startHost(native, name)
		}
		// The moves meet tasks that are still repeating their work.
		for i, task := range r.tasks("ring")[1:] {
			if want := names[i%len(names)]; task.Host != want || task.State == "unreachable" {
				r.start("migrate", task.ID, want).wait() // It fails if the loss has yet to be noticed.
			}
		}
	}
	goesOn()
	r.start("kill", "ring").exits(0)
	r.expectStraightStencil(run.exits(130).printed())
}

func TestTasksThatTalkDirectlyArePausedAndUpdated(t *testing.T) {
	m := newMender(t)
	m.startHost(native, "a")
	m.startHost(native, "b")
	m.write("sim.gw", stencil)
	const line = "run sim.gw hosts=a,b pace=0.002 --name ring --checkpoint sim.gws"
	var printed string
	for range 3 {
		run := m.launch(line)
		run.awaits("some steps", func() bool { return strings.Count(run.stdout.output(), "\n") >= 4 })
		run.signal(syscall.SIGTERM)
		printed += run.ends(exitPaused)
	}
	run := m.launch(line)
	run.awaits("some steps", func() bool { return strings.Count(run.stdout.output(), "\n") >= 4 })
	m.edit("sleep(pace)", "sleep(pace / 2)")
	m.do("update ring sim.gw", 0)
	before := strings.Count(run.stdout.output(), "\n")
	run.awaits("more steps", func() bool { return strings.Count(run.stdout.output(), "\n") >= before+4 })
	run.signal(syscall.SIGTERM)
	m.expectStraightStencil(printed + run.ends(exitPaused))
}

func TestAFailedTaskKeepsTheLettersThatCameDirectly(t *testing.T) {
	const hosts = " steps=200 hosts=a,b --local-hosts a,b"
	m := newMender(t)
	m.write("sim.gw", strings.Replace(stencil, "weights[0]", "weights[2 * int(id == 5 and step == 150)]", 1))
	out := m.do(saved+hosts, exitFailed, "index 2 is out of range")
	m.edit("2 * int(id == 5 and step == 150)", "0")
	m.asStraight(out+m.do(saved+hosts+" --update", 0), hosts)
}

func TestTasksThatTalkDirectlyEndAsOthersDo(t *testing.T) {
	const start = `
fn echo() { while true { task.send(task.receive("ping") as task, "pong", "-" * 4000) } }
fn call(other: task, times: int) -> int {
    for _ in 0..times {
        task.send(other, "ping", task.self())
        task.receive("pong")
    }
    return times
}
let server = spawn echo() with (on="a")
`
	for name, c := range map[string]struct {
		program, says string
		code          int
	}{
		"a server is left waiting": {`print(await spawn call(server, 500) with (on="b"))`, "500\n", 0},
		"a deadlock": {`fn stuck() { call(server, 500); task.receive("never") }
await spawn stuck() with (on="b")`, "deadlock", exitFailed},
		"a cancel": {`let caller = spawn call(server, 1 << 60) with (on="b")
sleep(0.5)
task.cancel(caller)
try { await caller } catch e { print(e.message) }`, "task 2 was cancelled", 0},
		"all letters are there after an await": {`fn tell(to: task) { for i in 0..500 { task.send(to, "n", [i] * 100); sleep(0.0002) } }
fn count() -> int {
    let me = task.self()
    await spawn tell(me) with (on="a")
    for i in 0..500 { assert((task.receive("n", timeout=0) as [int])[0] == i) }
    return 500
}
print(await spawn count() with (on="b"))`, "500\n", 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.start("run", r.write("job.gw", start+c.program), "--local-hosts", "a,b").exits(c.code).says(c.says)
		})
	}
}

func TestThePointsOfASweepMayTalkDirectly(t *testing.T) {
	s := newSweeper(t)
	s.write("p.gw", `param n: int
fn member(g: group) -> int {
    let total = 0
    for step in 0..1_000_000 {
        g.send(1 - g.rank, (n, step))
        assert(g.receive(1 - g.rank) as (int, int) == (n, step), "a letter is lost, doubled or another point's")
        if step % 10 == 9 and g.rank == 0 { print("point", n, "talks") }
        if step < n { total += n }
        if step >= n and g.broadcast(g.rank == 0 and fs.exists("go")) { break }
        sleep(0.001)
    }
    return total
}
return task.group(2, member, on=["north", "south"])[1]`)
	s.hostWith("north", "--cores", "2")
	south, _ := s.hostWith("south", "--cores", "2")
	talks := func(run *process) {
		before := len(run.output())
		for n := 1; n <= 2; n++ {
			run.awaits("more letters", func() bool { return strings.Count(run.output()[before:], fmt.Sprint("point ", n, " talks")) >= 2 })
		}
	}
	first := s.sweep("p.gw", "n=1..=2")
	talks(first)
	first.signal(syscall.SIGTERM).exits(exitPaused)
	second := s.sweep("p.gw", "n=1..=2")
	talks(second)
	south.signal(syscall.SIGKILL).wait()
	talks(second)
	s.write("go", "")
	second.exits(0)
	s.expectSquares(2)
}
