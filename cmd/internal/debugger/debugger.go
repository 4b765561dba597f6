// Package debugger runs a job forwards and backwards.
//
// Forwards, it is native code with traps. On the way it keeps copies of the job, and
// package solo logs what the world has answered. To go back is to take an earlier
// copy, and to run forwards again, with traps at what is looked for.
package debugger

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// A Debugger is for one goroutine at a time. A method that moves the job stops soon after its context ends.
type Debugger struct {
	saved   *solo.Saved
	source  *wire.Program // Has the program's Files, if any are known.
	options solo.Options
	job     *solo.Job
	history history
	outline *outline
	unions  func() compiler.Unions

	// plain is the saved program with the code of conditions. The others are
	// it with traps, and are nil until they are wanted.
	plain, atBreakpoints, atStatements *vm.Program

	breakpoints []*Breakpoint
	bySite      map[bytecode.Site][]*Breakpoint
	lastID      int
	hasFailed   bool // Some task has, at some moment.
}

// A Reason says why the job stands where it does.
type Reason uint8

// The reasons.
const (
	Stepped     Reason = iota
	AtStart            // It cannot go further back.
	Hit                // It has come to a breakpoint.
	Failing            // A task stands before an error that it will not catch.
	Changing           // The next instruction changes what was watched.
	Interrupted        // The context has ended.
	Ended
)

// A Stop is where a move has ended.
type Stop struct {
	Reason     Reason
	Task       string
	Breakpoint *Breakpoint
	// Err is the task's error, that of a breakpoint's condition, or the job's outcome.
	Err error
}

// New returns a debugger that stands where a job was saved, in the task first if it can.
func New(saved *solo.Saved, source *wire.Program, first string, options solo.Options) (*Debugger, error) {
	if saved.Job.Entries != nil {
		return nil, hint.Errorf("that is a saved session, not a job").Suggest("`godwit repl` goes on with it")
	}
	job, err := solo.Resume(saved, first, options)
	if err != nil {
		return nil, err
	}
	d := &Debugger{saved: saved, source: source, options: options, job: job, plain: saved.Growing, outline: newOutline(saved.Original.Code(), source)}
	d.unions = sync.OnceValue(func() compiler.Unions { return look.Unions(saved.Growing, source) })
	// Only a task that is waiting can have anything to do before its first instruction.
	if t := job.Task(first); t != nil && t.VM.Status() == vm.Paused {
		job.Advance(context.Background(), nil)
	}
	d.history.keep(job)
	return d, nil
}

// Close ends the job.
func (d *Debugger) Close() { d.job.Close() }

// SavedFailure returns the message of the error that the job was saved just before, or "".
func (d *Debugger) SavedFailure() string { return d.saved.Failure() }

// Tasks returns the ids of those that have not ended, and of the main one.
func (d *Debugger) Tasks() []string { return d.job.Tasks() }

// Here describes the place where the job stands, as if it had stepped there.
func (d *Debugger) Here() Stop {
	switch t := d.job.Latest(); {
	case d.job.Now().Phase == solo.Over:
		return Stop{Reason: Ended, Err: d.job.Outcome()}
	case t.VM.Status() == vm.Failing:
		return Stop{Reason: Failing, Task: t.ID, Err: (*host.Failure)(t.VM.Failure())}
	default:
		return Stop{Task: t.ID}
	}
}

// Frames returns a task's calls, the innermost first.
func (d *Debugger) Frames(task string) ([]look.Frame, error) {
	t := d.job.Task(task)
	if t == nil {
		return nil, hint.Errorf("the job has no task %q now", task).Suggest("`tasks` lists them")
	}
	frames := look.Frames(t.VM)
	// A statement over several lines may begin its work on any of them.
	if s := d.outline.statements[frames[0].Site()]; s != nil && frames[0].Up == 0 && t.VM.Status() == vm.Paused {
		frames[0].Line = s.line
	}
	return frames, nil
}

// Globals returns the top-level variables that a call can see.
func (d *Debugger) Globals(f look.Frame) []look.Variable {
	return look.Globals(d.saved, f.Task, d.unions())
}

// Locals returns a call's own variables.
func (d *Debugger) Locals(f look.Frame) []look.Variable { return f.Locals(d.unions()) }

// A Result is the value of an expression.
type Result struct {
	Value vm.Value
	Void  bool
	// Holder has the value, until it is closed.
	Holder *vm.Task
}

