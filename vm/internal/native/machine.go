package native

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
	"github.com/godwit-vm/godwit/vm/internal/pages"
)

// A Task is what native code needs of the task that it runs.
type Task interface {
	// Operate carries out an instruction. Unless ok, native code stops, and
	// leaves the task to finish that instruction. It must not be ok if the heap
	// has moved.
	Operate(site uint32, args []uint64) (result uint64, ok bool)
	// Refuel is told the fuel that is left, and returns what there is now.
	Refuel(left int64) int64
	// Rebuild sets the position of the top frame, which it first pushes if asked
	// to, and returns its registers.
	Rebuild(fn, pc int, push bool) []uint64
	// NewObject allocates an object that native code has kept in registers. It must not collect.
	NewObject(header uint64, fields []uint64) uint64
}

// A Start is all that running some code takes.
type Start struct {
	Code    *Code
	Closure uint64   // by which the function was called
	Regs    []uint64 // of the top frame
	Heap    unsafe.Pointer
	Fuel    int64
	Depth   int // how many more frames there may be: at least MinDepth
}

// MinDepth is the least room for frames that native code needs. The last few
// calls before the limit are left to the interpreter, which counts them exactly.
const MinDepth = 4 * mach.MaxInlined

// An Ending says why native code stopped.
type Ending uint8

// The endings.
const (
	Returned Ending = iota // the top frame is to return the result
	Operated               // the top frame stands at an instruction that has given the result
	Left                   // the top frame stands at an instruction that is still to do
)

// A machine is a stack for native code. A task holds one only while it runs.
type machine struct {
	ctx   *mach.Context
	words []uint64 // the whole region
	task  Task
	found []nativeFrame
	made  map[int]uint64 // the virtual objects of the native frame that is being rebuilt
}

type nativeFrame struct {
	exit *mach.Exit
	sp   int // in words
}

var machines = sync.Pool{New: func() any {
	mem, err := pages.Map(2 * mach.RegionSize) // only what is touched costs anything
	if err != nil {
		return nil
	}
	region := unsafe.Pointer(&mem[-uintptr(unsafe.Pointer(&mem[0]))%mach.RegionSize])
	m := &machine{ctx: (*mach.Context)(region), words: unsafe.Slice((*uint64)(region), mach.RegionSize/8), made: map[int]uint64{}}
	runtime.AddCleanup(m, pages.Unmap, mem)
	return m
}}

// A Stop is how native code stopped.
type Stop struct {
	Ending Ending
	Result uint64
	Fuel   int64 // that is left
	Panic  any   // of the instruction that was being Operated
}

// Run runs native code until it stops.
func (e *Engine) Run(task Task, s *Start) Stop {
	m, ok := machines.Get().(*machine)
	if !ok {
		return Stop{Ending: Left, Fuel: s.Fuel}
	}
	ctx := m.ctx
	m.task = task
	for i, loc := range s.Code.params {
		word := s.Closure
		if i > 0 {
			word = s.Regs[s.Code.regs[i-1]]
		}
		*m.at(loc, 0) = word
	}
	// The stack starts so near its floor that it is full before the call depth
	// can be, and so calls need no count.
	top := min(mach.StackFloor+(s.Depth-MinDepth)*mach.BytesPerCall, mach.RegionSize-16)
	ctx.SP, ctx.Target = uint64(uintptr(unsafe.Pointer(ctx)))+uint64(top), s.Code.address
	ctx.HeapBase, ctx.Fuel = uint64(uintptr(s.Heap)), s.Fuel

	stop := Stop{Ending: Returned, Panic: m.run()}
	stop.Result, stop.Fuel = *m.at(s.Code.result, 0), ctx.Fuel
	if exit := m.exit(); exit != nil {
		if stop.Ending, stop.Result, stop.Fuel = Left, ctx.Result, ctx.Fuel+exit.Refund; exit.Op == ssa.Helper {
			stop.Ending = Operated
		}
		e.rebuild(m, top/8)
		if exit.Bet.Kind != ssa.NoBet {
			e.lose(exit)
		}
	}
	m.task = nil
	machines.Put(m)
	runtime.KeepAlive(e)
	return stop
}

