package compiler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang/source"
)

// A Saved is a program that has been compiled and verified, perhaps by another release.
type Saved struct {
	Units []*bytecode.Unit
	// Main is the path of its main file, or empty if there is no source.
	Main string
	// Reader returns a function that reads the source from its start.
	Reader func() func(path string) ([]byte, error)
}

// OpenSession returns a session whose entries extend a program, and see its variables, functions and types.
// Without source they see what its bytecode tells: no methods, constructors or generics, and no function that nothing calls.
func OpenSession(saved Saved, opts Options) (s *Session, err error) {
	if opts.ReadFile == nil {
		opts.ReadFile = source.ReadFile
	}
	s = &Session{opts: opts, saved: &saved, units: slices.Clone(saved.Units)}
	s.tip, err = s.replay()
	if err != nil {
		return nil, err
	}
	s.unions = s.tip.unions
	return s, nil
}

// A focus is a call whose variables entries can see. Each that they use gets a global of its own.
type focus struct {
	entry int // The first that sees it.
	fn    *bytecode.Func
	vars  []bytecode.Var
}

// Focus lets the next entries see these variables of a call of fn, in place of those of any other.
func (s *Session) Focus(fn *bytecode.Func, vars []bytecode.Var) {
	s.foci = append(s.foci, focus{len(s.entries), fn, vars})
	if s.tip != nil {
		s.tip.focus(len(s.foci)-1, s.foci[len(s.foci)-1])
	}
}

// refocus repeats the calls of Focus that came just before an entry.
func (s *Session) refocus(t *tip, entry int) {
	for i, f := range s.foci {
		if f.entry == entry {
			t.focus(i, f)
		}
	}
}

func (t *tip) focus(serial int, f focus) {
	var vars []*tree.Var
	t.locals = map[*tree.Var]bytecode.Reg{}
	for _, local := range f.vars {
		v := &tree.Var{Name: local.Name, Type: t.localType(f.fn, local), Global: true, Home: fmt.Sprintf("call %d:%s", serial, local.Name)}
		vars, t.locals[v] = append(vars, v), local.Reg
	}
	t.checker.Focus(f.fn.File, vars)
}

// Locals returns the globals that stand for registers of the call in focus. It must come straight after Add.
func (s *Session) Locals() map[int]bytecode.Reg { return s.tip.usedLocals() }

func (t *tip) usedLocals() map[int]bytecode.Reg {
	locals := map[int]bytecode.Reg{}
	for v, r := range t.locals {
		number, used := t.globals.numbers[v]
		if !used {
			number, used = t.linkedGlobal(v)
		}
		if used {
			locals[int(number)] = r
		}
	}
	return locals
}

// Expression compiles one into a unit whose Main gives its value, and says what [Session.Locals] would. A condition must
// be a bool. The unit extends the session's, but is not added to them. Mistakes come back as [lang.Diagnostics].
func (s *Session) Expression(text string, isCondition bool) (*bytecode.Unit, map[int]bytecode.Reg, error) {
	const name = "<expression>"
	t, err := s.takeTip()
	if err != nil {
		return nil, nil, err
	}
	main, err := t.checker.Expression(source.NewFile(name, name, []byte(text)), isCondition)
	if err != nil {
		return nil, nil, err
	}
	unit, err := t.assemble(main)
	return unit, t.usedLocals(), err
}

// open links what a program's source declares to its first unit, which has been adopted.
// What the source does not account for is then declared from the bytecode.
func (t *tip) open(saved *Saved) error {
	first := saved.Units[0]
	t.sources = map[bytecode.TypeID]*types.Type{}
	for known, id := range t.typeIDs {
		t.sources[id] = known
	}
	t.sources[bytecode.Void] = types.Void
	if saved.Main == "" {
		t.guessRecords(first)
		t.checker.Inherit(nil, slices.Concat(t.bareFuncs(first), t.bareGlobals(first, nil)))
		return nil
	}
	t.read = saved.Reader()
	program, err := t.checker.Open(saved.Main)
	if err != nil {
		return err
	}
	// Namesakes are told apart by the order in which the compiler meets them.
	again := newUnit()
	again.outline = &outliner{program: program}
	compiled, err := again.program(program, first.Funcs[0].Name == Idle)
	if err != nil {
		return err
	}
	t.linkRecords(first, again.records)
	t.checker.Inherit(nil, t.bareGlobals(first, t.linkGlobals(first, again.globals.list)))
	t.linkFuncs(first, compiled, again.funcs.list)
	t.findUnions(again, compiled)
	return nil
}

// A queue gives out the numbers of the things that have each name, in order.
type queue map[string][]int64

func (q queue) add(name string, number int) { q[name] = append(q[name], int64(number)) }

func (q queue) take(name string) (number int64, ok bool) {
	if len(q[name]) == 0 {
		return 0, false
	}
	number, q[name] = q[name][0], q[name][1:]
	return number, true
}

func (t *tip) linkRecords(first *bytecode.Unit, records []*types.Type) {
	saved := queue{}
	for i, record := range first.Types {
		saved.add(record.Name, int(bytecode.FirstType)+i)
	}
	for _, record := range records {
		if id, ok := saved.take(record.String()); ok {
			t.links[typeLink(record)] = id
		}
	}
	t.noteLinked(records)
}

