package stdlib

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/vm"
)

type fakeWorld struct {
	stdout, stderr string
	broken         error
	elapsed        time.Duration
}

func (w *fakeWorld) Print(text []byte) error  { w.stdout += string(text); return w.broken }
func (w *fakeWorld) Eprint(text []byte) error { w.stderr += string(text); return w.broken }
func (w *fakeWorld) Now() time.Time           { return time.Unix(1_700_000_000, 250_000_000) }
func (w *fakeWorld) Elapsed() time.Duration   { return w.elapsed }
func (w *fakeWorld) HostName() string         { return "north" }
func (w *fakeWorld) OS() string               { return "plan9" }
func (w *fakeWorld) Arch() string             { return "mips" }
func (w *fakeWorld) Peers() []string          { return []string{"east", "south"} }

func TestWorldAnswers(t *testing.T) {
	for name, want := range map[string]string{
		"time.now": "1700000000.25", "time.elapsed": "1.5",
		"host.name": `"north"`, "host.os": `"plan9"`, "host.arch": `"mips"`, "host.peers": `["east", "south"]`,
	} {
		if got := outcome(start(t, vm.Options{Env: &fakeWorld{elapsed: 1500 * time.Millisecond}}, name)); got != want {
			t.Errorf("%s() = %s, want %s", name, got, want)
		}
		if got := outcome(start(t, vm.Options{}, name)); !strings.HasPrefix(got, "denied: "+name) {
			t.Errorf("with no world, %s() = %s", name, got)
		}
	}
}

func TestPrinting(t *testing.T) {
	world := &fakeWorld{}
	outcome(start(t, vm.Options{Env: world}, "print", "out\n"))
	outcome(start(t, vm.Options{Env: world}, "eprint", "err\n"))
	if world.stdout != "out\n" || world.stderr != "err\n" {
		t.Errorf("printed %q and %q", world.stdout, world.stderr)
	}
	world.broken = errors.New("disk full")
	if got := outcome(start(t, vm.Options{Env: world}, "print", "x")); got != "io: cannot print: disk full" {
		t.Error(got)
	}
}

func moved(t *testing.T, task *vm.Task, to World) *vm.Task {
	t.Helper()
	state, err := task.AppendState(nil)
	if err == nil {
		task, err = task.Program().Restore(state, vm.Options{Env: to})
	}
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func TestRequestsTravelAndWaitForAnAnswer(t *testing.T) {
	for want, task := range map[Request]*vm.Task{
		Exit{Code: 3}:          start(t, vm.Options{}, "exit", 3),
		Exit{Code: 255}:        start(t, vm.Options{}, "exit", -1),
		Migrate{Host: "south"}: start(t, vm.Options{}, "migrate", "south"),
		Checkpoint{}:           start(t, vm.Options{}, "checkpoint"),
	} {
		if got := RequestOf(task); got != nil {
			t.Errorf("a new task asks for %#v", got)
		}
		task.Run(vm.Forever)
		arrived := moved(t, task, nil)
		if got := outcome(arrived); got != "waiting" || RequestOf(arrived) != want {
			t.Errorf("the moved task is %s for %#v, want %#v", got, RequestOf(arrived), want)
		}
		if Grant(arrived); outcome(arrived) != "nil" {
			t.Errorf("%#v: granted, it gives %s", want, outcome(arrived))
		}
		if Refuse(task, "migrate", "100% full"); outcome(task) != "migrate: 100% full" {
			t.Errorf("%#v: refused, it gives %s", want, outcome(task))
		}
	}
}

func TestMovedSleepGoesOnWithTheTimeLeft(t *testing.T) {
	task := start(t, vm.Options{Env: &fakeWorld{elapsed: 10 * time.Second}}, "sleep", 2.5)
	task.Run(vm.Forever)
	there := &fakeWorld{elapsed: 12 * time.Second}
	task = moved(t, task, there)
	if got := outcome(task); got != "waiting" || RequestOf(task) != (Sleep{Until: 12500 * time.Millisecond}) {
		t.Fatalf("the task is %s for %#v", got, RequestOf(task))
	}
	there.elapsed += 500 * time.Millisecond
	if got := outcome(task); got != "nil" {
		t.Errorf("at its deadline, sleep gives %s", got)
	}
}

func TestSleepAtTheEdges(t *testing.T) {
	opts := vm.Options{Env: &fakeWorld{}}
	for _, seconds := range []float64{-1, math.NaN()} {
		if got := outcome(start(t, opts, "sleep", seconds)); !strings.HasPrefix(got, "value: ") {
			t.Errorf("sleep(%v) gives %s", seconds, got)
		}
	}
	for seconds, want := range map[float64][2]string{0: {"waiting", "nil"}, math.Inf(1): {"waiting", "waiting"}} {
		task := start(t, opts, "sleep", seconds)
		if got := [2]string{outcome(task), outcome(task)}; got != want {
			t.Errorf("run twice, sleep(%v) gives %v", seconds, got)
		}
	}
}
