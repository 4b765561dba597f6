package update

import (
	"cmp"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// This file answers questions about the paths through one function.

// flow is what has been worked out so far.
type flow struct {
	loops       []loop // The innermost first.
	hasLoops    bool
	predecessor [][]int
	sortedVars  []bytecode.Var
	definitions map[use][]int
	needs       *bytecode.Liveness
}

// A loop is the instructions from its head to the one that jumps back there.
type loop struct{ head, back int }

func (l loop) contains(pc int) bool { return l.head <= pc && pc <= l.back }

type use struct {
	reg bytecode.Reg
	pc  int
}

// What defines a register, beside an instruction.
const (
	onEntry  = -1 // It is a parameter or a capture.
	onCaught = -2 // It is a handler's error.
)

func (f *function) allLoops() []loop {
	if !f.hasLoops {
		f.hasLoops = true
		for back, in := range f.Code {
			if in.Op == bytecode.Loop {
				f.loops = append(f.loops, loop{int(in.Imm), back})
			}
		}
	}
	return f.loops
}

// loopsAround lists the innermost first.
func (f *function) loopsAround(pc int) (around []loop) {
	for _, l := range f.allLoops() {
		if l.contains(pc) {
			around = append(around, l)
		}
	}
	return around
}

// predecessors returns the instructions that lead to one, those that may throw to it included.
func (f *function) predecessors(pc int) []int {
	if f.predecessor != nil {
		return f.predecessor[pc]
	}
	f.predecessor = make([][]int, len(f.Code)+1)
	for from, in := range f.Code {
		if in.Op.Info().Flags&bytecode.Ends == 0 {
			f.predecessor[from+1] = append(f.predecessor[from+1], from)
		}
		if in.Op.Info().Imm == bytecode.ImmTarget {
			f.predecessor[in.Imm] = append(f.predecessor[in.Imm], from)
		}
	}
	for _, h := range f.Handlers {
		for from := h.Start; from < h.End; from++ {
			f.predecessor[h.Target] = append(f.predecessor[h.Target], from)
		}
	}
	return f.predecessor[pc]
}

// definers returns, in order, what may have given a register the value that it has before pc.
func (f *function) definers(r bytecode.Reg, pc int) []int {
	if known, ok := f.definitions[use{r, pc}]; ok {
		return known
	}
	var found []int
	seen := map[int]bool{pc: true}
	for todo := []int{pc}; len(todo) > 0; todo = todo[1:] {
		at := todo[0]
		if known, ok := f.definitions[use{r, at}]; ok {
			found = append(found, known...)
			continue
		}
		if slices.ContainsFunc(f.Handlers, func(h bytecode.Handler) bool { return h.Target == at && h.Reg == r }) {
			found = append(found, onCaught)
			continue
		}
		if at == 0 {
			found = append(found, onEntry)
		}
		for _, from := range f.predecessors(at) {
			if in := &f.Code[from]; in.Writes() && in.Dst == r {
				found = append(found, from)
			} else if !seen[from] {
				seen[from] = true
				todo = append(todo, from)
			}
		}
	}
	slices.Sort(found)
	if f.definitions == nil {
		f.definitions = map[use][]int{}
	}
	f.definitions[use{r, pc}] = slices.Compact(found)
	return f.definitions[use{r, pc}]
}

// between returns, in order, the instructions that may have run since the function was last at from, now that it is
// at to. The loops in firstPass have not gone round. It reports false if there is a way to get there that avoids from.
func (f *function) between(from, to int, firstPass []loop) (pcs []int, ok bool) {
	ok = from <= to
	ran := map[int]bool{}
	for todo := []int{to}; len(todo) > 0; todo = todo[1:] {
		if todo[0] == from {
			continue
		}
		for _, pc := range f.predecessors(todo[0]) {
			ok = ok && pc >= from
			if pc >= from && !ran[pc] && !slices.Contains(firstPass, loop{todo[0], pc}) {
				ran[pc] = true
				pcs, todo = append(pcs, pc), append(todo, pc)
			}
		}
	}
	slices.Sort(pcs)
	return pcs, ok
}

// since is between for a from that may be the head of a loop which has gone round.
func (f *function) since(from, to int, firstPass []loop) []int {
	pcs, _ := f.between(from, to, firstPass)
	for _, l := range f.allLoops() {
		if l.head == from && !slices.Contains(firstPass, l) {
			pcs = append(pcs, span(l.head, l.back+1)...)
		}
	}
	slices.Sort(pcs)
	return slices.Compact(pcs)
}

func span(from, to int) (pcs []int) {
	for pc := from; pc < to; pc++ {
		pcs = append(pcs, pc)
	}
	return pcs
}

// variables returns the function's own in the order of their declarations.
func (f *function) variables() []bytecode.Var {
	if f.sortedVars == nil {
		f.sortedVars = f.named()
		slices.SortStableFunc(f.sortedVars, func(a, b bytecode.Var) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End)) })
	}
	return f.sortedVars
}

