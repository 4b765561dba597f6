package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// This file fuses elementwise operations on arrays, so that a whole expression takes one pass and no temporary array.
//
// Each such operation is checked to a call that computes it. The formula of that call is remembered, and an
// operation that has the call as its operand takes the formula over in its place.

// A formula is an elementwise expression in postfix order. An empty word stands for the next operand.
type formula struct {
	words    []string
	operands []tree.Node
	rank     int
}

// A formula is cut short of the library's limits, which are 64 operands and 16 words for each.
const (
	maxOperands = 16
	maxWords    = 200
)

// The library functions behind the operators of arrays.
var (
	arrayOps = map[string]string{
		"+": "_add", "-": "_subtract", "*": "_multiply", "/": "_divide", "//": "_floor_divide", "%": "_remainder", "**": "_power",
		"&": "_and", "|": "_or", "^": "_xor", "<<": "_shift_left", ">>": "_shift_right",
		"==": "_equal", "!=": "_not_equal", "<": "_less", "<=": "_less_equal", ">": "_greater", ">=": "_greater_equal",
	}
	arrayPrefixOps = map[string]string{"-": "_negative", "~": "_invert"}
)

// term returns x as a formula. With fuse, that is the one by which x would be computed, if there is one.
func (c *checker) term(x tree.Node, fuse bool) formula {
	if f, ok := c.formulas[x]; ok && fuse && len(f.operands) <= maxOperands && len(f.words) <= maxWords {
		return f
	}
	return formula{words: []string{""}, operands: []tree.Node{x}, rank: innerRank(typeOf(x))}
}

// promoted converts a formula's elements to a rank that is no lower.
func (c *checker) promoted(f formula, rank int, at syntax.Node) formula {
	if len(f.words) == 1 && f.rank == intRank && rank >= floatRank && typeOf(f.operands[0]) == types.Int {
		f = c.term(c.convert(f.operands[0], types.Float, at), false)
	}
	for ; f.rank < rank; f.rank++ {
		f.words = append(slices.Clip(f.words), "to."+rankNames[f.rank+1]+"."+rankNames[f.rank])
	}
	return f
}

func (c *checker) typeOfRank(rank int) *types.Type {
	if rank == complexRank {
		return c.complexType()
	}
	return basicTypes[rankNames[rank]]
}

// spelled returns the two arguments by which the library takes a formula.
func (c *checker) spelled(at syntax.Node, f formula) (text, operands tree.Node) {
	words, boxed := slices.Clone(f.words), make([]tree.Node, 0, len(f.operands))
	for i, word := range words {
		if word == "" {
			words[i] = strconv.Itoa(len(boxed))
			boxed = append(boxed, c.convert(f.operands[len(boxed)], types.Any, at))
		}
	}
	return c.str(at, strings.Join(words, " ")), c.op(at, "list.new", c.listOf(types.Any), boxed...)
}

// evaluate returns the new array that a formula gives.
func (c *checker) evaluate(at syntax.Node, f formula) tree.Node {
	text, operands := c.spelled(at, f)
	args := []*argument{{at: at, value: text}, {at: at, value: operands}}
	made := c.applyLibrary(&call{at: at, args: args, typeArgs: []*types.Type{c.typeOfRank(f.rank)}}, "_evaluate")
	c.formulas[made] = f
	return made
}

// elementwise applies the first of forms whose elements the values convert to. It gives nil if there is none.
func (c *checker) elementwise(at syntax.Node, forms []*function, values ...tree.Node) tree.Node {
	for _, form := range forms {
		sig := c.signatureOf(form)
		fits := func(x tree.Node, param *types.Type) bool {
			rank := innerRank(typeOf(x))
			return rank != noRank && rank <= innerRank(param)
		}
		if !slices.EqualFunc(values, sig.params, fits) {
			continue
		}
		whole := formula{rank: innerRank(sig.result)}
		for i, x := range values {
			if typeOf(x).Kind == types.KindList {
				x = c.asArray(x, noRank, at)
			}
			// A fused operand is read only after the later ones have been evaluated.
			part := c.term(x, !slices.ContainsFunc(values[i+1:], c.mayChangeArrays))
			part = c.promoted(part, innerRank(sig.params[i]), at)
			whole.words, whole.operands = append(whole.words, part.words...), append(whole.operands, part.operands...)
		}
		whole.words = append(whole.words, form.binding("elementwise"))
		return c.evaluate(at, whole)
	}
	return nil
}

