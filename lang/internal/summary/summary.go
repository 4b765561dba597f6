// Package summary turns declarations into the symbols that editors and manuals show.
package summary

import (
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

// Declaration describes a function, a type or a single variable. For any other statement it gives nil.
func Declaration(file *source.File, decl syntax.Stmt) *symbol.Symbol {
	s := &symbol.Symbol{File: file, Doc: Comment(file, decl.Where())}
	var name *syntax.Name
	var form string
	switch decl := decl.(type) {
	case *syntax.Func:
		name, s.Kind, form = decl.Name, symbol.Function, signature(file, decl)
		if decl.Owner != nil && len(decl.Params) > 0 && decl.Params[0].Name.Text == "self" {
			s.Kind = symbol.Method
		}
	case *syntax.Record:
		name, s.Kind, form = decl.Name, symbol.Type, recordForm(file, decl)
	case *syntax.Let:
		name, s.Kind, form = decl.Pattern.Name, symbol.Variable, brief(file.Slice(decl.Span))
		if decl.Keyword == "const" {
			s.Kind = symbol.Constant
		}
	}
	if name == nil {
		return nil
	}
	s.Name, s.Span, s.Forms = name.Text, name.Span, []string{form}
	return s
}

// Param describes a record's field or a function's parameter.
func Param(file *source.File, p *syntax.Param, kind symbol.Kind) *symbol.Symbol {
	span := p.Name.Span
	if p.Default != nil {
		span = span.To(p.Default.Where())
	} else if p.Type != nil {
		span = span.To(p.Type.Span)
	}
	return &symbol.Symbol{Name: p.Name.Text, Kind: kind, Forms: []string{paramForm(file, p)}, Doc: Comment(file, span), File: file, Span: p.Name.Span}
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
	if n := len(decl.Members); n > 0 {
		members := make([]string, n)
		for i, member := range decl.Members {
			members[i] = strings.Join(strings.Fields(file.Slice(member.Span)), " ")
		}
		return form + " = " + strings.Join(members, " | ")
	}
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
