package amd64

import (
	"math"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

var (
	alus   = [...]mach.Reg{ssa.Add: aluAdd, ssa.Sub: aluSub, ssa.And: aluAnd, ssa.Or: aluOr, ssa.Xor: aluXor}
	shifts = [...]mach.Reg{ssa.Rotl: 0, ssa.Shl: 4, ssa.Ushr: 5, ssa.Shr: 7}
	floats = [...]opcode{
		ssa.FAdd: pF2 | 0x0f58, ssa.FSub: pF2 | 0x0f5c, ssa.FMul: pF2 | 0x0f59, ssa.FDiv: pF2 | 0x0f5e,
		ssa.FMin: pF2 | 0x0f5d, ssa.FMax: pF2 | 0x0f5f,
	}
	roundings  = [...]byte{ssa.FRound: 8, ssa.FFloor: 9, ssa.FCeil: 10}
	conditions = [...]condition{
		ssa.Eq: ccEq, ssa.Ne: ccNe, ssa.Lt: ccLt, ssa.Ge: ccGe, ssa.Le: ccLe, ssa.Gt: ccGt,
		ssa.ULt: ccBelow, ssa.UGe: ccAboveEq, ssa.ULe: ccBelowEq, ssa.UGt: ccAbove,
		ssa.FEq: ccNe, ssa.FNe: ccEq, ssa.FLt: ccAbove, ssa.FNotLt: ccBelowEq, ssa.FLe: ccAboveEq, ssa.FNotLe: ccBelow,
	}
)

func (a *assembler) arithmetic(in *mach.Instr) {
	dst, x, y := in.Dst.Reg(), in.Args[0], in.Args[min(1, len(in.Args)-1)]
	if in.Op.Commutes() && (y == in.Dst || x.IsConst()) {
		x, y = y, x
	}
	switch in.Op {
	case ssa.Add:
		a.add(dst, x, y)
	case ssa.Sub, ssa.And, ssa.Or, ssa.Xor:
		a.alu(alus[in.Op], dst, x, y)
	case ssa.Mul:
		a.multiply(dst, x, y)
	case ssa.MulHigh:
		a.set(rax, y)
		a.op(opUnary, unaryMul, a.source(x))
		a.set(dst, mach.InReg(rdx))
	case ssa.UDiv, ssa.URem:
		a.set(rax, x)
		a.op(0x33, rdx, reg(rdx)) // xor
		a.op(opUnary, unaryDiv, a.source(y))
		a.set(dst, mach.InReg(map[ssa.Op]mach.Reg{ssa.UDiv: rax, ssa.URem: rdx}[in.Op]))
	case ssa.Shl, ssa.Shr, ssa.Ushr, ssa.Rotl:
		a.shift(shifts[in.Op], dst, x, y)
	case ssa.ByteSwap:
		a.set(dst, x)
		a.bytes(0x48|byte(dst>>3), 0x0f, 0xc8|byte(dst&7))
	case ssa.FMin, ssa.FMax: // these give their second operand unless the first wins
		a.floatBinary(floats[in.Op], dst, y, x)
	case ssa.FAdd, ssa.FSub, ssa.FMul, ssa.FDiv:
		a.floatBinary(floats[in.Op], dst, x, y)
	case ssa.FNeg:
		a.binary(opXorFloat, dst, scratchFloat, x, mach.Const(math.MinInt64))
	case ssa.FAbs:
		a.binary(opAndFloat, dst, scratchFloat, x, mach.Const(math.MaxInt64))
	case ssa.FSqrt: // the next three write half a register, and would wait for the other half
		a.set(dst, x)
		a.op(pF2|0x0f51, dst, reg(dst))
	case ssa.FFloor, ssa.FCeil, ssa.FRound:
		a.set(dst, x)
		a.op(p66|0x0f3a0b, dst, reg(dst))
		a.bytes(roundings[in.Op])
	case ssa.ToFloat:
		a.set(dst, mach.Const(0))
		a.op(pF2|wide|0x0f2a, dst, a.source(x))
	case ssa.ToInt:
		a.op(pF2|wide|0x0f2c, dst, a.source(x))
	case ssa.Compare:
		a.op(opSet|opcode(a.compare(in)), 0, reg(rax))
		a.op(0x0fb6, dst, reg(rax)) // movzx
	case ssa.Select:
		cc, yes, no := a.compare(in), in.Args[2], in.Args[3]
		if yes == in.Dst {
			cc, yes, no = cc^1, no, yes
		}
		a.set(dst, no)
		a.op(opCmov|opcode(cc), dst, reg(a.inRegister(yes, rax)))
	}
}

// checked writes a Guard against overflow. It never uses lea, which sets no flags.
func (a *assembler) checked(in *mach.Instr) {
	x, y := in.Operands()
	direct, undo := in.PlanChecked()
	result := rax
	if direct {
		result = in.Dst.Reg()
	}
	switch op := in.Cond.Arithmetic(); {
	case op != ssa.Mul:
		a.alu(alus[op], result, x, y)
	case y.IsConst() && fits32(y.N):
		a.op(opImulImm, result, reg(a.inRegister(x, rax)))
		a.imm32(y.N)
	default:
		a.binary(opImul, result, rax, x, y)
	}
	a.jumpToStub(ccOverflow, mach.Stub{Resume: mach.NoLabel, Exit: in.Exit, Undo: undo})
	if in.Dst.Kind == mach.InRegister {
		a.set(in.Dst.Reg(), mach.InReg(result))
	}
}

// binary does dst = x op y with an instruction that overwrites its first operand.
func (a *assembler) binary(op opcode, dst, scratch mach.Reg, x, y mach.Loc) {
	if y == mach.InReg(dst) && x != y {
		a.set(scratch, y)
		y = mach.InReg(scratch)
	}
	a.set(dst, x)
	a.op(op, dst, a.source(y))
}

func (a *assembler) floatBinary(op opcode, dst mach.Reg, x, y mach.Loc) {
	if a.avx && x != mach.InReg(dst) {
		a.vexDouble(op, dst, a.inRegister(x, scratchFloat), a.source(y))
	} else {
		a.binary(op, dst, scratchFloat, x, y)
	}
}

func (a *assembler) alu(alu, dst mach.Reg, x, y mach.Loc) {
	if y.IsConst() && fits32(y.N) {
		a.set(dst, x)
		a.aluImm(alu, reg(dst), y.N)
	} else {
		a.binary(aluOp(alu), dst, rax, x, y)
	}
}

func (a *assembler) add(dst mach.Reg, x, y mach.Loc) {
	switch {
	case x == mach.InReg(dst) || x.IsConst() || y.IsConst() && !fits32(y.N):
		a.alu(aluAdd, dst, x, y)
	case y.IsConst():
		a.op(opLea, dst, mem(x.Reg(), y.N))
	default:
		a.op(opLea, dst, operand{kind: indexed, base: x.Reg(), index: y.Reg()})
	}
}

func (a *assembler) multiply(dst mach.Reg, x, y mach.Loc) {
	scale, short := map[int64]uint8{3: 1, 5: 2, 9: 3}[y.N]
	switch {
	case !y.IsConst() || x.IsConst() || !fits32(y.N):
		a.binary(opImul, dst, rax, x, y)
	case short:
		a.op(opLea, dst, operand{kind: indexed, base: x.Reg(), index: x.Reg(), scale: scale})
	default:
		a.op(opImulImm, dst, reg(x.Reg()))
		a.imm32(y.N)
	}
}

func (a *assembler) shift(which, dst mach.Reg, x, count mach.Loc) {
	if count.IsConst() {
		a.set(dst, x)
		a.op(wide|0xc1, which, reg(dst))
		a.bytes(byte(count.N & 63))
		return
	}
	a.set(rax, x)
	a.set(rdx, mach.InReg(rcx)) // the count must be in rcx
	a.set(rcx, count)
	a.op(wide|0xd3, which, reg(rax))
	a.set(rcx, mach.InReg(rdx))
	a.set(dst, mach.InReg(rax))
}

// compare sets the flags, and returns the condition under which in.Cond holds.
func (a *assembler) compare(in *mach.Instr) condition {
	x, y := in.Args[0], in.Args[1]
	switch {
	case in.Cond.IsFloat():
		// With y first, a NaN gives "below", so that < and <= need only one flag test.
		a.op(p66|0x0f2e, a.inRegister(y, scratchFloat), a.source(x))
		if in.Cond == ssa.FEq || in.Cond == ssa.FNe {
			a.op(opSet|opcode(ccEq), 0, reg(rax))
			a.op(opSet|opcode(ccNoParity), 0, reg(rdx))
			a.op(0x84, rax, reg(rdx)) // test
		}
	case y == mach.Const(0):
		r := a.inRegister(x, rax)
		a.op(opTest, r, reg(r))
	case y.IsConst() && fits32(y.N):
		a.aluImm(aluCmp, reg(a.inRegister(x, rax)), y.N)
	default:
		a.op(aluOp(aluCmp), a.inRegister(x, rax), a.source(y))
	}
	return conditions[in.Cond]
}
