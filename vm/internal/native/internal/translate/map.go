package translate

import (
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// A table is a map that the current instruction works on. The code here finds
// and adds keys as heap/map.go does.
type table struct {
	*translator
	of  bytecode.TypeID
	ref *ssa.Value
}

// shape is all of a map but its values, which have a class of their own.
func (m table) shape() ssa.Alias  { return part(m.of, 0) }
func (m table) values() ssa.Alias { return part(m.of, heap.EntryValue) }

func (m table) keyType() bytecode.TypeID   { return m.Types.At(m.of).Elems[0] }
func (m table) valueType() bytecode.TypeID { return m.Types.At(m.of).Elems[1] }

func (m table) get(offset uint64) *ssa.Value { return m.load(m.ref, offset, bytecode.Int, m.shape()) }

func (t *translator) newMap(of bytecode.TypeID) *ssa.Value {
	m := table{t, of, t.alloc(t.Int(heap.MapSize), t.Bits(heap.Header(of, 0), false))}
	for offset := uint64(heap.MapLen); offset < heap.MapSize; offset += 8 {
		t.fill(m.ref, offset, t.Int(0), m.shape())
	}
	return m.ref
}

func (m table) op(key, c *ssa.Value) *ssa.Value {
	switch op := m.in.Op; op {
	case bytecode.Len:
		return m.get(heap.MapLen)
	case bytecode.CursorNew:
		of, _ := m.Types.Find(bytecode.KindCursor, m.of)
		cursor := m.alloc(m.Int(heap.CursorSize), m.Bits(heap.Header(of, 0), false))
		m.fill(cursor, heap.CursorMap, m.ref, ssa.Alias{})
		m.fill(cursor, heap.CursorPos, m.Int(0), part(of, heap.CursorPos))
		m.fill(cursor, heap.CursorVersion, m.get(heap.MapVersion), ssa.Alias{})
		return cursor
	case bytecode.MapRemove, bytecode.MapClear:
		return m.helper(m.shape(), m.values())
	case bytecode.MapSet:
		if !m.isFlat(m.keyType()) {
			return m.helper(m.shape(), m.values())
		}
		m.put(key, c)
		return nil
	case bytecode.MapGet, bytecode.MapFind, bytecode.MapGetOr, bytecode.MapHas:
		if m.isFlat(m.keyType()) {
			return m.lookUp(op, key, c)
		}
	}
	return m.helper()
}

func (m table) lookUp(op bytecode.Op, key, fallback *ssa.Value) *ssa.Value {
	absent, done := &ssa.Join{Cold: op == bytecode.MapGet}, &ssa.Join{}
	entry, found := m.probe(key, m.hash(key), absent), m.Int(1)
	if op != bytecode.MapHas {
		found = m.loadHere(entry, heap.EntryValue, m.valueType(), m.values())
	}
	if op == bytecode.MapFind && !m.valueType().IsRef() {
		found = m.newObject(heap.Header(m.valueType(), 0), found)
	}
	m.Jump(done, found)
	m.Place(absent, 1)
	if op == bytecode.MapGet {
		m.leave()
	}
	if op != bytecode.MapGetOr {
		fallback = m.Int(0)
	}
	return m.Merge(done, fallback)
}

func (m table) put(key, value *ssa.Value) {
	absent, full, done := &ssa.Join{}, &ssa.Join{Cold: true}, &ssa.Join{}
	hash := m.hash(key)
	m.store(m.probe(key, hash, absent), heap.EntryValue, value, m.values())
	m.Jump(done)

	free := m.Place(absent, 1)[0]
	used, index, length, version := m.get(heap.MapUsed), m.get(heap.MapIndex), m.get(heap.MapLen), m.get(heap.MapVersion)
	m.JumpIf(is(ssa.Eq, used, m.get(heap.MapCap)), full)
	entry, number := m.entry(used), m.With(ssa.Add, used, 1)
	slot := m.Op(ssa.Or, m.Op(ssa.And, hash, m.With(ssa.Xor, m.mask(), -1)), number)
	set := m.indexed(ssa.Store, index, free, 4, m.shape())
	set.Args = append(set.Args, slot)
	m.store(entry, heap.EntryHash, m.Op(ssa.Or, hash, m.Bits(heap.HashLive, false)), m.shape())
	m.store(entry, heap.EntryKey, key, m.shape())
	m.store(entry, heap.EntryValue, value, m.values())
	m.store(m.ref, heap.MapUsed, number, m.shape())
	m.store(m.ref, heap.MapLen, m.With(ssa.Add, length, 1), m.shape())
	m.store(m.ref, heap.MapVersion, m.With(ssa.Add, version, 1), m.shape())
	m.Jump(done)

	m.Place(full, 0)
	m.helper(m.shape(), m.values())
	m.Jump(done)
	m.Place(done, 0)
}

func (m table) mask() *ssa.Value { return m.With(ssa.Add, m.With(ssa.Shl, m.get(heap.MapCap), 1), -1) }

func (m table) entry(number *ssa.Value) *ssa.Value {
	return m.Op(ssa.Add, m.get(heap.MapEntries), m.With(ssa.Mul, number, heap.EntrySize))
}

func (m table) mix(hash, word *ssa.Value) *ssa.Value {
	x, factor := m.Op(ssa.Xor, hash, word), m.Bits(heap.HashFactor, false)
	return m.Op(ssa.Xor, m.Op(ssa.MulHigh, x, factor), m.Op(ssa.Mul, x, factor))
}

func (m table) hash(key *ssa.Value) *ssa.Value {
	hash := m.Bits(heap.HashSeed, false)
	for e, read := range m.parts(m.keyType()) {
		word := read(key)
		if code := m.onlyByte(word); code != nil {
			word = m.With(ssa.Or, code, 1<<56)
		} else if e == bytecode.Str {
			loop, tail := m.BeginLoop(nil, hash, m.strData(word), m.shortLen(word)), &ssa.Join{}
			at, left := loop.Phis[1], loop.Phis[2]
			hash, word = loop.Phis[0], m.textWord(at, 0)
			m.JumpIf(is(ssa.ULt, left, m.Int(8)), tail)
			m.Repeat(loop, m.mix(hash, word), m.With(ssa.Add, at, 8), m.With(ssa.Add, left, -8))
			m.Place(tail, 0)
			word = m.Op(ssa.Or, m.lowBytes(word, left), m.With(ssa.Shl, left, 56))
		}
		hash = m.mix(hash, word)
	}
	return hash
}

// probe returns the key's entry, or jumps to absent with the free slot.
func (m table) probe(key, hash *ssa.Value, absent *ssa.Join) *ssa.Value {
	mask := m.mask()
	m.JumpIf(m.isZero(m.get(heap.MapCap)), absent, m.Int(0))
	loop, other, found := m.BeginLoop(nil, m.Op(ssa.And, hash, mask)), &ssa.Join{}, &ssa.Join{}
	i := loop.Phis[0]
	slot := m.indexed(ssa.Load, m.get(heap.MapIndex), i, 4, m.shape())
	slot.Pinned = true
	m.JumpIf(m.isZero(slot), absent, i)
	m.JumpIf(is(ssa.UGt, m.With(ssa.And, m.Op(ssa.Xor, slot, hash), 1<<32-1), mask), other)
	entry := m.With(ssa.Add, m.entry(m.Op(ssa.And, slot, mask)), -heap.EntrySize)
	m.jumpIfDiffer(m.keyType(), m.loadHere(entry, heap.EntryKey, m.keyType(), m.shape()), key, other)
	m.Jump(found)
	m.Place(other, 0)
	m.Repeat(loop, m.Op(ssa.And, m.With(ssa.Add, i, 1), mask))
	m.Place(found, 0)
	return entry
}

func (t *translator) cursorOp(of bytecode.TypeID, cursor *ssa.Value) *ssa.Value {
	m, position := table{t, t.Types.At(of).Elems[0], t.load(cursor, heap.CursorMap, bytecode.Int, ssa.Alias{})}, part(of, heap.CursorPos)
	pos := t.load(cursor, heap.CursorPos, bytecode.Int, position)
	t.check(ssa.Eq, t.load(cursor, heap.CursorVersion, bytecode.Int, ssa.Alias{}), m.get(heap.MapVersion))
	if t.in.Op != bytecode.CursorNext {
		t.check(ssa.Ne, pos, t.Int(0))
		entry := t.With(ssa.Add, m.entry(pos), -heap.EntrySize)
		if t.in.Op == bytecode.CursorKey {
			return t.loadHere(entry, heap.EntryKey, m.keyType(), m.shape())
		}
		return t.loadHere(entry, heap.EntryValue, m.valueType(), m.values())
	}
	done, removed := &ssa.Join{}, &ssa.Join{Cold: true}
	t.JumpIf(is(ssa.UGe, pos, m.get(heap.MapUsed)), done, t.Int(0))
	t.JumpIf(t.isZero(t.loadHere(m.entry(pos), heap.EntryHash, bytecode.Int, m.shape())), removed)
	t.store(cursor, heap.CursorPos, t.With(ssa.Add, pos, 1), position)
	return t.Merge(done, t.orHelper(t.Int(1), removed, position))
}
