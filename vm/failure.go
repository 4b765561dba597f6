package vm

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// This file stops a task before an error that nothing will catch unwinds it, so that its state can be kept.

// A failure is why a task is Failing.
type failure struct {
	Error
	exhausted bool // Memory has run out, so nothing will be unwound.
	// waits says that the task's state stands in its call, and not before that.
	waits bool
	// refund is the step that the instruction has taken, and will take again.
	refund uint64
}

// StopAtFailure makes the task become [Failing] before it unwinds for good.
func (t *Task) StopAtFailure() { t.stopsAtFailure = true }

// Failure returns the error of a task that is Failing, and nil for any other.
func (t *Task) Failure() *Error {
	if t.status != Failing {
		return nil
	}
	return &t.failure.Error
}

// Unwind lets a task that is Failing run its finally blocks, and fail.
func (t *Task) Unwind() {
	if t.status != Failing {
		return
	}
	defer t.recoverMemory(nil)
	failed := t.failure
	t.status, t.failure, t.stopsAtFailure = Paused, nil, false
	switch {
	case failed.exhausted:
		t.endOutOfMemory(&failed.Error)
	case t.thrown != nil:
		t.thrown.Trace = failed.Trace
		t.raiseThrown()
	default:
		t.raise(t.regs()[t.site().Args[0]])
	}
}

// stopsExhausted makes a task that has run out of memory Failing, if it still has a state. It has none
// while its frames are being rebuilt, and one that is being answered would lose the answer.
func (t *Task) stopsExhausted(e *Error) bool {
	waits := t.status == Waiting
	if !t.stopsAtFailure || t.rebuilding || waits && t.heap.Lent || !waits && t.status != Paused {
		return false
	}
	t.heap.Reclaim()
	t.status, t.failure = Failing, &failure{Error: *e, exhausted: true, waits: waits}
	return true
}

// savedSteps returns the steps that the task's state has taken.
func (t *Task) savedSteps() uint64 {
	if t.status == Failing {
		return t.steps - min(t.steps, t.failure.refund)
	}
	return t.steps
}

// stopsBefore reports whether the error that the current instruction throws has made the task Failing.
// Describe is called only then.
func (t *Task) stopsBefore(describe func() Error) bool {
	if !t.stopsAtFailure || !t.isFirstUncaught() {
		return false
	}
	f := &failure{Error: describe()}
	// Only another task's error comes with a trace. The state waits for that task again.
	f.waits = f.Trace != "" && t.site().Op == bytecode.CallGo
	if f.Trace == "" {
		f.Trace = t.trace()
	}
	if t.site().safePoint && !f.waits {
		f.refund = 1
	}
	t.status, t.failure = Failing, f
	return true
}

// isFirstUncaught is false at the end of a finally block, since the stack is unwound in part by then.
func (t *Task) isFirstUncaught() bool { return t.prog.fates()[t.state.PC] != rethrown && !t.Catches() }

// Catches reports whether the task could go on after an error in the instruction at which it stands.
func (t *Task) Catches() bool {
	fates := t.prog.fates()
	for depth := t.state.Depth; depth >= 0; depth-- {
		if fates[t.pcAt(depth)] == caught {
			return true
		}
	}
	return false
}

// A fate is what a function does with an error at one of its instructions.
type fate uint8

const (
	escapes  fate = iota // It leaves the function, perhaps after finally blocks.
	caught               // The function may go on.
	rethrown             // It escapes, and the instruction is the end of a finally block.
)

func (p *Program) findFates() []fate {
	all := make([]fate, len(p.sites))
	for id, f := range p.code.Funcs {
		fates := all[p.image.Funcs[id].Start:]
		ends := map[int]int{} // Of the finally blocks, by their starts.
		// A handler comes before those round it, so their fates are known first, and it has the last word.
		for _, h := range slices.Backward(f.Handlers) {
			if _, known := ends[h.Target]; !known {
				ends[h.Target] = endOfFinally(f, h)
			}
			result := caught
			if end := ends[h.Target]; end >= 0 && fates[end] != caught {
				result = escapes
			}
			for pc := h.Start; pc < h.End; pc++ {
				fates[pc] = result
			}
		}
		for _, end := range ends {
			if end >= 0 && fates[end] != caught {
				fates[end] = rethrown
			}
		}
	}
	return all
}

// endOfFinally returns the instruction at which a finally block throws its error on. It gives -1 for a catch,
// and for a block that may drop the error by return, break or continue. Unlike a flag, the shape of the code
// tells that in every format: the error has no name, and is used for nothing else.
func endOfFinally(f *bytecode.Func, h bytecode.Handler) int {
	furthest := h.Target
	for pc := h.Target; pc < len(f.Code); pc++ {
		in := &f.Code[pc]
		jumps := in.Op.Info().Imm == bytecode.ImmTarget
		switch {
		case slices.Contains(in.Args, h.Reg):
			named := slices.ContainsFunc(f.Vars, func(v bytecode.Var) bool { return v.Reg == h.Reg && v.Start <= pc && pc < v.End })
			reused := slices.ContainsFunc(f.Handlers, func(other bytecode.Handler) bool {
				return other.Reg == h.Reg && h.Target < other.Target && other.Target <= pc
			})
			if in.Op != bytecode.Throw || named || reused || furthest > pc {
				return -1
			}
			return pc
		case in.Op == bytecode.Return, in.Writes() && in.Dst == h.Reg, jumps && int(in.Imm) < h.Target:
			return -1
		case jumps:
			furthest = max(furthest, int(in.Imm))
		}
	}
	return -1
}
