package check

import (
	"maps"
	"path/filepath"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

// This file lets a session stand inside a program that has already run.

// Open checks the program whose main file is at path, and lets entries see its names, private ones too.
// It must come before the first entry.
func (s *Session) Open(path string) (*tree.Program, error) {
	c := s.c
	data, err := c.readFile(path)
	if err != nil {
		return nil, err
	}
	main := c.checkProgram(source.NewFile(path, filepath.Base(path), data), false)
	if c.failures > 0 {
		return nil, c.mistakes()
	}
	for _, m := range c.modules {
		for _, e := range m.scope.names {
			s.homes[e] = m.file
			if e.variable != nil {
				e.variable.inherited = true
			}
		}
	}
	maps.Copy(s.module.imports, main.imports)
	s.visible = &scope{parent: s.visible, names: maps.Clone(main.scope.names)}
	s.module.isInside, c.spawns = true, false
	program := c.program
	return &program, nil
}

// Types returns the table that all of the session's types are from.
func (s *Session) Types() *types.Table { return &s.c.types }

// TypeNamed returns the type that some text spells in the next entry, or nil.
func (s *Session) TypeNamed(text string) (t *types.Type) {
	c, file := s.c, source.NewFile("<type>", "<type>", []byte("let x: "+text+" = 0"))
	parsed, mistakes := syntax.Parse(file)
	if mistakes != nil || len(parsed.Stmts) != 1 {
		return nil
	}
	c.within(env{file: file, module: s.module, scope: s.visible}, func() {
		t = c.resolveType(parsed.Stmts[0].(*syntax.Let).Type)
		c.drain()
	})
	if c.failures > 0 {
		t = nil
	}
	c.failures, c.errors = 0, nil
	return t
}

// Inherit lets entries name records and variables that no source declares.
func (s *Session) Inherit(records []*types.Type, vars []*tree.Var) {
	s.visible = &scope{parent: s.visible, names: map[string]*entity{}}
	for _, t := range records {
		s.visible.names[t.Name] = &entity{typ: t}
	}
	s.inherit(vars)
}

func (s *Session) inherit(vars []*tree.Var) {
	nowhere := source.NewFile("<saved>", "<saved>", nil)
	for _, v := range vars {
		e := &entity{variable: &variable{Var: v, constant: v.Static, inherited: true}}
		s.visible.names[v.Name], s.homes[e] = e, nowhere
	}
}

// Focus lets entries see the variables of a call, and the names of the file that its function
// is in, in place of those that it was last given.
func (s *Session) Focus(file string, vars []*tree.Var) {
	clear(s.focus)
	s.focus = map[string]*entity{}
	s.visible = &scope{parent: s.visible, names: s.focus}
	for _, m := range s.c.modules {
		if m.prefix != "" && m.file.Name == file {
			maps.Copy(s.focus, m.scope.names)
		}
	}
	s.inherit(vars)
}

// Expression checks a file that holds one, and returns a function that gives its value, if it has any.
// A condition must be a bool. The session cannot be used afterwards.
func (s *Session) Expression(file *source.File, isCondition bool) (*tree.Func, error) {
	c, m := s.c, s.module
	parsed, mistakes := c.parse(file)
	if mistakes != nil {
		return nil, mistakes
	}
	c.functions, c.nested = nil, nil
	m.file, m.scope = file, &scope{parent: s.visible}
	m.frame = &frame{topLevel: true, Func: &tree.Func{Name: file.Name, File: file, Result: types.Void}}
	c.within(m.place(), func() {
		c.clock = notYet
		c.giveValue(parsed.Stmts, isCondition)
	})
	c.checkBodies()
	c.findStaticFunctions()
	if c.failures > 0 {
		return nil, c.mistakes()
	}
	return m.frame.Func, nil
}

// giveValue makes an expression the body of the current function.
func (c *checker) giveValue(stmts []syntax.Stmt, isCondition bool) {
	var stmt *syntax.ExprStmt
	if len(stmts) == 1 {
		stmt, _ = stmts[0].(*syntax.ExprStmt)
	}
	whole := syntax.Span{End: len(c.file.Text)}
	var value tree.Node
	switch {
	case stmt == nil:
		c.fail(whole, "only an expression can stand here", "to compare, write `==`; to change a variable, save the state and open it with `godwit repl`")
		return
	case isCondition:
		value = c.condition(stmt.X)
	default:
		value = c.expr(stmt.X, nil)
	}
	if len(c.fn.returns) > 0 {
		c.fail(whole, "an expression cannot `return` here", "write the value by itself")
	}
	if t := typeOf(value); t == types.Void || t == types.Never {
		c.fn.Body = value
		return
	}
	value = c.printable(value, stmt.X)
	c.fn.Result, c.fn.Body = typeOf(value), &tree.Return{Head: c.head(whole, types.Never), Value: value}
}
