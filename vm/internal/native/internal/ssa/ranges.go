package ssa

import (
	"math"
	"math/bits"
)

// An interval holds every int from low to high. It is never empty.
type interval struct{ low, high int64 }

var anyInt = interval{math.MinInt64, math.MaxInt64}

func (r interval) union(s interval) interval {
	return interval{min(r.low, s.low), max(r.high, s.high)}
}

// apply returns the results of Add, Sub or Mul that fit, and whether all do.
// Each is monotonic in either operand, so its extremes lie at the corners.
func (r interval) apply(op Op, s interval) (results interval, allFit bool) {
	results, allFit = interval{math.MaxInt64, math.MinInt64}, true
	for _, x := range [...]int64{r.low, r.high} {
		for _, y := range [...]int64{s.low, s.high} {
			n, fits := evaluateChecked(op, x, y)
			if !fits {
				n, allFit = saturated(op, x, y), false
			}
			results = results.union(interval{n, n})
		}
	}
	return results, allFit
}

// saturated returns the int that is nearest to a result that overflows.
func saturated(op Op, x, y int64) int64 {
	negative := x < 0
	if op == Mul {
		negative = (x < 0) != (y < 0)
	}
	if negative {
		return math.MinInt64
	}
	return math.MaxInt64
}

// A fact is the interval of a value in the blocks that where dominates.
type fact struct {
	interval
	where *Block
}

// ranges finds an interval for each int, from how it is made and from the
// branches and guards that it has passed.
type ranges struct {
	*Graph
	facts    [][]fact            // by value ID: first where it is made, and then ever narrower
	assumed  map[*Value]interval // of the variables of loops
	needless map[*Value]bool     // guards
}

// removeNeedlessGuards drops those that the operands' ranges prove to hold.
//
// It assumes at first that each loop's variables keep the range that they start
// with, and moves far out either end of one that a pass through the loop takes
// further. Once no assumption changes, they all hold by induction.
func (g *Graph) removeNeedlessGuards() {
	const maxRounds = 8
	r := ranges{Graph: g, facts: make([][]fact, g.Values), assumed: map[*Value]interval{}, needless: map[*Value]bool{}}
	for round := 1; r.walk() && r.widen(); round++ {
		if round == maxRounds {
			for phi := range r.assumed {
				r.assumed[phi] = anyInt
			}
		}
	}
	g.sweep(func(v *Value) bool { return !r.needless[v] })
}

// walk goes through the graph once, and reports whether that has any guards.
func (r *ranges) walk() (found bool) {
	for id := range r.facts {
		r.facts[id] = r.facts[id][:0]
	}
	for _, b := range r.Blocks {
		if len(b.Preds) == 1 && b.Preds[0].Last().Op == Branch {
			r.learn(testOfEdge(b), b)
		}
		for _, phi := range b.Phis {
			r.note(phi, r.ofPhi(phi), b)
		}
		for i, v := range b.Values {
			if v.checksOverflow() {
				_, r.needless[v] = r.at(v.Args[0], b).apply(v.Cond.Arithmetic(), r.at(v.Args[1], b))
			} else if v.Op == Guard {
				r.needless[v] = r.proves(v.test(), b)
			}
			if v.Op == Guard {
				found = true
				r.learn(v.test(), b)
			} else {
				r.note(v, r.ofResult(v, i > 0 && b.Values[i-1].checks(v)), b)
			}
		}
	}
	return found
}

// widen gives up the assumptions that a loop breaks, and reports whether there were any.
func (r *ranges) widen() (changed bool) {
	for phi, assumed := range r.assumed {
		arriving, wider := r.arriving(phi), assumed
		if arriving.low < assumed.low {
			wider.low = ^widened(^arriving.low) // ^ mirrors the ints
		}
		if arriving.high > assumed.high {
			wider.high = widened(arriving.high)
		}
		r.assumed[phi] = wider
		changed = changed || wider != assumed
	}
	return changed
}

// widened returns the next bound to try for a variable that has reached n. The
// first holds for whatever a loop keeps below a length, and leaves room to double it.
func widened(n int64) int64 {
	const first = 1 << 60
	if n <= first {
		return first
	}
	return math.MaxInt64
}

func (r *ranges) ofPhi(phi *Value) interval {
	switch {
	case phi.Float:
		return anyInt
	case !phi.Block.IsHeader():
		return r.arriving(phi)
	}
	assumed := r.at(phi.Args[0], phi.Block.Preds[0])
	if earlier, ok := r.assumed[phi]; ok {
		assumed = assumed.union(earlier)
	}
	r.assumed[phi] = assumed
	return assumed
}

func (r *ranges) arriving(phi *Value) interval {
	all := r.at(phi.Args[0], phi.Block.Preds[0])
	for i, arg := range phi.Args {
		all = all.union(r.at(arg, phi.Block.Preds[i]))
	}
	return all
}

