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
	return f.changed && (len(f.statements) == 1 || f.statements[0].changed() || slices.ContainsFunc(f.statements[1:], (*statement).edited) || slices.ContainsFunc(f.twin.statements, unpaired))
}

func (u *updater) describeFields(old, next bytecode.TypeID) {
	was, is := u.old.Types.At(old), u.types.At(next)
	var kept []int
	for i, field := range is.Fields {
		if from := u.oldField(old, next, i); from == unpaired {
			u.report.change("`%s.%s` is new, and has its default in the records that exist", is.Name, field)
		} else {
			kept = append(kept, from)
			if was.Default(from) != is.Default(i) {
				u.report.change("the default of `%s.%s`, which records that exist do not take", is.Name, field)
			}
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
