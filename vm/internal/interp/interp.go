// Package interp is the interpreter: the engine that runs on every CPU.
//
// It runs an [Image], which has one instruction for each of the bytecode's, so
// that a position means the same in both. An instruction may be fused with
// those that follow it: it then does their work too, and reads their operands
// from their own slots, where they stay ready for a jump or a resumed task.
//
// The loop, in run.go, calls nothing. It stops before any instruction that
// needs more than a few lines, that fails, or for which it has no fuel, and
// leaves that one to its caller.
package interp

//go:generate go run ./gen

import "unsafe"

// An Image is a program in the form that [Run] executes.
type Image struct {
	Code  []Instr
	Funcs []Func
	lists []uint32 // lists of registers, each after its length
}

// A Func says where a function starts in Code, and how many registers it has.
type Func struct {
	Start, Size uint32
	captures    uint32
}

// An Instr usually writes register a from b and c. One with no result has its
// third argument in a. gen/ops.go says what k holds.
type Instr struct {
	op      opcode
	a, b, c uint16
	k       int64
}

// SpareRegs is the room that Regs must have above the top frame.
const SpareRegs = 1

// State is a task's stack and position.
type State struct {
	*Image
	PC    uint32   // in Code
	Regs  []uint64 // the frames, end to end
	Base  int      // of the top frame
	Calls []uint32 // the PC of each frame below the top one
	Depth int      // how many of Calls are in use

	// These two matter only during Run.
	Heap unsafe.Pointer
	Fuel int
}

// The loop is too big for Go to inline any but the smallest functions into it.

const instrSize = unsafe.Sizeof(Instr{})

func at(in *Instr, n uintptr) *Instr { return (*Instr)(unsafe.Add(unsafe.Pointer(in), n*instrSize)) }

func jump(in *Instr, bytes int64) *Instr { return (*Instr)(unsafe.Add(unsafe.Pointer(in), bytes)) }

func word(regs unsafe.Pointer, r uint16) *uint64 { return (*uint64)(unsafe.Add(regs, 8*uintptr(r))) }

func float(regs unsafe.Pointer, r uint16) *float64 { return (*float64)(unsafe.Add(regs, 8*uintptr(r))) }

func truth(b bool) (w uint64) {
	if b {
		w = 1
	}
	return w
}
