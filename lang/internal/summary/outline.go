package summary

import (
	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
)

// Outline describes the top level of a file.
func Outline(file *syntax.File) (outline symbol.Outline) {
	for _, stmt := range file.Stmts {
		d := symbol.Declaration{Symbol: Declaration(file.Source, stmt), Span: stmt.Where()}
		switch stmt := stmt.(type) {
		case *syntax.Import:
			outline.Imports = append(outline.Imports, symbol.Import{Path: stmt.Path.Value, Span: stmt.Span})
		case *syntax.Func:
			d.Keyword, d.Owner = "fn", textOf(stmt.Owner)
			d.Bare = len(stmt.Params)+len(stmt.TypeParams) == 0 && stmt.Result == nil
		case *syntax.Let:
			d.Keyword, d.Owner = stmt.Keyword, textOf(stmt.Module)
		case *syntax.Record:
			d.Keyword = "type"
			for _, field := range stmt.Fields {
				d.Fields = append(d.Fields, Param(file.Source, field, symbol.Field))
			}
		}
		if d.Symbol != nil {
			outline.Declarations = append(outline.Declarations, d)
		}
	}
	return outline
}

func textOf(name *syntax.Name) string {
	if name == nil {
		return ""
	}
	return name.Text
}
