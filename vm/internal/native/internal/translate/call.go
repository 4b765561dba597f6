package translate

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// How much is inlined, in instructions.
const (
	inlineBudget      = 1200
	inlineAnywhere    = 40
	inlineInLoop      = 120
	inlineWithClosure = 250 // the callee's calls of it then become direct. Likewise a generator
)

type closure struct {
	fn       int
	captures []*ssa.Value
}

func (t *translator) newClosure(id int) *ssa.Value {
	made := t.newObject(heap.Header(t.Funcs[id].Type, uint64(id)), t.args...)
	t.closures[made] = closure{id, t.args}
	return made
}

func (t *translator) callClosure(callee *ssa.Value, args []*ssa.Value) *ssa.Value {
	if known, ok := t.closures[callee]; ok {
		return t.call(known.fn, callee, args)
	}
	bet, plain := t.plain()
	if id, seen := t.profile.Callee(t.id, t.pc); seen && plain && t.shouldInline(id, args) {
		header := t.Bits(heap.Header(t.Funcs[id].Type, uint64(id)), false)
		callee = t.GuardFor(callee, is(ssa.Eq, t.load(callee, 0, bytecode.Int, ssa.Alias{}), header), t.before(), bet)
		args = slices.Clone(args)
		for i, of := range t.Captures(t.Funcs[id]) {
			args = append(args, t.load(callee, heap.FieldAt(i), of, ssa.Alias{}))
		}
		t.inline(id, args)
		return nil
	}
	id := t.With(ssa.Ushr, t.load(callee, 0, bytecode.Int, ssa.Alias{}), heap.AuxShift)
	return t.callThrough(t.codeOf(id), callee, args, anything)
}

func (t *translator) call(id int, self *ssa.Value, args []*ssa.Value) *ssa.Value {
	switch {
	case t.shouldInline(id, args):
		t.inline(id, slices.Concat(args, t.closures[self].captures))
		return nil
	case t.root.Called && id == t.root.Func:
		return t.callThrough(t.Int(0), self, args, t.writesOf(id)...)
	}
	return t.callThrough(t.codeOf(t.Int(int64(id))), self, args, t.writesOf(id)...)
}

// codeOf returns the address of a function's code. If it has none yet, the
// interpreter makes the call, and so counts towards compiling it.
func (t *translator) codeOf(id *ssa.Value) *ssa.Value {
	table := t.Bits(t.entries, false)
	if id.Op == ssa.Const {
		table, id = t.With(ssa.Add, table, 8*id.Imm), t.Int(0)
	}
	code := t.Emit(ssa.Value{Op: ssa.Load, Args: []*ssa.Value{table, id}, Width: 8, Scale: 3, Alias: anything, Pinned: true})
	return t.check(ssa.Ne, code, t.Int(0))
}

func (t *translator) callThrough(code, self *ssa.Value, args []*ssa.Value, writes ...ssa.Alias) *ssa.Value {
	if len(args) >= mach.MaxArgs {
		return t.leave()
	}
	t.step()
	return t.Emit(ssa.Value{
		Op: ssa.Call, Args: append([]*ssa.Value{code, self}, args...), Writes: writes,
		State: t.stateOf(t.live.During(t.pc)), Float: t.in.Writes() && t.dstType() == bytecode.Float,
	})
}

func (t *translator) callGo() *ssa.Value {
	if len(t.args) > mach.MaxArgs {
		return t.leave()
	}
	imported, done := int(t.in.Imm), &ssa.Join{}
	other := &ssa.Join{Cold: true}
	if result := t.shortcut(t.profile.LibraryName(imported), other); result != nil {
		t.step()
		t.Jump(done, result)
		t.Place(other, 0)
	}
	t.step()
	if t.profile.IsPure(imported) {
		return t.Merge(done, t.helper())
	}
	return t.Merge(done, t.helper(anything))
}

func (t *translator) shouldInline(id int, args []*ssa.Value) bool {
	depth, again, inLoop := 0, 0, false
	for f := t.frame; f != nil; f = f.caller {
		depth++
		if f.id == id {
			again++
		}
		inLoop = inLoop || len(f.loopEnds) > 0
	}
	limit := inlineAnywhere
	switch {
	case again > 0:
	case slices.ContainsFunc(args, func(v *ssa.Value) bool { _, ok := t.closures[v]; return ok }), t.resumptionOf(id) != nil:
		limit = inlineWithClosure
	case inLoop:
		limit = inlineInLoop
	}
	size := len(t.Funcs[id].Code)
	return depth < mach.MaxInlined && again <= 1 && size <= min(limit, t.budget) && !t.loopsOf(id).tangled &&
		(again == 0 || len(t.loopsOf(id).ends) == 0)
}

// inline translates a function whose returns jump to the caller's next instruction.
func (t *translator) inline(id int, args []*ssa.Value) {
	t.step()
	caller, callee := t.frame, t.newFrame(id)
	callee.caller, callee.callState = caller, t.stateOf(t.live.During(t.pc))
	copy(callee.regs, args)

	t.frame = callee
	t.body()
	t.frame = caller
}

func (t *translator) giveBack() {
	callee := t.frame
	if t.guarding != nil && callee.caller == nil {
		t.check(ssa.Eq, t.args[0], t.Int(0))
		return
	}
	if callee.caller == nil {
		last := ssa.Value{Op: ssa.Return, Args: t.args}
		if len(t.args) > 0 && t.argType(0).IsRef() { // The optimiser may put off making the result until here.
			last.State = t.before()
		}
		t.End(last)
		return
	}
	t.frame = callee.caller
	regs := t.regs
	if t.regs = slices.Clone(regs); len(t.args) > 0 {
		t.regs[t.fn.Code[t.pc].Dst] = t.args[0]
	}
	call := t.pc
	next := call + 1
	if callee.resumption != nil {
		next = t.takeItem(next)
	}
	t.goTo(next)
	t.regs, t.pc = regs, call
	t.frame = callee
}
