package update

import (
	"regexp"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// This file deals with generators. One that waits is a closure, whose frame is a record with its variables and the number
// of its yield. The checker names that record by the function's outline. Which yield it waits at is not looked at, so an edit must suit all.

const generatorPrefix = "<generator "

func (f *function) isGenerator() bool { return strings.HasPrefix(f.Name, generatorPrefix) }

// withoutOwner drops the name of the function that yields from that of a generator's closure or frame, since it may be renamed.
// What is left of a frame's name is its outline.
func withoutOwner(name string) string {
	rest, isGenerator := strings.CutPrefix(name, generatorPrefix)
	if !isGenerator || strings.HasPrefix(rest, "expression>") {
		return name
	}
	return generatorPrefix + outlineSum.FindString(rest)
}

var outlineSum = regexp.MustCompile(`( [0-9a-f]{8})?>$`)

// frame returns the type of a generator's, or noType.
func (f *function) frame() bytecode.TypeID {
	for _, t := range f.program.Captures(f.Func) {
		if f.program.Types.Kind(t) == bytecode.KindRecord && strings.HasPrefix(f.program.Types.At(t).Name, generatorPrefix) {
			return t
		}
	}
	return noType
}

// newFrames pairs the frames of twins that have the same outline. Their names alone would not do: many expressions share one.
func (u *updater) newFrames() map[bytecode.TypeID]bytecode.TypeID {
	frames := map[bytecode.TypeID]bytecode.TypeID{}
	for _, f := range filter(u.old.funcs, func(f *function) bool { return f.isGenerator() && f.twin != nil }) {
		if was, is := f.frame(), f.twin.frame(); was != noType && is != noType && u.old.typeName(was) == u.next.typeName(is) {
			frames[was] = is
		}
	}
	return frames
}

// checkGenerator refuses an edit after which one that waits would do something twice, or never.
func (u *updater) checkGenerator(f *function) error {
	to := f.twin
	refusal := func(format string, args ...any) *hint.Error {
		return hint.Errorf("cannot update %s, of which the state holds one: "+format, append([]any{to.title()}, args...)...)
	}
	was, is := f.yields(), to.yields()
	if frame := f.frame(); len(was) != len(is) || frame != noType && u.newTypes[frame] != to.frame() {
		return refusal("its yields, the loops and branches round them, or the variables that last across them have changed").
			Suggest("keep those as they were; for later calls, add a generator with another name")
	}
	for _, s := range f.statements[1:] {
		other := f.counterpart(s)
		if other != nil && yieldsBefore(was, s) != yieldsBefore(is, other) {
			return refusal("the statement of line %d has moved past a `yield`, to line %d, so it would be run twice or not at all", s.line, other.line).
				Suggest("leave it on the same side of each `yield`")
		}
	}
	for i, y := range was {
		if !slices.EqualFunc(y.forHeads(), is[i].forHeads(), slices.Equal) {
			return refusal("a loop round the `yield` of line %d goes over something else now", is[i].line).
				Suggest("keep its head as it was; `continue` and `break` can leave items out")
		}
	}
	return nil
}

func (f *function) yields() []*statement {
	return filter(f.statements, func(s *statement) bool { return s.beginsWith("yield") })
}

func yieldsBefore(yields []*statement, s *statement) int {
	return len(filter(yields, func(y *statement) bool { return y.start < s.start }))
}

// counterpart is a statement's twin, unless that reads differently and its own words have turned up elsewhere. It may be nil.
func (f *function) counterpart(s *statement) *statement {
	stays := func(s *statement) bool { return s.twin != nil && slices.Equal(s.words, s.twin.words) }
	if stays(s) {
		return s.twin
	}
	for _, other := range f.twin.statements[1:] {
		if !stays(other) && slices.Equal(s.words, other.words) {
			return other
		}
	}
	return s.twin
}

// forHeads returns the words before the body of each `for` round a statement.
func (s *statement) forHeads() (heads [][]string) {
	for outer := s.parent; outer != nil; outer = outer.parent {
		if outer.beginsWith("for") {
			heads = append(heads, outer.wordsBefore("{"))
		}
	}
	return heads
}
