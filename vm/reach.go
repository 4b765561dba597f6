package vm

import "github.com/godwit-vm/godwit/internal/vm/bytecode"

// Func returns the index in the program of the function that a closure runs.
func (v Value) Func() int {
	v.expect(v.kind() == bytecode.KindFunc, "a function")
	return int(v.task.heap.Aux(v.word))
}

// ImportsReached names the Go functions that a call of a function may lead to,
// in this task or in one that it spawns.
func (p *Program) ImportsReached(fn int) (names []string) {
	p.startOf(fn) // After which starts.closures never changes.
	named := map[int64]bool{}
	p.visitReached(fn, func(s *site) {
		if s.Op == bytecode.CallGo && !named[s.Imm] {
			named[s.Imm], names = true, append(names, p.code.Imports[s.Imm].Name)
		}
	})
	return names
}

// OnlyReads reports whether a call of a function is sure to change nothing that the task can see.
func (p *Program) OnlyReads(fn int) bool {
	p.startOf(fn)
	reads := true
	p.visitReached(fn, func(s *site) {
		reads = reads && !s.Op.Changes() && (s.Op != bytecode.CallGo || s.goFunc.Pure)
	})
	return reads
}

// GlobalsAssigned lists the top-level variables that a call of a function may set.
func (p *Program) GlobalsAssigned(fn int) (globals []int) {
	p.startOf(fn)
	p.visitReached(fn, func(s *site) {
		if s.Op == bytecode.GlobalSet {
			globals = append(globals, int(s.Imm))
		}
	})
	return globals
}
