package bind

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/internal/vm/strided"
	"github.com/godwit-vm/godwit/vm"
)

// This file carries arrays and complex numbers between a program and Go.

// hostPath is that of the package which imports this one.
var hostPath = strings.TrimSuffix(reflect.TypeFor[field]().PkgPath(), "/internal/bind")

var goElements = []reflect.Kind{strided.Bool: reflect.Bool, strided.Int: reflect.Int64, strided.Float: reflect.Float64, strided.Complex: reflect.Complex128}

// elementOf returns the type of a Go array's elements, if t is one: a host.Array.
func elementOf(t reflect.Type) (element strided.Element, isArray bool) {
	if t.PkgPath() != hostPath || !strings.HasPrefix(t.Name(), "Array[") {
		return 0, false
	}
	data, _ := t.FieldByName("Data")
	return strided.Element(slices.Index(goElements, data.Type.Elem().Kind())), true
}

// memoryOf returns the bytes of a slice of elements.
func memoryOf(data reflect.Value) []byte {
	return unsafe.Slice((*byte)(data.UnsafePointer()), data.Len()*int(data.Type().Elem().Size()))
}

// arrayIn takes a Go array, or slices within slices.
func arrayIn(c *vm.Call, x reflect.Value, to bytecode.TypeID) (vm.Value, error) {
	due := c.ElementOf(to)
	shape, data, err := flatten(x)
	if err != nil {
		return vm.Value{}, err
	}
	if data.Type().Elem().Kind() != goElements[due] {
		return vm.Value{}, fmt.Errorf("a Go %v is given where %s is due; its elements must be %v", x.Type(), c.Types().Name(to), goElements[due])
	}
	if !strided.IsShape(shape) || (strided.Layout{Shape: shape}).Size() != data.Len() {
		return vm.Value{}, fmt.Errorf("%d elements do not make an array of the shape %s", data.Len(), strided.Spell(shape))
	}
	made, a := c.NewArray(to, shape)
	copy(a.Data, memoryOf(data))
	due.SwapIfBigEndian(a.Data)
	return made, nil
}

// flatten returns a shape, and a slice of all the elements.
func flatten(x reflect.Value) (shape []int, data reflect.Value, err error) {
	if _, isArray := elementOf(x.Type()); isArray {
		return x.FieldByName("Shape").Interface().([]int), x.FieldByName("Data"), nil
	}
	if x.Type().Elem().Kind() != reflect.Slice {
		return []int{x.Len()}, x, nil
	}
	if x.Type().Elem().Elem().Kind() == reflect.Slice {
		return nil, data, fmt.Errorf("a Go %v nests too deeply for an array; give a host.Array", x.Type())
	}
	shape, data = []int{x.Len(), 0}, reflect.Zero(x.Type().Elem())
	for i, row := range x.Seq2() {
		if i.Int() > 0 && row.Len() != shape[1] {
			return nil, data, fmt.Errorf("the rows of an array must be equally long, and these have %d and %d elements", shape[1], row.Len())
		}
		shape[1], data = row.Len(), reflect.AppendSlice(data, row)
	}
	return shape, data, nil
}

// array fills a Go array, or else takes the array as lists within lists.
func (c *copier) array(a strided.Array, into reflect.Value, depth int) error {
	t := into.Type()
	element, isArray := elementOf(t)
	switch {
	case isArray && element == a.Element:
		if err := c.afford(a.Size(), uintptr(element.Bytes())); err != nil {
			return err
		}
		data := into.FieldByName("Data")
		data.Set(reflect.MakeSlice(data.Type(), a.Size(), a.Size()))
		into.FieldByName("Shape").Set(reflect.ValueOf(slices.Clone(a.Shape)))
		a.Layout = a.Merged()
		a.Read(memoryOf(data), 0)
		return nil
	case len(a.Shape) == 0:
		return c.element(a, into, depth)
	case scalarName(t) == "any":
		var list []any
		err := c.array(a, reflect.ValueOf(&list).Elem(), depth)
		into.Set(reflect.ValueOf(list))
		return err
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return c.each(a.Shape[0], into, func(i int) error { return c.array(a.Row(i), into.Index(i), depth+1) })
	}
	return fmt.Errorf("an array[%v] of the shape %s does not fit a Go %v", a.Element, strided.Spell(a.Shape), t)
}

func (c *copier) element(a strided.Array, into reflect.Value, depth int) error {
	switch {
	case a.Element == strided.Bool:
		return c.copy(vm.BoolValue(a.Bool()), into, depth)
	case a.Element == strided.Int:
		return c.copy(vm.IntValue(a.Int()), into, depth)
	case a.Element == strided.Float:
		return c.copy(vm.FloatValue(a.Float()), into, depth)
	case into.CanComplex():
		into.SetComplex(a.Complex())
	case scalarName(into.Type()) == "any":
		into.Set(reflect.ValueOf(a.Complex()))
	default:
		return fmt.Errorf("a complex number does not fit a Go %v", into.Type())
	}
	return nil
}
