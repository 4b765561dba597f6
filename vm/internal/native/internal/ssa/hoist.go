package ssa

import (
	"math"
	"slices"
)

// hoist moves ahead of a loop whatever is the same on every pass. A guard that
// is moved might fail where the loop would never have reached it, so that is a
// bet.
func (g *Graph) hoist(l *Loop, trusted func(Bet) bool) {
	header := l.Blocks[0]
	movable := func(v *Value, everyPass bool) bool {
		if slices.ContainsFunc(v.Args, func(arg *Value) bool { return l.Holds(arg.Block) }) {
			return false
		}
		switch v.Op {
		case Guard:
			return everyPass && header.Entry != nil && trusted(v.site)
		case Load:
			return everyPass && !v.Pinned && !l.changes(v.Alias)
		}
		return everyPass && v.Op.isPure()
	}
	g.before(header.Preds[0], func(ahead *Builder) {
		for _, b := range l.Blocks {
			everyPass := l.everyPass(b)
			b.Values = slices.DeleteFunc(b.Values, func(v *Value) bool {
				if resolveAll(v.Args); v.replacement != nil || !movable(v, everyPass || !b.Cold && v.concernsGlobal()) {
					return false
				}
				if v.Op == Guard {
					v.State, v.Bet = header.Entry, v.site
				}
				v.Block, ahead.block.Values = ahead.block, append(ahead.block.Values, v)
				return true
			})
		}
	})
}

// concernsGlobal reports whether v reads a top-level variable, or checks that one is set or has not changed. That
// seldom fails, and is worth hoisting even from a branch.
func (v *Value) concernsGlobal() bool {
	if v.Op == Guard && (v.Cond == Eq || v.Cond == Ne) && v.Args[1].Op == Const {
		v = v.Args[0]
	}
	return v.Op == Load && v.Args[0].Op == HeapBase && v.Args[1].IsConst(0)
}

// A counter is a loop variable that goes up by one while it is below a limit,
// or at most that limit.
type counter struct {
	phi, first, limit *Value
	inclusive         bool
	body              *Block // where the test has held
}

func counterOf(l *Loop) (counter, bool) {
	header := l.Blocks[0]
	if header.Last().Op != Branch || l.Holds(header.Succs[0]) == l.Holds(header.Succs[1]) {
		return counter{}, false
	}
	t, body := header.Last().test(), header.Succs[0]
	if !l.Holds(body) {
		t, body = t.Not(), header.Succs[1]
	}
	if t.Cond != Lt && t.Cond != Le || t.X.Op != Phi || t.X.Block != header {
		return counter{}, false
	}
	for _, next := range t.X.Args[1:] {
		if next = resolve(next); next.Op != Add || resolve(next.Args[0]) != t.X || !next.Args[1].IsConst(1) {
			return counter{}, false
		}
	}
	return counter{t.X, resolve(t.X.Args[0]), t.Y, t.Cond == Le, body}, true
}

// checkRangesAhead replaces the bounds checks of indexes that follow a loop's
// counter by checks of their whole range, ahead of the loop.
func (g *Graph) checkRangesAhead(l *Loop, trusted func(Bet) bool) {
	header := l.Blocks[0]
	c, ok := counterOf(l)
	if !ok || header.Entry == nil || l.Holds(c.limit.Block) {
		return
	}
	g.before(header.Preds[0], func(ahead *Builder) {
		for _, b := range l.Blocks {
			if !c.body.dominates(b) || !l.everyPass(b) {
				continue
			}
			for _, v := range b.Values {
				if v.Op != Guard || v.replacement != nil || v.Cond != ULt || l.Holds(v.Args[1].Block) || !trusted(v.site) {
					continue
				}
				first, stride := c.atFirst(ahead, l, v.Args[0], 6)
				if first == nil || v.Args[2] != v.Args[0] {
					continue
				}
				check := func(t Test) {
					if guard := ahead.Guard(t, header.Entry, v.site); guard != t.X {
						guard.site = v.site
					}
				}
				count, length := ahead.Op(Sub, c.limit, c.first), v.Args[1]
				if c.inclusive {
					check(Test{Ne, c.limit, ahead.Int(math.MaxInt64)})
					count = ahead.With(Add, count, 1)
				}
				if stride.IsConst(1) {
					check(Test{ULe, first, length})
					check(Test{ULe, count, ahead.Op(Sub, length, first)})
				} else {
					// With these bounds the distance to the last index cannot wrap, so all lie between the first and the last.
					const most = 1 << 30
					steps := ahead.Select(Test{Gt, count, ahead.Int(0)}, ahead.With(Add, count, -1), ahead.Int(0))
					check(Test{ULt, count, ahead.Int(most)})
					check(Test{ULt, ahead.With(Add, stride, most), ahead.Int(2 * most)})
					check(Test{ULt, length, ahead.Int(most * most)})
					check(Test{ULt, first, length})
					check(Test{ULt, ahead.Op(Add, first, ahead.Op(Mul, steps, stride)), length})
				}
				v.replacement = v.Args[2]
			}
		}
	})
}

