// Package bigmath computes the functions of fmath slowly, from their series,
// to far more bits than a float64 holds. It is the source of fmath's tables
// and the reference of its tests. No function changes its arguments.
package bigmath

import (
	"math/big"
	"sync"
)

const (
	prec = 256
	// widePrec leaves prec good bits after the largest float64 is reduced by π.
	widePrec = 1500
)

// Of returns x exactly.
func Of(x float64) *big.Float { return new(big.Float).SetPrec(prec).SetFloat64(x) }

// Int returns n exactly.
func Int(n int) *big.Float { return Of(float64(n)) }

// Add returns a+b, at the greater of their precisions.
func Add(a, b *big.Float) *big.Float { return new(big.Float).Add(a, b) }

// Sub returns a-b.
func Sub(a, b *big.Float) *big.Float { return new(big.Float).Sub(a, b) }

// Mul returns a×b.
func Mul(a, b *big.Float) *big.Float { return new(big.Float).Mul(a, b) }

// Div returns a/b.
func Div(a, b *big.Float) *big.Float { return new(big.Float).Quo(a, b) }

// Neg returns -x.
func Neg(x *big.Float) *big.Float { return new(big.Float).Neg(x) }

// Sqrt returns the square root of x.
func Sqrt(x *big.Float) *big.Float { return new(big.Float).Sqrt(x) }

// Shift returns x×2ⁿ.
func Shift(x *big.Float, n int) *big.Float { return new(big.Float).SetMantExp(x, n) }

// Trunc returns x without its fraction.
func Trunc(x *big.Float) *big.Float {
	n, _ := x.Int(nil)
	return new(big.Float).SetPrec(x.Prec()).SetInt(n)
}

// series sums first and the terms that next makes from the one before, for
// n = 1, 2, …, until they no longer count.
func series(first *big.Float, next func(term *big.Float, n int) *big.Float) *big.Float {
	sum, term := first, first
	for n := 1; term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-int(sum.Prec()); n++ {
		term = next(term, n)
		sum = Add(sum, term)
	}
	return sum
}

// oddSeries is x + x·q/3 + x·q²/5 + …: atanh for q = x², atan for q = -x².
func oddSeries(x, q *big.Float) *big.Float {
	return series(x, func(term *big.Float, n int) *big.Float {
		return Div(Mul(Mul(term, q), Int(2*n-1)), Int(2*n+1))
	})
}

// WidePi returns π to 1500 bits, by Machin's formula.
var WidePi = sync.OnceValue(func() *big.Float {
	arccot := func(n int) *big.Float {
		x := Div(Int(1).SetPrec(widePrec), Int(n))
		return oddSeries(x, Neg(Mul(x, x)))
	}
	return Sub(Shift(arccot(5), 4), Shift(arccot(239), 2))
})

// Pi returns π.
func Pi() *big.Float { return narrow(WidePi()) }

func narrow(x *big.Float) *big.Float { return new(big.Float).SetPrec(prec).Set(x) }

// Ln2 returns the natural logarithm of 2.
var Ln2 = sync.OnceValue(func() *big.Float { return logNearOne(Int(2)) })

func logNearOne(x *big.Float) *big.Float {
	t := Div(Sub(x, Int(1)), Add(x, Int(1)))
	return Shift(oddSeries(t, Mul(t, t)), 1)
}

// Log returns the natural logarithm of a positive x.
func Log(x *big.Float) *big.Float {
	e := Mul(x, Of(0.7)).MantExp(nil)
	return Add(logNearOne(Shift(x, -e)), Mul(Int(e), Ln2()))
}

// Exp returns eˣ.
func Exp(x *big.Float) *big.Float {
	k, _ := Div(x, Ln2()).Int64()
	r := Sub(x, Mul(Int(int(k)), Ln2()))
	return Shift(series(Int(1), func(term *big.Float, n int) *big.Float {
		return Div(Mul(term, r), Int(n))
	}), int(k))
}

// sineSeries is x + x·q/3! + x·q²/5! + …: sinh for q = x², sin for q = -x².
func sineSeries(x, q *big.Float) *big.Float {
	return series(x, func(term *big.Float, n int) *big.Float {
		return Div(Mul(term, q), Int(2*n*(2*n+1)))
	})
}

// Sin returns the sine of x.
func Sin(x *big.Float) *big.Float {
	turn := Shift(WidePi(), 1)
	r := narrow(Sub(x, Mul(Trunc(Div(x, turn)), turn)))
	return sineSeries(r, Neg(Mul(r, r)))
}

// Cos returns the cosine of x.
func Cos(x *big.Float) *big.Float { return Sin(Add(x, Shift(WidePi(), -1))) }

// Sinh returns the hyperbolic sine of x.
func Sinh(x *big.Float) *big.Float {
	if x.MantExp(nil) < 0 {
		return sineSeries(x, Mul(x, x))
	}
	return Shift(Sub(Exp(x), Exp(Neg(x))), -1)
}

