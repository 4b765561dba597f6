// Package symbol describes what the names in a program stand for, as editors
// and manuals show it.
package symbol

import (
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/lang/source"
	"github.com/godwit-vm/godwit/lang/syntax"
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

// Of describes a declaration of a function, a type or a single variable. For any other statement it gives nil.
func Of(file *source.File, decl syntax.Stmt) *Symbol {
	s := &Symbol{File: file, Doc: Comment(file, decl.Where())}
	var name *syntax.Name
	var form string
	switch decl := decl.(type) {
	case *syntax.Func:
		name, s.Kind, form = decl.Name, Function, signature(file, decl)
		if decl.Owner != nil && len(decl.Params) > 0 && decl.Params[0].Name.Text == "self" {
			s.Kind = Method
		}
	case *syntax.Record:
		name, s.Kind, form = decl.Name, Type, recordForm(file, decl)
	case *syntax.Let:
		name, s.Kind, form = decl.Pattern.Name, Variable, brief(file.Slice(decl.Span))
		if decl.Keyword == "const" {
			s.Kind = Constant
		}
	}
	if name == nil {
		return nil
	}
	s.Name, s.Span, s.Forms = name.Text, name.Span, []string{form}
	return s
}

// OfParam describes a record's field or a function's parameter.
func OfParam(file *source.File, p *syntax.Param, kind Kind) *Symbol {
	span := p.Name.Span
	if p.Default != nil {
		span = span.To(p.Default.Where())
	} else if p.Type != nil {
		span = span.To(p.Type.Span)
	}
	return &Symbol{Name: p.Name.Text, Kind: kind, Forms: []string{paramForm(file, p)}, Doc: Comment(file, span), File: file, Span: p.Name.Span}
}

// Merge adds the forms and the documentation of another declaration of the same name.
func (s *Symbol) Merge(other *Symbol) {
	s.Forms = append(s.Forms, other.Forms...)
	s.Doc = strings.TrimSpace(s.Doc + "\n\n" + other.Doc)
}

// Comment returns the comment on the lines just above a declaration that
// starts its line, or else the one that ends its line. The marks are removed.
func Comment(file *source.File, decl source.Span) string {
	uncomment := func(line string) (string, bool) {
		text, ok := strings.CutPrefix(strings.TrimSpace(line), "#")
		return strings.TrimPrefix(text, " "), ok && !strings.HasPrefix(text, "!")
	}
	var lines []string
	above, ok := strings.CutSuffix(strings.TrimRight(file.Text[:decl.Start], " \t"), "\n")
	for ok {
		start := strings.LastIndexByte(above, '\n') + 1
		text, isComment := uncomment(above[start:])
		if !isComment {
			break
		}
		lines = append(lines, text)
		above, ok = strings.CutSuffix(above[:start], "\n")
	}
	if lines == nil {
		rest, _, _ := strings.Cut(file.Text[decl.End:], "\n")
		if text, ok := uncomment(strings.TrimPrefix(rest, ",")); ok {
			return text
		}
	}
	slices.Reverse(lines)
	return strings.Join(lines, "\n")
}

func signature(file *source.File, decl *syntax.Func) string {
	name := decl.Name.Text
	if decl.Owner != nil {
		name = decl.Owner.Text + typeParams(decl.OwnerParams) + "." + name
	}
	params := make([]string, len(decl.Params))
	for i, p := range decl.Params {
		params[i] = paramForm(file, p)
	}
	form := "fn " + name + typeParams(decl.TypeParams) + "(" + strings.Join(params, ", ") + ")"
	if decl.Result != nil {
		form += " -> " + file.Slice(decl.Result.Span)
	}
	return form
}

func recordForm(file *source.File, decl *syntax.Record) string {
	var fields []string
	for _, field := range decl.Fields {
		if !strings.HasPrefix(field.Name.Text, "_") {
			fields = append(fields, paramForm(file, field))
		}
	}
	form := "type " + decl.Name.Text + typeParams(decl.TypeParams)
	if fields == nil {
		return form
	}
	return form + " { " + strings.Join(fields, ", ") + " }"
}

func paramForm(file *source.File, p *syntax.Param) string {
	form := p.Name.Text
	if p.Type != nil {
		form += ": " + file.Slice(p.Type.Span)
	}
	if p.Default != nil {
		form += " = " + brief(file.Slice(p.Default.Where()))
	}
	return form
}

func typeParams(names []*syntax.Name) string {
	if len(names) == 0 {
		return ""
	}
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.Text
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// brief cuts code to the start of its first line.
func brief(code string) string {
	const most = 100
	line, _, cut := strings.Cut(code, "\n")
	if runes := []rune(line); len(runes) > most {
		line, cut = string(runes[:most]), true
	}
	if cut {
		return line + " …"
	}
	return line
}
