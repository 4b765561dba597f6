package bytecode

import "slices"

// A Site is one instruction of a program.
type Site struct{ Func, PC int }

// Traps are the instructions before which a debugger wants a task to stop, each with a guard or nil.
// They change neither a task's state nor its steps.
type Traps map[Site]*Guard

// A Guard is a condition without which a stop is not wanted. An engine may stop all the same.
type Guard struct {
	// Func takes nothing, and gives a bool.
	Func int
	// Locals has the globals by which Func reads registers, or their cells, of the function that the trap is in.
	Locals map[int]Reg
}

// Changes reports whether an operation may itself change what a program can see, beside its result.
func (op Op) Changes() bool {
	switch op {
	case GlobalSet, AnySet, FieldSet, ListSet, ListPush, ListPop, ListInsert, ListRemove, ListExtend, ListClear,
		MapSet, MapRemove, MapClear, RandomNext, RandomSeed:
		return true
	}
	return false
}

// VarsAt returns the variables that a state has of a call which stands at a site, in the order of their
// declarations, and without those that later ones hide. Calling says that the call is not the innermost.
func (p *Program) VarsAt(at Site, calling bool) []Var {
	live := p.Live[at.Func].Before(at.PC)
	if calling {
		live = p.Live[at.Func].During(at.PC)
	}
	inScope := slices.DeleteFunc(slices.Clone(p.Funcs[at.Func].Vars), func(v Var) bool { return v.IsHidden() || at.PC < v.Start || at.PC >= v.End })
	slices.SortStableFunc(inScope, func(a, b Var) int { return a.Start - b.Start })
	var vars []Var
	for _, v := range inScope {
		vars = slices.DeleteFunc(vars, func(hidden Var) bool { return hidden.Name == v.Name })
		if slices.Contains(live, v.Reg) {
			vars = append(vars, v)
		}
	}
	return vars
}

// IsHidden reports whether the compiler has made the variable up, and lists it only so that states keep it.
func (v Var) IsHidden() bool { return v.Name == "" || v.Name[0] == '<' }

// Content returns what a cell holds, and any other type as it is.
func (ts *Types) Content(id TypeID) TypeID {
	if t := ts.At(id); t.Kind == KindCell {
		return t.Elems[0]
	}
	return id
}
