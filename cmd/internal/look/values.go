package look

import (
	"bufio"
	"encoding/json"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// typeOf returns a value's own type.
func typeOf(v vm.Value) *bytecode.Type {
	if !v.Type().IsRef() {
		return &bytecode.Type{Kind: bytecode.Kind(v.Type())}
	}
	return v.Task().Program().Code().Types.At(v.Type())
}

// TypeName spells a value's own type.
func TypeName(v vm.Value) string {
	switch {
	case v.IsNil():
		return "nil"
	case v.Task() == nil:
		return bytecode.NewTypes().Name(v.Type())
	}
	return v.Task().Program().Code().Types.Name(v.Type())
}

// Count returns how many [Parts] a value has, and whether they go by names rather than by positions.
func Count(v vm.Value) (parts int, named bool) {
	switch t := typeOf(v); {
	case t.IsArray():
		return v.Array().Parts().Size(), false
	case t.IsGenerator():
	case t.Wraps:
		return v.Field(0).Len(), false
	case t.Kind == bytecode.KindList || t.Kind == bytecode.KindMap:
		return v.Len(), t.Kind == bytecode.KindMap
	case t.Kind == bytecode.KindRecord || t.Kind == bytecode.KindTuple:
		return len(t.Elems), t.Kind == bytecode.KindRecord
	}
	return 0, false
}

// Parts yields the fields, elements or entries of a value, from the one at start, with their names, indexes or keys.
func Parts(v vm.Value, start int) iter.Seq2[string, vm.Value] {
	return func(yield func(string, vm.Value) bool) {
		t := typeOf(v)
		count, _ := Count(v)
		if t.IsArray() {
			yieldElements(v, start, count, yield)
			return
		}
		keysOnly := t.Wraps
		if t.Wraps {
			v = v.Field(0)
			t = typeOf(v)
		}
		if t.Kind == bytecode.KindMap {
			yieldEntries(v, start, keysOnly, yield)
			return
		}
		for i := start; i < count; i++ {
			name, part := strconv.Itoa(i), vm.Value.Field
			if t.Kind == bytecode.KindList {
				part = vm.Value.Index
			}
			if t.Kind == bytecode.KindRecord {
				name = t.Fields[i]
			}
			if !yield(name, part(v, i)) {
				return
			}
		}
	}
}

// yieldElements names each by its indexes. The two parts of a complex number come one after the other.
func yieldElements(array vm.Value, start, count int, yield func(string, vm.Value) bool) {
	whole := array.Nested()
	for i := start; i < count; i++ {
		part, span, indexes := whole, count, []string(nil)
		for part.IsList() {
			span /= part.Len()
			index := i / span % part.Len()
			part, indexes = part.Index(index), append(indexes, strconv.Itoa(index))
		}
		if array.Numeric() == bytecode.ComplexArray {
			indexes[len(indexes)-1] = [...]string{"real", "imag"}[i%2]
		}
		if !yield(strings.Join(indexes, ", "), part.Value()) {
			return
		}
	}
}

func yieldEntries(m vm.Value, start int, keysOnly bool, yield func(string, vm.Value) bool) {
	i := -1
	for key, value := range m.Entries {
		i++
		more := true
		switch {
		case i < start:
		case keysOnly:
			more = yield(strconv.Itoa(i), key)
		case key.Type() == bytecode.Str:
			more = yield(key.Str(), value)
		default:
			more = yield(key.String(), value)
		}
		if !more {
			return
		}
	}
}

// mostNesting keeps a long chain of records from overflowing Go's stack.
const mostNesting = 100_000

var errCircle = hint.Errorf("it contains itself, so JSON has no form for it").Suggest("leave --json out")

// WriteJSON writes a value on one line, in the form that json.encode gives. Where that would throw, a
// state must still be shown: nan and inf are null, and bytes, functions, generators, tasks and keys are their literals.
func WriteJSON(w io.Writer, v vm.Value) error {
	if err := checkNesting(v, map[vm.Value]bool{}); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	writeValue(out, v)
	_ = out.WriteByte('\n') // Flush reports the first failure.
	return out.Flush()
}

func checkNesting(v vm.Value, within map[vm.Value]bool) error {
	if count, _ := Count(v); count == 0 || v.IsArray() {
		return nil
	}
	if within[v] {
		return errCircle
	}
	if len(within) == mostNesting {
		return hint.Errorf("it nests more than %d deep", mostNesting).Suggest("leave --json out")
	}
	within[v] = true
	defer delete(within, v)
	for _, part := range Parts(v, 0) {
		if err := checkNesting(part, within); err != nil {
			return err
		}
	}
	return nil
}

func writeValue(out *bufio.Writer, v vm.Value) {
	write := func(text string) { _, _ = out.WriteString(text) }
	if v.Numeric() != bytecode.NotNumeric {
		writeNested(out, v.Nested())
		return
	}
	if typeOf(v).IsGenerator() {
		write(quoted(v.String()))
		return
	}
	switch kind := typeOf(v).Kind; kind {
	case bytecode.KindVoid, bytecode.KindInt, bytecode.KindBool, bytecode.KindFloat:
		if v.IsNil() || kind == bytecode.KindFloat && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)) {
			write("null")
		} else {
			write(v.String())
		}
	case bytecode.KindStr:
		write(quoted(v.View()))
	case bytecode.KindList, bytecode.KindTuple, bytecode.KindMap, bytecode.KindRecord:
		_, named := Count(v)
		brackets, comma := "[]", ""
		if named {
			brackets = "{}"
		}
		write(brackets[:1])
		for name, part := range Parts(v, 0) {
			write(comma)
			if named {
				write(quoted(name) + ": ")
			}
			writeValue(out, part)
			comma = ", "
		}
		write(brackets[1:])
	default:
		write(quoted(v.String()))
	}
}

func writeNested(out *bufio.Writer, n vm.Nested) {
	if !n.IsList() {
		writeValue(out, n.Value())
		return
	}
	_ = out.WriteByte('[') // Flush reports the first failure.
	for i := range n.Len() {
		if i > 0 {
			_, _ = out.WriteString(", ")
		}
		writeNested(out, n.Index(i))
	}
	_ = out.WriteByte(']')
}

func quoted(text string) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string cannot fail.
	return strings.TrimSuffix(encoded.String(), "\n")
}
