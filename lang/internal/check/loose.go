package check

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// This file holds what can be done with an any, such as JSON gives. The work itself is in the prelude's loose.gw.

// byStructure checks x as T, for an x that carries its type. One that holds just a T is not copied.
func (c *checker) byStructure(at syntax.Node, x tree.Node, to *types.Type) tree.Node {
	converter := c.converterOf(to)
	if converter == "" {
		return c.checked(at, x, to)
	}
	typeArgs := []*types.Type{to}
	if converter != "_to_union" && converter != "_to_parts" {
		typeArgs = to.Elems
	}
	var before steps
	x = before.hold(x)
	converted := c.callGeneric(at, converter, typeArgs, x)
	if c.erased(to) != to {
		return before.then(converted)
	}
	return before.then(c.choose(at, c.holds(at, x, to), c.op(at, "cast", to, x), converted))
}

// converterOf names the function that builds a t of loose data, or gives "" if there is none.
func (c *checker) converterOf(t *types.Type) string {
	switch {
	case t.Kind == types.KindOptional && c.converterOf(t.Elems[0]) != "":
		return "_to_optional"
	case isUnion(t):
		return "_to_union"
	case t.Kind == types.KindList:
		return "_to_list"
	case t.Kind == types.KindMap:
		return "_to_map"
	case t.IsArray():
		return "_to_array"
	case t.IsComplex():
		return "_to_complex"
	case t.Wraps && t.Name == "set":
		return "_to_set"
	case t.Kind == types.KindTuple || c.isOwnRecord(t):
		return "_to_parts"
	}
	return ""
}

func (c *checker) isOwnRecord(t *types.Type) bool {
	r := c.records[t.Origin]
	return t.Kind == types.KindRecord && r != nil && r.home.module != nil
}

func (c *checker) callGeneric(at syntax.Node, key string, typeArgs []*types.Type, values ...tree.Node) tree.Node {
	given := &call{at: at, typeArgs: typeArgs}
	for _, value := range values {
		given.args = append(given.args, &argument{at: at, value: value})
	}
	return c.applyLibrary(given, key)
}

// byType makes the call of a library function declared `= by_type "name"`, whose code depends on the structure of its type argument.
func (c *checker) byType(at syntax.Node, name string, t *types.Type, values []tree.Node) tree.Node {
	switch name {
	case "name":
		return c.str(at, t.String())
	case "parts":
		return c.partsOf(at, t, values[0])
	case "member":
		return c.memberOf(at, t, values[0])
	case "key":
		if t == types.Int {
			return c.callLibrary(at, "_int_key", values[0])
		}
		return c.byStructure(at, values[0], t)
	}
	if c.needsLoose(t, map[*types.Type]bool{}) {
		return c.callGeneric(at, "_decode_loosely", []*types.Type{t}, values[0])
	}
	return c.callGeneric(at, "_from_json", []*types.Type{t}, values[0], c.op(at, "list.new", c.listOf(types.Any)), c.op(at, "map.new", c.objectType()))
}

func (c *checker) objectType() *types.Type { return c.types.Make(types.KindMap, types.Str, types.Any) }

// needsLoose reports whether t has a part that the JSON decoder cannot make.
func (c *checker) needsLoose(t *types.Type, seen map[*types.Type]bool) bool {
	if isUnion(t) || t.IsArray() || t.IsComplex() {
		return true
	}
	if seen[t] {
		return false
	}
	seen[t] = true
	return slices.ContainsFunc(t.Elems, func(elem *types.Type) bool { return c.needsLoose(elem, seen) }) ||
		slices.ContainsFunc(c.fields(t), func(field types.Field) bool { return c.needsLoose(field.Type, seen) })
}

// partsOf builds a tuple of a list, or a record of a map. A field that is absent gets its default, or nil if it can.
func (c *checker) partsOf(at syntax.Node, t *types.Type, x tree.Node) tree.Node {
	var before steps
	var parts []tree.Node
	if t.Kind == types.KindTuple {
		items := before.keep(c.callGeneric(at, "_tuple_items", []*types.Type{t}, x, c.int(at, int64(len(t.Elems)))))
		for i, elem := range t.Elems {
			parts = append(parts, c.callGeneric(at, "_element", []*types.Type{elem}, items, c.int(at, int64(i))))
		}
		return before.then(c.op(at, "new", t, parts...))
	}
	object := before.keep(c.callGeneric(at, "_object", []*types.Type{t}, x))
	constructor := c.instanceOf(at, c.records[t.Origin].constructor, t.Elems)
	for i, field := range c.fields(t) {
		name := c.str(at, field.Name)
		part := c.callGeneric(at, "_field", []*types.Type{field.Type}, object, name, c.str(at, t.String()), c.bool(at, field.Type.Nullable()))
		if constructor != nil && constructor.of.params[i].Default != nil {
			given := c.callLibrary(at, "_gives", object, name, c.bool(at, field.Type.Nullable()))
			part = c.choose(at, given, part, c.defaultValue(at, constructor, i, field.Type))
		}
		parts = append(parts, part)
	}
	return before.then(c.op(at, "new", t, parts...))
}

