package fmath

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	bm "github.com/godwit-vm/godwit/stdlib/internal/fmath/internal/bigmath"
)

// A draw makes one argument, with the same bits on every CPU.
type draw func(*rand.PCG) float64

func between(lo, hi float64) draw {
	return func(g *rand.PCG) float64 { return mulAdd(float64(int64(g.Uint64()>>11))*0x1p-53, hi-lo, lo) }
}

// sized draws positive numbers whose exponents are spread from lo to hi.
func sized(lo, hi int) draw {
	return func(g *rand.PCG) float64 {
		return math.Ldexp(between(1, 2)(g), lo+int(g.Uint64()%uint64(hi-lo+1)))
	}
}

func signed(d draw) draw {
	return func(g *rand.PCG) float64 { return math.Float64frombits(math.Float64bits(d(g)) ^ g.Uint64()&signBit) }
}

func offset(centre float64, d draw) draw {
	return func(g *rand.PCG) float64 { return centre + d(g) }
}

func multiples(step float64, d draw) draw {
	return func(g *rand.PCG) float64 { return mul(math.Floor(d(g)), step) }
}

// A domain makes the arguments of one call. Unary functions ignore y.
type domain func(*rand.PCG) (x, y float64)

func both(x, y draw) domain { return func(g *rand.PCG) (float64, float64) { return x(g), y(g) } }

func each(draws ...draw) (domains []domain) {
	for _, d := range draws {
		domains = append(domains, func(g *rand.PCG) (float64, float64) { return d(g), 0 })
	}
	return domains
}

// inRange pairs each base with an exponent whose power is finite, or nearly.
func inRange(base draw) domain {
	return func(g *rand.PCG) (float64, float64) {
		x := base(g)
		return x, between(-746, 710)(g) / (Log(x) + 0x1p-60)
	}
}

type function struct {
	name    string
	ours    func(x, y float64) float64
	gos     func(x, y float64) float64
	exact   func(x, y *big.Float) *big.Float
	domains []domain // the first is the everyday one
}

func unary(name string, ours, gos func(float64) float64, exact func(*big.Float) *big.Float, domains []domain) function {
	return function{
		name,
		func(x, _ float64) float64 { return ours(x) },
		func(x, _ float64) float64 { return gos(x) },
		func(x, _ *big.Float) *big.Float { return exact(x) },
		domains,
	}
}

func exactPow(x, y *big.Float) *big.Float { return bm.Exp(bm.Mul(y, bm.Log(x))) }

func exactAtan2(y, x *big.Float) *big.Float {
	if x.Sign() == 0 {
		return bm.Mul(bm.Pi(), bm.Of(0.5*float64(y.Sign())))
	}
	a := bm.Atan(bm.Div(y, x))
	switch {
	case x.Sign() > 0:
		return a
	case y.Sign() < 0:
		return bm.Sub(a, bm.Pi())
	}
	return bm.Add(a, bm.Pi())
}

func exactLeg(x *big.Float) *big.Float { return bm.Sqrt(bm.Sub(bm.Int(1), bm.Mul(x, x))) }

func functions() []function { return slices.Concat(firstFunctions(), laterFunctions()) }

// laterFunctions have a digest of their own, since that of the first must never change.
func laterFunctions() []function {
	var (
		one, small = bm.Int(1), signed(sized(-70, -1))
		aboveOne   = offset(1, sized(-52, 0))
		root       = func(x *big.Float, sign int) *big.Float { return bm.Sqrt(bm.Add(bm.Mul(x, x), bm.Int(sign))) }
		lgamma     = func(x float64) float64 { y, _ := math.Lgamma(math.Max(x, -math.MaxFloat64)); return y }
	)
	return []function{
		unary("log1p", Log1p, math.Log1p, func(x *big.Float) *big.Float { return bm.Log(bm.Add(one, x)) },
			each(between(-1, 10), small, sized(0, 1023), offset(-1, sized(-53, -2)), sized(0, 80))),
		unary("expm1", Expm1, math.Expm1, func(x *big.Float) *big.Float { return bm.Sub(bm.Exp(x), one) },
			each(between(-5, 5), small, between(-60, 712), between(-0.2, 0.2), between(-60, 60))),
		unary("asinh", Asinh, math.Asinh, func(x *big.Float) *big.Float { return bm.Log(bm.Add(x, root(x, 1))) },
			each(between(-5, 5), small, sized(0, 1023), signed(sized(0, 40)))),
		unary("acosh", Acosh, math.Acosh, func(x *big.Float) *big.Float { return bm.Log(bm.Add(x, root(x, -1))) },
			each(between(1, 10), aboveOne, sized(0, 1023), sized(0, 40))),
		unary("atanh", Atanh, math.Atanh, func(x *big.Float) *big.Float { return bm.Shift(bm.Log(bm.Div(bm.Add(one, x), bm.Sub(one, x))), -1) },
			each(between(-1, 1), small, signed(offset(-1, sized(-53, -2))))),
		unary("erfc", Erfc, math.Erfc, bm.Erfc, each(between(-3, 5), small, between(-7, 9), between(7, 29), between(26, 27.5))),
		unary("lgamma", Lgamma, lgamma, bm.Lgamma, each(between(0, 20), between(0.4, 2.6), offset(1, signed(sized(-52, -2))), offset(2, signed(sized(-51, -2))),
			small, sized(0, 1023), sized(3, 110), between(-2, 0), between(-300, -20))),
	}
}

