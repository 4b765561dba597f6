package update

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/wire"
)

// This file finds the values of the top-level variables.

// globalPlan says how a task gets them. All ids are the new program's.
type globalPlan struct {
	copied   []int
	params   []wire.Param
	recipes  []*recipe // In the order of the source.
	imported []int     // From the main task.
}

// A turn is a statement of some file's top level that the main task has finished.
type turn struct {
	*function
	statement *statement
	// later has the effects of all that has run since. It is nil until it is asked for.
	later *effects
}

func (f *function) declaresGlobals(s *statement) bool {
	return f.Name == topLevel && s.depth == 1 && s.beginsWith("let", "const", "param")
}

// globalsOf lists those that a declaration sets.
func (f *function) globalsOf(s *statement) (globals []int) {
	for _, pc := range s.own {
		if in := &f.Code[pc]; in.Op == bytecode.GlobalSet {
			globals = append(globals, int(in.Imm))
		}
	}
	return globals
}

// pairGlobals goes by name, and by order among those that share one.
func (u *updater) pairGlobals() {
	byName := map[string][]int{}
	for g := range u.old.Globals {
		name := u.old.newName(u.old.globalSymbol(g))
		byName[name] = append(byName[name], g)
	}
	for _, global := range u.next.Globals {
		old := unpaired
		if same := byName[global.Name]; len(same) > 0 {
			old, byName[global.Name] = same[0], same[1:]
		}
		u.oldGlobals = append(u.oldGlobals, old)
	}
}

func given(params []wire.Param, name string) (value string, ok bool) {
	if i := slices.IndexFunc(params, func(p wire.Param) bool { return p.Name == name }); i >= 0 {
		return params[i].Value, true
	}
	return "", false
}

// findChangedGlobals notes those that are meant to get new values. Whether they can depends on where the main task stands.
func (u *updater) findChangedGlobals() {
	for _, f := range filter(u.next.funcs, func(f *function) bool { return f.Name == topLevel }) {
		for _, s := range f.statements[0].children {
			if !f.declaresGlobals(s) || !s.givesNewValue() {
				continue
			}
			for _, g := range f.globalsOf(s) {
				u.changedGlobals[globalPlace(g)] = true
			}
		}
	}
	for _, param := range u.next.Params {
		is, isGiven := given(u.options.Params, u.next.Globals[param.Global].Name)
		var was string
		var wasGiven bool
		if old := u.oldGlobals[param.Global]; old != unpaired {
			was, wasGiven = given(u.oldParams, u.old.Globals[old].Name)
		}
		if isGiven || wasGiven {
			delete(u.changedGlobals, globalPlace(param.Global))
		}
		if isGiven != wasGiven || is != was {
			u.changedGlobals[globalPlace(param.Global)] = true
		}
	}
}

// findTurns lists what the new top level would have finished by now, with each import in its place.
func (u *updater) findTurns(frames []*resumption) {
	var finish func(f *function, pc int)
	finish = func(f *function, pc int) {
		for _, s := range f.statements[0].children {
			switch {
			case s.end > pc:
			case s.beginsWith("import") && s.end > s.start:
				imported := u.next.funcs[f.Code[s.start].Imm]
				finish(imported, len(imported.Code))
			default:
				u.turns = append(u.turns, &turn{function: f, statement: s})
			}
		}
	}
	u.underWay = newEffects()
	for depth, r := range frames {
		if r.to.Name != topLevel {
			break
		}
		finish(r.to, r.pc)
		if s := r.to.owners[r.pc]; depth == len(frames)-1 || frames[depth+1].to.Name != topLevel {
			for s.depth > 1 {
				s = s.parent
			}
			u.underWay = r.to.effectsOf(r.sinceTurn(s.start))
		}
	}
	if frames[0].to != u.next.main { // An embedder has called a function.
		finish(u.next.main, len(u.next.main.Code))
		u.underWay = frames[0].to.summary()
	}
}

// laterThan returns the effects of all that the main task has run since a turn.
func (u *updater) laterThan(i int) *effects {
	if u.turns[i].later == nil {
		later := newEffects()
		later.add(u.underWay)
		for _, t := range u.turns[i+1:] {
			later.add(t.effectsOf(span(t.statement.start, t.statement.end)))
		}
		u.turns[i].later = later
	}
	return u.turns[i].later
}

