package vm

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// A Func is a Go function that programs can call. A call is one step, and more
// if it counts much work with [Call.Spend].
type Func struct {
	Name string
	// Signature is spelled as in source code: "fn(str, [int]) -> float?", or
	// "fn(str)" with no result. A _ stands for any one type.
	Signature string
	// Pure promises that the function changes none of its arguments, so that
	// native code can keep what it has read from them.
	Pure bool
	// Library promises that it is the standard library's function of that name and
	// signature, whose short cases native code may then do without calling it.
	Library bool
	// Call does the work. It ends by calling one of the Return methods (unless
	// there is no result), Throw or Wait. A panic becomes an error in the task.
	Call func(*Call)

	unary  func(float64) float64
	binary func(x, y float64) float64
}

// UnaryFunc binds a function of one float, which native code calls directly.
func UnaryFunc(name string, f func(float64) float64) Func {
	call := func(c *Call) { c.ReturnFloat(f(c.Float(0))) }
	return Func{Name: name, Signature: "fn(float) -> float", Pure: true, Call: call, unary: f}
}

// BinaryFunc is UnaryFunc for two floats.
func BinaryFunc(name string, f func(x, y float64) float64) Func {
	call := func(c *Call) { c.ReturnFloat(f(c.Float(0), c.Float(1))) }
	return Func{Name: name, Signature: "fn(float, float) -> float", Pure: true, Call: call, binary: f}
}

// A Call is one call of a [Func]. It is good until the function returns.
type Call struct {
	task     *Task
	site     *site
	args     []uint64
	result   uint64
	answered bool
	waits    bool
}

func (c *Call) begin(s *site, args []uint64) {
	c.site, c.args, c.answered, c.waits = s, args, false, false
	c.task.heap.Lent = true
}

// end returns the result of a function that has returned.
func (c *Call) end() uint64 {
	t := c.task
	t.heap.Reclaim()
	if c.waits {
		t.status = Waiting
		return 0
	}
	if t.status == Waiting {
		t.status, t.note = Paused, nil
	}
	if !c.answered && c.site.writes {
		return t.throw("error", "the Go function %s returned no value", c.Name())
	}
	return c.result
}

// failed ends a call that has panicked. Any other panic goes on.
func (c *Call) failed(cause any) {
	if c.task.site().Op != bytecode.CallGo {
		panic(cause)
	}
	c.site = c.task.site()
	c.Recover(cause)
	c.end()
}

func (t *Task) callGo(s *site, args []uint64, call func(*Call)) uint64 {
	c, returned := &t.call, false
	defer func() {
		if !returned {
			c.failed(recover())
		}
	}()
	c.begin(s, args)
	call(c)
	returned = true
	return c.end()
}

// Name returns the function's name.
func (c *Call) Name() string { return c.task.prog.code.Imports[c.site.Imm].Name }

// Env returns the task's [Options.Env].
func (c *Call) Env() any { return c.task.opts.Env }

// NumArgs returns how many arguments there are.
func (c *Call) NumArgs() int { return len(c.args) }

// Arg returns an argument.
func (c *Call) Arg(i int) Value {
	return c.task.value(heap.Value{Type: c.site.goTypes[i], Word: c.args[i]})
}

// Int returns an argument that is declared an int.
func (c *Call) Int(i int) int64 { return int64(c.args[i]) }

// Float returns an argument that is declared a float.
func (c *Call) Float(i int) float64 { return math.Float64frombits(c.args[i]) }

// Bool returns an argument that is declared a bool.
func (c *Call) Bool(i int) bool { return c.args[i] != 0 }

// Str returns a copy of a str argument.
func (c *Call) Str(i int) string { return c.Arg(i).Str() }

// View returns a str argument without a copy. It must not be kept after the call.
func (c *Call) View(i int) string {
	if c.site.goTypes[i] == bytecode.Str {
		return c.task.heap.Str(c.args[i])
	}
	return c.Arg(i).View()
}

// ResultType returns the type of the function's result.
func (c *Call) ResultType() bytecode.TypeID { return c.site.goTypes[len(c.site.goTypes)-1] }

// Return gives the result. The zero Value is nil.
func (c *Call) Return(v Value) {
	c.result, c.answered = c.task.convert(v, c.ResultType()), true
}

