package check

import (
	"fmt"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

// entity is what a name stands for. One of its pointers is set, but the
// library may give one name to both a type and the functions that make it.
type entity struct {
	variable  *variable
	functions []*function // only the library has several
	record    *record
	typ       *types.Type
	module    *module
	namespace string // a module of the library

	span  syntax.Span
	order int
}

type variable struct {
	*tree.Var // nil while a top-level variable's type is unknown
	owner     *frame
	inValue   int // the owner's inValue at the declaration
	constant  bool
	literal   *tree.Const // a constant's value, if it is that simple
	let       *globalLet
	// inherited marks one of the program that a session stands inside. An entry's `let` hides it, and never replaces it.
	inherited bool
}

type scope struct {
	parent *scope
	names  map[string]*entity
	// horizon, unless it is 0, hides the local names that outer scopes got later.
	horizon int
	facts   int // how many the function had when the scope began
}

func (c *checker) push() { c.scope = &scope{parent: c.scope, facts: len(c.fn.facts)} }

func (c *checker) pop() {
	c.fn.facts = c.fn.facts[:c.scope.facts]
	for name, e := range c.scope.names {
		c.ended[name] = &endedName{c.file, c.fn, e.span}
	}
	c.scope = c.scope.parent
}

// endedName is a name whose block has ended, kept to explain a later use of it.
type endedName struct {
	file  *source.File
	frame *frame
	span  syntax.Span
}

func (c *checker) declare(name *syntax.Name, e *entity) {
	if name.Text == "_" {
		return
	}
	if old := c.scope.names[name.Text]; old != nil {
		first, second := old.span, name.Span
		if second.Start < first.Start {
			first, second = second, first
		}
		hint := "pick another name"
		if old.variable != nil && e.variable != nil {
			hint = fmt.Sprintf("to change it write `%s = …` without `let`, or pick another name", name.Text)
		}
		c.fail(second, fmt.Sprintf("`%s` is already declared on line %d", name.Text, c.file.Line(first.Start)), hint)
		return
	}
	if c.scope.names == nil {
		c.scope.names = map[string]*entity{}
	}
	c.declared++
	e.span, e.order = name.Span, c.declared
	c.scope.names[name.Text] = e
	c.noteDeclaration(name, e)
}

// declareVar declares a local variable.
func (c *checker) declareVar(name *syntax.Name, t *types.Type) *variable {
	v := &variable{Var: &tree.Var{Name: name.Text, Type: t}, owner: c.fn, inValue: c.fn.inValue}
	if name.Text == "_" {
		v.Name = ""
	}
	c.declare(name, &entity{variable: v})
	return v
}

// find looks a name up in the program's own scopes, passing over what does not suit.
func (c *checker) find(name string, suits func(*entity) bool) *entity {
	horizon := notYet
	for s := c.scope; s != nil; s = s.parent {
		if e := s.names[name]; e != nil && (e.order <= horizon || s.parent == nil) && suits(e) {
			return e
		}
		if s.horizon > 0 {
			horizon = min(horizon, s.horizon)
		}
	}
	return nil
}

// lookup returns what a name means in an expression, or nil.
func (c *checker) lookup(name *syntax.Name) *entity {
	own := c.find(name.Text, func(*entity) bool { return true })
	if own != nil && !c.isAhead(own, name) {
		return own
	}
	// In a session, `let x = x + 1` reads the x of an earlier entry.
	if earlier := c.find(name.Text, func(e *entity) bool { return e != own }); earlier != nil {
		return earlier
	}
	// Until its own `let max = max(xs)` has run, the top level sees the built-in.
	if e := c.builtIn(name.Text); e != nil {
		return e
	}
	if own == nil {
		return c.importedType(name.Text)
	}
	return own
}

// importedType returns the record of that name if exactly one of this file's imports has one.
func (c *checker) importedType(name string) *entity {
	if c.module == nil || isPrivate(name) {
		return nil
	}
	var found *entity
	for _, m := range c.module.imports {
		if e := m.scope.names[name]; e != nil && e.record != nil && e != found {
			if found != nil {
				return nil
			}
			found = e
		}
	}
	return found
}

// isAhead reports whether top-level code names a variable that is declared further down.
func (c *checker) isAhead(e *entity, use syntax.Node) bool {
	if e.variable == nil || e.variable.let == nil || e.variable.let.module != c.module || c.fn == nil {
		return false
	}
	outermost := c.fn
	for outermost.parent != nil {
		outermost = outermost.parent
	}
	return outermost.topLevel && use.Where().Start < e.variable.let.decl.End
}

func isPrivate(name string) bool { return strings.HasPrefix(name, "_") }

// resolve returns what x stands for if it is a name, or a member of a module
// or type. For any other expression, ok is false. After a mistake, e is nil.
func (c *checker) resolve(x syntax.Expr) (e *entity, ok bool) {
	switch x := x.(type) {
	case *syntax.Name:
		if e = c.lookup(x); e == nil {
			c.unknownName(x)
		}
		c.noteName(x, e)
		return e, true
	case *syntax.Field:
		if !isShortPath(x.X) {
			return nil, false
		}
		owner, ok := c.resolve(x.X)
		c.noteQualified(owner, x.Name)
		switch {
		case !ok:
		case owner == nil:
			return nil, true
		case owner.module != nil:
			return c.moduleMember(owner.module, x.Name), true
		case owner.namespace != "":
			return c.namespaceMember(owner.namespace, x.Name), true
		case owner.functions != nil && owner.functions[0].inLibrary() && foreignMembers[owner.functions[0].name+"."+x.Name.Text] != "":
			name := owner.functions[0].name
			c.fail(x.Name, fmt.Sprintf("`%s` has no `%s`", name, x.Name.Text), foreignMembers[name+"."+x.Name.Text])
			return nil, true
		case owner.functions != nil && owner.functions[0].inLibrary() && strings.HasPrefix(owner.functions[0].name, "stats."):
			name := owner.functions[0].name
			c.fail(x.Name, fmt.Sprintf("`%s` has no `%s`", name, x.Name.Text), fmt.Sprintf("give its parameters first: %s(…).%s(x)", name, x.Name.Text))
			return nil, true
		case owner.record != nil && owner.record.methods[x.Name.Text] != nil:
			if method := owner.record.methods[x.Name.Text]; c.mayUse(x.Name, method.home.module) {
				return &entity{functions: []*function{method}}, true
			}
			return nil, true
		}
	}
	return nil, false
}

// isShortPath reports whether x is a or a.b, which is as long as the name of a module or type gets.
func isShortPath(x syntax.Expr) bool {
	if field, ok := x.(*syntax.Field); ok {
		x = field.X
	}
	_, ok := x.(*syntax.Name)
	return ok
}

func (c *checker) moduleMember(m *module, name *syntax.Name) *entity {
	e := m.scope.names[name.Text]
	if e == nil {
		c.fail(name, fmt.Sprintf("%s has no `%s`", m.file.Name, name.Text), suggest(name.Text, publicNames(m.scope), "it has"))
		return nil
	}
	if !c.mayUse(name, m) {
		return nil
	}
	return e
}

// mayUse reports whether a name that belongs to owner is open to the current file, and complains if not.
func (c *checker) mayUse(name *syntax.Name, owner *module) bool {
	if !isPrivate(name.Text) || owner == c.module || owner != nil && c.module != nil && c.module.isInside {
		return true
	}
	where := "the library"
	if owner != nil {
		where = owner.file.Name
	}
	c.fail(name, fmt.Sprintf("`%s` is private to %s", name.Text, where), "a name that starts with `_` can be used only in its own file")
	return false
}

// read returns the value of a variable.
func (c *checker) read(e *entity, at syntax.Node) tree.Node {
	v := e.variable
	if !c.reach(e, at) {
		return invalid()
	}
	if v.literal != nil && (v.let == nil || v.let.setAt < c.clock) {
		value := *v.literal
		value.Line = c.line(at)
		return &value
	}
	c.capture(v.Var, v.owner)
	return c.ref(at, v.Var)
}

// reach makes sure that a variable has its type, and reports whether it can be used here.
func (c *checker) reach(e *entity, at syntax.Node) bool {
	v := e.variable
	if v.let == nil {
		return true
	}
	if c.isAhead(e, at) && c.fn.topLevel {
		c.fail(at, fmt.Sprintf("`%s` is used before it is declared", c.text(at, "this")),
			fmt.Sprintf("its declaration is on line %d: move that above this use", c.file.Line(e.span.Start)))
		return false
	}
	if v.Var == nil {
		c.checkGlobal(v.let)
	}
	if v.Var == nil {
		c.fail(at, fmt.Sprintf("the type of `%s` is not known yet", c.text(at, "this")),
			"write its type in its declaration; a function that calls itself is best declared with `fn name(…)`")
	}
	return v.Var != nil
}

// capture notes that the current function, and each between it and owner, needs v.
func (c *checker) capture(v *tree.Var, owner *frame) {
	for f := c.fn; !v.Global && f != owner && !f.captured[v]; f = f.parent {
		if f.captured == nil {
			f.captured = map[*tree.Var]bool{}
		}
		f.captured[v], v.Captured = true, true
		f.Captures = append(f.Captures, v)
	}
}

// findStaticFunctions marks the nested functions that need nothing from
// around them but other such functions. They are called like top-level ones.
func (c *checker) findStaticFunctions() {
	users := map[*tree.Var][]*tree.Var{}
	var dynamic []*tree.Var
	for _, v := range c.nested {
		v.Static = true
		for _, needed := range v.Func.Captures {
			users[needed] = append(users[needed], v)
			if needed.Func == nil {
				dynamic = append(dynamic, v)
			}
		}
	}
	for i := 0; i < len(dynamic); i++ {
		if v := dynamic[i]; v.Static {
			v.Static = false
			dynamic = append(dynamic, users[v]...)
		}
	}
}
