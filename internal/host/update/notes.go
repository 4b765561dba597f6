package update

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// This file tells where a task goes on, and what of the old code stays in its state.

func (u *updater) describeTask(t *task, told map[*resumption]bool) {
	if t.id == "" {
		for _, turn := range u.turns {
			if !slices.ContainsFunc(t.frames, func(r *resumption) bool { return r.to == turn.function }) {
				(&staleness{updater: u, function: turn.function}).visit(turn.statement, false)
				u.noteSkipped(turn.function, turn.statement)
			}
		}
	}
	for _, r := range t.frames {
		if !r.to.Library && !r.to.isSpawned() {
			u.report.Frames = append(u.report.Frames, Frame{t.id, r.to.Name, r.to.File, r.to.line(r.pc), r.from.line(r.from.pc)})
		}
		if !told[r] && !r.to.Library {
			told[r] = true
			u.describeFrame(r)
		}
	}
	if last := t.frames[len(t.frames)-1]; last.repeatsLong {
		u.report.note("the work since %s is done again, which may take a while", last.to.place(last.pc))
	} else if last.from.calling && !last.to.Library {
		u.report.note("the call at %s begins again", last.to.place(last.pc))
	}
}

func (u *updater) describeFrame(r *resumption) {
	for _, note := range r.notes {
		u.report.note("%s", note)
	}
	walk := &staleness{updater: u, function: r.to, frame: r, regs: maps.Clone(r.changed)}
	for _, v := range r.to.inScope(r.pc) {
		if r.caller != nil && r.caller.stale[int(v.Reg)] {
			walk.regs[v.Reg] = true
			u.report.note("`%s` of %s keeps the value that the call was given", v.Name, r.to.title())
		}
	}
	for _, s := range r.to.statements[0].children {
		walk.visit(s, false)
	}
	loops := r.to.loopsAround(r.pc)
	if len(loops) > 0 && !slices.Contains(r.firstPass, loops[len(loops)-1]) {
		u.noteOldPasses(r, loops[len(loops)-1])
	}
	for _, s := range r.to.statements[1:] {
		switch inLoop := len(loops) > 0 && loops[len(loops)-1].contains(s.start); {
		case s.end <= r.pc && !inLoop:
			u.noteSkipped(r.to, s)
		case r.from.failed && s.edited() && s.start < r.pc && len(loops) > 0 && (s.end <= r.pc || s.isLoop() && r.pc > loops[0].head) && (s.parent.depth == 0 || s.parent.twin != nil):
			u.report.note("the pass that failed is past %s, and cannot go back; a guard directly above line %d would count at once", r.to.place(s.start), r.to.line(r.pc))
		}
	}
}

func callsEdited(e *effects) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(e.calls)), func(f *function) bool { return f.twin != nil && !f.Library && f.isEdited() })
}

func (u *updater) noteOldPasses(r *resumption, l loop) {
	header := r.to.owners[l.back]
	edited := slices.ContainsFunc(r.to.owners[l.head:l.back], func(s *statement) bool { return s.edited() && (s != header || !s.isLoop()) })
	if edited || callsEdited(r.to.effectsOf(span(l.head, l.back))) {
		u.report.note("the passes that the loop at %s has made so far ran the old code", r.to.place(header.start))
	}
}

func (u *updater) noteSkipped(f *function, s *statement) {
	if s.edited() && s.end > s.start && !s.beginsWith("let", "const", "param", "import") && (s.parent.depth == 0 || s.parent.twin != nil) {
		u.report.note("%s has changed, but the job is past it", f.place(s.start))
	}
}

// A staleness follows old values through the statements of one function that have run, to name what was computed from them.
type staleness struct {
	*updater
	function *function
	frame    *resumption           // Nil if the function has returned.
	regs     map[bytecode.Reg]bool // Those that have changed, or are stale.
}

// visit takes a statement and those in it. With steered, a stale value has decided whether, or how often, it ran.
func (w *staleness) visit(s *statement, steered bool) {
	finished, inLoop := w.frame == nil || s.end <= w.frame.pc, false
	if w.frame != nil {
		inLoop = slices.ContainsFunc(w.function.loopsAround(w.frame.pc), func(l loop) bool { return l.contains(s.start) })
	}
	if s.twin == nil || !finished && !inLoop && s.start > w.frame.pc {
		return
	}
	own := s.own
	if !finished && !inLoop {
		own = filter(own, func(pc int) bool { return pc < w.frame.pc })
	}
	e := w.function.effectsOf(own)
	usesOld := steered || w.usesOldValue(s, own, e)
	switch {
	case usesOld:
		w.name(s, own, e, "which was computed from an old one")
	case finished && !inLoop && callsEdited(e):
		w.name(s, own, e, "which the old code computed")
	}
	for _, child := range s.children {
		w.visit(child, usesOld && finished)
	}
}

func (w *staleness) usesOldValue(s *statement, own []int, e *effects) bool {
	f := w.function
	if len(w.renewed)+len(w.regs)+len(w.stale) == 0 {
		return false
	}
	// Code that differs though its text does not has had a constant folded in.
	folded := s.changed() && !s.edited() || slices.ContainsFunc(slices.Collect(maps.Keys(e.calls)), func(f *function) bool {
		return f.twin != nil && f.changed && !f.Library && !f.isEdited()
	})
	readsRegister := slices.ContainsFunc(own, func(pc int) bool {
		return slices.ContainsFunc(f.Code[pc].Args, func(r bytecode.Reg) bool {
			v, _ := f.variableIn(r, pc)
			return w.regs[r] && v.Name != ""
		})
	})
	return readsRegister || e.reads.meets(w.renewed) || e.reads.meets(w.stale) || folded && !w.old.wraps
}

// name notes all that some instructions have given a value.
func (w *staleness) name(s *statement, own []int, e *effects, why string) {
	f := w.function
	for g, global := range w.next.Globals {
		filled := e.reads[globalPlace(g)] && e.writes.meets(w.next.placesWithin(global.Type))
		if (e.writes[globalPlace(g)] || filled) && !w.renewed[globalPlace(g)] {
			w.stale[globalPlace(g)] = true
			w.report.note("`%s` keeps its value, %s", global.Name, why)
		}
	}
	if slices.ContainsFunc(own, func(pc int) bool { return f.Code[pc].Op == bytecode.Closure && len(f.Code[pc].Args) > 0 }) {
		w.report.note("a task or a closure that was made at %s keeps what was computed for it", f.place(s.start))
	}
	if w.frame == nil {
		return
	}
	for _, v := range f.inScope(w.frame.pc) {
		_, named := f.variableIn(v.Reg, w.frame.pc)
		if named && !w.frame.changed[v.Reg] && f.writes(own, v.Reg) && (f.declaration(v) == s || s.start >= v.Start) {
			w.regs[v.Reg] = true
			w.report.note("`%s` of %s keeps its value, %s", v.Name, f.title(), why)
		}
	}
}
