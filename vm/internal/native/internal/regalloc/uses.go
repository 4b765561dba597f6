package regalloc

import (
	"slices"

	"github.com/godwit-vm/godwit/vm/internal/native/internal/ssa"
)

// Distances to a value's next use are counted in instructions.
const (
	far      = 10_000  // added for a call, a cold path, or the end of a loop
	onlyExit = 1 << 24 // the value is kept only for a state, where any place will do
	dead     = -1
)

// A use is a live value, with the distance to where it is next needed in a register.
type use struct {
	value    *ssa.Value
	distance int32
}

// A useSet is a set of uses that is quick to change and to empty.
type useSet struct {
	uses  []use
	index []int32 // by value ID
}

func (s *useSet) find(v *ssa.Value) *use {
	if i := s.index[v.ID]; int(i) < len(s.uses) && s.uses[i].value == v {
		return &s.uses[i]
	}
	return nil
}

func (s *useSet) distance(v *ssa.Value) int32 {
	if u := s.find(v); u != nil {
		return u.distance
	}
	return dead
}

// note adds a use, unless a nearer one is known.
func (s *useSet) note(v *ssa.Value, distance int32) {
	if u := s.find(v); u != nil {
		u.distance = min(u.distance, distance)
	} else if v.Block != nil {
		s.index[v.ID] = int32(len(s.uses))
		s.uses = append(s.uses, use{v, min(distance, onlyExit)})
	}
}

func (s *useSet) remove(v *ssa.Value) {
	if u := s.find(v); u != nil {
		*u = s.uses[len(s.uses)-1]
		s.index[u.value.ID] = s.index[v.ID]
		s.uses = s.uses[:len(s.uses)-1]
	}
}

func (s *useSet) delay(by int32) {
	for i := range s.uses {
		s.uses[i].distance = min(s.uses[i].distance+by, onlyExit)
	}
}

// findUses works out what is live at the start of each block, its phis included.
func (a *allocator) findUses() {
	for changed := true; changed; {
		changed = false
		for _, b := range slices.Backward(a.graph.Blocks) {
			a.scan(b, nil)
			if old := a.blocks[b.ID].liveIn; len(old) != len(a.set.uses) || total(old) != total(a.set.uses) {
				a.blocks[b.ID].liveIn, changed = slices.Clone(a.set.uses), true
			}
		}
		changed = changed && len(a.graph.Loops) > 0
	}
}

func total(uses []use) (sum int64) {
	for _, u := range uses {
		sum += int64(u.distance)
	}
	return sum
}

// flowing returns what a value at the start of a block is at the end of a predecessor.
func flowing(v *ssa.Value, from, to *ssa.Block) *ssa.Value {
	if v.Op == ssa.Phi && v.Block == to {
		return v.Args[slices.Index(to.Preds, from)]
	}
	return v
}

// scan walks a block backwards, leaving in a.set what is live at its start. If
// after is not nil, it gets for each instruction the next uses of the values
// that it touches.
func (a *allocator) scan(b *ssa.Block, after [][]use) {
	set := &a.set
	set.uses = set.uses[:0]
	for _, next := range b.Succs {
		delay := int32(len(b.Values))
		if next.Cold && !b.Cold || b.Loop != nil && !b.Loop.Holds(next) {
			delay += far
		}
		for _, u := range a.blocks[next.ID].liveIn {
			set.note(flowing(u.value, b, next), u.distance+delay)
		}
	}
	pressure := &a.blocks[b.ID].pressure
	for i, v := range slices.Backward(b.Values) {
		if after != nil {
			after[i] = a.nextUses(v)
		}
		if set.remove(v); v.Op == ssa.Call {
			set.delay(far)
		}
		for _, arg := range v.Args {
			set.note(arg, int32(i))
		}
		for s := v.State; s != nil; s = s.Caller {
			for _, kept := range s.Values {
				set.note(kept, onlyExit)
			}
		}
		if b.Loop != nil && after == nil {
			var count [2]int
			for _, u := range set.uses {
				count[class(u.value)]++
			}
			pressure[0], pressure[1] = max(pressure[0], count[0]), max(pressure[1], count[1])
		}
	}
}

func (a *allocator) nextUses(v *ssa.Value) []use {
	uses := append(make([]use, 0, 1+len(v.Args)), use{v, a.set.distance(v)})
	for _, arg := range v.Args {
		uses = append(uses, use{arg, a.set.distance(arg)})
	}
	for s := v.State; s != nil; s = s.Caller {
		for _, kept := range s.Values {
			if kept.Block != nil && a.set.find(kept) == nil {
				uses = append(uses, use{kept, dead})
			}
		}
	}
	return uses
}

func class(v *ssa.Value) int {
	if v.Float {
		return 1
	}
	return 0
}
