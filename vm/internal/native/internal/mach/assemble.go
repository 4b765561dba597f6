package mach

import (
	"slices"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// This file holds what every back end needs while it assembles.

// NoLabel stands where there is no label.
const NoLabel = -1

// A Stub is the way out for a check that has failed. It lies after the code,
// and comes back to Resume if Go lets it.
type Stub struct {
	Label, Resume int
	Exit          *Exit
	Undo          *Instr // if not nil, the arithmetic that gives Exit back an operand
}

// PlanChecked says how a Guard against overflow gets its result into Dst, which may
// still hold a value that its Exit needs. If direct, the result can be written
// there before the jump, provided that the stub does undo where that is not nil.
// Otherwise it must wait in a scratch register.
func (in *Instr) PlanChecked() (direct bool, undo *Instr) {
	if in.Dst.Kind != InRegister {
		return false, nil
	}
	if !slices.ContainsFunc(in.Exit.Frames, func(f Frame) bool { return slices.Contains(f.Locs, in.Dst) }) {
		return true, nil
	}
	x, y := in.Operands()
	if x != in.Dst || y == in.Dst || in.Cond == ssa.MulFits {
		return false, nil
	}
	inverse := ssa.Sub
	if in.Cond == ssa.SubFits {
		inverse = ssa.Add
	}
	return true, &Instr{Op: inverse, Dst: x, Args: []Loc{x, y}}
}

// Operands returns those of a Guard against overflow. If they commute, Dst comes
// first and a constant second.
func (in *Instr) Operands() (x, y Loc) {
	x, y = in.Args[0], in.Args[1]
	if in.Cond.Arithmetic().Commutes() && (y == in.Dst || x.IsConst()) {
		return y, x
	}
	return x, y
}

// A Pool holds the constants that lie after the code.
type Pool struct {
	Constants []Pooled
	labels    map[int64]int
}

// Pooled is one constant of a Pool.
type Pooled struct {
	Bits  int64
	Label int
}

// Label returns the label of a constant, adding it if it is new.
func (p *Pool) Label(bits int64, newLabel func() int) int {
	label, ok := p.labels[bits]
	if !ok {
		if label = newLabel(); p.labels == nil {
			p.labels = map[int64]int{}
		}
		p.Constants, p.labels[bits] = append(p.Constants, Pooled{bits, label}), label
	}
	return label
}
