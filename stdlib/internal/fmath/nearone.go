package fmath

import "math"

// This file holds the functions that a plain Log or Exp would round badly, since its argument or its result is near 1.

// Below linearLimit, the inverse hyperbolic functions round to their argument.
const linearLimit = 0x1p-28

// logOfWide is wideLog for a tidy argument, which is far from the ends of the floats.
func logOfWide(x wide) wide {
	t := wide{x.lo, 0}.div(wide{x.hi, 0})
	t.lo -= mul(0.5*t.hi, t.hi)
	return wideLog(x.hi).add(t)
}

// Log1p returns log(1+x).
func Log1p(x float64) float64 {
	switch {
	case math.Abs(x) < 0x1p-54:
		return x
	case !(x > -1 && x < 0x1p70):
		return Log(1 + x)
	}
	return logOfWide(sum(1, x)).round()
}

// Expm1 returns eˣ - 1.
func Expm1(x float64) float64 {
	switch size := math.Abs(x); {
	case size < 0x1p-54:
		return x
	case size < seriesLimit:
		square := product(x, mul(0.5, x))
		curve := horner(x, []float64{1.0 / 3, 1.0 / 12, 1.0 / 60, 1.0 / 360, 1.0 / 2520, 1.0 / 20160, 1.0 / 181440, 1.0 / 1814400, 1.0 / 19958400})
		s := orderedSum(x, square.hi)
		return s.hi + mulAdd(mul(square.hi, x), curve, s.lo+square.lo)
	case !(size < 50):
		return Exp(x) - 1
	}
	mantissa, n := wideExp(wide{x, 0})
	return mul(mantissa.add(wide{-powerOfTwo(-n), 0}).hi, powerOfTwo(n))
}

// Beyond squareLimit, x² ± 1 has the root x.
const squareLimit = 0x1p35

func logOfDouble(x float64) float64 {
	if !isPositiveFinite(x) {
		return x
	}
	return wideLog(x).add(sum(ln2Head, ln2Rest)).round()
}

// Asinh returns the inverse hyperbolic sine of x.
func Asinh(x float64) float64 {
	size := math.Abs(x)
	switch {
	case !(size >= linearLimit):
		return x
	case size > squareLimit:
		return math.Copysign(logOfDouble(size), x)
	}
	root := product(x, x).add(wide{1, 0}).sqrt()
	return math.Copysign(logOfWide(root.add(wide{size, 0})).round(), x)
}

// Acosh returns the inverse hyperbolic cosine of x.
func Acosh(x float64) float64 {
	switch {
	case !(x >= 1):
		return math.NaN()
	case x == 1:
		return 0
	case x > squareLimit:
		return logOfDouble(x)
	}
	root := sum(x, 1).mul(sum(x, -1)).tidy().sqrt()
	return logOfWide(root.add(wide{x, 0})).round()
}

// Atanh returns the inverse hyperbolic tangent of x.
func Atanh(x float64) float64 {
	switch size := math.Abs(x); {
	case size < linearLimit:
		return x
	case size == 1:
		return math.Inf(int(x))
	case !(size < 1):
		return math.NaN()
	}
	return mul(0.5, logOfWide(sum(1, x)).add(logOfWide(sum(1, -x)).neg()).hi)
}
