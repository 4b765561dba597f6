package check

import (
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/types"
)

// This file finds the values that no arm of a match takes, and the arms that take none.
// It follows Maranget's "Warnings for pattern matching".

// A pattern stands for a set of values: all, those of either of several, or those of one form whose parts fit.
type pattern struct {
	either []*pattern
	// label tells the forms of one type apart. A tuple or a record has only one.
	label     string
	of        *types.Type // Set if the form is a member of a union, whose value is then the only part.
	name      string      // Of a record.
	parts     []*pattern
	partTypes []*types.Type
}

var anything = new(pattern)

func memberPattern(t *types.Type, inner *pattern) *pattern {
	if t == types.Nil {
		return &pattern{label: "nil", of: t}
	}
	return &pattern{label: types.Key([]*types.Type{t}), of: t, parts: []*pattern{inner}, partTypes: []*types.Type{t}}
}

// wholePattern returns the one that takes every value of a tuple or a record.
func (c *checker) wholePattern(t *types.Type) *pattern {
	p := &pattern{name: t.Name, partTypes: t.Elems}
	if t.Kind == types.KindRecord {
		p.partTypes = nil
		for _, field := range c.fields(t) {
			p.partTypes = append(p.partTypes, field.Type)
		}
	}
	p.parts = slices.Repeat([]*pattern{anything}, len(p.partTypes))
	return p
}

// types returns the members that a value which fits may be, or nil if the pattern does not say.
func (p *pattern) types() (all []*types.Type) {
	if p.of != nil {
		return []*types.Type{p.of}
	}
	for _, side := range p.either {
		if side.types() == nil {
			return nil
		}
		all = append(all, side.types()...)
	}
	return all
}

// takesWholeTypes reports whether every value of those members fits.
func (p *pattern) takesWholeTypes() bool {
	var refuses func(p *pattern) bool
	refuses = func(p *pattern) bool {
		return p.label != "" || p.either != nil || slices.ContainsFunc(p.parts, refuses)
	}
	if p.either != nil {
		return !slices.ContainsFunc(p.either, func(side *pattern) bool { return !side.takesWholeTypes() })
	}
	return p.of != nil && !slices.ContainsFunc(p.parts, refuses)
}

// String spells an example as a pattern.
func (p *pattern) String() string {
	parts := make([]string, len(p.parts))
	for i, part := range p.parts {
		parts[i] = part.String()
	}
	switch {
	case p == anything:
		return "_"
	case p.of != nil && (p.of == types.Nil || p.parts[0] == anything):
		return p.of.String()
	case p.of != nil:
		return parts[0]
	case p.label != "":
		return p.label
	}
	return p.name + "(" + strings.Join(parts, ", ") + ")"
}

// coverage is the arms so far that have no guard.
type coverage struct {
	*checker
	of    *types.Type
	rows  [][]*pattern
	steps int
}

// mostCoverageSteps ends a search that can take exponential time. What it then misses throws at run time.
const mostCoverageSteps = 2_000_000

// needs reports whether a pattern takes a value that no arm so far does.
func (v *coverage) needs(p *pattern) bool {
	_, found := v.search(v.rows, []*pattern{p}, []*types.Type{v.of})
	return found || v.steps > mostCoverageSteps
}

// missing returns an example of the values that no arm takes, or nil.
func (v *coverage) missing() *pattern {
	if example, found := v.search(v.rows, []*pattern{anything}, []*types.Type{v.of}); found {
		return example[0]
	}
	return nil
}

// forms returns all that a type's values have, or nil if there are too many to list.
func (v *coverage) forms(t *types.Type) (forms []*pattern) {
	switch {
	case t == types.Any:
	case t.Nullable() || isUnion(t):
		for _, member := range v.possible(t) {
			forms = append(forms, memberPattern(member, anything))
		}
	case t == types.Bool:
		forms = []*pattern{{label: "true"}, {label: "false"}}
	case t.Kind == types.KindTuple || t.Kind == types.KindRecord:
		forms = []*pattern{v.wholePattern(t)}
	}
	return forms
}

// search looks for values of some types that fit wanted, and no row.
func (v *coverage) search(rows [][]*pattern, wanted []*pattern, ts []*types.Type) (example []*pattern, found bool) {
	v.steps += 1 + len(rows)
	if len(wanted) == 0 || v.steps > mostCoverageSteps {
		return nil, len(rows) == 0 && v.steps <= mostCoverageSteps
	}
	rows = withoutEither(rows)
	first, rest := wanted[0], wanted[1:]
	choices := first.either
	if first == anything && slices.ContainsFunc(rows, func(row []*pattern) bool { return row[0] != anything }) {
		choices = v.forms(ts[0])
	}
	for _, choice := range choices {
		if example, found := v.search(rows, append([]*pattern{choice}, rest...), ts); found {
			return example, true
		}
	}
	if choices != nil {
		return nil, false
	}
	example, found = v.search(withinForm(rows, first), slices.Concat(first.parts, rest), slices.Concat(first.partTypes, ts[1:]))
	if !found || first == anything {
		return append([]*pattern{anything}, example...), found
	}
	form, n := *first, len(first.parts)
	form.parts = example[:n]
	return append([]*pattern{&form}, example[n:]...), true
}

// withoutEither gives a row for each side of those that start with several.
func withoutEither(rows [][]*pattern) (plain [][]*pattern) {
	for _, row := range rows {
		if row[0].either == nil {
			plain = append(plain, row)
		}
		for _, side := range row[0].either {
			plain = append(plain, withoutEither([][]*pattern{append([]*pattern{side}, row[1:]...)})...)
		}
	}
	return plain
}

// withinForm returns the rows that take values of a form, with its parts in place of their first pattern.
func withinForm(rows [][]*pattern, form *pattern) (within [][]*pattern) {
	for _, row := range rows {
		if row[0] == anything {
			within = append(within, slices.Concat(slices.Repeat([]*pattern{anything}, len(form.parts)), row[1:]))
		} else if form != anything && row[0].label == form.label {
			within = append(within, slices.Concat(row[0].parts, row[1:]))
		}
	}
	return within
}
