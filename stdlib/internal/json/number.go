package json

import (
	"fmt"
	"math"
	"strconv"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
)

// nonFinite has the spellings of the floats that JSON lacks: a sweep's, then those of Python and R.
var nonFinite = map[string]float64{
	"nan": math.NaN(), "inf": math.Inf(1), "-inf": math.Inf(-1),
	"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1), "Inf": math.Inf(1), "-Inf": math.Inf(-1),
}

// overflows reports whether a whole number is beyond 64 bits.
func overflows(literal string) bool {
	_, err := strconv.ParseInt(literal, 10, 64)
	return err != nil
}

// number reads a literal as an int, a float or an any.
func number(literal string, whole bool, t bytecode.TypeID) (vm.Value, error) {
	if whole && t != bytecode.Float {
		if n, err := strconv.ParseInt(literal, 10, 64); err == nil {
			return vm.IntValue(n), nil
		}
	}
	x, _ := strconv.ParseFloat(literal, 64) // Too large a one is inf, as in Python.
	switch {
	case t == bytecode.Float, t == bytecode.Any && !whole:
		return vm.FloatValue(x), nil
	case t == bytecode.Any && strconv.FormatFloat(x, 'f', -1, 64) == literal:
		// JavaScript and Go write the float 1e20 with all its zeros. No digit is lost.
		return vm.FloatValue(x), nil
	case whole:
		return vm.Value{}, fmt.Errorf("%s does not fit in an int; json.decode can take it as a float, or exactly as a str", text.Quote(literal))
	case x != math.Trunc(x) || math.Abs(x) >= 1<<53:
		return vm.Value{}, fmt.Errorf("expected int, but found %s; declare it a float", text.Quote(literal))
	}
	return vm.IntValue(int64(x)), nil
}
