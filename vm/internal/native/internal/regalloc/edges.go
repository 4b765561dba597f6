package regalloc

import (
	"cmp"
	"slices"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/mach"
	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// temporaries is how many registers a crowded loop keeps free for its own work.
const temporaries = 2

// chooseStart decides where each value that is live at the start of b will be.
func (a *allocator) chooseStart(b *ssa.Block) []place {
	live := a.blocks[b.ID].liveIn
	if len(live) == 0 {
		return nil
	}
	from := a.model(b)
	end := a.blocks[from.ID].end
	start, inRegister := make([]place, len(live)), a.deserving(b, from)
	var taken uint64
	claim := func(i int, r mach.Reg) {
		if inRegister[i] && start[i].reg == noReg && r != noReg && taken>>r&1 == 0 {
			start[i].reg, taken = r, taken|1<<r
		}
	}
	isPhi := func(v *ssa.Value) bool { return v.Op == ssa.Phi && v.Block == b }
	for i, u := range live {
		if start[i].reg = noReg; !isPhi(u.value) {
			claim(i, end[u.value].reg)
		}
	}
	for i, u := range live {
		claim(i, end[flowing(u.value, from, b)].reg)
	}
	for i, u := range live {
		claim(i, a.wishOf(u.value))
		for _, r := range a.classes[class(u.value)] {
			claim(i, r)
		}
	}
	crowded, _ := a.crowded(b)
	for i, u := range live {
		// What may lose its register in a loop is saved once, ahead of it.
		start[i].saved = start[i].reg == noReg || !isPhi(u.value) && (crowded[class(u.value)] || a.savedOnEveryWay(u.value, b))
	}
	a.blocks[b.ID].homes = taken
	return start
}

// model returns the predecessor whose registers b takes over: the one that has
// kept the most.
func (a *allocator) model(b *ssa.Block) *ssa.Block {
	if b.IsHeader() || len(b.Preds) == 1 {
		return b.Preds[0]
	}
	score := func(pred *ssa.Block) (n int) {
		for _, u := range a.blocks[b.ID].liveIn {
			if a.blocks[pred.ID].end[flowing(u.value, pred, b)].reg != noReg && u.distance < far {
				n++
			}
		}
		if pred.Cold {
			n -= far
		}
		return n
	}
	return slices.MaxFunc(b.Preds, func(x, y *ssa.Block) int { return score(x) - score(y) })
}

func (a *allocator) savedOnEveryWay(v *ssa.Value, b *ssa.Block) bool {
	return !slices.ContainsFunc(b.Preds, func(pred *ssa.Block) bool { return pred.ID < b.ID && !a.blocks[pred.ID].end[v].saved })
}

// crowded says, for each class, whether b starts a loop in which some value that the loop uses must leave its register.
// If not, spare is how many of the others can keep theirs.
func (a *allocator) crowded(b *ssa.Block) (crowded [2]bool, spare [2]int) {
	spare = [2]int{len(a.classes[0]), len(a.classes[1])}
	if !b.IsHeader() {
		return crowded, spare
	}
	var needed [2]int
	for _, in := range b.Loop.Blocks {
		for c, pressure := range a.blocks[in.ID].pressure {
			if !in.Cold || b.Cold {
				needed[c] = max(needed[c], pressure)
			}
		}
	}
	for _, u := range a.blocks[b.ID].liveIn {
		if passesThrough(u, b) {
			needed[class(u.value)]--
		}
	}
	calls := b.Loop.Calls()
	for c := range spare {
		spare[c] -= needed[c]
		crowded[c] = calls || spare[c] < 0
	}
	return crowded, spare
}

// passesThrough reports whether a value that is live at a loop's header is of no use to the loop's usual paths.
func passesThrough(u use, header *ssa.Block) bool {
	return u.distance >= far && u.value.Block != header
}

// deserving says which of the values that are live at the start of b should be in a register.
func (a *allocator) deserving(b, from *ssa.Block) []bool {
	live := a.blocks[b.ID].liveIn
	crowded, spare := a.crowded(b)
	order := make([]int, len(live))
	for i := range order {
		order[i] = i
	}
	// A loop's variable costs a store as well as a load if it is left out.
	urgency := func(i int) int32 {
		if u := live[i]; u.value.Op != ssa.Phi || u.value.Block != b || u.distance >= far {
			return u.distance
		}
		return -1
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(urgency(i), urgency(j)) })
	chosen, count := make([]bool, len(live)), [2]int{}
	for _, i := range order {
		u, c := live[i], class(live[i].value)
		room, soon := len(a.classes[c]), u.distance < far
		arrives := flowing(u.value, from, b)
		wanted := a.blocks[from.ID].end[arrives].reg != noReg || arrives.Block == nil
		if crowded[c] {
			room, wanted = room-temporaries, soon || arrives != u.value
		} else if b.IsHeader() && wanted && passesThrough(u, b) {
			wanted = spare[c] > 0
			spare[c]--
		} else if b.IsHeader() {
			wanted = wanted || soon || arrives != u.value
		}
		if wanted && count[c] < room {
			chosen[i] = true
			count[c]++
		}
	}
	return chosen
}

type move struct{ to, from mach.Loc }

func (m move) instr() mach.Instr {
	return mach.Instr{Op: ssa.Move, Dst: m.to, Args: []mach.Loc{m.from}}
}

// connect adds to a block the moves that its one successor needs.
func (a *allocator) connect(from, to *ssa.Block) {
	source, target := &a.blocks[from.ID], &a.blocks[to.ID]
	var moves []move
	for i, u := range target.liveIn {
		v := flowing(u.value, from, to)
		have, want := source.end[v], target.start[i]
		if want.reg != noReg {
			moves = append(moves, move{mach.InReg(want.reg), a.locateAt(v, have)})
		}
		if want.saved && (v != u.value || !have.saved) {
			moves = append(moves, move{a.slotOf(u.value), a.locateAt(v, have)})
		}
	}
	source.code = slices.Insert(source.code, len(source.code)-1, a.sequence(moves)...)
}

// sequence orders moves that are to happen all at once.
func (a *allocator) sequence(moves []move) []mach.Instr {
	var code []mach.Instr
	moves = slices.DeleteFunc(moves, func(m move) bool { return m.to == m.from })
	for len(moves) > 0 {
		ready := slices.IndexFunc(moves, func(m move) bool {
			return !slices.ContainsFunc(moves, func(other move) bool { return other.from == m.to })
		})
		if ready >= 0 {
			code, moves = append(code, moves[ready].instr()), slices.Delete(moves, ready, ready+1)
			continue
		}
		spare, blocked := mach.InReg(a.regs.Spare), moves[0].to
		code = append(code, move{spare, blocked}.instr())
		for i := range moves {
			if moves[i].from == blocked {
				moves[i].from = spare
			}
		}
	}
	return code
}
