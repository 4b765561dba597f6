package check

import (
	"math"
	"math/big"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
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
	case name == "neg.checked":
		return -x, x != math.MinInt64
	case name == "add.checked":
		return asInt(new(big.Int).Add(big.NewInt(x), big.NewInt(y)))
	case name == "sub.checked":
		return asInt(new(big.Int).Sub(big.NewInt(x), big.NewInt(y)))
	case name == "mul.checked":
		return asInt(new(big.Int).Mul(big.NewInt(x), big.NewInt(y)))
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
	case name == "div.checked" && y != 0:
		return floorDiv(x, y), x != math.MinInt64 || y != -1
	case name == "mod.int" && y != 0:
		return x - floorDiv(x, y)*y, true
	case name == "pow.checked" && 0 <= y && y < 64: // a higher power of most ints is vast
		return asInt(new(big.Int).Exp(big.NewInt(x), big.NewInt(y), nil))
	}
	return 0, false
}

func asInt(n *big.Int) (int64, bool) { return n.Int64(), n.IsInt64() }

func floorDiv(x, y int64) int64 {
	if x%y != 0 && (x < 0) != (y < 0) {
		return x/y - 1
	}
	return x / y
}
