// Package json turns JSON into a task's values and back, guided by their types.
package json

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/charset"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/vm/bytecode"
)

// MaxDepth limits nesting in both directions, and with it the use of Go's stack.
const MaxDepth = 10_000

// ignored stands for the type of a value that is checked but not kept.
const ignored = bytecode.Void

type decoder struct {
	scanner
	call         *vm.Call
	types        *bytecode.Types
	list, object bytecode.TypeID     // [any] and {str: any}
	keys         map[string]vm.Value // so that objects share the strs of their keys
	path         []step
	inDefault    bool // forged bytecode could have a default that needs itself
}

// A step leads from an array or object to one of its values.
type step struct {
	key   string
	index int // -1 for a key
}

func spell(path []step) string {
	var b strings.Builder
	if len(path) > 12 {
		b.WriteString("…")
		path = path[len(path)-12:]
	}
	for _, s := range path {
		if s.index < 0 {
			fmt.Fprintf(&b, "[%s]", text.Quote(s.key))
		} else {
			fmt.Fprintf(&b, "[%d]", s.index)
		}
	}
	return b.String()
}

// Decode makes a value of type t. For an any, arrays get the type list and objects the type object.
func Decode(c *vm.Call, source string, t, list, object bytecode.TypeID) (vm.Value, error) {
	d := decoder{call: c, types: c.Types(), list: list, object: object, keys: map[string]vm.Value{}}
	d.text = charset.TrimMark(source)
	v, err := d.value(t)
	if d.peek(); err == nil && d.at < len(d.text) {
		err = fmt.Errorf("%w; if each line is a value, parse them one by one", d.unexpected("the end of the text"))
	}
	if err != nil {
		before := d.text[:d.at]
		line, column := 1+strings.Count(before, "\n"), 1+utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
		place := fmt.Sprintf("line %d, column %d", line, column)
		if len(d.path) > 0 {
			place += ", in " + spell(d.path)
		}
		return v, fmt.Errorf("bad JSON at %s: %w", place, err)
	}
	return v, nil
}

func (d *decoder) value(due bytecode.TypeID) (v vm.Value, err error) {
	first, start := d.peek(), d.at
	t := d.types.Required(due)
	takes := func(own bytecode.TypeID) bool { return t == own || t == bytecode.Any || t == ignored }
	var found string
	switch {
	case first == '[' || first == '{':
		return d.container(t)
	case first == '"':
		s, err := d.str()
		if found = "a string"; err != nil || t == ignored {
			return v, err
		} else if takes(bytecode.Str) {
			return d.call.NewStr(s), nil
		}
	case first == '-' || isDigit(first):
		literal, whole, err := d.number()
		if found = "a number"; err != nil || t == ignored {
			return v, err
		} else if takes(bytecode.Int) || t == bytecode.Float {
			if v, err = number(literal, whole, t); err != nil {
				d.at = start
			}
			return v, err
		}
	case d.word("true"), d.word("false"):
		if found = d.text[start:d.at]; takes(bytecode.Bool) {
			return vm.BoolValue(first == 't'), nil
		}
	case d.word("null"):
		if found = "null"; due == ignored || d.types.Nullable(due) {
			return v, nil
		}
	default:
		return v, d.unexpected("a value")
	}
	d.at = start
	return v, d.misfit(due, found)
}

func (d *decoder) misfit(due bytecode.TypeID, found string) error {
	return fmt.Errorf("expected %s, but found %s", d.types.Name(due), found)
}

func number(literal string, whole bool, t bytecode.TypeID) (vm.Value, error) {
	if whole && t != bytecode.Float {
		n, err := strconv.ParseInt(literal, 10, 64)
		if err != nil {
			return vm.Value{}, fmt.Errorf("%s does not fit in an int; json.decode can take it as a float", text.Quote(literal))
		}
		return vm.IntValue(n), nil
	}
	x, _ := strconv.ParseFloat(literal, 64) // Too large a one is inf, as in Python.
	if t != bytecode.Int {
		return vm.FloatValue(x), nil
	}
	if x != math.Trunc(x) || math.Abs(x) >= 1<<53 {
		return vm.Value{}, fmt.Errorf("expected int, but found %s; declare it a float", text.Quote(literal))
	}
	return vm.IntValue(int64(x)), nil
}

func (d *decoder) container(t bytecode.TypeID) (v vm.Value, err error) {
	if len(d.path) == MaxDepth {
		d.path = nil
		return v, fmt.Errorf("it nests more than %d deep", MaxDepth)
	}
	array := d.peek() == '['
	if t == bytecode.Any {
		if t = d.object; array {
			t = d.list
		}
	}
	switch of := d.types.At(t); {
	case t == ignored:
		err = d.members(func(step) error {
			_, err := d.value(ignored)
			return err
		})
	case array && of.Kind == bytecode.KindList:
		v = d.call.NewList(t, 0)
		err = d.members(func(step) error {
			elem, err := d.value(of.Elems[0])
			if err == nil {
				v.Push(elem)
			}
			return err
		})
	case array && of.Wraps && d.types.Kind(of.Elems[0]) == bytecode.KindMap:
		return d.set(t)
	case array && of.Kind == bytecode.KindTuple:
		return d.tuple(t)
	case !array && of.Kind == bytecode.KindMap:
		return d.mapOf(t)
	case !array && of.Kind == bytecode.KindRecord && !of.Wraps:
		return d.record(t)
	case array:
		err = d.misfit(t, "an array")
	default:
		err = d.misfit(t, "an object")
	}
	return v, err
}

