package effects

import (
	"iter"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
)

// A set has a bit for each shared variable. It never ends in a zero byte, so equal sets compare equal.
type set string

func only(n int) set { return set(append(make([]byte, n/8), 1<<(n%8))) }

func (s set) has(n int) bool { return n/8 < len(s) && s[n/8]&(1<<(n%8)) != 0 }

func (s set) or(t set) set {
	if len(s) < len(t) {
		s, t = t, s
	}
	if t == "" || s == t {
		return s
	}
	bits := []byte(s)
	for i := range len(t) {
		bits[i] |= t[i]
	}
	return set(bits)
}

func (s set) without(t set) set {
	bits := []byte(s)
	for i := range min(len(s), len(t)) {
		bits[i] &^= t[i]
	}
	return set(strings.TrimRight(string(bits), "\x00"))
}

func (s set) and(t set) set { return s.without(s.without(t)) }

func (s set) meets(t set) bool { return s.without(t) != s }

func (s set) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := range 8 * len(s) {
			if s.has(n) && !yield(n) {
				return
			}
		}
	}
}

// A callee says which function a value is. The zero callee has yet to be found out.
type callee struct {
	fn      *tree.Func
	unknown bool
}

func (c callee) or(d callee) callee {
	switch {
	case c == d || d == callee{}:
		return c
	case c == callee{}:
		return d
	}
	return callee{unknown: true}
}

// A truth is what is sure of a bool.
type truth uint8

const (
	either truth = iota
	alwaysTrue
	alwaysFalse
)

func (t truth) negated() truth { return [...]truth{either, alwaysFalse, alwaysTrue}[t] }

// A value is what is known of an expression.
type value struct {
	reads  set // The shared variables that it depends on.
	within set // Those of them whose object it is, or is a part of.
	callee callee
	truth  truth
}

func (v value) or(w value) value {
	return value{reads: v.reads.or(w.reads), within: v.within.or(w.within), callee: v.callee.or(w.callee)}
}

// isMutable reports whether a value of the type can lead to something that changes in place.
func isMutable(t *types.Type) bool {
	switch t.Kind {
	case types.KindBasic:
		return t == types.Any || t == types.Bytes
	case types.KindTuple, types.KindOptional:
		return slices.ContainsFunc(t.Elems, isMutable)
	}
	return t.Kind != types.KindFunc && t.Kind != types.KindTask
}
