// Package arm64 is the back end for 64-bit ARM CPUs.
package arm64

import (
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// Backend is a [mach.Backend]. Go passes it the Context in x16.
type Backend struct{}

var registers = mach.Registers{
	Ints: []mach.Reg{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19, 20, 21, 22, 23, 24},
	Floats: []mach.Reg{
		32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46,
		47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61,
	},
	HeapBase: heapBase,
	Spare:    spare,
}

// Registers says how the registers are used.
func (Backend) Registers() *mach.Registers { return &registers }

type assembler struct {
	encoder
	frame       int64
	start       int
	park, leave int
	stubs       []mach.Stub
	pool        mach.Pool
}

// Gate returns the code by which Go enters.
func (Backend) Gate() []byte {
	var a assembler
	a.store(link, context, mach.GoPCAt)
	a.wake(registers.All())
	a.load(scratch, context, mach.TargetAt)
	a.op(opCallReg, 0, scratch, 0)
	a.findContext()
	a.saveAll([]mach.Reg{registers.Ints[0], registers.Floats[0]})
	a.store(zero, context, mach.ExitAt)
	a.toGo()
	return a.finish()
}

// Assemble returns a function's code, or nil if it is too long.
func (Backend) Assemble(f *mach.Func) []byte {
	a := &assembler{frame: int64(f.FrameSize)}
	for range f.Labels {
		a.newLabel()
	}
	a.start, a.park, a.leave = a.newLabel(), a.newLabel(), a.newLabel()
	a.bind(a.start)
	a.moveSP(opSubImm)
	a.store(link, sp, a.frame-8)
	for i := range f.Code {
		a.instruction(&f.Code[i])
	}
	a.writeStubs()
	a.align(2)
	for _, c := range a.pool.Constants {
		a.bind(c.Label)
		a.code = append(a.code, uint32(c.Bits), uint32(c.Bits>>32))
	}
	return a.finish()
}

func (a *assembler) moveSP(op uint32) {
	for _, part := range []int64{a.frame &^ 0xfff, a.frame & 0xfff} {
		if imm, _ := addImm(part); part != 0 {
			a.op(op|imm, sp, sp, 0)
		}
	}
}

func (a *assembler) instruction(in *mach.Instr) {
	switch in.Op {
	case ssa.Label:
		if in.Align {
			a.align(4)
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
		mask, _ := logicalImm(mach.StackMask)
		a.op(opAddImm, scratch, sp, 0)
		a.op(opTestImm|mask, zero, scratch, 0)
		a.leaveIf(ccEq, in.Exit, mach.NoLabel)
	case ssa.Step:
		resume := a.newLabel()
		a.op(opSubsImm|uint32(in.Imm)<<10, fuel, fuel, 0)
		a.leaveIf(ccLt, in.Exit, resume)
		a.bind(resume)
	case ssa.Alloc:
		a.load(context, heapBase, heap.TopAt)
		a.add(spare, context, in.Args[0])
		a.load(scratch, heapBase, heap.ThresholdAt)
		a.op(opSubs, zero, spare, scratch)
		a.leaveIf(ccHigher, in.Exit, mach.NoLabel)
		a.store(spare, heapBase, heap.TopAt)
		a.set(in.Dst.Reg(), mach.InReg(context))
	case ssa.Helper:
		a.helper(in)
	case ssa.Call:
		if callee := in.Args[0]; callee.IsConst() {
			a.refer(opCall, a.start)
		} else {
			a.op(opCallReg, 0, callee.Reg(), 0)
		}
		in.Exit.ReturnOffset = 4 * len(a.code)
	case ssa.Return:
		a.load(link, sp, a.frame-8)
		a.moveSP(opAddImm)
		a.word(opRet)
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
		a.set(scratch, mach.Const(s.Exit.Address()))
		a.jump(always, a.park)
	}
	woken := a.newLabel()
	a.bind(a.park)
	a.findContext()
	a.store(scratch, context, mach.ExitAt)
	a.saveAll(registers.All())
	a.storeLabel(mach.ResumeAt, woken)
	a.bind(a.leave)
	a.toGo()
	a.bind(woken)
	a.wake(registers.All())
	a.jumpThrough(mach.TargetAt)
}

func (a *assembler) helper(in *mach.Instr) {
	resume := a.newLabel()
	a.findContext()
	a.saveAll(in.Save)
	for i, arg := range in.Args {
		a.store(a.inRegister(arg, scratch), context, mach.ArgAt(int64(i)))
	}
	a.store(a.inRegister(mach.Const(in.Exit.Address()), scratch), context, mach.ExitAt)
	a.storeLabel(mach.ResumeAt, resume)
	a.jump(always, a.leave)
	a.bind(resume)
	a.wake(in.Restore)
	if in.Dst.Kind == mach.InRegister {
		a.load(in.Dst.Reg(), context, mach.ResultAt)
	}
}

func (a *assembler) findContext() {
	mask, _ := logicalImm(-mach.RegionSize)
	a.op(opAddImm, context, sp, 0)
	a.op(opAndImm|mask, context, context, 0)
}

func (a *assembler) storeLabel(field int64, label int) {
	a.refer(opAddr|uint32(scratch), label)
	a.store(scratch, context, field)
}

func (a *assembler) jumpThrough(field int64) {
	a.load(scratch, context, field)
	a.op(opJumpReg, 0, scratch, 0)
}

func (a *assembler) saveAll(regs []mach.Reg) {
	for _, r := range regs {
		a.store(r, context, mach.RegAt(r))
	}
}

func (a *assembler) swapStacks(saveAt, loadAt int64) {
	a.op(opAddImm, scratch, sp, 0)
	a.store(scratch, context, saveAt)
	a.load(scratch, context, loadAt)
	a.op(opAddImm, sp, scratch, 0)
}

func (a *assembler) toGo() {
	a.store(fuel, context, mach.FuelAt)
	a.swapStacks(mach.SPAt, mach.GoSPAt)
	a.jumpThrough(mach.GoPCAt)
}

// wake comes back from Go, whose stack may have moved since last time.
func (a *assembler) wake(regs []mach.Reg) {
	a.swapStacks(mach.GoSPAt, mach.SPAt)
	a.load(fuel, context, mach.FuelAt)
	a.load(heapBase, context, mach.HeapBaseAt)
	for _, r := range regs {
		a.load(r, context, mach.RegAt(r))
	}
}
