// Package format lays Godwit source out in the one standard way.
//
// It works on tokens, so it changes only white space, semicolons and trailing
// commas. It keeps the author's line breaks, and adds those that a block or a
// long line needs. Strings and the words of comments are never touched.
//
// It is exported for Godwit's other folders, and none of its names is a promise.
package format

import (
	"slices"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/lang/internal/syntax"
	"github.com/godwit-vm/godwit/lang/source"
)

const (
	indentation = "    "
	maxWidth    = 120
)

// Source formats the content of the file at path, and keeps its encoding and
// its line ends. For a file with syntax errors, the error is source.Diagnostics.
func Source(path string, data []byte) ([]byte, error) {
	file := source.NewFile(path, path, data)
	if _, mistakes := syntax.Parse(file); mistakes != nil {
		return nil, mistakes
	}
	tokens := syntax.Tokens(file)
	original := essence(tokens)
	// A pass opens up one level of each long line. Ending only when a pass
	// changes nothing is what makes formatting twice the same as once.
	for {
		text := lay(newItems(file.Text, tokens))
		if text == file.Text {
			return source.EncodeLike(data, text), nil
		}
		file = &source.File{Path: path, Name: path, Text: text}
		if tokens = syntax.Tokens(file); !slices.Equal(original, essence(tokens)) {
			return nil, hint.Errorf("%s is left as it is: the standard layout would change its meaning", path).Suggest("look for braces that hold only `;`")
		}
	}
}

// essence returns what the parser goes by: the tokens, without their places or a comma that means nothing.
func essence(tokens []syntax.Token) []syntax.Token {
	code := make([]syntax.Token, 0, len(tokens))
	for _, t := range tokens {
		if t.Role == syntax.Comment {
			continue
		}
		if n := len(code); t.Role == syntax.Close && code[n-1].Text == "," {
			code = code[:n-1]
		}
		t.Span = syntax.Span{}
		code = append(code, t)
	}
	return code
}
