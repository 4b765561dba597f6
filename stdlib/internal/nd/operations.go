package nd

import (
	"math"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/arith"
	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/stdlib/internal/fmath"
	"github.com/godwit-vm/godwit/stdlib/internal/simd"
)

// An operation is one word of a formula. Each gives for an element what the language gives for a number.
type operation struct {
	takes   []strided.Element
	gives   strided.Element
	eighths int64 // of a unit, for each element
	throws  bool
	// apply ignores the inputs that it does not take. Its output may be an input of the same type.
	apply func(out, a, b, c []byte) error
}

// What an element costs, in eighths of a unit.
const (
	vectorised = 1
	plain      = 4
	called     = 16
	costly     = 80
)

// A bool is held in a byte.
type flag = uint8

var operations = map[string]*operation{
	"add.float":  binary(vectorised, simd.Best.Add),
	"sub.float":  binary(vectorised, simd.Best.Sub),
	"mul.float":  binary(vectorised, simd.Best.Mul),
	"div.float":  binary(plain, simd.Best.Div),
	"sqrt.float": unary(plain, simd.Best.Sqrt),
	"exp.float":  unary(2*plain, simd.Best.Exp),

	"square.float":   unary(vectorised, func(out, a []float64) { simd.Best.Mul(out, a, a) }),
	"neg.float":      unary(plain, negate),
	"abs.float":      unary(plain, dropSigns),
	"min.float":      binary(plain, least[float64]),
	"max.float":      binary(plain, greatest[float64]),
	"floordiv.float": eachPair(costly, func(x, y float64) float64 { q, _ := arith.DivModFloat(x, y); return q }),
	"mod.float":      eachPair(costly, func(x, y float64) float64 { _, r := arith.DivModFloat(x, y); return r }),
	"floor.float":    each(called, math.Floor),
	"ceil.float":     each(called, math.Ceil),
	"round.float":    each(called, math.RoundToEven),
	"sign.float":     each(called, sign[float64]),
	"cbrt.float":     each(costly, fmath.Cbrt),
	"log.float":      each(costly, fmath.Log),
	"log2.float":     each(costly, fmath.Log2),
	"log10.float":    each(costly, fmath.Log10),
	"sin.float":      each(costly, fmath.Sin),
	"cos.float":      each(costly, fmath.Cos),
	"tan.float":      each(costly, fmath.Tan),
	"asin.float":     each(costly, fmath.Asin),
	"acos.float":     each(costly, fmath.Acos),
	"atan.float":     each(costly, fmath.Atan),
	"sinh.float":     each(costly, fmath.Sinh),
	"cosh.float":     each(costly, fmath.Cosh),
	"tanh.float":     each(costly, fmath.Tanh),
	"erf.float":      each(costly, fmath.Erf),
	"gamma.float":    each(4*costly, fmath.Gamma),
	"log1p.float":    each(2*costly, fmath.Log1p),
	"expm1.float":    each(2*costly, fmath.Expm1),
	"asinh.float":    each(2*costly, fmath.Asinh),
	"acosh.float":    each(2*costly, fmath.Acosh),
	"atanh.float":    each(2*costly, fmath.Atanh),
	"erfc.float":     each(2*costly, fmath.Erfc),
	"lgamma.float":   each(4*costly, fmath.Lgamma),
	"pow.float":      eachPair(2*costly, fmath.Pow),
	"atan2.float":    eachPair(2*costly, fmath.Atan2),
	"hypot.float":    eachPair(costly, fmath.Hypot),
	"isnan.float":    each(called, func(x float64) flag { return flagOf(math.IsNaN(x)) }),
	"isinf.float":    each(called, func(x float64) flag { return flagOf(math.IsInf(x, 0)) }),
	"isfinite.float": each(called, func(x float64) flag { return flagOf(math.Abs(x) <= math.MaxFloat64) }),

	"add.int":      checked("+", arith.Add),
	"sub.int":      checked("-", arith.Sub),
	"mul.int":      checked("*", arith.Mul),
	"pow.int":      checked("**", power),
	"floordiv.int": checked("//", floorDivide),
	"mod.int":      checked("%", remainder),
	"shl.int":      checked("<<", func(x, y int64) (int64, bool) { return x << uint64(y), y >= 0 }),
	"shr.int":      checked(">>", func(x, y int64) (int64, bool) { return x >> uint64(y), y >= 0 }),
	"neg.int":      withOpposite(func(x int64) int64 { return -x }),
	"abs.int":      withOpposite(func(x int64) int64 { return max(x, -x) }),
	"sign.int":     each(called, sign[int64]),
	"min.int":      binary(plain, least[int64]),
	"max.int":      binary(plain, greatest[int64]),
	"invert.int":   each(called, func(x int64) int64 { return ^x }),
	"and.int":      binary(plain, and[int64]),
	"or.int":       binary(plain, or[int64]),
	"xor.int":      binary(plain, xor[int64]),

	"invert.bool": each(called, func(x flag) flag { return flagOf(x == 0) }),
	"and.bool":    binary(plain, and[flag]),
	"or.bool":     binary(plain, or[flag]),
	"xor.bool":    binary(plain, xor[flag]),

	"add.complex":   asPairs(simd.Best.Add),
	"sub.complex":   asPairs(simd.Best.Sub),
	"mul.complex":   binary(2*plain, multiplyEach),
	"div.complex":   eachPair(2*called, divide),
	"neg.complex":   each(called, func(z complex128) complex128 { return -z }),
	"conj.complex":  each(called, func(z complex128) complex128 { return complex(real(z), -imag(z)) }),
	"abs.complex":   each(costly, modulus),
	"angle.complex": each(2*costly, angle),
	"sqrt.complex":  each(2*costly, complexSqrt),
	"exp.complex":   each(3*costly, complexExp),
	"log.complex":   each(4*costly, complexLog),
	"pow.complex":   eachPair(8*costly, complexPow),

	"eq.bool": binary(plain, equal[flag]), "eq.int": binary(plain, equal[int64]), "eq.float": binary(plain, equal[float64]),
	"ne.bool": binary(plain, unequal[flag]), "ne.int": binary(plain, unequal[int64]), "ne.float": binary(plain, unequal[float64]),
	"eq.complex": binary(plain, equal[complex128]), "ne.complex": binary(plain, unequal[complex128]),
	"lt.int": binary(plain, below[int64]), "lt.float": binary(plain, below[float64]),
	"le.int": binary(plain, atMost[int64]), "le.float": binary(plain, atMost[float64]),
	"gt.int": binary(plain, swapped(below[int64])), "gt.float": binary(plain, swapped(below[float64])),
	"ge.int": binary(plain, swapped(atMost[int64])), "ge.float": binary(plain, swapped(atMost[float64])),

	"where.bool": where[flag](), "where.int": where[int64](), "where.float": where[float64](), "where.complex": where[complex128](),

	"to.int.bool":      unary(plain, convert[int64, flag]),
	"to.float.int":     unary(plain, convert[float64, int64]),
	"to.complex.float": each(called, func(x float64) complex128 { return complex(x, 0) }),
}

