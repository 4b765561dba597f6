package update

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib"
)

// This file works out what code may do, and errs towards more. That decides
// what may be run a second time, and what may be run later than its turn.

// A reach is how far code goes beyond its task's memory.
type reach uint8

const (
	calculates reach = iota
	looks            // At files, clocks or other tasks: it may be repeated, but needs a host.
	acts
)

// reaches has the library's Go functions, by their names or by how those begin. Any other acts.
var reaches = [...][]string{
	calculates: {"any.", "array.", "math.", "plot.", "parse.", "format.", "str.", "bytes.", "table.", "json.", "re.", "hash.", "round", "ord", "chr", "time.format", "time.parse"},
	looks: {
		"fs.open", "fs.close", "fs.flush", "fs.stat", "fs.exists", "fs.list", "fs.glob", "file.read", "csv.", "time.", "host.", "os.env",
		"task.await", "task.self", "task.parent",
	},
}

var standardNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, f := range stdlib.Funcs() {
		names[f.Name] = true
	}
	return names
})

func reachOf(name string) reach {
	for r, prefixes := range reaches {
		if standardNames()[name] && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return reach(r)
		}
	}
	return acts
}

// Calculates reports whether a Go function is the library's, and neither looks nor acts beyond its task's memory.
func Calculates(name string) bool { return reachOf(name) == calculates }

// A place is a top-level variable, or one part of all the objects of a type.
type place struct {
	typ  bytecode.TypeID // Void for a variable.
	part int             // The variable, a field, or one of the two below.
}

const (
	elements = -1
	length   = -2
)

func globalPlace(g int) place { return place{bytecode.Void, g} }

type places map[place]bool

func (a places) meets(b places) bool {
	for p := range a {
		if b[p] {
			return true
		}
	}
	return false
}

// effects are those of some code, with all that it calls. What it does to objects that it has made itself does not count.
type effects struct {
	reach         reach
	reads, writes places
	// writesTo has what a function changes of the very object that is passed as each parameter.
	writesTo map[int]places
	// long says that it has a loop statement or a recursion of the program's own, and so might take hours.
	long bool
	// calls has the functions that it may call.
	calls map[*function]bool
	// returnsOld says that a function's result may be older than its call.
	returnsOld bool
}

func newEffects() *effects {
	return &effects{reads: places{}, writes: places{}, writesTo: map[int]places{}, calls: map[*function]bool{}}
}

// leavesNoTrace reports whether running the code again would do no harm, but for what it writes to registers.
func (e *effects) leavesNoTrace() bool { return e.reach < acts && len(e.writes)+len(e.writesTo) == 0 }

// size only grows while a summary is being worked out.
func (e *effects) size() int {
	size := int(e.reach) + len(e.reads) + len(e.writes) + len(e.calls)
	for _, written := range e.writesTo {
		size += len(written)
	}
	for _, flag := range []bool{e.long, e.returnsOld} {
		if flag {
			size++
		}
	}
	return size
}

func (e *effects) add(other *effects) {
	e.reach, e.long = max(e.reach, other.reach), e.long || other.long
	maps.Copy(e.reads, other.reads)
	maps.Copy(e.writes, other.writes)
	maps.Copy(e.calls, other.calls)
}

// summary returns the effects of a call.
func (f *function) summary() *effects {
	p := f.program
	if p.summaries != nil {
		return p.summaries[f.id]
	}
	p.closures = map[bytecode.TypeID][]*function{}
	for _, f := range p.funcs {
		p.summaries = append(p.summaries, newEffects())
		for _, in := range f.Code {
			if in.Op == bytecode.Closure {
				made := p.funcs[in.Imm]
				p.closures[made.Type] = append(p.closures[made.Type], made)
			}
		}
	}
	for growing := true; growing; {
		growing = false
		for _, f := range slices.Backward(p.funcs) { // Most callees come after their callers.
			if f != p.main {
				growing = f.summarize() || growing
			}
		}
	}
	return p.summaries[f.id]
}

