package vm

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// A frame is one call, as the bytecode sees it.
type frame struct {
	fn     *bytecode.Func
	id, pc int
	regs   []uint64
	live   []bytecode.Reg
}

// liveCache spares a deep recursion from asking for the same liveness again.
type liveCache map[uint32][]bytecode.Reg

func (p *Program) liveAt(cache liveCache, at uint32, top bool) []bytecode.Reg {
	_, id, pc := p.locate(at)
	if top {
		return p.code.Live[id].Before(pc)
	}
	live, ok := cache[at]
	if !ok {
		live = p.code.Live[id].During(pc)
		cache[at] = live
	}
	return live
}

// frames loops over the stack, from the outermost call.
func (t *Task) frames(yield func(frame) bool) {
	cache, base := liveCache{}, 0
	for depth := 0; depth <= t.state.Depth; depth++ {
		at := t.pcAt(depth)
		f, id, pc := t.prog.locate(at)
		if !yield(frame{f, id, pc, t.state.Regs[base:], t.prog.liveAt(cache, at, depth == t.state.Depth)}) {
			return
		}
		base += len(f.Regs)
	}
}

func (t *Task) pcAt(depth int) uint32 {
	if depth == t.state.Depth {
		return t.state.PC
	}
	return t.state.Calls[depth]
}

// A Position is a place in the source.
type Position struct {
	Function string
	File     string
	Line     int
	Library  bool // it is in the prelude
}

// Depth returns the number of calls under way, the main function included.
func (t *Task) Depth() int { return t.state.Depth + 1 }

// Position says where a call stands. The innermost is 0, and its caller 1.
func (t *Task) Position(up int) Position {
	f, _, pc := t.prog.locate(t.pcAt(t.state.Depth - up))
	return Position{Function: f.Name, File: f.File, Line: int(f.Code[pc].Line), Library: f.Library}
}

// trace lists the calls under way. It leaves out the middle of a deep stack, so
// that a throw costs the same at any depth.
func (t *Task) trace() string {
	const inner, outer = 20, 5
	out := make([]byte, 0, 256)
	for up := 0; up < t.Depth(); up++ {
		if skip := t.Depth() - outer - up; up == inner && skip > 1 {
			out = append(strconv.AppendInt(append(out, "\n  ... "...), int64(skip), 10), " more calls"...)
			up += skip
		}
		if at := t.Position(up); !at.Library {
			for _, text := range [...]string{"\n  at ", at.Function, " (", at.File, ":"} {
				out = append(out, text...)
			}
			out = append(strconv.AppendInt(out, int64(at.Line), 10), ')')
		}
	}
	return string(out[min(1, len(out)):])
}

// A Frame is one call under way.
type Frame struct {
	Position
	Variables []Variable // those in scope that the state has
}

// A Variable has its value spelled as a literal, cut short if that is long.
type Variable struct {
	Name, Type, Value string
}

func (t *Task) variable(name string, v heap.Value) Variable {
	if cell := t.prog.code.Types.At(v.Type); cell.Kind == bytecode.KindCell {
		v = heap.Value{Type: cell.Elems[0], Word: t.heap.Field(v.Word, 0)}
	}
	return Variable{Name: name, Type: t.typeName(v.Type), Value: t.literal(v, 200)}
}

// Stack describes the calls under way, the innermost first.
func (t *Task) Stack() []Frame {
	if t.ended() != nil {
		return nil
	}
	var stack []Frame
	for f := range t.frames {
		described := Frame{Position: t.Position(t.state.Depth - len(stack))}
		for _, v := range f.fn.Vars {
			if _, live := slices.BinarySearch(f.live, v.Reg); live && !v.IsHidden() && v.Start <= f.pc && f.pc < v.End {
				described.Variables = append(described.Variables, t.variable(v.Name, heap.Value{Type: f.fn.Regs[v.Reg], Word: f.regs[v.Reg]}))
			}
		}
		stack = append(stack, described)
	}
	slices.Reverse(stack)
	return stack
}

// Globals describes the top-level variables that are set.
func (t *Task) Globals() []Variable {
	var globals []Variable
	for g, global := range t.prog.code.Globals {
		if t.heap.Load(heap.GlobalSetAt(g)) != 0 {
			globals = append(globals, t.variable(global.Name, heap.Value{Type: global.Type, Word: t.heap.Load(heap.GlobalAt(g))}))
		}
	}
	return globals
}

// Usage is the share of the heap that one type takes.
type Usage struct {
	Type           string
	Objects, Bytes uint64
}

// HeapUsage says what the live data is, the largest share first.
func (t *Task) HeapUsage() []Usage {
	if t.ended() != nil {
		return nil
	}
	digest := t.heap.NewDigest()
	t.describe(digest)
	digest.Sum()
	var usage []Usage
	for id, size := range digest.Sizes {
		usage = append(usage, Usage{Type: t.typeName(id), Objects: size.Objects, Bytes: size.Bytes})
	}
	slices.SortFunc(usage, func(a, b Usage) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Type, b.Type)) })
	return usage
}
