package vm

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/interp"
)

// MaxDepth is the number of calls that can be under way at once.
const MaxDepth = 250_000

// Forever is more steps than any task will take.
const Forever = math.MaxUint64

// An Engine is a way to run bytecode. No program can tell which it is on.
type Engine uint8

// The engines.
const (
	EngineAuto   Engine = iota // compiles what runs often, where HasNative
	EngineInterp               // only interprets
	EngineEager                // compiles all that it meets: for tests
)

// Options are what a task takes from its host. None of them is saved with it.
type Options struct {
	Engine Engine
	Seed   uint64 // for a new task's random numbers
	Memory uint64 // the most bytes of live data and stack; 0 is no limit
	Env    any    // what Go functions get from [Call.Env]
}

// A Status says why a task is not running.
type Status uint8

// The statuses.
const (
	Paused  Status = iota // it is new, out of steps, or was interrupted
	Waiting               // a Go function left it so: see [Task.Request]
	Done                  // see [Task.Result]
	Failed                // see [Task.Err]
	Failing               // it stands before what fails, and can be saved: see [Task.StopAtFailure]
)

// An Error is what ended a task: an error that it did not catch, or one of
// kind [KindMemory].
type Error struct {
	Kind    string
	Message string
	Trace   string // a line for each call, the innermost first
}

// KindMemory is the kind of the one [Error] that a task cannot catch.
const KindMemory = "memory"

func (e *Error) Error() string { return e.Message }

// A Task is one running program. Only Interrupt may be called from another
// goroutine while any of its methods runs.
type Task struct {
	prog   *Program
	heap   *heap.Heap
	state  interp.State
	steps  uint64
	status Status
	note   []byte // of the Go function that left it waiting
	paid   uint64 // the steps already taken for the instruction at which it stands; see long.go

	long  *longInstr // that instruction, if it is long
	meter heap.Meter
	// The bits of the sites that were so when they last ran. They only spare tries that would be in vain.
	wereLong, wereVeryLong uint64

	opts           Options
	stopAt         uint64 // the step at which this Run ends
	nativeSteps    uint64
	granted        int64 // the fuel that native code was last given
	hasConstants   bool
	survives       bool
	pinned         bool // no object may move: see Conversion
	stopsAtFailure bool
	rebuilding     bool     // native code's frames are being made the task's own
	failure        *failure // unless it is Failing, nil
	interrupted    atomic.Bool
	interrupts     atomic.Pointer[chan struct{}] // wakes Call.Background
	collections    uint32                        // each makes the Values that Go code holds stale
	thrown         *Error                        // by the instruction under way
	result         heap.Value
	err            *Error
	call           Call
	args           []uint64
	text           []byte

	watched bool // a debugger is running it, as watch says
	watch   watch
	aside   *aside // nil unless it is making a call of a debugger's
}

// NewTask returns a task that stands at the start of the last unit's main function.
func (p *Program) NewTask(opts Options) *Task {
	t := p.emptyTask(opts)
	t.heap.SeedRandom(opts.Seed)
	main := p.image.Funcs[p.code.Units[len(p.code.Units)-1].Main]
	t.state.PC, t.state.Regs = main.Start, make([]uint64, main.Size+interp.SpareRegs)
	return t
}

func (p *Program) emptyTask(opts Options) *Task {
	t, _ := p.spare.Get().(*Task)
	if t == nil {
		t = &Task{prog: p, opts: opts, heap: heap.New(p.layout, opts.Memory)}
	} else {
		t.heap.Reset(opts.Memory)
		*t = Task{prog: p, opts: opts, heap: t.heap, args: t.args, state: interp.State{Regs: t.state.Regs, Calls: t.state.Calls}}
	}
	t.state.Image, t.call.task, t.meter.Owner = p.image, t, (*meteredTask)(t)
	return t
}

// Recycle is Close for a task that nothing will refer to again. It makes starting
// a short task cheaper.
func (t *Task) Recycle() {
	const mostRegs = 256
	t.dropLong()
	if t.heap.Small() && len(t.state.Regs) <= mostRegs {
		t.prog.spare.Put(t)
	} else {
		t.Close()
	}
}

// SetParam gives a param its value before the task starts. The value is an
// int64, float64, bool or string, as the param's type demands.
func (t *Task) SetParam(name string, value any) (err error) {
	defer t.recoverMemory(&err)
	for _, param := range t.prog.code.Params {
		global := t.prog.code.Globals[param.Global]
		if global.Name != name {
			continue
		}
		var v heap.Value
		switch value := value.(type) {
		case int64:
			v = heap.Value{Type: bytecode.Int, Word: uint64(value)}
		case float64:
			v = heap.Value{Type: bytecode.Float, Word: math.Float64bits(value)}
		case bool:
			v = heap.Value{Type: bytecode.Bool, Word: boolWord(value)}
		case string:
			v = heap.Value{Type: bytecode.Str, Word: t.newStr(value)}
		}
		if v.Type != global.Type {
			return fmt.Errorf("param %s is of type %s, and cannot take a %T", name, t.typeName(global.Type), value)
		}
		t.heap.Store(heap.GlobalAt(param.Global), v.Word)
		t.heap.Store(heap.GlobalSetAt(param.Global), 1)
		return nil
	}
	return fmt.Errorf("the program has no param %q", name)
}