func (c *Call) give(t bytecode.TypeID, word uint64) {
	if t == c.ResultType() {
		c.result, c.answered = word, true
	} else {
		c.Return(c.task.value(heap.Value{Type: t, Word: word}))
	}
}

// ReturnInt gives an int as the result.
func (c *Call) ReturnInt(n int64) { c.give(bytecode.Int, uint64(n)) }

// ReturnFloat gives a float as the result.
func (c *Call) ReturnFloat(x float64) { c.give(bytecode.Float, math.Float64bits(x)) }

// ReturnBool gives a bool as the result.
func (c *Call) ReturnBool(b bool) { c.give(bytecode.Bool, boolWord(b)) }

// ReturnStr gives a copy of text as the result. Bytes that are not UTF-8
// become U+FFFD.
func (c *Call) ReturnStr(text string) { c.give(bytecode.Str, c.task.newStr(text)) }

// BuildStr gives as the result a str of size bytes, which fill appends to an
// empty slice. It saves the copy that ReturnStr makes. Fill must make no value.
func (c *Call) BuildStr(size int64, fill func(text []byte) []byte) {
	s, room := c.task.heap.BlankStr(uint64(size))
	if text := fill(room[:0]); len(text) != len(room) || !c.task.isUTF8(viewOf(room)) {
		panic("the text is not UTF-8, or has another size")
	}
	c.give(bytecode.Str, s)
}

// ReturnBytes gives a copy of data as the result.
func (c *Call) ReturnBytes(data []byte) { c.Return(c.NewBytes(data)) }

// NewStr makes a str, as ReturnStr does.
func (c *Call) NewStr(text string) Value {
	return c.task.value(heap.Value{Type: bytecode.Str, Word: c.task.newStr(text)})
}

// NewList makes an empty list of a list type, with room for capacity elements.
func (c *Call) NewList(t bytecode.TypeID, capacity int) Value {
	c.expectKind(t, bytecode.KindList)
	list := c.task.heap.NewList(t, uint64(max(capacity, 0)))
	c.task.heap.Store(list+heap.ListLen, 0)
	return c.task.value(heap.Value{Type: t, Word: list})
}

// NewMap makes an empty map of a map type.
func (c *Call) NewMap(t bytecode.TypeID) Value {
	c.expectKind(t, bytecode.KindMap)
	return c.task.value(heap.Value{Type: t, Word: c.task.heap.NewMap(t)})
}

// NewRecord makes a record or a tuple from all its fields.
func (c *Call) NewRecord(t bytecode.TypeID, fields ...Value) Value {
	c.expectKind(t, bytecode.KindRecord, bytecode.KindTuple)
	types, words := c.Types().At(t).Elems, make([]uint64, 0, 8)
	if len(fields) != len(types) {
		panic(fmt.Sprintf("%s has %d fields", c.task.typeName(t), len(types)))
	}
	for i, field := range fields {
		words = append(words, c.task.convert(field, types[i]))
	}
	return c.task.value(heap.Value{Type: t, Word: c.task.heap.NewObject(heap.Header(t, 0), words...)})
}

// Types returns the program's types, which must not be changed.
func (c *Call) Types() *bytecode.Types { return c.task.prog.code.Types }

func (c *Call) expectKind(t bytecode.TypeID, kinds ...bytecode.Kind) {
	if !slices.Contains(kinds, c.Types().Kind(t)) {
		panic("this cannot make a value of type " + c.task.typeName(t))
	}
}

// Afford ends the task as out of memory if it could never hold count things of
// that size. Call it before building something large in Go's own memory.
func (c *Call) Afford(count, size int64) { c.task.heap.Afford(uint64(count), uint64(size)) }

// Throw makes the call throw an error of that kind.
func (c *Call) Throw(kind, format string, args ...any) {
	c.task.throw(kind, format, args...)
	c.answered, c.waits = true, false
}

// Wait leaves the task Waiting in this call. The request is the call itself,
// with its arguments and the note, and is saved with the task. The note is no
// part of the task's hash.
func (c *Call) Wait(note []byte) { c.task.note, c.waits = bytes.Clone(note), true }

// Note returns what the function gave to Wait, and whether it has waited at all
// in this call.
func (c *Call) Note() (note []byte, waited bool) { return c.task.note, c.task.status == Waiting }