// mayChangeArrays relies on a library function that has a result changing no array, except by a function that it is given.
func (c *checker) mayChangeArrays(x tree.Node) bool {
	anyOf := func(xs ...tree.Node) bool { return slices.ContainsFunc(xs, c.mayChangeArrays) }
	switch x := x.(type) {
	case nil, *tree.Const, *tree.Ref:
		return false
	case *tree.Op:
		return x.Type == types.Void || x.Name == "call.closure" || anyOf(x.Args...)
	case *tree.Call:
		runsCode := slices.ContainsFunc(x.Args, func(arg tree.Node) bool { return c.holdsCode(typeOf(arg)) })
		return x.Type == types.Void || !x.Func.Library || runsCode || anyOf(x.Args...)
	case *tree.CallGo:
		return x.Type == types.Void || anyOf(x.Args...)
	case *tree.Let:
		return anyOf(x.Value)
	case *tree.Logic:
		return anyOf(x.X, x.Y)
	case *tree.If:
		return anyOf(x.Conds...) || anyOf(x.Arms...) || anyOf(x.Else)
	case *tree.Block:
		return anyOf(x.Stmts...) || anyOf(x.Value)
	}
	return true
}

func (c *checker) holdsCode(t *types.Type) bool {
	return t.Kind == types.KindFunc || c.isGenerator(t) || slices.ContainsFunc(t.Elems, c.holdsCode)
}

func (c *checker) formsOf(key string) []*function {
	if e := c.fromLibrary(key); e != nil {
		return e.functions
	}
	return nil
}

// arrayOperator checks a binary operator of which one side at least is an array.
func (c *checker) arrayOperator(o operation) tree.Node {
	x, y := c.required(o.x, o.xAt), c.required(o.y, o.yAt)
	var result tree.Node
	if k, ok := y.(*tree.Const); ok && o.op == "**" && innerRank(typeOf(x)) == floatRank && (k.Int == 2 || k.Float == 2) {
		result = c.elementwise(o.at, c.formsOf("_square"), x)
	} else {
		result = c.elementwise(o.at, c.formsOf(arrayOps[o.op]), x, y)
	}
	if result == nil {
		return c.cannotApply(o)
	}
	return result
}

// elementwiseCall checks a call of a function that the library declares `= elementwise "word"`.
// It also takes lists and numbers, and of numbers alone it gives a number.
func (c *checker) elementwiseCall(call *call, forms []*function) tree.Node {
	slots, problem := c.match(call, forms[0])
	if problem != nil {
		c.fail(problem.at, problem.message, "call it as "+c.usage(forms))
		return c.abandon(call)
	}
	var before steps
	values, given := make([]tree.Node, len(slots)), make([]*types.Type, len(slots))
	for i, arg := range call.args {
		value := c.required(c.argument(arg, nil), arg.at)
		if !slices.IsSorted(slots) {
			value = before.hold(c.settle(value, arg.at))
		}
		values[slots[i]], given[i] = value, typeOf(value)
	}
	if anyInvalid(values...) {
		return invalid()
	}
	result := c.elementwise(call.at, forms, values...)
	if result == nil {
		return c.fail(call.at, fmt.Sprintf("`%s` cannot take %s", forms[0].name, types.DescribeAll(given)), "call it as "+c.usage(forms))
	}
	if !slices.ContainsFunc(given, isArrayLike) {
		result = c.callLibrary(call.at, "array#item", result)
	}
	return before.then(result)
}

// assignable returns a value as a formula for the elements of an array.
func (c *checker) assignable(value tree.Node, array *types.Type, at syntax.Node) (f formula, ok bool) {
	value = c.required(value, at)
	switch have, elem := typeOf(value), array.Elems[0]; {
	case !isArrayLike(have):
		value = c.convert(value, elem, at)
	case have.Open || have.Kind == types.KindList:
		value = c.asArray(value, noRank, at)
	}
	if !anyInvalid(value) && innerRank(typeOf(value)) > innerRank(array) {
		value = c.fail(at, fmt.Sprintf("%s cannot hold the elements of %s", a(array), a(typeOf(value))),
			fmt.Sprintf("convert them with astype(%s), or make the first an %s", array.Elems[0], typeOf(value)))
	}
	if anyInvalid(value) {
		return f, false
	}
	return c.promoted(c.term(value, true), innerRank(array), at), true
}

// assignElements checks the storing of a value in every element of an array.
func (c *checker) assignElements(array, value tree.Node, at syntax.Node) tree.Node {
	if anyInvalid(array) {
		return array
	}
	f, ok := c.assignable(value, typeOf(array), at)
	if !ok {
		return invalid()
	}
	text, operands := c.spelled(at, f)
	return c.callLibrary(at, "_assign", array, text, operands)
}
