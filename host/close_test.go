package host

import (
	"context"
	"errors"
	"testing"
)

// expectClosed tries every method of a job that has been closed.
func expectClosed(t *testing.T, job *Job) {
	t.Helper()
	job.Close()
	errs := map[string]error{"Run": job.Run(t.Context()), "Answer": job.Answer(1)}
	_, errs["RunFor"] = job.RunFor(t.Context(), 10)
	_, errs["Result"] = Result[int](t.Context(), job)
	_, errs["Call"] = Call[int](t.Context(), job, "double", 2)
	_, errs["Save"] = job.Save()
	_, errs["Request"] = job.Request()
	for method, err := range errs {
		if !errors.Is(err, ErrClosed) {
			t.Errorf("%s gave %v", method, err)
		}
	}
	if in := job.Inspect(); in.StateHash != "" || len(in.Globals) > 0 {
		t.Errorf("the job still holds %+v", in)
	}
}

func TestAClosedJobRefusesAllWork(t *testing.T) {
	runtime := check(NewRuntime(Funcs{"ask": func() (int, error) { return 0, ErrWaiting }}))(t)
	program := check(runtime.Compile(`
fn double(n: int) -> int { return 2 * n }
fn wait() -> int { return ask() }
fn fail() { throw error("no") }
fn leave() { exit(0) }
let total = 0
for i in 0..1000 { total += i }
return total`))(t)
	call := func(name string, args ...any) func(*Job) {
		return func(job *Job) { _, _ = Call[any](t.Context(), job, name, args...) }
	}
	for name, use := range map[string]func(*Job){
		"new":     func(*Job) {},
		"paused":  func(job *Job) { check(job.RunFor(t.Context(), 100))(t) },
		"ended":   func(job *Job) { check(Result[int](t.Context(), job))(t) },
		"called":  call("double", 1),
		"waiting": call("wait"),
		"failed":  call("fail"),
		"exited":  call("leave"),
	} {
		t.Run(name, func(t *testing.T) {
			job := check(program.Start(Options{}))(t)
			snapshot := check(job.Save())(t)
			job.Close()

			job = check(program.Start(Options{}))(t)
			use(job)
			var steps uint64
			if name != "new" { // Stats would give it a keeper.
				steps = job.Stats().Steps
			}
			job.Close()
			expectClosed(t, job)
			if got := job.Stats().Steps; got != steps {
				t.Errorf("it had taken %d steps, and now says %d", steps, got)
			}

			if err := job.Restore(snapshot); err != nil {
				t.Fatal(err)
			}
			defer job.Close()
			if total := check(Result[int](t.Context(), job))(t); total != 499500 {
				t.Errorf("after Restore it gave %d", total)
			}
		})
	}
}

func TestCloseStopsARun(t *testing.T) {
	for name, body := range map[string]string{
		"from a bound function":  `close(); while true {}`,
		"in a loop":              `close_soon(); while true {}`,
		"in a sleep":             `close_soon(); sleep(1e6)`,
		"in a bound function":    `for i in 0..10_000 {}; close_soon(); block()`,
		"in a long library call": `close_soon(); while true { re.matches("(a|b)*c", "ab" * 1_000_000) }`,
		"with a spawned task":    `await spawn spin()`,
	} {
		for _, inCall := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				var job *Job
				runtime := check(NewRuntime(Funcs{
					"close":      func() { job.Stats(); job.Close() },
					"close_soon": func() { go job.Close() },
					"block":      func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
				}))(t)
				source := "fn spin() { close_soon(); while true {} }\nfn work() { " + body + " }\n"
				if !inCall {
					source += "work()"
				}
				job = check(check(runtime.Compile(source))(t).Start(Options{}))(t)
				if _, err := Call[any](t.Context(), job, "work"); !errors.Is(err, ErrClosed) {
					t.Errorf("the run gave %v", err)
				}
				expectClosed(t, job)
			})
		}
	}
}
