package update

import (
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// This file computes what the old state lacks, by running pieces of the new code out of their turn. That is
// right if a piece only calculates, and if nothing that it reads, or makes, can have changed since its turn.

// A recipe is such a piece.
type recipe struct {
	from   *function
	pcs    []int
	inputs []bytecode.Reg
	output bytecode.Reg // Or NoReg, for a declaration at the top level.
	what   string
	id     int // Of its function, once it has one.
}

var (
	errActs    = errors.New("working it out would do more than calculate")
	errLong    = errors.New("working it out again might take long")
	errInputs  = errors.New("what it is computed from may have changed since")
	errChanged = errors.New("code that has already run would have changed it")
)

// checkPiece says why some instructions cannot be a recipe, now that others with the later effects have run. It may set the globals that it declares.
func (f *function) checkPiece(pcs []int, later *effects, declared []int, mayBeLong bool) error {
	e := f.effectsOf(pcs)
	for _, g := range declared {
		delete(e.writes, globalPlace(g))
	}
	leaves := func(pc int) bool {
		in := &f.Code[pc]
		outside := in.Op.Info().Imm == bytecode.ImmTarget && (int(in.Imm) < pcs[0] || int(in.Imm) > pcs[len(pcs)-1]+1)
		return outside || in.Op == bytecode.Return || slices.ContainsFunc(f.Handlers, func(h bytecode.Handler) bool { return h.Target == pc && pc > pcs[0] })
	}
	switch {
	case e.reach != calculates || len(e.writes) > 0 || slices.ContainsFunc(pcs, leaves):
		return errActs
	case e.long && !mayBeLong:
		return errLong
	case e.reads.meets(later.writes):
		return errInputs
	}
	return nil
}

// sinceTurn returns what the new code would have run from an instruction up to the frame's position.
func (r *resumption) sinceTurn(from int) []int {
	pcs := r.to.since(from, r.pc, r.firstPass)
	if i, found := slices.BinarySearch(pcs, r.pc); r.calling && !found {
		pcs = slices.Insert(pcs, i, r.pc)
	}
	return pcs
}

// declare returns a variable's value as its declaration gives it.
func (r *resumption) declare(v bytecode.Var, declaration *statement, mayBeLong bool) (*origin, error) {
	f, pcs, since := r.to, span(declaration.start, v.Start), r.sinceTurn(v.Start)
	later := f.effectsOf(since)
	if err := f.checkPiece(pcs, later, nil, mayBeLong); err != nil {
		return nil, err
	}
	isIt := func(reg bytecode.Reg, _ int) bool { return reg == v.Reg }
	if f.writes(since, v.Reg) || later.writes.meets(f.program.placesWithin(f.Regs[v.Reg])) && f.exposes(since, f.Regs[v.Reg], isIt) {
		return nil, errChanged
	}
	made := &recipe{from: f, pcs: pcs, output: v.Reg, what: fmt.Sprintf("`%s` (%s)", v.Name, f.place(declaration.start))}
	for _, outer := range f.inScope(declaration.start) {
		if f.writes(pcs, outer.Reg) {
			return nil, errActs
		}
		reads := slices.ContainsFunc(pcs, func(pc int) bool { return slices.Contains(f.Code[pc].Args, outer.Reg) })
		if reads && !slices.Contains(made.inputs, outer.Reg) {
			made.inputs = append(made.inputs, outer.Reg)
		}
	}
	return r.follow(made, since)
}

// follow gives a recipe its inputs.
func (r *resumption) follow(made *recipe, since []int) (*origin, error) {
	o := &origin{recipe: made}
	for _, reg := range made.inputs {
		if r.to.writes(since, reg) {
			return nil, errInputs
		}
		input, err := r.originOf(reg)
		if err != nil {
			return nil, errors.New("a variable that it is computed from is not to be had")
		}
		o.inputs = append(o.inputs, input)
	}
	return o, nil
}

// recompute returns a temporary's value from the instructions that lead to it, or nil.
func (r *resumption) recompute(reg bytecode.Reg) *origin {
	f := r.to
	made := &recipe{from: f, output: reg}
	if !made.gather(reg, r.pc) {
		return nil
	}
	slices.Sort(made.pcs)
	made.what = "a part of " + f.place(made.pcs[0])
	since := filter(r.sinceTurn(made.pcs[0]), func(pc int) bool { return !slices.Contains(made.pcs, pc) })
	later := f.effectsOf(since)
	// A literal or a comprehension is made empty, and then filled.
	isFilled := func(pc int) bool {
		op := f.Code[pc].Op
		return (op == bytecode.ListNew || op == bytecode.MapNew || op == bytecode.CursorNew) && later.writes[place{f.program.Types.Required(f.Regs[f.Code[pc].Dst]), elements}]
	}
	if f.checkPiece(made.pcs, later, nil, false) != nil || slices.ContainsFunc(made.pcs, isFilled) {
		return nil
	}
	o, _ := r.follow(made, since) // The caller has other ways.
	return o
}

// gather adds what defines a register, as far back as variables, and reports whether there is only one way.
func (made *recipe) gather(reg bytecode.Reg, at int) bool {
	f := made.from
	definers := f.definers(reg, at)
	if len(definers) != 1 || definers[0] < 0 || definers[0] >= at || len(made.pcs) > mostInstructionsBack {
		return false
	}
	pc := definers[0]
	if slices.Contains(made.pcs, pc) {
		return true
	}
	made.pcs = append(made.pcs, pc)
	for _, arg := range f.Code[pc].Args {
		if v, _ := f.variableIn(arg, pc); v.Name == "" && !made.gather(arg, pc) {
			return false
		} else if v.Name != "" && !slices.Contains(made.inputs, arg) {
			made.inputs = append(made.inputs, arg)
		}
	}
	return true
}

// exposes reports whether some instructions do more with an object of a type than look at it, so that it could be changed.
func (f *function) exposes(pcs []int, t bytecode.TypeID, isIt func(r bytecode.Reg, pc int) bool) bool {
	p := f.program
	isFlat := !slices.ContainsFunc(p.Types.At(t).Elems, func(part bytecode.TypeID) bool { return !p.isImmutable(part) })
	for _, pc := range pcs {
		in := &f.Code[pc]
		for i, arg := range in.Args {
			if p.Types.Assignable(t, f.Regs[arg]) && isIt(arg, pc) && (!isFlat || !f.onlyLooks(in, i)) {
				return true
			}
		}
	}
	return false
}

func (f *function) onlyLooks(in *bytecode.Instr, arg int) bool {
	switch in.Op {
	case bytecode.ListGet, bytecode.Len, bytecode.MapGet, bytecode.MapFind, bytecode.MapHas, bytecode.FieldGet, bytecode.Slice,
		bytecode.Concat, bytecode.Repeat, bytecode.ToStr, bytecode.Eq, bytecode.CursorNew, bytecode.Copy, bytecode.ArrayAt:
		return true
	case bytecode.MapGetOr:
		return arg == 0
	case bytecode.Call:
		callee := f.program.funcs[in.Imm]
		e := callee.summary()
		return callee.Library && len(e.writes)+len(e.writesTo) == 0 && (!in.Writes() || f.program.isImmutable(f.Regs[in.Dst]))
	}
	return false
}

// function makes the recipe's. Its inputs come as captures, which may be of any type, and its output is a variable that it keeps.
func (made *recipe) function(noResult bytecode.TypeID) *bytecode.Func {
	from, shift := made.from, bytecode.Reg(len(made.inputs))
	f := &bytecode.Func{Name: made.what, File: from.File, Type: noResult, Captures: len(made.inputs)}
	for i, reg := range made.inputs {
		f.Regs = append(f.Regs, from.Regs[reg])
		f.Code = append(f.Code, bytecode.Instr{Op: bytecode.Move, Dst: reg + shift, Args: []bytecode.Reg{bytecode.Reg(i)}})
	}
	f.Regs = append(f.Regs, from.Regs...)
	for _, pc := range made.pcs {
		in := from.Code[pc]
		if in.Writes() {
			in.Dst += shift
		}
		in.Args = slices.Clone(in.Args)
		for i := range in.Args {
			in.Args[i] += shift
		}
		if in.Op.Info().Imm == bytecode.ImmTarget {
			in.Imm += int64(len(made.inputs) - made.pcs[0])
		}
		f.Code = append(f.Code, in)
	}
	if made.output != bytecode.NoReg {
		f.Vars = []bytecode.Var{{Reg: made.result(), Start: len(f.Code), End: len(f.Code) + 1, Kept: true}}
	}
	f.Code = append(f.Code, bytecode.Instr{Op: bytecode.Return})
	return f
}

// result is the register of the recipe's function that has its output.
func (made *recipe) result() bytecode.Reg {
	if made.output == bytecode.NoReg {
		return bytecode.NoReg
	}
	return made.output + bytecode.Reg(len(made.inputs))
}
