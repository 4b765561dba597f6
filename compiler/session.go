package compiler

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang"
	"github.com/godwit-vm/godwit/lang/source"
)

// An Entry is the source of one unit of a [Session].
type Entry struct {
	Text string `json:"text"`
	// Path is that of the file that Text came from, if it did.
	Path string `json:"path,omitzero"`
	// Files holds, by path, what it was the first to import.
	Files map[string][]byte `json:"files,omitzero"`
	// Withdrawn names the variables that it declared, but never set.
	Withdrawn []string `json:"withdrawn,omitzero"`
	// Links number the globals and record types that its unit adds, by where they were declared.
	Links map[string]int64 `json:"links,omitempty"`
}

// A Session compiles a program that grows. Each entry becomes a unit that
// extends those before it, and that prints the value of its last expression.
//
// A function or variable that is declared again with the same type replaces the
// old one for all its users. With another type it only hides the old one.
type Session struct {
	opts    Options
	entries []Entry
	units   []*bytecode.Unit
	tip     *tip // nil after a mistake

	// These are for one that stands inside a program: see OpenSession.
	saved  *Saved
	foci   []focus
	unions Unions
}

// A tip is the checker and the tables as some entries have left them. A mistake
// spoils it in too many places to mend, so it is made again from the entries and their units.
type tip struct {
	checker *lang.Session
	*unit
	read func(path string) ([]byte, error)
	vars []tree.EntryVar // of the last entry

	adopted []bytecode.Global
	// undefined are for the next entry to put in their slots, which no unit has.
	undefined []*tree.Func

	sources map[bytecode.TypeID]*types.Type // the basic types and records of a saved program
	locals  map[*tree.Var]bytecode.Reg      // of the call in focus
	unions  Unions
}

// NewSession returns a session that has compiled entries, which may be none.
func NewSession(entries []Entry, opts Options) (*Session, error) {
	base, err := (&tip{unit: newUnit()}).base()
	if err != nil {
		return nil, err
	}
	s, err := RestoreSession(nil, []*bytecode.Unit{base}, opts)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		s.tip.read = entry.read
		if err := s.compile(s.tip, &entry); err != nil {
			return nil, err
		}
		s.tip.withdraw(entry)
	}
	return s, nil
}

// RestoreSession returns the session that had these entries and units, which may
// come from an earlier release. The units stay as they are, and must have been verified.
func RestoreSession(entries []Entry, units []*bytecode.Unit, opts Options) (s *Session, err error) {
	if len(units) != len(entries)+1 {
		return nil, errors.New("its source does not match its code")
	}
	if opts.ReadFile == nil {
		opts.ReadFile = source.ReadFile
	}
	s = &Session{opts: opts, entries: slices.Clone(entries), units: slices.Clone(units)}
	if s.tip, err = s.replay(); err != nil {
		return nil, err
	}
	return s, nil
}

