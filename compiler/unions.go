package compiler

import (
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// Unions has the types of a saved program's variables, where they mention a union, which its bytecode has as an any.
// The zero value has none.
type Unions struct {
	globals map[int64]*types.Type
	// Locals go by all that the bytecode says of them, so that code from another release can only fail to match.
	// The type is nil if two variables are alike in that, but not in their types.
	locals map[localKey]*types.Type
}

type localKey struct {
	file, function string
	bytecode.Var
}

// Unions returns those of the program that the session stands in.
func (s *Session) Unions() Unions { return s.unions }

// Global spells the type of a top-level variable, or gives "".
func (u Unions) Global(global int) string { return spell(u.globals[int64(global)]) }

// Local spells the type of a function's variable, or gives "".
func (u Unions) Local(fn *bytecode.Func, v bytecode.Var) string { return spell(u.local(fn, v)) }

func (u Unions) local(fn *bytecode.Func, v bytecode.Var) *types.Type {
	return u.locals[localKey{fn.File, fn.Name, v}]
}

func spell(t *types.Type) string {
	if t == nil || !t.HasUnion() {
		return ""
	}
	return t.String()
}

// findUnions takes the source of a saved program, compiled again.
func (t *tip) findUnions(again *unit, compiled *bytecode.Unit) {
	if !again.hasUnions {
		return
	}
	t.unions = Unions{map[int64]*types.Type{}, map[localKey]*types.Type{}}
	for _, v := range again.globals.list {
		if number, ok := t.linkedGlobal(v); ok {
			t.unions.globals[number] = v.Type
		}
	}
	for id, f := range compiled.Funcs {
		for i, v := range f.Vars {
			key, declared := localKey{f.File, f.Name, v}, again.outline.declared[id].Vars[i]
			if earlier, met := t.unions.locals[key]; met && earlier != declared {
				declared = nil
			}
			t.unions.locals[key] = declared
		}
	}
}

// localType returns the type of a variable of a saved program's function, as the checker knows it.
func (t *tip) localType(fn *bytecode.Func, v bytecode.Var) *types.Type {
	id := t.table.Content(fn.Regs[v.Reg])
	if declared := t.unions.local(fn, v); declared != nil && declared.HasUnion() && t.fits(declared, id, map[*types.Type]bool{}) {
		return declared
	}
	return t.typeOf(id)
}
