package check

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

// Session checks a program that comes in entries. Each sees the names of those
// before it, and may declare them again.
type Session struct {
	c        *checker
	module   *module
	visible  *scope // the last entry's names, within those of the earlier ones
	checked  []*tree.Entry
	families []*family
	familyOf map[*function]*family
	// withdrawn holds variables whose declarations failed. The functions that
	// read one work once it is declared again.
	withdrawn map[string]*tree.Var
	homes     map[*entity]*source.File // of every top-level name, for an index
	focus     map[string]*entity       // the names that Focus has last put in a scope
}

// family is a function and its later definitions with the same signature.
type family struct {
	home    string               // of the first
	members []*function          // the latest is last
	slots   map[string]*tree.Var // by type arguments
	inSlot  map[string]*instance
}

// NewSession returns a session with no entries.
func NewSession(readFile func(string) ([]byte, error), libraryFiles fs.FS) (*Session, error) {
	c, err := newChecker(readFile, libraryFiles)
	if err != nil {
		return nil, err
	}
	return &Session{
		c: c, visible: &scope{}, familyOf: map[*function]*family{}, withdrawn: map[string]*tree.Var{},
		homes:  map[*entity]*source.File{},
		module: &module{isSession: true, imports: map[*syntax.Import]*module{}, lets: map[*syntax.Let]*globalLet{}},
	}, nil
}

// Check checks the next entry. After a mistake, the session cannot be used.
func (s *Session) Check(file *source.File) (*tree.Entry, error) {
	c := s.c
	var entry *tree.Entry
	// An entry is no module that another could import, even if it came from a file.
	key := filepath.Clean(file.Path)
	imported := c.modules[key]
	loaded := c.load(file, "")
	if c.modules[key] = imported; imported == nil {
		delete(c.modules, key)
	}
	if c.failures == 0 {
		entry = s.check(loaded)
	}
	if c.failures > 0 {
		return nil, c.mistakes()
	}
	return entry, nil
}

// Index is like the package's Index, for a next entry. The session cannot be used afterwards.
func (s *Session) Index(file *source.File, cursor int) *symbol.Index {
	c := s.c
	c.notes = &indexer{main: file, cursor: cursor, homes: s.homes, uses: map[nameAt]describer{}}
	loaded := c.load(file, "")
	dropBadImports(loaded, map[*module]bool{})
	s.check(loaded)
	return c.notes.finish()
}

func (s *Session) check(loaded *module) *tree.Entry {
	c, m := s.c, s.module
	c.functions, c.nested, c.program.Params = nil, nil, nil
	m.file, m.syntax, m.shown, m.shownType = loaded.file, loaded.syntax, nil, nil
	maps.Copy(m.imports, loaded.imports)
	if stmts := m.syntax.Stmts; len(stmts) > 0 {
		if last, ok := stmts[len(stmts)-1].(*syntax.ExprStmt); ok {
			m.shown = last
		}
	}
	formerMethods := s.dropMethodsDefinedAgain()
	c.declareNames(m, &scope{parent: s.visible})
	s.joinFamilies(formerMethods)
	main := c.topLevel(m)
	c.checkBodies()
	entry := &tree.Entry{Main: main, Value: m.shownType}
	c.within(m.place(), func() {
		s.refuseWhatNeedsAFile()
		entry.Defined = s.fillSlots()
	})
	c.findStaticFunctions()
	entry.Vars = s.publish()
	s.checked = append(s.checked, entry)
	m.entries++
	return entry
}

// show prints the value of an entry's last expression, if it has one.
func (c *checker) show(x syntax.Expr) tree.Node {
	value := c.expr(x, nil)
	t := typeOf(value)
	if t == types.Void || t == types.Never || t == types.Invalid {
		return value
	}
	c.module.shownType = t
	return c.callLibrary(x, "_print", c.concat(x, c.callLibrary(x, "_literal", c.printable(value, x)), c.str(x, "\n")))
}

func (s *Session) refuseWhatNeedsAFile() {
	c := s.c
	for _, r := range c.fn.returns[:len(c.fn.returns)-1] { // the last is the entry's own end
		c.fail(r.at, "an entry cannot `return`", "write the value by itself to see it, or :quit to leave")
	}
	for _, p := range c.program.Params {
		if p.Default == "" {
			c.fail(s.module.syntax.Stmts[0], "nothing can give the param `"+p.Var.Name+"` its value here", "give it a default")
		}
	}
}

func (s *Session) earlier(name string) (e *entity) {
	for at := s.visible; at != nil && e == nil; at = at.parent {
		e = at.names[name]
	}
	return e
}