// summarize reports whether the function's summary has grown.
func (f *function) summarize() bool {
	p := f.program
	e := p.summaries[f.id]
	before := e.size()
	found := f.effectsWithin(span(0, len(f.Code)), true)
	// It cannot change an older object of a type that nothing leads it to.
	roots := slices.Clone(f.Regs[:f.params()+f.Captures])
	for read := range found.reads {
		if read.typ == bytecode.Void {
			roots = append(roots, p.Globals[read.part].Type)
		}
	}
	within := p.placesWithin(roots...)
	maps.DeleteFunc(found.writes, func(written place, _ bool) bool { return written.typ != bytecode.Void && !within[written] })
	e.add(found)
	e.writesTo, e.returnsOld = found.writesTo, found.returnsOld
	e.long = e.long || e.calls[f] && !f.Library
	return e.size() > before
}

// effectsOf is for instructions in order. Objects count as their own if one of them has made those.
func (f *function) effectsOf(pcs []int) *effects {
	f.summary()
	return f.effectsWithin(pcs, false)
}

func (f *function) effectsWithin(pcs []int, whole bool) *effects {
	w := &effectWalk{function: f, effects: newEffects(), pcs: pcs, whole: whole}
	for _, pc := range pcs {
		w.visit(pc)
	}
	return w.effects
}

type effectWalk struct {
	*function
	effects *effects
	pcs     []int
	whole   bool // The pcs are all of the function.
}

func (w *effectWalk) visit(pc int) {
	p, in, e := w.program, &w.Code[pc], w.effects
	var first bytecode.TypeID
	if len(in.Args) > 0 {
		first = w.Regs[in.Args[0]]
	}
	switch in.Op {
	case bytecode.GlobalGet:
		e.reads[globalPlace(int(in.Imm))] = true
	case bytecode.GlobalSet:
		e.writes[globalPlace(int(in.Imm))] = true
	case bytecode.RandomNext, bytecode.RandomSeed:
		e.reach = acts
	case bytecode.Loop:
		e.long = e.long || w.owners[pc].isLoop()
	case bytecode.Return:
		if first.IsRef() && !w.isOwn(in.Args[0], pc, nil, map[int]bool{}) {
			e.returnsOld = true
		}
	case bytecode.Call:
		w.call(p.funcs[in.Imm], in.Args, pc)
	case bytecode.CallClosure:
		for _, callee := range p.closures[first] {
			w.call(callee, in.Args[1:], pc)
		}
	case bytecode.CallGo:
		w.callGo(pc)
	case bytecode.FieldGet:
		e.reads[place{first, int(in.Imm)}] = true
	case bytecode.FieldSet:
		w.change(in.Args[0], pc, places{{first, int(in.Imm)}: true})
	case bytecode.ListSet, bytecode.CursorNext:
		w.change(in.Args[0], pc, places{{first, elements}: true})
	case bytecode.ListPush, bytecode.ListPop, bytecode.ListInsert, bytecode.ListRemove, bytecode.ListExtend, bytecode.ListClear,
		bytecode.MapSet, bytecode.MapRemove, bytecode.MapClear:
		e.reads[place{first, elements}] = true
		w.change(in.Args[0], pc, places{{first, elements}: true, {first, length}: true})
	case bytecode.AnySet:
		maps.Copy(e.writes, p.placesWithin(bytecode.Any))
	case bytecode.Len:
		if first == bytecode.Any {
			w.readDeeply(pc)
		}
		e.reads[place{first, length}] = true
	case bytecode.ListGet, bytecode.Slice, bytecode.Concat, bytecode.Repeat, bytecode.MapGet, bytecode.MapFind, bytecode.MapGetOr, bytecode.MapHas, bytecode.CursorNew:
		e.reads[place{first, elements}] = true
	case bytecode.Eq, bytecode.Lt, bytecode.Le, bytecode.ToStr, bytecode.Copy, bytecode.AnyGet:
		w.readDeeply(pc)
	}
}

func (w *effectWalk) readDeeply(pc int) {
	for _, r := range w.Code[pc].Args {
		maps.Copy(w.effects.reads, w.program.placesWithin(w.Regs[r]))
	}
}

func (w *effectWalk) call(callee *function, args []bytecode.Reg, pc int) {
	w.effects.calls[callee] = true
	w.include(w.program.summaries[callee.id], args, pc)
}

func (w *effectWalk) include(summary *effects, args []bytecode.Reg, pc int) {
	w.effects.add(summary)
	for i, written := range summary.writesTo {
		w.change(args[i], pc, written)
	}
}

