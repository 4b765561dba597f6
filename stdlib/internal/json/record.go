package json

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// asName spells a key such as "result.cost" or "first-name" as a field can be named.
func asName(key string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, key)
}

func (d *decoder) record(t bytecode.TypeID) (vm.Value, error) {
	of, start := d.types.At(t), d.at
	fields, given := make([]vm.Value, len(of.Elems)), make([]bool, len(of.Elems))
	type member struct {
		step
		at int
	}
	// A key that is only like a field's name is read afterwards, if the object has no better.
	var alike map[int]member
	read := func(i int) (err error) {
		if of.Default(i) != "" && !d.types.Nullable(of.Elems[i]) && d.word("null") {
			given[i] = false
			return nil
		}
		given[i] = true
		fields[i], err = d.value(of.Elems[i])
		return err
	}
	d.count(int64(len(fields)))
	err := d.members(func(s step) error {
		d.count(int64(len(fields)))
		if i := slices.Index(of.Fields, s.key); i >= 0 {
			return read(i)
		}
		if i := slices.Index(of.Fields, asName(s.key)); i >= 0 {
			if alike == nil {
				alike = map[int]member{}
			}
			alike[i] = member{s, d.at}
		}
		_, err := d.value(ignored)
		return err
	})
	if err != nil {
		return vm.Value{}, err
	}
	end := d.at
	for i := range fields {
		if m, ok := alike[i]; ok && !given[i] {
			d.at, d.path = m.at, append(d.path, m.step)
			if err := read(i); err != nil {
				return vm.Value{}, err
			}
			d.at, d.path = end, d.path[:len(d.path)-1]
		}
		if !given[i] && of.Default(i) != "" && !d.inDefault {
			inner := decoder{call: d.call, types: d.types, list: d.list, object: d.object, keys: d.keys, inDefault: true}
			inner.text, inner.spend = of.Default(i), d.spend
			fields[i], err = inner.value(of.Elems[i])
			if err != nil {
				return vm.Value{}, fmt.Errorf("the default of %q: %w", of.Fields[i], err)
			}
		} else if fields[i].IsNil() && !d.types.Nullable(of.Elems[i]) {
			d.at = start
			return vm.Value{}, fmt.Errorf("the object has no %q, which %s needs; declare the field %s? if it may be absent", of.Fields[i], of.Name, d.types.Name(of.Elems[i]))
		}
	}
	return d.call.NewRecord(t, fields...), nil
}
