package update

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// This file refuses an edit that takes a statement from one side of the job's position to the other. An
// alignment sees that as a removal and an insertion, and the statement would be run twice or not at all.

// leastAlike is the likeness from which two statements may be the same one, mended.
const leastAlike = 40

func (s *statement) isChange() bool { return s.depth > 0 && s.key != "" && s.changed() }

func (s site) movedPast(was *statement, to string) error {
	return s.refusal("the statement of line %d has moved past that place, to %s, so it would be run twice or not at all", was.line, to).
		Suggest("leave it on the same side of line %d", s.line(s.pc))
}

func (s site) checkOrder(c cut) error {
	to := s.twin
	if !s.changed {
		return nil
	}
	alike := func(was, is *statement) int32 {
		if was == nil || is == nil {
			return 0
		}
		return likeness(was, is, s.bag(was), to.bag(is))
	}
	changes := filter(to.statements, (*statement).isChange)
	for _, was := range filter(s.statements, (*statement).isChange) {
		for _, is := range changes {
			if (was.end <= c.old) == (is.end <= c.next) {
				continue
			}
			mended := alike(was, is) > max(leastAlike, alike(was, was.twin), alike(is.twin, is))
			if (is.key == was.key || mended) && s.matters(was, c.old) {
				return s.movedPast(was, to.place(is.start))
			}
		}
	}
	if before := c.follows; before != nil && before.edited() {
		for _, added := range filter(changes, func(is *statement) bool { return is.start == c.next && is.twin == nil }) {
			if to.assignSame(before.twin, added) {
				return s.refusal("line %d has run, and it cannot be told whether the new line %d is a part of it", before.line, added.line).
					Suggest("keep line %d as it was, or as one statement", before.line)
			}
		}
	}
	return nil
}

// matters reports whether it makes a difference how often a statement has run by the time its frame is at pc.
func (f *function) matters(was *statement, pc int) bool {
	pcs := span(was.start, was.end)
	e, later := f.effectsOf(pcs), f.since(was.end, max(pc, was.end), nil)
	if f.declaresGlobals(was) {
		declared := f.globalsOf(was)
		return e.reach == acts || len(e.writes) > len(declared) || f.program.changes(f.effectsOf(later), declared)
	}
	assigns := func(v bytecode.Var) bool { return f.writes(pcs, v.Reg) }
	changesLater := func(v bytecode.Var) bool {
		return f.declaration(v) == was && (f.writes(later, v.Reg) || f.effectsOf(later).writes.meets(f.program.placesWithin(f.Regs[v.Reg])))
	}
	return !e.leavesNoTrace() || slices.ContainsFunc(f.inScope(was.start), assigns) || slices.ContainsFunc(f.named(), changesLater)
}

// assignSame reports whether two statements may change the same variable or object.
func (f *function) assignSame(a, b *statement) bool {
	first, second := span(a.start, a.end), span(b.start, b.end)
	both := func(v bytecode.Var) bool { return f.writes(first, v.Reg) && f.writes(second, v.Reg) }
	return f.effectsOf(first).writes.meets(f.effectsOf(second).writes) || slices.ContainsFunc(f.inScope(b.start), both)
}

// A located statement is one with its function.
type located struct {
	*statement
	in *function
}

// sides has, by key, the statements without twins that a task's current passes have run, and those that they have yet to.
type sides struct{ done, due map[string]located }

// add takes in a frame, and the functions that it calls on either side of pc.
func (all sides) add(f *function, pc int, calling bool) {
	pass := loop{0, len(f.Code) - 1}
	if loops := f.loopsAround(pc); len(loops) > 0 {
		pass = loops[0]
	}
	note := func(side map[string]located, in *function, wanted func(*statement) bool) {
		for _, s := range in.statements {
			if s.twin == nil && s.isChange() && wanted(s) && !in.effectsOf(s.own).leavesNoTrace() {
				side[s.key] = located{s, in}
			}
		}
	}
	note(all.done, f, func(s *statement) bool { return pass.contains(s.start) && s.end <= pc })
	note(all.due, f, func(s *statement) bool { return pass.contains(s.start) && s.end > pc })
	after := pc
	if calling {
		after++
	}
	for callee := range f.effectsOf(span(pass.head, pc)).calls {
		note(all.done, callee, func(*statement) bool { return true })
	}
	for callee := range f.effectsOf(span(after, pass.back+1)).calls {
		note(all.due, callee, func(*statement) bool { return true })
	}
}

// checkMovesBetweenCalls is checkOrder for a statement that has gone into another function.
func checkMovesBetweenCalls(frames []*resumption) error {
	was, is := sides{map[string]located{}, map[string]located{}}, sides{map[string]located{}, map[string]located{}}
	seen := map[*resumption]bool{}
	for _, r := range frames {
		if !seen[r] && !r.to.Library {
			seen[r] = true
			was.add(r.from.function, r.cut.old, r.calling)
			is.add(r.to, r.pc, r.calling)
		}
	}
	for _, way := range []struct{ from, same, other map[string]located }{{was.done, is.done, is.due}, {was.due, is.due, is.done}} {
		for _, key := range slices.Sorted(maps.Keys(way.from)) {
			from, to := way.from[key], way.other[key]
			if to.in != nil && way.same[key].in == nil && to.in != from.in.twin {
				return frames[len(frames)-1].from.movedPast(from.statement, to.in.place(to.start))
			}
		}
	}
	return nil
}
