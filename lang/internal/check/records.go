package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// record is the declaration of a type: a record, a union or an alias.
type record struct {
	decl        *syntax.Record
	home        env
	origin      *types.Type
	constructor *function
	methods     map[string]*function
	uses        map[*types.Type]*instance // where each instance was first named
	fieldIndex  map[string]int
	aliases     map[string]*types.Type // what an alias stands for, by its type arguments
	resolving   bool
}

func (c *checker) newRecord(decl *syntax.Record) *record {
	kind := types.KindRecord
	if decl.Members != nil {
		kind = types.KindUnion
	}
	r := &record{decl: decl, home: c.env, origin: c.types.Declare(kind, decl.Name.Text), aliases: map[string]*types.Type{},
		methods: map[string]*function{}, uses: map[*types.Type]*instance{}, fieldIndex: map[string]int{}}
	r.origin.Home = c.module.home(decl.Name.Text)
	r.origin.HoldsNil = slices.ContainsFunc(decl.Members, mayBeWrittenNil)
	if len(decl.Members) > 1 && decl.TypeParams == nil {
		c.unions = append(c.unions, r.origin)
	}
	c.tellApart(r.origin, decl)
	r.origin.Wraps = c.module == nil && len(decl.Fields) > 0 && decl.Fields[0].Name.Text == "_items"
	for i, field := range decl.Fields {
		r.fieldIndex[field.Name.Text] = i
	}
	if len(decl.Fields) > maxParams {
		c.fail(decl.Name, fmt.Sprintf("a record may have at most %d fields", maxParams), "use a list or a map")
	}
	r.constructor = &function{name: decl.Name.Text, nameAt: decl.Name, typeParams: decl.TypeParams, params: decl.Fields, home: c.env, makes: r}
	c.records[r.origin] = r
	if c.module != nil {
		c.functions = append(c.functions, r.constructor)
	}
	return r
}

// recordType returns a record with its type arguments. Its fields are resolved later, as they may name it.
func (c *checker) recordType(at syntax.Node, r *record, args []*types.Type) *types.Type {
	if r.isAlias() {
		return c.aliased(r, args)
	}
	t := c.types.Instance(r.origin, args)
	if t.Open || t == types.Invalid || r.uses[t] != nil {
		return t
	}
	if t.IsArray() && c.checkElement(at, t) == types.Invalid {
		return types.Invalid
	}
	use := c.newInstance(at, r.constructor, args)
	if use == nil {
		return types.Invalid
	}
	r.uses[t] = use
	c.unfilled = append(c.unfilled, t)
	return t
}

// fields returns a record's fields.
func (c *checker) fields(t *types.Type) []types.Field {
	r := c.records[t.Origin]
	if isUnion(t) {
		c.members(t)
		return nil
	}
	if r == nil || t.Fields != nil || r.uses[t] == nil {
		return t.Fields
	}
	t.Fields = make([]types.Field, len(r.decl.Fields))
	c.within(c.placeOf(r.uses[t]), func() {
		for i, field := range r.decl.Fields {
			t.Fields[i] = types.Field{Name: field.Name.Text, Type: c.resolveType(field.Type), Default: asJSON(field.Default)}
		}
	})
	if t.IsArray() && t.Elems[0].IsComplex() {
		t.Fields[c.fieldIndex(t, "_data")].Type = c.listOf(types.Float) // The two parts of each element stand side by side.
	}
	return t.Fields
}

// fieldIndex returns the position of a record's field, or -1.
func (c *checker) fieldIndex(t *types.Type, name string) int {
	if r := c.records[t.Origin]; r != nil {
		if i, ok := r.fieldIndex[name]; ok && i < len(c.fields(t)) {
			return i
		}
		return -1
	}
	return slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name == name })
}

func (c *checker) declareMethod(decl *syntax.Func) {
	owner := c.find(decl.Owner.Text, func(*entity) bool { return true })
	if owner == nil || owner.record == nil || owner.record.isAlias() {
		c.fail(decl.Owner, fmt.Sprintf("this file declares no type `%s`", decl.Owner.Text),
			"a method belongs to a record or union of the same file; for any other type, write a plain function")
		return
	}
	r, name := owner.record, decl.Name.Text
	if _, isField := r.fieldIndex[name]; isField || r.methods[name] != nil {
		c.fail(decl.Name, fmt.Sprintf("`%s` already has a field or method `%s`", decl.Owner.Text, name), "pick another name")
		return
	}
	if n := len(decl.OwnerParams); n > 0 && n != len(r.decl.TypeParams) {
		c.fail(decl.Owner, fmt.Sprintf("`%s` has %s", decl.Owner.Text, count(len(r.decl.TypeParams), "type parameter")),
			"leave them out here: a method has those of its type")
		return
	}
	r.methods[name] = c.newFunction(decl, r)
}

// methods returns the method of that name, which in the library may have several forms.
func (c *checker) methods(t *types.Type, name string) []*function {
	if r := c.records[t.Origin]; r != nil && r.methods[name] != nil {
		return []*function{r.methods[name]}
	}
	if owner := c.methodOwner(t); owner != "" {
		if e := c.fromLibrary(owner + "#" + name); e != nil {
			return e.functions
		}
	}
	return nil
}
