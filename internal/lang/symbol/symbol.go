// Package symbol describes what the names in a program stand for, as editors
// and manuals show it.
package symbol

import (
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/lang/source"
)

// Kind is what sort of thing a symbol is.
type Kind string

// The kinds of symbol. An Argument is a parameter as a call names it.
const (
	Variable Kind = "variable"
	Constant Kind = "constant"
	Function Kind = "function"
	Method   Kind = "method"
	Field    Kind = "field"
	Argument Kind = "argument"
	Type     Kind = "type"
	Module   Kind = "module"
)

// Symbol is something with a name.
type Symbol struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Forms are its declarations without their bodies. Only the library gives a name several.
	Forms []string `json:"forms"`
	Doc   string   `json:"doc"`

	// File and Span are where its name is declared. File is nil for what no source declares.
	File *source.File `json:"-"`
	Span source.Span  `json:"-"`
}

// Use is a place that names a symbol. The symbol's declaration is one.
type Use struct {
	File   *source.File
	Span   source.Span
	Symbol *Symbol
}

// Index is the names of one program.
type Index struct {
	Main *source.File
	Uses []Use // in the main file and its imports, by file and place
	// Choices are what could stand at the cursor, the nearest in scope first.
	Choices []*Symbol
}

// At returns the name in the main file that touches offset.
func (x *Index) At(offset int) (Use, bool) {
	i := slices.IndexFunc(x.Uses, func(u Use) bool { return u.File == x.Main && u.Span.Start <= offset && offset <= u.Span.End })
	if i < 0 {
		return Use{}, false
	}
	return x.Uses[i], true
}

// Merge adds the forms and the documentation of another declaration of the same name.
func (s *Symbol) Merge(other *Symbol) {
	s.Forms = append(s.Forms, other.Forms...)
	s.Doc = strings.TrimSpace(s.Doc + "\n\n" + other.Doc)
}
