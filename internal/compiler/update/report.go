package update

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// A Report tells the owner of a job what an update does.
type Report struct {
	Changes []string `json:"changes"`
	// Frames has each task's, the outermost first, without the library's.
	Frames []Frame `json:"frames"`
	// Notes say where the job differs from one that had run the new code all along.
	Notes []string `json:"notes"`
}

// A Frame says where a call under way goes on.
type Frame struct {
	Task     string `json:"task"` // Empty for the main task.
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	OldLine  int    `json:"old_line"`
}

func (r *Report) change(format string, args ...any) {
	addOnce(&r.Changes, fmt.Sprintf(format, args...))
}
func (r *Report) note(format string, args ...any) { addOnce(&r.Notes, fmt.Sprintf(format, args...)) }

func addOnce(list *[]string, text string) {
	if !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

// String gives a line for each entry. Frames that go on at the same place share one.
func (r *Report) String() string {
	var lines []string
	for _, change := range r.Changes {
		lines = append(lines, "changed: "+change)
	}
	var order []Frame
	tasks := map[Frame][]string{}
	for _, f := range r.Frames {
		task := f.Task
		f.Task = ""
		if tasks[f] == nil {
			order = append(order, f)
		}
		if n := len(tasks[f]); n == 0 || tasks[f][n-1] != task {
			tasks[f] = append(tasks[f], task)
		}
	}
	for _, f := range order {
		line := fmt.Sprintf("goes on: %s at %s:%d", f.Function, f.File, f.Line)
		if f.Line != f.OldLine {
			line += fmt.Sprintf(" (it stood at line %d)", f.OldLine)
		}
		if ids := tasks[f]; len(ids) > 1 {
			line += fmt.Sprintf(", in %d tasks", len(ids))
		} else if ids[0] != "" {
			line += ", in task " + ids[0]
		}
		lines = append(lines, line)
	}
	for _, note := range r.Notes {
		lines = append(lines, "note: "+note)
	}
	return strings.Join(lines, "\n")
}

// describeCode tells what has changed in the program.
func (u *updater) describeCode() {
	report := &u.report
	for _, s := range slices.SortedFunc(maps.Keys(u.old.renamed), func(a, b symbol) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name)) }) {
		report.change("`%s` is now called `%s`", s.name, u.old.renamed[s])
	}
	defaults := slices.Collect(maps.Values(u.outline.Defaults))
	for _, f := range u.next.funcs {
		switch {
		case f.Library || slices.Contains(defaults, f.id):
		case f.twin == nil && !f.isAnonymous():
			report.change("%s is new", f.title())
		case f.twin != nil && f.isEdited():
			report.change("%s", f.title())
		}
	}
	for _, f := range u.old.funcs {
		if f.twin == nil && !f.Library && !f.isAnonymous() && len(f.statements) > 1 {
			report.change("%s is gone, or no longer used", f.title())
		}
		for _, s := range slices.SortedFunc(maps.Keys(f.renamed), func(a, b symbol) int { return cmp.Compare(a.name, b.name) }) {
			report.change("`%s` of %s is now called `%s`", s.name, f.twin.title(), f.renamed[s])
		}
	}
	for g, global := range u.old.Globals {
		if !slices.Contains(u.oldGlobals, g) {
			report.change("`%s` is gone", global.Name)
		}
	}
	for _, old := range u.old.records() {
		if next := u.newTypes[old]; next != noType {
			u.describeFields(old, next)
		}
	}
}

// isEdited tells a function whose text has changed from one into which a changed constant has been folded.
func (f *function) isEdited() bool {
	unpaired := func(s *statement) bool { return s.twin == nil }
	return f.changed && (len(f.statements) == 1 || slices.ContainsFunc(f.statements[1:], (*statement).edited) || slices.ContainsFunc(f.twin.statements, unpaired))
}

func (u *updater) describeFields(old, next bytecode.TypeID) {
	was, is := u.old.Types.At(old), u.types.At(next)
	var kept []int
	for i, field := range is.Fields {
		if from := u.oldField(old, next, i); from == unpaired {
			u.report.change("`%s.%s` is new, and has its default in the records that exist", is.Name, field)
		} else {
			kept = append(kept, from)
		}
	}
	for i, field := range was.Fields {
		if !slices.Contains(kept, i) {
			u.report.change("`%s.%s` is gone", is.Name, field)
		}
	}
	if !slices.IsSorted(kept) {
		u.report.change("the fields of `%s` are in another order", is.Name)
	}
}

