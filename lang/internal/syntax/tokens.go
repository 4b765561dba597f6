package syntax

import (
	"cmp"
	"slices"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/godwit-vm/godwit/lang/source"
)

// Role is the part that a token plays where it stands.
type Role uint8

// The roles. Open and Close are every bracket but a block's.
const (
	Operand  Role = iota // a name or a literal; a string is one token, holes and all
	Keyword              // also by, match, param, type, with and yield, where they are keywords
	Operator             // binary, or an assignment
	Prefix               // -, + or ~ before an operand
	Label                // the name in name=value
	Punctuation
	Open
	Close
	OpenBlock
	CloseBlock
	Comment
)

// Token is a word, a symbol or a comment, for tools that work on a file's text.
type Token struct {
	Span
	Role Role
	Text string
	// First marks the start of a statement.
	First bool
}

// Tokens returns all that a file holds but white space and semicolons. The file must be free of syntax errors.
func Tokens(file *source.File) []Token {
	s := scanner{file: file, text: file.Text, errors: new(source.Diagnostics)}
	p := parser{file: file, tokens: s.tokens(false), errors: s.errors}
	if s.lost {
		return nil
	}
	out := p.appendTokens(make([]Token, 0, len(p.tokens)+len(s.comments)), 0, len(p.tokens))
	for _, span := range s.comments {
		out = append(out, Token{Span: span, Role: Comment, Text: file.Slice(span)})
	}
	slices.SortFunc(out, func(a, b Token) int { return cmp.Compare(a.Start, b.Start) })
	return out
}

var roles = map[lexer.TokenType]Role{
	tokKeyword: Keyword, tokBy: Keyword, tokWith: Keyword, tokParam: Keyword, tokType: Keyword, tokMatch: Keyword, tokYield: Keyword,
	tokOperator: Operator, tokAssign: Operator, tokLabel: Label, tokPunct: Punctuation,
	tokOpen: Open, tokClose: Close, tokBlock: OpenBlock,
}

func (p *parser) appendTokens(out []Token, i, end int) []Token {
	for i < end {
		var statement []lexer.Token
		statement, i = p.statementAt(i, end)
		for n, t := range statement {
			raw, role := p.tokens[indexOf(t)], roles[t.Type]
			if t.Value == "~" || (t.Value == "-" || t.Value == "+") && (n == 0 || !endsOperand(statement[n-1])) {
				role = Prefix
			}
			out = append(out, Token{raw.span(), role, raw.text, n == 0})
			if role == OpenBlock {
				out = p.appendTokens(out, indexOf(t)+1, int(raw.match))
				out = append(out, Token{Span: p.tokens[raw.match].span(), Role: CloseBlock, Text: "}"})
			}
		}
	}
	return out
}

// Keywords returns the reserved words, in order.
func Keywords() []string {
	var words []string
	for word := range keywords {
		words = append(words, word)
	}
	slices.Sort(words)
	return words
}
