// Package json turns JSON into a task's values and back, guided by their types.
package json

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/charset"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/stdlib/internal/text"
	"github.com/godwit-vm/godwit/vm"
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
	inKey        bool // the text is a key, in which a sweep writes a tuple as print does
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
	return decode(c, scanner{text: source}, t, list, object)
}

// DecodeStoppably is Decode for a call that keeps the rules of [vm.Call.Spend].
func DecodeStoppably(c *vm.Call, source string, t, list, object bytecode.TypeID) (vm.Value, error) {
	return decode(c, scanner{text: source, spend: c.Spend}, t, list, object)
}

func decode(c *vm.Call, source scanner, t, list, object bytecode.TypeID) (vm.Value, error) {
	d := decoder{scanner: source, call: c, types: c.Types(), list: list, object: object, keys: map[string]vm.Value{}}
	d.text = charset.TrimMark(d.text)
	v, err := d.value(t)
	if d.peek(); err == nil && d.at < len(d.text) {
		err = d.unexpected("the end of the text")
		if d.advice() == "" {
			err = fmt.Errorf("%w; if each line is a value, parse them one by one", err)
		}
	}
	if err != nil {
		line, column := d.place()
		place := fmt.Sprintf("line %d, column %d", line, column)
		if len(d.path) > 0 {
			place += ", in " + spell(d.path)
		}
		return v, fmt.Errorf("bad JSON at %s: %w", place, err)
	}
	return v, nil
}

func (d *decoder) value(due bytecode.TypeID) (v vm.Value, err error) {
	d.count(unitsPerValue)
	first, start := d.peek(), d.at
	t := d.types.Required(due)
	takes := func(own bytecode.TypeID) bool { return t == own || t == bytecode.Any || t == ignored }
	var found string
	switch {
	case first == '[' || first == '{' || first == '(' && d.inKey:
		return d.container(t)
	case first == '"':
		s, err := d.str()
		if found = "a string"; err != nil || t == ignored {
			return v, err
		} else if takes(bytecode.Str) {
			return d.call.NewStr(s), nil
		}
		if x, ok := nonFinite[s]; ok && t == bytecode.Float {
			return vm.FloatValue(x), nil
		}
		if s == "NA" && t != due { // R's jsonlite writes a missing number so.
			return v, nil
		}
		if _, err := strconv.ParseFloat(s, 64); err == nil && (t == bytecode.Int || t == bytecode.Float) {
			found += fmt.Sprintf("; the number is in quotes, so declare it a str, and convert it with %s()", d.types.Name(t))
		}
	case d.word("NaN"), d.word("Infinity"), d.word("-Infinity"):
		found = d.text[start:d.at]
		if takes(bytecode.Float) {
			return vm.FloatValue(nonFinite[found]), nil
		}
		if found == "NaN" && t != due { // In pandas it is the missing value of any column.
			return v, nil
		}
	case first == '-' || isDigit(first):
		literal, whole, err := d.number()
		if found = "a number"; err != nil || t == ignored {
			return v, err
		} else if t == bytecode.Str && whole && overflows(literal) {
			return d.call.NewStr(literal), nil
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
		found += fmt.Sprintf("; declare it %s? if it may be null", d.types.Name(due))
	default:
		return v, d.unexpected("a value")
	}
	d.at = start
	return v, d.misfit(due, found)
}

func (d *decoder) misfit(due bytecode.TypeID, found string) error {
	return fmt.Errorf("expected %s, but found %s", d.types.Name(due), found)
}

func (d *decoder) container(t bytecode.TypeID) (v vm.Value, err error) {
	if len(d.path) == MaxDepth {
		d.path = nil
		return v, fmt.Errorf("it nests more than %d deep", MaxDepth)
	}
	array := d.peek() != '{'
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
	} else if d.peek() == '(' {
		end = ")"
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
	default:
		inner := decoder{call: d.call, types: d.types, keys: d.keys, inKey: true}
		inner.text, inner.spend = key, d.spend
		v, err := inner.value(t)
		if err == nil && inner.at == len(key) {
			return v, nil
		}
	}
	return vm.Value{}, d.misfit(t, "the key "+text.Quote(key))
}
