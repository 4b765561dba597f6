package json

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

// pieceSize is about how much text is gathered before it is written.
const pieceSize = 1 << 14

type encoder struct {
	call   *vm.Call
	types  *bytecode.Types
	indent int
	write  func(piece []byte)
	out    []byte // What is yet to be written.
	path   []step
	inside []vm.Value // The container at each step of the path.
}

// Encode spells a value: on one line, or with each member on its own if indent is above 0.
// It gives the text to write, which must not keep it, in pieces. It calls [vm.Call.Spend].
func Encode(c *vm.Call, v vm.Value, indent int, write func(piece []byte)) error {
	e := encoder{call: c, types: c.Types(), indent: indent, write: write}
	err := e.value(v)
	switch {
	case err == nil:
		write(e.out)
		return nil
	case len(e.path) > 0:
		return fmt.Errorf("cannot encode %s as JSON: %w", spell(e.path), err)
	}
	return fmt.Errorf("cannot encode this as JSON: %w", err)
}

func (e *encoder) flushIfFull() {
	if len(e.out) >= pieceSize {
		e.call.Spend(int64(len(e.out)) * unitsPerByte)
		e.write(e.out)
		e.out = e.out[:0]
	}
}

func (e *encoder) value(v vm.Value) error {
	e.call.Spend(unitsPerValue / 2)
	e.flushIfFull()
	switch e.types.Kind(v.Type()) {
	case bytecode.KindVoid:
		e.out = append(e.out, "null"...)
	case bytecode.KindInt:
		e.out = strconv.AppendInt(e.out, v.Int(), 10)
	case bytecode.KindBool:
		e.out = strconv.AppendBool(e.out, v.Bool())
	case bytecode.KindFloat:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return fmt.Errorf("JSON has no %s; put nil in its place", v)
		}
		e.out = append(e.out, v.String()...)
	case bytecode.KindStr:
		e.str(v.View())
	case bytecode.KindList, bytecode.KindTuple, bytecode.KindMap, bytecode.KindRecord:
		if v.Numeric() != bytecode.NotNumeric {
			return e.nested(v.Nested())
		}
		if e.types.At(v.Type()).IsGenerator() {
			return errors.New("JSON has no generators; make a list of its items")
		}
		return e.container(v)
	case bytecode.KindBytes:
		return errors.New("JSON has no bytes; use hex() or str()")
	default:
		return fmt.Errorf("JSON has no form for a value of type %s", e.types.Name(v.Type()))
	}
	return nil
}

func (e *encoder) container(v vm.Value) error {
	// A path that goes round a cycle repeats itself, so it is enough to compare with the last power of two.
	switch depth := len(e.path); {
	case depth > 0 && e.inside[1<<(bits.Len(uint(depth))-1)-1] == v:
		e.path = nil
		return errors.New("it contains itself; give the parts ids, and refer to them by those")
	case depth == MaxDepth:
		e.path = nil
		return fmt.Errorf("it nests more than %d deep; put the parts in a flat list", MaxDepth)
	default:
		e.inside = append(e.inside[:depth], v)
	}
	of, count, brackets := e.types.At(v.Type()), 0, "[]"
	wraps := of.Wraps
	if wraps {
		v = v.Field(0)
		of = e.types.At(v.Type())
	} else if of.Kind == bytecode.KindMap || of.Kind == bytecode.KindRecord {
		brackets = "{}"
	}
	var err error
	member := func(key string, value vm.Value) {
		here := step{index: count}
		e.beginMember(count)
		count++
		if brackets == "{}" {
			here = step{key, -1}
			e.str(key)
			e.out = append(e.out, ": "...)
		}
		e.path = append(e.path, here)
		if err = e.value(value); err == nil {
			e.path = e.path[:len(e.path)-1]
		}
	}
	e.out = append(e.out, brackets[0])
	switch of.Kind {
	case bytecode.KindList:
		for i := 0; i < v.Len() && err == nil; i++ {
			member("", v.Index(i))
		}
	case bytecode.KindMap:
		for key, value := range v.Entries {
			switch {
			case wraps:
				member("", key)
			case key.Type() == bytecode.Str:
				member(key.View(), value)
			case key.Type().IsRef():
				err = errors.New("a key cannot be a tuple; encode items() instead")
			default:
				member(key.String(), value)
			}
			if err != nil {
				break
			}
		}
	case bytecode.KindTuple:
		for i := 0; i < len(of.Elems) && err == nil; i++ {
			member("", v.Field(i))
		}
	default:
		if of.Tagged && !slices.Contains(of.Fields, "type") {
			name, _, _ := strings.Cut(of.Name, "[")
			member("type", e.call.NewStr(name))
		}
		for i := 0; i < len(of.Elems) && err == nil; i++ {
			member(of.Fields[i], v.Field(i))
		}
	}
	if count > 0 && err == nil {
		e.newLine(len(e.path))
	}
	e.out = append(e.out, brackets[1])
	return err
}

func (e *encoder) beginMember(i int) {
	if i > 0 {
		e.out = append(e.out, ',')
	}
	if i > 0 && e.indent == 0 {
		e.out = append(e.out, ' ')
	}
	e.newLine(len(e.path) + 1)
}

func (e *encoder) nested(n vm.Nested) error {
	if !n.IsList() {
		return e.value(n.Value())
	}
	e.flushIfFull()
	e.out = append(e.out, '[')
	for i := range n.Len() {
		e.beginMember(i)
		e.path = append(e.path, step{index: i})
		if err := e.nested(n.Index(i)); err != nil {
			return err
		}
		e.path = e.path[:len(e.path)-1]
	}
	if n.Len() > 0 {
		e.newLine(len(e.path))
	}
	e.out = append(e.out, ']')
	return nil
}

func (e *encoder) newLine(depth int) {
	if e.indent > 0 {
		e.out = append(append(e.out, '\n'), strings.Repeat(" ", depth*e.indent)...)
		e.flushIfFull()
	}
}

func (e *encoder) str(s string) {
	e.out = append(e.out, '"')
	start := 0
	for i, c := range s {
		if len(e.out)+i-start >= pieceSize {
			e.out, start = append(e.out, s[start:i]...), i
			e.flushIfFull()
		}
		// The last three end a line for str.lines, which would cut a value of JSON Lines in two.
		if c < ' ' || c == '"' || c == '\\' || c == '\u0085' || c == '\u2028' || c == '\u2029' {
			e.out, start = append(e.out, s[start:i]...), i+utf8.RuneLen(c)
			if short := strings.IndexRune(escaped, c); short >= 0 {
				e.out = append(e.out, '\\', escapes[short])
			} else {
				e.out = fmt.Appendf(e.out, `\u%04x`, c)
			}
		}
	}
	e.out = append(append(e.out, s[start:]...), '"')
}
