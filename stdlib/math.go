package stdlib

import (
	"github.com/godwit-vm/godwit/stdlib/internal/number"
	"github.com/godwit-vm/godwit/vm"
)

func round(c *vm.Call) {
	if x, err := number.Round(c.Float(0), c.Int(1)); !threw(c, err) {
		c.ReturnFloat(x)
	}
}
