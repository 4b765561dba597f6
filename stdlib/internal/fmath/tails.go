package fmath

import "math"

// This file holds the functions that reach where Erf rounds to 1, and where Gamma overflows.

// Erfc returns 1 - Erf(x).
func Erfc(x float64) float64 {
	switch {
	case math.IsNaN(x):
		return x
	case x > 28:
		return 0
	case x < -6:
		return 2
	case math.Abs(x) < 0x1p-60:
		return 1
	}
	mantissa, n := wideExp(product(x, -x).tidy())
	mantissa = mantissa.mul(scaledErfc(math.Abs(x)))
	if x > 0 {
		return mantissa.scaled(n)
	}
	return wide{2, 0}.add(mantissa.mul(wide{-powerOfTwo(n), 0})).hi
}

// scaledErfc returns exp(x²) erfc(x), which changes slowly, for a positive x.
func scaledErfc(x float64) wide {
	if x < 8 {
		shifted := mulAdd(x, 8, rounder)
		entry := &scaledErfcTable[uint8(math.Float64bits(shifted))]
		h := x - mul(shifted-rounder, 1.0/8)
		slope := entry.slope.add(wide{mul(h, horner(h, entry.higher[:])), 0})
		return entry.value.add(slope.mul(wide{h, 0}))
	}
	step, series := -0.5/mul(x, x), 0.0
	for odd := 47.0; odd > 0; odd -= 2 {
		series = mul(mul(odd, step), 1+series)
	}
	return erfTable[0].slope.mul(sum(1, series)).tidy().div(wide{x + x, 0})
}

// Lgamma returns log |Γ(x)|. Next to where that is 0 for a negative x, its error is below 2^-58, and not half an ulp.
func Lgamma(x float64) float64 {
	switch size := math.Abs(x); {
	case !(size <= math.MaxFloat64):
		return size
	case x <= 0 && x == math.Floor(x):
		return math.Inf(1)
	case size < 0x1p-70:
		return -Log(size)
	case x > 0x1p100:
		return wideLog(x).add(wide{-1, 0}).mul(wide{mul(x, 0x1p-700), 0}).round() * 0x1p700
	case x > 0:
		return wideLgamma(x).round()
	}
	// Reflection: Γ(x) Γ(-x) = -π / (x sin πx).
	ratio := wide{piHi, piLo}.div(sinPi(x).mul(wide{x, 0}).tidy())
	if ratio.hi < 0 {
		ratio = ratio.neg()
	}
	return logOfWide(ratio).add(wideLgamma(-x).neg()).round()
}

func wideLgamma(x float64) wide {
	if x >= 10 {
		return stirling(wide{x, 0})
	}
	// Γ(x+1) = x Γ(x) leads to 2 + h, about which the series has no constant term to cancel.
	whole := math.Floor(x + 0.5)
	h := x - whole
	log := lgammaNearTwo(h)
	switch whole {
	case 0:
		return log.add(logOfWide(sum(1, h)).add(wideLog(x)).neg())
	case 1:
		return log.add(wideLog(x).neg())
	}
	factors := wide{1, 0}
	for i := 2.0; i < whole; i++ {
		factors = factors.mul(wide{i + h, 0}).tidy()
	}
	return log.add(logOfWide(factors))
}

func lgammaNearTwo(h float64) wide {
	const exactTerms = 8
	var total wide
	for k := len(lgammaSeries) - 1; k >= exactTerms; k-- {
		total.hi = mul(total.hi+lgammaSeries[k].hi, h)
	}
	for k := exactTerms - 1; k >= 0; k-- {
		total = total.add(lgammaSeries[k]).mul(wide{h, 0})
	}
	return total.tidy()
}
