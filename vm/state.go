package vm

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/interp"
)

// A stateWriter takes a task's state: to encode it, or to hash it.
type stateWriter interface {
	Uint(n uint64)
	Value(t bytecode.TypeID, word uint64)
}

// A stateReader gives what a stateWriter took, and verifies it.
type stateReader interface {
	Uint() uint64
	Index(n int, what string) int
	Take(n uint64) []byte
	Value(t bytecode.TypeID) uint64
	Fail(err error)
	Failed() bool
	Finish() error
}

// How a task stands at its instruction.
const (
	standsBefore = iota
	standsWaiting
	standsInside // the steps that it has taken for it follow
	stances
)

// describe gives w all that the program could observe of its own state.
func (t *Task) describe(w stateWriter) { t.describeFor(w, t.prog) }

func (t *Task) describeFor(w stateWriter, reader *Program) {
	h := t.heap
	switch {
	case t.status == Waiting || t.status == Failing && t.failure.waits:
		w.Uint(standsWaiting)
	case t.paid > 0:
		w.Uint(standsInside)
		w.Uint(t.paid)
	default:
		w.Uint(standsBefore)
	}
	for i := range uint64(4) {
		w.Uint(h.Load(heap.RandomAt + 8*i))
	}
	t.describeGlobals(w, reader, nil)
	w.Uint(uint64(t.state.Depth))
	for f := range t.frames {
		w.Uint(uint64(f.id))
		w.Uint(uint64(f.pc))
		for _, r := range f.live {
			w.Value(f.fn.Regs[r], f.regs[r])
		}
	}
}

// describeGlobals gives the top-level variables. If only is not nil, those that
// it does not mark are given as unset.
func (t *Task) describeGlobals(w stateWriter, reader *Program, only []bool) {
	globals := reader.code.Globals
	if reader.code.Grows() {
		w.Uint(uint64(len(globals)))
	}
	for g, global := range globals {
		set := t.heap.Load(heap.GlobalSetAt(g)) != 0 && (only == nil || only[g])
		if w.Uint(boolWord(set)); set {
			w.Value(global.Type, t.heap.Load(heap.GlobalAt(g)))
		}
	}
}

// StateHash returns, in hex, a digest of the stack, heap, position and random
// state of a task that has not ended. It is the same on every CPU and engine.
func (t *Task) StateHash() string {
	if t.ended() != nil {
		return ""
	}
	digest := t.heap.NewDigest()
	t.describe(digest)
	sum := digest.Sum()
	return hex.EncodeToString(sum[:])
}

// AppendState appends the state of a task that has not ended, without its
// program, in the form that docs/state.md describes. The task can run on.
func (t *Task) AppendState(out []byte) ([]byte, error) { return t.AppendStateFor(out, t.prog) }

// AppendStateFor is [Task.AppendState] for the task's program or one that it extends, without the
// variables that were added since. That program refuses the state if it holds a function or a type that was.
func (t *Task) AppendStateFor(out []byte, earlier *Program) ([]byte, error) {
	if err := t.ended(); err != nil {
		return out, err
	}
	e := t.heap.NewEncoder(out)
	e.Uint(t.savedSteps())
	e.Uint(uint64(len(t.note)))
	e.Out = append(e.Out, t.note...)
	t.describeFor(e, earlier)
	return e.Finish(), nil
}

// Restore makes a task from what [Task.AppendState] gave for this program, or from a state that
// is followed by its image's heap or its tables. It trusts none of it. A state that is over opts.Memory gives an *[Error].
func (p *Program) Restore(state []byte, opts Options) (*Task, error) {
	return p.RestoreFrom(p, state, opts)
}

// RestoreFrom is [Program.Restore] for a state of this program or of one that it extends.
func (p *Program) RestoreFrom(earlier *Program, state []byte, opts Options) (*Task, error) {
	if bytes.HasPrefix(state, []byte(imageMark)) {
		return p.restoreWholeImage(earlier, state, opts)
	}
	if HasTables(state) {
		return p.restoreWholeTables(earlier, state, opts)
	}
	t := p.emptyTask(opts)
	if err := t.restore(t.heap.NewDecoder(state), earlier); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Task) restore(d stateReader, writer *Program) (err error) {
	defer t.recoverMemory(&err)
	h := t.heap
	t.steps = d.Uint()
	t.note = bytes.Clone(d.Take(d.Uint()))
	stance := d.Index(stances, "status")
	if stance == standsInside {
		t.long, t.paid = new(longInstr), d.Uint()
	}
	for i := range uint64(4) {
		h.Store(heap.RandomAt+8*i, d.Uint())
	}
	globals := writer.code.Globals
	if writer.code.Grows() {
		globals = globals[:d.Index(len(globals)+1, "count of variables")]
	}
	for g, global := range globals {
		if d.Index(2, "flag") == 1 {
			h.Store(heap.GlobalAt(g), d.Value(global.Type))
			h.Store(heap.GlobalSetAt(g), 1)
		}
	}
	t.restoreFrames(d)
	if stance == standsInside && (t.paid == 0 || t.paid > t.steps || !d.Failed() && !canBeLong(t.site())) {
		d.Fail(errors.New("it stands inside an instruction that it cannot have begun"))
	}
	if stance == standsWaiting {
		if t.status = Waiting; t.site().Op != bytecode.CallGo {
			d.Fail(errors.New("it waits outside a Go function"))
		}
	}
	if err := d.Finish(); err != nil {
		return fmt.Errorf("invalid task state: %w", err)
	}
	if h.Used()+t.StackBytes() > h.Limit { // An image has garbage too.
		t.collect((*heap.Heap).Collect)
	}
	h.Pace(t.StackBytes())
	return nil
}

func (t *Task) restoreFrames(d stateReader) {
	p, cache := t.prog, liveCache{}
	top := d.Index(MaxDepth, "call depth")
	for depth := 0; depth <= top && !d.Failed(); depth++ {
		id := d.Index(len(p.code.Funcs), "function")
		f := p.code.Funcs[id]
		if depth == 0 {
			if clear(t.state.Regs); len(t.state.Regs) < len(f.Regs)+interp.SpareRegs {
				t.state.Regs = make([]uint64, len(f.Regs)+interp.SpareRegs)
			}
		} else if s := t.site(); s.Op == bytecode.Call && int(s.Imm) == id || s.Op == bytecode.CallClosure && s.arg == f.Type {
			t.push(id)
		} else {
			d.Fail(fmt.Errorf("frame %d is not of the function that its caller calls", depth))
			return
		}
		t.state.PC = p.image.Funcs[id].Start + uint32(d.Index(len(f.Code), "position"))
		if depth < top && t.site().Op.Info().Flags&bytecode.Calls == 0 {
			d.Fail(fmt.Errorf("frame %d does not stand at a call", depth))
			return
		}
		for _, r := range p.liveAt(cache, t.state.PC, depth == top) {
			t.regs()[r] = d.Value(f.Regs[r])
		}
	}
}
