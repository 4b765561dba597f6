package vm

import (
	"fmt"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/interp"
	"github.com/godwit-vm/godwit/vm/internal/native"
)

// slice is the most steps that an engine takes without looking for an
// interrupt. Native code also keeps Go's scheduler and collector waiting for
// that long.
const slice = 1 << 15

// run goes on until the task ends, waits, is out of steps or is interrupted.
func (t *Task) run() {
	defer t.recoverMemory(nil)
	for t.long == nil || t.runLong() {
		t.drive()
		if t.long == nil {
			break
		}
	}
	if t.status == Paused && t.steps < t.stopAt {
		t.interrupted.Store(false)
	}
}

// drive drives the engines. Each does what it does well, and stops before any
// other instruction, which is then carried out here. It returns early at one that is long.
func (t *Task) drive() {
	defer func() {
		switch cause := recover(); cause.(type) {
		case nil:
		case abandoned:
			t.markLong()
		default:
			panic(cause)
		}
	}()
	// With a native tier, the interpreter stops at each safe point, to be
	// counted there. So it needs no counters of its own.
	stepping := t.watched && t.watch.single
	tiered := t.opts.Engine != EngineInterp && native.Supported() && !stepping
	allowance := uint64(slice)
	if tiered {
		allowance = 0
	}
	for t.status == Paused {
		if !t.watched {
			fuel := min(allowance, t.fuel())
			t.state.Heap, t.state.Fuel = t.heap.Base(), int(fuel)
			interp.Run(&t.state)
			t.steps += fuel - uint64(t.state.Fuel)
		} else if !t.interpretWatched(allowance) {
			return
		}

		s := t.site()
		if s.safePoint {
			if t.fuel() == 0 {
				return
			}
			t.steps++
		}
		entry, closure := false, uint64(0)
		switch s.Op {
		case bytecode.Loop:
			t.state.PC, entry = t.prog.image.Funcs[s.fn].Start+uint32(s.Imm), true
		case bytecode.Call:
			entry = t.enter(s)
		case bytecode.CallClosure:
			closure = t.regs()[s.Args[0]]
			entry = t.enter(s)
		case bytecode.Return:
			var result uint64
			if len(s.Args) > 0 {
				result = t.regs()[s.Args[0]]
			}
			t.leave(result)
		case bytecode.Throw:
			e := t.regs()[s.Args[0]]
			if !t.stopsBefore(func() Error { return t.readError(e) }) {
				t.raise(e)
			}
		default:
			t.startMeter(s)
			t.finish(s, t.operate(s, t.readArgs(s)))
		}
		if entry && tiered {
			allowance = t.runNative(s, closure)
		}
	}
}

// fuel returns the steps that the task may take before it looks again.
func (t *Task) fuel() uint64 {
	if t.interrupted.Load() {
		return 0
	}
	return min(t.stopAt-t.steps, slice)
}

func (t *Task) site() *site { return &t.prog.sites[t.state.PC] }

func (t *Task) regs() []uint64 { return t.state.Regs[t.state.Base:] }

func (t *Task) readArgs(s *site) []uint64 {
	args, regs := t.args[:0], t.regs()
	for _, r := range s.Args {
		args = append(args, regs[r])
	}
	t.args = args
	return args
}

// finish completes the current instruction, which has been operated.
func (t *Task) finish(s *site, result uint64) {
	switch {
	case t.thrown != nil:
		t.raiseThrown()
	case t.status == Paused:
		if s.writes {
			t.regs()[s.Dst] = result
		}
		t.state.PC++
		t.collectIfDue()
	}
}

// enter makes the current instruction's call, and reports whether it could.
func (t *Task) enter(s *site) bool {
	if t.state.Depth+1 >= MaxDepth {
		t.throw("stack", "calls are nested %d deep: look for a recursion that never ends", MaxDepth)
		t.raiseThrown()
		return false
	}
	args, id := t.readArgs(s), int(s.Imm)
	if s.Op == bytecode.CallClosure {
		closure := args[0]
		id = int(t.heap.Aux(closure))
		for i := range t.prog.code.Funcs[id].Captures {
			args = append(args, t.heap.Field(closure, i))
		}
		t.args, args = args, args[1:]
	}
	t.push(id)
	copy(t.regs(), args)
	return true
}

