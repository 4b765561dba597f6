package bytecode

import (
	"encoding/binary"
	"strings"
)

// A TypeID is an index into a program's [Types].
type TypeID uint32

// The types that every program has.
const (
	Void TypeID = iota // only a function's or a task's result
	Int
	Float
	Bool
	Str
	Bytes
	Any
	Error // has three str fields: message, kind and trace
	FirstType
)

// A Kind is the shape of a type. The numbers are part of the file formats.
type Kind uint8

// The kinds, with what each keeps in [Type.Elems].
const (
	KindVoid Kind = iota
	KindInt
	KindFloat
	KindBool
	KindStr
	KindBytes
	KindAny
	KindRecord   // the fields' types
	KindList     // the element
	KindMap      // the key and the value
	KindTuple    // the parts
	KindOptional // T, which cannot itself hold nil
	KindFunc     // the parameters, then the result
	KindTask     // the result, or nothing for a plain task
	KindCell     // the type of the captured variable that it holds
	KindCursor   // the map that it walks
)

// A Type describes values. Records are distinct by id, and may name later
// types. Every other type stands once in a program, after its Elems.
type Type struct {
	Kind  Kind
	Elems []TypeID

	// The rest is for records. Name includes type arguments: "Pair[int, str]".
	Name     string
	Fields   []string
	Defaults []string // see Default
	// Wraps marks a library collection whose first field is a list or map. It
	// prints as Name([elements or keys]) and compares by that field's content.
	Wraps bool
	// Tagged marks a member of a union, whose JSON says which type it is.
	Tagged bool
	// Numeric marks the library's complex number and its arrays, which print and compare by their content.
	Numeric Numeric
}

// Numeric says which of the library's numeric records a type is.
type Numeric uint8

// A Complex has two floats. The arrays have the fields below.
const (
	NotNumeric Numeric = iota
	Complex
	RealArray    // of the ints, floats or bools in its data
	ComplexArray // of pairs of the floats in its data
)

// The fields of an array. Positions count the entries of its data. The last five repeat what the
// shape and the strides say, so that a loop can find an element without reading those lists.
const (
	ArrayData       = iota // a list
	ArrayShape             // an [int]
	ArrayStrides           // an [int]
	ArrayOffset            // the position of the first element
	ArrayLength            // the shape of an array with one axis, and else 0
	ArrayRows              // the shape of an array with two axes, and else 0
	ArrayColumns           // likewise
	ArrayRowStride         // the first stride, or 0
	ArrayLastStride        // the last stride, or 0
	ArrayFields
)

// IsArray reports whether the type is one of the library's arrays.
func (t *Type) IsArray() bool { return t.Numeric == RealArray || t.Numeric == ComplexArray }

// Params returns a function type's parameters.
func (t *Type) Params() []TypeID { return t.Elems[:len(t.Elems)-1] }

// Result returns a function type's result.
func (t *Type) Result() TypeID { return t.Elems[len(t.Elems)-1] }

// IsGenerator reports whether the type is the library's record for one. Its first field is the function that resumes it.
func (t *Type) IsGenerator() bool {
	return t.Kind == KindRecord && len(t.Fields) == 2 && t.Fields[0] == "_resume" && strings.HasPrefix(t.Name, "generator[")
}

// Default returns, as JSON, what a decoder gives a field that its input lacks, or "".
func (t *Type) Default(field int) string {
	if field < len(t.Defaults) {
		return t.Defaults[field]
	}
	return ""
}

// IsRef reports whether a register of this type holds a heap reference.
func (id TypeID) IsRef() bool { return id > Bool }

// Types is a program's table of types.
type Types struct {
	list   []Type
	byForm map[string]TypeID
}

// NewTypes returns a table that holds the predeclared types.
func NewTypes() *Types {
	return &Types{byForm: map[string]TypeID{}, list: []Type{
		{Kind: KindVoid}, {Kind: KindInt}, {Kind: KindFloat}, {Kind: KindBool},
		{Kind: KindStr}, {Kind: KindBytes}, {Kind: KindAny},
		{Kind: KindRecord, Name: "error", Fields: []string{"message", "kind", "trace"}, Elems: []TypeID{Str, Str, Str}},
	}}
}

