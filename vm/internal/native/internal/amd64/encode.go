package amd64

import (
	"encoding/binary"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
)

// The registers that have a fixed job. Both scratch registers, and scratchFloat,
// are free for each instruction to use.
const (
	rax      mach.Reg = 0
	rcx      mach.Reg = 1
	rdx      mach.Reg = 2
	rsp      mach.Reg = 4
	rbp      mach.Reg = 5
	fuel     mach.Reg = 14
	heapBase mach.Reg = 15

	scratchFloat = mach.FirstFloat + 15
)

// An operand is the r/m half of an instruction.
type operand struct {
	kind        operandKind
	base, index mach.Reg
	scale       uint8
	disp        int32
	label       int
}

type operandKind uint8

const (
	direct   operandKind = iota // the register base
	based                       // memory at base + disp
	indexed                     // memory at base + index<<scale + disp
	labelled                    // memory at a label; no immediate may follow
)

func reg(r mach.Reg) operand { return operand{base: r} }

func mem(base mach.Reg, disp int64) operand {
	return operand{kind: based, base: base, disp: int32(disp)}
}

// An opcode has, from its high byte to its low: a prefix, flags, and up to three bytes.
type opcode uint64

const (
	wide    opcode = 1 << 24 // 64 bits
	withREX opcode = 1 << 25 // so that every register has a low byte
	p66     opcode = 0x66 << 32
	pF2     opcode = 0xf2 << 32

	opLoad     = wide | 0x8b
	opStore    = wide | 0x89
	opStoreImm = wide | 0xc7
	opLea      = wide | 0x8d
	opTest     = wide | 0x85
	opImul     = wide | 0x0faf
	opImulImm  = wide | 0x69
	opUnary    = wide | 0xf7 // the register field picks neg, mul or div
	opIndirect = 0xff        // the register field picks call or jmp
	opCmov     = wide | 0x0f40
	opSet      = 0x0f90

	opLoadFloat  = pF2 | 0x0f10
	opStoreFloat = pF2 | 0x0f11
	opMoveFloat  = 0x0f28
	opXorFloat   = 0x0f57
	opAndFloat   = 0x0f54
	opToFloatReg = p66 | wide | 0x0f6e
	opToIntReg   = p66 | wide | 0x0f7e
)

// What the register field means to the opcodes that use it as more opcode.
const (
	aluAdd, aluOr, aluAnd, aluSub, aluXor, aluCmp = 0, 1, 4, 5, 6, 7

	unaryMul, unaryDiv         = 4, 6
	indirectCall, indirectJump = 2, 4
)

// A condition is the low half of the opcode of a jcc, setcc or cmovcc.
type condition uint8

const (
	ccOverflow                                         condition = 0
	ccBelow, ccAboveEq, ccEq, ccNe, ccBelowEq, ccAbove condition = 2, 3, 4, 5, 6, 7
	ccNoParity, ccLt, ccGe, ccLe, ccGt                 condition = 11, 12, 13, 14, 15

	always condition = 16
)

type encoder struct {
	code   []byte
	labels []int // offsets, or -1
	fixups []fixup
}

// A fixup is a 32-bit distance to a label, counted from its own end.
type fixup struct{ at, label int }

func fits8(n int64) bool  { return n == int64(int8(n)) }
func fits32(n int64) bool { return n == int64(int32(n)) }

func (e *encoder) bytes(b ...byte) { e.code = append(e.code, b...) }

func (e *encoder) imm32(n int64) { e.code = binary.LittleEndian.AppendUint32(e.code, uint32(n)) }

func (e *encoder) newLabel() int {
	e.labels = append(e.labels, -1)
	return len(e.labels) - 1
}

func (e *encoder) bind(label int) { e.labels[label] = len(e.code) }

func (e *encoder) distanceTo(label int) {
	e.fixups = append(e.fixups, fixup{len(e.code), label})
	e.imm32(0)
}

func (e *encoder) finish() []byte {
	for _, f := range e.fixups {
		binary.LittleEndian.PutUint32(e.code[f.at:], uint32(e.labels[f.label]-f.at-4))
	}
	return e.code
}

