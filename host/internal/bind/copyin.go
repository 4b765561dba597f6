package bind

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// maxDepth bounds the Go stack that a copy takes.
const maxDepth = 10_000

var errTooDeep = fmt.Errorf("the value contains itself, or is nested more than %d deep", maxDepth)

// within says in which part of a value a mistake lies. It names only the innermost.
func within(part string, err error) error {
	if _, placed := errors.AsType[placedError](err); placed || errors.Is(err, errTooDeep) {
		return err
	}
	return placedError{fmt.Errorf("in %s, %w", part, err)}
}

type placedError struct{ error }

// CopyIn makes in c's task a copy of x, for a place of some type.
func CopyIn(c *vm.Call, x any, to bytecode.TypeID) (vm.Value, error) {
	switch x := x.(type) {
	case int:
		if to == bytecode.Int {
			return vm.IntValue(int64(x)), nil
		}
	case int64:
		if to == bytecode.Int {
			return vm.IntValue(x), nil
		}
	case float64:
		if to == bytecode.Float {
			return vm.FloatValue(x), nil
		}
	case string:
		if to == bytecode.Str {
			return c.NewStr(x), nil
		}
	}
	return copyIn(c, reflect.ValueOf(x), to, 0)
}

func copyIn(c *vm.Call, x reflect.Value, to bytecode.TypeID, depth int) (vm.Value, error) {
	types := c.Types()
	for x.Kind() == reflect.Pointer || x.Kind() == reflect.Interface {
		x, depth = x.Elem(), depth+1
		if depth > maxDepth {
			break
		}
	}
	switch {
	case depth > maxDepth:
		return vm.Value{}, errTooDeep
	case !x.IsValid() && types.Nullable(to):
		return vm.Value{}, nil
	case !x.IsValid():
		return vm.Value{}, fmt.Errorf("nil is given where %s is due", types.Name(to))
	case to == bytecode.Any:
		to = typeWithinAny(types, x.Type())
	}
	to = types.Required(to)
	want, kind := types.At(to), x.Kind()
	sequence := kind == reflect.Slice || kind == reflect.Array
	_, isArray := elementOf(x.Type())
	switch {
	case want.IsArray() && (isArray || kind == reflect.Slice):
		return arrayIn(c, x, to)
	case want.Numeric == bytecode.Complex && x.CanComplex():
		return c.NewRecord(to, vm.FloatValue(real(x.Complex())), vm.FloatValue(imag(x.Complex()))), nil
	case want.IsArray(): // Its fields are not to be filled in.
	case to == bytecode.Int && x.CanInt():
		return vm.IntValue(x.Int()), nil
	case to == bytecode.Int && x.CanUint():
		if x.Uint() > math.MaxInt64 {
			return vm.Value{}, fmt.Errorf("%d is too large for an int", x.Uint())
		}
		return vm.IntValue(int64(x.Uint())), nil
	case to == bytecode.Float && (x.CanFloat() || isInt(x.Type())):
		return vm.FloatValue(x.Convert(reflect.TypeFor[float64]()).Float()), nil
	case to == bytecode.Bool && kind == reflect.Bool:
		return vm.BoolValue(x.Bool()), nil
	case to == bytecode.Str && kind == reflect.String:
		return c.NewStr(x.String()), nil
	case to == bytecode.Bytes && isBytes(x.Type()):
		return c.NewBytes(x.Bytes()), nil
	case want.Kind == bytecode.KindList && sequence:
		return listIn(c, x, to, depth+1)
	case want.Kind == bytecode.KindMap && (kind == reflect.Map && isKey(x.Type().Key()) || kind == reflect.Struct):
		return mapIn(c, x, to, depth+1)
	case want.Kind == bytecode.KindTuple && sequence && x.Len() == len(want.Elems):
		return recordIn(c, to, depth+1, func(i int) (reflect.Value, bool) { return x.Index(i), true })
	case want.Kind == bytecode.KindRecord && !want.Wraps && kind == reflect.Struct:
		fields := fieldsOf(x.Type())
		return recordIn(c, to, depth+1, func(i int) (reflect.Value, bool) {
			if at := slices.IndexFunc(fields, func(f field) bool { return f.name == want.Fields[i] }); at >= 0 {
				return x.Field(fields[at].index), true
			}
			return reflect.Value{}, false
		})
	case want.Kind == bytecode.KindRecord && !want.Wraps && kind == reflect.Map && x.Type().Key().Kind() == reflect.String:
		return recordIn(c, to, depth+1, func(i int) (reflect.Value, bool) {
			part := x.MapIndex(reflect.ValueOf(want.Fields[i]).Convert(x.Type().Key()))
			return part, part.IsValid()
		})
	}
	return vm.Value{}, fmt.Errorf("a Go %v is given where %s is due", x.Type(), types.Name(to))
}

