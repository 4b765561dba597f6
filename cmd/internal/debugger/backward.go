package debugger

import (
	"context"

	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/vm"
)

// backward takes the job to the last earlier moment at which a lookout stops, or else to
// its start. It passes over the ways between two copies whose depths do not matter.
func (d *Debugger) backward(ctx context.Context, l lookout, matters func(depths) bool) (found bool, err error) {
	for until := d.job.Now(); ; {
		c := d.history.latest(until, false)
		if c == nil {
			return false, d.seek(ctx, until)
		}
		if next := d.history.next(until); next != nil && !matters(next.lowest) {
			until = c.At
			continue
		}
		if err := d.history.restore(d.job, c); err != nil {
			return false, err
		}
		var last solo.Moment
		last, found, err = d.scan(ctx, l, until)
		switch {
		case err != nil:
			return false, err
		case found:
			return true, d.seek(ctx, last)
		}
		until = last
	}
}

// scan runs the job to until, and returns the last moment before that at which the lookout stops. Where such
// moments lie thick it leaps ahead, since only the last matters. If it finds none, it says from where on there is none.
func (d *Debugger) scan(ctx context.Context, l lookout, until solo.Moment) (last solo.Moment, found bool, err error) {
	const thick, leastLeap = 32, 16
	last = d.job.Now()
	for now, stops := last, 0; err == nil && d.isBefore(until); now = d.job.Now() {
		if d.stops(l) {
			last, found, stops = now, true, stops+1
		}
		if leap := (until.Steps - now.Steps) / 2; stops >= thick && leap >= leastLeap {
			err = d.pass(ctx, until, now.Steps+leap)
			last, found, stops = d.job.Now(), false, 0
		} else {
			err = d.advance(ctx, l, until, stride)
		}
	}
	return last, found, err
}

// ReverseContinue takes the job back to a breakpoint, an error or its start.
func (d *Debugger) ReverseContinue(ctx context.Context) (Stop, error) {
	var stop Stop
	var found bool
	var err error
	if len(d.breakpoints) == 0 && !d.hasFailed {
		err = d.seek(ctx, d.history.copies[0].At)
	} else {
		found, err = d.backward(ctx, lookout{
			traps: func(*solo.Task) (*vm.Program, int) { return d.withBreakpoints(), 0 },
			stops: func(t *solo.Task) bool { return d.mustStop(ctx, t, &stop) },
		}, func(depths) bool { return true })
	}
	if found && err == nil {
		d.mustStop(ctx, d.job.Current(), &stop)
	}
	return d.arriveBack(ctx, stop, found, err)
}

func (d *Debugger) arriveBack(ctx context.Context, stop Stop, found bool, err error) (Stop, error) {
	if !found {
		stop = Stop{Reason: AtStart, Task: d.job.Latest().ID}
	}
	return d.arrive(ctx, stop, err)
}

// BackIn takes the job back to where a task began its last statement.
func (d *Debugger) BackIn(ctx context.Context, task string, _ look.Frame) (Stop, error) {
	return d.backTo(ctx, task, anyDepth)
}

// BackOver is BackIn for the statements of one call of the task, and then for those of its callers.
func (d *Debugger) BackOver(ctx context.Context, task string, f look.Frame) (Stop, error) {
	if f.HasEnded() {
		return d.backTo(ctx, task, 1)
	}
	floor := f.Depth()
	if s := d.outline.statements[f.Site()]; s != nil && s.opens && f.Up == 0 && f.Task.Status() == vm.Paused && !f.Task.Inside() {
		floor-- // Another call at its depth may have come between it and its caller's statement.
	}
	return d.backTo(ctx, task, floor)
}

func (d *Debugger) backTo(ctx context.Context, task string, floor int) (Stop, error) {
	now := d.job.Now()
	found, err := d.backward(ctx, lookout{
		traps: func(t *solo.Task) (*vm.Program, int) {
			switch {
			case t.ID != task:
				return d.plain, 0
			case t.VM.Depth() > floor:
				return d.plain, floor
			}
			return d.withStatements(), 0
		},
		stops: func(t *solo.Task) bool { return t.ID == task && t.VM.Depth() <= floor && d.atStatement(t) },
	}, func(lowest depths) bool { return lowest.reaches(task, floor) })
	if !found && err == nil && task != solo.Main {
		return d.backToBirth(ctx, task, now)
	}
	return d.arriveBack(ctx, Stop{Task: task}, found, err)
}

// backToBirth takes the job from its start to where a task's parent has just spawned it, which was before until.
func (d *Debugger) backToBirth(ctx context.Context, task string, until solo.Moment) (Stop, error) {
	from := d.history.copies[0]
	if from.Has(task) {
		return d.arriveBack(ctx, Stop{}, false, nil)
	}
	for _, c := range d.history.copies {
		if c.Has(task) || !c.At.Before(until) {
			break
		}
		from = c
	}
	err := d.seek(ctx, from.At)
	for err == nil && d.job.Task(task) == nil && d.isBefore(until) {
		err = d.advance(ctx, lookout{}, until, stride)
	}
	if err != nil {
		return d.arrive(ctx, Stop{}, err)
	}
	parent := d.job.Latest().ID
	return d.backTo(ctx, parent, anyDepth)
}
