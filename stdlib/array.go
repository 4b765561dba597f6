package stdlib

import (
	"errors"
	"math"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/stdlib/internal/nd"
	"github.com/godwit-vm/godwit/vm"
)

// This file binds the loops of arrays. A function that makes an array does all its work in one call.
// One that changes an array does a part, and the prelude calls it again: so the task is whole at each safe point.

func arrayFuncs() []vm.Func {
	return []vm.Func{
		pure("array.zeros", "fn([int]) -> _", onArrays(arrayZeros)),
		pure("array.evaluate", "fn(str, [any]) -> _", onArrays(arrayEvaluate)),
		pure("array.sum", "fn(array[float], int) -> array[float]", onArrays(arraySum)),
		{Name: "array.into.store", Signature: "fn(_, str, [any], _, int) -> int", Call: onArrays(arrayStore)},
		{Name: "array.into.multiply", Signature: "fn(array[float], array[float], array[float], bool, int) -> bool", Call: onArrays(arrayMultiply)},
	}
}

// A CoreWorld is a World that lets large operations on arrays use several cores. With any other they use one.
type CoreWorld interface {
	// IdleCores returns how many the task may use for the next few milliseconds, beside its own.
	IdleCores() int
}

// An arrayCall is an nd.Task.
type arrayCall struct{ *vm.Call }

func (c arrayCall) Cores() int {
	if world, ok := c.Env().(CoreWorld); ok {
		return 1 + world.IdleCores()
	}
	return 1
}

func onArrays(call func(arrayCall) error) func(*vm.Call) {
	return func(c *vm.Call) {
		err := call(arrayCall{c})
		if thrown, ok := errors.AsType[*nd.Error](err); ok {
			c.Throw(thrown.Kind, "%s", thrown.Message)
		} else {
			threw(c, err)
		}
	}
}

// begin charges for the work of filling a new array, and then makes it the result.
func (c arrayCall) begin(shape []int, units int64) strided.Array {
	size := strided.Layout{Shape: shape}.Size()
	c.Afford(int64(size), int64(c.ElementOf(c.ResultType()).Bytes()))
	c.Spend(units)
	made, out := c.NewArray(c.ResultType(), shape)
	c.Return(made)
	return out
}

// makeRoom is [vm.Call.MakeRoom] for the result.
func (c arrayCall) makeRoom(shape []int) (moved bool) {
	const besideData = 1 << 10
	size := int64(strided.Layout{Shape: shape}.Size())
	return c.MakeRoom(size*int64(c.ElementOf(c.ResultType()).Bytes()) + besideData)
}

func arrayZeros(c arrayCall) error {
	lengths := c.Arg(0)
	shape := make([]int, min(lengths.Len(), strided.MaxAxes+1))
	for axis := range shape {
		shape[axis] = int(min(max(lengths.Index(axis).Int(), math.MinInt), math.MaxInt))
	}
	if !strided.IsShape(shape) {
		return nd.TooLarge(shape)
	}
	const piece = 1 << 20
	units := int64(strided.Layout{Shape: shape}.Size()) / 2
	c.makeRoom(shape)
	data := c.begin(shape, units).Data
	return nd.Make(c, units, (len(data)+piece-1)/piece, func(i int) error {
		clear(data[i*piece : min(i*piece+piece, len(data))])
		return nil
	})
}

// formula reads the text at an argument, and the operands after it. A number is an array with no axes.
func (c arrayCall) formula(arg int) (*nd.Formula, []strided.Array, error) {
	values := c.Arg(arg + 1)
	formula, err := nd.Parse(c.View(arg), values.Len())
	if err != nil {
		return nil, nil, err
	}
	operands := make([]strided.Array, values.Len())
	for i := range operands {
		operands[i] = asArray(values.Index(i))
	}
	return formula, operands, nil
}

func asArray(v vm.Value) strided.Array {
	switch {
	case v.Type() == bytecode.Float:
		return strided.Of(v.Float())
	case v.Type() == bytecode.Int:
		return strided.Of(v.Int())
	case v.Type() == bytecode.Bool && v.Bool():
		return strided.Of[uint8](1)
	case v.Type() == bytecode.Bool:
		return strided.Of[uint8](0)
	case v.Numeric() == bytecode.Complex:
		return strided.Of(v.Complex())
	}
	return v.Array()
}

func arrayEvaluate(c arrayCall) error {
	formula, operands, err := c.formula(0)
	if err != nil {
		return err
	}
	shape, err := nd.Shape(operands)
	if err != nil {
		return err
	}
	if c.makeRoom(shape) {
		_, operands, _ = c.formula(0) // It has just been read with no error.
	}
	return formula.Fill(c, c.begin(shape, formula.Units(strided.Layout{Shape: shape}.Size())), operands)
}

// arrayStore gives the number of elements that are now done. If values must wait and there is no
// array for them, it does nothing, and gives -1 for a value that must be computed apart, or else minus that array's length.
func arrayStore(c arrayCall) error {
	formula, operands, err := c.formula(1)
	if err != nil {
		return err
	}
	out, waiting := c.Arg(0).Array(), c.Arg(3)
	first, count := int(min(max(c.Int(4), 0), int64(out.Size()))), 0
	switch delay := formula.Delay(out, operands); {
	case delay == 0:
		count, err = formula.Store(c, out, operands, first)
	case delay == nd.Apart:
		count = -1
	case waiting.IsNil():
		count = -2 * delay
	default:
		count, err = formula.StoreLate(c, out, waiting.Array(), operands, first)
	}
	c.ReturnInt(int64(first + count))
	return err
}

// arraySum keeps as many of the first axes as it is told, and sums over the others.
func arraySum(c arrayCall) error {
	a := c.Arg(0).Array()
	shape := a.Shape[:c.Int(1)]
	return nd.Sum(c, c.begin(shape, nd.SumUnits(strided.Layout{Shape: shape}.Size(), a.Size())), a)
}

func arrayMultiply(c arrayCall) error {
	more, err := nd.MultiplyAdd(c, c.Arg(0).Array(), c.Arg(1).Array(), c.Arg(2).Array(), c.Bool(3), int(c.Int(4)))
	c.ReturnBool(more)
	return err
}