func (e Entry) read(path string) ([]byte, error) {
	if data, ok := e.Files[path]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

// Entries returns the source of all that has been added.
func (s *Session) Entries() []Entry { return slices.Clone(s.entries) }

// Units returns a first unit that holds [Rest], or else those of a saved program, and then one for each entry.
func (s *Session) Units() []*bytecode.Unit { return slices.Clip(s.units) }

// Add compiles the next entry, whose path may be empty. If that has mistakes,
// the error is
// [lang.Diagnostics] and the session stays as it was.
func (s *Session) Add(text, path string) error {
	t, err := s.takeTip()
	if err != nil {
		return err
	}
	entry := Entry{Text: text, Path: path}
	t.read = func(path string) ([]byte, error) {
		data, err := s.opts.ReadFile(path)
		if entry.Files == nil {
			entry.Files = map[string][]byte{}
		}
		entry.Files[path] = data
		return data, err
	}
	return s.compile(t, &entry)
}

func (s *Session) compile(t *tip, from *Entry) error {
	entry, err := t.check(len(s.entries), *from)
	if err != nil {
		return err
	}
	if err := t.checker.CheckTasks(); err != nil {
		return err
	}
	t.declare(entry)
	t.defines, t.undefined = map[*tree.Func][]*tree.Func{entry.Main: append(t.undefined, entry.Defined...)}, nil
	unit, err := t.assemble(entry.Main)
	if err != nil {
		return err
	}
	from.Links = t.linksOf(unit)
	s.tip, s.entries, s.units = t, append(s.entries, *from), append(s.units, unit)
	return nil
}

// Withdraw takes back the variables of the last entry that have no value, as
// after an error. Their names then mean what they did before.
// It must come straight after Add.
func (s *Session) Withdraw(isSet func(global int) bool) {
	last := &s.entries[len(s.entries)-1]
	for _, v := range s.tip.vars {
		if !isSet(int(s.tip.globals.of(v.Var))) {
			s.tip.checker.Withdraw(v.Var.Name)
			last.Withdrawn = append(last.Withdrawn, v.Var.Name)
		}
	}
}

// TypeOf spells the type of an expression, without adding it.
func (s *Session) TypeOf(expression string) (string, error) {
	t, err := s.takeTip()
	if err != nil {
		return "", err
	}
	t.read = s.opts.ReadFile
	entry, err := t.checker.Check(entryFile(len(s.entries), expression))
	switch {
	case err != nil:
		return "", err
	case entry.Value == nil:
		return "", errors.New("that gives no value, so it has no type")
	}
	return entry.Value.String(), nil
}

// Index says what the names in some text would stand for in the next entry,
// and what could stand at the cursor. See [lang.Index].
func (s *Session) Index(text string, cursor int) (*symbol.Index, error) {
	t, err := s.takeTip()
	if err != nil {
		return nil, err
	}
	t.read = s.opts.ReadFile
	return t.checker.Index(entryFile(len(s.entries), text), cursor), nil
}

func (s *Session) takeTip() (t *tip, err error) {
	if t, s.tip = s.tip, nil; t == nil {
		t, err = s.replay()
	}
	return t, err
}

// replay checks the entries again, and links what they declare to their units.
func (s *Session) replay() (t *tip, err error) {
	t = &tip{unit: newUnit()}
	t.checker, err = lang.NewSession(lang.Options{Library: s.opts.Library, ReadFile: func(path string) ([]byte, error) { return t.read(path) }})
	if err != nil {
		return nil, err
	}
	t.adopt(s.units, s.entries)
	if s.saved != nil {
		if err := t.open(s.saved); err != nil {
			return nil, err
		}
	}
	for i, from := range s.entries {
		s.refocus(t, i)
		t.read = from.read
		entry, err := t.check(i, from)
		if err == nil {
			err = t.relink(entry)
		}
		if err != nil {
			return nil, err
		}
		t.withdraw(from)
	}
	s.refocus(t, len(s.entries))
	return t, nil
}

func (t *tip) withdraw(entry Entry) {
	for _, name := range entry.Withdrawn {
		t.checker.Withdraw(name)
	}
}

// Rest names a session's first function, and the Go function that is all it
// calls. It takes an int, and is where a task can wait between entries.
const Rest = "<rest>"

// base makes the unit that stands before those of the entries.
func (t *tip) base() (*bytecode.Unit, error) {
	file, nothing := entryFile(0, ""), tree.Head{Type: types.Void}
	after := &tree.Var{Name: "entry", Type: types.Int}
	wait := &tree.CallGo{Head: nothing, Name: Rest, Args: []tree.Node{&tree.Ref{Head: tree.Head{Type: types.Int}, Var: after}}}
	t.funcs.of(&tree.Func{Name: Rest, File: file, Params: []*tree.Var{after}, Result: types.Void, Body: wait})
	return t.assemble(&tree.Func{Name: Idle, File: file, Result: types.Void, Body: &tree.Block{Head: nothing}})
}

func entryFile(index int, text string) *source.File {
	name := fmt.Sprintf("<entry %d>", index)
	return source.NewFile(name, name, []byte(text))
}

func (t *tip) check(index int, from Entry) (*tree.Entry, error) {
	file := entryFile(index, from.Text)
	if from.Path != "" {
		file.Path, file.Name = from.Path, filepath.Base(from.Path)
	}
	return t.checker.Check(file)
}

func (t *tip) declare(entry *tree.Entry) {
	for _, v := range entry.Vars {
		if v.Replaces == nil {
			t.globals.of(v.Var)
		} else {
			t.globals.numbers[v.Var] = t.globals.of(v.Replaces)
		}
	}
	t.vars = entry.Vars
}

// fillSlots passes no safe point, so nothing can stop an entry half way through it.
func (e *emitter) fillSlots(funcs []*tree.Func) {
	for _, f := range funcs {
		mark := e.mark()
		e.emit(bytecode.GlobalSet, e.globals.of(f.Slot), e.closure(f, e.typeID(f.Slot.Type), anywhere))
		e.release(mark)
	}
}

func (e *emitter) callSlot(x *tree.Call, dst reg) reg {
	latest := &tree.Ref{Head: tree.Head{Type: x.Func.Slot.Type, Line: x.Line}, Var: x.Func.Slot}
	return e.apply(&x.Head, bytecode.CallClosure, dst, 0, append([]tree.Node{latest}, x.Args...), false)
}
