package check

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

const (
	maxModules  = 10_000 // a link to its own folder gives a file endless paths
	maxOnDemand = 100
)

// module is one file of the program.
type module struct {
	file    *source.File
	syntax  *syntax.File
	prefix  string // goes before its names in compiled code; empty in the main file
	imports map[*syntax.Import]*module
	lets    map[*syntax.Let]*globalLet
	scope   *scope
	frame   *frame // of its top level
	loading bool

	// These are for the module of a session, which each entry takes over in turn.
	shown     syntax.Stmt // the expression whose value is printed
	shownType *types.Type
	isSession bool
	isInside  bool // a program, whose private names it may use
	entries   int  // how many have been checked before this one
}

// home says where a top-level name was declared. The library's module is nil.
func (m *module) home(name string) string {
	switch {
	case m == nil:
		return "library:" + name
	case m.isSession:
		return strconv.Itoa(m.entries) + ":" + name
	}
	return strconv.Quote(filepath.ToSlash(m.file.Path)) + ":" + name
}

// globalLet is a declaration of top-level variables.
type globalLet struct {
	decl    *syntax.Let
	module  *module
	vars    map[*syntax.Name]*variable
	started bool
	code    []tree.Node
	setAt   int // see env.clock
}

func (m *module) place() env { return env{file: m.file, module: m, scope: m.scope, fn: m.frame} }

// load parses a file and all that it imports.
func (c *checker) load(file *source.File, prefix string) *module {
	parsed, found := c.parse(file)
	c.report(found)
	m := &module{file: file, syntax: parsed, prefix: prefix, loading: true,
		imports: map[*syntax.Import]*module{}, lets: map[*syntax.Let]*globalLet{}}
	c.modules[filepath.Clean(file.Path)] = m
	c.within(m.place(), func() {
		for _, stmt := range parsed.Stmts {
			if imp, ok := stmt.(*syntax.Import); ok && found == nil {
				m.imports[imp] = c.loadImport(imp)
			}
		}
	})
	m.loading = false
	return m
}

func stem(file string) string { return strings.TrimSuffix(path.Base(file), ".gw") }

func (c *checker) loadImport(imp *syntax.Import) *module {
	target := imp.Path.Value
	where, name := filepath.Join(filepath.Dir(c.file.Path), filepath.FromSlash(target)), path.Join(path.Dir(c.file.Name), target)
	if filepath.IsAbs(target) {
		where, name = filepath.Clean(target), filepath.ToSlash(target)
	}
	if m := c.modules[where]; m != nil {
		if m.loading {
			c.fail(imp.Path, "these files import each other in a circle", "move what they share into a file that imports neither")
		}
		return m
	}
	if len(c.modules) >= maxModules {
		c.fail(imp.Path, fmt.Sprintf("a program may have at most %d files", maxModules), "look for a link that leads back to its own folder")
		return nil
	}
	data, err := c.readFile(where)
	if err == nil {
		return c.load(source.NewFile(where, name, data), stem(name)+".")
	}
	hint := "the path is relative to this file's folder"
	switch {
	case c.library.namespaces[target] || slices.Contains(absentModules, target):
		hint = fmt.Sprintf("`%s` needs no import: remove this line", target)
	case !strings.HasSuffix(target, ".gw"):
		hint = `give the whole name of the file, as in import "./grid.gw"`
	}
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("there is no such file")
	}
	c.fail(imp.Path, fmt.Sprintf("cannot import %s: %v", name, err), hint)
	return nil
}

// declareModule enters the top-level names of a file, and of those that it imports.
func (c *checker) declareModule(m *module) {
	if m.scope == nil {
		c.declareNames(m, &scope{})
	}
}

// declaredBy returns the code of a file's plain top-level functions.
func (c *checker) declaredBy(m *module) (declared []*tree.Func) {
	for _, f := range c.functions {
		if inst := f.instances[""]; f.home.module == m && f.group == nil && f.owner == nil && inst != nil && inst.code != nil {
			declared = append(declared, inst.code)
		}
	}
	return declared
}

