package translate

import (
	"math"
	"math/bits"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// direct holds the instructions that are one operation on their arguments.
var direct = map[bytecode.Op]ssa.Op{
	bytecode.AddInt: ssa.Add, bytecode.SubInt: ssa.Sub, bytecode.MulInt: ssa.Mul,
	bytecode.And: ssa.And, bytecode.Or: ssa.Or, bytecode.Xor: ssa.Xor,
	bytecode.AddFloat: ssa.FAdd, bytecode.SubFloat: ssa.FSub, bytecode.MulFloat: ssa.FMul, bytecode.DivFloat: ssa.FDiv,
	bytecode.NegFloat: ssa.FNeg, bytecode.AbsFloat: ssa.FAbs, bytecode.MinFloat: ssa.FMin, bytecode.MaxFloat: ssa.FMax,
	bytecode.SqrtFloat: ssa.FSqrt, bytecode.FloorFloat: ssa.FFloor, bytecode.CeilFloat: ssa.FCeil,
	bytecode.RoundFloat: ssa.FRound, bytecode.ToFloat: ssa.ToFloat,
}

// checked holds the instructions that are one operation, which must not overflow.
var checked = map[bytecode.Op]ssa.Op{bytecode.AddChecked: ssa.Add, bytecode.SubChecked: ssa.Sub, bytecode.MulChecked: ssa.Mul}

var comparisons = map[bytecode.Op]ssa.Cond{
	bytecode.EqInt: ssa.Eq, bytecode.NeInt: ssa.Ne, bytecode.LtInt: ssa.Lt, bytecode.LeInt: ssa.Le,
	bytecode.EqFloat: ssa.FEq, bytecode.NeFloat: ssa.FNe, bytecode.LtFloat: ssa.FLt, bytecode.LeFloat: ssa.FLe,
}

// instruction translates the current instruction, and returns its result.
func (t *translator) instruction() *ssa.Value {
	in, zero := t.in, t.Int(0)
	if op, ok := direct[in.Op]; ok {
		return t.Op(op, t.args...)
	}
	var args [3]*ssa.Value
	copy(args[:], t.args)
	a, b, c := args[0], args[1], args[2]
	if op, ok := checked[in.Op]; ok {
		return t.Checked(op, a, b, t.before())
	}
	if cond, ok := comparisons[in.Op]; ok {
		return t.Compare(is(cond, a, b))
	}
	switch in.Op {
	case bytecode.ConstInt, bytecode.ConstBool, bytecode.ConstFloat:
		return t.Bits(uint64(in.Imm), in.Op == bytecode.ConstFloat)
	case bytecode.ConstNil:
		return zero
	case bytecode.ConstStr: // every constant is made before native code runs
		s := t.load(zero, t.layout.StrAt(int(in.Imm)), bytecode.Str, ssa.Alias{})
		t.strs[s] = t.Strs[in.Imm]
		return s
	case bytecode.Move:
		return a
	case bytecode.DivInt, bytecode.DivChecked, bytecode.ModInt:
		return t.divide(a, b, in.Op == bytecode.ModInt)
	case bytecode.PowInt, bytecode.PowChecked:
		return t.power(a, b)
	case bytecode.NegInt:
		return t.Op(ssa.Sub, zero, a)
	case bytecode.AbsInt:
		return t.Select(is(ssa.Lt, a, zero), t.Op(ssa.Sub, zero, a), a)
	case bytecode.NegChecked:
		return t.Checked(ssa.Sub, zero, a, t.before())
	case bytecode.AbsChecked:
		return t.Select(is(ssa.Lt, a, zero), t.Checked(ssa.Sub, zero, a, t.before()), a)
	case bytecode.MinInt:
		return t.least(a, b)
	case bytecode.MaxInt:
		return t.Select(is(ssa.Gt, b, a), b, a)
	case bytecode.Invert:
		return t.With(ssa.Xor, a, -1)
	case bytecode.Shl:
		return t.shift(ssa.Shl, a, b)
	case bytecode.Shr:
		return t.shift(ssa.Shr, a, b)
	case bytecode.Ushr:
		return t.shift(ssa.Ushr, a, b)
	case bytecode.ToInt:
		t.check(ssa.FLt, t.Op(ssa.FAbs, a), t.Bits(math.Float64bits(0x1p63), true))
		return t.Op(ssa.ToInt, a)
	case bytecode.Not, bytecode.IsNil:
		return t.Compare(t.isZero(a))
	case bytecode.ToStr:
		if t.argType(0) == bytecode.Int {
			return t.intToStr(a)
		}
		return t.container(a, b, c)
	case bytecode.Eq:
		return t.equal(a, b)
	case bytecode.Lt, bytecode.Le:
		return t.order(a, b)

	case bytecode.Jump:
		t.goTo(int(in.Imm))
	case bytecode.JumpIf, bytecode.JumpUnless:
		t.branch(in)
	case bytecode.Loop:
		t.repeat()
	case bytecode.Call:
		return t.call(int(in.Imm), zero, t.args)
	case bytecode.CallClosure:
		return t.callClosure(a, t.args[1:])
	case bytecode.CallGo:
		return t.callGo()
	case bytecode.Return:
		t.giveBack()
	case bytecode.Throw:
		t.leave()
	case bytecode.Closure:
		return t.newClosure(int(in.Imm))

	case bytecode.GlobalGet:
		return t.globalGet(int(in.Imm))
	case bytecode.GlobalSet:
		t.globalSet(int(in.Imm), a)
	case bytecode.GlobalIsSet:
		return t.helper()
	case bytecode.RandomNext:
		return t.randomNext()
	case bytecode.RandomSeed, bytecode.AnySet:
		return t.helper(anything)
	case bytecode.Box:
		return t.newObject(heap.Header(t.argType(0), 0), a)
	case bytecode.Cast:
		return t.cast(a, t.argType(0), t.dstType())
	case bytecode.Is:
		return t.hasType(a, bytecode.TypeID(in.Imm))
	case bytecode.New:
		return t.newRecord(t.Types.Required(t.dstType()))
	case bytecode.FieldGet:
		of := t.argType(0)
		return t.load(a, heap.FieldAt(int(in.Imm)), t.Types.At(of).Elems[in.Imm], t.fieldAlias(of, int(in.Imm)))
	case bytecode.ArrayAt:
		return t.arrayAt(a, t.args[1:])
	case bytecode.FieldSet:
		t.store(a, heap.FieldAt(int(in.Imm)), b, t.fieldAlias(t.argType(0), int(in.Imm)))
	default:
		return t.container(a, b, c)
	}
	return nil
}

func (t *translator) container(a, b, c *ssa.Value) *ssa.Value {
	if t.in.Op == bytecode.MapNew {
		return t.newMap(t.Types.Required(t.dstType()))
	}
	if len(t.args) == 0 && t.in.Op != bytecode.ListNew {
		return t.helper()
	}
	if t.in.Op == bytecode.ListNew {
		return t.newList(t.Types.Required(t.dstType()))
	}
	switch of := t.argType(0); t.Types.Kind(of) {
	case bytecode.KindStr:
		return t.strOp(a, b, c)
	case bytecode.KindList, bytecode.KindBytes:
		return list{t, of, a}.op(b, c)
	case bytecode.KindMap:
		return table{t, of, a}.op(b, c)
	case bytecode.KindCursor:
		return t.cursorOp(of, a)
	}
	return t.helper()
}

func (t *translator) least(a, b *ssa.Value) *ssa.Value { return t.Select(is(ssa.Lt, b, a), b, a) }

// divide rounds down. With a positive divisor that is an unsigned division,
// once a negative dividend has had its bits flipped. It cannot overflow then.
func (t *translator) divide(x, y *ssa.Value, remainder bool) *ssa.Value {
	bet, usual := t.usual()
	d := uint64(y.Imm)
	switch isConst := y.Op == ssa.Const; {
	case isConst && y.Imm <= 0, !isConst && !usual:
		return t.helper()
	case isConst && d&(d-1) == 0 && remainder:
		return t.With(ssa.And, x, y.Imm-1)
	case isConst && d&(d-1) == 0:
		return t.With(ssa.Shr, x, int64(bits.TrailingZeros64(d)))
	}
	sign := t.With(ssa.Shr, x, 63)
	if bet, plain := t.plain(); plain {
		x, sign = t.Guard(is(ssa.Ge, x, t.Int(0)), t.before(), bet), t.Int(0)
	}
	flipped := t.Op(ssa.Xor, x, sign)
	if y.Op != ssa.Const {
		divisor := t.Guard(is(ssa.Gt, y, t.Int(0)), t.before(), bet)
		if remainder {
			return below(math.MaxInt64, t.Op(ssa.Add, t.Op(ssa.Xor, t.Op(ssa.URem, flipped, divisor), sign), t.Op(ssa.And, y, sign)))
		}
		return t.Op(ssa.Xor, t.Op(ssa.UDiv, flipped, divisor), sign)
	}
	// A 63-bit number times a 64-bit reciprocal, rounded up, is close enough.
	shift := bits.Len64(d) - 1
	reciprocal, _ := bits.Div64(1<<shift, 0, d)
	quotient := t.Op(ssa.Xor, t.With(ssa.Ushr, t.With(ssa.MulHigh, flipped, int64(reciprocal+1)), int64(shift)), sign)
	if remainder {
		return below(y.Imm, t.Op(ssa.Sub, x, t.Op(ssa.Mul, quotient, y)))
	}
	return quotient
}

// below notes that v is never negative, and always less than limit.
func below(limit int64, v *ssa.Value) *ssa.Value {
	v.Below = limit
	return v
}

func (t *translator) power(base, exponent *ssa.Value) *ssa.Value {
	if exponent.Op != ssa.Const || exponent.Imm < 0 {
		return t.helper()
	}
	multiply := func(x, y *ssa.Value) *ssa.Value {
		if t.in.Op == bytecode.PowChecked {
			return t.Checked(ssa.Mul, x, y, t.before())
		}
		return t.Op(ssa.Mul, x, y)
	}
	result := t.Int(1)
	for n := exponent.Imm; n > 0; n >>= 1 {
		if n&1 != 0 {
			result = multiply(result, base)
		}
		if n > 1 { // A square that nothing uses must not be checked.
			base = multiply(base, base)
		}
	}
	return result
}

func (t *translator) shift(op ssa.Op, x, count *ssa.Value) *ssa.Value {
	if bet, usual := t.usual(); usual && count.Op != ssa.Const {
		t.Guard(is(ssa.ULt, count, t.Int(64)), t.before(), bet)
		return t.Op(op, x, count)
	}
	t.check(ssa.Ge, count, t.Int(0))
	allOut := t.Int(0)
	if op == ssa.Shr {
		allOut = t.With(ssa.Shr, x, 63)
	}
	return t.Select(is(ssa.ULt, count, t.Int(64)), t.Op(op, x, count), allOut)
}