// named leaves out what a loop keeps, which is found as any other part of an expression is.
func (f *function) named() []bytecode.Var {
	return filter(f.Vars, func(v bytecode.Var) bool { return v.Name != "" })
}

// inScope lists the outermost first.
func (f *function) inScope(pc int) []bytecode.Var {
	return filter(f.variables(), func(v bytecode.Var) bool { return v.Start <= pc && pc < v.End })
}

// variableIn returns the variable whose home a register is. A loop's counter
// is not that of the variable that shares it, since it is needed when that has ended.
func (f *function) variableIn(r bytecode.Reg, pc int) (bytecode.Var, bool) {
	for _, v := range f.inScope(pc) {
		if v.Reg == r {
			return v, v.End >= len(f.Code) || f.declaration(v) != nil || !slices.Contains(f.needed(v.End, false), r)
		}
	}
	return bytecode.Var{}, false
}

// declaration returns the statement that declares a variable for those that follow it, or nil if a loop, a catch or a signature does.
func (f *function) declaration(v bytecode.Var) *statement {
	if v.Start <= 0 || v.Start > len(f.Code) {
		return nil
	}
	s := f.owners[v.Start-1]
	for pc := s.start; pc < v.Start && s.depth > 0 && !s.isLoop() && v.End > s.end; pc++ {
		if in := &f.Code[pc]; in.Writes() && in.Dst == v.Reg {
			return s
		}
	}
	return nil
}

// live returns the registers that a state has at pc. With calling, a call from there is under way.
func (f *function) live(pc int, calling bool) []bytecode.Reg {
	return liveAt(f.program.Live[f.id], pc, calling)
}

// needed is live without the variables that are only kept.
func (f *function) needed(pc int, calling bool) []bytecode.Reg {
	if f.needs == nil {
		f.needs, _ = bytecode.Needs(f.Func) // The verifier has done more.
	}
	return liveAt(f.needs, pc, calling)
}

func liveAt(l *bytecode.Liveness, pc int, calling bool) []bytecode.Reg {
	if calling {
		return l.During(pc)
	}
	return l.Before(pc)
}

// writes reports whether one of some instructions writes a register.
func (f *function) writes(pcs []int, r bytecode.Reg) bool {
	return slices.ContainsFunc(pcs, func(pc int) bool { return f.Code[pc].Writes() && f.Code[pc].Dst == r })
}

// passes returns at least how often a `for` loop round pc has gone round, if its counter tells.
func (f *function) passes(l loop, pc int, calling bool, regs []uint64) (n uint64, known bool) {
	// A counter's step comes last in its loop.
	step := &f.Code[max(l.back-1, 0)]
	if step.Op != bytecode.AddInt || step.Args[0] != step.Dst || !f.owners[l.back].beginsWith("for") || !slices.Contains(f.live(pc, calling), step.Dst) {
		return 0, false
	}
	definers := f.definers(step.Dst, pc)
	if len(definers) != 2 || definers[0] < 0 || definers[1] != l.back-1 || f.owners[l.back-1] != f.owners[l.back] || f.Code[definers[0]].Op != bytecode.ConstInt {
		return 0, false
	}
	start, now := f.Code[definers[0]].Imm, int64(regs[step.Dst])
	return uint64(max(start, now) - min(start, now)), true
}

// firstPasses returns the loops round pc that have not gone round yet.
func (f *function) firstPasses(pc int, calling bool, regs []uint64) []loop {
	return filter(f.loopsAround(pc), func(l loop) bool {
		n, known := f.passes(l, pc, calling, regs)
		return known && n == 0
	})
}