// Cosh returns the hyperbolic cosine of x.
func Cosh(x *big.Float) *big.Float { return Shift(Add(Exp(x), Exp(Neg(x))), -1) }

// Atan returns the arctangent of x.
func Atan(x *big.Float) *big.Float {
	const halvings = 4
	for range halvings {
		x = Div(x, Add(Int(1), Sqrt(Add(Int(1), Mul(x, x)))))
	}
	return Shift(oddSeries(x, Neg(Mul(x, x))), halvings)
}

// Erf returns the error function of x.
func Erf(x *big.Float) *big.Float {
	square := Mul(x, x)
	sum := series(x, func(term *big.Float, n int) *big.Float {
		return Div(Mul(term, Shift(square, 1)), Int(2*n+1))
	})
	return Mul(sum, ErfSlope(x))
}

// ErfSlope returns the derivative of the error function at x.
func ErfSlope(x *big.Float) *big.Float {
	return Div(Shift(Exp(Neg(Mul(x, x))), 1), Sqrt(Pi()))
}

// Gamma returns Γ(x), for x below 200 and not a pole. It sums the lower
// incomplete gamma function, and so shares no formula with fmath.Gamma.
func Gamma(x *big.Float) *big.Float {
	if x.Sign() < 0 {
		return Div(Pi(), Mul(Sin(Mul(Pi(), x)), Gamma(Sub(Int(1), x))))
	}
	limit := Int(500)
	sum := series(Div(Int(1), x), func(term *big.Float, n int) *big.Float {
		return Div(Mul(term, limit), Add(x, Int(n)))
	})
	return Mul(sum, Exp(Sub(Mul(x, Log(limit)), limit)))
}

// Bernoulli returns the Bernoulli numbers B₀ to Bₙ.
func Bernoulli(n int) []*big.Rat {
	numbers := []*big.Rat{big.NewRat(1, 1)}
	for m := int64(1); m <= int64(n); m++ {
		sum := new(big.Rat)
		for k, b := range numbers {
			ways := new(big.Rat).SetInt(new(big.Int).Binomial(m+1, int64(k)))
			sum.Add(sum, ways.Mul(ways, b))
		}
		numbers = append(numbers, sum.Mul(sum, big.NewRat(-1, m+1)))
	}
	return numbers
}

// Erfc returns 1 - Erf(x). Where that would cancel too many bits, it takes Laplace's continued fraction.
func Erfc(x *big.Float) *big.Float {
	if x.Cmp(Int(9)) < 0 {
		return Sub(Int(1), Erf(x))
	}
	divisor := x
	for n := 200; n > 0; n-- {
		divisor = Add(x, Div(Of(float64(n)/2), divisor))
	}
	return Div(Shift(ErfSlope(x), -1), divisor)
}

var bernoulli = sync.OnceValue(func() []*big.Rat { return Bernoulli(24) })

// ZetaLessOne returns ζ(k) - 1 to over 120 bits, by the Euler-Maclaurin formula. For k = 1 it gives Euler's constant less 1.
func ZetaLessOne(k int) *big.Float {
	const cut = 64
	power := func(n int) *big.Float { return Exp(Mul(Int(-k), Log(Int(n)))) }
	sum := Neg(Log(Int(cut)))
	if k > 1 {
		sum = Div(Mul(power(cut), Int(cut)), Int(k-1))
	}
	sum = Add(sum, Shift(power(cut), -1))
	for n := 2; n < cut; n++ {
		sum = Add(sum, power(n))
	}
	factor := Div(Mul(power(cut), Int(k)), Int(2*cut))
	for j := 2; j < len(bernoulli()); j += 2 {
		sum = Add(sum, Mul(factor, Int(0).SetRat(bernoulli()[j])))
		factor = Div(Mul(factor, Int((k+j-1)*(k+j))), Int((j+1)*(j+2)*cut*cut))
	}
	return sum
}

// Lgamma returns log |Γ(x)|, for x not a pole.
func Lgamma(x *big.Float) *big.Float {
	switch {
	case x.Sign() < 0:
		return Sub(Log(new(big.Float).Abs(Div(Pi(), Sin(Mul(WidePi(), x))))), Lgamma(Sub(Int(1), x)))
	case x.Cmp(Int(150)) < 0:
		return Log(Gamma(x))
	}
	sum := Add(Sub(Mul(Sub(x, Of(0.5)), Log(x)), x), Shift(Log(Shift(Pi(), 1)), -1))
	power := x
	for j := 2; j < len(bernoulli()); j += 2 {
		sum = Add(sum, Div(Int(0).SetRat(bernoulli()[j]), Mul(Int(j*(j-1)), power)))
		power = Mul(power, Mul(x, x))
	}
	return sum
}
