package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// maxTypeSize stops types that double with each line, or with each call of a generic function.
const maxTypeSize = 2000

var compoundKinds = map[syntax.TypeKind]types.Kind{
	syntax.ListType: types.KindList, syntax.MapType: types.KindMap,
	syntax.TupleType: types.KindTuple, syntax.OptionalType: types.KindOptional,
}

// resolveType returns the type that t spells. A missing t is a missing result.
func (c *checker) resolveType(t *syntax.Type) *types.Type {
	if t == nil {
		return types.Void
	}
	args := make([]*types.Type, len(t.Args))
	for i, arg := range t.Args {
		args[i] = c.resolveType(arg)
	}
	switch t.Kind {
	case syntax.NamedType:
		return c.bounded(t, c.namedType(t, args))
	case syntax.FuncType:
		return c.bounded(t, c.types.Func(args, c.resolveType(t.Result)))
	case syntax.MapType:
		return c.bounded(t, c.mapOf(t.Args[0], args[0], args[1]))
	}
	return c.bounded(t, c.types.Make(compoundKinds[t.Kind], args...))
}

func (c *checker) bounded(at syntax.Node, t *types.Type) *types.Type {
	if t.Size <= maxTypeSize {
		return t
	}
	c.fail(at, fmt.Sprintf("this type has more than %d parts", maxTypeSize), "use a record or a list in place of nested tuples")
	return types.Invalid
}

func (c *checker) listOf(elem *types.Type) *types.Type { return c.types.Make(types.KindList, elem) }

func (c *checker) mapOf(at syntax.Node, key, value *types.Type) *types.Type {
	if !key.IsKey() {
		c.fail(at, fmt.Sprintf("%s cannot be a key", a(key)), "keys are int, str, bool or tuples of them")
		return types.Invalid
	}
	return c.types.Make(types.KindMap, key, value)
}

// A namesake is a record, with the place to give for it if another has its name.
type namesake struct {
	origin *types.Type
	place  string
}

// tellApart has messages say where a record was declared, once two types have its name.
func (c *checker) tellApart(origin *types.Type, decl *syntax.Record) {
	place := "built in"
	switch {
	case c.module != nil && c.module.isSession:
		place = fmt.Sprintf("entry %d", c.module.entries)
	case c.module != nil:
		place = fmt.Sprintf("%s:%d", c.file.Name, c.line(decl.Name))
	}
	first, taken := c.namesakes[origin.Name]
	if taken {
		first.origin.Place = first.place
	} else {
		c.namesakes[origin.Name] = namesake{origin, place}
	}
	if taken || basicTypes[origin.Name] != nil || origin.Name == "task" {
		origin.Place = place
	}
}

func isType(e *entity) bool { return e.typ != nil || e.record != nil }

func (c *checker) namedType(t *syntax.Type, args []*types.Type) *types.Type {
	name := t.Name.Text
	c.noteType(t)
	var e *entity
	if t.Module != nil {
		owner := c.find(t.Module.Text, func(e *entity) bool { return e.module != nil })
		if owner == nil {
			c.fail(t.Module, fmt.Sprintf("no import is called `%s`", t.Module.Text), fmt.Sprintf(`import "./%s.gw" first`, t.Module.Text))
			return types.Invalid
		}
		if e = c.moduleMember(owner.module, t.Name); e == nil {
			return types.Invalid
		}
	} else if e = c.find(name, isType); e == nil {
		switch {
		case basicTypes[name] != nil:
			e = &entity{typ: basicTypes[name]}
		case name == "task" && len(args) <= 1:
			return c.types.Make(types.KindTask, args...)
		case name == "never" && c.module == nil:
			return types.Never
		default:
			if e = c.builtIn(name); e == nil || !isType(e) {
				e = c.importedType(name)
			}
			if e == nil && slices.Contains(slices.Concat(lastResorts, laterNames), name) {
				e = c.fromLibrary(name)
			}
		}
	}
	switch {
	case e == nil || !isType(e):
		c.unknownType(t.Name)
	case e.record != nil && len(args) == len(e.record.decl.TypeParams):
		return c.recordType(t, e.record, args)
	case e.record != nil && len(e.record.decl.TypeParams) > 0:
		c.fail(t, fmt.Sprintf("`%s` takes %s", name, count(len(e.record.decl.TypeParams), "type argument")),
			fmt.Sprintf("write a type for each in %s[%s]", name, joinNames(e.record.decl.TypeParams)))
	case len(args) > 0:
		c.fail(t, fmt.Sprintf("`%s` takes no type arguments", name), fmt.Sprintf("write plain %s, or [%[1]s] for a list of them", name))
	default:
		return e.typ
	}
	return types.Invalid
}

// asType reads an expression in brackets after a generic name as the type that it spells.
func asType(x syntax.Expr) *syntax.Type {
	compound := func(kind syntax.TypeKind, parts ...syntax.Expr) *syntax.Type {
		t := &syntax.Type{Span: x.Where(), Kind: kind}
		for _, part := range parts {
			arg := asType(part)
			if arg == nil {
				return nil
			}
			t.Args = append(t.Args, arg)
		}
		return t
	}
	switch x := x.(type) {
	case *syntax.Name:
		return &syntax.Type{Span: x.Span, Name: x}
	case *syntax.Field:
		if module, ok := x.X.(*syntax.Name); ok {
			return &syntax.Type{Span: x.Span, Module: module, Name: x.Name}
		}
	case *syntax.Index:
		if named, t := asType(x.X), compound(syntax.NamedType, x.Items...); named != nil && named.Name != nil && t != nil {
			t.Module, t.Name = named.Module, named.Name
			return t
		}
	case *syntax.Paren:
		return asType(x.X)
	case *syntax.Optional:
		return compound(syntax.OptionalType, x.X)
	case *syntax.Tuple:
		return compound(syntax.TupleType, x.Items...)
	case *syntax.List:
		if len(x.Items) == 1 {
			return compound(syntax.ListType, x.Items...)
		}
	case *syntax.Map:
		if len(x.Keys) == 1 {
			return compound(syntax.MapType, x.Keys[0], x.Values[0])
		}
	}
	return nil
}

func (c *checker) typeArguments(items []syntax.Expr) []*types.Type {
	args := make([]*types.Type, len(items))
	for i, item := range items {
		if t := asType(item); t != nil {
			args[i] = c.resolveType(t)
		} else {
			args[i] = typeOf(c.fail(item, "expected a type", "brackets after a function or type hold its type arguments; call it with ( )"))
		}
	}
	return args
}
