// Package amd64 is the back end for x86-64 CPUs with SSE4.1.
package amd64

import (
	"encoding/binary"

	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// Backend is a [mach.Backend]. Go passes it the Context in rax.
type Backend struct {
	AVX bool // The CPU has it, and so float arithmetic need not overwrite an operand.
}

var registers = mach.Registers{
	Ints:     []mach.Reg{3, 6, 7, 8, 9, 10, 11, 12, 13, rbp, rcx},
	Floats:   []mach.Reg{32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46},
	HeapBase: heapBase,
	Spare:    rdx,
}

// Registers says how the registers are used.
func (Backend) Registers() *mach.Registers { return &registers }

type assembler struct {
	encoder
	avx         bool
	frame       int64 // without the return address
	start       int
	park, leave int
	stubs       []mach.Stub
	pool        mach.Pool
}

// Gate returns the code by which Go enters.
func (Backend) Gate() []byte {
	var a assembler
	a.op(0x8f, 0, mem(rax, mach.GoPCAt)) // pop
	a.wake(registers.All())
	a.op(opIndirect, indirectCall, mem(rax, mach.TargetAt))
	a.findContext()
	a.saveAll([]mach.Reg{registers.Ints[0], registers.Floats[0]})
	a.store(mem(rax, mach.ExitAt), mach.Const(0))
	a.toGo()
	return a.finish()
}

// Assemble returns a function's code.
func (b Backend) Assemble(f *mach.Func) []byte {
	a := &assembler{avx: b.AVX, frame: int64(f.FrameSize - 8)}
	for range f.Labels {
		a.newLabel()
	}
	a.start, a.park, a.leave = a.newLabel(), a.newLabel(), a.newLabel()
	a.bind(a.start)
	a.aluImm(aluSub, reg(rsp), a.frame)
	for i := range f.Code {
		a.instruction(&f.Code[i])
	}
	a.writeStubs()
	for _, c := range a.pool.Constants {
		a.align(16) // the bitwise instructions read 16 aligned bytes
		a.bind(c.Label)
		a.code = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(a.code, uint64(c.Bits)), 0)
	}
	return a.finish()
}

func (a *assembler) instruction(in *mach.Instr) {
	switch in.Op {
	case ssa.Label:
		if in.Align {
			a.align(32)
		}
		a.bind(in.Target)
	case ssa.Jump:
		a.jump(always, in.Target)
	case ssa.Branch:
		a.jump(a.compare(in), in.Target)
	case ssa.Move:
		a.move(in.Dst, in.Args[0])
	case ssa.Load, ssa.Store:
		a.access(in)
	case ssa.Guard:
		if in.Cond.IsOverflow() {
			a.checked(in)
		} else {
			a.leaveIf(a.compare(in)^1, in.Exit, mach.NoLabel)
		}
	case ssa.Leave:
		a.leaveIf(always, in.Exit, mach.NoLabel)
	case ssa.Enter:
		a.op(0xf7, 0, reg(rsp)) // test
		a.imm32(mach.StackMask)
		a.leaveIf(ccEq, in.Exit, mach.NoLabel)
	case ssa.Step:
		resume := a.newLabel()
		a.aluImm(aluSub, reg(fuel), in.Imm)
		a.leaveIf(ccLt, in.Exit, resume)
		a.bind(resume)
	case ssa.Alloc:
		a.op(opLoad, rax, mem(heapBase, heap.TopAt))
		a.add(rdx, mach.InReg(rax), in.Args[0])
		a.op(aluOp(aluCmp), rdx, mem(heapBase, heap.ThresholdAt))
		a.leaveIf(ccAbove, in.Exit, mach.NoLabel)
		a.op(opStore, rdx, mem(heapBase, heap.TopAt))
		a.op(opLoad, in.Dst.Reg(), reg(rax))
	case ssa.Helper:
		a.helper(in)
	case ssa.Call:
		if callee := in.Args[0]; callee.IsConst() {
			a.bytes(0xe8)
			a.distanceTo(a.start)
		} else {
			a.op(opIndirect, indirectCall, reg(callee.Reg()))
		}
		in.Exit.ReturnOffset = len(a.code)
	case ssa.Return:
		a.aluImm(aluAdd, reg(rsp), a.frame)
		a.bytes(0xc3)
	default:
		a.arithmetic(in)
	}
}