// Run lets the task take at most that many steps, and stops it just before the
// next, which may be inside a long instruction. If it is Waiting, Run first calls
// the Go function again, which spends no step.
func (t *Task) Run(steps uint64) Status {
	if t.status == Waiting {
		t.Answer(t.site().goFunc.Call)
	}
	if t.status == Paused {
		t.stopAt = t.steps + min(steps, Forever-t.steps)
		t.run()
	}
	return t.status
}

// Interrupt makes the Run that is under way, or else the next, return at its
// next safe point, or from inside a long instruction.
func (t *Task) Interrupt() {
	t.interrupted.Store(true)
	if waiter := t.interrupts.Load(); waiter != nil {
		select {
		case *waiter <- struct{}{}:
		default:
		}
	}
}

// Request returns the call that a Waiting task stands in, to read its name,
// arguments and note. It is nil for any other task.
func (t *Task) Request() *Call {
	if t.status != Waiting {
		return nil
	}
	t.call.site, t.call.args = t.site(), t.readArgs(t.site())
	return &t.call
}

// Answer runs answer in place of the Go function that left the task Waiting.
// Unless it waits again, or throws what nothing catches, the task is then Paused.
func (t *Task) Answer(answer func(*Call)) {
	if t.status != Waiting {
		return
	}
	defer t.recoverMemory(nil)
	s := t.site()
	t.finish(s, t.callGo(s, t.readArgs(s), answer))
}

// Program returns the program that the task runs.
func (t *Task) Program() *Program { return t.prog }

// Status says why the task is not running.
func (t *Task) Status() Status { return t.status }

// Steps returns the steps that the task has taken in its whole life.
func (t *Task) Steps() uint64 { return t.steps }

// NativeSteps returns those taken in native code since it was made or restored.
func (t *Task) NativeSteps() uint64 { return t.nativeSteps }

// Result returns what a task that is Done returned, or nil.
func (t *Task) Result() Value { return t.value(t.result) }

// Err returns what ended a task that has Failed.
func (t *Task) Err() *Error { return t.err }

// HeapBytes returns the size of the heap, which right after Collect is the live data.
func (t *Task) HeapBytes() uint64 { return t.heap.Used() }

// StackBytes returns the size of the stack, which counts towards the memory limit too.
func (t *Task) StackBytes() uint64 { return 8*uint64(t.state.Base) + 4*uint64(t.state.Depth) }

// Collect frees the garbage now. It may find the task over its memory limit.
// Inside a long instruction, only the first call does anything.
func (t *Task) Collect() {
	if t.status == Paused || t.status == Waiting {
		defer t.recoverMemory(nil)
		t.collectOnRequest()
	}
}

// Shrink collects, and gives back the room that the task keeps for allocating.
// It is for a task that may wait for long.
func (t *Task) Shrink() {
	t.Collect()
	if t.ended() == nil && !t.hasGoroutine() {
		t.heap.Shrink()
	}
}

// Close frees the task's memory at once. The task cannot run afterwards.
func (t *Task) Close() {
	t.dropLong()
	t.heap.Release()
	t.heap, t.result = heap.New(t.prog.layout, 0), heap.Value{}
	t.collections++
	t.state.Regs, t.state.Calls, t.state.Depth = nil, nil, 0
	if t.status != Failed {
		t.status, t.err = Failed, &Error{Kind: "task", Message: "the task was closed"}
	}
}

func (t *Task) ended() error {
	if t.status == Done || t.status == Failed {
		return errors.New("the task has ended")
	}
	return nil
}

// recoverMemory, when deferred, ends a task whose heap has given up.
func (t *Task) recoverMemory(err *error) {
	switch cause := recover().(type) {
	case nil:
	case heap.Exhausted:
		failure := t.outOfMemory(cause)
		if err != nil {
			*err = failure
		}
	default:
		panic(cause)
	}
}

func (t *Task) outOfMemory(cause heap.Exhausted) *Error {
	message := fmt.Sprintf("out of memory: the task needs %s, and its limit is %s", sizeText(cause.Wanted), sizeText(t.heap.Limit))
	if cause.System {
		message = fmt.Sprintf("out of memory: the task needs %s, which this system cannot give", sizeText(cause.Wanted))
	}
	failure := &Error{Kind: KindMemory, Message: message, Trace: t.trace()}
	t.dropLong()
	if cause.System || !t.stopsExhausted(failure) { // Saving takes more memory.
		t.endOutOfMemory(failure)
	}
	return failure
}

func (t *Task) endOutOfMemory(failure *Error) {
	t.status, t.err = Failed, failure
	if t.survives {
		t.recoverRoom()
	} else {
		t.Close()
	}
}

func sizeText(bytes uint64) string {
	size, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + units[0]
}

func (t *Task) newStr(text string) heap.Ref {
	if !t.isUTF8(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	return t.heap.NewStr(text)
}

// isUTF8 is utf8.ValidString, and yields between pieces.
func (t *Task) isUTF8(text string) bool {
	for len(text) > heap.Piece {
		cut := heap.Piece
		for cut > heap.Piece-utf8.UTFMax && !utf8.RuneStart(text[cut]) {
			cut--
		}
		if !utf8.ValidString(text[:cut]) {
			return false
		}
		text = text[cut:]
		t.heap.Yield()
	}
	return utf8.ValidString(text)
}

func (t *Task) typeName(id bytecode.TypeID) string {
	if id == bytecode.Void {
		return "nil"
	}
	return t.prog.code.Types.Name(id)
}

func boolWord(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