func unary[R, T strided.Plain](eighths int64, loop func(out []R, a []T)) *operation {
	return &operation{takes: []strided.Element{strided.ElementOf[T]()}, gives: strided.ElementOf[R](), eighths: eighths, apply: func(out, a, _, _ []byte) error {
		loop(strided.As[R](out), strided.As[T](a))
		return nil
	}}
}

func binary[R, T strided.Plain](eighths int64, loop func(out []R, a, b []T)) *operation {
	takes := []strided.Element{strided.ElementOf[T](), strided.ElementOf[T]()}
	return &operation{takes: takes, gives: strided.ElementOf[R](), eighths: eighths, apply: func(out, a, b, _ []byte) error {
		loop(strided.As[R](out), strided.As[T](a), strided.As[T](b))
		return nil
	}}
}

func each[R, T strided.Plain](eighths int64, f func(T) R) *operation {
	return unary(eighths, func(out []R, a []T) {
		for i, x := range a {
			out[i] = f(x)
		}
	})
}

func eachPair[R, T strided.Plain](eighths int64, f func(x, y T) R) *operation {
	return binary(eighths, func(out []R, a, b []T) {
		for i, x := range a {
			out[i] = f(x, b[i])
		}
	})
}

// asPairs applies a loop over floats to both parts of complex numbers.
func asPairs(loop func(out, a, b []float64)) *operation {
	op := binary(2*vectorised, loop)
	op.takes, op.gives = []strided.Element{strided.Complex, strided.Complex}, strided.Complex
	return op
}

func where[T strided.Plain]() *operation {
	of := strided.ElementOf[T]()
	return &operation{takes: []strided.Element{strided.Bool, of, of}, gives: of, eighths: called, apply: func(out, tests, a, b []byte) error {
		to, choices := strided.As[T](out), [2][]T{strided.As[T](b), strided.As[T](a)}
		for i, test := range tests {
			to[i] = choices[test&1][i]
		}
		return nil
	}}
}

// throwing describes an operation on that many ints.
func throwing(inputs int, apply func(out, a, b, c []byte) error) *operation {
	return &operation{takes: slices.Repeat([]strided.Element{strided.Int}, inputs), gives: strided.Int, eighths: called, throws: true, apply: apply}
}

func checked(operator string, f func(x, y int64) (result int64, ok bool)) *operation {
	return throwing(2, func(out, a, b, _ []byte) error {
		to, ys := strided.As[int64](out), strided.As[int64](b)
		for i, x := range strided.As[int64](a) {
			result, ok := f(x, ys[i])
			if !ok {
				return refusal(x, operator, ys[i])
			}
			to[i] = result
		}
		return nil
	})
}

const overflowHint = "\nhint: ints have 64 bits; a.astype(float) gives floats, which hold larger numbers"

func refusal(x int64, operator string, y int64) error {
	switch {
	case y == 0:
		return errorf("zero", "integer division by zero")
	case y < 0 && operator == "**":
		return errorf("value", "an int cannot be raised to the negative power %d: make the base a float", y)
	case operator == "<<" || operator == ">>":
		return errorf("value", "cannot shift by %d: the count is negative", y)
	}
	return errorf("overflow", "%d %s %d does not fit in an int%s", x, operator, y, overflowHint)
}

func power(x, y int64) (result int64, ok bool) {
	if y < 0 {
		return 0, false
	}
	return arith.Pow(x, uint64(y))
}

func floorDivide(x, y int64) (quotient int64, ok bool) {
	if y == 0 || x == math.MinInt64 && y == -1 {
		return 0, false
	}
	quotient, _ = arith.DivMod(x, y)
	return quotient, true
}

func remainder(x, y int64) (rest int64, ok bool) {
	if y == 0 {
		return 0, false
	}
	_, rest = arith.DivMod(x, y)
	return rest, true
}

// withOpposite describes a function that needs -x to be an int.
func withOpposite(f func(int64) int64) *operation {
	return throwing(1, func(out, a, _, _ []byte) error {
		to := strided.As[int64](out)
		for i, x := range strided.As[int64](a) {
			if x == math.MinInt64 {
				return errorf("overflow", "-(%d) does not fit in an int%s", x, overflowHint)
			}
			to[i] = f(x)
		}
		return nil
	})
}