// atFirst returns the value that index has on the first pass and what each pass adds to it, if it is the
// counter times and plus things that stay the same. Otherwise it returns nil.
func (c counter) atFirst(ahead *Builder, l *Loop, index *Value, depth int) (first, stride *Value) {
	if index == c.phi {
		return c.first, ahead.Int(1)
	}
	if depth == 0 || index.Op != Add && index.Op != Sub && index.Op != Mul && index.Op != Shl {
		return nil, nil
	}
	moving, fixed := resolve(index.Args[0]), resolve(index.Args[1])
	if index.Op.Commutes() && l.Holds(fixed.Block) {
		moving, fixed = fixed, moving
	}
	if l.Holds(fixed.Block) {
		return nil, nil
	}
	first, stride = c.atFirst(ahead, l, moving, depth-1)
	if first == nil {
		return nil, nil
	}
	if index.Op == Mul || index.Op == Shl {
		stride = ahead.Op(index.Op, stride, fixed)
	}
	return ahead.Op(index.Op, first, fixed), stride
}

// promoteStatics carries round a loop, in a variable, each top-level variable
// that the loop changes. The stores stay, so leaving needs no extra work.
func (g *Graph) promoteStatics() {
	done := map[*Loop]bool{}
	for _, l := range slices.Backward(g.Loops) {
		if done[l] = done[l.Outer]; done[l] || l.writes[Alias{Space: Anything}] {
			continue
		}
		done[l] = true
		seen := map[Alias]bool{}
		for _, b := range l.Blocks {
			for _, v := range b.Values {
				for _, unseen := range v.Writes { // A call's change would not reach the variable.
					seen[unseen] = true
				}
			}
		}
		promoted := 0
		for _, b := range l.Blocks {
			for _, v := range b.Values {
				if v.Op == Load && v.Alias.Space == Static && l.writes[v.Alias] && !seen[v.Alias] && promoted < 8 {
					seen[v.Alias] = true
					promoted++
					g.promote(l, v)
				}
			}
		}
	}
	g.removeTrivialPhis()
}

func (g *Graph) promote(l *Loop, load *Value) {
	atEnd := map[*Block]*Value{}
	g.before(l.Blocks[0].Preds[0], func(ahead *Builder) {
		first := *load
		first.Args = slices.Clone(load.Args)
		atEnd[ahead.block] = ahead.Emit(first)
	})
	var phis []*Value
	for _, b := range l.Blocks {
		current := atEnd[b.Preds[0]]
		if len(b.Preds) > 1 {
			current = g.newPhi(b, load.Float)
			phis = append(phis, current)
		}
		for _, v := range b.Values {
			if v.Op == Load && v.Alias == load.Alias {
				v.replacement = current
			} else if v.Op == Store && v.Alias == load.Alias {
				current = v.Args[2]
			}
		}
		atEnd[b] = current
	}
	for _, phi := range phis {
		for _, pred := range phi.Block.Preds {
			phi.Args = append(phi.Args, atEnd[pred])
		}
	}
}
