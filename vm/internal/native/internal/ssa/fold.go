package ssa

import (
	"math"
	"math/bits"
)

const two = 1 << 62 // as a float

// Op returns the result of a pure operation on one or two values.
func (b *Builder) Op(op Op, args ...*Value) *Value {
	if len(args) == 2 && op < FAdd {
		if op.Commutes() && args[0].Op == Const {
			args[0], args[1] = args[1], args[0]
		}
		if v := b.foldInts(op, args[0], args[1]); v != nil {
			return v
		}
	}
	switch x := args[0]; {
	case op == ToFloat && x.Op == Const:
		return b.Bits(math.Float64bits(float64(x.Imm)), true)
	case op == FMul && x.IsConst(two):
		return b.Op(FAdd, args[1], args[1])
	case op == FMul && args[1].IsConst(two):
		return b.Op(FAdd, x, x)
	case op == FDiv && args[1].Op == Const:
		// Only a power of two has an exact reciprocal.
		y := math.Float64frombits(uint64(args[1].Imm))
		if fraction, exp := math.Frexp(y); fraction == 0.5 && -1000 < exp && exp < 1000 {
			return b.Op(FMul, x, b.Bits(math.Float64bits(1/y), true))
		}
	}
	return b.Emit(Value{Op: op, Args: args, Float: FAdd <= op && op <= ToFloat})
}

// With returns the result of an operation on a value and a constant.
func (b *Builder) With(op Op, x *Value, n int64) *Value { return b.Op(op, x, b.Int(n)) }

func (b *Builder) foldInts(op Op, x, y *Value) *Value {
	if y.Op != Const {
		return nil
	}
	n := y.Imm
	switch {
	case x.Op == Const && op != UDiv && op != URem:
		return b.Int(evaluate(op, x.Imm, n))
	case n == 0 && (op == Mul || op == And):
		return y
	case n == 0 && op != MulHigh && op != UDiv && op != URem, n == 1 && op == Mul, n == -1 && op == And:
		return x
	case op == Sub:
		return b.With(Add, x, -n)
	case op == Add && x.Op == Add && x.Args[1].Op == Const:
		return b.With(Add, x.Args[0], x.Args[1].Imm+n)
	case op == Mul && n > 0 && n&(n-1) == 0:
		return b.With(Shl, x, int64(bits.TrailingZeros64(uint64(n))))
	}
	return nil
}

func evaluate(op Op, x, y int64) int64 {
	switch op {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case MulHigh:
		high, _ := bits.Mul64(uint64(x), uint64(y))
		return int64(high)
	case And:
		return x & y
	case Or:
		return x | y
	case Xor:
		return x ^ y
	case Shl:
		return x << (y & 63)
	case Shr:
		return x >> (y & 63)
	case Ushr:
		return int64(uint64(x) >> (y & 63))
	}
	return int64(bits.RotateLeft64(uint64(x), int(y&63)))
}

// Compare returns 1 if the test holds, and otherwise 0.
func (b *Builder) Compare(t Test) *Value {
	t = t.simplified()
	if holds, known := t.decide(); known {
		if holds {
			return b.Int(1)
		}
		return b.Int(0)
	}
	return b.Emit(Value{Op: Compare, Cond: t.Cond, Args: []*Value{t.X, t.Y}})
}

// Select returns one of two words.
func (b *Builder) Select(t Test, yes, no *Value) *Value {
	t = t.simplified()
	if holds, known := t.decide(); known || yes == no {
		if holds {
			return yes
		}
		return no
	}
	return b.Emit(Value{Op: Select, Cond: t.Cond, Args: []*Value{t.X, t.Y, yes, no}})
}

func (v *Value) test() Test { return Test{v.Cond, v.Args[0], v.Args[1]} }

// simplified puts a constant second, and looks through a Compare.
func (t Test) simplified() Test {
	if !t.Cond.IsFloat() && !t.Cond.IsOverflow() && t.X.Op == Const {
		t = Test{t.Cond.swapped(), t.Y, t.X}
	}
	if t.X.Op == Compare && t.Y.IsConst(1) && (t.Cond == Eq || t.Cond == Ne) {
		if t.Cond == Eq {
			return t.X.test()
		}
		return t.X.test().Not()
	}
	if t.X.Op == Compare && t.Y.IsConst(0) {
		switch t.Cond {
		case Ne:
			return t.X.test()
		case Eq:
			return t.X.test().Not()
		}
	}
	return t
}

// decide says whether the test holds, if that is known.
func (t Test) decide() (holds, known bool) {
	x, y := t.X.Imm, t.Y.Imm
	switch {
	case t.Cond.IsFloat() || t.Cond.IsOverflow(): // ranges decide the second sort
		return false, false
	case t.X == t.Y:
		x, y = 0, 0
	case t.Y.IsConst(0) && (t.Cond&^1 == ULt || t.Cond&^1 == Eq && t.X.Op == Alloc):
		x = 1
	case t.X.Op != Const || t.Y.Op != Const:
		return false, false
	}
	even := [...]bool{x == y, x < y, x <= y, uint64(x) < uint64(y), uint64(x) <= uint64(y)}[t.Cond/2]
	return even == (t.Cond&1 == 0), true
}