func (s *Session) dropMethodsDefinedAgain() map[*syntax.Func]*function {
	stmts, former := s.module.syntax.Stmts, map[*syntax.Func]*function{}
	for _, stmt := range stmts {
		decl, ok := stmt.(*syntax.Func)
		if !ok || decl.Owner == nil || slices.ContainsFunc(stmts, func(other syntax.Stmt) bool {
			r, ok := other.(*syntax.Record)
			return ok && r.Name.Text == decl.Owner.Text
		}) {
			continue
		}
		if owner := s.earlier(decl.Owner.Text); owner != nil && owner.record != nil {
			former[decl] = owner.record.methods[decl.Name.Text]
			delete(owner.record.methods, decl.Name.Text)
		}
	}
	return former
}

func (s *Session) joinFamilies(formerMethods map[*syntax.Func]*function) {
	for _, f := range s.c.functions {
		if f.decl == nil || f.home.module != s.module {
			continue
		}
		former := formerMethods[f.decl]
		if e := s.earlier(f.name); e != nil && e.functions != nil {
			former = e.functions[0]
		}
		kin := s.familyOf[former]
		if kin == nil || !s.c.sameSignature(f, former) {
			kin = &family{slots: map[string]*tree.Var{}, inSlot: map[string]*instance{}}
			if kin.home = s.module.home(f.name); f.decl.Owner != nil {
				kin.home = s.module.home(f.decl.Owner.Text + "." + f.name)
			}
			s.families = append(s.families, kin)
		}
		kin.members, s.familyOf[f] = append(kin.members, f), kin
	}
}

func (c *checker) sameSignature(f, g *function) (same bool) {
	own, other := c.signatureOf(f), c.signatureOf(g)
	if len(own.placeholders) != len(other.placeholders) {
		return false
	}
	c.within(f.home, func() {
		bound := bind(own.placeholders, other.placeholders)
		same = slices.Equal(c.substituteAll(f.nameAt, own.params, bound), other.params) && c.substitute(f.nameAt, own.result, bound) == other.result
	})
	return same
}

// fillSlots gives a slot to each instance of the session's functions, and
// returns the definitions that are not in theirs yet. The latest definition of
// a generic is checked for every type that an earlier one is used with, which
// may lead to more instances.
func (s *Session) fillSlots() (defined []*tree.Func) {
	c := s.c
	c.clock = notYet
	for before := -1; before < len(defined) && c.failures == 0; {
		before = len(defined)
		for _, kin := range s.families {
			latest := kin.members[len(kin.members)-1]
			if plain := kin.inSlot[""]; plain != nil && plain.of == latest {
				continue // It has no other instance.
			}
			for _, f := range kin.members {
				for _, key := range sortedKeys(f.instances) {
					inst := f.instances[key]
					if inst == nil || inst.code == nil || slices.Contains(inst.args, types.Invalid) {
						continue
					}
					if kin.slots[key] == nil {
						kin.slots[key] = &tree.Var{Name: inst.code.Name, Type: c.funcType(inst.code), Global: true, Home: types.Identify(kin.home, inst.args)}
					}
					var current *instance
					c.within(latest.home, func() { current = c.instanceOf(latest.nameAt, latest, inst.args) })
					if inst.code.Slot = kin.slots[key]; current != nil && kin.inSlot[key] != current {
						c.need(current)
						kin.inSlot[key], current.code.Slot = current, kin.slots[key]
						defined = append(defined, current.code)
					}
				}
			}
		}
		c.drain()
	}
	return defined
}

// publish lets later entries see this one's names, and returns its variables.
func (s *Session) publish() (vars []tree.EntryVar) {
	names := s.module.scope.names
	for _, m := range append(slices.Collect(maps.Values(s.module.imports)), s.module) {
		for _, e := range m.scope.names {
			s.homes[e] = m.file
		}
	}
	for _, name := range sortedKeys(names) {
		v := names[name].variable
		if v == nil || v.Var == nil {
			continue
		}
		v.let = nil // no later code is ahead of it
		declared := tree.EntryVar{Var: v.Var}
		if e := s.earlier(name); e != nil && e.variable != nil && e.variable.Type == v.Type && !e.variable.inherited {
			declared.Replaces = e.variable.Var
		} else if failed := s.withdrawn[name]; failed != nil && failed.Type == v.Type {
			declared.Replaces = failed
			delete(s.withdrawn, name)
		}
		vars = append(vars, declared)
	}
	s.visible = &scope{parent: s.visible, names: maps.Clone(names)}
	return vars
}

// Withdraw takes back a variable of the last entry, so that its name means what it did before.
func (s *Session) Withdraw(name string) {
	if e := s.visible.names[name]; e != nil && e.variable != nil {
		s.withdrawn[name] = e.variable.Var
		delete(s.visible.names, name)
	}
}
