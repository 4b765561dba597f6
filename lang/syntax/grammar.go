package syntax

import (
	"errors"
	"io"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar of one statement. The next token always decides between
// alternatives, so parsing takes linear time. Operators are a flat list, which
// operators.go folds by precedence. Every start of a program builds this
// grammar, so it has few productions, and leaves finer rules to the tree's builder.

type gStatement struct {
	Let    *gLet    `parser:"  @@"`
	Func   *gFunc   `parser:"| (?= 'fn' Ident) @@"`
	Loop   *gLoop   `parser:"| @@"`
	Try    *gTry    `parser:"| @@"`
	Record *gRecord `parser:"| @@"`

	Import lexer.Token `parser:"| 'import' @Literal"`
	As     lexer.Token `parser:"  ('as' @Ident)?"`

	Block lexer.Token `parser:"| @Block"`

	Jump   lexer.Token `parser:"| @('return' | 'break' | 'continue' | 'throw')"`
	Result *gExprs     `parser:"  @@?"`

	Left  *gExprs     `parser:"| @@"`
	Op    lexer.Token `parser:"  (@('=' | Assign)"`
	Right *gExprs     `parser:"  @@)?"`
}

type gLet struct {
	Keyword  lexer.Token `parser:"@('let' | 'const' | Param)"`
	Patterns []*gPattern `parser:"@@ (',' @@)*"`
	Member   lexer.Token `parser:"('.' @Ident)?"`
	Type     *gType      `parser:"(':' @@)?"`
	Value    *gExprs     `parser:"('=' @@)?"`
}

type gPattern struct {
	Name  lexer.Token `parser:"  @Ident"`
	Open  lexer.Token `parser:"| @'('"`
	Items []*gPattern `parser:"  @@ (',' (?! ',') @@?)*"`
	Close lexer.Token `parser:"  @')'"`
}

type gFunc struct {
	Name       lexer.Token `parser:"'fn' @Ident"`
	TypeParams []*gPattern `parser:"('[' @@ (',' (?! ',') @@?)* ']')?"`
	Member     lexer.Token `parser:"('.' @Ident"`
	MoreParams []*gPattern `parser:"('[' @@ (',' (?! ',') @@?)* ']')?)?"`
	Signature  *gSignature `parser:"@@"`
	Body       lexer.Token `parser:"( @Block"`
	Binding    lexer.Token `parser:"| '=' @Ident"`
	Target     lexer.Token `parser:"  @Literal )"`
}

type gSignature struct {
	Params []*gParam `parser:"'(' (@@ (',' (?! ',') @@?)*)? ')'"`
	Result *gType    `parser:"('->' @@)?"`
}

type gParam struct {
	Name    lexer.Token `parser:"@(Ident | Label)"`
	Type    *gType      `parser:"(':' @@)?"`
	Default *gExpr      `parser:"('=' @@)?"`
}

type gRecord struct {
	Name       lexer.Token `parser:"Type @Ident"`
	TypeParams []*gPattern `parser:"('[' @@ (',' (?! ',') @@?)* ']')?"`
	Body       lexer.Token `parser:"@Block"`
}

type gLoop struct {
	Patterns []*gPattern `parser:"('while' | 'for' @@ (',' @@)* 'in')"`
	X        *gExpr      `parser:"@@"`
	Body     lexer.Token `parser:"@Block"`
}

type gTry struct {
	Body    lexer.Token `parser:"'try' @Block"`
	Name    lexer.Token `parser:"('catch' @Ident?"`
	Catch   lexer.Token `parser:"@Block)?"`
	Finally lexer.Token `parser:"('finally' @Block)?"`
}

type gType struct {
	Name     lexer.Token `parser:"( @Ident"`
	Member   lexer.Token `parser:"  ('.' @Ident)?"`
	TypeArgs []*gType    `parser:"  ('[' @@ (',' (?! ',') @@?)*"`
	ArgsEnd  lexer.Token `parser:"  @']')?"`

	Open   lexer.Token `parser:"| @('[' | '{' | '(' | 'fn' '(')"`
	Items  []*gType    `parser:"  (@@ (',' (?! ',') @@?)*)?"`
	Value  *gType      `parser:"  (':' @@)?"`
	Close  lexer.Token `parser:"  @(']' | '}' | ')')"`
	Result *gType      `parser:"  ('->' @@)? )"`

	Optional lexer.Token `parser:"(@'?')?"`
}

type gExprs struct {
	Items []*gExpr `parser:"@@ (',' @@)*"`
}

type gExpr struct {
	First *gOperand `parser:"@@"`
	Rest  []*gInfix `parser:"@@*"`
}

type gInfix struct {
	Op    lexer.Token `parser:"  @(Operator | By | 'not' 'in')"`
	Right *gOperand   `parser:"  @@"`
	Cast  lexer.Token `parser:"| @('as' | 'is')"`
	Type  *gType      `parser:"  @@"`
}

type gOperand struct {
	Prefixes []*gPrefix `parser:"@@*"`

	Atom    lexer.Token `parser:"( @(Ident | Literal)"`
	Bracket *gBracket   `parser:"| @@"`
	Lambda  *gLambda    `parser:"| @@"`
	If      *gIf        `parser:"| @@ )"`

	Suffixes []*gSuffix `parser:"@@*"`
}

type gPrefix struct {
	Op lexer.Token `parser:"@('-' | 'not' | '~' | '+' | 'await' | 'spawn')"`
}

type gSuffix struct {
	Call  *gBracket   `parser:"  (?= '(' | '[') @@"`
	Field lexer.Token `parser:"| '.' @(Ident | Literal)"`
	With  *gBracket   `parser:"| With (?= '(') @@"`
	Mark  lexer.Token `parser:"| @'?'"`
}

// gBracket is a tuple, list, map, comprehension, argument list, index or slice.
// The lexer has made sure that its brackets match.
type gBracket struct {
	Open    lexer.Token `parser:"@('(' | '[' | '{')"`
	Items   []*gItem    `parser:"(@@ (',' (?! ',') @@?)*)?"`
	Clauses []*gClause  `parser:"@@*"`
	Close   lexer.Token `parser:"@(')' | ']' | '}')"`
}

type gItem struct {
	Label lexer.Token `parser:"(?! ')' | ']' | '}' | ',' | 'for') (@Label '=')?"`
	X     *gExpr      `parser:"@@?"`
	Colon lexer.Token `parser:"(@':'"`
	Y     *gExpr      `parser:"@@?)?"`
}

type gClause struct {
	Patterns []*gPattern `parser:"('if' | 'for' @@ (',' @@)* 'in')"`
	X        *gExpr      `parser:"@@"`
}

type gLambda struct {
	Keyword   lexer.Token `parser:"@'fn'"`
	Signature *gSignature `parser:"@@"`
	Body      lexer.Token `parser:"( @Block"`
	Value     *gExpr      `parser:"| '=>' @@ )"`
}

type gIf struct {
	Keyword lexer.Token `parser:"@'if'"`
	Arms    []*gArm     `parser:"@@ ((?= 'else' 'if') 'else' 'if' @@)*"`
	Else    lexer.Token `parser:"('else' @Block)?"`
}

type gArm struct {
	Cond *gExpr      `parser:"@@"`
	Body lexer.Token `parser:"@Block"`
}

type grammars struct {
	statement *participle.Parser[gStatement]
	expr      *participle.Parser[gExprs]
	field     *participle.Parser[gParam]
}

var grammar = sync.OnceValue(func() grammars {
	statement := participle.MustBuild[gStatement](participle.Lexer(tokenNames{}), participle.UseLookahead(0))
	return grammars{statement, production[gExprs](statement), production[gParam](statement)}
})

func production[P any](root *participle.Parser[gStatement]) *participle.Parser[P] {
	parser, err := participle.ParserForProduction[P](root)
	if err != nil {
		panic(err) // the grammar above lacks P
	}
	return parser
}

// tokenNames tells participle what the grammar calls each kind of token.
type tokenNames struct{}

var symbols = map[string]lexer.TokenType{
	"EOF": lexer.EOF, "Ident": tokIdent, "Literal": tokLiteral, "Operator": tokOperator, "Assign": tokAssign,
	"Block": tokBlock, "Label": tokLabel, "By": tokBy, "With": tokWith, "Param": tokParam, "Type": tokType,
}

func (tokenNames) Symbols() map[string]lexer.TokenType { return symbols }

func (tokenNames) Lex(string, io.Reader) (lexer.Lexer, error) {
	return nil, errors.New("the grammar takes tokens, not text")
}

// tokenStream hands participle the tokens of one statement.
type tokenStream []lexer.Token

func (s *tokenStream) Next() (lexer.Token, error) {
	if len(*s) == 0 {
		return lexer.Token{Type: lexer.EOF}, nil
	}
	t := (*s)[0]
	*s = (*s)[1:]
	return t, nil
}
