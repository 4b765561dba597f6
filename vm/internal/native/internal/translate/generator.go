package translate

import (
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// A generator's function begins by reading the number of the yield at which it stopped, and tests that at each
// statement until it has found its place. It is translated once for each number, so that all those tests fold away.
//
// Nothing here trusts the bytecode to have that shape. Whatever is taken to be a constant has been compared with it.

// maxVersioned bounds the instructions in all the versions of one function.
const maxVersioned = 2000

// A resumption says how a generator's function finds its place.
type resumption struct {
	sought  bytecode.Reg // It is 0 once the place is found.
	numbers []int64      // All that it may begin as, the likeliest first.
}

// resumptionOf returns nil for any other function, and for one that is too large.
func (p *Program) resumptionOf(id int) *resumption {
	const unstarted, finished = 0, -1
	f := p.Funcs[id]
	first := &f.Code[0]
	if !strings.HasPrefix(f.Name, "<generator ") || first.Op != bytecode.FieldGet || f.Regs[first.Dst] != bytecode.Int {
		return nil
	}
	r := &resumption{sought: first.Dst}
	for i := range f.Code {
		in := &f.Code[i]
		if in.Op == bytecode.ConstInt && in.Dst == r.sought && in.Imm > 0 && !slices.Contains(r.numbers, in.Imm) {
			r.numbers = append(r.numbers, in.Imm)
		}
		if len(r.numbers) > maxVersioned/len(f.Code) {
			return nil
		}
	}
	loops := p.loopsOf(id)
	copies := 1 + len(r.numbers)*(1+loops.nesting(0, len(f.Code)-1))
	if _, startsWithLoop := loops.ends[0]; startsWithLoop || copies*len(f.Code) > maxVersioned {
		return nil
	}
	slices.Reverse(r.numbers) // A generator expression stops at its first only once.
	r.numbers = append(r.numbers, unstarted, finished)
	return r
}

// body translates the whole of the current frame's function.
func (t *translator) body() {
	last := len(t.fn.Code) - 1
	t.resumption = t.resumptionOf(t.id)
	if t.resumption == nil {
		t.run(0, last)
		return
	}
	t.run(0, 0)
	entry, sought := t.regs, t.resumption.sought
	if !t.Reachable() {
		return
	}
	for _, number := range t.resumption.numbers {
		other := &ssa.Join{Cold: number < 0}
		t.JumpIf(is(ssa.Ne, entry[sought], t.Int(number)), other)
		t.regs, t.loopEnds = slices.Clone(entry), nil
		t.regs[sought] = t.Int(number)
		t.run(1, last)
		t.Place(other, 0)
	}
	t.regs = entry
	t.moveTo(1)
	t.leave()
}

// sought returns the number of the yield that is being sought at the current instruction, if that is known.
func (t *translator) sought() (number int64, known bool) {
	if t.resumption == nil || !slices.Contains(t.live.Before(t.pc), t.resumption.sought) {
		return 0, false
	}
	v := t.regs[t.resumption.sought]
	return v.Imm, v.Op == ssa.Const
}

// finishPass translates the pass of a loop in which a generator goes on, and comes back to the loop's header.
func (t *translator) finishPass(end int) {
	start, outer, again := t.pc, slices.Clone(t.loopEnds), &ssa.Join{}
	t.headers[start], t.loopEnds = header{again: again}, append(t.loopEnds, end)
	t.translateOne()
	t.run(start+1, end)
	t.joins[start], t.loopEnds = again, outer
	t.arrive(start)
}

// takeItem translates, on one way back from a generator, the instructions with which its caller takes the item. The item
// then comes straight from the yield, before the ways meet and forget it. It returns the pc of what is left.
func (t *translator) takeItem(pc int) int {
	const most = 12
	for end := pc + most; pc < end && t.Reachable() && !t.isHeader(pc) && !t.isTrap(pc); pc++ {
		op := t.fn.Code[pc].Op
		if !slices.Contains(taking, op) {
			break
		}
		t.moveTo(pc)
		t.translateOne()
		if op == bytecode.ListPop {
			return pc + 1
		}
	}
	return pc
}

var taking = []bytecode.Op{bytecode.Len, bytecode.ConstInt, bytecode.LtInt, bytecode.EqInt, bytecode.JumpUnless, bytecode.ListPop}

// isYield reports whether the current instruction, a push, hands over a generator's item.
func (t *translator) isYield() bool { return t.resumption != nil && t.in.Args[0] == 0 }
