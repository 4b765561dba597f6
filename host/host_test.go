package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/vm"
)

func compile(t testing.TB, source string) *Program {
	return check(Compile("test.gw", func(string) ([]byte, error) { return []byte(source), nil }))(t)
}

func Example() {
	source := []byte("param n = 2\nfor i in 0..n { print(i * i) }")
	program, err := Compile("squares.gw", func(string) ([]byte, error) { return source, nil })
	if err != nil {
		panic(err)
	}
	job, err := program.Start(Options{Params: map[string]string{"n": "4"}, Stdout: os.Stdout})
	if err != nil {
		panic(err)
	}
	// Take three steps, save, and go on from the bytes alone.
	if _, err := job.RunFor(context.Background(), 3); err != nil {
		panic(err)
	}
	snapshot, err := job.Save()
	if err != nil {
		panic(err)
	}
	if job, err = Resume(snapshot, Options{Stdout: os.Stdout}); err != nil {
		panic(err)
	}
	fmt.Println(job.Run(context.Background()))
	// Output:
	// 0
	// 1
	// 4
	// 9
	// <nil>
}

func TestLimitsLastThroughASave(t *testing.T) {
	for kind, options := range map[string]Options{KindSteps: {MaxSteps: 500}, vm.KindMemory: {MaxMemory: 1 << 20}} {
		job := check(compile(t, "let xs: [int] = []\ntry { while true { xs.push(1) } } catch e { exit(9) }").Start(options))(t)
		check(job.RunFor(t.Context(), 100))(t)
		job = check(Resume(check(job.Save())(t), Options{}))(t)
		err := job.Run(t.Context())
		if failure, _ := errors.AsType[*Failure](err); failure == nil || failure.Kind != kind {
			t.Errorf("want a failure of kind %s, got %v", kind, err)
		}
		if steps := job.Stats().Steps; kind == KindSteps && steps != 500 {
			t.Errorf("it stopped at step %d", steps)
		}
	}
}

func TestAProgramMayUseAllItsSteps(t *testing.T) {
	program := compile(t, "for i in 0..3 { print(i) }\ncheckpoint()")
	needed := expectOutput(t, program, Options{}, "0\n1\n2\n").Steps
	expectOutput(t, program, Options{MaxSteps: needed}, "0\n1\n2\n")
	if check(program.Start(Options{MaxSteps: needed - 1}))(t).Run(t.Context()) == nil {
		t.Error("it ended with a step too few")
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

func TestCancellingPausesALoopOrASleep(t *testing.T) {
	for _, wait := range []string{"while true {}", "sleep(1000)"} {
		ctx, cancel := context.WithCancel(t.Context())
		job := check(compile(t, "print(1)\n"+wait).Start(Options{Stdout: writerFunc(func([]byte) { cancel() })}))(t)
		if err := job.Run(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", wait, err)
		}
		check(job.Save())(t)
	}
}

func TestRestoreKnowsItsOwnJob(t *testing.T) {
	const source = "param n = 1_000\nwhile n > 0 {}"
	start := func(source, n string) *Job {
		options := Options{Params: map[string]string{"n": n}}
		if n == "" {
			options.Params = nil
		}
		return check(compile(t, source).Start(options))(t)
	}
	snapshot := check(start(source, "").Save())(t)
	for job, want := range map[*Job]error{
		start(source, "1000"):               nil,
		start(source, "999"):                ErrOtherJob,
		start(source+"\nprint(n)", "1_000"): ErrOtherJob,
	} {
		if err := job.Restore(snapshot); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestProfileIsExactWhenShortAndCloseWhenLong(t *testing.T) {
	program := compile(t, `param n = 0
let total = 0
for _ in 0..n {
    for i in 0..30 { total += i }
    for i in 0..10 { total -= i }
}`)
	for n, tolerance := range map[uint64]uint64{100: 0, 200_000: 100_000} {
		stats := expectOutput(t, program, Options{Profile: true, Params: map[string]string{"n": fmt.Sprint(n)}}, "")
		byLine, total := map[int]uint64{}, uint64(0)
		for _, s := range stats.Profile {
			byLine[s.Line] += s.Steps
			total += s.Steps
		}
		// Two loops that differ by 20 passes differ by 20 steps, however a loop is compiled.
		if extra := byLine[4] - byLine[5]; total != stats.Steps || max(extra, 20*n)-min(extra, 20*n) > 2*tolerance {
			t.Errorf("n=%d: %d steps, by line %v", n, stats.Steps, byLine)
		}
	}
}

func TestMigrateWithoutAClusterThrows(t *testing.T) {
	program := compile(t, `migrate()
try { migrate("far") } catch e { print(e.kind, host.name()) }`)
	expectOutput(t, program, Options{}, "migrate home\n")
}

func BenchmarkSaveAndRestoreASmallTask(b *testing.B) {
	job := check(compile(b, `let xs = [f"item {i}" for i in 0..20]
while len(xs) > 0 {}`).Start(Options{}))(b)
	check(job.RunFor(b.Context(), 1000))(b)
	for b.Loop() {
		if err := job.Restore(check(job.Save())(b)); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSaveTwoMillionRecords(b *testing.B) {
	var out strings.Builder
	job := check(compile(b, `type P { x: float, y: int, name: str }
let ps = [P(i * 0.37, i, "name") for i in 0..2_000_000]
print("built")
while len(ps) > 0 {}`).Start(Options{Stdout: &out}))(b)
	for out.Len() == 0 {
		check(job.RunFor(b.Context(), 1_000_000))(b)
	}
	for b.Loop() {
		check(job.Save())(b)
	}
}