// Evaluate runs an expression on a copy of a call's task, so that the job's history stays true.
func (d *Debugger) Evaluate(ctx context.Context, f look.Frame, text string) (Result, error) {
	e, err := look.Compile(d.plain, d.source, f.Site().Func, f.Vars(), text, false)
	if err != nil {
		return Result{}, err
	}
	result := Result{Void: e.Void}
	result.Holder, err = e.Ready(f)
	if err != nil {
		return Result{}, err
	}
	aside := solo.NewAside(d.saved, d.options)
	defer aside.Close()
	if err := aside.Call(ctx, result.Holder, e.Func, func(v vm.Value) { result.Value = v }); err != nil {
		result.Holder.Close()
		return Result{}, withoutOwnLine(err)
	}
	return result, nil
}

// withoutOwnLine drops the end of a failure's trace, which only points at the expression.
func withoutOwnLine(err error) error {
	if f, ok := errors.AsType[*host.Failure](err); ok {
		return &host.Failure{Kind: f.Kind, Message: f.Message, Trace: f.Trace[:max(0, strings.LastIndexByte(f.Trace, '\n'))]}
	}
	return err
}

// adopt makes an expression's code a part of the program that the job runs.
func (d *Debugger) adopt(e *look.Expression) {
	d.plain, d.atBreakpoints, d.atStatements = e.Program, nil, nil
}

// stride is the most steps that are taken without a look at the context and the clock.
const stride = 1 << 17

// A lookout says what a run of the job is to stop for. The zero value is for nothing.
type lookout struct {
	// traps gives the program that a task is to run in, and a depth at which it is to pause.
	traps func(t *solo.Task) (p *vm.Program, floor int)
	// stops is asked whenever the task whose turn it is has paused.
	stops func(t *solo.Task) bool
}

func (d *Debugger) stops(l lookout) bool {
	t := d.job.Current()
	return t != nil && l.stops != nil && l.stops(t)
}

// advance takes the job to a later moment that is not after until, in at most that many steps. With 0, it is the next instruction.
func (d *Debugger) advance(ctx context.Context, l lookout, until solo.Moment, most uint64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	now, t := d.job.Now(), d.job.Current()
	left := until.Steps - min(until.Steps, now.Steps)
	run := min(most, stride, left)
	most = max(run, 1)
	if until.Turn == now.Turn && until.Phase == solo.Running {
		// What follows the last step must be taken one instruction at a time.
		most, run = min(most, max(left, 1)), min(run, max(left, 1)-1)
	}
	floor := 0
	if t != nil {
		program := d.plain
		if l.traps != nil {
			program, floor = l.traps(t)
		}
		if err := t.VM.Grow(program); err != nil {
			return err
		}
	}
	d.job.Roomy = until != solo.Never
	began := time.Now()
	d.job.Advance(ctx, func(task *vm.Task, inTurn uint64) {
		if run == 0 || task.AtTrap() {
			d.history.noteDepth(t.ID, task.Step(min(most, inTurn)))
		} else {
			d.history.noteDepth(t.ID, task.RunAbove(min(run, inTurn), floor))
		}
	})
	d.history.tend(d.job, time.Since(began), left <= 2*stride)
	if !now.Before(d.job.Now()) && ctx.Err() == nil {
		return errAstray
	}
	return nil
}

var errAstray = hint.Errorf("the job has not done again what it did at first").
	Suggest("a file may have changed while it was being read, or a task may have run out of memory; the job can still be looked at, and run on")

// pass takes the job to until or to a count of steps, whichever comes first.
func (d *Debugger) pass(ctx context.Context, until solo.Moment, steps uint64) (err error) {
	for err == nil && d.isBefore(until) && d.job.Now().Steps < steps {
		err = d.advance(ctx, lookout{}, until, steps-d.job.Now().Steps)
	}
	return err
}

// isBefore reports whether the job has yet to come to a moment. It never comes to one at which it had run out of memory, but passes its steps.
func (d *Debugger) isBefore(m solo.Moment) bool {
	now := d.job.Now()
	return now.Before(m) && now.Steps <= m.Steps && now.Phase != solo.Over
}

// seek takes the job to a moment that it has been at.
func (d *Debugger) seek(ctx context.Context, to solo.Moment) error {
	c, now := d.history.latest(to, true), d.job.Now()
	if to.Before(now) || now.Before(c.At) {
		if err := d.history.restore(d.job, c); err != nil {
			return err
		}
	}
	err := d.pass(ctx, to, vm.Forever)
	if err == nil && d.job.Now() != to {
		return errAstray
	}
	return err
}

// arrive ends a move that has ended with err, at a stop if that is nil.
func (d *Debugger) arrive(ctx context.Context, stop Stop, err error) (Stop, error) {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		stop, err = Stop{Reason: Interrupted, Task: d.job.Latest().ID}, nil
	}
	if err != nil || d.job.Now().Phase == solo.Over {
		stop = d.Here()
	}
	return stop, cmp.Or(err, d.job.Rest())
}
