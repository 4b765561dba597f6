package fmath

import "math"

// An expEntry is Float64frombits(bits) × (1+excess).
type expEntry struct {
	bits   uint64
	excess float64
}

// ExpRecipe has what [Exp] computes with, for vector code that repeats its operations in their order.
type ExpRecipe struct {
	Limit                  float64 // Exp takes another way from this size of x on.
	StepsPerUnit, Rounder  float64
	StepHead, NegativeRest float64
	Curve                  [4]float64 // for r² to r⁵
	Table                  *[256]expEntry
}

// Recipe must not be changed.
var Recipe = ExpRecipe{690, 256 / math.Ln2, rounder, expStepHead, -expStepRest, [...]float64{0.5, 1.0 / 6, 1.0 / 24, 1.0 / 120}, &expTable}

// Beyond ±expLimit, eˣ is infinite or zero as a float64.
const expLimit = 750

// reduceExp returns k and r with x = k·ln2/256 + r and |r| ≤ ln2/512.
func reduceExp(x float64) (k int32, r wide) {
	shifted := mulAdd(x, 256/math.Ln2, rounder)
	steps := shifted - rounder
	return int32(math.Float64bits(shifted)), wide{x - mul(steps, expStepHead), mul(steps, -expStepRest)}
}

// expCurve returns eʳ - 1 - r for a reduced r.
func expCurve(r float64) float64 {
	r2 := mul(r, r)
	return mul(r2, mulAdd(r, 1.0/6, 0.5)) + mul(mul(r2, r2), mulAdd(r, 1.0/120, 1.0/24))
}

// Exp returns eˣ.
func Exp(x float64) float64 {
	if !(math.Abs(x) < 690) {
		return expNearLimits(wide{x, 0})
	}
	k, reduced := reduceExp(x)
	r, entry := reduced.round(), &expTable[uint8(k)]
	power := math.Float64frombits(entry.bits + uint64(k>>8)<<52)
	return mulAdd(power, entry.excess+r+expCurve(r), power)
}

// expOfWide is Exp for a wide argument. Exp repeats it to save a call.
func expOfWide(x wide) float64 {
	if !(math.Abs(x.hi) < 690) {
		return expNearLimits(x)
	}
	k, reduced := reduceExp(x.hi)
	r, entry := reduced.hi+(reduced.lo+x.lo), &expTable[uint8(k)]
	power := math.Float64frombits(entry.bits + uint64(k>>8)<<52)
	return mulAdd(power, entry.excess+r+expCurve(r), power)
}

func expNearLimits(x wide) float64 {
	switch {
	case math.IsNaN(x.hi):
		return x.hi
	case x.hi > expLimit:
		return math.Inf(1)
	case x.hi < -expLimit:
		return 0
	}
	mantissa, n := wideExp(x)
	return mantissa.scaled(n)
}

// wideExp returns eˣ as mantissa×2ⁿ, to about 68 bits, for |x| up to 1400.
func wideExp(x wide) (mantissa wide, n int) {
	k, reduced := reduceExp(x.hi)
	r, entry := sum(reduced.hi, reduced.lo+x.lo), &expTable[uint8(k)]
	power := math.Float64frombits(entry.bits)
	linear := product(power, r.hi)
	rest := mulAdd(entry.excess+r.lo, 1+r.hi, expCurve(r.hi))
	s := orderedSum(power, linear.hi)
	return orderedSum(s.hi, mulAdd(power, rest, s.lo+linear.lo)), int(k >> 8)
}

// Below seriesLimit, a difference of exponentials would cancel too many bits.
const seriesLimit = 1.0 / 16

// Sinh returns the hyperbolic sine of x.
func Sinh(x float64) float64 {
	size := math.Abs(x)
	if size < seriesLimit {
		x2 := mul(x, x)
		curve := horner(x2, []float64{1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880, 1.0 / 39916800})
		return mulAdd(x, mul(x2, curve), x)
	}
	return math.Copysign(halfExpSum(size, -1), x)
}

// Cosh returns the hyperbolic cosine of x.
func Cosh(x float64) float64 { return halfExpSum(math.Abs(x), 1) }

// halfExpSum returns (eˣ + sign×e⁻ˣ)/2 for x ≥ 0.
func halfExpSum(x, sign float64) float64 {
	if !(x <= expLimit) {
		return x + math.Inf(1)
	}
	mantissa, n := wideExp(wide{x, 0})
	if n > 40 {
		return mantissa.scaled(n - 1)
	}
	inverse := wide{mul(sign, powerOfTwo(-2*n)), 0}.div(mantissa)
	return mul(mantissa.add(inverse).hi, powerOfTwo(n-1))
}

// Tanh returns the hyperbolic tangent of x.
func Tanh(x float64) float64 {
	switch size := math.Abs(x); {
	case x == 0 || math.IsNaN(x):
		return x
	case size < seriesLimit:
		x2 := mul(x, x)
		curve := horner(x2, []float64{-1.0 / 3, 2.0 / 15, -17.0 / 315, 62.0 / 2835, -1382.0 / 155925, 21844.0 / 6081075, -929569.0 / 638512875})
		return mulAdd(x, mul(x2, curve), x)
	case size < 20:
		mantissa, n := wideExp(wide{size + size, 0})
		one := wide{powerOfTwo(-n), 0}
		return math.Copysign(mantissa.add(one.neg()).div(mantissa.add(one)).hi, x)
	}
	return math.Copysign(1, x)
}
