// Package mach is the form in which code reaches a back end: a list of simple
// operations on registers and stack slots. It also fixes what generated code
// and Go agree on.
package mach

import (
	"slices"
	"unsafe"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// A Backend writes machine code for one CPU.
type Backend interface {
	Registers() *Registers
	// Gate returns the code by which Go enters: it loads every register from
	// the Context, calls the address in Target, saves them again, and goes back
	// to Go with no Exit.
	Gate() []byte
	// Assemble returns a function's code, which may be put at any multiple of 64,
	// or nil if it is too long. It fills in the ReturnOffset of each call.
	Assemble(f *Func) []byte
}

// A Reg is a register, by the number that its CPU gives it. Floats have FirstFloat added.
type Reg uint8

// FirstFloat is the first float register.
const FirstFloat Reg = 32

// IsFloat reports whether the register holds floats.
func (r Reg) IsFloat() bool { return r >= FirstFloat }

// Registers says how a CPU's registers are used. A call keeps none of Ints and Floats.
type Registers struct {
	Ints, Floats []Reg // for the allocator
	HeapBase     Reg
	Spare        Reg // for a cycle of moves; a Move never uses it by itself
}

// The first of Ints and of Floats carry arguments, and a result. The two Ints
// after those carry the closure and the address of the code.
const (
	intArgs   = 6
	floatArgs = 8
)

// All returns the registers that the allocator uses.
func (r *Registers) All() []Reg { return slices.Concat(r.Ints, r.Floats) }

// Result returns where a function leaves its result.
func (r *Registers) Result(float bool) Loc {
	if float {
		return InReg(r.Floats[0])
	}
	return InReg(r.Ints[0])
}

// Callee returns where a call has the address of the code that it calls.
func (r *Registers) Callee() Loc { return InReg(r.Ints[intArgs+1]) }

// Params returns where a function finds its closure, and then its arguments.
func (r *Registers) Params(floats []bool) []Loc {
	locs := []Loc{InReg(r.Ints[intArgs])}
	free := map[bool][]Reg{false: r.Ints[:intArgs], true: r.Floats[:floatArgs]}
	for i, float := range floats[1:] {
		if regs := free[float]; len(regs) > 0 {
			locs, free[float] = append(locs, InReg(regs[0])), regs[1:]
		} else {
			locs = append(locs, Loc{Kind: InArgs, N: int64(i)})
		}
	}
	return locs
}

// A Loc is where a word is.
type Loc struct {
	Kind LocKind
	N    int64 // the register, the number of the slot or argument, or the constant
}

// A LocKind is a sort of Loc.
type LocKind uint8

// The sorts.
const (
	Nowhere LocKind = iota
	InRegister
	InSlot // counted in words from the stack pointer
	InArgs // of the Context
	Constant
)

// InReg returns a register's Loc.
func InReg(r Reg) Loc { return Loc{InRegister, int64(r)} }

// Const returns a constant's Loc.
func Const(bits int64) Loc { return Loc{Constant, bits} }

// Reg returns the register of a Loc that is one.
func (l Loc) Reg() Reg { return Reg(l.N) }

// IsConst reports whether the Loc is a constant.
func (l Loc) IsConst() bool { return l.Kind == Constant }

// An Instr is an ssa operation with places for its operands. Dst may be one of
// Args. Arguments are registers or constants, except those of a Move or Helper.
// A Call's one argument is the callee, or the constant 0 for this code itself.
type Instr struct {
	Op           ssa.Op
	Cond         ssa.Cond
	Width, Scale uint8
	Dst          Loc
	Args         []Loc
	Imm          int64
	Target       int  // of a Jump or Branch, or the number of a Label
	Align        bool // a Label that a loop jumps back to
	Exit         *Exit
	// A Helper saves these registers in the Context, and then restores those.
	Save, Restore []Reg
}

// A Func is the code for one entry. On entry it makes a frame of FrameSize
// bytes, whose last word is the return address.
type Func struct {
	Code      []Instr
	Labels    int
	FrameSize int
	Exits     []*Exit
}

// An Exit is a place where native code hands over to Go, or calls other native
// code. It says how to rebuild the bytecode's frames there.
type Exit struct {
	Op           ssa.Op
	Frames       []Frame // the outermost first
	FrameSize    int
	Refund       int64
	Bet          ssa.Bet
	Args         int                        // of a Helper
	Site         uint32                     // of a Helper: the runtime's number for its instruction
	Unary        func(float64) float64      // of a Helper, if it is no more than this
	Binary       func(x, y float64) float64 // or this
	ReturnOffset int                        // of a Call
	Owner        int                        // the runtime's number for the code
}

// Address returns what code puts in Context.Exit. Go's collector does not move
// objects, and the exit is kept for as long as the code.
func (e *Exit) Address() int64 { return int64(uintptr(unsafe.Pointer(e))) }

// A Frame says where the live registers of a bytecode frame are.
type Frame struct {
	Func, PC int
	Regs     []bytecode.Reg
	Locs     []Loc // one for each of Regs, and then the words of the Virtuals
	Virtuals []ssa.Virtual
}
