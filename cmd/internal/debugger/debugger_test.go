package debugger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
)

// A rig is a debugger with all that its program has done to the world.
type rig struct {
	*testing.T
	*Debugger
	folder   string
	out      strings.Builder
	commands atomic.Int64
	stop     Stop
}

func debug(t *testing.T, engine vm.Engine, source string) *rig {
	return debugFile(t, engine, "main.gw", func(string) ([]byte, error) { return []byte(source), nil })
}

func debugFile(t *testing.T, engine vm.Engine, path string, read func(string) ([]byte, error)) *rig {
	r := &rig{T: t, folder: t.TempDir()}
	program, err := host.Compile(path, read)
	r.check(err)
	job, err := program.Start(host.Options{Seed: new(int64(1))})
	r.check(err)
	defer job.Close()
	snapshot, err := job.Save()
	r.check(err)
	saved, err := solo.Load(snapshot)
	r.check(err)
	run := func(context.Context, stdlib.Command) (stdlib.Reply, error) {
		return stdlib.Reply{Body: fmt.Append(nil, r.commands.Add(1))}, nil
	}
	options := solo.Options{Stdout: &r.out, Files: host.LocalFiles(r.folder), System: stdlib.System{Run: run}, Engine: engine, Memory: 16 << 20}
	r.Debugger, err = New(saved, saved.Program, solo.Main, options)
	r.check(err)
	t.Cleanup(r.Close)
	r.move(r.Begin)
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) move(move func(context.Context) (Stop, error)) *rig {
	r.Helper()
	var err error
	r.stop, err = move(r.Context())
	r.check(err)
	return r
}

func (r *rig) frame() look.Frame {
	r.Helper()
	frames, err := r.Frames(r.stop.Task)
	r.check(err)
	return frames[0]
}

func (r *rig) step(step func(context.Context, string, look.Frame) (Stop, error)) *rig {
	r.Helper()
	return r.move(func(ctx context.Context) (Stop, error) { return step(ctx, r.stop.Task, r.frame()) })
}

func (r *rig) breakAt(line int, condition string) {
	r.Helper()
	_, err := r.BreakAtLine("main.gw", line, condition)
	r.check(err)
}

func (r *rig) changed(text string) *rig {
	r.Helper()
	return r.move(func(ctx context.Context) (Stop, error) {
		stop, _, err := r.LastChange(ctx, r.stop.Task, r.frame(), text)
		return stop, err
	})
}

// is checks why and where the job has stopped, and the literal of an expression there.
func (r *rig) is(reason Reason, line int, expression, want string) {
	r.Helper()
	result, err := r.Evaluate(r.Context(), r.frame(), expression)
	r.check(err)
	defer result.Holder.Close()
	if r.stop.Reason != reason || r.frame().Line != line || result.Value.String() != want {
		r.Fatalf("it has stopped with %+v at line %d, where %s is %s; want reason %d, line %d and %s", r.stop, r.frame().Line, expression, result.Value, reason, line, want)
	}
}

func (r *rig) sight() string {
	text := fmt.Sprintf("%q line %d:", r.stop.Task, r.frame().Line)
	for _, v := range slices.Concat(r.Globals(r.frame()), r.Locals(r.frame())) {
		text += fmt.Sprintf(" %s=%s", v.Name, v.Value.Brief(300))
	}
	return text
}

func onEachEngine(t *testing.T, test func(*testing.T, vm.Engine)) {
	for name, engine := range map[string]vm.Engine{"auto": vm.EngineAuto, "interp": vm.EngineInterp, "eager": vm.EngineEager} {
		t.Run(name, func(t *testing.T) { test(t, engine) })
	}
}

const worldly = `fn worker(n: int) -> str {
    let heard = task.receive("go") as float
    sleep(0.001)
    fs.append("log.txt", f"{n}\n")
    let late = try_late()
    return os.run(["count"]).stdout + f" {heard} {late}"
}
fn try_late() -> str {
    try {
        return task.receive("never", timeout=0.001) as str
    } catch e {
        return e.kind
    } finally {
        print("tidied")
    }
}
let tasks = [spawn worker(n) for n in 0..3]
for t in tasks {
    task.send(t, "go", time.now() + random.float())
}
for t in tasks {
    let said = await t
    print(len(said) > 0)
}
fs.write("data.txt", "one\ntwo\n")
let first = fs.read("data.txt")
fs.write("data.txt", "three\n")
let lines = [line for line in fs.lines("data.txt")]
fs.remove("data.txt")
let long = len(str([i for i in 0..20_000]))
let order = sorted([3, 1, 2], key=fn(x: int) => -x)
let spent = time.elapsed()
print(first, lines, long, order, fs.exists("data.txt"))
`

