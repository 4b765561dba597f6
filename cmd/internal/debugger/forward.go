package debugger

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// anyDepth is more calls than a task can have.
const anyDepth = math.MaxInt

// forward runs the job until the lookout, a breakpoint or an error stops it.
func (d *Debugger) forward(ctx context.Context, l lookout) (Stop, error) {
	var stop Stop
	var err error
	for stopped := false; !stopped && err == nil && d.job.Now().Phase != solo.Over; {
		err = d.advance(ctx, l, solo.Never, stride)
		if t := d.job.Current(); t != nil && err == nil {
			stop = Stop{Task: t.ID}
			stopped = d.mustStop(ctx, t, &stop) || d.stops(l)
		}
	}
	return d.arrive(ctx, stop, err)
}

// Continue runs the job to a breakpoint, an error or its end.
func (d *Debugger) Continue(ctx context.Context) (Stop, error) {
	return d.forward(ctx, lookout{traps: func(*solo.Task) (*vm.Program, int) { return d.withBreakpoints(), 0 }})
}

// Begin runs a job that has yet to begin to its first statement, and says where the job stands.
func (d *Debugger) Begin(ctx context.Context) (Stop, error) {
	t := d.job.Current()
	if t == nil || t.VM.Steps() > 0 || d.atStatement(t) {
		return d.Here(), nil
	}
	return d.StepIn(ctx, t.ID, look.Frame{})
}

// Proceed is Continue for a job that has not stopped yet, so that a breakpoint where it stands counts.
func (d *Debugger) Proceed(ctx context.Context) (stop Stop, err error) {
	if t := d.job.Current(); t != nil && d.mustStop(ctx, t, &stop) {
		return stop, nil
	}
	return d.Continue(ctx)
}

func (d *Debugger) atStatement(t *solo.Task) bool {
	return t.VM.Status() == vm.Paused && !t.VM.Inside() && d.outline.statements[t.VM.Site(0)] != nil && !d.seeksYield(t)
}

// seeksYield reports whether a task is in a generator on its way back to the yield where it had stopped. It does not run
// the statements that it passes. A generator begins by loading the number of that yield, which is 0 once it is there.
func (d *Debugger) seeksYield(t *solo.Task) bool {
	site := t.VM.Site(0)
	f := d.plain.Code().Funcs[site.Func]
	if !strings.HasPrefix(f.Name, "<generator ") || f.Code[0].Op != bytecode.FieldGet {
		return false
	}
	frames, sought := t.VM.RawFrames(), f.Code[0].Dst
	return slices.Contains(d.plain.Code().Live[site.Func].Before(site.PC), sought) && frames[len(frames)-1].Regs[sought] != 0
}

// StepIn runs the job until a task comes to another statement, or else ends and any other does.
func (d *Debugger) StepIn(ctx context.Context, task string, _ look.Frame) (Stop, error) {
	return d.forward(ctx, lookout{
		traps: func(t *solo.Task) (*vm.Program, int) {
			if d.follows(task, t) {
				return d.withStatements(), 0
			}
			return d.withBreakpoints(), 0
		},
		stops: func(t *solo.Task) bool { return d.follows(task, t) && d.atStatement(t) },
	})
}

func (d *Debugger) follows(task string, t *solo.Task) bool {
	return t.ID == task || d.job.Task(task) == nil
}

// StepOver is StepIn for the statements of one call of the task, and then for those of its callers.
func (d *Debugger) StepOver(ctx context.Context, task string, f look.Frame) (Stop, error) {
	floor := f.Depth()
	return d.forward(ctx, lookout{
		traps: func(t *solo.Task) (*vm.Program, int) {
			switch depth := t.VM.Depth(); {
			case !d.follows(task, t):
				return d.withBreakpoints(), 0
			case t.ID == task && depth > floor:
				return d.withBreakpoints(), floor
			default:
				return d.withStatements(), depth - 1
			}
		},
		stops: func(t *solo.Task) bool {
			if t.ID != task {
				return d.follows(task, t) && d.atStatement(t)
			}
			// A function that the library calls again, as sort does its key, is not passed over.
			if !t.VM.Position(0).Library {
				floor = min(floor, t.VM.Depth())
			}
			return t.VM.Depth() <= floor && d.atStatement(t)
		},
	})
}

// StepOut runs the job until a call of the task has returned to the program's own code.
func (d *Debugger) StepOut(ctx context.Context, task string, f look.Frame) (Stop, error) {
	floor := f.Depth() - 1
	for floor > 0 && f.Task.Position(f.Task.Depth()-floor).Library {
		floor--
	}
	return d.forward(ctx, lookout{
		traps: func(t *solo.Task) (*vm.Program, int) {
			switch {
			case t.ID == task && t.VM.Depth() > floor:
				return d.withBreakpoints(), floor
			case d.follows(task, t):
				return d.withStatements(), 0
			}
			return d.withBreakpoints(), 0
		},
		stops: func(t *solo.Task) bool {
			return t.ID == task && t.VM.Depth() <= floor || t.ID != task && d.follows(task, t) && d.atStatement(t)
		},
	})
}