func (w *effectWalk) callGo(pc int) {
	in := &w.Code[pc]
	name := w.program.Imports[in.Imm].Name
	w.effects.reach = max(w.effects.reach, reachOf(name))
	w.readDeeply(pc)
	switch {
	case !standardNames()[name]:
		maps.Copy(w.effects.writes, w.program.placesWithin(w.program.Types.At(w.program.Imports[in.Imm].Type).Params()...))
	case strings.HasPrefix(name, "file.") || name == "csv.next": // A file's record has its position.
		w.change(in.Args[0], pc, w.program.placesWithin(w.Regs[in.Args[0]]))
	case strings.HasPrefix(name, "array.into."): // It changes its first argument's data, which any view may share.
		maps.Copy(w.effects.writes, w.program.placesWithin(w.Regs[in.Args[0]]))
	}
}

// change notes that parts of the object in a register are changed.
func (w *effectWalk) change(r bytecode.Reg, pc int, parts places) {
	toParam := func(i int) {
		if w.effects.writesTo[i] == nil {
			w.effects.writesTo[i] = places{}
		}
		maps.Copy(w.effects.writesTo[i], parts)
	}
	if !w.isOwn(r, pc, toParam, map[int]bool{}) {
		maps.Copy(w.effects.writes, parts)
	}
}

// isOwn reports whether the code has made the object in a register. If toParam is not nil, a parameter will do, and that is told.
func (w *effectWalk) isOwn(r bytecode.Reg, pc int, toParam func(int), seen map[int]bool) bool {
	for _, definer := range w.definers(r, pc) {
		_, within := slices.BinarySearch(w.pcs, definer)
		switch {
		case definer == onEntry && w.whole && toParam != nil && int(r) < w.params():
			toParam(int(r))
		case !within:
			return false
		case !seen[definer]:
			seen[definer] = true
			if !w.makes(definer, toParam, seen) {
				return false
			}
		}
	}
	return true
}

func (w *effectWalk) makes(pc int, toParam func(int), seen map[int]bool) bool {
	switch in := &w.Code[pc]; in.Op {
	case bytecode.New, bytecode.ListNew, bytecode.MapNew, bytecode.CursorNew, bytecode.Slice, bytecode.Concat, bytecode.Repeat, bytecode.Copy, bytecode.CallGo, bytecode.ConstNil:
		return true
	case bytecode.Move, bytecode.Cast:
		return w.isOwn(in.Args[0], pc, toParam, seen)
	case bytecode.Call:
		return !w.program.summaries[in.Imm].returnsOld
	}
	return false
}

// placesWithin returns all that can change in values of some types, or in what those lead to.
func (p *program) placesWithin(roots ...bytecode.TypeID) places {
	found, seen := places{}, map[bytecode.TypeID]bool{}
	for todo := slices.Clone(roots); len(todo) > 0; todo = todo[1:] {
		id, t := todo[0], p.Types.At(todo[0])
		if seen[id] || t.Kind == bytecode.KindTask {
			continue
		}
		seen[id] = true
		todo = append(todo, t.Elems...)
		switch t.Kind {
		case bytecode.KindFunc: // A closure may hold anything.
			todo = append(todo, bytecode.Any)
		case bytecode.KindAny:
			for other := range p.Types.Len() {
				todo = append(todo, bytecode.TypeID(other))
			}
		case bytecode.KindList, bytecode.KindBytes, bytecode.KindMap, bytecode.KindCursor:
			found[place{id, elements}], found[place{id, length}] = true, true
		case bytecode.KindRecord, bytecode.KindCell:
			for i := range t.Elems {
				found[place{id, i}] = true
			}
		}
	}
	return found
}

// isImmutable reports whether nothing about a value of a type can change.
func (p *program) isImmutable(t bytecode.TypeID) bool {
	switch of := p.Types.At(t); of.Kind {
	case bytecode.KindTuple, bytecode.KindOptional:
		return !slices.ContainsFunc(of.Elems, func(part bytecode.TypeID) bool { return !p.isImmutable(part) })
	case bytecode.KindTask:
		return true
	}
	return t <= bytecode.Str
}