// op writes an instruction that has a ModRM byte.
func (e *encoder) op(op opcode, r mach.Reg, m operand) {
	if prefix := byte(op >> 32); prefix != 0 {
		e.bytes(prefix)
	}
	rex := byte(r>>3&1)<<2 | byte(m.index>>3&1)<<1 | byte(m.base>>3&1)
	if op&wide != 0 {
		rex |= 8
	}
	if rex != 0 || op&withREX != 0 {
		e.bytes(0x40 | rex)
	}
	for shift := 16; shift > 0; shift -= 8 {
		if op&0xffffff>>shift != 0 {
			e.bytes(byte(op >> shift))
		}
	}
	e.bytes(byte(op))
	e.modRM(byte(r&7)<<3, m)
}

// vexDouble writes the AVX form, r = first op m, of a two-byte opcode with the prefix F2.
func (e *encoder) vexDouble(op opcode, r, first mach.Reg, m operand) {
	const map0F, prefixF2 = 1, 3
	extensions := byte(r>>3&1)<<2 | byte(m.index>>3&1)<<1 | byte(m.base>>3&1)
	e.bytes(0xc4, ^extensions<<5|map0F, (^byte(first)&15)<<3|prefixF2, byte(op))
	e.modRM(byte(r&7)<<3, m)
}

func (e *encoder) modRM(field byte, m operand) {
	base := byte(m.base & 7)
	switch {
	case m.kind == direct:
		e.bytes(0xc0 | field | base)
		return
	case m.kind == labelled:
		e.bytes(field | 5)
		e.distanceTo(m.label)
		return
	case !fits8(int64(m.disp)):
		field |= 0x80
	case m.disp != 0 || base == byte(rbp): // no displacement there would mean a label
		field |= 0x40
	}
	switch {
	case m.kind == indexed:
		e.bytes(field|4, m.scale<<6|byte(m.index&7)<<3|base)
	case base == byte(rsp):
		e.bytes(field|4, 0x24)
	default:
		e.bytes(field | base)
	}
	if field&0x80 != 0 {
		e.imm32(int64(m.disp))
	} else if field&0x40 != 0 {
		e.bytes(byte(m.disp))
	}
}

// aluImm does arithmetic with a constant that fits in 32 bits.
func (e *encoder) aluImm(alu mach.Reg, m operand, n int64) {
	if fits8(n) {
		e.op(wide|0x83, alu, m)
		e.bytes(byte(n))
	} else {
		e.op(wide|0x81, alu, m)
		e.imm32(n)
	}
}

func aluOp(alu mach.Reg) opcode { return wide | opcode(alu)<<3 | 3 }

// loadImm leaves the flags alone.
func (e *encoder) loadImm(r mach.Reg, n int64) {
	switch {
	case n == int64(uint32(n)):
		if r >= 8 {
			e.bytes(0x41)
		}
		e.bytes(0xb8 | byte(r&7))
		e.imm32(n)
	case fits32(n):
		e.op(opStoreImm, 0, reg(r))
		e.imm32(n)
	default:
		e.bytes(0x48|byte(r>>3), 0xb8|byte(r&7))
		e.code = binary.LittleEndian.AppendUint64(e.code, uint64(n))
	}
}

func (e *encoder) jump(cc condition, label int) {
	short, long := []byte{0x70 | byte(cc)}, []byte{0x0f, 0x80 | byte(cc)}
	if cc == always {
		short, long = []byte{0xeb}, []byte{0xe9}
	}
	if back := int64(e.labels[label] - len(e.code) - 2); e.labels[label] >= 0 && fits8(back) {
		e.bytes(short[0], byte(back))
		return
	}
	e.bytes(long...)
	e.distanceTo(label)
}

// nops holds an instruction that does nothing, for each length.
var nops = [...]string{
	"", "\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00",
	"\x0f\x1f\x80\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00", "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
}

func (e *encoder) align(to int) {
	for gap := -len(e.code) & (to - 1); gap > 0; gap -= min(gap, len(nops)-1) {
		e.code = append(e.code, nops[min(gap, len(nops)-1)]...)
	}
}
