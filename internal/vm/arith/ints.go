// Package arith is the language's arithmetic where that differs from Go's. A function
// that can overflow gives the wrapped result, and whether that is the true one.
package arith

import "math/bits"

// Add returns x + y.
func Add(x, y int64) (sum int64, fits bool) {
	sum = x + y
	return sum, (sum < x) == (y < 0)
}

// Sub returns x - y.
func Sub(x, y int64) (difference int64, fits bool) {
	difference = x - y
	return difference, (difference > x) == (y < 0)
}

// Mul returns x * y.
func Mul(x, y int64) (product int64, fits bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	// As unsigned, a negative factor is 2^64 too large, which adds the other factor to the high word.
	signedHigh := int64(high) - x>>63&y - y>>63&x
	return int64(low), signedHigh == int64(low)>>63
}

// Pow returns base ** exponent.
func Pow(base int64, exponent uint64) (power int64, fits bool) {
	power, fits = 1, true
	for ; exponent > 0; exponent >>= 1 {
		productFits, squareFits := true, true
		if exponent&1 != 0 {
			power, productFits = Mul(power, base)
		}
		if exponent > 1 { // A square that no later bit uses may overflow freely.
			base, squareFits = Mul(base, base)
		}
		fits = fits && productFits && squareFits
	}
	return power, fits
}

// DivMod returns the quotient, rounded down, and the remainder. The divisor must not be 0.
func DivMod(x, y int64) (quotient, remainder int64) {
	quotient, remainder = x/y, x%y
	if remainder != 0 && remainder^y < 0 {
		return quotient - 1, remainder + y
	}
	return quotient, remainder
}
