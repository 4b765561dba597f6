// Package types describes the types of Godwit values. A Table makes each type
// once, so two types are the same exactly when their pointers are equal.
package types

import (
	"encoding/binary"
	"slices"
	"strings"
)

// Kind is the shape of a type.
type Kind uint8

// The kinds, with what each keeps in Type.Elems.
const (
	KindBasic    Kind = iota
	KindList          // the element
	KindMap           // the key and the value
	KindTuple         // the items
	KindOptional      // T, which cannot itself hold nil
	KindFunc          // the parameters, then the result
	KindTask          // the result, or nothing for a plain task
	KindRecord        // the type arguments
	KindCursor        // the map that a loop walks
	KindParam         // a type parameter, while a call's types are being inferred
	KindUnion         // the type arguments. At run time its values are held as an any
)

// Type is a type.
type Type struct {
	Kind  Kind
	Elems []*Type
	Name  string // of a basic type, a record or a type parameter

	Fields []Field
	// Members are those of a union, with those of other unions spelled out, and nil left to HoldsNil.
	Members  []*Type
	HoldsNil bool
	// Tagged marks the Origin of a record that is a member of a union.
	Tagged bool
	// Wraps marks a library collection, which keeps its content in its first field.
	Wraps bool
	// Origin is the record or union that this is an instance of. One without type parameters is its own.
	Origin *Type
	// Home tells an Origin from all others by where it was declared, in any release.
	Home string
	// Place says where an Origin was declared, if another type has its name.
	Place string

	// Open is set while a part is still to be found out: the type has a Nil, an Unknown or a parameter in it.
	Open bool
	// Size counts the parts of the type as it is written out.
	Size int

	id int
}

// Field is a field of a record.
type Field struct {
	Name    string
	Type    *Type
	Default string // as JSON, if it has one that is written out in full
}

// The basic types, and the record that errors are.
var (
	Int   = &Type{Name: "int", Size: 1, id: 1}
	Float = &Type{Name: "float", Size: 1, id: 2}
	Bool  = &Type{Name: "bool", Size: 1, id: 3}
	Str   = &Type{Name: "str", Size: 1, id: 4}
	Bytes = &Type{Name: "bytes", Size: 1, id: 5}
	Any   = &Type{Name: "any", Size: 1, id: 6}
	Error = &Type{Kind: KindRecord, Name: "error", Size: 1, id: 7, Fields: []Field{{Name: "message", Type: Str}, {Name: "kind", Type: Str}, {Name: "trace", Type: Str}}}

	// Void is the type of what gives no value, and Never of what does not even end.
	Void  = &Type{Name: "nothing", Size: 1, id: 8}
	Never = &Type{Name: "never", Size: 1, id: 9}

	// Nil is the type of the literal nil, and Unknown of the elements of [], until their context is known.
	Nil     = &Type{Name: "nil", Size: 1, Open: true, id: 10}
	Unknown = &Type{Name: "…", Size: 1, Open: true, id: 11}
	// Invalid is the type of a mistake. It fits everywhere, so that a mistake is reported once.
	Invalid = &Type{Name: "?", Size: 1, id: 12}
)

const firstID = 13

// Table makes the types of one program. Its zero value is ready to use.
type Table struct {
	byForm map[string]*Type
	count  int
}

// Declare returns a new record, union or type parameter, distinct from all others.
func (tb *Table) Declare(kind Kind, name string) *Type {
	t := &Type{Kind: kind, Name: name, Size: 1, Open: kind == KindParam, id: firstID + tb.count}
	tb.count++
	if kind != KindParam {
		t.Origin = t
	}
	return t
}

// Make returns the type of a kind other than record, basic and parameter.
// A type with an Invalid part is Invalid.
func (tb *Table) Make(kind Kind, elems ...*Type) *Type {
	if kind == KindOptional && elems[0].Nullable() {
		return elems[0]
	}
	return tb.intern(Type{Kind: kind, Elems: elems})
}

// Instance returns a generic record or union with its type arguments. The caller fills in the Fields.
func (tb *Table) Instance(origin *Type, args []*Type) *Type {
	if len(args) == 0 {
		return origin
	}
	return tb.intern(Type{Kind: origin.Kind, Name: origin.Name, Wraps: origin.Wraps, HoldsNil: origin.HoldsNil, Origin: origin, Elems: args})
}

// With returns t with other parts.
func (tb *Table) With(t *Type, elems []*Type) *Type {
	if t.Kind == KindRecord || t.Kind == KindUnion {
		return tb.Instance(t.Origin, elems)
	}
	return tb.Make(t.Kind, elems...)
}

// Func returns a function type.
func (tb *Table) Func(params []*Type, result *Type) *Type {
	return tb.Make(KindFunc, append(slices.Clip(params), result)...)
}

func (tb *Table) intern(t Type) *Type {
	if slices.Contains(t.Elems, Invalid) {
		return Invalid
	}
	form := string(rune(t.Kind)) + Key(t.Elems)
	if t.Origin != nil {
		form += Key([]*Type{t.Origin})
	}
	if old := tb.byForm[form]; old != nil {
		return old
	}
	t.Elems, t.Size, t.id = slices.Clone(t.Elems), 1, firstID+tb.count
	tb.count++
	for _, e := range t.Elems {
		t.Open = t.Open || e.Open
		t.Size = min(t.Size+e.Size, 1<<29)
	}
	if tb.byForm == nil {
		tb.byForm = map[string]*Type{}
	}
	made := t
	tb.byForm[form] = &made
	return &made
}

