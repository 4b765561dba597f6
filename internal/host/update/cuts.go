package update

import (
	"slices"
)

// This file lists the places at which a frame could pass from the old code to the new.

// These bound how far back a frame looks.
const (
	mostInstructionsBack = 200
	mostStatementsBack   = 64
)

// A cut is a place in the old function, and one in the new at which as much has been done.
type cut struct {
	old, next int
	// header is the new loop statement, if this is where that tests whether to make a pass.
	header *statement
	// follows is the old statement that the cut comes straight after, if new statements may stand between that and the next.
	follows *statement
}

// cuts yields them from the frame's own position backwards.
func (s site) cuts(yield func(cut) bool) {
	current := s.owners[s.pc]
	for pc := s.pc; pc >= max(current.start, s.pc-mostInstructionsBack) && s.owners[pc] == current; pc-- {
		if s.twinPCs[pc] != unpaired && !yield(s.cutAt(pc, s.twinPCs[pc])) {
			return
		}
		follows := pc > current.start && s.owners[pc-1] == current && s.isSame(pc-1) && s.twinPCs[pc-1]+1 != s.twinPCs[pc]
		if follows && s.twinPCs[pc-1]+1 < len(s.twin.Code) && !yield(s.cutAt(pc, s.twinPCs[pc-1]+1)) {
			return
		}
	}
	for range mostStatementsBack {
		for _, c := range s.cutsBefore(current) {
			if c.next < len(s.twin.Code) && c.old <= s.pc && !yield(c) {
				return
			}
		}
		switch {
		case current.parent == nil:
			return
		case current.previous() != nil:
			current = current.previous()
		default:
			current = current.parent
		}
	}
}

func (s site) cutAt(old, next int) cut {
	c := cut{old: old, next: next}
	if loops := s.loopsAround(old); len(loops) > 0 && loops[0].head == old && s.twinPCs[loops[0].back] != unpaired {
		c.header = s.twin.owners[s.twinPCs[loops[0].back]]
	}
	return c
}

// cutsBefore returns the cut at the head of a loop statement, that at any statement's start, and that before what has been put in ahead of it.
func (s site) cutsBefore(current *statement) (cuts []cut) {
	for _, l := range s.loopsAround(s.pc) {
		if back := s.twinPCs[l.back]; s.owners[l.back] == current && back != unpaired {
			cuts = append(cuts, s.cutAt(l.head, int(s.twin.Code[back].Imm)))
		}
	}
	if current.twin != nil {
		cuts = append(cuts, cut{old: current.start, next: current.twin.start})
	}
	if current.parent == nil {
		return cuts
	}
	before := current.previous()
	for before != nil && before.twin == nil {
		before = before.previous()
	}
	next, found := blockStart(current)
	if before != nil {
		next, found = before.twin.end, true
	}
	// What has taken the place of a statement that has run must not be run as well.
	replaces := before != current.previous() && s.twin.beginsUnpaired(next)
	if found && !replaces && (current.twin == nil || next < current.twin.start) {
		cuts = append(cuts, cut{old: current.start, next: next, follows: before})
	}
	return cuts
}

// blockStart returns where the block of an old statement begins in the new code.
func blockStart(s *statement) (pc int, found bool) {
	parent := s.parent.twin
	if parent == nil {
		return 0, false
	}
	for _, sibling := range s.parent.children {
		twin := sibling.twin
		for twin != nil && twin.parent != parent {
			twin = twin.parent
		}
		if twin != nil && sibling.block == s.block {
			return firstIn(parent, twin.block), true
		}
	}
	was, is := s.parent.blocks(), parent.blocks()
	if len(was) != len(is) {
		return 0, false
	}
	return firstIn(parent, is[slices.Index(was, s.block)]), true
}

func firstIn(parent *statement, block int) int {
	return parent.children[slices.IndexFunc(parent.children, func(s *statement) bool { return s.block == block })].start
}

func (s *statement) blocks() (blocks []int) {
	for _, child := range s.children {
		blocks = append(blocks, child.block)
	}
	return slices.Compact(blocks)
}

// beginsUnpaired reports whether a statement without a twin begins at pc.
func (f *function) beginsUnpaired(pc int) bool {
	return slices.ContainsFunc(f.statements[1:], func(s *statement) bool { return s.start == pc && s.end > pc && s.twin == nil })
}

// checkCut refuses one at which the two functions are not in the same loops, or at which a statement would be done twice, or never.
func (s site) checkCut(c cut) error {
	to := s.twin
	was, is := s.loopsAround(c.old), to.loopsAround(c.next)
	for _, l := range was {
		back := s.twinPCs[l.back]
		i := slices.IndexFunc(is, func(other loop) bool { return other.back == back })
		if i < 0 {
			return s.refusal("it is in the loop of line %d, and the new code has no loop round that place that is surely the same", s.line(l.back)).
				Suggest("keep that loop, and change only what it holds")
		}
		if header := to.owners[back]; header.beginsWith("for") && header.edited() && (!header.isRange() || !header.twin.isRange()) {
			return s.refusal("the running loop of line %d goes over something else now", header.line).
				Suggest("keep its head as it was; `continue` can leave items out")
		}
		is = slices.Delete(is, i, i+1)
	}
	for _, l := range is {
		if l.head != c.next {
			return s.refusal("the loop of line %d is new, and would begin in its middle", to.line(l.back)).
				Suggest("leave the code that is running outside it")
		}
	}
	return s.checkOrder(c)
}

func (s *statement) isRange() bool {
	return slices.Contains(s.words, "..") || slices.Contains(s.words, "..=")
}
