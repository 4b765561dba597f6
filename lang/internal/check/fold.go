package check

import (
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/tree"
)

// fold returns the value of an instruction on constants, or nil if it is left to run time.
func (c *checker) fold(at syntax.Node, name string, args []tree.Node) tree.Node {
	if len(args) == 0 || len(args) > 2 || !isConst(args[0]) || !isConst(args[len(args)-1]) {
		return nil
	}
	x, y := args[0].(*tree.Const), args[len(args)-1].(*tree.Const)
	switch name {
	case "not":
		return c.bool(at, x.Int == 0)
	case "to.float":
		return c.float(at, float64(x.Int))
	case "neg.float":
		return c.float(at, -x.Float)
	case "add.float":
		return c.float(at, x.Float+y.Float)
	case "sub.float":
		return c.float(at, x.Float-y.Float)
	case "mul.float":
		return c.float(at, x.Float*y.Float)
	case "div.float":
		return c.float(at, x.Float/y.Float)
	}
	if n, ok := foldInt(name, x.Int, y.Int); ok {
		return c.int(at, n)
	}
	return nil
}

// foldInt leaves alone whatever would throw.
func foldInt(name string, x, y int64) (int64, bool) {
	switch {
	case name == "neg.int":
		return -x, true
	case name == "invert":
		return ^x, true
	case name == "add.int":
		return x + y, true
	case name == "sub.int":
		return x - y, true
	case name == "mul.int":
		return x * y, true
	case name == "and":
		return x & y, true
	case name == "or":
		return x | y, true
	case name == "xor":
		return x ^ y, true
	case name == "shl" && y >= 0:
		return x << y, true
	case name == "shr" && y >= 0:
		return x >> y, true
	case name == "ushr" && y >= 0:
		return int64(uint64(x) >> y), true
	case name == "div.int" && y != 0:
		return floorDiv(x, y), true
	case name == "mod.int" && y != 0:
		return x - floorDiv(x, y)*y, true
	case name == "pow.int" && y >= 0:
		power := int64(1)
		for ; y > 0; x, y = x*x, y>>1 {
			if y&1 == 1 {
				power *= x
			}
		}
		return power, true
	}
	return 0, false
}

func floorDiv(x, y int64) int64 {
	if x%y != 0 && (x < 0) != (y < 0) {
		return x/y - 1
	}
	return x / y
}
