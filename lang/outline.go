package lang

import (
	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/lang/internal/summary"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

// Outline lists what a file declares and imports, without checking it. With
// syntax errors the outline is empty.
func Outline(file *source.File) (symbol.Outline, Diagnostics) {
	parsed, mistakes := syntax.Parse(file)
	if mistakes != nil {
		return symbol.Outline{}, mistakes
	}
	return summary.Outline(parsed), nil
}

// OutlineLoosely is Outline for a file that is being typed. It keeps what it can of a broken statement.
func OutlineLoosely(file *source.File) symbol.Outline {
	return summary.Outline(syntax.ParseLoosely(file))
}