// describeTask tells where a task goes on, and what of the old code stays in its state.
func (u *updater) describeTask(t *task, told map[*resumption]bool) {
	if t.id == "" {
		for _, turn := range u.turns {
			if turn.function != u.next.main && !slices.ContainsFunc(t.frames, func(r *resumption) bool { return r.to == turn.function }) {
				u.describePassed(turn.function, turn.statement, nil)
			}
		}
	}
	for _, r := range t.frames {
		if !r.to.Library && !strings.HasPrefix(r.to.Name, "<task") {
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
	stale := maps.Clone(r.changed)
	for _, v := range r.to.inScope(r.pc) {
		if r.caller != nil && r.caller.stale[int(v.Reg)] {
			stale[v.Reg] = true
			u.report.note("`%s` of %s keeps the value that the call was given", v.Name, r.to.title())
		}
	}
	loops := r.to.loopsAround(r.pc)
	if len(loops) > 0 && !slices.Contains(r.firstPass, loops[len(loops)-1]) {
		u.noteOldPasses(r, loops[len(loops)-1])
	}
	for _, s := range r.to.statements[1:] {
		inLoop := len(loops) > 0 && loops[len(loops)-1].contains(s.start)
		if inLoop || s.end <= r.pc {
			u.describeStale(r.to, s, r, stale)
		}
		if !inLoop && s.end <= r.pc {
			u.noteSkipped(r.to, s)
		}
	}
}

func (u *updater) noteOldPasses(r *resumption, l loop) {
	header := r.to.owners[l.back]
	edited := slices.ContainsFunc(r.to.owners[l.head:l.back], func(s *statement) bool { return s.edited() && (s != header || !s.isLoop()) })
	if edited || slices.ContainsFunc(slices.Collect(maps.Keys(r.to.effectsOf(span(l.head, l.back)).calls)), func(f *function) bool { return f.twin != nil && !f.Library && f.isEdited() }) {
		u.report.note("the passes that the loop at %s has made so far ran the old code", r.to.place(header.start))
	}
}

func (u *updater) describePassed(f *function, s *statement, stale map[bytecode.Reg]bool) {
	u.describeStale(f, s, nil, stale)
	u.noteSkipped(f, s)
}

func (u *updater) noteSkipped(f *function, s *statement) {
	if s.edited() && s.end > s.start && !s.beginsWith("let", "const", "param", "import") && (s.parent.depth == 0 || s.parent.twin != nil) {
		u.report.note("%s has changed, but the job is past it", f.place(s.start))
	}
}

// describeStale names the variables that a statement has computed from a value which is another now. The frame may be nil.
func (u *updater) describeStale(f *function, s *statement, frame *resumption, stale map[bytecode.Reg]bool) {
	if s.twin == nil || len(u.renewed)+len(stale) == 0 {
		return
	}
	e := f.effectsOf(s.own)
	// Code that differs though its text does not has had a constant folded in.
	folded := s.changed() && !s.edited() || slices.ContainsFunc(slices.Collect(maps.Keys(e.calls)), func(f *function) bool {
		return f.twin != nil && f.changed && !f.Library && !f.isEdited()
	})
	usesStale := slices.ContainsFunc(s.own, func(pc int) bool {
		return slices.ContainsFunc(f.Code[pc].Args, func(r bytecode.Reg) bool { v, _ := f.variableIn(r, pc); return stale[r] && v.Name != "" })
	})
	if !usesStale && !e.reads.meets(u.renewed) && !e.reads.meets(u.stale) && (!folded || u.old.wraps) {
		return
	}
	for _, g := range f.globalsOf(s) {
		if !u.renewed[globalPlace(g)] {
			u.stale[globalPlace(g)] = true
			u.report.note("`%s` keeps its value, which was computed from an old one", u.next.Globals[g].Name)
		}
	}
	if frame == nil {
		return
	}
	for _, v := range f.inScope(frame.pc) {
		if _, named := f.variableIn(v.Reg, frame.pc); named && !frame.changed[v.Reg] && f.writes(s.own, v.Reg) && (f.declaration(v) == s || s.start >= v.Start) {
			stale[v.Reg] = true
			u.report.note("`%s` of %s keeps its value, which was computed from an old one", v.Name, f.title())
		}
	}
}