// Key returns a string that is the same for the same types of one table.
func Key(ts []*Type) string {
	key := make([]byte, 0, 32)
	for _, t := range ts {
		key = binary.AppendUvarint(key, uint64(t.id))
	}
	return string(key)
}

// Identity spells a type so that no other of its program is spelled the same.
// Saved sessions hold these, so the spelling is fixed.
func (t *Type) Identity() string {
	name := [...]string{KindList: "list", KindMap: "map", KindTuple: "tuple", KindOptional: "optional", KindFunc: "fn", KindTask: "task", KindCursor: "cursor", KindUnion: ""}[t.Kind]
	if t.Origin != nil {
		name = t.Origin.Home
	} else if name == "" {
		name = t.Name
	}
	return Identify(name, t.Elems)
}

// Identify adds the identities of type arguments to a name.
func Identify(name string, args []*Type) string {
	if len(args) == 0 {
		return name
	}
	parts := make([]string, len(args))
	for i, arg := range args {
		parts[i] = arg.Identity()
	}
	return name + "[" + strings.Join(parts, ", ") + "]"
}

// Params returns a function type's parameters.
func (t *Type) Params() []*Type { return t.Elems[:len(t.Elems)-1] }

// Result returns a function type's result.
func (t *Type) Result() *Type { return t.Elems[len(t.Elems)-1] }

// Nullable reports whether the type can hold nil.
func (t *Type) Nullable() bool { return t == Any || t == Nil || t.Kind == KindOptional || t.HoldsNil }

// IsBoxed reports whether values of the type carry their own type at run time, as those of an any do.
func (t *Type) IsBoxed() bool { return t == Any || t.Required().Kind == KindUnion }

// HasUnion reports whether a union is the type or one of its parts. It does not look into records.
func (t *Type) HasUnion() bool {
	return t.Kind == KindUnion || t.Kind != KindRecord && slices.ContainsFunc(t.Elems, (*Type).HasUnion)
}

// Required returns T for T?, and any other type as it is.
func (t *Type) Required() *Type {
	if t.Kind == KindOptional {
		return t.Elems[0]
	}
	return t
}

// IsNumber reports whether the type is int or float.
func (t *Type) IsNumber() bool { return t == Int || t == Float }

// IsArray reports whether the type is one of the library's arrays.
func (t *Type) IsArray() bool { return t.Origin != nil && t.Origin.Home == "library:array" }

// IsComplex reports whether the type is the library's complex number.
func (t *Type) IsComplex() bool { return t.Home == "library:complex" }

// IsScalar reports whether a value of the type is a word and not a reference.
func (t *Type) IsScalar() bool { return t.IsNumber() || t == Bool }

// IsKey reports whether maps can have keys of the type, as far as it is known.
func (t *Type) IsKey() bool {
	if t.Kind == KindTuple {
		return all(t.Elems, (*Type).IsKey)
	}
	return t == Int || t == Str || t == Bool || t == Invalid || t == Unknown || t.Kind == KindParam
}

// IsOrdered reports whether < applies to the type.
func (t *Type) IsOrdered() bool {
	if t.Kind == KindTuple || t.Kind == KindList {
		return all(t.Elems, (*Type).IsOrdered)
	}
	return t.IsScalar() || t == Str || t == Bytes
}

func all(ts []*Type, holds func(*Type) bool) bool {
	return !slices.ContainsFunc(ts, func(t *Type) bool { return !holds(t) })
}

// String spells the type as source code does.
func (t *Type) String() string { return t.spell((*Type).String) }

// Describe is String for a message: it tells records of the same name apart.
func (t *Type) Describe() string {
	text := t.spell((*Type).Describe)
	if t.Origin != nil && t.Origin.Place != "" {
		return text + " (" + t.Origin.Place + ")"
	}
	return text
}

func (t *Type) spell(part func(*Type) string) string {
	switch t.Kind {
	case KindList:
		return "[" + part(t.Elems[0]) + "]"
	case KindMap:
		return "{" + part(t.Elems[0]) + ": " + part(t.Elems[1]) + "}"
	case KindTuple:
		if len(t.Elems) == 1 {
			return "(" + part(t.Elems[0]) + ",)"
		}
		return "(" + join(t.Elems, part) + ")"
	case KindOptional:
		if t.Elems[0].Kind == KindFunc {
			return "(" + part(t.Elems[0]) + ")?"
		}
		return part(t.Elems[0]) + "?"
	case KindFunc:
		if t.Result() == Void {
			return "fn(" + join(t.Params(), part) + ")"
		}
		return "fn(" + join(t.Params(), part) + ") -> " + part(t.Result())
	case KindTask:
		return apply("task", t.Elems, part)
	case KindCursor:
		return apply("cursor", t.Elems, part)
	}
	return apply(t.Name, t.Elems, part)
}

// List spells types with commas between them.
func List(ts []*Type) string { return join(ts, (*Type).String) }

// DescribeAll is List for a message.
func DescribeAll(ts []*Type) string { return join(ts, (*Type).Describe) }

func join(ts []*Type, spell func(*Type) string) string {
	names := make([]string, len(ts))
	for i, t := range ts {
		names[i] = spell(t)
	}
	return strings.Join(names, ", ")
}

// Applied spells a name with its type arguments, if it has any.
func Applied(name string, args []*Type) string { return apply(name, args, (*Type).String) }

func apply(name string, args []*Type, spell func(*Type) string) string {
	if len(args) == 0 {
		return name
	}
	return name + "[" + join(args, spell) + "]"
}