var scalarIDs = map[string]bytecode.TypeID{
	"int": bytecode.Int, "float": bytecode.Float, "bool": bytecode.Bool, "str": bytecode.Str, "bytes": bytecode.Bytes,
}

// typeWithinAny picks the type that a Go value has as an any. It is the one that
// json.parse would give, so that it does not depend on the types that a program uses.
func typeWithinAny(types *bytecode.Types, t reflect.Type) bytecode.TypeID {
	id, found := scalarIDs[scalarName(t)]
	switch kind := t.Kind(); {
	case found:
	case kind == reflect.Slice || kind == reflect.Array:
		id, found = types.Find(bytecode.KindList, bytecode.Any)
	case kind == reflect.Struct || kind == reflect.Map && t.Key().Kind() == reflect.String:
		id, found = types.Find(bytecode.KindMap, bytecode.Str, bytecode.Any)
	}
	if !found {
		return bytecode.Any // Nothing fits it.
	}
	return id
}

func listIn(c *vm.Call, x reflect.Value, to bytecode.TypeID, depth int) (vm.Value, error) {
	list, of := c.NewList(to, x.Len()), c.Types().At(to).Elems[0]
	for i := range x.Len() {
		elem, err := copyIn(c, x.Index(i), of, depth)
		if err != nil {
			return vm.Value{}, within(fmt.Sprintf("element %d", i), err)
		}
		list.Push(elem)
	}
	return list, nil
}

// mapIn sorts a map's keys, since programs can see their order.
func mapIn(c *vm.Call, x reflect.Value, to bytecode.TypeID, depth int) (vm.Value, error) {
	made, of := c.NewMap(to), c.Types().At(to).Elems
	var entries [][2]reflect.Value
	if x.Kind() == reflect.Struct {
		for _, f := range fieldsOf(x.Type()) {
			entries = append(entries, [2]reflect.Value{reflect.ValueOf(f.name), x.Field(f.index)})
		}
	} else {
		for key, value := range x.Seq2() {
			entries = append(entries, [2]reflect.Value{key, value})
		}
		slices.SortFunc(entries, func(a, b [2]reflect.Value) int { return compareKeys(a[0], b[0]) })
	}
	for _, entry := range entries {
		key, err := copyIn(c, entry[0], of[0], depth)
		if err != nil {
			return vm.Value{}, within("a key", err)
		}
		value, err := copyIn(c, entry[1], of[1], depth)
		if err != nil {
			return vm.Value{}, within("the value for "+key.String(), err)
		}
		made.Put(key, value)
	}
	return made, nil
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	}
	return cmp.Compare(fmt.Sprint(a.Bool()), fmt.Sprint(b.Bool()))
}

// recordIn makes a record or a tuple. A field that can be nil may be left out.
func recordIn(c *vm.Call, to bytecode.TypeID, depth int, part func(i int) (reflect.Value, bool)) (vm.Value, error) {
	want := c.Types().At(to)
	values := make([]vm.Value, len(want.Elems))
	for i, of := range want.Elems {
		x, given := part(i)
		if !given && !c.Types().Nullable(of) {
			return vm.Value{}, fmt.Errorf("the Go value has nothing for the field %s of %s", want.Fields[i], want.Name)
		}
		var err error
		values[i], err = copyIn(c, x, of, depth)
		if err != nil {
			return vm.Value{}, within(partName(want, i), err)
		}
	}
	return c.NewRecord(to, values...), nil
}

func partName(t *bytecode.Type, i int) string {
	if t.Kind == bytecode.KindTuple {
		return fmt.Sprintf("part %d", i)
	}
	return "the field " + t.Fields[i]
}
