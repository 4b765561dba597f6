package stdlib

import (
	"errors"

	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/stdlib/internal/dense"
	"github.com/godwit-vm/godwit/stdlib/internal/fourier"
	"github.com/godwit-vm/godwit/vm"
)

// This file binds the loops of the linalg and fft modules. Each spends first, and then changes its first argument.

func linalgFuncs() []vm.Func {
	return []vm.Func{
		{Name: "array.into.factor_panel", Signature: "fn(array[float], int, int) -> array[int]", Call: onArrays(factorPanel)},
		{Name: "array.into.substitute", Signature: "fn(array[float], array[float], bool)", Call: onArrays(substitute)},
		{Name: "array.into.rotate", Signature: "fn(array[float], int, int, float, float)", Call: onArrays(rotateRows)},
		{Name: "array.into.fft", Signature: "fn(array[complex], array[complex], bool, bool, float, int) -> bool", Call: onArrays(transformLanes)},
		{Name: "array.into.untangle", Signature: "fn(array[complex], bool, int) -> bool", Call: onArrays(untangleLanes)},
	}
}

// The prelude checks what a program gives it, so only other bytecode meets this.
var errUnfitBlock = errors.New("the program has a block of a matrix that does not suit its operation")

func factorPanel(c arrayCall) error {
	shape, from, to := c.Arg(0).Array().Shape, c.Int(1), c.Int(2)
	if len(shape) != 2 || from < 0 || to <= from || to > int64(min(shape[0], shape[1])) {
		return errUnfitBlock
	}
	first, width := int(from), int(to-from)
	if width > dense.MaxBlock || shape[0]+shape[1] > dense.MaxElements/width {
		return errUnfitBlock
	}
	result := c.begin([]int{width}, dense.PanelUnits(shape[0]-first, shape[1], width))
	// The matrix is looked up again, since making the result may have moved it.
	dense.FactorPanel(c.Arg(0).Array(), first, strided.As[int64](result.Data)[:width])
	strided.Int.SwapIfBigEndian(result.Data)
	return nil
}

func substitute(c arrayCall) error {
	b, lower := c.Arg(0).Array(), c.Arg(1).Array()
	if len(b.Shape) != 2 || len(lower.Shape) != 2 || lower.Shape[0] != b.Shape[0] || lower.Shape[1] != b.Shape[0] {
		return errUnfitBlock
	}
	if b.Shape[0] > dense.MaxBlock || b.Shape[1] > dense.MaxElements/dense.MaxBlock {
		return errUnfitBlock
	}
	c.Spend(dense.SubstituteUnits(b.Shape[0], b.Shape[1]))
	dense.Substitute(b, lower, c.Bool(2))
	return nil
}

func rotateRows(c arrayCall) error {
	a, i, j := c.Arg(0).Array(), c.Int(1), c.Int(2)
	if len(a.Shape) != 2 || min(i, j) < 0 || max(i, j) >= int64(a.Shape[0]) || a.Shape[1] > dense.MaxElements/2 {
		return errUnfitBlock
	}
	c.Spend(dense.RotateUnits(a.Shape[1]))
	dense.Rotate(a, int(i), int(j), c.Float(3), c.Float(4))
	return nil
}

func transformLanes(c arrayCall) error {
	transform := fourier.Transform{Out: c.Arg(0).Array(), In: c.Arg(1).Array(), Inverse: c.Bool(2), Twiddled: c.Bool(3), Scale: c.Float(4)}
	more, err := transform.Do(c, c.Int(5))
	c.ReturnBool(more)
	return err
}

func untangleLanes(c arrayCall) error {
	more, err := fourier.Untangle(c, c.Arg(0).Array(), c.Bool(1), c.Int(2))
	c.ReturnBool(more)
	return err
}
