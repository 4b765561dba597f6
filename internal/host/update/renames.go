package update

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// This file tells a name that has changed from one that has gone while another has come.
// It is a new name if most of the statements that use the one are those that use the other.

// findRenames notes what the new program calls the old one's types, functions, fields and top-level variables.
func findRenames(old, next *program) {
	for _, gone := range recordsOnlyIn(old, next) {
		if found := mostAlike(gone, recordsOnlyIn(next, old)); found != nil && mostAlike(found, recordsOnlyIn(old, next)) == gone {
			old.renamed[symbol{aType, identifier.FindString(gone.Name)}] = identifier.FindString(found.Name)
		}
	}
	was, is := old.symbols(), next.symbols()
	maps.Copy(old.renamed, matchSymbols(usesOf(old.funcs, was, is), usesOf(next.funcs, is, was)))
}

// mostAlike returns the one record that shares most of a record's fields, if that is half of them or more.
func mostAlike(record *bytecode.Type, others []*bytecode.Type) (best *bytecode.Type) {
	most := -1
	for _, other := range others {
		shared := len(filter(record.Fields, func(name string) bool { return slices.Contains(other.Fields, name) }))
		if shared == most {
			best = nil
		} else if shared > most && 2*shared >= len(record.Fields) {
			best, most = other, shared
		}
	}
	return best
}

// findLocalRenames does the same for the variables of a function that has a twin.
func (f *function) findLocalRenames() {
	was, is := f.locals(), f.twin.locals()
	f.renamed = matchSymbols(usesOf([]*function{f}, was, is), usesOf([]*function{f.twin}, is, was))
}

func filter[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

func (p *program) records() (ids []bytecode.TypeID) {
	for id := bytecode.FirstType; int(id) < p.Types.Len(); id++ {
		if p.Types.Kind(id) == bytecode.KindRecord {
			ids = append(ids, id)
		}
	}
	return ids
}

// recordsOnlyIn returns an instance of each record whose name the other program lacks.
func recordsOnlyIn(p, other *program) (records []*bytecode.Type) {
	known := map[string]bool{}
	for _, id := range other.records() {
		known[identifier.FindString(other.Types.Name(id))] = true
	}
	for _, id := range p.records() {
		if name := identifier.FindString(p.Types.Name(id)); !known[name] {
			known[name] = true
			records = append(records, p.Types.At(id))
		}
	}
	return records
}

// symbols returns, for each, what it must share with its new name: its type and, for a field, its record and its default.
func (p *program) symbols() map[symbol]string {
	all := map[symbol]string{}
	for _, f := range p.funcs {
		if !f.Library && !f.isAnonymous() {
			all[f.symbol()] = p.typeName(f.Type)
		}
	}
	for g, global := range p.Globals {
		all[p.globalSymbol(g)] = p.typeName(global.Type)
	}
	for _, id := range p.records() {
		for i, t := range p.Types.At(id).Elems {
			all[p.fieldSymbol(id, i)] = p.typeName(id) + " " + p.typeName(t) + p.Types.At(id).Default(i)
		}
	}
	return all
}

func (f *function) locals() map[symbol]string {
	all := map[symbol]string{}
	for _, v := range f.named() {
		all[symbol{aLocal, v.Name}] = f.program.typeName(f.Regs[v.Reg])
	}
	return all
}

// A usage is how a symbol that only one program has is used.
type usage struct {
	symbol
	typ        string
	statements map[string]int // How often each, with the symbol and others like it made anonymous.
	count      int
	first      string // Of those. For a variable, that is its declaration.
}

// usesOf lists, in the order of their first use, the symbols that are in own and not in other.
func usesOf(funcs []*function, own, other map[symbol]string) (all []*usage) {
	isUnique := func(s symbol) bool {
		_, here := own[s]
		_, there := other[s]
		return here && !there
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(own)), isUnique) {
		return nil
	}
	uses := map[string]*usage{}
	// A token quotes its strs, so these marks cannot stand in it otherwise.
	mark := func(s symbol) string {
		marked := "\x00" + string('0'+rune(s.kind)) + s.name + "\x00"
		if uses[marked] == nil {
			uses[marked] = &usage{symbol: s, typ: own[s], statements: map[string]int{}}
			all = append(all, uses[marked])
		}
		return marked
	}
	for _, f := range funcs {
		_, keys := f.spell(func(s symbol) string {
			_, compared := own[s]
			switch {
			case isUnique(s):
				return mark(s)
			case s.kind == aLocal && !compared:
				return "?"
			}
			return f.program.newName(s)
		})
		for _, key := range keys {
			if isUnique(f.symbol()) { // What a function does says as much as who calls it.
				key += mark(f.symbol())
			}
			noteUses(key, uses)
		}
	}
	return all
}

func noteUses(key string, uses map[string]*usage) {
	parts := strings.Split(key, "\x00")
	for i := 1; i < len(parts); i += 2 {
		blanked := slices.Clone(parts)
		for j := 1; j < len(parts); j += 2 {
			if parts[j] != parts[i] {
				blanked[j] = "?"
			} else {
				blanked[j] = "@"
			}
		}
		u := uses["\x00"+parts[i]+"\x00"]
		u.statements[strings.Join(blanked, "")]++
		u.count++
		u.first = cmp.Or(u.first, strings.Join(blanked, ""))
	}
}

func matchSymbols(gone, fresh []*usage) map[symbol]string {
	type match struct {
		from, to *usage
		share    float64
	}
	var matches []match
	for _, from := range gone {
		for _, to := range fresh {
			common := 0
			for key, n := range from.statements {
				common += min(n, to.statements[key])
			}
			share := float64(common) / float64(max(from.count, to.count))
			beginsAlike := from.first == to.first || from.kind == aFunction || from.kind == aField
			if from.kind == to.kind && from.typ == to.typ && beginsAlike && share > 0.5 {
				matches = append(matches, match{from, to, share})
			}
		}
	}
	// Symbols that are used alike keep their order.
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.share, a.share) })
	renamed, taken := map[symbol]string{}, map[*usage]bool{}
	for _, m := range matches {
		if !taken[m.from] && !taken[m.to] {
			taken[m.from], taken[m.to] = true, true
			renamed[m.from.symbol] = m.to.name
		}
	}
	return renamed
}
