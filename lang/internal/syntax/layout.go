package syntax

import (
	"slices"

	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar sees lexer.Tokens. Lines and columns are worked out only for
// diagnostics, so a position's spare fields carry the token's end and index.
func forGrammar(t *token, index int) lexer.Token {
	return lexer.Token{Type: lexer.TokenType(t.kind), Value: t.text, Pos: lexer.Position{Offset: int(t.start), Column: int(t.end), Line: index}}
}

func spanOf(t lexer.Token) Span  { return Span{Start: t.Pos.Offset, End: t.Pos.Column} }
func indexOf(t lexer.Token) int  { return t.Pos.Line }
func present(t lexer.Token) bool { return t.Type != 0 }

// statementAt gathers the statement that starts at token i, and returns where
// the next one starts. It drops the newlines that end nothing, folds each block
// into one token, and settles which words are keywords here. The result is nil
// for an empty statement, or one that is nested too deeply or too long.
func (p *parser) statementAt(i, end int) (out []lexer.Token, next int) {
	return p.gather(make([]lexer.Token, 0, min(end-i, 12)), i, end, p.folds)
}

// gather is statementAt, where out is empty or holds the bracket that the tokens are in.
func (p *parser) gather(out []lexer.Token, i, end int, folds bool) (_ []lexer.Token, next int) {
	// Lambdas, ifs and clauses nest without brackets, so they are counted here.
	// outer holds the count at each open bracket.
	outer := make([]int, len(out))
	nesting, chainStart, refused := 0, 0, false
	for ; i < end; i++ {
		t := forGrammar(&p.tokens[i], i)
		var last lexer.Token
		if len(out) > 0 {
			last = out[len(out)-1]
		}
		if t.Type == tokNewline && !present(last) {
			break
		}
		if t.Type == tokNewline {
			following := p.skipNewlines(i, end)
			if len(outer) > 0 || continues(last) && !endsWithIncrement(out) || following < end && resumes(last, p.tokens[following].text) {
				i = following - 1
				continue
			}
			break
		}
		if t.Value == ";" && len(outer) == 0 && !inCStyleFor(out) {
			break
		}
		switch {
		case t.Type == tokIdent:
			t.Type = p.roleOfName(i, end, last, len(outer) > 0)
		case t.Value == "{" && p.opensBlock(i, last):
			i = p.partner(i)
			chainStart = len(out)
			t.Type, t.Value, t.Pos.Column = tokBlock, "{…}", int(p.tokens[i].end)
		case t.Type == tokOpen && folds && p.isLong(i, len(out)):
			out = append(out, t, p.folded(i))
			i = p.partner(i)
			t = forGrammar(&p.tokens[i], i)
		case t.Type == tokOpen:
			outer = append(outer, nesting)
		case t.Type == tokClose:
			nesting, outer = outer[len(outer)-1], outer[:len(outer)-1]
		case t.Value == "," && len(outer) > 0:
			nesting = outer[len(outer)-1]
		case t.Value == ",":
			nesting = 0
		case t.Value == "->" || t.Value == "fn" || t.Value == "for" || t.Value == "if" && last.Value != "else":
			if nesting++; nesting > maxNesting && !refused {
				p.fail(spanOf(t), tooDeep, tooDeepHint)
				refused = true
			}
		}
		if folds && !refused && len(out)-chainStart > maxChainTokens {
			p.fail(spanOf(out[chainStart]), tooLong, tooLongHint)
			refused = true
		}
		if refused { // Only the statement's end is still wanted, which its last tokens tell.
			out = append(out[:0], last)
		}
		out = append(out, t)
	}
	if refused {
		return nil, i + 1
	}
	return out, i + 1
}

// inCStyleFor keeps `for i = 0; i < n; i++ {` in one piece, so that it gets one message.
func inCStyleFor(out []lexer.Token) bool {
	return len(out) > 2 && out[0].Value == "for" && out[2].Value != "in" && out[len(out)-1].Type != tokBlock
}

func (p *parser) skipNewlines(i, end int) int {
	for i < end && p.tokens[i].kind == tokNewline {
		i++
	}
	return i
}

// continues reports whether a statement goes on after a line that ends with t.
func continues(t lexer.Token) bool {
	switch t.Value {
	case ",", "=>", "->", ".", "as", "is", "not", "&&", "||":
		return true
	}
	return t.Type == tokOperator || t.Type == tokAssign || t.Type == tokBy
}

// endsWithIncrement spots C's x++ and x--, which must not swallow the next line.
func endsWithIncrement(tokens []lexer.Token) bool {
	n := len(tokens)
	return n > 1 && (tokens[n-1].Value == "+" || tokens[n-1].Value == "-") && tokens[n-2].Value == tokens[n-1].Value
}

// resumes reports whether a line that starts with word belongs to the statement before it.
func resumes(last lexer.Token, word string) bool {
	return word == "." || last.Type == tokBlock && (word == "else" || word == "catch" || word == "finally")
}

func endsOperand(t lexer.Token) bool {
	return t.Type == tokIdent || t.Type == tokLiteral || t.Type == tokClose || t.Type == tokBlock || t.Value == "?"
}

func (p *parser) roleOfName(i, end int, last lexer.Token, inBrackets bool) lexer.TokenType {
	var following token
	if i+1 < end {
		following = p.tokens[i+1]
	}
	switch word := p.tokens[i].text; {
	case word == "by" && endsOperand(last):
		return tokBy
	case word == "with" && last.Value == ")":
		return tokWith
	case word == "param" && !present(last) && following.kind == tokIdent:
		return tokParam
	case word == "type" && !present(last) && following.kind == tokIdent:
		return tokType
	case word == "match" && last.Value != "." && !endsOperand(last) && p.startsMatch(i, end):
		return tokMatch
	case word == "yield" && (!present(last) || last.Value == "=>") && p.startsYield(i, end):
		return tokYield
	case inBrackets && following.text == "=" && (last.Value == "(" || last.Value == ","):
		return tokLabel
	}
	return tokIdent
}

// startsYield reports whether a value follows the word yield at i. As a name it could be
// called, indexed or subtracted from, so the spaces decide between those and a yield.
func (p *parser) startsYield(i, end int) bool {
	if i+1 == end {
		return false
	}
	switch next := &p.tokens[i+1]; {
	case next.kind == tokOpen:
		return next.start > p.tokens[i].end
	case next.text == "-":
		return next.start > p.tokens[i].end && i+2 < end && p.tokens[i+2].start == next.end
	case next.text == "not":
		return i+2 < end && p.tokens[i+2].text != "in"
	default:
		return next.kind == tokIdent || next.kind == tokLiteral || slices.Contains([]string{"~", "await", "spawn", "fn", "if"}, next.text)
	}
}

// opensBlock tells the brace at i from that of a map or set. Those start only where a value can.
func (p *parser) opensBlock(i int, last lexer.Token) bool {
	switch last.Value {
	case "else", "try", "catch", "finally":
		return true
	case "", "=>":
		return !p.looksLikeMap(i) && !p.looksLikeSet(i)
	}
	return endsOperand(last)
}

// looksLikeMap reports whether the braces at i are empty, or start with a key and a colon.
func (p *parser) looksLikeMap(open int) bool {
	end := p.partner(open)
	first := p.skipNewlines(open+1, end)
	for i := first; i < end; i++ {
		switch t := &p.tokens[i]; t.text {
		case ":":
			return true
		case "let", "const", "\n", ";":
			return false
		case "(", "[", "{":
			i = p.partner(i)
		}
	}
	return first == end
}

// looksLikeSet reports whether the braces at i hold no statement but a value, and that has a
// comma or a `for`, or an operator follows them. With one value alone, as in {f()}, they are a block.
func (p *parser) looksLikeSet(open int) bool {
	end := p.partner(open)
	first := p.skipNewlines(open+1, end)
	if slices.Contains([]string{"let", "const", "for", "while", "return", "throw", "yield", "fn", "try"}, p.tokens[first].text) {
		return false
	}
	isSet := false
	for i := first; i < end; i++ {
		switch t := &p.tokens[i]; {
		case t.kind == tokOpen:
			i = p.partner(i)
		case t.text == "," || t.text == "for":
			isSet = true
		case t.kind == tokAssign || t.text == ";":
			return false
		case t.kind == tokNewline && !continues(forGrammar(&p.tokens[i-1], i-1)):
			i = p.skipNewlines(i, end)
			if i < end {
				return false
			}
		}
	}
	return isSet || end+1 < len(p.tokens) && (p.tokens[end+1].kind == tokOperator || p.tokens[end+1].text == ".")
}
