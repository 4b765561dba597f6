package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/bind"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
)

// inlineSteps is how far a call gets on its caller's goroutine, where its context
// is not watched. Handing a task to a core costs about as much as that many steps.
const inlineSteps = 2000

var errBusy = errors.New("the job is running: a bound function cannot call back into the job that called it")

// Call runs one of the program's functions to its end, after its top level.
func (j *Job) Call(ctx context.Context, name string, args []any) error {
	if j.busy {
		return errBusy
	}
	main := j.Main()
	fn, ok := j.source.Program().Exports()[name]
	if !ok {
		return j.noSuchFunction(name)
	}
	if main.VM().Status() != vm.Done || main.VM().Closed() || j.outcome != nil {
		if err := j.prepareCall(ctx); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	code := j.source.Program().Code()
	params := code.Signature(code.Funcs[fn]).Params()
	if len(args) != len(params) {
		return fmt.Errorf("cannot call %s with %d argument(s): it is a %s", name, len(args), code.Types.Name(code.Funcs[fn].Type))
	}
	err := main.VM().Begin(fn, func(c *vm.Call, i int) (vm.Value, error) {
		value, err := bind.CopyIn(c, args[i], params[i])
		if err != nil {
			err = fmt.Errorf("argument %d of %s: %w", i+1, name, err)
		}
		return value, err
	})
	if err != nil && !main.VM().Closed() {
		return err
	}
	if j.callMark != 0 { // Or this call would wait for the tasks of one that was dropped.
		j.do(func() { j.keeper.CancelSince(j.callMark) })
	}
	j.runInline(ctx)
	switch {
	case !j.settled:
	case main.VM().Status() == vm.Done && !main.UsesFiles():
		return nil
	case main.Ended() && main.Callable():
		return engine.Outcome{Failure: main.Failure()}.Err()
	}
	j.do(func() { j.callMark = j.keeper.Mark() })
	_, err = j.RunAndSettle(ctx, engine.Never)
	return err
}

// RunAndSettle is RunUntilClosed. If the main task comes to rest, the error also has the failures that nothing awaited.
func (j *Job) RunAndSettle(ctx context.Context, steps uint64) (ended bool, err error) {
	if j.busy {
		return false, errBusy
	}
	ended, err = j.RunUntilClosed(ctx, steps)
	main := j.Main()
	j.settled, main.OwesResult = ended && j.outcome == nil, !ended
	if !ended && err != nil && main.Ended() && main.Failure() != nil { // A snapshot would not keep it.
		return false, errors.Join(err, main.Failure())
	}
	if !j.settled {
		return ended, err
	}
	j.callMark = 0
	j.do(func() {
		const mostTold = 5
		failures := j.keeper.TakeUnheeded()
		for _, failure := range failures[:min(len(failures), mostTold)] {
			if err == nil {
				err = failure
			} else {
				err = errors.Join(err, failure)
			}
		}
	})
	return true, err
}

func (j *Job) runInline(ctx context.Context) {
	steps, mode := uint64(inlineSteps), j.source.Mode()
	if limit := mode.MaxSteps; limit > 0 {
		steps = min(steps, limit-min(limit, j.keeper.Steps()+j.worker.Unclaimed()))
	}
	if mode.Profile {
		steps = 0
	}
	j.ctx, j.busy, j.unclaimed = ctx, true, true
	j.Main().RunInline(steps)
	j.busy = false
}

// prepareCall finishes the top level, or else drops the call that was cut short.
func (j *Job) prepareCall(ctx context.Context) error {
	switch main := j.Main(); {
	case j.outcome != nil || !main.Callable():
		if _, err := j.RunUntilClosed(ctx, engine.Never); err != nil || j.outcome == nil {
			return err
		}
		return keeper.ErrOver
	case main.Ended(): // The last call threw.
		return nil
	case j.Request() != nil:
		return fmt.Errorf("%w to %s, which must come before another call", ErrWaiting, j.Request().Name())
	}
	await(j, func(answer func(struct{})) {
		j.onQuiet = func() {
			j.worker.Reclaim(true)
			j.onQuiet = func() { answer(struct{}{}) }
			j.flush()
			j.pool.Rouse()
		}
	})
	return nil
}

func (j *Job) noSuchFunction(name string) error {
	exports := j.source.Program().Exports()
	if exports == nil {
		return fmt.Errorf("cannot call %s: only a program that a Runtime has compiled keeps its functions", name)
	}
	return fmt.Errorf("the program has no top-level function %q that is not generic; it has [%s]", name, strings.Join(slices.Sorted(maps.Keys(exports)), ", "))
}

// Request returns the call of a bound function in which the main task waits for an answer, or nil.
func (j *Job) Request() *vm.Call {
	if main := j.Main(); !j.busy && stdlib.RequestOf(main.VM()) == nil && main.AwaitsAnswer() {
		return main.VM().Request()
	}
	return nil
}

func (j *Job) context() context.Context { return j.ctx }
