package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// This file holds the types of arrays and complex numbers, and the conversions that lead to them.

// The ranks of elements. Each converts to those after it.
const (
	noRank = iota - 1
	boolRank
	intRank
	floatRank
	complexRank
)

var rankNames = [...]string{"bool", "int", "float", "complex"}

func rankOf(t *types.Type) int {
	if t.IsComplex() {
		return complexRank
	}
	return slices.Index([]*types.Type{types.Bool, types.Int, types.Float}, t)
}

// innerRank returns that of a number, of an array's elements, or of those of the array that a list would make.
func innerRank(t *types.Type) int {
	for t.Kind == types.KindList || t.IsArray() {
		t = t.Elems[0]
	}
	if t == types.Unknown {
		return floatRank
	}
	return rankOf(t)
}

// isArrayLike reports whether t is an array, or a list that makes one.
func isArrayLike(t *types.Type) bool {
	return t.IsArray() || t.Kind == types.KindList && innerRank(t) != noRank
}

// arrayAttributes are the methods of an array that NumPy has with no parentheses.
var arrayAttributes = []string{"shape", "ndim", "size", "T", "real", "imag"}

// checkElement refuses an array of anything but numbers and bools.
func (c *checker) checkElement(at syntax.Node, array *types.Type) *types.Type {
	if elem := array.Elems[0]; rankOf(elem) == noRank {
		c.fail(at, fmt.Sprintf("an array cannot hold %s", a(elem)), "its elements are floats, ints, bools or complex numbers: use a list for the rest")
		return types.Invalid
	}
	return array
}

// asArray returns x as an array with elements of at least a rank, which may be a copy. It leaves alone what makes no array.
func (c *checker) asArray(x tree.Node, rank int, at syntax.Node) tree.Node {
	x = c.asRow(x)
	if !isArrayLike(typeOf(x).Required()) {
		return x
	}
	x = c.present(x, at)
	if typeOf(x).Open {
		x = c.convert(x, c.listOf(types.Float), at)
	}
	if typeOf(x).Kind == types.KindList {
		x = c.callLibrary(at, "array", x)
	}
	if anyInvalid(x) || innerRank(typeOf(x)) >= rank {
		return x
	}
	return c.evaluate(at, c.promoted(c.term(x, true), rank, at))
}

// copiers are the library's functions and methods that make a deep copy of their last argument, which for a view would take all the data that it shares.
var copiers = []string{"copy", "task.send", "send", "broadcast", "gather", "all_gather", "all_reduce"}

// trimmed gives a view that is about to be copied by itself data of its own. It leaves other values alone.
func (c *checker) trimmed(x tree.Node, at syntax.Node) tree.Node {
	if !typeOf(x).IsArray() {
		return x
	}
	return c.callLibrary(at, "_trimmed", x)
}

// arrayDistance is distance for a parameter that is an array, and an argument that is not the same.
func (c *checker) arrayDistance(x tree.Node, param *types.Type) int {
	have := typeOf(x).Required()
	switch gap := rankOf(param.Elems[0]) - innerRank(have); {
	case !isArrayLike(have) && !c.isElement(x):
		return misfit
	case param.Open:
		return 5
	case gap < 0:
		return misfit
	default:
		return 4 + 2*gap
	}
}

func (c *checker) complexType() *types.Type {
	if e := c.fromLibrary("complex"); e != nil && e.record != nil {
		return c.recordType(syntax.Span{}, e.record, nil)
	}
	return types.Invalid
}

func (c *checker) newComplex(at syntax.Node, re, im tree.Node) tree.Node {
	return c.op(at, "new", c.complexType(), re, im)
}

var complexOps = map[string]string{"+": "_plus", "-": "_minus", "*": "_times", "/": "_over", "**": "_raised"}

// complexArithmetic checks an operator of which one side at least is a complex number.
func (c *checker) complexArithmetic(o operation) tree.Node {
	if complexOps[o.op] == "" || min(rankOf(typeOf(o.x)), rankOf(typeOf(o.y))) < intRank {
		return c.cannotApply(o)
	}
	if n, _ := intValue(o.y); o.op == "**" && n == 2 {
		return c.callLibrary(o.at, "_squared", o.x)
	}
	return c.callLibrary(o.at, complexOps[o.op], c.convert(o.x, c.complexType(), o.xAt), c.convert(o.y, c.complexType(), o.yAt))
}

// matrixProduct checks x @ y.
func (c *checker) matrixProduct(o operation) tree.Node {
	x, y := c.asRow(o.x), c.asRow(o.y)
	if !isArrayLike(typeOf(x)) || !isArrayLike(typeOf(y)) {
		return c.cannotApply(o)
	}
	rank := max(innerRank(typeOf(x)), innerRank(typeOf(y)), intRank)
	product := c.callLibrary(o.at, "_product", c.asArray(x, rank, o.xAt), c.asArray(y, rank, o.yAt))
	c.products[product] = true
	return product
}

// arrayHint says how to get what is due from an array, or gives "".
func arrayHint(have, want *types.Type, text string) string {
	switch {
	case have.IsArray() && want == types.Bool:
		return fmt.Sprintf("write (%s).all() or (%[1]s).any()", text)
	case have.IsArray() && want.IsArray():
		return fmt.Sprintf("convert it with (%s).astype(%s)", text, want.Elems[0])
	case have.IsArray() && want.Kind == types.KindList:
		return fmt.Sprintf("make a list of it: (%s).tolist()", text)
	case have.IsArray() && rankOf(want) != noRank:
		return "take an element, as in a[0] or a.item(); array.exp and its kin work on every element"
	case have.Kind == types.KindList && want.IsArray():
		return fmt.Sprintf("make one with %s(%s)", want, text)
	case have.IsComplex() && want.IsNumber():
		return "take z.real, z.imag or abs(z); array.exp, array.sqrt and array.log take complex numbers"
	}
	return ""
}
