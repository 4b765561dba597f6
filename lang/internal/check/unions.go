package check

import (
	"fmt"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// This file holds aliases and unions. A union's value is its member's, held as in an any, so only the checker knows of it.

func (r *record) isAlias() bool { return len(r.decl.Members) == 1 }

func isUnion(t *types.Type) bool { return t.Kind == types.KindUnion }

func mayBeWrittenNil(t *syntax.Type) bool {
	return t.Kind == syntax.NilType || t.Kind == syntax.OptionalType
}

// aliased returns the type that an alias stands for.
func (c *checker) aliased(r *record, args []*types.Type) (t *types.Type) {
	key := types.Key(args)
	if known := r.aliases[key]; known != nil {
		return known
	}
	c.within(c.placeWith(r.constructor, args), func() {
		switch written := r.decl.Members[0]; {
		case r.resolving:
			t = typeOf(c.fail(r.decl.Name, fmt.Sprintf("`%s` is defined by itself", r.decl.Name.Text), "only a record or a union can contain itself"))
		case written.Kind == syntax.NilType:
			t = typeOf(c.fail(written, "`nil` alone is not a type", "write int? for an int or nil"))
		default:
			r.resolving = true
			t = c.resolveType(written)
			r.resolving = false
		}
	})
	r.aliases[key] = t
	return t
}

// members returns a union's, but for nil.
func (c *checker) members(t *types.Type) []*types.Type {
	r := c.records[t.Origin]
	if t.Members != nil {
		return t.Members
	}
	place := c.placeWith(r.constructor, t.Elems)
	place.instance = r.uses[t]
	members := []*types.Type{}
	c.within(place, func() {
		if slices.Contains(c.flattening, t) || len(c.flattening) > maxGenericDepth {
			c.fail(r.decl.Name, fmt.Sprintf("`%s` is a member of itself", t.Name), "a union can contain itself only within a list, a map or a record")
			return
		}
		c.flattening = append(c.flattening, t)
		for _, written := range r.decl.Members {
			if written.Kind != syntax.NilType {
				members = c.addMember(members, t, written)
			}
		}
		c.flattening = c.flattening[:len(c.flattening)-1]
	})
	for _, member := range members {
		if member.Origin != nil && len(members) > 1 && c.records[member.Origin].home.module != nil {
			member.Origin.Tagged = true
		}
	}
	t.Members = members
	return members
}

func (c *checker) addMember(members []*types.Type, union *types.Type, written *syntax.Type) []*types.Type {
	t := c.resolveType(written)
	switch {
	case t == types.Any:
		c.fail(written, "an `any` cannot be a member of a union", "it holds all the others already: use `any` itself")
		return members
	case t.Nullable() && !union.HoldsNil:
		c.fail(written, fmt.Sprintf("%s may be nil, and `%s` does not say so", a(t), union.Name), "add `| nil` to its members")
	}
	for _, member := range c.possible(t.Required()) {
		twin := slices.IndexFunc(members, func(other *types.Type) bool { return c.erased(other) == c.erased(member) })
		switch {
		case member == types.Nil:
		case twin < 0:
			members = append(members, member)
		case members[twin] != member:
			c.fail(written, fmt.Sprintf("%s cannot be told from %s", a(member), a(members[twin])), "put one of them in a record of its own")
		}
	}
	return members
}

// possible returns the types that a value of t may have, with Nil for nil.
func (c *checker) possible(t *types.Type) []*types.Type {
	list := []*types.Type{t.Required()}
	if isUnion(t.Required()) {
		list = slices.Clone(c.members(t.Required()))
	}
	if t.Nullable() && t != types.Any {
		list = append(list, types.Nil)
	}
	return list
}

// erased returns the type that t is at run time.
func (c *checker) erased(t *types.Type) *types.Type {
	switch {
	case t.IsBoxed():
		return types.Any
	case t.Kind == types.KindRecord || len(t.Elems) == 0:
		return t
	}
	elems := make([]*types.Type, len(t.Elems))
	for i, elem := range t.Elems {
		elems[i] = c.erased(elem)
	}
	return c.types.With(t, elems)
}

// memberThat returns the only type that suits among those that t may have, or nil.
func (c *checker) memberThat(t *types.Type, suits func(*types.Type) bool) *types.Type {
	suitable := slices.DeleteFunc(c.possible(t), func(member *types.Type) bool { return !suits(member) })
	if len(suitable) != 1 {
		return nil
	}
	return suitable[0]
}

// contextFor returns the member of a union that a literal is meant as. Any other context stays as it is.
func (c *checker) contextFor(x syntax.Expr, want *types.Type) *types.Type {
	if want == nil || !isUnion(want.Required()) {
		return want
	}
	var kind types.Kind
	switch x := x.(type) {
	case *syntax.List:
		kind = types.KindList
	case *syntax.Map:
		kind = types.KindMap
	case *syntax.Tuple:
		kind = types.KindTuple
	case *syntax.Lambda:
		kind = types.KindFunc
	case *syntax.Comprehension:
		kind = map[bool]types.Kind{true: types.KindList, false: types.KindMap}[x.Key == nil]
	default:
		return want
	}
	return c.memberThat(want, func(member *types.Type) bool { return member.Kind == kind })
}

// holds tests what x holds. X must be of a type that can hold nil or a union's, and is evaluated several times.
func (c *checker) holds(at syntax.Node, x tree.Node, t *types.Type) tree.Node {
	if t == types.Nil {
		return c.op(at, "is.nil", types.Bool, x)
	}
	if !isUnion(t.Required()) {
		return &tree.Op{Head: c.head(at, types.Bool), Name: "is", Args: []tree.Node{x}, Tested: t}
	}
	test := c.bool(at, false)
	for _, member := range c.possible(t) {
		test = c.or(at, test, c.holds(at, x, member))
	}
	return test
}

// checked converts x to a type that it may hold, and throws if it holds another.
func (c *checker) checked(at syntax.Node, x tree.Node, to *types.Type) tree.Node {
	if !isUnion(to.Required()) {
		return c.op(at, "cast", to, x)
	}
	var before steps
	x = before.hold(x)
	refusal := c.callLibrary(at, "_refuse_as", c.op(at, "move", types.Any, x), c.str(at, to.String()))
	before = append(before, c.when(at, c.not(at, c.holds(at, x, to)), refusal))
	return before.then(c.op(at, "move", to, x))
}

// intoUnion returns x as the member that it is, or else as the first that it can become, or nil.
func (c *checker) intoUnion(x tree.Node, want *types.Type, at syntax.Node) tree.Node {
	if slices.Contains(c.members(want), typeOf(x)) {
		return c.widen(x, want, at)
	}
	for _, member := range c.members(want) {
		if converted := c.coerce(x, member, at); converted != nil {
			return c.widen(converted, want, at)
		}
	}
	return nil
}

// outOfUnion returns x as a type that all the members which it may be have, or nil.
func (c *checker) outOfUnion(x tree.Node, want *types.Type, at syntax.Node) tree.Node {
	known, fitting := c.known(x), c.possible(want)
	misfits := func(members []*types.Type) bool {
		return slices.ContainsFunc(members, func(t *types.Type) bool { return !slices.Contains(fitting, t) })
	}
	switch {
	case want.IsBoxed() && !misfits(c.possible(typeOf(x))):
		return c.op(at, "move", want, x)
	case !misfits(withoutNil(known)):
		return c.checked(at, x, want)
	case len(withoutNil(known)) == 1:
		return c.coerce(c.narrow(x, at), want, at)
	}
	return nil
}

func withoutNil(ts []*types.Type) []*types.Type {
	return slices.DeleteFunc(slices.Clone(ts), func(t *types.Type) bool { return t == types.Nil })
}

// joinInUnion returns the union of which both types are a part, or nil. Two records need to have just one in common.
func (c *checker) joinInUnion(s, t *types.Type) *types.Type {
	has := func(union, part *types.Type) bool {
		return isUnion(union) && !slices.ContainsFunc(c.possible(part), func(member *types.Type) bool { return !slices.Contains(c.possible(union), member) })
	}
	switch {
	case has(s, t):
		return s
	case has(t, s):
		return t
	case s.Kind != types.KindRecord || t.Kind != types.KindRecord:
		return nil
	}
	var found *types.Type
	for _, union := range c.unions {
		if has(union, s) && has(union, t) {
			if found != nil {
				return nil
			}
			found = union
		}
	}
	return found
}

// unifyWithMember learns a generic union's arguments from a value of one of its members.
func (c *checker) unifyWithMember(union, actual *types.Type, how strength, bound bindings) {
	member := c.memberThat(union, func(member *types.Type) bool { return sameShape(member, actual) })
	if member == nil && !slices.Contains(c.members(union), actual) {
		member = c.memberThat(union, func(member *types.Type) bool { return member.Kind == types.KindParam })
	}
	if member != nil {
		c.unify(member, actual, how, bound)
	}
}

func (c *checker) unionHint(t *types.Type, text string) string {
	members := c.members(t)
	if len(members) == 0 {
		return ""
	}
	return fmt.Sprintf("it is one of %s: find out which with `match %s { … }` or `if %[2]s is %s`", types.List(members), text, members[0])
}

// asUnionWith gives a record the methods of a union that it is a member of, if only one has that name.
func (c *checker) asUnionWith(x tree.Node, method *syntax.Name) tree.Node {
	owners := slices.DeleteFunc(slices.Clone(c.unions), func(union *types.Type) bool {
		return c.methods(union, method.Text) == nil || !slices.Contains(c.members(union), typeOf(x))
	})
	if len(owners) != 1 {
		return x
	}
	return c.widen(x, owners[0], method)
}
