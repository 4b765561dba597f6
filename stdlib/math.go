package stdlib

import (
	"github.com/godwit-vm/godwit/stdlib/internal/number"
	"github.com/godwit-vm/godwit/vm"
)

func unaryMath(name string, f func(float64) float64) vm.Func {
	return pure(name, "fn(float) -> float", func(c *vm.Call) { c.ReturnFloat(f(c.Float(0))) })
}

func binaryMath(name string, f func(float64, float64) float64) vm.Func {
	return pure(name, "fn(float, float) -> float", func(c *vm.Call) { c.ReturnFloat(f(c.Float(0), c.Float(1))) })
}

func round(c *vm.Call) {
	if x, err := number.Round(c.Float(0), c.Int(1)); !threw(c, err) {
		c.ReturnFloat(x)
	}
}