func (t *tip) noteLinked(records []*types.Type) {
	for _, record := range records {
		if id, ok := t.linkedRecord(record); ok {
			t.sources[id] = record
		}
	}
}

// linkGlobals returns the numbers of those that it could link.
func (t *tip) linkGlobals(first *bytecode.Unit, vars []*tree.Var) map[int64]bool {
	saved, linked := queue{}, map[int64]bool{}
	for g, global := range first.Globals {
		saved.add(global.Name, g)
	}
	for _, v := range vars {
		if number, ok := saved.take(v.Name); ok {
			t.links[v.Home] = number
			_, linked[number] = t.linkedGlobal(v)
		}
	}
	return linked
}

// linkFuncs spares a state that is given one of the program's functions from needing a second copy of it.
func (t *tip) linkFuncs(first, compiled *bytecode.Unit, funcs []*tree.Func) {
	saved, again := funcsByName(first), funcsByName(compiled)
	for name, numbers := range again {
		if len(numbers) != 1 || len(saved[name]) != 1 {
			continue
		}
		f, old := funcs[numbers[0]], first.Funcs[saved[name][0]]
		params := make([]*types.Type, len(f.Params))
		for i, p := range f.Params {
			params[i] = p.Type
		}
		if old.Captures+len(captures(f)) == 0 && t.fits(t.checker.Types().Func(params, f.Result), old.Type, map[*types.Type]bool{}) {
			t.funcs.numbers[f] = saved[name][0]
		}
	}
}

func funcsByName(u *bytecode.Unit) queue {
	funcs := queue{}
	for id, f := range u.Funcs {
		funcs.add(f.File+"\x00"+f.Name, id)
	}
	return funcs
}

// guessRecords finds the library's records by their names, which may hold those of the program's own.
func (t *tip) guessRecords(first *bytecode.Unit) {
	var library, own []*types.Type
	for _, generic := range []bool{false, true} {
		for i, saved := range first.Types {
			if saved.Kind != bytecode.KindRecord || strings.Contains(saved.Name, "[") != generic {
				continue
			}
			id := bytecode.FirstType + bytecode.TypeID(i)
			if record := t.checker.TypeNamed(saved.Name); record != nil {
				library, t.links[typeLink(record)] = append(library, record), int64(id)
			} else {
				own = append(own, t.declareBare(id))
			}
		}
		t.checker.Inherit(own, nil)
	}
	t.noteLinked(library)
	for _, record := range own {
		t.fillBare(record)
	}
}

// typeOf returns an adopted type as the checker knows it.
func (t *tip) typeOf(id bytecode.TypeID) *types.Type {
	saved := t.table.At(id)
	switch {
	case t.sources[id] != nil:
		return t.sources[id]
	case saved.Kind == bytecode.KindRecord:
		record := t.declareBare(id)
		t.fillBare(record)
		return record
	}
	var elems []*types.Type
	for _, elem := range saved.Elems {
		elems = append(elems, t.typeOf(elem))
	}
	for kind, compiled := range kinds {
		if compiled == saved.Kind {
			return t.checker.Types().Make(kind, elems...)
		}
	}
	return types.Invalid
}

// declareBare makes a record that has no declaration, and as yet no fields.
func (t *tip) declareBare(id bytecode.TypeID) *types.Type {
	saved := t.table.At(id)
	record := t.checker.Types().Declare(types.KindRecord, saved.Name)
	record.Home = fmt.Sprintf("saved:%d", id)
	t.sources[id], t.typeIDs[record] = record, id
	return record
}

func (t *tip) fillBare(record *types.Type) {
	saved := t.table.At(t.typeIDs[record])
	for i, name := range saved.Fields {
		record.Fields = append(record.Fields, types.Field{Name: name, Type: t.typeOf(saved.Elems[i]), Default: saved.Default(i)})
	}
}

func (t *tip) bareGlobals(first *bytecode.Unit, linked map[int64]bool) (vars []*tree.Var) {
	for g, global := range first.Globals {
		if !linked[int64(g)] {
			v := &tree.Var{Name: global.Name, Type: t.typeOf(global.Type), Global: true}
			vars, t.globals.numbers[v] = append(vars, v), int64(g)
		}
	}
	return vars
}

func (t *tip) bareFuncs(first *bytecode.Unit) (vars []*tree.Var) {
	for id, saved := range first.Funcs {
		if saved.Library || saved.Captures > 0 {
			continue
		}
		signature := t.typeOf(saved.Type)
		f := &tree.Func{Name: saved.Name, File: entryFile(0, ""), Result: signature.Result(), Body: &tree.Block{Head: tree.Head{Type: types.Void}}}
		for _, param := range signature.Params() {
			f.Params = append(f.Params, &tree.Var{Type: param})
		}
		vars, t.funcs.numbers[f] = append(vars, &tree.Var{Name: f.Name, Type: signature, Func: f, Static: true}), int64(id)
	}
	return vars
}