func (c *checker) declareNames(m *module, into *scope) {
	m.scope = into
	m.frame = &frame{topLevel: true, Func: &tree.Func{Name: "<top level>", File: m.file, Result: types.Void}}
	c.within(m.place(), func() {
		var methods []*syntax.Func
		for _, stmt := range m.syntax.Stmts {
			switch stmt := stmt.(type) {
			case *syntax.Import:
				c.declareImport(stmt, m.imports[stmt])
			case *syntax.Record:
				c.declare(stmt.Name, &entity{record: c.newRecord(stmt)})
			case *syntax.Let:
				c.declareGlobals(stmt)
			case *syntax.Func:
				if stmt.Owner != nil {
					methods = append(methods, stmt)
				} else {
					c.declare(stmt.Name, &entity{functions: []*function{c.newFunction(stmt, nil)}})
				}
			}
		}
		for _, method := range methods {
			c.declareMethod(method)
		}
	})
}

func (c *checker) declareImport(imp *syntax.Import, imported *module) {
	c.declareModule(imported)
	name := imp.As
	if name == nil {
		name = syntax.NewName(imp.Path.Span, stem(imported.file.Name))
	}
	if !syntax.IsName(name.Text) {
		c.fail(name, fmt.Sprintf("`%s` cannot be the name of an import", name.Text), "give it one by adding `as name`")
	} else if old := c.scope.names[name.Text]; old == nil || old.module != imported {
		c.declare(name, &entity{module: imported})
	}
}

func (c *checker) declareGlobals(decl *syntax.Let) {
	let := &globalLet{decl: decl, module: c.module, vars: map[*syntax.Name]*variable{}, setAt: notYet}
	c.module.lets[decl] = let
	var visit func(*syntax.Pattern)
	visit = func(p *syntax.Pattern) {
		if p.Name != nil {
			let.vars[p.Name] = &variable{let: let, constant: decl.Keyword == "const"}
			c.declare(p.Name, &entity{variable: let.vars[p.Name]})
		}
		for _, item := range p.Items {
			visit(item)
		}
	}
	visit(decl.Pattern)
}

// topLevel checks a file's statements, in the order in which they will run.
func (c *checker) topLevel(m *module) *tree.Func {
	c.within(m.place(), func() {
		var body []tree.Node
		for _, stmt := range m.syntax.Stmts {
			c.statements++
			c.clock = c.statements
			first := len(body)
			switch stmt := stmt.(type) {
			case *syntax.Func, *syntax.Record:
			case *syntax.Import:
				if imported := m.imports[stmt]; imported.frame.Body == nil {
					body = append(body, &tree.Call{Head: c.head(stmt, types.Void), Func: c.topLevel(imported)})
				}
			case *syntax.Let:
				let := m.lets[stmt]
				c.checkGlobal(let)
				let.setAt = c.clock
				body = append(body, c.block(stmt, let.code...))
			default:
				if stmt == m.shown {
					body = append(body, c.show(stmt.(*syntax.ExprStmt).X))
					break
				}
				body = append(body, c.stmt(stmt)...)
			}
			c.noteStatement(stmt, body[first:]...)
		}
		c.endTopLevel(body)
	})
	return m.frame.Func
}

// endTopLevel gives a program that can return a value the result type any, with nil where it returns none.
func (c *checker) endTopLevel(body []tree.Node) {
	end := syntax.Span{Start: max(0, len(c.file.Text)-1), End: len(c.file.Text)}
	body = append(body, c.noteStatement(syntax.Span{Start: end.End, End: end.End}, c.returnStmt(end, nil))...)
	if slices.ContainsFunc(c.fn.returns, func(r pendingReturn) bool { return r.node.Value != nil }) {
		c.fn.Result = types.Any
		for _, r := range c.fn.returns {
			if r.node.Value == nil {
				r.node.Value = &tree.Const{Head: c.head(r.at, types.Any)}
			}
			r.node.Value = c.convert(r.node.Value, types.Any, r.at)
		}
	}
	c.fn.Body = c.block(syntax.Span{}, body...)
}

