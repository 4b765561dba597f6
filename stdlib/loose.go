package stdlib

import (
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// This file lets the prelude look into an any.

func anyType(c *vm.Call) {
	if c.Arg(0).IsNil() {
		c.ReturnStr("nil")
	} else {
		c.ReturnStr(c.Types().Name(c.Arg(0).Type()))
	}
}

// anyShape gives the numbers that the prelude's loose.gw names.
func anyShape(c *vm.Call) {
	const other, list, tuple, mapping, collection = 0, 1, 2, 3, 4
	switch of := c.Types().At(c.Arg(0).Type()); {
	case of.Kind == bytecode.KindList:
		c.ReturnInt(list)
	case of.Kind == bytecode.KindTuple:
		c.ReturnInt(tuple)
	case of.Kind == bytecode.KindMap:
		c.ReturnInt(mapping)
	case of.Wraps:
		c.ReturnInt(collection)
	default:
		c.ReturnInt(other)
	}
}

// anyItems lists the elements of a list, a tuple or a collection, or the keys of a map.
func anyItems(c *vm.Call) {
	whole := c.Arg(0)
	if c.Types().At(whole.Type()).Wraps {
		whole = whole.Field(0)
	}
	items := c.NewList(c.ResultType(), 0)
	add := func(item vm.Value) {
		c.Spend(unitsPerPart)
		items.Push(item)
	}
	switch of := c.Types().At(whole.Type()); of.Kind {
	case bytecode.KindList:
		for i := range whole.Len() {
			add(whole.Index(i))
		}
	case bytecode.KindTuple:
		for i := range of.Elems {
			add(whole.Field(i))
		}
	case bytecode.KindMap:
		for key := range whole.Entries {
			add(key)
		}
	}
	c.Return(items)
}
