package vm

import (
	"fmt"
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// This file holds what one task gives another: a start in life, and messages.

// AppendChild appends the state, for [Program.Restore], of a new task that runs
// fn, a closure without parameters. The child has copies of the closure's
// captures and of the top-level variables that its code can reach. It is seeded
// with this task's next random number.
func (c *Call) AppendChild(out []byte, fn Value) []byte {
	return c.appendChild(c.task.heap.NewEncoder(out), fn)
}

func (c *Call) appendChild(e *heap.Encoder, fn Value) []byte {
	t, h := c.task, c.task.heap
	of := t.prog.code.Types.At(fn.typ)
	fn.expect(fn.task == t && of.Kind == bytecode.KindFunc && len(of.Params()) == 0, "a function without parameters")
	id := int(h.Aux(fn.word))
	start := t.prog.startOf(id)

	e.Uint(0) // steps
	e.Uint(0) // note
	e.Uint(0) // not waiting
	for _, word := range heap.RandomState(h.NextRandom()) {
		e.Uint(word)
	}
	t.describeGlobals(e, t.prog, start.globals)
	e.Uint(0) // one frame
	e.Uint(uint64(id))
	e.Uint(0)
	for _, r := range start.live {
		e.Value(t.prog.code.Funcs[id].Regs[r], h.Field(fn.word, int(r)))
	}
	return e.Finish()
}

// A start is what a task needs to begin in some function.
type start struct {
	globals []bool // those that it can read
	live    []bytecode.Reg
}

type starts struct {
	mu     sync.Mutex
	byFunc map[int]*start
	// closures holds, by type, the functions of which the program makes closures.
	closures map[bytecode.TypeID][]int
}

// startOf takes a call of a closure to reach every closure of that type, since
// one may come in a message.
func (p *Program) startOf(id int) *start {
	s := &p.starts
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byFunc == nil {
		s.byFunc, s.closures = map[int]*start{}, map[bytecode.TypeID][]int{}
		for i := range p.sites {
			if in := &p.sites[i]; in.Op == bytecode.Closure {
				of := p.code.Funcs[in.Imm].Type
				s.closures[of] = append(s.closures[of], int(in.Imm))
			}
		}
	}
	if s.byFunc[id] == nil {
		s.byFunc[id] = &start{p.globalsReached(id), p.code.Live[id].Before(0)}
	}
	return s.byFunc[id]
}

func (p *Program) globalsReached(root int) []bool {
	globals := make([]bool, len(p.code.Globals))
	p.visitReached(root, func(s *site) {
		if s.Op == bytecode.GlobalGet {
			globals[s.Imm] = true
		}
	})
	return globals
}

// visitReached visits each instruction that a call of root may lead to.
func (p *Program) visitReached(root int, visit func(*site)) {
	seen, called := map[int]bool{}, map[bytecode.TypeID]bool{}
	for todo := []int{root}; len(todo) > 0; {
		id := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; seen[id] {
			continue
		}
		seen[id] = true
		for _, s := range p.sites[p.image.Funcs[id].Start:][:len(p.code.Funcs[id].Code)] {
			switch visit(&s); {
			case s.Op == bytecode.Call || s.Op == bytecode.Closure:
				todo = append(todo, int(s.Imm))
			case s.Op == bytecode.CallClosure && !called[s.arg]:
				called[s.arg], todo = true, slices.Concat(todo, p.starts.closures[s.arg])
			}
		}
	}
}

// AppendMessage appends a deep copy of the value, which any task of the same
// program can read with [Call.ReadMessage].
func (v Value) AppendMessage(out []byte) []byte {
	if !v.typ.IsRef() {
		return heap.AppendSimple(out, heap.Value{Type: v.typ, Word: v.word})
	}
	v.expect(true, "of this task")
	e := v.task.heap.NewEncoder(out)
	e.AnyNaN = true
	e.Typed(heap.Value{Type: v.typ, Word: v.word})
	return e.Finish()
}

// ReadMessage makes in this task the value that a message holds. It trusts none of it.
func (c *Call) ReadMessage(message []byte) (Value, error) {
	d := c.task.heap.NewDecoder(message)
	v := d.Typed()
	if err := d.Finish(); err != nil {
		return Value{}, fmt.Errorf("invalid message: %w", err)
	}
	return c.task.value(v), nil
}

// NewHandle makes a value of a task type. Handles are equal if their ids are.
func (c *Call) NewHandle(t bytecode.TypeID, id string) Value {
	c.expectKind(t, bytecode.KindTask)
	return c.task.value(heap.Value{Type: t, Word: c.task.heap.NewObject(heap.Header(t, 0), c.task.newStr(id))})
}

// Handle returns the id in a value of a task type.
func (v Value) Handle() string {
	v.expect(v.kind() == bytecode.KindTask, "a task")
	return v.task.value(heap.Value{Type: bytecode.Str, Word: v.task.heap.Field(v.word, 0)}).Str()
}

// Rethrow makes the call throw another task's error, with its trace.
func (c *Call) Rethrow(e *Error) {
	c.Throw(e.Kind, "%s", e.Message)
	c.task.thrown.Trace = e.Trace
}