// changes reports whether code with some effects may have changed one of some top-level variables, or what it holds.
func (p *program) changes(e *effects, globals []int) bool {
	return slices.ContainsFunc(globals, func(g int) bool {
		t := p.Globals[g].Type
		exposes := func(f *function) bool {
			return f.exposes(span(0, len(f.Code)), t, func(r bytecode.Reg, pc int) bool {
				return slices.ContainsFunc(f.definers(r, pc), func(at int) bool { return at >= 0 && f.Code[at].Op == bytecode.GlobalGet && int(f.Code[at].Imm) == g })
			})
		}
		return e.writes[globalPlace(g)] || e.reads[globalPlace(g)] && e.writes.meets(p.placesWithin(t)) && slices.ContainsFunc(p.funcs, exposes)
	})
}

// has reports whether a task's old state has a value that suits a new variable.
func (u *updater) has(t *task, g int) bool {
	old := u.oldGlobals[g]
	return old != unpaired && t.old.IsSet(old) && u.fits(u.old.Globals[old].Type, u.next.Globals[g].Type)
}

func (u *updater) isParam(g int) bool {
	return slices.ContainsFunc(u.next.Params, func(p bytecode.Param) bool { return p.Global == g })
}

// planMainGlobals is for the task that runs the declarations.
func (u *updater) planMainGlobals(t *task) error {
	u.findTurns(t.frames)
	// A param that has changed gets its value anew: here if it is given, and else from its declaration, now or in its turn.
	fresh := func(g int) bool { return u.isParam(g) && (u.changedGlobals[globalPlace(g)] || !u.has(t, g)) }
	for g, global := range u.next.Globals {
		if value, ok := given(u.options.Params, global.Name); ok && fresh(g) {
			t.globals.params = append(t.globals.params, wire.Param{Name: global.Name, Value: value})
			u.renewed[globalPlace(g)] = true
			u.report.change("`%s` is now %s", global.Name, spellParam(global.Type, value))
		}
	}
	wanted := stillReads(t.frames)
	for i, turn := range u.turns {
		if !turn.declaresGlobals(turn.statement) {
			continue
		}
		if err := u.planDeclaration(t, i, wanted); err != nil {
			return err
		}
	}
	for g := range u.next.Globals {
		if u.has(t, g) && !u.renewed[globalPlace(g)] && !fresh(g) {
			t.globals.copied = append(t.globals.copied, g)
			u.inMain[globalPlace(g)] = true
		}
	}
	return nil
}

func spellParam(t bytecode.TypeID, value string) string {
	if t == bytecode.Str {
		return strconv.Quote(value)
	}
	return value
}

func (u *updater) planDeclaration(t *task, i int, wanted places) error {
	f, s := u.turns[i].function, u.turns[i].statement
	globals := f.globalsOf(s)
	if len(globals) == 0 || u.renewed[globalPlace(globals[0])] {
		return nil
	}
	isParam := u.isParam(globals[0])
	missing := filter(globals, func(g int) bool { return !u.has(t, g) || isParam && u.changedGlobals[globalPlace(g)] })
	if len(missing) == 0 && !u.changedGlobals[globalPlace(globals[0])] {
		return nil
	}
	pcs, names := span(s.start, s.end), u.next.globalNames(globals)
	why := f.checkPiece(pcs, u.laterThan(i), globals, len(missing) > 0)
	if why == nil && !isParam && u.next.changes(u.laterThan(i), globals) { // Whoever sets a param means it.
		why = errChanged
	}
	missing = filter(missing, func(g int) bool { return wanted[globalPlace(g)] })
	switch {
	case why == nil:
		t.globals.recipes = append(t.globals.recipes, &recipe{from: f, pcs: pcs, output: bytecode.NoReg, what: fmt.Sprintf("%s (%s)", names, f.place(s.start))})
		for _, g := range globals {
			u.renewed[globalPlace(g)] = true
		}
		u.report.change("%s takes its value from %s", names, f.place(s.start))
	case len(missing) > 0:
		return u.refuseGlobal(t, missing[0], f.place(s.start), why)
	case u.has(t, globals[0]):
		u.report.note("%s keeps its value, though %s has changed: %v", names, f.place(s.start), why)
	}
	return nil
}

