// Package native is the native tier: it compiles hot bytecode to machine code,
// and runs it.
//
// Native code works on the task's own heap, and keeps its frames on a machine
// stack only while it runs. Whenever it stops for more than a moment, those
// frames become bytecode frames again, so nothing else in the VM knows of them.
// The interpreter then goes on to the next call or loop, each of which is a way
// back in.
package native

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/regalloc"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/translate"
)

// After this many lost bets, an entry is compiled with none that hoists a check.
const maxLosses = 8

// An Engine holds one program's native code. Its tasks may share it, at once.
type Engine struct {
	layout  *heap.Layout
	imports []Import
	traps   bytecode.Traps
	starts  []uint32        // the number of each function's first instruction
	calls   []door          // by function
	loops   []door          // by the number of the header's instruction
	callees []atomic.Int32  // by the number of a call of a closure: its function plus one, or 0, or several
	entries []atomic.Uint64 // by function: the address that native calls use, or 0

	mu      sync.RWMutex
	program *translate.Program
	memory  *codeMemory
	codes   []*Code
	returns map[uint64]*mach.Exit // by return address
	lost    map[ssa.Bet]bool
}

// A door is a place where the interpreter can hand over.
type door struct {
	code   atomic.Pointer[Code]
	knocks atomic.Int32
	losses int32
}

// Code is the machine code for one way into a function.
type Code struct {
	address uint64
	entry   translate.Entry
	regs    []bytecode.Reg
	params  []mach.Loc
	result  mach.Loc
	exits   []*mach.Exit // the code holds their addresses
}

// Declined stands for code that is better interpreted.
var Declined = new(Code)

// An Import is what native code can use of a Go function. It calls Unary or
// Binary directly, if one is set.
type Import struct {
	Pure        bool
	LibraryName string // empty unless it is the library's own function of that name
	Unary       func(float64) float64
	Binary      func(x, y float64) float64
}

// NewEngine returns an engine for a program, where [Available]. It numbers the
// instructions through all the functions in order.
func NewEngine(layout *heap.Layout, imports []Import, traps bytecode.Traps) *Engine {
	funcs, total := layout.Program.Funcs, 0
	e := &Engine{layout: layout, imports: imports, traps: traps, calls: make([]door, len(funcs)), entries: make([]atomic.Uint64, len(funcs))}
	for _, f := range funcs {
		e.starts, total = append(e.starts, uint32(total)), total+len(f.Code)
	}
	e.loops, e.callees = make([]door, total), make([]atomic.Int32, total)
	return e
}

func (e *Engine) door(entry translate.Entry) *door {
	if entry.Called {
		return &e.calls[entry.Func]
	}
	return &e.loops[int(e.starts[entry.Func])+entry.PC]
}

// Find returns the code for the start of a function that has been called, or
// else for the header of one of its loops. It gives nil the first patience
// times that it is asked, and then compiles. Sample is the heap of the task
// that asks.
func (e *Engine) Find(fn, pc int, called bool, patience int32, sample *heap.Heap) *Code {
	entry := translate.Entry{Func: fn, PC: pc, Called: called}
	d := e.door(entry)
	if code := d.code.Load(); code != nil || d.knocks.Add(1) <= patience {
		return code
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if d.code.Load() == nil {
		code := e.compile(entry, sample, d.losses)
		if d.code.Store(code); called {
			e.entries[fn].Store(code.address)
		}
	}
	return d.code.Load()
}

func (e *Engine) compile(entry translate.Entry, sample *heap.Heap, losses int32) *Code {
	if e.program == nil {
		e.program = translate.NewProgram(e.layout, uint64(uintptr(unsafe.Pointer(&e.entries[0]))), profile{e}, e.traps)
		e.memory, e.returns, e.lost = new(codeMemory), map[uint64]*mach.Exit{}, map[ssa.Bet]bool{}
		runtime.AddCleanup(e, (*codeMemory).release, e.memory)
	}
	trusted := func(bet ssa.Bet) bool { return !e.lost[bet] && (losses < maxLosses || bet.Kind == ssa.BetUsual) }
	source := e.program.Translate(entry, sample, trusted)
	if source == nil {
		return Declined
	}
	source.Graph.Optimise(trusted)
	p, regs := e.layout.Program, backend.Registers()
	code := &Code{
		entry: entry, regs: source.Regs, params: regs.Params(source.Floats),
		result: regs.Result(p.Signature(p.Funcs[entry.Func]).Result() == bytecode.Float),
	}
	f := regalloc.Allocate(source.Graph, regs, code.params)
	if f == nil {
		return Declined
	}
	if code.address = e.memory.install(backend.Assemble(f)); code.address == 0 {
		return Declined
	}
	code.exits = f.Exits
	for _, exit := range f.Exits {
		at := exit.Frames[len(exit.Frames)-1]
		exit.Owner, exit.Site = len(e.codes), e.starts[at.Func]+uint32(at.PC)
		if in := &p.Funcs[at.Func].Code[at.PC]; exit.Op == ssa.Helper && in.Op == bytecode.CallGo {
			exit.Unary, exit.Binary = e.imports[in.Imm].Unary, e.imports[in.Imm].Binary
		}
		if exit.Op == ssa.Call {
			e.returns[code.address+uint64(exit.ReturnOffset)] = exit
		}
	}
	e.codes = append(e.codes, code)
	return code
}

// lose retires the code that made a bet. It stays in memory, since another task
// may be running it.
func (e *Engine) lose(exit *mach.Exit) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lost[exit.Bet] = true
	code := e.codes[exit.Owner]
	if d := e.door(code.entry); d.code.CompareAndSwap(code, nil) {
		if d.losses++; code.entry.Called {
			e.entries[code.entry.Func].Store(0)
		}
	}
}
