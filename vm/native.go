package vm

import (
	"sync"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/native"
)

const (
	// patience is how often the interpreter reaches a loop or a function before
	// that is compiled. A short script compiles nothing.
	patience = 100
	// detour is how long the interpreter runs unwatched in code that cannot be compiled.
	detour = 64
)

// HasNative reports whether this machine runs native code: it has a back end
// for the CPU, and the system allows executable memory.
func HasNative() bool { return native.Available() }

// A tier is a program's native code, once a task has wanted any.
type tier struct {
	once   sync.Once
	engine *native.Engine
}

func (p *Program) nativeEngine() *native.Engine {
	p.tier.once.Do(func() {
		if !native.Available() {
			return
		}
		imports := make([]native.Import, len(p.bound))
		for i, f := range p.bound {
			imports[i] = native.Import{Pure: f.Pure, Unary: f.unary, Binary: f.binary}
			if f.Library {
				imports[i].LibraryName = f.Name
			}
		}
		p.tier.engine = native.NewEngine(p.layout, imports, p.traps)
	})
	return p.tier.engine
}

// runNative runs native code, if there is any for the loop or the function that
// the task has just reached by way of from. It returns the steps that the
// interpreter may then take before it offers the task again.
func (t *Task) runNative(from *site, closure uint64) uint64 {
	engine, wait := t.prog.nativeEngine(), int32(patience)
	if engine == nil {
		return slice
	}
	if t.opts.Engine == EngineEager {
		wait = 0
	}
	_, id, pc := t.prog.locate(t.state.PC)
	if from.Op == bytecode.CallClosure {
		engine.NoteCallee(t.state.Calls[t.state.Depth-1], id)
	}
	code, depth := engine.Find(id, pc, from.Op != bytecode.Loop, wait, t.heap), MaxDepth-t.Depth()
	switch {
	case code == native.Declined:
		return detour
	case code == nil || depth < native.MinDepth:
		return 0
	case !t.hasConstants:
		// Native code takes every str constant to be there.
		for i := range t.prog.code.Strs {
			t.heap.Constant(i)
		}
		t.hasConstants = true
		t.collectIfDue()
		return 0
	}
	t.granted = int64(t.fuel())
	start := native.Start{Code: code, Closure: closure, Regs: t.regs(), Heap: t.heap.Base(), Fuel: t.granted, Depth: depth}
	t.rebuilding = true // Run lets no other panic out.
	stop := engine.Run((*nativeTask)(t), &start)
	t.rebuilding = false
	t.spend(stop.Fuel)
	if stop.Panic != nil {
		t.call.failed(stop.Panic)
	}
	switch stop.Ending {
	case native.Returned:
		t.leave(stop.Result)
	case native.Operated:
		t.finish(t.site(), stop.Result)
	case native.Left: // Rebuilding may have allocated.
		t.collectIfDue()
	}
	return 0
}

// spend counts the steps that native code has taken since it was granted fuel.
func (t *Task) spend(left int64) {
	t.steps += uint64(t.granted - left)
	t.nativeSteps += uint64(t.granted - left)
}

// nativeTask is a Task as native code sees it.
type nativeTask Task

func (n *nativeTask) Operate(site uint32, args []uint64) (uint64, bool) {
	t := (*Task)(n)
	s, result := &t.prog.sites[site], uint64(0)
	base := t.heap.Base()
	t.startMeter(s)
	if s.Op == bytecode.CallGo {
		t.call.begin(s, args)
		s.goFunc.Call(&t.call)
		result = t.call.end()
	} else {
		result = t.operate(s, args)
	}
	// Call.MakeRoom can move the heap before any collection is due.
	hasMoved := t.heap.Base() != base
	return result, t.thrown == nil && t.status == Paused && !hasMoved && !t.heap.CollectionDue() && !t.interrupted.Load()
}

func (n *nativeTask) Refuel(left int64) int64 {
	t := (*Task)(n)
	t.spend(left)
	t.granted = int64(t.fuel())
	return t.granted
}

func (n *nativeTask) Rebuild(fn, pc int, push bool) []uint64 {
	t := (*Task)(n)
	if push {
		t.push(fn)
	}
	t.state.PC = t.prog.image.Funcs[fn].Start + uint32(pc)
	return t.regs()
}

func (n *nativeTask) NewObject(header uint64, fields []uint64) uint64 {
	return n.heap.NewObject(header, fields...)
}
