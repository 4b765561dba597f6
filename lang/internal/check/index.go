package check

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/summary"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

// indexer gathers what names stand for. The checker calls the note methods as it
// goes, and they do nothing in an ordinary check.
type indexer struct {
	main   *source.File
	cursor int
	homes  map[*entity]*source.File
	// A name is described at the end, when every top-level variable has its type.
	uses    map[nameAt]describer
	choices []describer
}

type nameAt struct {
	file *source.File
	span syntax.Span
}

type describer func() *symbol.Symbol

// Index checks a program as far as its mistakes allow, and returns what its names stand for.
func Index(path string, cursor int, readFile func(string) ([]byte, error), libraryFiles fs.FS) (*symbol.Index, error) {
	c, file, err := openProgram(path, readFile, libraryFiles)
	if err != nil {
		return nil, err
	}
	c.notes = &indexer{main: file, cursor: cursor, homes: map[*entity]*source.File{}, uses: map[nameAt]describer{}}
	main := c.load(file, "")
	dropBadImports(main, map[*module]bool{})
	c.declareModule(main)
	c.topLevel(main)
	c.checkBodies()
	for _, f := range c.functions {
		c.within(f.home, func() { c.noteMembersOf(f) })
	}
	return c.notes.finish(), nil
}

func (c *checker) parse(file *source.File) (*syntax.File, source.Diagnostics) {
	if c.notes != nil {
		return syntax.ParseLoosely(file), nil
	}
	return syntax.Parse(file)
}

// dropBadImports removes those of a missing file, and those that close a circle.
func dropBadImports(m *module, done map[*module]bool) {
	m.loading = true
	m.syntax.Stmts = slices.DeleteFunc(m.syntax.Stmts, func(stmt syntax.Stmt) bool {
		imp, ok := stmt.(*syntax.Import)
		if !ok {
			return false
		}
		imported := m.imports[imp]
		if imported == nil || imported.loading {
			delete(m.imports, imp)
			return true
		}
		if !done[imported] {
			dropBadImports(imported, done)
		}
		return false
	})
	m.loading, done[m] = false, true
}

func (x *indexer) finish() *symbol.Index {
	index := &symbol.Index{Main: x.main}
	for _, at := range slices.SortedFunc(maps.Keys(x.uses), func(a, b nameAt) int {
		return cmp.Or(cmp.Compare(a.file.Path, b.file.Path), cmp.Compare(a.span.Start, b.span.Start))
	}) {
		if s := x.uses[at](); s != nil {
			index.Uses = append(index.Uses, symbol.Use{File: at.file, Span: at.span, Symbol: s})
		}
	}
	type spelling struct {
		name    string
		isLabel bool
	}
	offered := map[spelling]bool{}
	for _, describe := range x.choices {
		if s := describe(); s != nil && !offered[spelling{s.Name, s.Kind == symbol.Argument}] {
			offered[spelling{s.Name, s.Kind == symbol.Argument}] = true
			index.Choices = append(index.Choices, s)
		}
	}
	return index
}

// indexes reports whether name is one to note: it stands in the user's source, and an editor is asking.
func (c *checker) indexes(name *syntax.Name) bool {
	return c.notes != nil && c.module != nil && c.file.Slice(name.Span) == name.Text
}

func (c *checker) atCursor(name *syntax.Name) bool {
	return c.file == c.notes.main && name.End == c.notes.cursor
}

// use notes a name. A generic function is checked several times, and the first counts.
func (c *checker) use(name *syntax.Name, describe describer) {
	if at := (nameAt{c.file, name.Span}); c.notes.uses[at] == nil {
		c.notes.uses[at] = describe
	}
}

// offer adds each of names as a choice, but not another file's private ones.
func (c *checker) offer(names []string, owner *module, describe func(name string) *symbol.Symbol) {
	for _, name := range names {
		if syntax.IsName(name) && (!isPrivate(name) || owner == c.module) {
			c.notes.choices = append(c.notes.choices, func() *symbol.Symbol { return describe(name) })
		}
	}
}

func (c *checker) noteDeclaration(name *syntax.Name, e *entity) {
	if c.notes != nil && c.module != nil {
		c.notes.homes[e] = c.file
		if c.indexes(name) || e.module != nil { // An import's path stands for its name.
			c.use(name, func() *symbol.Symbol { return c.describe(name.Text, e) })
		}
	}
}