// run catches a panic here, once, so that no call of Go need be ready for one.
// It leaves the native stack as it was.
func (m *machine) run() (cause any) {
	defer func() { cause = recover() }()
	enter(m, m.ctx, uintptr(gate()))
	return nil
}

func (m *machine) exit() *mach.Exit { return *(**mach.Exit)(unsafe.Pointer(&m.ctx.Exit)) }

// serve is called from enter each time that native code comes to Go. It returns
// the address at which to go on, or 0 to stop. Go's scheduler and collector can
// take the goroutine here, as at any call.
func serve(m *machine) uintptr {
	ctx, exit, ok := m.ctx, m.exit(), false
	switch {
	case exit == nil:
	case exit.Unary != nil:
		ctx.Result, ok = math.Float64bits(exit.Unary(math.Float64frombits(ctx.Args[0]))), true
	case exit.Binary != nil:
		ctx.Result, ok = math.Float64bits(exit.Binary(math.Float64frombits(ctx.Args[0]), math.Float64frombits(ctx.Args[1]))), true
	case exit.Op == ssa.Helper:
		ctx.Result, ok = m.task.Operate(exit.Site, ctx.Args[:exit.Args])
	case exit.Op == ssa.Step:
		ctx.Fuel = m.task.Refuel(ctx.Fuel+exit.Refund) - exit.Refund
		ok = ctx.Fuel >= 0
	}
	if !ok {
		return 0
	}
	return uintptr(ctx.Resume)
}

var _ = serve // only assembly calls it

func (m *machine) at(loc mach.Loc, sp int) *uint64 {
	switch loc.Kind {
	case mach.InRegister:
		return &m.ctx.Regs[loc.N]
	case mach.InArgs:
		return &m.ctx.Args[loc.N]
	}
	return &m.words[sp+int(loc.N)]
}

// rebuild turns the native frames, which lie below word top, into the task's.
func (e *Engine) rebuild(m *machine, top int) {
	f := nativeFrame{m.exit(), int(m.ctx.SP % mach.RegionSize / 8)}
	m.found = append(m.found[:0], f)
	returnsTo := uint64(0)
	e.mu.RLock()
	for f.sp += f.exit.FrameSize / 8; f.sp < top; f.sp += f.exit.FrameSize / 8 {
		if m.words[f.sp-1] != returnsTo { // a recursion repeats itself
			returnsTo = m.words[f.sp-1]
			f.exit = e.returns[returnsTo]
		}
		m.found = append(m.found, f)
	}
	e.mu.RUnlock()

	push := false
	for _, f := range slices.Backward(m.found) {
		clear(m.made)
		for _, frame := range f.exit.Frames {
			regs := m.task.Rebuild(frame.Func, frame.PC, push)
			for i, r := range frame.Regs {
				regs[r] = m.word(frame.Locs[i], f.sp)
			}
			for _, v := range frame.Virtuals {
				if r := frame.Regs[v.Index]; regs[r] == ssa.Unmade {
					regs[r] = m.materialise(v, frame.Locs, f.sp)
				}
			}
			push = true
		}
	}
}

func (m *machine) word(loc mach.Loc, sp int) uint64 {
	if loc.IsConst() {
		return uint64(loc.N)
	}
	return *m.at(loc, sp)
}

func (m *machine) materialise(v ssa.Virtual, locs []mach.Loc, sp int) uint64 {
	if m.made[v.Identity] == 0 {
		words := make([]uint64, v.Words)
		for i := range words {
			words[i] = m.word(locs[v.First+i], sp)
		}
		m.made[v.Identity] = m.task.NewObject(words[0], words[1:])
	}
	return m.made[v.Identity]
}
