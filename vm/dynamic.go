package vm

import (
	"math"
	"strings"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// This file holds the operations on values whose type is known only at run time.

func (t *Task) box(v heap.Value) heap.Ref {
	if v.Type.IsRef() || v.Type == bytecode.Void {
		return v.Word
	}
	return t.heap.NewObject(heap.Header(v.Type, 0), v.Word)
}

func (t *Task) unbox(r heap.Ref) heap.Value {
	return t.heap.Dynamic(heap.Value{Type: bytecode.Any, Word: r})
}

func (t *Task) is(r heap.Ref, want bytecode.TypeID) bool {
	types := t.prog.code.Types
	if r == 0 {
		return types.Nullable(want)
	}
	have, want := t.heap.TypeOf(r), types.Required(want)
	return have == want || want == bytecode.Any || t.widensTask(have, want)
}

func (t *Task) widensTask(have, want bytecode.TypeID) bool {
	types := t.prog.code.Types
	return types.Kind(have) == bytecode.KindTask && types.Kind(want) == bytecode.KindTask && len(types.At(want).Elems) == 0
}

func (t *Task) cast(r heap.Ref, to bytecode.TypeID) uint64 {
	types := t.prog.code.Types
	v, want := t.unbox(r), types.Required(to)
	switch {
	case r == 0 && !types.Nullable(to):
		return t.throw("nil", "nil is used where %s is due", t.typeName(to))
	case r == 0, want == bytecode.Any, v.Type == want && to.IsRef():
		return r
	case v.Type == want:
		return v.Word
	case v.Type == bytecode.Int && want == bytecode.Float:
		v = heap.Value{Type: want, Word: math.Float64bits(float64(int64(v.Word)))}
		if to.IsRef() {
			return t.box(v)
		}
		return v.Word
	case t.widensTask(v.Type, want):
		return t.heap.NewObject(heap.Header(want, 0), t.heap.Field(r, 0))
	}
	have, due := t.typeName(v.Type), t.typeName(to)
	if have == t.typeName(want) {
		have, due = t.withFields(v.Type), "another "+t.withFields(want)
		return t.throw("type", "a value of type %s is used where %s is due: two declarations have that name", have, due)
	}
	return t.throw("type", "a value of type %s is used where %s is due", have, due)
}

// withFields spells a record with its fields' names. A program does not say where it was declared.
func (t *Task) withFields(id bytecode.TypeID) string {
	fields := t.prog.code.Types.At(id).Fields
	if len(fields) == 0 {
		return t.typeName(id)
	}
	return t.typeName(id) + " { " + strings.Join(fields, ", ") + " }"
}

func (t *Task) cannot(verb string, v heap.Value) uint64 {
	if v.Type == bytecode.Void {
		return t.throw("nil", "cannot %s nil", verb)
	}
	return t.throw("type", "cannot %s a value of type %s", verb, t.typeName(v.Type))
}

func (t *Task) anyLen(r heap.Ref) uint64 {
	v := t.unbox(r)
	switch t.prog.code.Types.Kind(v.Type) {
	case bytecode.KindStr:
		return t.heap.Aux(r)
	case bytecode.KindList, bytecode.KindBytes, bytecode.KindMap:
		return t.heap.Len(r)
	}
	return t.cannot("take the length of", v)
}

// indexing returns the types of the keys and the values of what an any holds.
func (t *Task) indexing(container heap.Value) (key, value bytecode.TypeID) {
	switch of := t.prog.code.Types.At(container.Type); of.Kind {
	case bytecode.KindMap:
		return of.Elems[0], of.Elems[1]
	case bytecode.KindList:
		return bytecode.Int, of.Elems[0]
	case bytecode.KindBytes:
		return bytecode.Int, bytecode.Int
	case bytecode.KindStr:
		return bytecode.Int, bytecode.Str
	}
	t.cannot("index", container)
	return bytecode.Any, bytecode.Any
}

func (t *Task) anyGet(r, index heap.Ref) heap.Ref {
	container := t.unbox(r)
	keyType, valueType := t.indexing(container)
	key, value := t.cast(index, keyType), uint64(0)
	switch {
	case t.thrown != nil:
	case container.Type == bytecode.Str:
		value = t.strChar(r, key)
	case t.prog.code.Types.Kind(container.Type) == bytecode.KindMap:
		t.payForKey(r, key)
		value = t.mapGet(r, key)
	case key >= t.heap.Len(r):
		t.outOfRange(key, t.heap.Len(r))
	default:
		value = t.heap.Elem(r, key)
	}
	return t.box(heap.Value{Type: valueType, Word: value})
}

func (t *Task) anySet(r, index, boxed heap.Ref) uint64 {
	container := t.unbox(r)
	keyType, valueType := t.indexing(container)
	key, value := t.cast(index, keyType), t.cast(boxed, valueType)
	switch {
	case t.thrown != nil:
	case container.Type == bytecode.Str:
		t.cannot("change", container)
	case t.prog.code.Types.Kind(container.Type) == bytecode.KindMap:
		t.payForKey(r, key)
		t.heap.Put(r, key, value)
	default:
		t.listSet(r, key, value)
	}
	return 0
}