// members reads an array or an object, and has each value read by member.
func (d *decoder) members(member func(step) error) error {
	object, end := d.peek() == '{', "]"
	if object {
		end = "}"
	}
	d.at++
	if d.word(end) {
		return nil
	}
	for i := 0; ; i++ {
		here := step{index: i}
		if object {
			if d.peek() != '"' {
				return d.unexpected("a key in double quotes")
			}
			key, err := d.str()
			if err != nil {
				return err
			}
			if here = (step{key, -1}); !d.word(":") {
				return d.unexpected(`":"`)
			}
		}
		d.path = append(d.path, here)
		if err := member(here); err != nil {
			return err
		}
		d.path = d.path[:len(d.path)-1]
		if d.word(end) {
			return nil
		} else if !d.word(",") {
			return d.unexpected(`"," or "` + end + `"`)
		}
	}
}

func (d *decoder) set(t bytecode.TypeID) (vm.Value, error) {
	inner := d.types.At(t).Elems[0]
	items := d.call.NewMap(inner)
	return d.call.NewRecord(t, items), d.members(func(step) error {
		elem, err := d.value(d.types.At(inner).Elems[0])
		if err == nil {
			items.Put(elem, vm.BoolValue(true))
		}
		return err
	})
}

func (d *decoder) tuple(t bytecode.TypeID) (vm.Value, error) {
	due, start := d.types.At(t).Elems, d.at
	var parts []vm.Value
	err := d.members(func(s step) error {
		of := ignored
		if s.index < len(due) {
			of = due[s.index]
		}
		part, err := d.value(of)
		parts = append(parts, part)
		return err
	})
	if err == nil && len(parts) != len(due) {
		d.at, err = start, d.misfit(t, fmt.Sprintf("an array of %d", len(parts)))
	}
	if err != nil {
		return vm.Value{}, err
	}
	return d.call.NewRecord(t, parts...), nil
}

func (d *decoder) mapOf(t bytecode.TypeID) (vm.Value, error) {
	of, m := d.types.At(t).Elems, d.call.NewMap(t)
	return m, d.members(func(s step) error {
		key, err := d.key(s.key, of[0])
		if err != nil {
			return err
		}
		value, err := d.value(of[1])
		if err == nil {
			m.Put(key, value)
		}
		return err
	})
}

func (d *decoder) key(key string, t bytecode.TypeID) (vm.Value, error) {
	switch t {
	case bytecode.Str:
		v, known := d.keys[key]
		if !known {
			if v = d.call.NewStr(key); len(d.keys) < 1000 {
				d.keys[key] = v
			}
		}
		return v, nil
	case bytecode.Int:
		if n, err := strconv.ParseInt(key, 10, 64); err == nil {
			return vm.IntValue(n), nil
		}
	case bytecode.Bool:
		if key == "true" || key == "false" {
			return vm.BoolValue(key == "true"), nil
		}
	}
	return vm.Value{}, d.misfit(t, "the key "+text.Quote(key))
}

func (d *decoder) record(t bytecode.TypeID) (vm.Value, error) {
	of, start := d.types.At(t), d.at
	fields, given := make([]vm.Value, len(of.Elems)), make([]bool, len(of.Elems))
	err := d.members(func(s step) (err error) {
		if i := slices.Index(of.Fields, s.key); i >= 0 {
			fields[i], err = d.value(of.Elems[i])
			given[i] = true
		} else {
			_, err = d.value(ignored)
		}
		return err
	})
	if err != nil {
		return vm.Value{}, err
	}
	for i, field := range fields {
		if !given[i] && of.Default(i) != "" && !d.inDefault {
			inner := decoder{call: d.call, types: d.types, list: d.list, object: d.object, keys: d.keys, inDefault: true}
			inner.text = of.Default(i)
			if fields[i], err = inner.value(of.Elems[i]); err != nil {
				return vm.Value{}, fmt.Errorf("the default of %q: %w", of.Fields[i], err)
			}
		} else if field.IsNil() && !d.types.Nullable(of.Elems[i]) {
			d.at = start
			return vm.Value{}, fmt.Errorf("the object has no %q, which %s needs; declare the field %s? if it may be absent", of.Fields[i], of.Name, d.types.Name(of.Elems[i]))
		}
	}
	return d.call.NewRecord(t, fields...), nil
}
