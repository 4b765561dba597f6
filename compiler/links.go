package compiler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// A session's units are never compiled twice, since a later release would compile
// them differently. New entries need only their globals and record types, which
// links find by where the source declares them. Functions are compiled anew as
// they are needed: those of the session are called through globals in any case.

// adopt makes the tables continue those of some units.
func (t *tip) adopt(units []*bytecode.Unit, entries []Entry) {
	for _, u := range units {
		for _, kind := range u.Types {
			t.table.Add(kind)
		}
		t.strs.adopt(u.Strs)
		t.imports.adopt(u.Imports)
		t.globals.adopt(make([]*tree.Var, len(u.Globals)))
		t.funcs.adopt(make([]*tree.Func, len(u.Funcs)))
		t.adopted = append(t.adopted, u.Globals...)
	}
	t.nextType, t.links = bytecode.TypeID(t.table.Len()), map[string]int64{}
	for _, entry := range entries {
		maps.Copy(t.links, entry.Links)
	}
	t.globals.find = t.linkedGlobal
}

func (n *numbering[T]) adopt(things []T) {
	if n.numbers == nil {
		n.numbers = map[T]int64{}
	}
	for _, thing := range things {
		n.numbers[thing], n.list = int64(len(n.list)), append(n.list, thing)
	}
	n.emitted = len(n.list)
}

func typeLink(t *types.Type) string { return "type " + t.Identity() }

func (t *tip) linkedGlobal(v *tree.Var) (int64, bool) {
	number, ok := t.links[v.Home]
	return number, ok && number >= 0 && number < int64(len(t.adopted)) && t.fits(v.Type, t.adopted[number].Type, map[*types.Type]bool{})
}

func (u *unit) linkedRecord(t *types.Type) (bytecode.TypeID, bool) {
	if u.links == nil || t.Kind != types.KindRecord {
		return 0, false
	}
	number, ok := u.links[typeLink(t)]
	id := bytecode.TypeID(number)
	return id, ok && number >= 0 && number < int64(u.nextType) && u.fits(t, id, map[*types.Type]bool{})
}

// fits reports whether an adopted type is t. Records that it is within are taken to fit.
func (u *unit) fits(t *types.Type, id bytecode.TypeID, within map[*types.Type]bool) bool {
	if known, ok := u.typeIDs[t]; ok {
		return known == id
	}
	if t.IsBoxed() {
		return id == bytecode.Any
	}
	adopted := u.table.At(id)
	if t.Kind != types.KindRecord {
		return adopted.Kind == kinds[t.Kind] && slices.EqualFunc(t.Elems, adopted.Elems, func(t *types.Type, id bytecode.TypeID) bool { return u.fits(t, id, within) })
	}
	if number, ok := u.links[typeLink(t)]; !ok || number != int64(id) || adopted.Kind != bytecode.KindRecord || len(adopted.Fields) != len(t.Fields) {
		return false
	}
	if within[t] {
		return true
	}
	within[t] = true
	for i, field := range t.Fields {
		if field.Name != adopted.Fields[i] || !u.fits(field.Type, adopted.Elems[i], within) {
			return false
		}
	}
	return true
}

// relink finds the variables of an entry that has been compiled before.
func (t *tip) relink(entry *tree.Entry) error {
	for _, v := range entry.Vars {
		if _, linked := t.linkedGlobal(v.Var); v.Replaces == nil && v.Var.Global && !linked {
			return fmt.Errorf("the variable `%s` was not saved as the %s that its source makes it", v.Var.Name, v.Var.Type)
		}
	}
	t.declare(entry)
	// This checker may make instances of generics that the first did not.
	for _, f := range entry.Defined {
		if _, linked := t.linkedGlobal(f.Slot); !linked {
			t.undefined = append(t.undefined, f)
		}
	}
	return nil
}

// linksOf names what the unit that has just been assembled adds.
func (t *tip) linksOf(u *bytecode.Unit) map[string]int64 {
	links := map[string]int64{}
	for _, v := range t.globals.list[len(t.globals.list)-len(u.Globals):] {
		links[v.Home] = t.globals.of(v)
	}
	for record, id := range t.typeIDs {
		if record.Kind == types.KindRecord && int(id) >= t.table.Len()-len(u.Types) {
			links[typeLink(record)] = int64(id)
		}
	}
	delete(links, "") // No source can name it again.
	return links
}
