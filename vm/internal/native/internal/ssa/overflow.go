package ssa

import (
	"math"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/arith"
)

// Checked arithmetic is a guard that the result fits, and then the wrapping
// operation. So every pass treats the two as it does any guard and any sum.
// Nothing depends on such a guard, since a wrapped result is as safe to use as
// any other word. Last of all, the two become one instruction again.

// Checked returns the result of Add, Sub or Mul, and leaves with state if that overflows.
func (b *Builder) Checked(op Op, x, y *Value, state *State) *Value {
	// The guard takes the form that the operation will be folded to.
	if op == Sub && y.Op == Const && y.Imm != math.MinInt64 {
		op, y = Add, b.Int(-y.Imm)
	}
	if op.Commutes() && x.Op == Const {
		x, y = y, x
	}
	b.Guard(Test{[...]Cond{Add: AddFits, Sub: SubFits, Mul: MulFits}[op], x, y}, state, Bet{})
	return b.Op(op, x, y)
}

// IsOverflow reports whether the condition is about the result of some arithmetic.
func (c Cond) IsOverflow() bool { return AddFits <= c && c <= MulOverflows }

// Arithmetic returns the operation that a condition about overflow tests.
func (c Cond) Arithmetic() Op { return [...]Op{Add, Sub, Mul}[(c-AddFits)/2] }

// evaluateChecked is evaluate for Add, Sub and Mul, and says whether the result is the true one.
func evaluateChecked(op Op, x, y int64) (result int64, fits bool) {
	switch op {
	case Add:
		return arith.Add(x, y)
	case Sub:
		return arith.Sub(x, y)
	}
	return arith.Mul(x, y)
}

func (v *Value) checksOverflow() bool { return v.Op == Guard && v.Cond.IsOverflow() }

// checks reports whether v is a guard that the result of operation fits.
func (v *Value) checks(operation *Value) bool {
	if !v.checksOverflow() || v.Cond.Arithmetic() != operation.Op {
		return false
	}
	x, y := operation.Args[0], operation.Args[1]
	return v.Args[0] == x && v.Args[1] == y || operation.Op.Commutes() && v.Args[0] == y && v.Args[1] == x
}

// boundOperandsAhead bets, ahead of a loop that does much arithmetic on its counter
// and on values that stay the same, that all those are small. Ranges can then
// remove the checks from every pass.
func (g *Graph) boundOperandsAhead(l *Loop, trusted func(Bet) bool) {
	const (
		small      = 1 << 30 // The product of two sums of such values fits.
		worthwhile = 3       // Fewer checks cost a short loop less than the bet does.
	)
	header := l.Blocks[0]
	c, ok := counterOf(l)
	if !ok || header.Entry == nil || l.Holds(c.limit.Block) {
		return
	}
	var checks, fixed []*Value
	for _, b := range l.Blocks {
		for _, v := range b.Values {
			if !v.checksOverflow() || v.replacement != nil || !l.everyPass(b) || !trusted(v.site) {
				continue
			}
			if more, ok := c.appendFixed(fixed, l, v.Args[:2], 6); ok {
				checks, fixed = append(checks, v), more
			}
		}
	}
	if len(checks) < worthwhile {
		return
	}
	g.before(header.Preds[0], func(ahead *Builder) {
		bound := func(cond Cond, v *Value, n int64) {
			if guard := ahead.Guard(Test{cond, v, ahead.Int(n)}, header.Entry, checks[0].site); guard != v {
				guard.site = checks[0].site
			}
		}
		for _, v := range append(fixed, c.first) {
			if v.Op != Const {
				bound(Gt, v, -small)
			}
		}
		for _, v := range append(fixed, c.limit) {
			if v.Op != Const {
				bound(Lt, v, small)
			}
		}
	})
}

// appendFixed adds to fixed the values from outside the loop that operands are
// computed from. It fails unless those and the counter are all that they need.
func (c counter) appendFixed(fixed []*Value, l *Loop, operands []*Value, depth int) (_ []*Value, ok bool) {
	for _, v := range operands {
		v = resolve(v)
		switch {
		case v == c.phi || slices.Contains(fixed, v):
		case !l.Holds(v.Block):
			fixed = append(fixed, v)
		case depth > 0 && Add <= v.Op && v.Op <= Ushr:
			fixed, ok = c.appendFixed(fixed, l, v.Args, depth-1)
			if !ok {
				return nil, false
			}
		default:
			return nil, false
		}
	}
	return fixed, true
}

// fuseOverflowChecks has each guard give the result of the operation that
// follows it, as the CPU finds the result and the overflow at once.
func (g *Graph) fuseOverflowChecks() {
	for _, b := range g.Blocks {
		for i, v := range b.Values[1:] {
			if guard := b.Values[i]; guard.checks(v) {
				v.replacement = guard
			}
		}
	}
	g.sweep(nil)
}

// flatten returns the values of one arm of a small diamond, changed so that they
// can run whichever way the branch goes. A sum or difference that is checked
// takes 0 on the other way, where it then cannot leave.
func (g *Graph) flatten(arm *Block, taken Test) []*Value {
	old := arm.Values[:len(arm.Values)-1]
	arm.Values = nil
	build := &Builder{Graph: g, block: arm}
	for i, v := range old {
		if v.checksOverflow() {
			amount := build.Select(taken, v.Args[1], build.Int(0))
			if i+1 < len(old) && v.checks(old[i+1]) {
				old[i+1].Args = []*Value{v.Args[0], amount}
				skipChoice(arm, old[i+1])
			}
			v.Args[1] = amount
		}
		arm.Values = append(arm.Values, v)
	}
	return arm.Values
}

// skipChoice replaces each phi that chooses between a flattened sum and its first
// operand, since on the other way the two are equal.
func skipChoice(arm *Block, sum *Value) {
	merge := arm.Succs[0]
	way := slices.Index(merge.Preds, arm)
	for _, phi := range merge.Phis {
		if phi.Args[way] == sum && phi.Args[1-way] == sum.Args[0] {
			phi.replacement = sum
		}
	}
}
