package translate

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// isFlat reports whether a type is a number, a bool, a str, or a short tuple of those.
func (t *translator) isFlat(of bytecode.TypeID) bool {
	tuple := t.Types.At(of)
	return of <= bytecode.Str || tuple.Kind == bytecode.KindTuple && len(tuple.Elems) <= 6 &&
		!slices.ContainsFunc(tuple.Elems, func(e bytecode.TypeID) bool { return e > bytecode.Str })
}

// parts loops over the parts of a value of a flat type. Each is read by a
// function, so that it is read only where it is needed.
func (t *translator) parts(of bytecode.TypeID) func(yield func(bytecode.TypeID, func(*ssa.Value) *ssa.Value) bool) {
	return func(yield func(bytecode.TypeID, func(*ssa.Value) *ssa.Value) bool) {
		if of <= bytecode.Str {
			yield(of, func(v *ssa.Value) *ssa.Value { return v })
			return
		}
		for i, e := range t.Types.At(of).Elems {
			if !yield(e, func(v *ssa.Value) *ssa.Value { return t.load(v, heap.FieldAt(i), e, ssa.Alias{}) }) {
				return
			}
		}
	}
}

func (t *translator) equal(a, b *ssa.Value) *ssa.Value {
	of := t.argType(0)
	if record := t.Types.At(t.Types.Required(of)); record.Kind == bytecode.KindRecord && !record.Wraps && record.Numeric == bytecode.NotNumeric {
		return t.Compare(is(ssa.Eq, a, b))
	}
	if of != t.argType(1) || !t.isFlat(of) {
		return t.helper()
	}
	if x, y := t.onlyByte(a), t.onlyByte(b); x != nil && y != nil {
		return t.Compare(is(ssa.Eq, x, y))
	}
	done := &ssa.Join{}
	t.jumpIfDiffer(of, a, b, done, t.Int(0))
	return t.Merge(done, t.Int(1))
}

// jumpIfDiffer goes on only if two values of a flat type are equal.
func (t *translator) jumpIfDiffer(of bytecode.TypeID, a, b *ssa.Value, differ *ssa.Join, bring ...*ssa.Value) {
	for e, read := range t.parts(of) {
		switch x, y := read(a), read(b); e {
		case bytecode.Str:
			t.jumpIfStrsDiffer(x, y, differ, bring...)
		case bytecode.Float:
			t.JumpIf(is(ssa.FNe, x, y), differ, bring...)
		default:
			t.JumpIf(is(ssa.Ne, x, y), differ, bring...)
		}
	}
}

// order is < or <=. The first parts that differ decide.
func (t *translator) order(a, b *ssa.Value) *ssa.Value {
	if !t.isFlat(t.argType(0)) {
		return t.helper()
	}
	if x, y := t.onlyByte(a), t.onlyByte(b); x != nil && y != nil {
		return t.Compare(is(map[bytecode.Op]ssa.Cond{bytecode.Lt: ssa.Lt, bytecode.Le: ssa.Le}[t.in.Op], x, y))
	}
	done, longStrs := &ssa.Join{}, &ssa.Join{Cold: true}
	decide := func(differ, less ssa.Cond, x, y *ssa.Value) {
		t.JumpIf(is(differ, x, y), done, t.Compare(is(less, x, y)))
	}
	for e, read := range t.parts(t.argType(0)) {
		switch x, y := read(a), read(b); e {
		case bytecode.Str:
			decide(ssa.Ne, ssa.ULt, t.leadingWord(x), t.leadingWord(y))
			t.JumpIf(is(ssa.UGt, t.least(t.strLen(x), t.strLen(y)), t.Int(8)), longStrs)
			decide(ssa.Ne, ssa.Lt, t.strLen(x), t.strLen(y))
		case bytecode.Float:
			decide(ssa.FNe, ssa.FLt, x, y)
		default:
			decide(ssa.Ne, ssa.Lt, x, y)
		}
	}
	if t.in.Op == bytecode.Le {
		t.Jump(done, t.Int(1))
	} else {
		t.Jump(done, t.Int(0))
	}
	t.Place(longStrs, 0)
	return t.Merge(done, t.helper())
}
