package debugger

import (
	"context"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/cmd/internal/look"
	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// A Change is of the value of an expression, as literals that may be cut short. From is empty if it had none.
type Change struct{ Expression, From, To string }

func (c Change) String() string {
	if c.From == "" {
		return c.Expression + " is about to become " + c.To
	}
	return c.Expression + " is about to change from " + c.From + " to " + c.To
}

// A watch is an expression in one call, with the value that it has now.
type watch struct {
	*look.Expression
	task      string
	fn, depth int
	reading
}

// A reading is the zero value if the expression has none.
type reading struct{ digest, literal string }

// LastChange takes the job back to just before an expression in a call last changed, or else to its start.
//
// For a variable that holds a number, a bool or a str, it looks at every assignment. For anything else it compares
// values at chosen moments, and so can pass over a change that was undone.
func (d *Debugger) LastChange(ctx context.Context, task string, f look.Frame, text string) (Stop, Change, error) {
	text = strings.TrimSpace(text)
	e, err := look.Compile(d.plain, d.source, f.Site().Func, f.Vars(), text, false)
	if err == nil && e.Void {
		err = hint.Errorf("that gives no value, so it cannot change").Suggest("name a variable, a field or an element")
	}
	if err != nil {
		return d.Here(), Change{}, err
	}
	d.adopt(e)
	w := &watch{Expression: e, task: task, fn: f.Site().Func, depth: f.Depth()}
	var value vm.Value
	var whole string
	err = e.Peek(ctx, d.plain, f, func(v vm.Value) { w.reading, value, whole = readingOf(v), v, v.Brief(mostGuarded) })
	if err != nil {
		return d.Here(), Change{}, withoutOwnLine(err)
	}
	var found bool
	if traps, matters := d.assignments(w, f, text, value.Type(), whole); traps != nil {
		found, err = d.lastAssignment(ctx, w, d.plain.WithTraps(traps), traps, matters)
	} else {
		found, err = d.lastDifference(ctx, w)
	}
	stop, err := d.arriveBack(ctx, Stop{Reason: Changing, Task: task}, found, err)
	return stop, Change{text, d.read(ctx, w).literal, w.literal}, err
}

// mostGuarded is the longest literal that native code compares a variable with.
const mostGuarded = 1000

func readingOf(v vm.Value) reading { return reading{v.Digest(), v.Brief(100)} }

// read gives the value that a watch has at the present moment.
func (d *Debugger) read(ctx context.Context, w *watch) (r reading) {
	t := d.job.Task(w.task)
	if t == nil {
		return r
	}
	f := look.Frame{Task: t.VM}
	if len(w.Locals) > 0 {
		f.Up = t.VM.Depth() - w.depth
		if f.Up < 0 || f.Site().Func != w.fn || !w.Fits(f) {
			return r
		}
	}
	_ = w.Peek(ctx, d.plain, f, func(v vm.Value) { r = readingOf(v) }) // What fails has no value.
	return r
}

// assignments returns traps at all that can change a watch, with the depth beyond which none can. It gives
// nil unless the watch is a plain variable, of a type whose values never change.
func (d *Debugger) assignments(w *watch, f look.Frame, name string, of bytecode.TypeID, literal string) (traps bytecode.Traps, deepest int) {
	code := d.plain.Code()
	body := code.Funcs[w.Func].Code
	if len(body) != 2 || body[0].Op != bytecode.GlobalGet || of > bytecode.Str {
		return nil, 0
	}
	global := int(body[0].Imm)
	r, isLocal := w.Locals[global]
	if isLocal && code.Types.Kind(code.Funcs[w.fn].Regs[r]) == bytecode.KindCell {
		return nil, 0
	}
	// The guard lets native code pass the assignments since the change. Not every value has a literal.
	var differs *bytecode.Guard
	if e, err := look.Compile(d.plain, d.source, w.fn, f.Vars(), name+" != "+literal, true); err == nil {
		d.adopt(e)
		differs = &e.Guard
	}
	if isLocal {
		return assignmentsOfLocal(code, f, r, differs), w.depth
	}
	traps = bytecode.Traps{}
	for id, fn := range d.saved.Original.Code().Funcs {
		for pc, in := range fn.Code {
			if in.Op == bytecode.GlobalSet && int(in.Imm) == global {
				traps[bytecode.Site{Func: id, PC: pc}] = differs
			}
		}
	}
	return traps, anyDepth
}

// assignmentsOfLocal includes the variable's declaration, which for a parameter is the call.
func assignmentsOfLocal(code *bytecode.Program, f look.Frame, r bytecode.Reg, differs *bytecode.Guard) bytecode.Traps {
	traps, id := bytecode.Traps{}, f.Site().Func
	for pc, in := range code.Funcs[id].Code {
		if !in.Writes() || in.Dst != r {
			continue
		}
		site := bytecode.Site{Func: id, PC: pc}
		traps[site] = nil
		if slices.ContainsFunc(code.VarsAt(site, false), func(v bytecode.Var) bool { return v.Reg == r }) {
			traps[site] = differs
		}
	}
	if f.Depth() > 1 {
		traps[f.Task.Site(f.Up+1)] = nil
	}
	return traps
}

func (d *Debugger) lastAssignment(ctx context.Context, w *watch, trapped *vm.Program, traps bytecode.Traps, deepest int) (bool, error) {
	return d.backward(ctx, lookout{
		traps: func(t *solo.Task) (*vm.Program, int) {
			switch {
			case t.ID != w.task:
				return d.plain, 0
			case t.VM.Depth() > deepest:
				return d.plain, deepest
			}
			return trapped, 0
		},
		stops: func(t *solo.Task) bool {
			_, assigns := traps[t.VM.Site(0)]
			return assigns && t.ID == w.task && t.VM.Depth() <= deepest && !t.VM.Inside() && d.differs(ctx, w)
		},
	}, func(lowest depths) bool { return lowest.reaches(w.task, deepest) })
}

// lastDifference closes in on a moment at which a watch differs from its value, and after which it does not.
func (d *Debugger) lastDifference(ctx context.Context, w *watch) (found bool, err error) {
	same := d.job.Now()
	c := d.history.latest(same, false)
	if c == nil {
		return false, nil
	}
	differs := c.At
	err = d.seek(ctx, differs)
	for err == nil && d.isBefore(same) {
		if d.differs(ctx, w) {
			differs, found = d.job.Now(), true
		}
		err = d.halve(ctx, same)
	}
	// Further back, it is too slow to look between the copies until one of them differs.
	for !found && err == nil {
		same = c.At
		c = d.history.latest(same, false)
		if c == nil {
			return false, d.seek(ctx, same)
		}
		err = d.seek(ctx, c.At)
		differs, found = c.At, d.differs(ctx, w)
	}
	if err != nil {
		return false, err
	}
	return true, d.bisect(ctx, w, differs, same)
}

func (d *Debugger) differs(ctx context.Context, w *watch) bool {
	return d.read(ctx, w).digest != w.digest
}

// bisect takes the job to an instruction between two moments that gives a watch its value.
func (d *Debugger) bisect(ctx context.Context, w *watch, differs, same solo.Moment) error {
	for {
		err := d.seek(ctx, differs)
		if err == nil {
			err = d.halve(ctx, same)
		}
		switch now := d.job.Now(); {
		case err != nil:
			return err
		case !d.isBefore(same):
			return d.seek(ctx, differs)
		case d.differs(ctx, w):
			differs = now
		default:
			same = now
		}
	}
}

// halve takes the job half the way to until, or by one instruction if that is near.
func (d *Debugger) halve(ctx context.Context, until solo.Moment) error {
	now := d.job.Now()
	if leap := (until.Steps - now.Steps) / 2; leap > 0 {
		return d.pass(ctx, until, now.Steps+leap)
	}
	return d.advance(ctx, lookout{}, until, 0)
}