// noteMembersOf notes the declarations that enter no scope: a method's name, and a record's fields.
func (c *checker) noteMembersOf(f *function) {
	if f.owner != nil {
		c.use(f.nameAt, func() *symbol.Symbol { return describeFunctions(f) })
		c.use(f.decl.Owner, func() *symbol.Symbol { return summary.Declaration(f.owner.home.file, f.owner.decl) })
	}
	if f.makes != nil {
		for _, field := range f.params {
			c.use(field.Name, func() *symbol.Symbol { return summary.Param(f.home.file, field, symbol.Field) })
		}
	}
}

func (c *checker) noteName(name *syntax.Name, e *entity) {
	if !c.indexes(name) {
		return
	}
	if e != nil {
		c.use(name, func() *symbol.Symbol { return c.describe(name.Text, e) })
	}
	if c.atCursor(name) {
		c.offerVisible(func(e *entity) bool { return !c.isAhead(e, name) })
	}
}

func (c *checker) offerVisible(suits func(*entity) bool) {
	found := map[string]*entity{}
	describe := func(name string) *symbol.Symbol { return c.describe(name, found[name]) }
	add := func(name string, e *entity) {
		if e != nil && found[name] == nil && suits(e) {
			found[name] = e
			c.offer([]string{name}, c.module, describe)
		}
	}
	for s := c.scope; s != nil; s = s.parent {
		for _, name := range sortedKeys(s.names) {
			add(name, c.find(name, suits))
		}
	}
	for _, name := range slices.Concat(c.library.members(""), sortedKeys(c.library.namespaces), sortedKeys(basicTypes)) {
		add(name, c.builtIn(name))
	}
}

func (c *checker) noteType(t *syntax.Type) {
	if !c.indexes(t.Name) {
		return
	}
	if t.Module != nil {
		owner := c.find(t.Module.Text, func(e *entity) bool { return e.module != nil })
		c.noteName(t.Module, owner)
		c.noteQualified(owner, t.Name)
		return
	}
	name := t.Name.Text
	e := c.find(name, isType)
	if e == nil && basicTypes[name] != nil {
		e = &entity{typ: basicTypes[name]}
	}
	if e = cmp.Or(e, c.builtIn(name), c.importedType(name)); e == nil && slices.Contains(lastResorts, name) {
		e = c.fromLibrary(name)
	}
	if e != nil {
		c.use(t.Name, func() *symbol.Symbol { return c.describe(name, e) })
	}
	if c.atCursor(t.Name) {
		c.offer(sortedKeys(basicTypes), nil, func(name string) *symbol.Symbol { return c.describe(name, &entity{typ: basicTypes[name]}) })
		c.offerVisible(func(e *entity) bool { return isType(e) || e.module != nil })
		c.offer(lastResorts, nil, func(name string) *symbol.Symbol {
			if e := c.fromLibrary(name); e != nil {
				return c.describe(name, e)
			}
			return nil
		})
	}
}

// noteQualified notes the name after the dot of a module or a type.
func (c *checker) noteQualified(owner *entity, name *syntax.Name) {
	if owner == nil || !c.indexes(name) {
		return
	}
	switch {
	case owner.module != nil:
		names := owner.module.scope.names
		c.noteOneOf(name, sortedKeys(names), owner.module, func(name string) *symbol.Symbol { return c.describe(name, names[name]) })
	case owner.namespace != "":
		prefix := owner.namespace + "."
		c.noteOneOf(name, c.library.members(prefix), nil, func(name string) *symbol.Symbol { return c.describe(name, c.fromLibrary(prefix+name)) })
	case owner.record != nil:
		methods := owner.record.methods
		c.noteOneOf(name, sortedKeys(methods), owner.record.home.module, func(name string) *symbol.Symbol { return describeFunctions(methods[name]) })
	}
}

