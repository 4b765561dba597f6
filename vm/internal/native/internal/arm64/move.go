package arm64

import (
	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// inRegister returns the register that holds l, using temporary if there is none.
func (a *assembler) inRegister(l mach.Loc, temporary mach.Reg) mach.Reg {
	if l.Kind == mach.InRegister {
		return l.Reg()
	}
	a.set(temporary, l)
	return temporary
}

// set leaves the flags alone.
func (a *assembler) set(r mach.Reg, from mach.Loc) {
	switch src := from.Reg(); {
	case from.Kind == mach.InSlot:
		a.load(r, sp, 8*from.N)
	case from.IsConst():
		a.setConstant(r, from.N)
	case src == r:
	case r.IsFloat() && src.IsFloat():
		a.op(opMoveFloat, r, src, 0)
	case r.IsFloat():
		a.op(opToFloatReg, r, src, 0)
	case src.IsFloat():
		a.op(opToIntReg, r, src, 0)
	default:
		a.op(opOr, r, zero, src)
	}
}

func (a *assembler) setConstant(r mach.Reg, bits int64) {
	switch {
	case r.IsFloat() && bits == 0:
		a.op(opToFloatReg, r, zero, 0)
	case r.IsFloat():
		a.refer(opFloatLit|uint32(r&31), a.pool.Label(bits, a.newLabel))
	case !a.moveWide(r, bits):
		a.refer(opLiteral|uint32(r), a.pool.Label(bits, a.newLabel))
	}
}

func (a *assembler) move(to, from mach.Loc) {
	switch {
	case from.Kind == mach.InArgs:
		a.findContext()
		a.load(scratch, context, mach.ArgAt(from.N))
		a.move(to, mach.InReg(scratch))
	case to.Kind == mach.InArgs:
		a.findContext()
		a.store(a.inRegister(from, scratch), context, mach.ArgAt(to.N))
	case to.Kind == mach.InSlot:
		a.store(a.inRegister(from, scratch), sp, 8*to.N)
	default:
		a.set(to.Reg(), from)
	}
}

// access has an address of a register and either an index or a displacement.
func (a *assembler) access(in *mach.Instr) {
	r, op := in.Dst.Reg(), uint32(isLoad)
	if in.Op == ssa.Store {
		r, op = a.inRegister(in.Args[2], spare), 0
	}
	op |= memoryOp(r, in.Width)
	base := a.inRegister(in.Args[0], context)
	if index := in.Args[1]; index != mach.Const(0) {
		i := a.inRegister(index, scratch)
		if in.Imm == 0 && in.Scale == 0 {
			a.op(op|byRegister, r, base, i)
			return
		}
		if in.Imm == 0 && 1<<in.Scale == in.Width {
			a.op(op|byRegister|isScaled, r, base, i)
			return
		}
		a.op(opAdd|uint32(in.Scale)<<10, context, base, i)
		base = context
	}
	if imm, ok := offsetImm(in.Imm, in.Width); ok {
		a.op(op|imm, r, base, 0)
	} else {
		a.op(op|byRegister, r, base, a.inRegister(mach.Const(in.Imm), scratch))
	}
}