// Len returns the number of types.
func (ts *Types) Len() int { return len(ts.list) }

// At returns a type. The pointer is good until the next Add.
func (ts *Types) At(id TypeID) *Type { return &ts.list[id] }

// Kind returns a type's kind.
func (ts *Types) Kind(id TypeID) Kind { return ts.list[id].Kind }

// From returns the types from id on, as a [Unit] holds them.
func (ts *Types) From(id TypeID) []Type { return ts.list[id:] }

// Add returns the id of t. A record always gets a new one; fill in the fields
// of a recursive record afterwards, through At.
func (ts *Types) Add(t Type) TypeID {
	id := TypeID(len(ts.list))
	if t.Kind != KindRecord {
		key := form(t.Kind, t.Elems)
		if old, ok := ts.byForm[key]; ok {
			return old
		}
		ts.byForm[key] = id
	}
	ts.list = append(ts.list, t)
	return id
}

// Find returns the id of a type that is not a record, if the table has it.
func (ts *Types) Find(kind Kind, elems ...TypeID) (TypeID, bool) {
	id, ok := ts.byForm[form(kind, elems)]
	return id, ok
}

func form(kind Kind, elems []TypeID) string {
	key := append(make([]byte, 0, 32), byte(kind))
	for _, e := range elems {
		key = binary.AppendUvarint(key, uint64(e))
	}
	return string(key)
}

// Nullable reports whether the type can hold nil.
func (ts *Types) Nullable(id TypeID) bool { return id == Any || ts.Kind(id) == KindOptional }

// Required returns T for T?, and any other type as it is.
func (ts *Types) Required(id TypeID) TypeID {
	if t := ts.At(id); t.Kind == KindOptional {
		return t.Elems[0]
	}
	return id
}

// IsValue reports whether programs can hold the type in a variable.
func (ts *Types) IsValue(id TypeID) bool {
	kind := ts.Kind(id)
	return kind != KindVoid && kind != KindCell && kind != KindCursor
}

// Assignable reports whether a value of one type is, bit for bit, also a value
// of the other. A reference is its own T? and any; a number needs [Box].
func (ts *Types) Assignable(from, to TypeID) bool {
	return from == to || from.IsRef() && ts.IsValue(from) && (to == Any || ts.Required(to) == from)
}

// Name spells a type as source code does.
func (ts *Types) Name(id TypeID) string {
	t := ts.At(id)
	switch t.Kind {
	case KindRecord:
		return t.Name
	case KindList:
		return "[" + ts.names(t.Elems) + "]"
	case KindMap:
		return "{" + ts.Name(t.Elems[0]) + ": " + ts.Name(t.Elems[1]) + "}"
	case KindTuple:
		return "(" + ts.names(t.Elems) + ")"
	case KindOptional:
		if ts.Kind(t.Elems[0]) == KindFunc {
			return "(" + ts.names(t.Elems) + ")?"
		}
		return ts.names(t.Elems) + "?"
	case KindFunc:
		if t.Result() == Void {
			return "fn(" + ts.names(t.Params()) + ")"
		}
		return "fn(" + ts.names(t.Params()) + ") -> " + ts.Name(t.Result())
	case KindTask:
		if len(t.Elems) == 0 {
			return "task"
		}
		return "task[" + ts.names(t.Elems) + "]"
	case KindCell:
		return "cell[" + ts.names(t.Elems) + "]"
	case KindCursor:
		return "cursor[" + ts.names(t.Elems) + "]"
	}
	return [...]string{"void", "int", "float", "bool", "str", "bytes", "any"}[t.Kind]
}

func (ts *Types) names(ids []TypeID) string {
	parts := make([]string, len(ids))
	for i, id := range ids {
		parts[i] = ts.Name(id)
	}
	return strings.Join(parts, ", ")
}