func (a *assembler) leaveIf(cc condition, exit *mach.Exit, resume int) {
	a.jumpToStub(cc, mach.Stub{Resume: resume, Exit: exit})
}

func (a *assembler) jumpToStub(cc condition, s mach.Stub) {
	s.Label = a.newLabel()
	a.stubs = append(a.stubs, s)
	a.jump(cc, s.Label)
}

func (a *assembler) writeStubs() {
	for _, s := range a.stubs {
		a.bind(s.Label)
		if s.Undo != nil {
			a.arithmetic(s.Undo)
		}
		if s.Resume != mach.NoLabel {
			a.findContext()
			a.storeLabel(mach.TargetAt, s.Resume)
		}
		a.loadImm(rdx, s.Exit.Address())
		a.jump(always, a.park)
	}
	woken := a.newLabel()
	a.bind(a.park)
	a.findContext()
	a.op(opStore, rdx, mem(rax, mach.ExitAt))
	a.saveAll(registers.All())
	a.storeLabel(mach.ResumeAt, woken)
	a.bind(a.leave)
	a.toGo()
	a.bind(woken)
	a.wake(registers.All())
	a.op(opIndirect, indirectJump, mem(rax, mach.TargetAt))
}

func (a *assembler) helper(in *mach.Instr) {
	resume := a.newLabel()
	a.findContext()
	a.saveAll(in.Save)
	for i, arg := range in.Args {
		a.storeVia(rdx, mem(rax, mach.ArgAt(int64(i))), arg)
	}
	a.storeVia(rdx, mem(rax, mach.ExitAt), mach.Const(in.Exit.Address()))
	a.storeLabel(mach.ResumeAt, resume)
	a.jump(always, a.leave)
	a.bind(resume)
	a.wake(in.Restore)
	if in.Dst.Kind == mach.InRegister {
		a.load(in.Dst.Reg(), mem(rax, mach.ResultAt))
	}
}

func (a *assembler) findContext() {
	a.op(opLoad, rax, reg(rsp))
	a.aluImm(aluAnd, reg(rax), -mach.RegionSize)
}

func (a *assembler) storeLabel(field int64, label int) {
	a.op(opLea, rdx, operand{kind: labelled, label: label})
	a.op(opStore, rdx, mem(rax, field))
}

func (a *assembler) saveAll(regs []mach.Reg) {
	for _, r := range regs {
		a.store(mem(rax, mach.RegAt(r)), mach.InReg(r))
	}
}

func (a *assembler) toGo() {
	a.op(opStore, fuel, mem(rax, mach.FuelAt))
	a.op(opStore, rsp, mem(rax, mach.SPAt))
	a.op(opLoad, rsp, mem(rax, mach.GoSPAt))
	a.op(opLoad, rbp, mem(rax, mach.GoFPAt))
	a.op(opIndirect, indirectJump, mem(rax, mach.GoPCAt))
}

// wake comes back from Go, whose stack may have moved since last time.
func (a *assembler) wake(regs []mach.Reg) {
	a.op(opStore, rsp, mem(rax, mach.GoSPAt))
	a.op(opStore, rbp, mem(rax, mach.GoFPAt))
	a.op(opLoad, rsp, mem(rax, mach.SPAt))
	a.op(opLoad, fuel, mem(rax, mach.FuelAt))
	a.op(opLoad, heapBase, mem(rax, mach.HeapBaseAt))
	for _, r := range regs {
		a.load(r, mem(rax, mach.RegAt(r)))
	}
}
