package translate

import (
	"slices"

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
	return ok
}

// trap leaves before the current instruction, unless its guard is false.
func (t *translator) trap() {
	guard := t.traps[bytecode.Site{Func: t.id, PC: t.pc}]
	if guard == nil || !onlyReads(t.Funcs[guard.Func].Code) {
		t.leave()
		return
	}
	t.guarding = &guarding{guard, t.frame, t.before()}
	t.frame = t.newFrame(guard.Func)
	t.run(0, len(t.fn.Code)-1)
	t.frame, t.guarding = t.guarding.trapped, nil
	t.moveTo(t.pc)
}

// onlyReads reports whether code takes no step, changes nothing, and ends only at its last instruction.
func onlyReads(code []bytecode.Instr) bool {
	return code[len(code)-1].Op == bytecode.Return && !slices.ContainsFunc(code[:len(code)-1], func(in bytecode.Instr) bool {
		return in.Op.Changes() || in.Op == bytecode.Return || in.Op.Info().Flags&bytecode.SafePoint != 0
	})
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
