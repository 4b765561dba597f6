package update

import (
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// This file says what the objects of the heap become: it is the updater as a vm.Mapping.
// Its errors count only if the state really has such an object.

// noType stands for an old type that has no counterpart.
const noType = ^bytecode.TypeID(0)

// pairTypes finds each old type's counterpart. It adds those that only an `any` still holds to the new program's table.
func (u *updater) pairTypes() {
	u.types = bytecode.NewTypes()
	for _, t := range u.next.Types.From(bytecode.FirstType) {
		u.types.Add(t)
	}
	frames := u.newFrames()
	for id := range bytecode.TypeID(u.old.Types.Len()) {
		t, next := u.old.Types.At(id), id
		switch frame, isFrame := frames[id]; {
		case id < bytecode.FirstType:
		case isFrame:
			next = frame
		case t.Kind == bytecode.KindRecord:
			next = u.newRecord(id)
		default:
			elems := make([]bytecode.TypeID, len(t.Elems))
			for i, elem := range t.Elems {
				elems[i] = u.newTypes[elem]
			}
			next = noType
			if !slices.Contains(elems, noType) {
				next = u.types.Add(bytecode.Type{Kind: t.Kind, Elems: elems})
			}
		}
		u.newTypes = append(u.newTypes, next)
	}
}

// newRecord goes by name. Records of different files may share one, and then their fields or their order decide.
func (u *updater) newRecord(old bytecode.TypeID) bytecode.TypeID {
	name := u.old.typeName(old)
	was := filter(u.old.records(), func(id bytecode.TypeID) bool { return u.old.typeName(id) == name })
	is := filter(u.next.records(), func(id bytecode.TypeID) bool { return u.next.Types.Name(id) == name })
	alike := filter(is, func(id bytecode.TypeID) bool {
		return slices.Equal(u.next.Types.At(id).Fields, u.old.Types.At(old).Fields)
	})
	switch {
	case len(alike) == 1:
		return alike[0]
	case len(was) == len(is):
		return is[slices.Index(was, old)]
	}
	return noType
}

// fits reports whether an old value can stand in a new place: as it is, or as the language converts implicitly and without fail.
func (u *updater) fits(old, next bytecode.TypeID) bool {
	from, to := u.newTypes[contentOf(u.old.Types, old)], contentOf(u.types, next)
	if from == noType {
		return false
	}
	required := u.types.Required(to)
	return u.types.Assignable(from, to) || !from.IsRef() && (to == bytecode.Any || required == from || from == bytecode.Int && required == bytecode.Float)
}

// Type implements vm.Mapping.
func (u *updater) Type(old bytecode.TypeID) (bytecode.TypeID, []vm.Origin, error) {
	next, was := u.newTypes[old], u.old.Types.At(old)
	if next == noType {
		return 0, nil, hint.Errorf("cannot update: the state holds a value of type %s, which the new code lacks", u.old.Types.Name(old)).
			Suggest("keep that type, and some code that uses it")
	}
	if was.Kind != bytecode.KindRecord {
		return next, nil, nil
	}
	is := u.types.At(next)
	if row, isTable := strings.CutPrefix(is.Name, "_table["); isTable && !u.hasSameFields(strings.TrimSuffix(row, "]")) {
		return 0, nil, hint.Errorf("cannot update the type %s: a loop is reading a table into it, and has matched the columns with its old fields", strings.TrimSuffix(row, "]")).
			Suggest("keep its fields until that loop has ended")
	}
	origins := make([]vm.Origin, len(is.Fields))
	for i, field := range is.Fields {
		from := u.oldField(old, next, i)
		origins[i].Index = from
		if from == unpaired {
			var err error
			origins[i], err = u.defaultOf(next, i)
			if err != nil {
				return 0, nil, err
			}
		} else if !u.fits(was.Elems[from], is.Elems[i]) {
			return 0, nil, hint.Errorf("cannot update the type %s: its field `%s` was %s and is now %s", is.Name, field, u.old.Types.Name(was.Elems[from]), u.types.Name(is.Elems[i])).
				Suggest("keep that field, and add one of the new type with a default")
		}
	}
	return next, origins, nil
}

// hasSameFields reports whether the new records of a name have the fields of their counterparts, in the same order.
func (u *updater) hasSameFields(name string) bool {
	return !slices.ContainsFunc(u.old.records(), func(old bytecode.TypeID) bool {
		next := u.newTypes[old]
		return next != noType && u.types.Name(next) == name && !slices.Equal(u.old.Types.At(old).Fields, u.types.At(next).Fields)
	})
}

func (u *updater) oldField(old, next bytecode.TypeID, field int) int {
	for i := range u.old.Types.At(old).Fields {
		if u.old.newName(u.old.fieldSymbol(old, i)) == u.next.fieldSymbol(next, field).name {
			return i
		}
	}
	return unpaired
}

func (u *updater) defaultOf(record bytecode.TypeID, field int) (vm.Origin, error) {
	t := u.types.At(record)
	id, ok := u.outline.Defaults[compiler.Field{Record: record, Index: field}]
	if !ok {
		return vm.Origin{}, hint.Errorf("cannot update the type %s: the state holds records of it, and its new field `%s` has no default", t.Name, t.Fields[field]).
			Suggest("give it one, as in `%s: %s = …`", t.Fields[field], u.types.Name(t.Elems[field]))
	}
	f := u.next.funcs[id]
	e, certain := f.summary(), true
	for read := range e.reads {
		certain = certain && (read.typ != bytecode.Void || u.next.isImmutable(u.next.Globals[read.part].Type) && u.isSettled(read.part))
	}
	if !certain || e.reach != calculates || len(e.writes) > 0 {
		return vm.Origin{}, hint.Errorf("cannot update the type %s: what the default of `%s` (%s) would have given to each record cannot be told now", t.Name, t.Fields[field], f.place(0)).
			Suggest("make that default a constant")
	}
	return vm.Origin{Index: unpaired, Default: id, Shared: u.next.isImmutable(t.Elems[field])}, nil
}

// Closure implements vm.Mapping.
func (u *updater) Closure(old int) (int, []vm.Origin, error) {
	was := u.old.funcs[old]
	is := was.twin
	if is == nil {
		return 0, nil, hint.Errorf("cannot update %s: the state holds it as a value, and the new code has no function that is surely the same", was.title()).
			Suggest("keep the function, and the line that makes a value of it")
	}
	if u.newTypes[was.Type] != is.Type {
		return 0, nil, hint.Errorf("cannot update %s: the state holds it as a value, and its type has changed", was.title()).Suggest("keep its parameters and its result")
	}
	if was.isGenerator() {
		if err := u.checkGenerator(was); err != nil {
			return 0, nil, err
		}
	}
	origins := make([]vm.Origin, is.Captures)
	for i, t := range u.next.Captures(is.Func) {
		name := is.captureName(i)
		from := slices.IndexFunc(span(0, was.Captures), func(j int) bool {
			return was.newName(symbol{aLocal, was.captureName(j)}) == name && (name != "" || i == j && was.Captures == is.Captures)
		})
		if is.isGenerator() && t == is.frame() {
			from = slices.Index(u.old.Captures(was.Func), was.frame())
		}
		// A variable that is now assigned is shared by its closures, and those that exist have copies.
		if from < 0 || !u.fits(u.old.Captures(was.Func)[from], t) || u.types.Kind(t) == bytecode.KindCell && u.newTypes[u.old.Captures(was.Func)[from]] != t {
			return 0, nil, hint.Errorf("cannot update %s: the state holds closures of it that were made without `%s`, or with another kind of it", is.title(), name).
				Suggest("have it use only the outer variables that it did, or top-level ones")
		}
		origins[i].Index = from
	}
	return is.id, origins, nil
}

func (f *function) captureName(i int) string {
	v, _ := f.variableIn(bytecode.Reg(f.params()+i), 0)
	return v.Name
}
