package ssa

import "slices"

// Optimise improves the graph. It makes only the bets that trusted allows.
func (g *Graph) Optimise(trusted func(Bet) bool) {
	g.analyse()
	g.removeTrivialPhis()
	g.promoteStatics()
	g.numberValues(false)
	for _, l := range g.Loops {
		g.hoist(l, trusted)
		g.checkRangesAhead(l, trusted)
		g.boundOperandsAhead(l, trusted)
	}
	// From here on nothing moves up, so no value need depend on its guard.
	g.numberValues(true)
	g.removeTrivialPhis()
	g.removeNeedlessGuards()
	g.removeDead()
	g.replaceWithScalars()
	g.removeTrivialPhis()
	g.removeDead()
	g.selectOverBranches()
	g.foldAddresses()
	g.mergeSteps()
	// Nothing may die after this, since a value that nothing uses gets no register to write.
	g.removeDead()
	g.fuseOverflowChecks()
}

func (g *Graph) removeTrivialPhis() {
	for changed := true; changed; {
		changed = false
		for _, b := range g.Blocks {
			for _, phi := range b.Phis {
				resolveAll(phi.Args)
				first := phi.Args[0]
				if phi.replacement == nil && !slices.ContainsFunc(phi.Args, func(v *Value) bool { return v != first && v != phi }) {
					phi.replacement, changed = first, true
				}
			}
		}
	}
	g.sweep(nil)
}

// removeDead drops what nothing needs. That includes an object that is only
// ever written, because all its loads were answered from its stores.
func (g *Graph) removeDead() {
	live := make([]bool, g.Values)
	fills := map[*Value][]*Value{}
	var todo []*Value
	need := func(values ...*Value) {
		for _, v := range values {
			if !live[v.ID] {
				live[v.ID], todo = true, append(todo, v)
			}
		}
	}
	for _, b := range g.Blocks {
		for _, v := range b.Values {
			if v.Op == Store && v.Fresh && v.Args[1].Op == Alloc {
				fills[v.Args[1]] = append(fills[v.Args[1]], v)
			} else if v.Op >= Store && v.Op != Alloc {
				need(v)
			}
		}
	}
	for len(todo) > 0 {
		v := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		need(v.Args...)
		need(fills[v]...)
		for s := v.State; s != nil; s = s.Caller {
			need(s.Values...)
		}
	}
	g.sweep(func(v *Value) bool { return live[v.ID] })
}

// foldAddresses moves the constant part of an index into the displacement.
func (g *Graph) foldAddresses() {
	const reach = 1 << 20
	for _, b := range g.Blocks {
		for _, v := range b.Values {
			if v.Op != Load && v.Op != Store {
				continue
			}
			rest, fixed := g.constant(0, false), v.Args[1]
			if fixed.Op == Add {
				rest, fixed = fixed.Args[0], fixed.Args[1]
			}
			// removeDead must go on seeing which stores fill which object.
			if fixed.Op == Const && -reach < fixed.Imm && fixed.Imm < reach && rest.Op != Alloc {
				v.Args[1], v.Imm = rest, v.Imm+fixed.Imm<<v.Scale
			}
		}
	}
}

// mergeSteps spends the steps of a straight run at once, at the first of them.
// Whatever leaves between them hands back those that it has not passed.
func (g *Graph) mergeSteps() {
	const most = 64
	for _, b := range g.Blocks {
		first := -1
		for i, v := range b.Values {
			switch {
			case v.Op == Call:
				first = -1
			case v.Op != Step:
			case first < 0 || b.Values[first].Imm == most:
				first, v.Imm, v.Refund = i, 1, 1
			default:
				b.Values[first].Imm++
				for _, earlier := range b.Values[first:i] {
					earlier.Refund++
				}
			}
		}
	}
	g.sweep(func(v *Value) bool { return v.Op != Step || v.Imm > 0 })
}

// selectOverBranches turns a small choice between ints into a Select, or one of the lesser or
// greater float into that, which
// the CPU cannot mispredict.
func (g *Graph) selectOverBranches() {
	gone := map[*Block]bool{}
	for _, b := range g.Blocks {
		for !gone[b] && b.Last().Op == Branch && isSmallDiamond(b) {
			branch, merge := b.Last(), b.Succs[0].Succs[0]
			test := branch.test().simplified()
			var work []*Value
			for _, arm := range b.Succs {
				work = append(work, g.flatten(arm, testOfEdge(arm))...)
				gone[arm] = true
			}
			yes := slices.Index(merge.Preds, b.Succs[0])
			for _, phi := range merge.Phis {
				phi.Op, phi.Cond, phi.Args = choice(test, phi.Args[yes], phi.Args[1-yes])
			}
			b.Values, b.Succs = slices.Concat(b.Values[:len(b.Values)-1], work, merge.Phis, merge.Values), merge.Succs
			for _, v := range b.Values {
				v.Block = b
			}
			for _, next := range b.Succs {
				next.Preds[slices.Index(next.Preds, merge)] = b
			}
			gone[merge] = true
		}
	}
	g.Blocks = slices.DeleteFunc(g.Blocks, func(b *Block) bool { return gone[b] })
	g.sweep(nil)
	g.analyse()
}

func isSmallDiamond(b *Block) bool {
	work := 0
	for _, arm := range b.Succs {
		if arm.Last().Op != Jump || arm.Cold || arm.Succs[0] != b.Succs[0].Succs[0] {
			return false
		}
		for _, v := range arm.Values[:len(arm.Values)-1] {
			switch {
			case v.checksOverflow() && v.Cond != MulFits:
			case v.Op == Add || v.Op == Sub || And <= v.Op && v.Op <= Ushr:
				work++
			default:
				return false
			}
		}
	}
	merge := b.Succs[0].Succs[0]
	if len(merge.Preds) != 2 || merge.IsHeader() || work > 2 || len(merge.Phis) > 2 {
		return false
	}
	yes := slices.Index(merge.Preds, b.Succs[0])
	return !slices.ContainsFunc(merge.Phis, func(phi *Value) bool {
		op, _, _ := choice(b.Last().test().simplified(), phi.Args[yes], phi.Args[1-yes])
		return phi.Float && op != FMin && op != FMax
	})
}

// choice returns the simplest operation that gives one of two values by a test.
func choice(t Test, yes, no *Value) (Op, Cond, []*Value) {
	if t.Cond == FNotLt || yes.IsConst(0) && no.IsConst(1) {
		t, yes, no = t.Not(), no, yes
	}
	switch {
	case t.Cond == FLt && yes == t.X && no == t.Y:
		return FMin, 0, []*Value{no, yes}
	case t.Cond == FLt && yes == t.Y && no == t.X:
		return FMax, 0, []*Value{no, yes}
	case yes.IsConst(1) && no.IsConst(0):
		return Compare, t.Cond, []*Value{t.X, t.Y}
	}
	return Select, t.Cond, []*Value{t.X, t.Y, yes, no}
}
