package symbol

import "github.com/godwit-vm/godwit/lang/source"

// An Outline is the top level of one file, in the order of its source.
type Outline struct {
	Declarations []Declaration
	Imports      []Import
}

// A Declaration is that of a function, a type or a single variable.
type Declaration struct {
	Symbol  *Symbol
	Span    source.Span // All of it, with any body.
	Keyword string      // fn, type, let, const or param
	Owner   string      // The type or module before the dot in its name, if any.
	Fields  []*Symbol   // Of a type.
	// Bare marks a function with no parameters, type parameters or result.
	Bare bool
}

// An Import is one import statement.
type Import struct {
	Path string
	Span source.Span
}