// ofResult returns the interval of v where it is made. If guarded, it has not overflowed.
func (r *ranges) ofResult(v *Value, guarded bool) interval {
	switch {
	case v.Below > 0:
		return interval{0, v.Below - 1}
	case v.Op == Load && v.Width < 8:
		return interval{0, 1<<(8*v.Width) - 1}
	case v.Op == Compare:
		return interval{0, 1}
	case v.Op == Select:
		return r.at(v.Args[2], v.Block).union(r.at(v.Args[3], v.Block))
	case Add <= v.Op && v.Op <= Ushr:
		return ofOperation(v.Op, r.at(v.Args[0], v.Block), r.at(v.Args[1], v.Block), guarded)
	}
	return anyInt
}

func ofOperation(op Op, x, y interval, guarded bool) interval {
	count, fixedCount := y.low&63, y.low == y.high
	switch {
	case op == Add || op == Sub || op == Mul:
		if results, allFit := x.apply(op, y); allFit || guarded {
			return results
		}
	case op == Shl && fixedCount && count < 63:
		return ofOperation(Mul, x, interval{1 << count, 1 << count}, false)
	case op == Shr && fixedCount:
		return interval{x.low >> count, x.high >> count}
	case op == Ushr && fixedCount && count > 0 && x.low < 0:
		return interval{0, math.MaxInt64 >> (count - 1)}
	case op == Ushr && fixedCount && x.low >= 0:
		return interval{x.low >> count, x.high >> count}
	case op == And && x.low >= 0 && y.low >= 0:
		return interval{0, min(x.high, y.high)}
	case op == And && y.low >= 0:
		return interval{0, y.high}
	case (op == And || op == UDiv || op == URem || op == MulHigh || op == Shr || op == Ushr) && x.low >= 0:
		return interval{0, x.high}
	case (op == Or || op == Xor) && x.low >= 0 && y.low >= 0:
		return interval{0, math.MaxInt64 >> (63 - bits.Len64(uint64(x.high|y.high)))}
	}
	return anyInt
}

// proves reports whether a test of ints holds for all that its operands can be.
func (r *ranges) proves(t Test, b *Block) bool {
	x, y := r.at(t.X, b), r.at(t.Y, b)
	switch t.Cond {
	case Ge:
		return x.low >= y.high
	case Gt:
		return x.low > y.high
	case Ne:
		return x.low > y.high || x.high < y.low
	case Lt:
		return x.high < y.low
	case ULt:
		return x.low >= 0 && x.high < y.low
	}
	return false
}

// learn narrows the operands of a test that holds from here on.
func (r *ranges) learn(t Test, b *Block) {
	if t.Cond == Gt || t.Cond == Ge || t.Cond == UGt || t.Cond == UGe {
		t = Test{t.Cond.swapped(), t.Y, t.X}
	}
	x, y := r.at(t.X, b), r.at(t.Y, b)
	gap := int64(0)
	if t.Cond == Lt || t.Cond == ULt {
		gap = 1
	}
	// A bound that wraps here belongs to a test that cannot hold, and says nothing.
	switch {
	case t.Cond == Lt || t.Cond == Le:
		r.narrow(t.X, interval{math.MinInt64, y.high - gap}, b)
		r.narrow(t.Y, interval{x.low + gap, math.MaxInt64}, b)
	case (t.Cond == ULt || t.Cond == ULe) && y.low >= 0:
		r.narrow(t.X, interval{0, y.high - gap}, b)
	case t.Cond == Eq:
		r.narrow(t.X, y, b)
	case t.Cond == AddFits && y.low > 0:
		r.narrow(t.X, interval{math.MinInt64, math.MaxInt64 - y.low}, b)
	case t.Cond == AddFits && y.high < 0:
		r.narrow(t.X, interval{math.MinInt64 - y.high, math.MaxInt64}, b)
	}
}

func (r *ranges) narrow(v *Value, to interval, b *Block) {
	was := r.at(v, b)
	now := interval{max(was.low, to.low), min(was.high, to.high)}
	if now != was && now.low <= now.high {
		r.note(v, now, b)
	}
}

func (r *ranges) note(v *Value, known interval, b *Block) {
	if known != anyInt {
		r.facts[v.ID] = append(r.facts[v.ID], fact{known, b})
	}
}

// at returns the interval of v in b, as far as the walk has come. It looks only
// at the first fact and the latest few, so that the time stays linear.
func (r *ranges) at(v *Value, b *Block) interval {
	const latest = 16
	if v.Op == Const {
		return interval{v.Imm, v.Imm}
	}
	facts := r.facts[v.ID]
	for i := len(facts) - 1; i >= max(0, len(facts)-latest); i-- {
		if facts[i].where.dominates(b) {
			return facts[i].interval
		}
	}
	if len(facts) > 0 && facts[0].where.dominates(b) {
		return facts[0].interval
	}
	return anyInt
}