func firstFunctions() []function {
	var (
		anySize    = sized(-1074, 1023)
		subnormal  = sized(-1074, -1020)
		small      = signed(sized(-60, 0))
		nearOne    = offset(1, signed(sized(-53, -3)))
		logs       = each(between(0, 100), anySize, nearOne, between(0.5, 2))
		angles     = each(between(-10, 10), small, signed(anySize), signed(sized(0, 30)), multiples(math.Pi/2, sized(0, 24)), multiples(math.Pi/128, sized(0, 28)))
		sines      = each(between(-1, 1), signed(sized(-60, -1)), signed(offset(-1, sized(-53, -2))))
		hyperbolic = each(between(-5, 5), small, between(-712, 712), between(-30, 30), between(-0.2, 0.2), signed(subnormal))
		planes     = []domain{
			both(between(-10, 10), between(-10, 10)), both(signed(anySize), signed(anySize)), both(signed(sized(-40, 40)), signed(sized(-40, 40))),
			both(subnormal, signed(subnormal)), both(sized(1015, 1023), signed(sized(1015, 1023))), both(sized(-320, -280), sized(-320, -280)),
		}
	)
	return []function{
		unary("exp", Exp, math.Exp, bm.Exp, each(between(-10, 10), small, between(-750, 712), between(-746, -685))),
		unary("log", Log, math.Log, bm.Log, logs),
		unary("log2", Log2, math.Log2, func(x *big.Float) *big.Float { return bm.Div(bm.Log(x), bm.Ln2()) }, logs),
		unary("log10", Log10, math.Log10, func(x *big.Float) *big.Float { return bm.Div(bm.Log(x), bm.Log(bm.Int(10))) }, logs),
		{"pow", Pow, math.Pow, exactPow, []domain{
			both(between(0, 100), between(-5, 5)), inRange(anySize), inRange(nearOne), inRange(between(0.98, 1.02)),
			both(multiples(1, between(1, 100)), multiples(0.5, between(-60, 60))),
		}},
		unary("sin", Sin, math.Sin, bm.Sin, angles),
		unary("cos", Cos, math.Cos, bm.Cos, angles),
		unary("tan", Tan, math.Tan, func(x *big.Float) *big.Float { return bm.Div(bm.Sin(x), bm.Cos(x)) }, angles),
		unary("asin", Asin, math.Asin, func(x *big.Float) *big.Float { return exactAtan2(x, exactLeg(x)) }, sines),
		unary("acos", Acos, math.Acos, func(x *big.Float) *big.Float { return exactAtan2(exactLeg(x), x) }, sines),
		unary("atan", Atan, math.Atan, bm.Atan, each(between(-4, 4), signed(sized(-70, 70)), signed(anySize), between(0, 0.05))),
		{"atan2", Atan2, math.Atan2, exactAtan2, planes},
		unary("sinh", Sinh, math.Sinh, bm.Sinh, hyperbolic),
		unary("cosh", Cosh, math.Cosh, bm.Cosh, hyperbolic),
		unary("tanh", Tanh, math.Tanh, func(x *big.Float) *big.Float { return bm.Div(bm.Sinh(x), bm.Cosh(x)) }, hyperbolic),
		unary("cbrt", Cbrt, math.Cbrt, func(x *big.Float) *big.Float { return exactPow(x, bm.Div(bm.Int(1), bm.Int(3))) }, logs),
		{"hypot", Hypot, math.Hypot, func(x, y *big.Float) *big.Float { return bm.Sqrt(bm.Add(bm.Mul(x, x), bm.Mul(y, y))) }, planes},
		unary("erf", Erf, math.Erf, bm.Erf, each(between(-3, 3), between(0, 6.5), small, between(0, 0.3), sized(-1074, 0), subnormal)),
		unary("gamma", Gamma, math.Gamma, bm.Gamma, each(between(0, 20), between(0, 173), between(-195, 0), between(-10, 0), signed(sized(-80, 0)), offset(-3, signed(sized(-50, -2))))),
	}
}
