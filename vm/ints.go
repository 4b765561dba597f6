package vm

import (
	"math"
	"strconv"

	"github.com/godwit-vm/godwit/internal/vm/arith"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

const overflowHint = "\nhint: ints have 64 bits; use floats for larger numbers, or `+%`, `-%` and `*%` to wrap on purpose"

// overflow throws for a checked instruction whose result does not fit. The
// engines do these instructions themselves in every other case.
func (t *Task) overflow(op bytecode.Op, x, y int64) uint64 {
	var written string
	switch op {
	case bytecode.NegChecked:
		written = "-" + operand(x)
	case bytecode.AbsChecked:
		written = "abs(" + strconv.FormatInt(x, 10) + ")"
	default:
		written = operand(x) + " " + operators[op] + " " + operand(y)
	}
	return t.throw("overflow", "%s does not fit in an int%s", written, overflowHint)
}

var operators = map[bytecode.Op]string{
	bytecode.AddChecked: "+", bytecode.SubChecked: "-", bytecode.MulChecked: "*", bytecode.DivChecked: "//", bytecode.PowChecked: "**",
}

// operand spells n so that its sign cannot be taken for an operator.
func operand(n int64) string {
	if n < 0 {
		return "(" + strconv.FormatInt(n, 10) + ")"
	}
	return strconv.FormatInt(n, 10)
}

// divide carries out a division or a remainder, which round down.
func (t *Task) divide(op bytecode.Op, x, y int64) uint64 {
	if y == 0 {
		return t.throw("zero", "integer division by zero")
	}
	if op == bytecode.DivChecked && x == math.MinInt64 && y == -1 {
		return t.overflow(op, x, y)
	}
	quotient, remainder := arith.DivMod(x, y)
	if op == bytecode.ModInt {
		return uint64(remainder)
	}
	return uint64(quotient)
}

func (t *Task) power(op bytecode.Op, base, exponent int64) uint64 {
	if exponent < 0 {
		return t.throw("value", "an int cannot be raised to the negative power %d: make the base a float", exponent)
	}
	power, fits := arith.Pow(base, uint64(exponent))
	if op == bytecode.PowChecked && !fits {
		return t.overflow(op, base, exponent)
	}
	return uint64(power)
}