// memberOf returns x as the member of a union that it is, or that its structure fits.
func (c *checker) memberOf(at syntax.Node, union *types.Type, x tree.Node) tree.Node {
	chain := &tree.If{Head: c.head(at, union), Else: c.callLibrary(at, "_refuse_as", x, c.str(at, union.String()))}
	add := func(cond, value tree.Node) {
		chain.Conds, chain.Arms = append(chain.Conds, cond), append(chain.Arms, c.convert(value, union, at))
	}
	var records, lists, maps []*types.Type
	for _, member := range c.possible(union) {
		switch {
		case member == types.Nil:
			add(c.holds(at, x, member), &tree.Const{Head: c.head(at, union)})
		case c.erased(member) == member:
			add(c.holds(at, x, member), c.op(at, "cast", member, x))
		}
		switch {
		case c.isOwnRecord(member):
			records = append(records, member)
		case member.Kind == types.KindMap:
			maps = append(maps, member)
		case c.converterOf(member) != "":
			lists = append(lists, member)
		}
	}
	if slices.Contains(c.members(union), types.Float) {
		add(c.holds(at, x, types.Int), c.op(at, "cast", types.Float, x))
	}
	var before steps
	if records != nil {
		chosen := before.keep(c.callLibrary(at, "_choose_record", x, c.describeRecords(at, records), c.str(at, union.String()), c.bool(at, maps != nil)))
		for i, record := range records {
			add(c.op(at, "eq.int", types.Bool, chosen, c.int(at, int64(i))), c.byStructure(at, x, record))
		}
	}
	for i, shaped := range []string{"_is_sequence", "_is_map"} {
		forms := [][]*types.Type{lists, maps}[i]
		for _, member := range forms {
			// A member that is alone in its shape is not tried first, so that its error can give the path.
			fits := c.callLibrary(at, shaped, x)
			if len(forms) > 1 {
				fits = c.and(at, fits, c.callGeneric(at, "_fits", []*types.Type{member}, x))
			}
			add(fits, c.byStructure(at, x, member))
		}
	}
	return before.then(chain)
}

// describeRecords lists the name of each, its fields, and those of them that must be given.
func (c *checker) describeRecords(at syntax.Node, records []*types.Type) tree.Node {
	var described []tree.Node
	for _, record := range records {
		var all, needed []tree.Node
		for i, field := range c.fields(record) {
			all = append(all, c.str(at, field.Name))
			if !field.Type.Nullable() && c.records[record.Origin].decl.Fields[i].Default == nil {
				needed = append(needed, c.str(at, field.Name))
			}
		}
		names := c.listOf(types.Str)
		described = append(described, c.tuple(at, c.str(at, record.Name), c.op(at, "list.new", names, all...), c.op(at, "list.new", names, needed...)))
	}
	return c.op(at, "list.new", c.listOf(typeOf(described[0])), described...)
}

// isLooselyOrdered reports whether the values of a type may have an order, which only their types at run time can settle.
func isLooselyOrdered(t *types.Type) bool {
	if t.Kind == types.KindTuple || t.Kind == types.KindList {
		return !t.IsOrdered() && !slices.ContainsFunc(t.Elems, func(elem *types.Type) bool { return !elem.IsOrdered() && !isLooselyOrdered(elem) })
	}
	return t == types.Any
}

func (c *checker) looseOrdering(o operation) tree.Node {
	order := c.callLibrary(o.at, "_order", c.convert(o.x, types.Any, o.xAt), c.convert(o.y, types.Any, o.yAt))
	return c.ordering(operation{o.op, o.at, order, c.float(o.at, 0), o.xAt, o.yAt})
}

// looseArithmetic is for an operator with an any on some side. The result is an any unless the operator or the other side settles its type.
func (c *checker) looseArithmetic(o operation) tree.Node {
	s, t := typeOf(o.x), typeOf(o.y)
	var due *types.Type
	switch {
	case o.op == "/" || s == types.Float || t == types.Float:
		due = types.Float
	case floatOps[o.op] == "" && o.op != "**":
		due = types.Int
	case o.op == "+" && (s == types.Str || t == types.Str):
		due = types.Str
	case (s == types.Any || s == types.Int) && (t == types.Any || t == types.Int):
		return c.callLibrary(o.at, "_calculate", c.str(o.at, o.op), c.convert(o.x, types.Any, o.xAt), c.convert(o.y, types.Any, o.yAt))
	case o.op == "*":
		due = types.Int
	case s == types.Any:
		return c.anyNeedsAs(o.xAt, o.op)
	default:
		return c.anyNeedsAs(o.yAt, o.op)
	}
	if s == types.Any {
		o.x = c.convert(o.x, due, o.xAt)
	}
	if t == types.Any {
		o.y = c.convert(o.y, due, o.yAt)
	}
	return c.arithmetic(o)
}

// looseReceiver converts an any to the one of JSON's types that has a method of that name, if there is just one.
func (c *checker) looseReceiver(x tree.Node, name *syntax.Name) tree.Node {
	owners := []*types.Type{types.Str, c.listOf(types.Any), c.objectType()}
	owners = slices.DeleteFunc(owners, func(t *types.Type) bool { return c.methods(t, name.Text) == nil })
	if len(owners) != 1 {
		return x
	}
	return c.op(name, "cast", owners[0], x)
}