func TestGoingBackShowsWhatWasAndRepeatsNoEffect(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine vm.Engine) {
		r := debug(t, engine, worldly)
		var seen []string
		for ; r.stop.Reason != Ended; r.step(r.StepIn) {
			seen = append(seen, r.sight())
			if len(seen)%4 == 0 {
				r.history.keep(r.job)
				r.history.keep(r.job) // As when one was due anyway.
			}
		}
		for _, want := range slices.Backward(seen) {
			if got := r.step(r.BackIn).sight(); got != want {
				t.Fatalf("going back it shows\n%s\nand it had shown\n%s", got, want)
			}
		}
		if r.step(r.BackIn).stop.Reason != AtStart || len(seen) < 20 {
			t.Fatalf("after %d steps back it has stopped with %+v", len(seen), r.stop)
		}
		r.breakAt(6, "")
		var hits []string
		for r.move(r.Continue).stop.Reason == Hit {
			hits = append(hits, r.sight())
		}
		for _, want := range slices.Backward(hits) {
			if got := r.move(r.ReverseContinue).sight(); got != want {
				t.Fatalf("going back it shows\n%s\nand it had shown\n%s", got, want)
			}
		}
		log, err := os.ReadFile(filepath.Join(r.folder, "log.txt"))
		r.check(err)
		want := "tidied\ntidied\ntidied\ntrue\ntrue\ntrue\none\ntwo\n [\"three\"] 128890 [3, 2, 1] false\n"
		if len(hits) != 3 || string(log) != "0\n1\n2\n" || r.commands.Load() != 3 || len(r.out.String()) != len(want) || !strings.HasSuffix(r.out.String(), want[len(want)-50:]) {
			t.Errorf("%d hits, %d commands, the log %q, and the output\n%s", len(hits), r.commands.Load(), log, &r.out)
		}
	})
}

const loops = `let total = 0
let flag = false
let cells = [0, 0, 0]
fn fib(n: int) -> int {
    if n < 2 { return n }
    let a = fib(n - 1)
    return a + fib(n - 2)
}
fn work(limit: int) -> int {
    let best = 0
    let calls = 0
    let count = fn() { calls += 1 }
    for i in 0..limit {
        total += i
        best = max(best, i % 1000)
        flag = i == 777
        if i == 4321 { cells[1] = 9; count() }
    }
    return best + calls
}
let got = work(200_000)
let f = fib(15)
print(cells[got])
`

func TestConditionsAndSteps(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine vm.Engine) {
		r := debug(t, engine, loops)
		r.breakAt(15, "i % 70_000 == 69_999 and calls == 1 and len(cells) == 3")
		r.move(r.Continue).is(Hit, 15, "i", "69999")
		r.move(r.Continue).is(Hit, 15, "i", "139999")
		r.step(r.BackOver).is(Stepped, 14, "i", "139999")
		r.step(r.BackOver).is(Stepped, 17, "i", "139998")
		r.move(r.ReverseContinue).is(Hit, 15, "i", "69999")
		r.Delete(func(*Breakpoint) bool { return true })
		r.step(r.StepOut).is(Stepped, 21, "total", "19999900000")
		r.step(r.StepOver).is(Stepped, 22, "got", "1000")
		r.step(r.StepIn).is(Stepped, 5, "n", "15")
		r.step(r.StepOver).step(r.StepOver).is(Stepped, 7, "(n, a)", "(15, 377)")
		r.step(r.BackIn).is(Stepped, 5, "n", "0")
		r.step(r.BackOver).step(r.BackOver).is(Stepped, 7, "n", "2")

		r.move(r.Continue).is(Failing, 23, "f", "610")
		r.step(r.BackOver).step(r.BackOver).step(r.BackOver).is(Stepped, 21, "total", "0")
		r.breakAt(14, "")
		r.breakAt(19, "cells.pop() == 7 or cells[2] == 0") // It fails only if the first part has had its effect.
		r.Delete(func(b *Breakpoint) bool { return b.Line == 14 })
		r.move(r.Continue).is(Hit, 19, "cells", "[0, 9, 0]")
		if r.stop.Err == nil {
			t.Error("the condition has not failed")
		}
		r.breakAt(14, "")
		r.move(r.ReverseContinue).is(Hit, 14, "i", "199999")
	})
}

func TestLastChange(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine vm.Engine) {
		r := debug(t, engine, loops)
		r.breakAt(19, "")
		for _, c := range []struct {
			watched          string
			line             int
			expression, want string
		}{
			{"total", 14, "i", "199999"}, {"best", 15, "i", "999"}, {"flag", 16, "(i, flag)", "(778, true)"}, {"cells", 17, "i", "4321"},
			{"cells[1] * 2", 17, "cells", "[0, 0, 0]"}, {"calls", 12, "calls", "0"}, {"limit", 21, "total", "0"},
		} {
			r.move(r.Continue).changed(c.watched).is(Changing, c.line, c.expression, c.want)
		}
		r.changed("total").is(Changing, 1, "1", "1")
	})
}

