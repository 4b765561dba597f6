package translate

import (
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

var anything = ssa.Alias{Space: ssa.Anything}

func part(of bytecode.TypeID, offset uint64) ssa.Alias {
	return ssa.Alias{Space: ssa.Object, Type: of, Part: uint32(offset)}
}

func static(offset uint64) ssa.Alias { return ssa.Alias{Space: ssa.Static, Part: uint32(offset)} }

func (t *translator) fieldAlias(of bytecode.TypeID, field int) ssa.Alias {
	if t.Types.Kind(of) == bytecode.KindTuple {
		return ssa.Alias{}
	}
	return part(of, heap.FieldAt(field))
}

// load reads a word at an offset from a reference, or from 0 for a fixed word.
func (t *translator) load(r *ssa.Value, offset uint64, of bytecode.TypeID, alias ssa.Alias) *ssa.Value {
	return t.Emit(ssa.Value{
		Op: ssa.Load, Args: []*ssa.Value{t.HeapBase(), r}, Imm: int64(offset), Width: 8,
		Float: of == bytecode.Float, Alias: alias,
	})
}

// loadHere is load for an address that only the branches before it make valid.
func (t *translator) loadHere(r *ssa.Value, offset uint64, of bytecode.TypeID, alias ssa.Alias) *ssa.Value {
	v := t.load(r, offset, of, alias)
	v.Pinned = true
	return v
}

func (t *translator) store(r *ssa.Value, offset uint64, value *ssa.Value, alias ssa.Alias) *ssa.Value {
	return t.Emit(ssa.Value{Op: ssa.Store, Args: []*ssa.Value{t.HeapBase(), r, value}, Imm: int64(offset), Width: 8, Alias: alias})
}

// fill is store for an object that has just been allocated.
func (t *translator) fill(r *ssa.Value, offset uint64, value *ssa.Value, alias ssa.Alias) {
	t.store(r, offset, value, alias).Fresh = true
}

func (t *translator) alloc(size, header *ssa.Value) *ssa.Value {
	r := t.Emit(ssa.Value{Op: ssa.Alloc, Args: []*ssa.Value{size}, State: t.before()})
	t.fill(r, 0, header, ssa.Alias{})
	return r
}

// newObject makes something whose fields never change.
func (t *translator) newObject(header uint64, fields ...*ssa.Value) *ssa.Value {
	r := t.alloc(t.Bits(heap.FieldAt(len(fields)), false), t.Bits(header, false))
	for i, v := range fields {
		t.fill(r, heap.FieldAt(i), v, ssa.Alias{})
	}
	return r
}

func (t *translator) newRecord(of bytecode.TypeID) *ssa.Value {
	r := t.alloc(t.Bits(heap.FieldAt(len(t.args)), false), t.Bits(heap.Header(of, 0), false))
	for i, v := range t.args {
		t.fill(r, heap.FieldAt(i), v, t.fieldAlias(of, i))
	}
	return r
}

func (t *translator) typeOf(r *ssa.Value) *ssa.Value { // the word at nil is 0, which is Void
	return t.With(ssa.And, t.load(r, 0, bytecode.Int, ssa.Alias{}), heap.TypeMask)
}

// isExact reports whether a value is of a type only if its header says so.
func (t *translator) isExact(of bytecode.TypeID) bool {
	return t.Types.IsValue(of) && !t.Types.Nullable(of) && t.Types.Kind(of) != bytecode.KindTask
}

func (t *translator) hasType(r *ssa.Value, want bytecode.TypeID) *ssa.Value {
	if !t.isExact(want) {
		return t.helper()
	}
	return t.Compare(is(ssa.Eq, t.typeOf(r), t.Int(int64(want))))
}

func (t *translator) cast(r *ssa.Value, from, to bytecode.TypeID) *ssa.Value {
	switch bet, usual := t.usual(); {
	case from != bytecode.Any && t.Types.Required(from) == to:
		r = t.check(ssa.Ne, r, t.Int(0))
	case t.isExact(to) && usual:
		r = t.GuardFor(r, is(ssa.Eq, t.typeOf(r), t.Int(int64(to))), t.before(), bet)
	default:
		return t.helper()
	}
	if to.IsRef() {
		return r
	}
	return t.load(r, heap.FieldsAt, to, ssa.Alias{})
}

func (t *translator) globalGet(g int) *ssa.Value {
	if local := t.guardedLocal(g); local != nil {
		return local
	}
	of, at, zero := t.Globals[g].Type, heap.GlobalAt(g), t.Int(0)
	alias := static(at)
	if t.settled[g] && !t.isMain[t.root.Func] {
		alias = ssa.Alias{}
	}
	// An unset variable is 0, so any other value shows that it is set.
	bet := ssa.Bet{Kind: ssa.BetConstant, N: int32(g)}
	if now := t.sample.Load(at); of == bytecode.Int && now != 0 && t.settled[g] && t.trusted(bet) {
		t.Guard(is(ssa.Eq, t.load(zero, at, of, alias), t.Bits(now, false)), t.before(), bet)
		return t.Bits(now, false)
	}
	if of.IsRef() && !t.Types.Nullable(of) {
		return t.check(ssa.Ne, t.load(zero, at, of, alias), zero)
	}
	t.checkSet(g)
	return t.load(zero, at, of, alias)
}

// checkSet may go by an old reading: a variable never becomes unset.
func (t *translator) checkSet(g int) {
	t.check(ssa.Ne, t.load(t.Int(0), heap.GlobalSetAt(g), bytecode.Bool, ssa.Alias{}), t.Int(0))
}

func (t *translator) globalSet(g int, value *ssa.Value) {
	if t.sample.Load(heap.GlobalSetAt(g)) != 0 {
		t.checkSet(g)
	} else {
		t.fill(t.Int(0), heap.GlobalSetAt(g), t.Int(1), ssa.Alias{})
	}
	t.store(t.Int(0), heap.GlobalAt(g), value, static(heap.GlobalAt(g)))
}

// randomNext is heap.NextRandom.
func (t *translator) randomNext() *ssa.Value {
	var s [4]*ssa.Value
	for i := range uint64(4) {
		s[i] = t.load(t.Int(0), heap.RandomAt+8*i, bytecode.Int, static(heap.RandomAt+8*i))
	}
	result := t.With(ssa.Mul, t.With(ssa.Rotl, t.With(ssa.Mul, s[1], 5), 7), 9)
	c, d := t.Op(ssa.Xor, s[2], s[0]), t.Op(ssa.Xor, s[3], s[1])
	next := []*ssa.Value{t.Op(ssa.Xor, s[0], d), t.Op(ssa.Xor, s[1], c), t.Op(ssa.Xor, c, t.With(ssa.Shl, s[1], 17)), t.With(ssa.Rotl, d, 45)}
	for i := range uint64(4) {
		t.store(t.Int(0), heap.RandomAt+8*i, next[i], static(heap.RandomAt+8*i))
	}
	return result
}
