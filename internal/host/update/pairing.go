package update

import (
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// This file finds the twin of each function, statement and instruction: what it has become in the other program.

// pairFunctions goes by name. A function that has none, or shares it, goes by where it is used, and else by its code.
func pairFunctions(old, next *program) {
	for _, f := range slices.Concat(old.funcs, next.funcs) {
		f.makeTokens()
		f.twinPCs, f.changed = slices.Repeat([]int{unpaired}, len(f.Code)), true
	}
	name := func(f *function) string {
		if f.isAnonymous() {
			return ""
		}
		return f.newName(f.symbol())
	}
	pairUnique(old, next, func(f *function) string {
		if f.Library && !f.isAnonymous() { // It may have several forms.
			return name(f) + f.program.typeName(f.Type)
		}
		return name(f)
	})
	pairUnique(old, next, func(f *function) string {
		return f.program.withNewTypes(f.Name) + f.program.typeName(f.Type) + strings.Join(f.tokens, "\n")
	})
}

// pairUnique pairs the functions without a twin that are alone with their key, unless that is empty.
func pairUnique(old, next *program, key func(*function) string) {
	group := func(p *program) map[string][]*function {
		groups := map[string][]*function{}
		for _, f := range filter(p.funcs, func(f *function) bool { return f.twin == nil }) {
			groups[key(f)] = append(groups[key(f)], f)
		}
		delete(groups, "")
		return groups
	}
	was, is := group(old), group(next)
	var paired []*function
	for _, f := range old.funcs {
		if k := key(f); f.twin == nil && len(was[k]) == 1 && len(is[k]) == 1 {
			f.twin, is[k][0].twin = is[k][0], f
			paired = append(paired, f)
		}
	}
	for ; len(paired) > 0; paired = paired[1:] {
		paired[0].pairStatements()
		paired = append(paired, paired[0].pairCallees()...)
	}
}

// pairCallees pairs the functions that corresponding instructions name, and returns the old ones.
func (f *function) pairCallees() (paired []*function) {
	for pc, in := range f.Code {
		other := f.twinPCs[pc]
		if in.Op.Info().Imm != bytecode.ImmFunc || other == unpaired || f.hasChangedPlaces(f.owners[pc]) {
			continue
		}
		was, is := f.program.funcs[in.Imm], f.twin.program.funcs[f.twin.Code[other].Imm]
		if was.twin == nil && is.twin == nil && was.newName(was.symbol()) == is.symbol().name {
			was.twin, is.twin = is, was
			paired = append(paired, was)
		}
	}
	return paired
}

// hasChangedPlaces reports whether a statement's twin sets another variable, while some other new statement sets its own.
// The closures that the two make are then not the same one, edited.
func (f *function) hasChangedPlaces(s *statement) bool {
	target := s.wordsBefore("=")
	setsIt := func(other *statement) bool { return slices.Equal(other.wordsBefore("="), target) }
	return len(target) > 0 && s.twin != nil && !setsIt(s.twin) && slices.ContainsFunc(f.twin.statements, setsIt)
}

// pairStatements aligns them as a flat list, as a diff does lines, so that it sees through a new `if` or `try` round some.
func (f *function) pairStatements() {
	twin := f.twin
	f.findLocalRenames()
	if len(f.renamed) > 0 {
		f.makeTokens()
	}
	was, is := f.statements[1:], twin.statements[1:]
	keys := func(statements []*statement) (keys []string) {
		for _, s := range statements {
			keys = append(keys, s.key)
		}
		return keys
	}
	bags := map[*statement]bag{}
	bagOf := func(of *function, s *statement) bag {
		if bags[s].weights == nil {
			bags[s] = of.bag(s)
		}
		return bags[s]
	}
	partners := align(keys(was), keys(is), func(i, j int) int32 { return likeness(was[i], is[j], bagOf(f, was[i]), bagOf(twin, is[j])) })
	f.pairInstructions(f.statements[0], twin.statements[0])
	for i, j := range partners {
		if j != unpaired {
			f.pairInstructions(was[i], is[j])
		}
	}
	f.changed = !slices.Equal(f.tokens, twin.tokens) || f.statements[0].changed() || f.program.typeName(f.Type) != twin.program.typeName(twin.Type)
	twin.changed = f.changed
}

// A bag is the tokens of a statement, in no order.
type bag struct {
	weights map[string]int
	total   int
}

func (f *function) bag(s *statement) bag {
	b := bag{weights: map[string]int{}}
	for _, pc := range s.own {
		b.weights[f.gist(pc)] += f.weight(pc)
		b.weights[f.tokens[pc]]++
		b.total += f.weight(pc) + 1
	}
	return b
}

// gist is an instruction without its operands.
func (f *function) gist(pc int) string {
	operands := len(f.Code[pc].Args)
	if f.Code[pc].Writes() {
		operands++
	}
	token := f.tokens[pc]
	for range operands {
		token = token[:strings.LastIndexByte(token, ' ')]
	}
	return token + ";"
}

// weight is high for the instructions at which a job may spend hours, so that they above all find their twins.
func (f *function) weight(pc int) int {
	switch in := &f.Code[pc]; {
	case in.Op == bytecode.Call && !f.program.Funcs[in.Imm].Library:
		return 12
	case in.Op.Info().Flags&bytecode.SafePoint != 0:
		return 3
	}
	return 1
}

// likeness scores two statements. Even unlike ones score a little, since one may have been rewritten in its place.
func likeness(a, b *statement, inA, inB bag) (score int32) {
	if a.isLoop() != b.isLoop() {
		return 0
	}
	common := 0
	for token, weight := range inA.weights {
		common += min(weight, inB.weights[token])
	}
	score = int32(160 * common / max(1, inA.total+inB.total))
	switch {
	case a.key == b.key && (a.key != "" || slices.Equal(a.words, b.words)):
		score = 120
	case slices.Equal(a.words, b.words):
		score = 110
	case (a.children == nil) != (b.children == nil) && score < 50, a.depth != b.depth && score < 30:
		return 0
	}
	if a.depth == b.depth {
		score += 5
	}
	// Many loops have the same head, and differ only in what they hold.
	if a.children != nil && b.children != nil {
		for _, ends := range [][2]int{{0, 0}, {len(a.children) - 1, len(b.children) - 1}} {
			if a.children[ends[0]].key == b.children[ends[1]].key {
				score += 10
			}
		}
	}
	return score
}

func (f *function) pairInstructions(was, is *statement) {
	twin := f.twin
	was.twin, is.twin = is, was
	tokens := func(of *function, s *statement) (tokens []string) {
		for _, pc := range s.own {
			tokens = append(tokens, of.tokens[pc])
		}
		return tokens
	}
	partners := align(tokens(f, was), tokens(twin, is), func(i, j int) int32 {
		a, b := was.own[i], is.own[j]
		switch weight := int32(f.weight(a)); {
		case f.program.comparableOp(f.Code[a].Op) != f.program.comparableOp(twin.Code[b].Op):
			return 0
		case f.tokens[a] == twin.tokens[b]:
			return 4*weight + f.sameBody(a, b)
		case f.gist(a) == twin.gist(b):
			return 3 * weight
		}
		return 1
	})
	for i, j := range partners {
		if j != unpaired {
			f.twinPCs[was.own[i]], twin.twinPCs[is.own[j]] = is.own[j], was.own[i]
		}
	}
}

// sameBody scores 1 if two instructions make closures of the same code, which is all that tells lambdas apart.
func (f *function) sameBody(pc, other int) int32 {
	if f.Code[pc].Op == bytecode.Closure && slices.Equal(f.program.funcs[f.Code[pc].Imm].tokens, f.twin.program.funcs[f.twin.Code[other].Imm].tokens) {
		return 1
	}
	return 0
}

// isSame reports whether an instruction has a twin that is spelled as it is.
func (f *function) isSame(pc int) bool {
	return f.twinPCs[pc] != unpaired && f.tokens[pc] == f.twin.tokens[f.twinPCs[pc]]
}