// checkGlobal checks a top-level declaration: in its turn, or earlier if a lambda needs its type.
func (c *checker) checkGlobal(let *globalLet) {
	if let.started || c.onDemand > maxOnDemand {
		return
	}
	let.started = true
	c.onDemand++
	place := let.module.place()
	place.clock = c.clock
	around := place.fn.loop
	place.fn.loop = nil
	defer func() { place.fn.loop = around }()
	c.within(place, func() {
		define := func(name *syntax.Name, t *types.Type) *variable {
			v := let.vars[name]
			if v.Var == nil {
				v.Var = &tree.Var{Name: c.module.prefix + name.Text, Type: t, Global: name.Text != "_", Home: c.module.home(name.Text)}
			}
			return v
		}
		name := let.decl.Pattern.Name
		if t := c.announcedType(let.decl); t != nil && name != nil {
			define(name, t)
		}
		if let.decl.Keyword == "param" {
			let.code = c.param(let.decl, define)
		} else {
			let.code = c.let(let.decl, define)
		}
		if v := let.vars[name]; v != nil && c.module.isSession {
			v.literal = nil // a later entry may declare the constant again
		}
	})
	c.onDemand--
}

// announcedType returns a variable's type if that is written out, so that its own value can refer to it.
func (c *checker) announcedType(decl *syntax.Let) *types.Type {
	if decl.Type != nil {
		return c.resolveType(decl.Type)
	}
	lambda, ok := decl.Value.(*syntax.Lambda)
	if !ok || lambda.Result == nil {
		return nil
	}
	params := make([]*types.Type, len(lambda.Params))
	for i, p := range lambda.Params {
		if p.Type == nil {
			return nil
		}
		params[i] = c.resolveType(p.Type)
	}
	return c.types.Func(params, c.resolveType(lambda.Result))
}

func (c *checker) param(decl *syntax.Let, define definer) []tree.Node {
	name := decl.Pattern.Name
	param := tree.Param{Doc: c.commentOn(decl)}
	var code []tree.Node
	if decl.Value != nil {
		param.Default = c.file.Slice(decl.Value.Where())
		code = c.let(decl, define)
	}
	param.Var = define(name, types.Invalid).Var
	param.Var.Name, param.Var.Global = name.Text, true
	if t := param.Var.Type; !t.IsScalar() && t != types.Str && t != types.Invalid {
		c.fail(name, fmt.Sprintf("a param cannot be %s", a(t)), "a param is an int, float, bool or str; take a str, and split or parse it")
	}
	if len(c.modules) > 1 {
		if slices.ContainsFunc(c.program.Params, func(p tree.Param) bool { return p.Var.Name == name.Text }) {
			c.fail(name, fmt.Sprintf("another file has a param `%s` too", name.Text), "rename one of them")
		}
	}
	c.program.Params = append(c.program.Params, param)
	if code == nil {
		return nil
	}
	unset := c.not(decl, &tree.IsSet{Head: c.head(decl, types.Bool), Var: param.Var})
	return []tree.Node{c.when(decl, unset, c.block(decl, code...))}
}

// commentOn returns the comment after a statement on its line, or else the one alone on the line above.
func (c *checker) commentOn(stmt syntax.Node) string {
	span, text := stmt.Where(), c.file.Text
	after, _, _ := strings.Cut(text[span.End:], "\n")
	if comment, ok := strings.CutPrefix(strings.TrimSpace(after), "#"); ok {
		return strings.TrimSpace(comment)
	}
	before := strings.TrimSuffix(text[:span.Start], "\n")
	start := strings.LastIndexByte(before, '\n') + 1
	// A comment that opens the file is about the whole program.
	if comment, ok := strings.CutPrefix(before[start:], "# "); ok && strings.Contains(text[:start], "\n\n") {
		return strings.TrimSpace(comment)
	}
	return ""
}
