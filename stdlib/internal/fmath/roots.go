package fmath

import "math"

// Cbrt returns the cube root of x.
func Cbrt(x float64) float64 {
	size, factor := math.Abs(x), math.Copysign(1, x)
	switch {
	case !isPositiveFinite(size):
		return x
	case size < 0x1p-500:
		size, factor = mul(size, 0x1p600), factor*0x1p-200
	case size > 0x1p500:
		size, factor = mul(size, 0x1p-600), factor*0x1p200
	}
	// A third of the exponent is within 6%, and one step of Halley's method
	// within 2^-12. Cut to 17 bits, that guess has an exact cube.
	y := math.Float64frombits(math.Float64bits(size)/3 + 682<<52)
	cube := mul(y*y, y)
	y *= (cube + size + size) / (cube + cube + size)
	y = math.Float64frombits(math.Float64bits(y) &^ (1<<36 - 1))
	cube = mul(y*y, y)

	// The binomial series of (1+d)^(1/3) supplies the rest.
	d := (size - cube) / cube
	d2 := mul(d, d)
	series := mulAdd(d2, mulAdd(d2, 22.0/729, mulAdd(d, -10.0/243, 5.0/81)), mulAdd(d, -1.0/9, 1.0/3))
	return mul(factor, mulAdd(y*d, series, y))
}

// Hypot returns sqrt(x²+y²), without overflow or underflow on the way.
func Hypot(x, y float64) float64 {
	long, short := math.Abs(x), math.Abs(y)
	if long < short {
		long, short = short, long
	}
	switch {
	case long > math.MaxFloat64 || short > math.MaxFloat64:
		return math.Inf(1)
	case !(short*0x1p30 > long): // a zero, a NaN, or too short to count
		return long + mul(short, 0)
	case long > 0x1p300:
		return mul(diagonal(mul(long, 0x1p-700), mul(short, 0x1p-700)).round(), 0x1p700)
	case long < 0x1p-300:
		return diagonal(mul(long, 0x1p690), mul(short, 0x1p690)).scaled(-690)
	}
	return diagonal(long, short).round()
}

func diagonal(long, short float64) wide {
	lh, sh := head(long), head(short)
	squares := orderedSum(mul(lh, lh), mul(sh, sh))
	return orderedSum(squares.hi, squares.lo+mul(long-lh, long+lh)+mul(short-sh, short+sh)).sqrt()
}
