package compiler

import (
	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// Declared has the types that the source gives to a program's places. They say more than the bytecode's, in which a union is an any.
type Declared struct {
	Globals []*types.Type
	Records map[bytecode.TypeID]*types.Type
	Funcs   []*DeclaredFunc
}

// A DeclaredFunc has those of one function. Of a variable in a cell, it has the content's.
type DeclaredFunc struct {
	Params, Captures []*types.Type
	Result           *types.Type
	Vars             []*types.Type // For each of the function's Vars.
	// Written has, by pc, the type of an instruction's result, if a union is part of that.
	Written map[int]*types.Type
}

// declared may be called once all is assembled, if there is an outliner.
func (u *unit) declared() *Declared {
	d := &Declared{Globals: typesOf(u.globals.list), Records: map[bytecode.TypeID]*types.Type{bytecode.Error: types.Error}, Funcs: u.outline.declared}
	for _, t := range u.records {
		d.Records[u.typeID(t)] = t
	}
	return d
}

func typesOf(vars []*tree.Var) []*types.Type {
	all := make([]*types.Type, len(vars))
	for i, v := range vars {
		all[i] = v.Type
	}
	return all
}

func (o *outliner) declareFunction(f *tree.Func) {
	o.declared = append(o.declared, &DeclaredFunc{Params: typesOf(f.Params), Captures: typesOf(captures(f)), Result: f.Result, Written: map[int]*types.Type{}})
}

func (o *outliner) declareVar(t *types.Type) {
	if o != nil {
		f := o.declared[len(o.declared)-1]
		f.Vars = append(f.Vars, t)
	}
}

// declareResult notes that the code from some pc on has put a value of type t in r.
// One instruction may end several nested expressions, and the innermost has the narrowest type.
func (e *emitter) declareResult(since int, r reg, t *types.Type) {
	last := e.pc() - 1
	if last < since || !t.HasUnion() {
		return
	}
	written := e.outline.declared[len(e.outline.declared)-1].Written
	if in := e.code.at(last); in.Writes() && in.Dst == r && written[last] == nil {
		written[last] = t
	}
}
