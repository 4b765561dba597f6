package amd64

import (
	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

func slot(l mach.Loc) operand { return mem(rsp, 8*l.N) }

func (a *assembler) pooled(bits int64) operand {
	return operand{kind: labelled, label: a.pool.Label(bits, a.newLabel)}
}

// source returns a register or a constant as an operand.
func (a *assembler) source(l mach.Loc) operand {
	if l.IsConst() {
		return a.pooled(l.N)
	}
	return reg(l.Reg())
}

func (a *assembler) load(r mach.Reg, from operand) {
	if r.IsFloat() {
		a.op(opLoadFloat, r, from)
	} else {
		a.op(opLoad, r, from)
	}
}

func (a *assembler) store(to operand, from mach.Loc) { a.storeVia(rax, to, from) }

func (a *assembler) storeVia(scratch mach.Reg, to operand, from mach.Loc) {
	switch {
	case from.IsConst() && fits32(from.N):
		a.op(opStoreImm, 0, to)
		a.imm32(from.N)
	case from.Kind == mach.InRegister && from.Reg().IsFloat():
		a.op(opStoreFloat, from.Reg(), to)
	default:
		a.op(opStore, a.inRegister(from, scratch), to)
	}
}

// inRegister returns the register that holds l, using scratch if there is none.
func (a *assembler) inRegister(l mach.Loc, scratch mach.Reg) mach.Reg {
	if l.Kind == mach.InRegister {
		return l.Reg()
	}
	a.set(scratch, l)
	return scratch
}

// set leaves the flags alone.
func (a *assembler) set(r mach.Reg, from mach.Loc) {
	switch src := from.Reg(); {
	case from.Kind == mach.InSlot:
		a.load(r, slot(from))
	case from.IsConst() && !r.IsFloat():
		a.loadImm(r, from.N)
	case from.IsConst() && from.N == 0:
		a.op(opXorFloat, r, reg(r))
	case from.IsConst():
		a.load(r, a.pooled(from.N))
	case src == r:
	case r.IsFloat() && src.IsFloat():
		a.op(opMoveFloat, r, reg(src))
	case r.IsFloat():
		a.op(opToFloatReg, r, reg(src))
	case src.IsFloat():
		a.op(opToIntReg, src, reg(r))
	default:
		a.op(opLoad, r, reg(src))
	}
}

// move may use the spare register when it touches the Context's arguments,
// since those moves come before any cycle is broken.
func (a *assembler) move(to, from mach.Loc) {
	switch {
	case from.Kind == mach.InArgs:
		a.findContext()
		a.op(opLoad, rax, mem(rax, mach.ArgAt(from.N)))
		a.move(to, mach.InReg(rax))
	case to.Kind == mach.InArgs:
		a.findContext()
		a.storeVia(rdx, mem(rax, mach.ArgAt(to.N)), from)
	case to.Kind == mach.InSlot:
		a.store(slot(to), from)
	default:
		a.set(to.Reg(), from)
	}
}

func (a *assembler) access(in *mach.Instr) {
	at, index := mem(a.inRegister(in.Args[0], rax), in.Imm), in.Args[1]
	if !index.IsConst() || index.N != 0 {
		at.kind, at.index, at.scale = indexed, a.inRegister(index, rdx), in.Scale
	}
	switch {
	case in.Op == ssa.Load && in.Width == 8:
		a.load(in.Dst.Reg(), at)
	case in.Op == ssa.Load:
		a.op(map[uint8]opcode{1: 0x0fb6, 4: 0x8b}[in.Width], in.Dst.Reg(), at)
	case in.Width == 8:
		a.store(at, in.Args[2])
	default:
		a.op(map[uint8]opcode{1: withREX | 0x88, 4: 0x89}[in.Width], a.inRegister(in.Args[2], rax), at)
	}
}
