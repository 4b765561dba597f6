package vm

import (
	"math"

	"github.com/godwit-vm/godwit/internal/vm/arith"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// operate carries out an instruction for either engine: one that it has no
// code for, or whose usual case does not hold. It returns the result, or sets
// thrown, or leaves the task Waiting. It touches no frame.
func (t *Task) operate(s *site, args []uint64) uint64 {
	h := t.heap
	var a, b uint64
	if len(args) > 0 {
		a = args[0]
	}
	if len(args) > 1 {
		b = args[1]
		if s.key != bytecode.Void && !h.IsShortKey(s.key, b) {
			t.payForKey(a, b)
		}
	}
	switch s.Op {
	case bytecode.CallGo:
		return t.callGo(s, args, s.goFunc.Call)
	case bytecode.ConstStr:
		return h.Constant(int(s.Imm))
	case bytecode.GlobalGet:
		return t.throw("nil", "%s is read before its declaration has run", t.prog.code.Globals[s.Imm].Name)
	case bytecode.GlobalIsSet:
		return h.Load(heap.GlobalSetAt(int(s.Imm)))
	case bytecode.New:
		return h.NewObject(heap.Header(t.prog.code.Types.Required(s.dst), 0), args...)
	case bytecode.Box:
		return h.NewObject(heap.Header(s.arg, 0), a)
	case bytecode.Closure:
		return h.NewObject(heap.Header(t.prog.code.Funcs[s.Imm].Type, uint64(s.Imm)), args...)
	case bytecode.Cast:
		return t.cast(a, s.dst)
	case bytecode.Is:
		return boolWord(t.is(a, bytecode.TypeID(s.Imm)))
	case bytecode.AnyGet:
		return t.anyGet(a, b)
	case bytecode.AnySet:
		return t.anySet(a, b, args[2])
	case bytecode.Eq:
		return boolWord(h.Equal(&t.meter, a, b))
	case bytecode.Lt:
		return boolWord(h.Compare(&t.meter, s.arg, a, b) < 0)
	case bytecode.Le:
		return boolWord(h.Compare(&t.meter, s.arg, a, b) <= 0)
	case bytecode.ToStr:
		return t.toStr(heap.Value{Type: s.arg, Word: a})
	case bytecode.Copy:
		if !s.arg.IsRef() {
			return a
		}
		return h.Copy(&t.meter, a)
	case bytecode.RandomNext:
		return h.NextRandom()
	case bytecode.RandomSeed:
		h.SeedRandom(a)
		return 0

	case bytecode.Len:
		return t.anyLen(a)
	case bytecode.Slice:
		return t.slice(s.arg, a, int64(b), int64(args[2]))
	case bytecode.Concat:
		if s.arg == bytecode.Str {
			return h.ConcatStrs(&t.meter, args)
		}
		return h.ConcatLists(&t.meter, args)
	case bytecode.Repeat:
		count := uint64(max(int64(b), 0))
		if s.arg == bytecode.Str {
			return h.RepeatStr(&t.meter, a, count)
		}
		return h.RepeatList(&t.meter, a, count)
	case bytecode.StrByte:
		return t.outOfRange(b, h.Aux(a))
	case bytecode.StrChar:
		return t.strChar(a, b)

	case bytecode.ArrayAt:
		return t.arrayAt(a, args[1:])
	case bytecode.ListNew:
		return t.newList(t.prog.code.Types.Required(s.dst), args)
	case bytecode.ListGet:
		return t.outOfRange(b, h.Len(a))
	case bytecode.ListSet:
		return t.listSet(a, b, args[2])
	case bytecode.ListPush:
		return t.listInsert(a, h.Len(a), b)
	case bytecode.ListInsert:
		if b <= h.Len(a) {
			t.prepay(h.ShiftUnits(a, b))
		}
		return t.listInsert(a, b, args[2])
	case bytecode.ListPop:
		if h.Len(a) == 0 {
			return t.throw("index", "pop from an empty list")
		}
		return h.Remove(a, h.Len(a)-1)
	case bytecode.ListRemove:
		if b >= h.Len(a) {
			return t.outOfRange(b, h.Len(a))
		}
		t.prepay(h.ShiftUnits(a, b))
		return h.Remove(a, b)
	case bytecode.ListExtend:
		h.Extend(&t.meter, a, b)
		return 0
	case bytecode.ListReserve:
		if b <= h.Limit/32 { // a hint must not be what ends the task
			h.Reserve(a, b)
		}
		return 0

	case bytecode.MapNew:
		return h.NewMap(t.prog.code.Types.Required(s.dst))
	case bytecode.MapGet:
		return t.mapGet(a, b)
	case bytecode.MapFind:
		if entry := h.Find(a, b); entry != 0 {
			return t.box(heap.Value{Type: t.prog.code.Types.At(s.arg).Elems[1], Word: h.Load(entry + heap.EntryValue)})
		}
		return 0
	case bytecode.MapGetOr:
		if entry := h.Find(a, b); entry != 0 {
			return h.Load(entry + heap.EntryValue)
		}
		return args[2]
	case bytecode.MapHas:
		return boolWord(h.Find(a, b) != 0)
	case bytecode.MapSet:
		h.Put(a, b, args[2])
		return 0
	case bytecode.MapRemove:
		if value, found := h.Delete(a, b); found {
			return value
		}
		return t.missingKey(a, b)
	case bytecode.MapClear:
		h.ClearMap(a)
		return 0
	case bytecode.CursorNew:
		cursor, _ := t.prog.code.Types.Find(bytecode.KindCursor, s.arg)
		return h.NewCursor(cursor, a)
	case bytecode.CursorNext:
		if h.Stale(a) {
			return t.changedInLoop()
		}
		return boolWord(h.Advance(a))
	case bytecode.CursorKey:
		return t.cursorPart(a, heap.EntryKey)
	case bytecode.CursorValue:
		return t.cursorPart(a, heap.EntryValue)
	}
	return t.arithmetic(s.Op, a, b)
}

func (t *Task) arithmetic(op bytecode.Op, a, b uint64) uint64 {
	x, y := math.Float64frombits(a), math.Float64frombits(b)
	switch op {
	case bytecode.AddChecked, bytecode.SubChecked, bytecode.MulChecked, bytecode.NegChecked, bytecode.AbsChecked:
		return t.overflow(op, int64(a), int64(b))
	case bytecode.DivInt, bytecode.DivChecked, bytecode.ModInt:
		return t.divide(op, int64(a), int64(b))
	case bytecode.Shl, bytecode.Shr, bytecode.Ushr:
		return t.throw("value", "cannot shift by %d: the count is negative", int64(b))
	case bytecode.ToInt:
		return t.throw("value", "%s does not fit in an int", heap.AppendFloat(nil, x))
	case bytecode.PowInt, bytecode.PowChecked:
		return t.power(op, int64(a), int64(b))
	case bytecode.FloorDivFloat:
		x, _ = arith.DivModFloat(x, y)
	case bytecode.ModFloat:
		_, x = arith.DivModFloat(x, y)
	case bytecode.FloorFloat:
		x = math.Floor(x)
	case bytecode.CeilFloat:
		x = math.Ceil(x)
	case bytecode.RoundFloat:
		x = math.RoundToEven(x)
	default:
		panic("vm: no engine carries out " + op.String())
	}
	return math.Float64bits(x)
}
