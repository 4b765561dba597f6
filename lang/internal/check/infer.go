package check

import (
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// strength says how sure a guess at a type parameter is. A stronger one replaces a weaker.
type strength uint8

const (
	fromValue   strength = iota + 1 // the value could be converted, so guesses are joined: pick(1, 2.5)
	fromContext                     // the type that the result should have
	fromPart                        // the T of an existing [T], which no conversion can change
	fromCaller                      // written out, or already relied on by a lambda
)

type guess struct {
	typ      *types.Type
	strength strength
}

// bindings holds the guesses for the type parameters of one call.
type bindings map[*types.Type]guess

func bind(placeholders, args []*types.Type) bindings {
	bound := bindings{}
	for i, arg := range args {
		bound[placeholders[i]] = guess{arg, fromCaller}
	}
	return bound
}

// unify learns about the type parameters in pattern from the type that stands in its place.
// Where the shapes differ it learns nothing, and the conversion that follows complains.
func (c *checker) unify(pattern, actual *types.Type, how strength, bound bindings) {
	switch {
	case !pattern.Open || actual == types.Unknown || actual == types.Void || actual == types.Never || actual.Kind == types.KindParam:
	case pattern.Kind == types.KindParam:
		switch old := bound[pattern]; {
		case how > old.strength:
			bound[pattern] = guess{actual, how}
		case how == fromValue && old.strength == fromValue:
			if joined := c.join(old.typ, actual); joined != nil {
				bound[pattern] = guess{joined, how}
			}
		}
	case actual == types.Invalid:
		for _, elem := range pattern.Elems {
			c.unify(elem, actual, fromCaller, bound)
		}
	case isUnion(pattern) && actual.Required().Origin != pattern.Origin:
		c.unifyWithMember(pattern, actual.Required(), how, bound)
	case pattern.Kind == types.KindOptional:
		if actual != types.Nil {
			c.unify(pattern.Elems[0], actual.Required(), how, bound)
		}
	default:
		if actual = actual.Required(); sameShape(pattern, actual) {
			for i, elem := range pattern.Elems {
				c.unify(elem, actual.Elems[i], how, bound)
			}
		}
	}
}

func sameShape(s, t *types.Type) bool {
	return s.Kind == t.Kind && s.Origin == t.Origin && len(s.Elems) == len(t.Elems) && len(s.Elems) > 0
}

// matches reports whether some choice of the type parameters in pattern makes it t.
func (c *checker) matches(pattern, t *types.Type) bool {
	if pattern == t || pattern.Kind == types.KindParam || pattern == types.Unknown {
		return t != types.Void || pattern == t
	}
	if !pattern.Open || !sameShape(pattern, t) {
		return false
	}
	for i, elem := range pattern.Elems {
		if !c.matches(elem, t.Elems[i]) {
			return false
		}
	}
	return true
}

// substitute puts in the type parameters that are known, and leaves the others open.
func (c *checker) substitute(at syntax.Node, t *types.Type, bound bindings) *types.Type {
	switch {
	case !t.Open:
		return t
	case bound[t].typ != nil:
		return bound[t].typ
	case len(t.Elems) == 0:
		return t
	}
	elems := c.substituteAll(at, t.Elems, bound)
	switch t.Kind {
	case types.KindRecord, types.KindUnion:
		return c.bounded(at, c.recordType(at, c.records[t.Origin], elems))
	case types.KindMap:
		return c.bounded(at, c.mapOf(at, elems[0], elems[1]))
	}
	return c.bounded(at, c.types.With(t, elems))
}

func (c *checker) substituteAll(at syntax.Node, ts []*types.Type, bound bindings) []*types.Type {
	out := make([]*types.Type, len(ts))
	for i, t := range ts {
		out[i] = c.substitute(at, t, bound)
	}
	return out
}