func TestItStopsBeforeAnErrorInAnyTask(t *testing.T) {
	r := debug(t, vm.EngineAuto, `fn fit(n: int) -> int {
    try { print([1][n]) } catch e { print("caught") }
    try {
        return 10 // (n - 2)
    } finally { print("tidied") }
}
let tasks = [spawn fit(n) for n in 1..3]
print([await t for t in tasks])
`)
	r.move(r.Continue).is(Failing, 4, "n", "2")
	if r.stop.Task != "2" || r.out.String() != "caught\ntidied\ncaught\n" {
		t.Fatalf("it has stopped in task %q, after %q", r.stop.Task, &r.out)
	}
	r.move(r.Continue).is(Failing, 8, "len(tasks)", "2")
	if failure, ok := errors.AsType[*host.Failure](r.move(r.Continue).stop.Err); r.stop.Reason != Ended || !ok || failure.Kind != "zero" {
		t.Fatalf("it has ended with %+v", r.stop)
	}
	r.move(r.ReverseContinue).move(r.ReverseContinue).is(Failing, 4, "n", "2")
	for r.stop.Task != solo.Main {
		r.step(r.BackOver)
	}
	if r.frame().Line < 7 {
		t.Errorf("from the start of a task it has gone back to line %d", r.frame().Line)
	}
}

func TestItGoesBackFromRunningOutOfMemory(t *testing.T) {
	r := debug(t, vm.EngineAuto, "let xs: [[int]] = []\nwhile true {\n    xs.push([0] * 1000)\n}")
	if r.move(r.Continue).stop.Reason != Failing {
		t.Fatalf("it has stopped with %+v", r.stop)
	}
	r.step(r.BackOver).is(Stepped, 3, "len(xs) > 1000", "true")
	r.move(r.Continue).move(r.Continue).step(r.BackIn).is(Stepped, 3, "len(xs) > 1000", "true")
}

func TestAnInterruptLeavesAJobThatGoesOn(t *testing.T) {
	for _, source := range []string{"let n = 1\nwhile n > 0 {}", "let n = 1\nsleep(3600.0)"} {
		r := debug(t, vm.EngineAuto, source)
		r.step(r.StepOver)
		for range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			r.move(func(context.Context) (Stop, error) { return r.Continue(ctx) }).is(Interrupted, 2, "n", "1")
			cancel()
		}
		r.move(r.ReverseContinue).is(AtStart, 1, "0", "0")
	}
}

func TestOldCopiesAreThinnedOut(t *testing.T) {
	r := debug(t, vm.EngineAuto, "let n = 0\nwhile true {\n    n += 1\n}")
	for range 2 * mostCopies {
		r.step(r.StepOver).history.keep(r.job)
	}
	if len(r.history.copies) != mostCopies {
		t.Errorf("it has %d copies", len(r.history.copies))
	}
	r.breakAt(3, "n == 3")
	r.move(r.ReverseContinue).is(Hit, 3, "n", "3")
}

// Native code with a guard at every statement must do what any other does.
func TestGuardsChangeNothing(t *testing.T) {
	for _, name := range []string{"any", "closures", "copy", "floats", "functions", "errors_caught"} {
		path := filepath.Join("..", "..", "..", "host", "testdata", "cases", name)
		r := debugFile(t, vm.EngineEager, path+".gw", nil)
		never, err := look.Compile(r.plain, r.source, 0, nil, `"a" == "b" or math.is_nan(1.0) or sum([1, 2]) > 5`, true)
		r.check(err)
		r.adopt(never)
		b := &Breakpoint{sites: map[bytecode.Site]*look.Expression{}}
		for site := range r.outline.statements {
			b.sites[site] = never
		}
		r.setBreakpoints([]*Breakpoint{b})
		want, err := os.ReadFile(path + ".out")
		r.check(err)
		if r.move(r.Continue).stop.Reason != Ended || r.out.String() != string(want) {
			t.Errorf("%s has stopped with %+v, after\n%s", name, r.stop, &r.out)
		}
	}
}

const yielding = `fn gen(n: int) -> generator[int] {
    let t = 100
    for i in 0..n {
        t += 1
        yield t
        yield i
    }
}
for x in gen(2) {
    match x {
        0 => print("none")
        k => print(k)
    }
}
`

func TestAGeneratorGoesOnAfterItsYield(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine vm.Engine) {
		r := debug(t, engine, yielding)
		var lines []int
		for range 11 {
			lines = append(lines, r.step(r.StepIn).frame().Line)
		}
		if want := []int{2, 3, 4, 5, 10, 12, 6, 10, 11, 4, 5}; !slices.Equal(lines, want) {
			t.Errorf("the steps lead to lines %v, want %v", lines, want)
		}

		r = debug(t, engine, yielding)
		_, err := r.BreakAtFunction("gen", "")
		r.check(err)
		r.breakAt(5, "")
		r.move(r.Continue).is(Hit, 2, "n", "2")
		r.move(r.Continue).is(Hit, 5, "t", "101")
		r.move(r.Continue).is(Hit, 5, "t", "102")
		r.move(r.ReverseContinue).is(Hit, 5, "t", "101")
	})
}