// push puts a frame for a function on the stack, above one that stands at a call.
func (t *Task) push(id int) {
	st, callee := &t.state, t.prog.image.Funcs[id]
	base := st.Base + int(t.prog.image.Funcs[t.site().fn].Size)
	if need := base + int(callee.Size) + interp.SpareRegs; need > len(st.Regs) {
		t.heap.Afford(uint64(need), 8)
		st.Regs = append(make([]uint64, 0, need+need/2), st.Regs...)[:need+need/2]
	}
	if st.Depth == len(st.Calls) {
		room := min(2*st.Depth+8, MaxDepth-1)
		st.Calls = append(make([]uint32, 0, room), st.Calls...)[:room]
	}
	st.Calls[st.Depth] = st.PC
	st.Depth++
	st.PC, st.Base = callee.Start, base
}

// pop drops the top frame, so that its caller stands at the call.
func (t *Task) pop() {
	st := &t.state
	st.Depth--
	st.PC = st.Calls[st.Depth]
	st.Base -= int(t.prog.image.Funcs[t.site().fn].Size)
}

// leave returns from the top frame.
func (t *Task) leave(result uint64) {
	if t.state.Depth == 0 {
		f, _, _ := t.prog.locate(t.state.PC)
		t.status, t.result = Done, heap.Value{Type: t.prog.code.Signature(f).Result(), Word: result}
		return
	}
	t.pop()
	t.finish(t.site(), result)
}

// throw makes the instruction under way fail. It returns a word only so that
// callers can return it.
func (t *Task) throw(kind, format string, args ...any) uint64 {
	t.thrown = &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
	return 0
}

// The fields of an error.
const (
	messageField = iota
	kindField
	traceField
)

func (t *Task) raiseThrown() {
	e := t.thrown
	if t.stopsBefore(func() Error { return *e }) {
		return
	}
	t.thrown, t.status = nil, Paused
	t.raise(t.heap.NewObject(heap.Header(bytecode.Error, 0), t.newStr(e.Message), t.newStr(e.Kind), t.newStr(e.Trace)))
}

// raise unwinds to the nearest handler, or ends the task.
func (t *Task) raise(e heap.Ref) {
	h := t.heap
	if h.Aux(h.Field(e, traceField)) == 0 {
		h.Store(e+heap.FieldAt(traceField), t.newStr(t.trace()))
	}
	for {
		f, id, pc := t.prog.locate(t.state.PC)
		if handler := f.HandlerAt(pc); handler != nil {
			t.regs()[handler.Reg] = e
			t.state.PC = t.prog.image.Funcs[id].Start + uint32(handler.Target)
			t.collectIfDue()
			return
		}
		if t.state.Depth == 0 {
			break
		}
		t.pop()
	}
	t.status, t.err = Failed, new(t.readError(e))
}

func (t *Task) readError(e heap.Ref) Error {
	field := func(i int) string { return string([]byte(t.heap.Str(t.heap.Field(e, i)))) }
	return Error{Kind: field(kindField), Message: field(messageField), Trace: field(traceField)}
}

// collectIfDue may run between any two instructions, since liveness is known
// at each. So straight-line code cannot pile up garbage past the limit.
func (t *Task) collectIfDue() {
	if t.heap.CollectionDue() {
		t.collect((*heap.Heap).CollectDue)
	}
}

func (t *Task) collect(how func(h *heap.Heap, roots []*heap.Ref, stack uint64)) {
	if t.pinned {
		t.heap.Pace(0)
		return
	}
	t.collections++
	how(t.heap, t.appendRoots(t.rootsAside()), t.StackBytes())
}

func (t *Task) appendRoots(roots []*heap.Ref) []*heap.Ref {
	for f := range t.frames {
		for _, r := range f.live {
			if f.fn.Regs[r].IsRef() {
				roots = append(roots, &f.regs[r])
			}
		}
	}
	return roots
}
