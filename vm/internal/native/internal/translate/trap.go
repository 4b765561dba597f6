package translate

import (
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// A guarding is a trap whose guard is being translated. The guard changes nothing,
// so wherever it would leave or need Go, native code can leave at the trap instead.
type guarding struct {
	*bytecode.Guard
	trapped *frame
	state   *ssa.State // before the trapped instruction
}

func (t *translator) isTrap(pc int) bool {
	_, ok := t.traps[bytecode.Site{Func: t.id, PC: pc}]
	return ok && t.guarding == nil
}

// trap leaves before the current instruction, unless its guard is false.
func (t *translator) trap() {
	guard := t.traps[bytecode.Site{Func: t.id, PC: t.pc}]
	if guard == nil {
		t.leave()
		return
	}
	t.guarding = &guarding{guard, t.frame, t.before()}
	t.frame = t.newFrame(guard.Func)
	t.run(0, len(t.fn.Code)-1)
	t.frame, t.guarding = t.guarding.trapped, nil
	t.moveTo(t.pc)
}

// endsGuard reports whether the current instruction is in a guard, and is not one that could be done again, in no steps.
func (t *translator) endsGuard() bool {
	if t.guarding == nil {
		return false
	}
	switch op := t.in.Op; {
	case t.isHeader(t.pc):
		return true
	case op == bytecode.Call:
		return !t.shouldInline(int(t.in.Imm), t.values(t.in.Args))
	case op == bytecode.Return:
		return t.caller == nil && t.pc < len(t.fn.Code)-1
	default:
		return op.Changes() || op == bytecode.CursorNext || op.Info().Flags&bytecode.SafePoint != 0
	}
}

// guardedLocal returns the variable that a global stands for in a guard, or nil.
func (t *translator) guardedLocal(global int) *ssa.Value {
	if t.guarding == nil {
		return nil
	}
	r, ok := t.guarding.Locals[global]
	if !ok {
		return nil
	}
	value, of := t.guarding.trapped.regs[r], t.guarding.trapped.fn.Regs[r]
	if t.Types.Kind(of) == bytecode.KindCell {
		return t.load(value, heap.FieldAt(0), t.Types.Content(of), t.fieldAlias(of, 0))
	}
	return value
}
