package arm64

import (
	"encoding/binary"
	"math/bits"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
)

// The registers that have a fixed job. The system has x18, and Go x28 and x29.
// The scratch registers are free for each instruction to use.
const (
	context  mach.Reg = 16 // scratch; where Go passes the Context
	scratch  mach.Reg = 17
	fuel     mach.Reg = 25
	heapBase mach.Reg = 26
	spare    mach.Reg = 27
	link     mach.Reg = 30
	sp       mach.Reg = 31 // in an address, and in an addition of a constant
	zero     mach.Reg = 31 // elsewhere

	scratchFloat  = mach.FirstFloat + 30
	scratchFloat2 = mach.FirstFloat + 31
)

const (
	opAdd, opSub, opSubs          = 0x8b000000, 0xcb000000, 0xeb000000
	opAdds, opSignedMulHigh       = 0xab000000, 0x9b407c00
	opAddImm, opSubImm            = 0x91000000, 0xd1000000
	opAddsImm, opSubsImm          = 0xb1000000, 0xf1000000
	opAnd, opOr, opXor            = 0x8a000000, 0xaa000000, 0xca000000
	opAndImm, opOrImm, opXorImm   = 0x92000000, 0xb2000000, 0xd2000000
	opTestImm                     = 0xf2000000
	opMovZ, opMovN, opMovK        = 0xd2800000, 0x92800000, 0xf2800000
	opMul, opMulSub, opUDiv       = 0x9b007c00, 0x9b008000, 0x9ac00800
	opUBFM, opSBFM, opExtract     = 0xd3400000, 0x93400000, 0x93c00000
	opSelect, opSelectInc         = 0x9a800000, 0x9a800400
	opFloatCmp, opFloatSelect     = 0x1e602000, 0x1e600c00
	opMoveFloat                   = 0x1e604000
	opToFloatReg, opToIntReg      = 0x9e670000, 0x9e660000
	opJump, opCall, opJumpIf      = 0x14000000, 0x94000000, 0x54000000
	opJumpReg, opCallReg, opRet   = 0xd61f0000, 0xd63f0000, 0xd65f03c0
	opLiteral, opFloatLit, opAddr = 0x58000000, 0x5c000000, 0x10000000
	bySignOnly                    = 2<<22 | 63<<10 // shifts the last operand of opSubs right by 63
	opNop                         = 0xd503201f

	// A load or store is opStore with a size in its top two bits, and some of these.
	opStore                        = 0x38000000
	isLoad, isFloat                = 1 << 22, 1 << 26
	byOffset, byRegister, isScaled = 1 << 24, 0x00206800, 1 << 12
)

type condition uint32

const (
	ccEq, ccNe, ccHigherEq, ccLower, ccMinus, ccPlus condition = 0, 1, 2, 3, 4, 5
	ccOverflow                                       condition = 6
	ccHigher, ccLowerEq, ccGe, ccLt, ccGt, ccLe      condition = 8, 9, 10, 11, 12, 13

	always condition = 14
)

// reach is how far a conditional branch or a literal load can see, in instructions.
const reach = 1 << 18

type encoder struct {
	code   []uint32
	labels []int
	fixups []fixup
}

type fixup struct{ at, label int }

func (e *encoder) word(w uint32) { e.code = append(e.code, w) }

// op writes an instruction with its registers in the usual three fields.
func (e *encoder) op(op uint32, d, n, m mach.Reg) {
	e.word(op | uint32(m&31)<<16 | uint32(n&31)<<5 | uint32(d&31))
}

func (e *encoder) newLabel() int {
	e.labels = append(e.labels, -1)
	return len(e.labels) - 1
}

func (e *encoder) bind(label int) { e.labels[label] = len(e.code) }

// refer writes an instruction that holds the distance to a label.
func (e *encoder) refer(op uint32, label int) {
	e.fixups = append(e.fixups, fixup{len(e.code), label})
	e.word(op)
}

func (e *encoder) jump(cc condition, label int) {
	if cc == always {
		e.refer(opJump, label)
	} else {
		e.refer(opJumpIf|uint32(cc), label)
	}
}

// finish returns the code, or nil if it is too long for its branches.
func (e *encoder) finish() []byte {
	if len(e.code) >= reach {
		return nil
	}
	for _, f := range e.fixups {
		if distance, op := uint32(e.labels[f.label]-f.at), e.code[f.at]; op == opJump || op == opCall {
			e.code[f.at] |= distance & (1<<26 - 1)
		} else {
			e.code[f.at] |= distance & (1<<19 - 1) << 5
		}
	}
	out := make([]byte, 0, 4*len(e.code))
	for _, w := range e.code {
		out = binary.LittleEndian.AppendUint32(out, w)
	}
	return out
}

func (e *encoder) align(words int) {
	for len(e.code)%words != 0 {
		e.word(opNop)
	}
}

// addImm encodes a constant for an addition: 12 bits, perhaps shifted by 12.
func addImm(n int64) (uint32, bool) {
	if n&^0xfff == 0 {
		return uint32(n) << 10, true
	}
	return 1<<22 | uint32(n>>12)<<10, n&^0xfff000 == 0
}

// logicalImm encodes a constant that is one run of ones, perhaps wrapping round.
func logicalImm(n int64) (uint32, bool) {
	x := uint64(n)
	starts := x &^ bits.RotateLeft64(x, 1)
	if bits.OnesCount64(starts) != 1 {
		return 0, false
	}
	return 1<<22 | uint32(-bits.TrailingZeros64(starts)&63)<<16 | uint32(bits.OnesCount64(x)-1)<<10, true
}

// moveWide puts a constant in a register if two instructions can.
func (e *encoder) moveWide(r mach.Reg, n int64) bool {
	for _, background := range []uint16{0, 0xffff} {
		var halves []uint32
		for i := range uint32(4) {
			if half := uint16(n >> (16 * i)); half != background {
				halves = append(halves, i<<21|uint32(half)<<5)
			}
		}
		if len(halves) > 2 {
			continue
		}
		if len(halves) == 0 {
			halves = append(halves, uint32(background)<<5)
		}
		if background == 0 {
			e.op(opMovZ|halves[0], r, 0, 0)
		} else {
			e.op(opMovN|halves[0]^0xffff<<5, r, 0, 0)
		}
		if len(halves) == 2 {
			e.op(opMovK|halves[1], r, 0, 0)
		}
		return true
	}
	return false
}

// memoryOp returns the opcode that stores, or with isLoad loads, width bytes of r.
func memoryOp(r mach.Reg, width uint8) uint32 {
	op := opStore | uint32(bits.TrailingZeros8(width))<<30
	if r.IsFloat() {
		op |= isFloat
	}
	return op
}

// offsetImm encodes a displacement for a load or store.
func offsetImm(disp int64, width uint8) (uint32, bool) {
	if w := int64(width); disp >= 0 && disp%w == 0 && disp/w < 1<<12 {
		return byOffset | uint32(disp/w)<<10, true
	}
	return uint32(disp&0x1ff) << 12, -256 <= disp && disp < 256
}

// load and store take the offsets of slots and of the Context, which always fit.
func (e *encoder) load(r, base mach.Reg, offset int64) {
	imm, _ := offsetImm(offset, 8)
	e.op(memoryOp(r, 8)|isLoad|imm, r, base, 0)
}

func (e *encoder) store(r, base mach.Reg, offset int64) {
	imm, _ := offsetImm(offset, 8)
	e.op(memoryOp(r, 8)|imm, r, base, 0)
}
