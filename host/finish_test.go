package host

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
)

const spawner = `
fn convert() { sleep(0.01); done() }
fn boom(n: int) { sleep(0.01); throw error(f"boom {n}", kind="value") }
fn spin() { while true { sleep(0.01) } }
fn serve() { while true { task.receive("job"); convert() } }
let server = spawn serve()
for _ in 0..3 { spawn convert() }

fn fan_out() -> int { spawn convert(); spawn convert(); return 7 }
fn tell() -> int { task.send(server, "job", 1); return 7 }
fn lose() -> int { spawn boom(1); return 7 }
fn lose_and_throw() -> int { spawn boom(2); throw error("own") }
fn catch_it() -> int { try { await spawn boom(3) } catch e {}; return 7 }
fn overstay() -> int { spawn spin(); give_up(); return 7 }
fn daemon() -> int { task.cancel(server); spawn spin() with (daemon=true); return 7 }
fn plain() -> int { return 7 }
`

func TestRunsAndCallsWaitForTasksAndTellOfTheirFailures(t *testing.T) {
	var done atomic.Int64
	short, giveUp := context.WithCancel(t.Context())
	runtime := check(NewRuntime(Funcs{"done": func() { done.Add(1) }, "give_up": func() { giveUp() }}))(t)
	job := check(check(runtime.Compile(spawner))(t).Start(Options{}))(t)
	defer job.Close()
	if err := job.Run(t.Context()); err != nil || done.Swap(0) != 3 {
		t.Fatalf("the top level did not wait: %v", err)
	}
	if _, err := Call[int](short, job, "overstay"); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name   string
		done   int64
		errors []string
	}{
		{"fan_out", 2, nil},
		{"tell", 1, nil},
		{"lose", 0, []string{"nothing awaited it: boom 1"}},
		{"plain", 0, nil},
		{"lose_and_throw", 0, []string{"own", "nothing awaited it: boom 2"}},
		{"catch_it", 0, nil},
		{"daemon", 0, nil},
	} {
		_, err := Call[int](t.Context(), job, c.name)
		_, failed := errors.AsType[*Failure](err)
		if n := done.Swap(0); n != c.done || failed != (c.errors != nil) || failed != (err != nil) {
			t.Fatalf("%s: %d done, %v", c.name, n, err)
		}
		for _, text := range c.errors {
			if !strings.Contains(err.Error(), text) {
				t.Errorf("%s: %v", c.name, err)
			}
		}
	}
}

func TestAFailureThatTheTopLevelLeftIsToldUnlessTheFirstCallAwaitsIt(t *testing.T) {
	program := check(check(NewRuntime(nil))(t).Compile(`
fn boom() { throw error("boom") }
let t = spawn boom()
fn ignore() -> int { return 1 }
fn heed() -> int { try { await t } catch e {}; return 1 }`))(t)
	for name, fails := range map[string]bool{"": true, "ignore": true, "heed": false} {
		job := check(program.Start(Options{}))(t)
		var err error
		if name == "" {
			err = job.Run(t.Context())
		} else {
			_, err = Call[int](t.Context(), job, name)
		}
		if _, failed := errors.AsType[*Failure](err); failed != fails || failed != (err != nil) {
			t.Errorf("%q: %v", name, err)
		}
		job.Close()
	}
}

func TestAWaitForTasksGoesOnAfterItsContextHasEnded(t *testing.T) {
	var giveUp context.CancelFunc
	var done atomic.Int64
	runtime := check(NewRuntime(Funcs{"done": func() { done.Add(1) }, "give_up": func() { giveUp() }}))(t)
	job := check(check(runtime.Compile(`
fn work() { sleep(0.01); give_up(); sleep(0.2); done() }
fn start() -> int { spawn work(); return 7 }
return start()`))(t).Start(Options{}))(t)
	defer job.Close()
	for name, begin := range []func(context.Context) (int, error){
		func(ctx context.Context) (int, error) { return Result[int](ctx, job) },
		func(ctx context.Context) (int, error) { return Call[int](ctx, job, "start") },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		giveUp = cancel
		if _, err := begin(ctx); !errors.Is(err, context.Canceled) {
			t.Fatal(name, err)
		}
		resumed := check(runtime.Resume(check(job.Save())(t), Options{}))(t)
		for _, job := range []*Job{job, resumed} {
			if n, err := Result[int](t.Context(), job); n != 7 || done.Swap(0) != 1 {
				t.Errorf("%d: %d, %v", name, n, err)
			}
		}
		resumed.Close()
	}
}