// noteMember notes the name after the dot of a value of type t.
func (c *checker) noteMember(t *types.Type, name *syntax.Name) {
	if !c.indexes(name) || t == types.Invalid {
		return
	}
	if t.Kind == types.KindTuple {
		if i, err := strconv.Atoi(name.Text); err == nil && i < len(t.Elems) {
			c.use(name, func() *symbol.Symbol { return plainField(name.Text, t.Elems[i]) })
		}
		return
	}
	var names []string
	var home *module
	for _, field := range c.fields(t) {
		names = append(names, field.Name)
	}
	r := c.records[t.Origin]
	if r != nil {
		home = r.home.module
		names = append(names, slices.DeleteFunc(sortedKeys(r.methods), func(name string) bool { return !r.methods[name].isMethod() })...)
	}
	if owner := c.methodOwner(t); owner != "" {
		names = append(names, c.library.members(owner+"#")...)
	}
	c.noteOneOf(name, names, home, func(name string) *symbol.Symbol {
		switch i := c.fieldIndex(t, name); {
		case i < 0:
			return describeFunctions(c.methods(t, name)...)
		case r != nil:
			return summary.Param(r.home.file, r.decl.Fields[i], symbol.Field)
		default:
			return plainField(name, t.Fields[i].Type)
		}
	})
}

func (c *checker) noteOneOf(name *syntax.Name, members []string, owner *module, describe func(string) *symbol.Symbol) {
	if slices.Contains(members, name.Text) {
		c.use(name, func() *symbol.Symbol { return describe(name.Text) })
	}
	if c.atCursor(name) {
		c.offer(members, owner, describe)
	}
}

// noteArguments notes the names of named arguments, and offers them where an argument starts.
func (c *checker) noteArguments(call *call, forms []*function) {
	if c.notes == nil {
		return
	}
	for _, arg := range call.args {
		bare, _ := arg.expr.(*syntax.Name)
		offered := bare != nil && arg.name == nil && c.indexes(bare) && c.atCursor(bare)
		for _, f := range forms {
			for _, p := range f.params {
				describe := func() *symbol.Symbol { return summary.Param(f.home.file, p, symbol.Argument) }
				if arg.name != nil && arg.name.Text == p.Name.Text && c.indexes(arg.name) {
					c.use(arg.name, describe)
				} else if offered && p.Name.Text != "self" {
					c.notes.choices = append(c.notes.choices, describe)
				}
			}
		}
	}
}

func (c *checker) describe(name string, e *entity) *symbol.Symbol {
	switch {
	case e.record != nil:
		s := summary.Declaration(e.record.home.file, e.record.decl)
		if e.functions != nil {
			s.Merge(describeFunctions(e.functions...))
		}
		return s
	case e.functions != nil:
		return describeFunctions(e.functions...)
	case e.module != nil:
		return &symbol.Symbol{Name: name, Kind: symbol.Module, Forms: []string{"import " + strconv.Quote(e.module.file.Name)}, File: e.module.file}
	case e.namespace != "":
		return &symbol.Symbol{Name: name, Kind: symbol.Module}
	case e.typ != nil:
		return &symbol.Symbol{Name: name, Kind: symbol.Type, Forms: []string{"type " + name}, File: c.notes.homes[e], Span: e.span}
	case c.notes.homes[e] == nil:
		return c.describeLibraryConstant(e)
	}
	v := e.variable
	s := &symbol.Symbol{Name: name, Kind: symbol.Variable, File: c.notes.homes[e], Span: e.span}
	form := "let " + name
	if v.let != nil {
		form, s.Doc = v.let.decl.Keyword+" "+name, summary.Comment(s.File, v.let.decl.Span)
	}
	if v.constant {
		form, s.Kind = "const "+name, symbol.Constant
	}
	if v.Var != nil && v.Type != types.Invalid {
		form += ": " + v.Type.String()
	}
	s.Forms = []string{form}
	return s
}

func (c *checker) describeLibraryConstant(e *entity) *symbol.Symbol {
	for key, known := range c.library.entities {
		if known == e {
			piece := c.library.pieces[key][0]
			if parsed, found := syntax.ParsePart(piece.file, piece.span); found == nil {
				return summary.Declaration(piece.file, parsed.Stmts[0])
			}
		}
	}
	return nil
}

func describeFunctions(forms ...*function) *symbol.Symbol {
	var s *symbol.Symbol
	for _, f := range forms {
		if form := summary.Declaration(f.home.file, f.decl); s == nil {
			s = form
		} else {
			s.Merge(form)
		}
	}
	return s
}

func plainField(name string, t *types.Type) *symbol.Symbol {
	return &symbol.Symbol{Name: name, Kind: symbol.Field, Forms: []string{name + ": " + t.String()}}
}
