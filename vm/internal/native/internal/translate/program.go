// Package translate turns bytecode into the native tier's intermediate form.
// It inlines calls, and spells out the usual case of each instruction in loads,
// stores and guards. The other cases are left to Go.
package translate

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// A Program is what is known of a whole program. It is not safe to share.
type Program struct {
	*bytecode.Program
	layout  *heap.Layout
	entries uint64 // the address of a word for each function: that of its code, or 0
	profile Profile
	traps   bytecode.Traps
	loops   map[int]*loops
	writes  map[int][]ssa.Alias
	// settled marks the globals that only one instruction sets, in a main
	// function that nothing calls.
	settled []bool
	isMain  map[int]bool
}

// A Profile is what the runtime knows of a program beyond its code.
type Profile interface {
	// IsPure reports whether a Go function changes none of its arguments.
	IsPure(imported int) bool
	// LibraryName returns a Go function's name if it is the library's own, and otherwise "".
	LibraryName(imported int) string
	// Callee returns the function that a call of a closure has called, if it has been seen to call only one.
	Callee(fn, pc int) (id int, seen bool)
}

// NewProgram studies a program. Calls will go through the table at entries.
func NewProgram(layout *heap.Layout, entries uint64, profile Profile, traps bytecode.Traps) *Program {
	p := &Program{Program: layout.Program, layout: layout, entries: entries, profile: profile, traps: traps, loops: map[int]*loops{}, writes: map[int][]ssa.Alias{}, isMain: map[int]bool{}}
	for _, u := range p.Units {
		p.isMain[u.Main] = true
	}
	sets, mainIsCalled := make([]int, len(p.Globals)), false
	for id, f := range p.Funcs {
		for i := range f.Code {
			switch in := &f.Code[i]; {
			case in.Op == bytecode.GlobalSet && p.isMain[id]:
				sets[in.Imm]++
			case in.Op == bytecode.GlobalSet:
				sets[in.Imm] += 2
			case in.Op.Info().Imm == bytecode.ImmFunc && p.isMain[int(in.Imm)]:
				mainIsCalled = true
			}
		}
	}
	for _, n := range sets {
		p.settled = append(p.settled, n <= 1 && !mainIsCalled)
	}
	return p
}

// loops describes the loops of a function.
type loops struct {
	ends map[int]int // from a header to its last Loop instruction
	// tangled is set unless the loops nest, and are entered only at their headers.
	tangled bool
}

func (p *Program) loopsOf(id int) *loops {
	if p.loops[id] == nil {
		p.loops[id] = findLoops(p.Funcs[id].Code)
	}
	return p.loops[id]
}

// nesting returns how deep the loops are that start in first..=last.
func (l *loops) nesting(first, last int) (deepest int) {
	var open []int
	for pc := first; pc <= last; pc++ {
		if end, ok := l.ends[pc]; ok {
			open = append(slices.DeleteFunc(open, func(end int) bool { return end < pc }), end)
			deepest = max(deepest, len(open))
		}
	}
	return deepest
}

func findLoops(code []bytecode.Instr) *loops {
	l := &loops{ends: map[int]int{}}
	for pc := range code {
		if code[pc].Op == bytecode.Loop {
			l.ends[int(code[pc].Imm)] = pc
		}
	}
	around := make([]int, len(code)) // the header of the innermost loop that began before each instruction
	var open []int
	for pc := range code {
		for len(open) > 0 && l.ends[open[len(open)-1]] < pc {
			open = open[:len(open)-1]
		}
		if len(open) > 0 {
			around[pc] = open[len(open)-1]
		}
		if end, ok := l.ends[pc]; ok {
			l.tangled = l.tangled || len(open) > 0 && end > l.ends[around[pc]]
			open = append(open, pc)
		}
	}
	for pc := range code {
		if in := &code[pc]; in.Op.Info().Imm == bytecode.ImmTarget && pc < around[in.Imm] {
			l.tangled = true
		}
	}
	return l
}
