package lang

import (
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

// Words returns where the tokens of a file without mistakes are, but for comments and the separators that layout may add or drop.
func Words(file *source.File) (words []source.Span) {
	for _, t := range syntax.Tokens(file) {
		if t.Role != syntax.Comment && t.Text != "," {
			words = append(words, t.Span)
		}
	}
	return words
}

// Keywords returns the reserved words, in order.
func Keywords() []string { return syntax.Keywords() }

// IsName reports whether text can be the name of a variable.
func IsName(text string) bool { return syntax.IsName(text) }

// Unfinished reports whether some lines stop where another must follow, as within brackets.
func Unfinished(lines string) bool { return syntax.Unfinished(lines) }

// Resumes reports whether a line belongs to the statement that ends the lines before it.
func Resumes(before, line string) bool { return syntax.Resumes(before, line) }
