package differential

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/vm"
)

const (
	maxSteps  = 100_000 // a longer program is compared as far as this
	maxMemory = 32 << 20
	pauses    = 24
)

// Errors for programs that cannot be compared.
var (
	ErrInvalid = errors.New("the program does not compile")
	// When a limit on memory is noticed depends on when collections ran.
	ErrTooLarge = errors.New("the program needs too much memory")
)

var engines = []struct {
	name   string
	engine vm.Engine
}{{"interp", vm.EngineInterp}, {"eager", vm.EngineEager}, {"auto", vm.EngineAuto}}

// Coverage says how much the runs of some programs did.
type Coverage struct{ Steps, NativeSteps uint64 }

// printer is a world that can be printed to, and in which nothing else happens.
type printer struct{ text strings.Builder }

func (*printer) Eprint([]byte) error    { return nil }
func (*printer) Now() time.Time         { return time.Unix(0, 0) }
func (*printer) Elapsed() time.Duration { return 0 }
func (*printer) HostName() string       { return "" }
func (*printer) OS() string             { return "" }
func (*printer) Arch() string           { return "" }
func (*printer) Peers() []string        { return nil }

func (p *printer) Print(text []byte) error {
	p.text.Write(text)
	return nil
}

// A run is one way through a program, with a transcript of what can be observed.
type run struct {
	task     *vm.Task
	out      printer
	coverage *Coverage

	// While a live move is under way.
	departure *vm.Departure
	arrival   *vm.Arrival
}

func start(program *vm.Program, engine vm.Engine, coverage *Coverage) *run {
	r := &run{coverage: coverage}
	r.task = program.NewTask(r.options(engine))
	return r
}

func (r *run) options(engine vm.Engine) vm.Options {
	return vm.Options{Engine: engine, Seed: 1, Memory: maxMemory, Env: &r.out}
}

func (r *run) runTo(step uint64) {
	steps, native := r.task.Steps(), r.task.NativeSteps()
	r.task.Run(step - min(step, steps))
	r.coverage.Steps += r.task.Steps() - steps
	r.coverage.NativeSteps += r.task.NativeSteps() - native
}

func (r *run) describe() string {
	text := fmt.Sprintf("step %d, status %d, hash %s", r.task.Steps(), r.task.Status(), r.task.StateHash())
	if e := r.task.Err(); e != nil {
		text += fmt.Sprintf(", %q", *e)
	}
	return text
}

// finish returns the output and the outcome.
func (r *run) finish() string {
	defer r.task.Close()
	if r.departure != nil {
		defer r.departure.Close()
		defer r.arrival.Close()
	}
	r.runTo(maxSteps)
	return r.out.text.String() + r.describe()
}

// disturb does something to a paused task that it must not notice.
func (r *run) disturb(random *rand.Rand, engine vm.Engine) error {
	if r.departure != nil {
		return r.moveOn(random)
	}
	switch random.IntN(8) {
	case 0:
		r.task.Collect()
	case 1:
		r.task.Shrink()
	case 2:
		engine = engines[random.IntN(len(engines))].engine
		fallthrough
	case 3:
		state, err := r.task.AppendState(nil)
		if err != nil {
			return err
		}
		restored, err := r.task.Program().Restore(state, r.options(engine))
		if err != nil {
			return err
		}
		r.task.Close()
		r.task = restored
	case 4:
		r.departure, r.arrival = r.task.Depart(), r.task.Program().NewArrival(r.options(engine))
		return r.moveOn(random)
	}
	return nil
}

// moveOn sends some more of the heap ahead, or else completes the live move.
func (r *run) moveOn(random *rand.Rand) error {
	if random.IntN(2) == 0 {
		changes, _, err := r.departure.AppendChanges(nil, 1<<(10+random.IntN(10)))
		if err != nil {
			return err
		}
		r.task.Collect()
		return r.arrival.Apply(changes)
	}
	rest, err := r.departure.AppendRest(nil)
	if err != nil {
		return err
	}
	arrived, err := r.arrival.Finish(rest)
	if err != nil {
		return err
	}
	r.departure.Close()
	r.task.Close()
	r.task, r.departure, r.arrival = arrived, nil, nil
	return nil
}

// Compare runs a program on every engine, straight and with pauses that the seed
// chooses, and describes the first difference. It adds what ran to coverage.
func Compare(source string, seed uint64, coverage *Coverage) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	read := func(string) ([]byte, error) { return []byte(source), nil }
	unit, err := compiler.Compile("random.gw", compiler.Options{ReadFile: read, Library: prelude.FS()})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	var want string
	var stops []uint64
	var states []string
	random := rand.New(rand.NewPCG(seed, 1))
	for _, e := range engines {
		// Native code belongs to the program, so each engine gets its own.
		program, err := vm.Load([]*bytecode.Unit{unit}, stdlib.Funcs())
		if err != nil {
			return err
		}
		straight := start(program, e.engine, coverage)
		got := straight.finish()
		if e.engine == vm.EngineInterp {
			if straight.task.Err().Kind == vm.KindMemory {
				return ErrTooLarge
			}
			want, stops = got, chooseStops(random, straight.task.Steps())
		}
		if got != want {
			return difference(e.name+", straight", got, want)
		}
		paused := start(program, e.engine, coverage)
		for i, stop := range stops {
			if paused.runTo(stop); e.engine == vm.EngineInterp {
				states = append(states, paused.describe())
			}
			if got := paused.describe(); got != states[i] {
				return difference(e.name+", at a pause", got, states[i])
			}
			if err := paused.disturb(random, e.engine); err != nil {
				return fmt.Errorf("%s, at step %d: %w", e.name, stop, err)
			}
		}
		if got := paused.finish(); got != want {
			return difference(e.name+", with pauses", got, want)
		}
	}
	return nil
}

// chooseStops returns rising steps before the last, some of them close together.
func chooseStops(random *rand.Rand, last uint64) (stops []uint64) {
	for step := uint64(0); step < last; {
		stops = append(stops, step)
		gap := 4 * last / pauses
		if random.IntN(2) == 0 {
			gap = 5
		}
		step += 1 + random.Uint64N(gap+1)
	}
	return stops
}

func difference(way, got, want string) error {
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	i := 0
	for i < min(len(gotLines), len(wantLines))-1 && gotLines[i] == wantLines[i] {
		i++
	}
	return fmt.Errorf("%s: line %d is\n\t%.300s\nand on the interpreter\n\t%.300s", way, i+1, gotLines[i], wantLines[i])
}
