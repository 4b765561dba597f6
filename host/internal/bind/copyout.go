package bind

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/vm"
)

// A copy may take leastBudget bytes, and budgetRatio times the task's heap.
const (
	leastBudget = 64 << 20
	budgetRatio = 32
)

var errTooLarge = errors.New("the value shares so many of its parts that a copy would be too large")

// A copier takes values out of a task. Sharing is lost in Go, so without the
// budget a small list that holds another twice, and so on, would fill the memory.
type copier struct {
	types  *bytecode.Types
	budget int64
}

// CopyOut returns a copy of v as a T.
func CopyOut[T any](v vm.Value) (T, error) {
	var out T
	switch plain := any(&out).(type) {
	case *int64:
		if v.Type() == bytecode.Int {
			*plain = v.Int()
			return out, nil
		}
	case *int:
		if v.Type() == bytecode.Int && int64(int(v.Int())) == v.Int() {
			*plain = int(v.Int())
			return out, nil
		}
	case *float64:
		if v.Type() == bytecode.Float {
			*plain = v.Float()
			return out, nil
		}
	}
	into := new(T) // Apart from out, which then stays on the stack.
	if err := copyOut(v, reflect.ValueOf(into).Elem()); err != nil {
		return out, err
	}
	return *into, nil
}

func copyOut(v vm.Value, into reflect.Value) error {
	task := v.Task()
	c := copier{task.Program().Code().Types, leastBudget + budgetRatio*int64(task.HeapBytes())}
	return c.copy(v, into, 0)
}

func (c *copier) afford(count int, size uintptr) error {
	c.budget -= int64(count) * int64(size)
	if c.budget < 0 {
		return placedError{errTooLarge}
	}
	return nil
}

func (c *copier) copy(v vm.Value, into reflect.Value, depth int) error {
	have, t := c.types.At(v.Type()), into.Type()
	switch kind := t.Kind(); {
	case depth > maxDepth:
		return errTooDeep
	case have.Wraps:
		return c.collection(v.Field(0), into, depth+1)
	case v.IsNil() && (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map):
		into.SetZero()
		return nil
	case kind == reflect.Pointer:
		into.Set(reflect.New(t.Elem()))
		return c.fill(v, into.Elem(), depth+1)
	case have.IsArray():
		return c.array(v.Array(), into, depth)
	case have.Numeric == bytecode.Complex:
		return c.element(strided.Of(v.Complex()), into, depth)
	case kind == reflect.Interface && t.NumMethod() == 0 && c.plainType(have) != nil:
		plain := reflect.New(c.plainType(have)).Elem()
		err := c.fill(v, plain, depth)
		into.Set(plain)
		return err
	case have.Kind == bytecode.KindInt && isInt(t):
		return setInt(into, v.Int())
	case have.Kind == bytecode.KindInt && into.CanFloat():
		into.SetFloat(float64(v.Int()))
		return nil
	case have.Kind == bytecode.KindFloat && into.CanFloat():
		into.SetFloat(v.Float())
		return nil
	case have.Kind == bytecode.KindBool && kind == reflect.Bool:
		into.SetBool(v.Bool())
		return nil
	case have.Kind == bytecode.KindStr && kind == reflect.String:
		into.SetString(v.Str())
		return c.afford(into.Len(), 1)
	case have.Kind == bytecode.KindBytes && isBytes(t):
		into.SetBytes([]byte(v.View()))
		return c.afford(into.Len(), 1)
	case have.Kind == bytecode.KindList && (kind == reflect.Slice || kind == reflect.Array):
		return c.sequence(v.Len(), v.Index, into, depth+1)
	case have.Kind == bytecode.KindTuple && (kind == reflect.Slice || kind == reflect.Array):
		return c.sequence(len(have.Elems), v.Field, into, depth+1)
	case have.Kind == bytecode.KindMap && kind == reflect.Map:
		return c.entries(v, into, depth+1)
	case have.Kind == bytecode.KindRecord && kind == reflect.Map && t.Key().Kind() == reflect.String:
		return c.recordAsMap(v, into, depth+1)
	case kind == reflect.Struct && (have.Kind == bytecode.KindRecord || have.Kind == bytecode.KindTuple && len(have.Elems) == len(fieldsOf(t))):
		return c.fields(v, into, depth+1)
	case v.IsNil() && t == reflect.TypeFor[struct{}]():
		return nil
	case v.IsNil():
		return fmt.Errorf("nil does not fit a Go %v", t)
	}
	return fmt.Errorf("a value of type %s does not fit a Go %v", c.types.Name(v.Type()), t)
}

// fill copies into a place that has just been allocated.
func (c *copier) fill(v vm.Value, into reflect.Value, depth int) error {
	if err := c.afford(1, into.Type().Size()); err != nil {
		return err
	}
	return c.copy(v, into, depth)
}

