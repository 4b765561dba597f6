package stdlib

import (
	"math"

	"github.com/godwit-vm/godwit/stdlib/internal/number"
	"github.com/godwit-vm/godwit/vm"
)

func unaryMath(name string, f func(float64) float64) vm.Func {
	return pure(name, "fn(float) -> float", func(c *vm.Call) { c.ReturnFloat(f(c.Float(0))) })
}

func binaryMath(name string, f func(float64, float64) float64) vm.Func {
	return pure(name, "fn(float, float) -> float", func(c *vm.Call) { c.ReturnFloat(f(c.Float(0), c.Float(1))) })
}

func isNaN(c *vm.Call) { c.ReturnBool(math.IsNaN(c.Float(0))) }

func isInf(c *vm.Call) { c.ReturnBool(math.IsInf(c.Float(0), 0)) }

// gcd wraps as abs does in the one case that does not fit, 2^63.
func gcd(c *vm.Call) {
	a, b := c.Int(0), c.Int(1)
	for b != 0 {
		a, b = b, a%b
	}
	c.ReturnInt(max(a, -a))
}

func round(c *vm.Call) {
	if x, err := number.Round(c.Float(0), c.Int(1)); !threw(c, err) {
		c.ReturnFloat(x)
	}
}
