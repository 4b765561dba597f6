package host

import (
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/vm"
)

func TestTasks(t *testing.T) {
	for name, c := range map[string]struct{ source, want string }{
		"any callable can be spawned": {`
type P { x: int }
fn P.twice(self) -> int { return 2 * self.x }
fn nothing() {}
fn pick(a: int = 1, b: int = 2) -> int? { return if a < b { nil } else { a } }
fn outer() -> int {
    let n = 5
    fn bump() -> int { n += 1; return n }
    return await spawn bump() + n
}
await spawn nothing()
await spawn print("from", 1)
let f = fn(x: float) => [x]
print(await spawn P(4).twice(), await spawn f(1), await spawn P(1), await spawn len("abc"), outer())
print(await spawn pick(), await spawn pick(b=0, a=7), await spawn math.sin(0.0), await spawn sorted([2, 1]))`,
			"from 1\n8 [1.0] P(x=1) 3 11\nnil 7 0.0 [1, 2]\n"},
		"a task starts after others, and fails with them": {`
fn say(word: str) { sleep(0.01); print(word) }
fn fail() { throw error("no", kind="mine") }
let first = spawn say("first")
await spawn print("second") with (after=[first], needs={"licence": 0}, cost=2)
let broken = spawn fail()
try { await spawn print("never") with (after=[first, broken]) } catch e { print(e.kind) }`, "first\nsecond\nmine\n"},
		"a task past its own memory ends alone": {`
fn grow() { let xs = [0]; while true { xs.push(1) } }
fn ignore() { task.receive("other") }
try { await spawn grow() with (memory="1MiB") } catch e { print(e.kind, "out of memory" in e.message) }
let small = spawn ignore() with (memory="64KiB")
task.send(small, "big", bytes(1 << 20))
try { await small } catch e { print(e.kind, "limit is 64 KiB" in e.message) }
let big = bytes(1 << 20)
try { await spawn len(big) with (memory="64KiB") } catch e { print(e.kind, "cannot start" in e.message) }
try { spawn grow() with (memory="lots") } catch e { print(e.kind) }`, "task true\ntask true\ntask true\nvalue\n"},
		"mistakes throw at once": {`
try { spawn print(1) with (on="typo") } catch e { print(e.kind, "typo" in e.message) }
try { task.parent() } catch e { print(e.kind) }
try { task.receive("x", timeout=-1) } catch e { print(e.kind) }`, "migrate true\ntask\nvalue\n"},
		"a loop that never ends can be cancelled, and starves no one": {`
fn spin() { while true {} }
let loops = [spawn spin() for _ in 0..8]
print(await spawn abs(-1))
for t in loops { task.cancel(t) }
try { await loops[0] } catch e { print(e.message) }`, "1\ntask 1 was cancelled\n"},
	} {
		t.Run(name, func(t *testing.T) { expectOutput(t, compile(t, c.source), Options{}, c.want) })
	}
}

func TestDeepNestingNeedsOneCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	expectOutput(t, compile(t, `fn down(n: int) -> int { return if n == 0 { 0 } else { 1 + await spawn down(n - 1) } }
print(down(50))`), Options{}, "50\n")
}

func TestWhatEndsAWholeJob(t *testing.T) {
	for name, c := range map[string]struct {
		source     string
		options    Options
		kind, says string
	}{
		"deadlock": {`fn wait(t: task[int]) -> int { return await t }
fn listen() -> int { return task.receive("go") }
await spawn wait(spawn listen())`, Options{}, "task", "task 2 waits for task 1, at wait (test.gw:1)"},
		"steps": {`fn count() { for _ in 0..400 {} }
for t in [spawn count() for _ in 0..3] { await t }`, Options{MaxSteps: 1000}, KindSteps, ""},
		"endless spawning": {`fn split() { spawn split(); spawn split(); sleep(1000) }
split()`, Options{MaxMemory: 4 << 20}, vm.KindMemory, ""},
		"memory": {`fn hold() { let b = bytes(3 << 20); sleep(1000); print(len(b)) }
for t in [spawn hold() for _ in 0..4] { await t }`, Options{MaxMemory: 10 << 20}, vm.KindMemory, ""},
	} {
		job := check(compile(t, c.source).Start(c.options))(t)
		err := job.Run(t.Context())
		if f, _ := errors.AsType[*Failure](err); f == nil || f.Kind != c.kind || !strings.Contains(f.Trace, c.says) {
			t.Errorf("%s: %+v", name, f)
		}
		if steps := job.Stats().Steps; c.kind == KindSteps && steps != 1000 {
			t.Errorf("it stopped at step %d", steps)
		}
		job.Close()
	}
}

func TestGarbageDoesNotCountTowardsTheJobsMemory(t *testing.T) {
	expectOutput(t, compile(t, `fn churn() -> int { return sum([len(bytes(100_000)) for _ in 0..200]) }
print(sum([await t for t in [spawn churn() for _ in 0..8]]))`), Options{MaxMemory: 2 << 20}, "160000000\n")
}

func TestExitInAnyTaskEndsTheJob(t *testing.T) {
	job := check(compile(t, "spawn exit(7)\nsleep(1000)").Start(Options{}))(t)
	defer job.Close()
	if exit, _ := errors.AsType[*ExitError](job.Run(t.Context())); exit == nil || exit.Code != 7 {
		t.Errorf("got %v", exit)
	}
}

func BenchmarkSpawnAndAwait(b *testing.B) {
	job := check(compile(b, "param n = 0\nfn next(x: int) -> int { return x + 1 }\nfor i in 0..n { await spawn next(i) }").
		Start(Options{Params: map[string]string{"n": strconv.Itoa(b.N)}}))(b)
	defer job.Close()
	b.ReportAllocs()
	if err := job.Run(b.Context()); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkGoroutineAndChannel(b *testing.B) {
	for i := range b.N {
		result := make(chan int, 1)
		go func() { result <- i + 1 }()
		<-result
	}
}

func TestDamageToAnyTaskOfASnapshotIsRefused(t *testing.T) {
	const source = "fn rest() { sleep(100) }\nlet all = [spawn rest() for _ in 0..3]\nwhile true {}"
	job := check(check(Compile(sourceFile(t, source), nil))(t).Start(Options{}))(t)
	defer job.Close()
	check(job.RunFor(t.Context(), 1000))(t)
	snapshot := check(job.Save())(t)
	for at := range snapshot {
		damaged := slices.Clone(snapshot)
		damaged[at] ^= 1
		if resumed, err := Resume(damaged, Options{}); err == nil {
			resumed.Close()
			t.Errorf("a change to byte %d of %d was accepted", at, len(snapshot))
		}
	}
}