var plainTypes = map[bytecode.Kind]reflect.Type{
	bytecode.KindInt: reflect.TypeFor[int64](), bytecode.KindFloat: reflect.TypeFor[float64](), bytecode.KindBool: reflect.TypeFor[bool](),
	bytecode.KindStr: reflect.TypeFor[string](), bytecode.KindBytes: reflect.TypeFor[[]byte](), bytecode.KindList: reflect.TypeFor[[]any](),
	bytecode.KindTuple: reflect.TypeFor[[]any](), bytecode.KindRecord: reflect.TypeFor[map[string]any](),
}

// plainType returns the type that a value has within a Go any, or nil.
func (c *copier) plainType(t *bytecode.Type) reflect.Type {
	if t.Kind != bytecode.KindMap {
		return plainTypes[t.Kind]
	}
	if key := plainTypes[c.types.Kind(t.Elems[0])]; isKey(key) {
		return reflect.MapOf(key, reflect.TypeFor[any]())
	}
	return nil
}

func setInt(into reflect.Value, n int64) error {
	switch {
	case into.CanInt() && !into.OverflowInt(n):
		into.SetInt(n)
	case into.CanUint() && n >= 0 && !into.OverflowUint(uint64(n)):
		into.SetUint(uint64(n))
	default:
		return fmt.Errorf("%d does not fit a Go %v", n, into.Type())
	}
	return nil
}

func (c *copier) sequence(n int, elem func(int) vm.Value, into reflect.Value, depth int) error {
	return c.each(n, into, func(i int) error { return c.copy(elem(i), into.Index(i), depth) })
}

// each gives a slice its n elements, and has them filled.
func (c *copier) each(n int, into reflect.Value, fill func(i int) error) error {
	if err := c.afford(n, into.Type().Elem().Size()); err != nil {
		return err
	}
	if into.Kind() == reflect.Slice {
		into.Set(reflect.MakeSlice(into.Type(), n, n))
	} else if n != into.Len() {
		return fmt.Errorf("%d elements do not fit a Go %v", n, into.Type())
	}
	for i := range n {
		if err := fill(i); err != nil {
			return within(fmt.Sprintf("element %d", i), err)
		}
	}
	return nil
}

// collection takes a set or a heap as the list of what it holds.
func (c *copier) collection(items vm.Value, into reflect.Value, depth int) error {
	if c.types.Kind(items.Type()) == bytecode.KindList {
		return c.copy(items, into, depth)
	}
	var keys []vm.Value
	for key := range items.Entries {
		keys = append(keys, key)
	}
	list := into
	if scalarName(into.Type()) == "any" {
		list = reflect.New(reflect.TypeFor[[]any]()).Elem()
	} else if into.Kind() != reflect.Slice {
		return fmt.Errorf("a set does not fit a Go %v; use a slice", into.Type())
	}
	err := c.sequence(len(keys), func(i int) vm.Value { return keys[i] }, list, depth)
	into.Set(list)
	return err
}

// mapCost is about what an empty Go map takes.
const mapCost = 256

func (c *copier) makeMap(into reflect.Value) error {
	into.Set(reflect.MakeMap(into.Type()))
	return c.afford(1, mapCost)
}

func (c *copier) entries(v vm.Value, into reflect.Value, depth int) error {
	if err := c.makeMap(into); err != nil {
		return err
	}
	for key, value := range v.Entries {
		goKey, goValue := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		if err := c.fill(key, goKey, depth); err != nil {
			return within("a key", err)
		} else if !goKey.Comparable() {
			return fmt.Errorf("the key %s does not fit a Go %v", key, into.Type())
		}
		if err := c.fill(value, goValue, depth); err != nil {
			return within("the value for "+key.String(), err)
		}
		into.SetMapIndex(goKey, goValue)
	}
	return nil
}

func (c *copier) recordAsMap(v vm.Value, into reflect.Value, depth int) error {
	if err := c.makeMap(into); err != nil {
		return err
	}
	have := c.types.At(v.Type())
	for i, name := range have.Fields {
		value := reflect.New(into.Type().Elem()).Elem()
		if err := c.fill(v.Field(i), value, depth); err != nil {
			return within(partName(have, i), err)
		}
		into.SetMapIndex(reflect.ValueOf(name).Convert(into.Type().Key()), value)
	}
	return nil
}

// fields takes a record's fields by name, and a tuple's in order. A pointer may be left out.
func (c *copier) fields(v vm.Value, into reflect.Value, depth int) error {
	have := c.types.At(v.Type())
	for i, f := range fieldsOf(into.Type()) {
		if have.Kind == bytecode.KindRecord {
			i = slices.Index(have.Fields, f.name)
		}
		if i < 0 && f.typ.Kind() == reflect.Pointer {
			continue
		} else if i < 0 {
			return fmt.Errorf("%s has no field %s, which a Go %v needs", have.Name, f.name, into.Type())
		}
		if err := c.copy(v.Field(i), into.Field(f.index), depth); err != nil {
			return within(partName(have, i), err)
		}
	}
	return nil
}
