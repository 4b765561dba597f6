package ssa

import (
	"math"
	"testing"
)

// Package differential tests that no needed check goes. This tests that needless ones do.
func TestRangesRemoveOverflowChecks(t *testing.T) {
	state := &State{}
	countUp := func(b *Builder, first, limit *Value, within Cond, body func(i *Value)) *Value {
		header, done := b.BeginLoop(state, first), &Join{}
		i := header.Phis[0]
		b.JumpIf(Test{within.Not(), i, limit}, done)
		body(i)
		b.Repeat(header, b.Checked(Add, i, b.Int(1), state))
		b.Place(done, 0)
		return i
	}
	for name, c := range map[string]struct {
		left  int
		build func(b *Builder, x, y *Value) *Value
	}{
		"nothing known": {1, func(b *Builder, x, y *Value) *Value { return b.Checked(Add, x, y, state) }},
		"constants":     {0, func(b *Builder, _, _ *Value) *Value { return b.Checked(Mul, b.Int(6), b.Int(7), state) }},
		"masks": {0, func(b *Builder, x, y *Value) *Value {
			return b.Checked(Mul, b.With(And, x, math.MaxInt32), b.With(Ushr, y, 32), state)
		}},
		"masks one bit too wide": {1, func(b *Builder, x, y *Value) *Value {
			return b.Checked(Mul, b.With(And, x, math.MaxUint32), b.With(Ushr, y, 32), state)
		}},
		"a checked index": {0, func(b *Builder, x, y *Value) *Value {
			y.Below = 1 << 57
			return b.Checked(Mul, b.Guard(Test{ULt, x, y}, state, Bet{}), b.Int(31), state)
		}},
		"a weaker check after a stronger": {1, func(b *Builder, x, _ *Value) *Value {
			return b.Op(Xor, b.Checked(Sub, x, b.Int(2), state), b.Checked(Sub, x, b.Int(1), state))
		}},
		"a counter below a limit": {0, func(b *Builder, _, y *Value) *Value {
			return countUp(b, b.Int(0), y, Lt, func(i *Value) { b.Checked(Sub, i, b.Int(1), state) })
		}},
		"much arithmetic on a counter": {0, func(b *Builder, x, y *Value) *Value {
			return countUp(b, b.Int(0), y, Lt, func(i *Value) {
				sum := b.Checked(Add, x, i, state)
				b.Checked(Mul, sum, b.Checked(Add, sum, b.Int(1), state), state)
			})
		}},
		"a walk down a heap": {0, func(b *Builder, _, length *Value) *Value {
			length.Below = 1 << 57
			header, done := b.BeginLoop(state, b.Int(0)), &Join{}
			child := b.Checked(Add, b.Checked(Mul, header.Phis[0], b.Int(2), state), b.Int(1), state)
			b.JumpIf(Test{Ge, child, length}, done)
			b.Repeat(header, child)
			b.Place(done, 0)
			return child
		}},
		"a counter up to a limit": {1, func(b *Builder, x, y *Value) *Value { return countUp(b, x, y, Le, func(*Value) {}) }},
	} {
		b := NewBuilder()
		result := c.build(b, b.Emit(Value{Op: Param}), b.Emit(Value{Op: Param, Imm: 1}))
		b.End(Value{Op: Return, Args: []*Value{result}})
		b.Optimise(func(Bet) bool { return true })
		left := 0
		for _, block := range b.Blocks {
			for _, v := range block.Values {
				if v.checksOverflow() {
					left++
				}
			}
		}
		if left != c.left {
			t.Errorf("%s: %d checks are left, and not %d", name, left, c.left)
		}
	}
}

func TestACheckedSumNeedsNoBranch(t *testing.T) {
	b, done := NewBuilder(), &Join{}
	count, x := b.Emit(Value{Op: Param}), b.Emit(Value{Op: Param, Imm: 1})
	b.JumpIf(Test{Lt, x, b.Int(0)}, done, count)
	b.End(Value{Op: Return, Args: []*Value{b.Merge(done, b.Checked(Add, count, b.Int(1), &State{}))}})
	b.Optimise(func(Bet) bool { return true })
	if result := b.Blocks[0].Last().Args[0]; len(b.Blocks) != 1 || !result.checksOverflow() {
		t.Errorf("there are %d blocks, and the result is %+v", len(b.Blocks), result)
	}
}