func (u *updater) refuseGlobal(t *task, g int, declaredAt string, why error) error {
	global, old, here := u.next.Globals[g], u.oldGlobals[g], t.frames[0].to.line(t.frames[0].pc)
	if old != unpaired && t.old.IsSet(old) && !u.has(t, g) {
		return hint.Errorf("cannot update the top level: `%s` (%s) was %s and is now %s, and %v", global.Name, declaredAt, u.old.Types.Name(u.old.Globals[old].Type), u.next.Types.Name(global.Type), why).
			Suggest("keep its type, and convert it in a new variable below line %d", here)
	}
	refusal := hint.Errorf("cannot update the top level: the job is past the declaration of `%s` (%s), and it cannot be given a value: %v", global.Name, declaredAt, why)
	if global.Type <= bytecode.Str && errors.Is(why, errChanged) {
		return refusal.Suggest("to have it start from its first value now, declare it with `param`; or declare it below line %d", here)
	}
	return refusal.Suggest("declare it below line %d, where the job stands, or give it its whole value in its declaration", here)
}

func (p *program) globalNames(globals []int) string {
	names := make([]string, len(globals))
	for i, g := range globals {
		names[i] = "`" + p.Globals[g].Name + "`"
	}
	return strings.Join(names, ", ")
}

// planChildGlobals is for a task that was given copies of only those that its old code could reach.
func (u *updater) planChildGlobals(t *task) error {
	root := t.frames[0].to
	own, wanted, hadUse := root.summary(), stillReads(t.frames), readsFrom(root.twin, span(0, len(root.twin.Code)))
	for _, r := range t.frames {
		for _, o := range r.sources {
			o.addReads(wanted)
		}
	}
	for _, id := range u.outline.Defaults {
		for read := range u.next.funcs[id].summary().reads {
			wanted[read] = wanted[read] || u.inMain[read] && u.isSettled(read.part) || u.renewed[read]
		}
	}
	for g, global := range u.next.Globals {
		renewed, old := u.renewed[globalPlace(g)], u.oldGlobals[g]
		switch {
		case u.has(t, g) && (!renewed || u.next.changes(own, []int{g})):
			t.globals.copied = append(t.globals.copied, g)
		case !wanted[globalPlace(g)]:
		case renewed || u.inMain[globalPlace(g)] && u.isSettled(g):
			t.globals.imported = append(t.globals.imported, g)
		case old == unpaired || !hadUse[globalPlace(old)] || t.old.IsSet(old):
			return hint.Errorf("cannot update %s, in task %s: its new code reads `%s`, which the task was not given, and whose value at its spawn cannot be told", root.title(), t.id, global.Name).
				Suggest("have the task compute that value itself, or send it in a message")
		}
	}
	return nil
}

// isSettled reports whether a variable has had the same value ever since the main task declared it.
func (u *updater) isSettled(g int) bool {
	i := slices.IndexFunc(u.turns, func(t *turn) bool {
		return t.declaresGlobals(t.statement) && slices.Contains(t.globalsOf(t.statement), g)
	})
	if i < 0 { // A param with no default is set before the start.
		return u.isParam(g) && len(u.turns) > 0 && !u.next.changes(u.laterThan(0), []int{g})
	}
	return !u.next.changes(u.laterThan(i), []int{g})
}

func (o *origin) addReads(to places) {
	if o.inCaller != nil {
		o.inCaller.addReads(to)
	}
	if o.recipe != nil {
		for read := range readsFrom(o.recipe.from, o.recipe.pcs) {
			to[read] = true
		}
	}
	for _, input := range o.inputs {
		input.addReads(to)
	}
}

// stillReads returns the top-level variables that a task may yet read, itself or in one that it spawns.
func stillReads(frames []*resumption) places {
	all, seen := places{}, map[*resumption]bool{}
	for _, r := range frames {
		if seen[r] {
			continue
		}
		seen[r] = true
		from := r.pc
		for _, l := range r.to.loopsAround(r.pc) {
			from = l.head
		}
		for read := range readsFrom(r.to, span(from, len(r.to.Code))) {
			all[read] = true
		}
	}
	return all
}

// readsFrom returns the top-level variables that some instructions lead to, in calls and in the closures that they make.
func readsFrom(f *function, pcs []int) places {
	f.summary()
	found, seen := places{}, map[*function]bool{}
	var visit func(f *function, pcs []int)
	visit = func(f *function, pcs []int) {
		for _, pc := range pcs {
			var callees []*function
			switch in := &f.Code[pc]; in.Op {
			case bytecode.GlobalGet:
				found[globalPlace(int(in.Imm))] = true
			case bytecode.Call, bytecode.Closure:
				callees = f.program.funcs[in.Imm:][:1]
			case bytecode.CallClosure:
				callees = f.program.closures[f.Regs[in.Args[0]]]
			}
			for _, callee := range callees {
				if !seen[callee] {
					seen[callee] = true
					visit(callee, span(0, len(callee.Code)))
				}
			}
		}
	}
	visit(f, pcs)
	return found
}
