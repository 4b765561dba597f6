package syntax

import (
	"errors"
	"slices"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// gExpr is an expression as a flat list of operands and operators, which
// operators.go folds by precedence. It is the one production with a loop of its
// own: in struct tags, each operand costs some twenty failed alternatives.
type gExpr struct {
	First *gOperand
	Rest  []gInfix
}

// gInfix is an operator with its right operand, or `as` or `is` with a type.
type gInfix struct {
	Op    lexer.Token
	Right *gOperand
	Type  *gType
}

// gOperand has one of Atom, Bracket, Lambda, If and Match.
type gOperand struct {
	Prefixes []lexer.Token
	Atom     lexer.Token
	Bracket  *gBracket
	Lambda   *gLambda
	If       *gIf
	Match    *gMatch
	Suffixes []gSuffix
}

// gSuffix is one of (…) or […], .name, with (…) and ?.
type gSuffix struct {
	Call, With  *gBracket
	Field, Mark lexer.Token
}

// errUnexpected needs no detail, because the cursor stays at the token that does not fit.
var errUnexpected = errors.New("unexpected token")

// next matches a production at the cursor, and leaves what follows it.
func (rule production[G]) next(tokens *lexer.PeekingLexer) (*G, error) {
	return rule().ParseFromLexer(tokens, participle.AllowTrailing(true))
}

// Parse implements participle.Parseable.
func (g *gExpr) Parse(tokens *lexer.PeekingLexer) (err error) {
	start := tokens.Cursor()
	if g.First, err = parseOperand(tokens); err != nil && tokens.Cursor() == start {
		return participle.NextMatch
	}
	for err == nil {
		infix := gInfix{Op: *tokens.Peek()}
		switch op := infix.Op; {
		case op.Value == "as" || op.Value == "is":
			tokens.Next()
			infix.Type, err = typeRule.next(tokens)
		case op.Value == "not":
			if tokens.Next(); tokens.Peek().Value != "in" {
				return errUnexpected
			}
			fallthrough
		case op.Type == tokOperator || op.Type == tokBy:
			tokens.Next()
			infix.Right, err = parseOperand(tokens)
		default:
			return nil
		}
		g.Rest = append(g.Rest, infix)
	}
	return err
}

var prefixes = []string{"-", "+", "~", "not", "await", "spawn"}

func parseOperand(tokens *lexer.PeekingLexer) (g *gOperand, err error) {
	var before []lexer.Token
	for slices.Contains(prefixes, tokens.Peek().Value) {
		before = append(before, *tokens.Next())
	}
	switch t := tokens.Peek(); {
	case t.Type == tokIdent || t.Type == tokLiteral:
		g = &gOperand{Prefixes: before, Atom: *tokens.Next()}
	case t.Type == tokOpen:
		g = &gOperand{Prefixes: before}
		g.Bracket, err = parseBracket(tokens)
	case t.Value == "fn":
		g = &gOperand{Prefixes: before}
		g.Lambda, err = lambdaRule.next(tokens)
	case t.Value == "if":
		g = &gOperand{Prefixes: before}
		g.If, err = ifRule.next(tokens)
	case t.Type == tokMatch:
		g = &gOperand{Prefixes: before}
		g.Match, err = matchRule.next(tokens)
	default:
		return nil, errUnexpected
	}
	for err == nil {
		var suffix gSuffix
		switch t := tokens.Peek(); {
		case t.Value == "(" || t.Value == "[":
			suffix.Call, err = parseBracket(tokens)
		case t.Value == "?":
			suffix.Mark = *tokens.Next()
		case t.Value == ".":
			if tokens.Next(); tokens.Peek().Type != tokIdent && tokens.Peek().Type != tokLiteral {
				return nil, errUnexpected
			}
			suffix.Field = *tokens.Next()
		case t.Type == tokWith:
			if tokens.Next(); tokens.Peek().Value != "(" {
				return nil, errUnexpected
			}
			suffix.With, err = parseBracket(tokens)
		default:
			return g, nil
		}
		g.Suffixes = append(g.Suffixes, suffix)
	}
	return nil, err
}

func parseBracket(tokens *lexer.PeekingLexer) (*gBracket, error) {
	g, err := bracketRule.next(tokens)
	if err == nil {
		g.dropEmptyEnd()
	}
	return g, err
}

// dropEmptyEnd drops the item that the grammar finds in [] and after a trailing comma.
func (g *gBracket) dropEmptyEnd() {
	if n := len(g.Items); n > 0 && *g.Items[n-1] == (gItem{}) {
		g.Items = g.Items[:n-1]
	}
}
