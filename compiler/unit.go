package compiler

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/lang/tree"
	"github.com/godwit-vm/godwit/internal/lang/types"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/lang"
)

// unit builds the tables that all functions share.
type unit struct {
	bytecode.Unit
	table    *bytecode.Types
	nextType bytecode.TypeID // the first that no earlier unit holds
	typeIDs  map[*types.Type]bytecode.TypeID
	records  []*types.Type
	filled   int // how many of those have had their fields entered
	strs     numbering[string]
	imports  numbering[bytecode.Import]
	globals  numbering[*tree.Var]
	funcs    numbering[*tree.Func]

	// late holds the nested functions that are captured before their own closure
	// is made. Each lives in a cell, which holds nil until then.
	late   map[*tree.Var]bool
	copies int // see maxCopies

	// joining is the function that waits for the job's other tasks before it returns, if any.
	joining *tree.Func
	// defines holds what the main function of each entry first puts in slots.
	defines map[*tree.Func][]*tree.Func
	// links number the globals and records of units that were adopted, if any were.
	links map[string]int64

	exports   bool
	hasUnions bool
	outline   *outliner // Nil unless one is wanted.
}

// numbering gives things consecutive numbers as they are first met.
type numbering[T comparable] struct {
	list    []T
	numbers map[T]int64
	emitted int // how many of list stand in earlier units
	// find, if not nil, gives the number that a thing has in a unit that was adopted.
	find func(T) (int64, bool)
}

func (n *numbering[T]) of(thing T) int64 {
	number, ok := n.numbers[thing]
	if !ok && n.find != nil {
		if number, ok = n.find(thing); ok {
			n.numbers[thing] = number
		}
	}
	if !ok {
		if n.numbers == nil {
			n.numbers = map[T]int64{}
		}
		number = int64(len(n.list))
		n.numbers[thing], n.list = number, append(n.list, thing)
	}
	return number
}

func newUnit() *unit {
	return &unit{table: bytecode.NewTypes(), late: map[*tree.Var]bool{}, typeIDs: map[*types.Type]bytecode.TypeID{
		types.Void: bytecode.Void, types.Never: bytecode.Void, types.Int: bytecode.Int, types.Float: bytecode.Float, types.Bool: bytecode.Bool,
		types.Str: bytecode.Str, types.Bytes: bytecode.Bytes, types.Any: bytecode.Any, types.Error: bytecode.Error,
	}, nextType: bytecode.FirstType}
}

// fresh returns the things that no earlier unit holds.
func (n *numbering[T]) fresh() []T {
	fresh := slices.Clip(n.list[n.emitted:])
	n.emitted = len(n.list)
	return fresh
}

// assemble emits all that main reaches and no earlier unit holds.
func (u *unit) assemble(main *tree.Func) (*bytecode.Unit, error) {
	out := u.Unit
	u.Unit, u.copies = bytecode.Unit{}, 0
	out.Main = int(u.funcs.of(main))
	for ; u.funcs.emitted < len(u.funcs.list); u.funcs.emitted++ {
		source := u.funcs.list[u.funcs.emitted]
		f, problem := u.function(source)
		if problem != nil {
			return nil, lang.Diagnostics{source.File.Diagnose(source.Span, problem.message, problem.hint)}
		}
		out.Funcs = append(out.Funcs, f)
	}
	for _, v := range u.globals.fresh() {
		out.Globals = append(out.Globals, bytecode.Global{Name: v.Name, Type: u.typeID(v.Type)})
	}
	u.fillRecords()
	out.Types, out.Strs, out.Imports = slices.Clip(u.table.From(u.nextType)), u.strs.fresh(), u.imports.fresh()
	u.nextType = bytecode.TypeID(u.table.Len())
	return &out, nil
}

var kinds = map[types.Kind]bytecode.Kind{
	types.KindList: bytecode.KindList, types.KindMap: bytecode.KindMap, types.KindTuple: bytecode.KindTuple,
	types.KindOptional: bytecode.KindOptional, types.KindFunc: bytecode.KindFunc, types.KindTask: bytecode.KindTask,
	types.KindCursor: bytecode.KindCursor,
}

func (u *unit) typeID(t *types.Type) bytecode.TypeID {
	id, ok := u.typeIDs[t]
	if ok {
		return id
	}
	if t.IsBoxed() {
		u.hasUnions = true // An any itself has an id from the start.
		return bytecode.Any
	}
	switch id, ok = u.linkedRecord(t); {
	case ok:
	case t.Kind == types.KindRecord:
		record := bytecode.Type{Kind: bytecode.KindRecord, Name: t.String(), Wraps: t.Wraps, Numeric: numeric(t)}
		record.Tagged = t.Origin.Tagged && record.Numeric == bytecode.NotNumeric
		id = u.table.Add(record)
		u.records = append(u.records, t)
	default:
		elems := make([]bytecode.TypeID, len(t.Elems))
		for i, elem := range t.Elems {
			elems[i] = u.typeID(elem)
		}
		id = u.compound(kinds[t.Kind], elems...)
	}
	u.typeIDs[t] = id
	return id
}

func numeric(t *types.Type) bytecode.Numeric {
	switch {
	case t.IsComplex():
		return bytecode.Complex
	case !t.IsArray():
		return bytecode.NotNumeric
	case t.Elems[0].IsComplex():
		return bytecode.ComplexArray
	}
	return bytecode.RealArray
}

func (u *unit) compound(kind bytecode.Kind, elems ...bytecode.TypeID) bytecode.TypeID {
	return u.table.Add(bytecode.Type{Kind: kind, Elems: elems})
}

// fillRecords comes last, because a record's fields may name the record.
func (u *unit) fillRecords() {
	for ; u.filled < len(u.records); u.filled++ {
		t := u.records[u.filled]
		for _, field := range t.Fields {
			id := u.typeID(field.Type)
			record := u.table.At(u.typeIDs[t])
			record.Fields, record.Elems = append(record.Fields, field.Name), append(record.Elems, id)
			record.Defaults = append(record.Defaults, field.Default)
		}
	}
}

// inCell reports whether closures must share v. Whatever else they capture, they copy.
func (u *unit) inCell(v *tree.Var) bool { return v.Captured && v.Assigned || u.late[v] }

// contentType is the type of what v's register or cell holds.
func (u *unit) contentType(v *tree.Var) bytecode.TypeID {
	if u.late[v] {
		return u.compound(bytecode.KindOptional, u.typeID(v.Type))
	}
	return u.typeID(v.Type)
}

// storageType is the type of v's register.
func (u *unit) storageType(v *tree.Var) bytecode.TypeID {
	if u.inCell(v) {
		return u.compound(bytecode.KindCell, u.contentType(v))
	}
	return u.contentType(v)
}

// captures returns the variables that a closure of f holds.
func captures(f *tree.Func) []*tree.Var {
	var held []*tree.Var
	for _, v := range f.Captures {
		if !v.Static {
			held = append(held, v)
		}
	}
	return held
}
