package syntax

import (
	"slices"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/godwit-vm/godwit/lang/source"
)

// Unfinished reports whether some lines stop within brackets or a """ string, or
// after an operator or a comma, so that another line must follow.
func Unfinished(lines string) bool {
	// Only what may span lines is still open beyond the last line's end.
	file := source.NewFile("", "", []byte(lines+"\n"))
	s := scanner{file: file, text: file.Text, errors: new(source.Diagnostics)}
	tokens := slices.DeleteFunc(s.tokens(false), func(t token) bool { return t.kind == tokNewline })
	if s.lost || len(tokens) == 0 {
		return s.lost && s.at == len(s.text)
	}
	var last []lexer.Token
	for i := max(0, len(tokens)-2); i < len(tokens); i++ {
		last = append(last, forGrammar(&tokens[i], i))
	}
	return continues(last[len(last)-1]) && !endsWithIncrement(last)
}

// Resumes reports whether a line belongs to the statement that ends the lines before it.
func Resumes(before, line string) bool {
	scan := func(text string) []token {
		s := scanner{file: source.NewFile("", "", []byte(text)), errors: new(source.Diagnostics)}
		s.text = s.file.Text
		return slices.DeleteFunc(s.tokens(false), func(t token) bool { return t.kind == tokNewline })
	}
	earlier, later := scan(before), scan(line)
	if len(earlier) == 0 || len(later) == 0 {
		return false
	}
	var last lexer.Token
	if earlier[len(earlier)-1].text == "}" {
		last.Type = tokBlock
	}
	return resumes(last, later[0].text)
}
