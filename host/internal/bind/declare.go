// Package bind joins Go functions and values to Godwit ones, by reflection: it
// declares them to the checker, and copies values in and out of a task.
package bind

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"unicode"

	"github.com/godwit-vm/godwit/lang"
)

// A field is one that a struct shows to programs.
type field struct {
	name  string
	index int
	typ   reflect.Type
}

var fieldCache sync.Map // From a struct's reflect.Type to its []field.

func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldCache.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for i := range t.NumField() {
		f := t.Field(i)
		name := f.Tag.Get("godwit")
		if name == "" {
			name = snakeCase(f.Name)
		}
		if f.IsExported() && name != "-" {
			fields = append(fields, field{name, i, f.Type})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

// snakeCase turns UserID into user_id, HTTPCode into http_code, and IDs into ids.
func snakeCase(name string) string {
	var out strings.Builder
	letters := []rune(name)
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) && letters[i-1] != '_' {
			rest := letters[i+1:]
			startsWord := len(rest) > 0 && unicode.IsLower(rest[0]) && string(rest) != "s"
			if startsWord || !unicode.IsUpper(letters[i-1]) {
				out.WriteByte('_')
			}
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

// declarations is library source in the making.
type declarations struct {
	source  strings.Builder
	records map[string]reflect.Type
	taken   func(name string) bool
	within  map[reflect.Type]bool // The types being spelled, since the innermost struct.
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func isInt(t reflect.Type) bool { return reflect.Int <= t.Kind() && t.Kind() <= reflect.Uintptr }

// scalarName spells the types that hold no others, and gives "" for the rest.
func scalarName(t reflect.Type) string {
	switch kind := t.Kind(); {
	case isInt(t):
		return "int"
	case kind == reflect.Float32 || kind == reflect.Float64:
		return "float"
	case kind == reflect.Complex64 || kind == reflect.Complex128:
		return "complex"
	case kind == reflect.Bool:
		return "bool"
	case kind == reflect.String:
		return "str"
	case isBytes(t):
		return "bytes"
	case kind == reflect.Interface && t.NumMethod() == 0:
		return "any"
	}
	return ""
}

func isKey(t reflect.Type) bool {
	return isInt(t) || t.Kind() == reflect.Bool || t.Kind() == reflect.String
}

// spell returns the Godwit type for t, and declares the records in it.
func (d *declarations) spell(t reflect.Type) (string, error) {
	if name := scalarName(t); name != "" {
		return name, nil
	}
	if element, isArray := elementOf(t); isArray {
		return "array[" + element.String() + "]", nil
	}
	if d.within[t] {
		return "", fmt.Errorf("the type %v contains itself, which only a struct may", t)
	}
	d.within[t] = true
	defer delete(d.within, t)
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		elem, err := d.spell(t.Elem())
		return "[" + elem + "]", err
	case reflect.Map:
		if !isKey(t.Key()) {
			return "", fmt.Errorf("the keys of %v are not integers, strings or bools", t)
		}
		elem, err := d.spell(t.Elem())
		return "{" + scalarName(t.Key()) + ": " + elem + "}", err
	case reflect.Pointer:
		elem, err := d.spell(t.Elem())
		if elem == "any" || strings.HasSuffix(elem, "?") {
			return elem, err
		}
		return elem + "?", err
	case reflect.Struct:
		return t.Name(), d.record(t)
	}
	return "", fmt.Errorf("no Godwit type matches %v; use numbers, strings, bools, slices, maps, structs, pointers and any", t)
}

func (d *declarations) record(t reflect.Type) error {
	name, fields := t.Name(), fieldsOf(t)
	switch known := d.records[name]; {
	case known == t:
		return nil
	case !lang.IsName(name) || name[0] == '_':
		return fmt.Errorf("%v needs a plain name to be a record; declare a type for it", t)
	case known != nil || d.taken(name):
		return fmt.Errorf("the name of %v is taken; declare a type with another", t)
	case len(fields) == 0:
		return fmt.Errorf("%v has no exported fields; pass a number or a string for it", t)
	}
	d.records[name] = t
	outer := d.within
	d.within = map[reflect.Type]bool{}
	defer func() { d.within = outer }()
	parts, seen := make([]string, len(fields)), map[string]bool{}
	for i, f := range fields {
		typ, err := d.spell(f.typ)
		if err == nil && (!lang.IsName(f.name) || f.name[0] == '_' || seen[f.name]) {
			err = errors.New("it cannot be called " + f.name + "; name it with a tag, as in `godwit:\"other\"`")
		}
		if err != nil {
			return fmt.Errorf("field %s of %v: %w", t.Field(f.index).Name, t, err)
		}
		parts[i], seen[f.name] = f.name+": "+typ, true
		if f.typ.Kind() == reflect.Pointer {
			parts[i] += " = nil"
		}
	}
	fmt.Fprintf(&d.source, "type %s { %s }\n", name, strings.Join(parts, ", "))
	return nil
}

func (d *declarations) spellAll(types []reflect.Type) (names []string, err error) {
	names = make([]string, len(types))
	for i, t := range types {
		names[i], err = d.spell(t)
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// function declares f, and returns its signature as the vm spells it.
func (d *declarations) function(f *function) (signature string, err error) {
	params, err := d.spellAll(f.params)
	if err != nil {
		return "", err
	}
	results, err := d.spellAll(f.results)
	if err != nil {
		return "", err
	}
	var result string
	if len(results) == 1 {
		result = " -> " + results[0]
	} else if len(results) > 1 {
		result = " -> (" + strings.Join(results, ", ") + ")"
	}
	named := make([]string, len(params))
	for i, param := range params {
		named[i] = fmt.Sprintf("arg%d: %s", i+1, param)
	}
	fmt.Fprintf(&d.source, "fn %s(%s)%s = go %q\n", f.name, strings.Join(named, ", "), result, f.name)
	return "fn(" + strings.Join(params, ", ") + ")" + result, nil
}
