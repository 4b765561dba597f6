package vm

import (
	"unicode/utf8"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// A Slicer builds a list of slices of one str. It checks types once, and so is several times quicker than Push and Slice.
type Slicer struct {
	// List is the list so far.
	List  Value
	heap  *heap.Heap
	whole heap.Ref
	text  string
}

// NewSlicer begins the call's result, a [str], with room for capacity slices of an argument.
func (c *Call) NewSlicer(arg, capacity int) Slicer {
	whole, list := c.Arg(arg), c.NewList(c.ResultType(), capacity)
	whole.expect(whole.typ == bytecode.Str, "a str")
	list.expect(list.elemType() == bytecode.Str, "a list of strs")
	return Slicer{list, c.task.heap, whole.word, whole.View()}
}

// Add appends the bytes from..to.
func (s *Slicer) Add(from, to int) {
	if part := s.text[from:to]; part != "" && (!utf8.RuneStart(part[0]) || to < len(s.text) && !utf8.RuneStart(s.text[to])) {
		panic("the slice cuts through a character")
	}
	s.heap.PushWord(s.List.word, s.heap.Substr(s.whole, uint64(from), uint64(to)))
}
