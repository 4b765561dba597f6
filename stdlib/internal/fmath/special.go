package fmath

import "math"

// An erfEntry holds the coefficients of a Taylor series.
type erfEntry struct {
	value, slope wide
	higher       [12]float64
}

// Erf returns the error function of x.
func Erf(x float64) float64 {
	size := math.Abs(x)
	switch {
	case !(size > 0):
		return x
	case size >= 6:
		return math.Copysign(1, x)
	case size < 0x1p-400:
		return erfTable[0].slope.mul(wide{mul(x, 0x1p700), 0}).scaled(-700)
	}
	shifted := mulAdd(size, 8, rounder)
	entry := &erfTable[uint8(math.Float64bits(shifted))]
	h := size - mul(shifted-rounder, 1.0/8)
	linear := product(entry.slope.hi, h)
	s := orderedSum(entry.value.hi, linear.hi)
	rest := mulAdd(h, mulAdd(h, horner(h, entry.higher[:]), entry.slope.lo), entry.value.lo+linear.lo+s.lo)
	return math.Copysign(s.hi+rest, x)
}

// Gamma returns Γ(x). It is ±Inf at ±0 and NaN at the negative integers.
func Gamma(x float64) float64 {
	switch {
	case !(math.Abs(x) > 0x1p-70):
		return 1 / x
	case x > 172:
		return math.Inf(1)
	case x > 0:
		mantissa, n := wideGamma(x)
		return mantissa.scaled(n)
	case x == math.Floor(x):
		return math.NaN()
	case x < -190:
		return math.Copysign(0, sinPi(x).hi)
	}
	// Reflection: Γ(x) Γ(-x) = -π / (x sin πx).
	mantissa, n := wideGamma(-x)
	return wide{piHi, piLo}.div(mantissa.mul(sinPi(x)).mul(wide{-x, 0})).scaled(-n)
}

// sinPi returns sin πx for |x| below 2^52.
func sinPi(x float64) wide {
	steps := math.Round(x * 128)
	r := wide{mulAdd(x, 128, -steps), 0}.mul(wide{piHi / 128, piLo / 128})
	return sine(uint8(int64(steps)), r).tidy()
}

// wideGamma returns Γ(x) as mantissa×2ⁿ, for a positive x up to 190.
func wideGamma(x float64) (mantissa wide, n int) {
	// Stirling's series needs z ≥ 10, and Γ(x) = Γ(z) / x(x+1)…(z-1).
	z, divisor := wide{x, 0}, wide{1, 0}
	for i := 1.0; z.hi < 10; i++ {
		divisor, z = divisor.mul(z), sum(x, i)
	}
	mantissa, n = wideExp(stirling(z))
	return mantissa.div(divisor), n
}

// stirling returns log Γ(z), for z from 10 on.
func stirling(z wide) wide {
	inverse := 1 / z.hi
	logZ := wideLog(z.hi)
	logZ.lo += mul(z.lo, inverse)
	series := mul(inverse, horner(mul(inverse, inverse), stirlingSeries[:]))
	factor := sum(z.hi, -0.5)
	factor.lo += z.lo
	return logZ.mul(factor).add(z.neg()).add(wide{logRoot2PiHi, logRoot2PiLo}).add(wide{series, 0})
}
