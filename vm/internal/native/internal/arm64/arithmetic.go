package arm64

import (
	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// plain holds the operations that are one instruction on registers. None fuses
// a product into a sum.
var plain = [...]uint32{
	ssa.Sub: opSub, ssa.Mul: opMul, ssa.MulHigh: 0x9bc07c00, ssa.UDiv: opUDiv,
	ssa.And: opAnd, ssa.Or: opOr, ssa.Xor: opXor,
	ssa.Shl: 0x9ac02000, ssa.Ushr: 0x9ac02400, ssa.Shr: 0x9ac02800, ssa.ByteSwap: 0xdac00c00,
	ssa.FAdd: 0x1e602800, ssa.FSub: 0x1e603800, ssa.FMul: 0x1e600800, ssa.FDiv: 0x1e601800,
	ssa.FNeg: 0x1e614000, ssa.FAbs: 0x1e60c000, ssa.FSqrt: 0x1e61c000,
	ssa.FFloor: 0x1e654000, ssa.FCeil: 0x1e64c000, ssa.FRound: 0x1e644000,
	ssa.ToFloat: 0x9e620000, ssa.ToInt: 0x9e780000,
}

var (
	logical    = map[ssa.Op]uint32{ssa.And: opAndImm, ssa.Or: opOrImm, ssa.Xor: opXorImm}
	conditions = [...]condition{
		ssa.Eq: ccEq, ssa.Ne: ccNe, ssa.Lt: ccLt, ssa.Ge: ccGe, ssa.Le: ccLe, ssa.Gt: ccGt,
		ssa.ULt: ccLower, ssa.UGe: ccHigherEq, ssa.ULe: ccLowerEq, ssa.UGt: ccHigher,
		ssa.FEq: ccEq, ssa.FNe: ccNe, ssa.FLt: ccMinus, ssa.FNotLt: ccPlus, ssa.FLe: ccLowerEq, ssa.FNotLe: ccHigher,
	}
)

func (a *assembler) arithmetic(in *mach.Instr) {
	dst := in.Dst.Reg()
	switch in.Op {
	case ssa.Compare:
		a.op(opSelectInc|uint32(a.compare(in)^1)<<12, dst, zero, zero)
		return
	case ssa.Select:
		a.op(opSelect|uint32(a.compare(in))<<12, dst, a.inRegister(in.Args[2], context), a.inRegister(in.Args[3], scratch))
		return
	}
	first, second := context, scratch
	if ssa.FAdd <= in.Op && in.Op != ssa.ToFloat {
		first, second = scratchFloat, scratchFloat2
	}
	x := a.inRegister(in.Args[0], first)
	switch {
	case len(in.Args) == 1:
		a.op(plain[in.Op], dst, x, 0)
	case in.Op == ssa.Add:
		a.add(dst, x, in.Args[1])
	case !in.Args[1].IsConst() || !a.withConstant(in.Op, dst, x, in.Args[1].N):
		a.onRegisters(in.Op, dst, x, a.inRegister(in.Args[1], second))
	}
}

// checked writes a Guard against overflow.
func (a *assembler) checked(in *mach.Instr) {
	first, y := in.Operands()
	x := a.inRegister(first, context)
	direct, undo := in.PlanChecked()
	result, overflowed := context, ccOverflow
	if direct {
		result = in.Dst.Reg()
	}
	switch in.Cond {
	case ssa.AddFits:
		a.addOrSubtract(opAdds, opAddsImm, opSubsImm, result, x, y)
	case ssa.SubFits:
		a.addOrSubtract(opSubs, opSubsImm, opAddsImm, result, x, y)
	default: // A product sets no flags. It fits if its high word is all sign.
		factor := a.inRegister(y, scratch)
		a.op(opSignedMulHigh, spare, x, factor)
		a.op(opMul, result, x, factor)
		a.op(opSubs|bySignOnly, zero, spare, result)
		overflowed = ccNe
	}
	a.jumpToStub(overflowed, mach.Stub{Resume: mach.NoLabel, Exit: in.Exit, Undo: undo})
	if in.Dst.Kind == mach.InRegister {
		a.set(in.Dst.Reg(), mach.InReg(result))
	}
}

func (a *assembler) onRegisters(op ssa.Op, dst, x, y mach.Reg) {
	switch op {
	case ssa.URem:
		a.op(opUDiv, spare, x, y)
		a.op(opMulSub|uint32(x)<<10, dst, spare, y)
	case ssa.FMin: // fmin and fmax treat NaN and -0.0 otherwise
		a.op(opFloatCmp, 0, y, x)
		a.op(opFloatSelect|uint32(ccMinus)<<12, dst, y, x)
	case ssa.FMax:
		a.op(opFloatCmp, 0, y, x)
		a.op(opFloatSelect|uint32(ccGt)<<12, dst, y, x)
	default:
		a.op(plain[op], dst, x, y)
	}
}

// withConstant writes an operation whose constant fits in the instruction, if it does.
func (a *assembler) withConstant(op ssa.Op, dst, x mach.Reg, n int64) bool {
	count := uint32(n & 63)
	switch imm, ok := logicalImm(n); {
	case op == ssa.Shl:
		a.op(opUBFM|-count&63<<16|(63-count)<<10, dst, x, 0)
	case op == ssa.Ushr:
		a.op(opUBFM|count<<16|63<<10, dst, x, 0)
	case op == ssa.Shr:
		a.op(opSBFM|count<<16|63<<10, dst, x, 0)
	case op == ssa.Rotl:
		a.op(opExtract|-count&63<<10, dst, x, x)
	case ok && logical[op] != 0:
		a.op(logical[op]|imm, dst, x, 0)
	default:
		return false
	}
	return true
}

func (a *assembler) add(dst, x mach.Reg, y mach.Loc) {
	a.addOrSubtract(opAdd, opAddImm, opSubImm, dst, x, y)
}

// addOrSubtract uses withImm if y is a small constant, and opposite if its negation is.
func (a *assembler) addOrSubtract(op, withImm, opposite uint32, dst, x mach.Reg, y mach.Loc) {
	if imm, ok := addImm(y.N); ok && y.IsConst() {
		a.op(withImm|imm, dst, x, 0)
	} else if imm, ok := addImm(-y.N); ok && y.IsConst() {
		a.op(opposite|imm, dst, x, 0)
	} else {
		a.op(op, dst, x, a.inRegister(y, scratch))
	}
}

// compare sets the flags, and returns the condition under which in.Cond holds.
func (a *assembler) compare(in *mach.Instr) condition {
	if x, y := in.Args[0], in.Args[1]; in.Cond.IsFloat() {
		a.op(opFloatCmp, 0, a.inRegister(x, scratchFloat), a.inRegister(y, scratchFloat2))
	} else {
		a.addOrSubtract(opSubs, opSubsImm, opAddsImm, zero, a.inRegister(x, context), y)
	}
	return conditions[in.Cond]
}
