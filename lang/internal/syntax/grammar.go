package syntax

import (
	"errors"
	"io"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar. The next token always decides what follows, so parsing takes
// linear time. Building a production costs more than parsing a short program, so
// each is built when it is first needed, and finer rules are left to the tree's builder.
var (
	simpleRule  = rule[gSimple]()
	jumpRule    = rule[gJump]()
	importRule  = rule[gImport]()
	letRule     = rule[gLet]()
	funcRule    = rule[gFunc]()
	recordRule  = rule[gRecord]()
	fieldRule   = rule[gParam]()
	loopRule    = rule[gLoop]()
	tryRule     = rule[gTry]()
	typeRule    = rule[gType]()
	exprsRule   = rule[gExprs]()
	bracketRule = rule[gBracket]()
	lambdaRule  = rule[gLambda]()
	ifRule      = rule[gIf]()
	matchRule   = rule[gMatch]()
	patternRule = rule[gArmHead]()
)

type production[G any] func() *participle.Parser[G]

func rule[G any]() production[G] {
	return sync.OnceValue(func() *participle.Parser[G] {
		return participle.MustBuild[G](participle.Lexer(tokenNames{}), participle.UseLookahead(0))
	})
}

type gSimple struct {
	Left  *gExprs     `parser:"@@"`
	Op    lexer.Token `parser:"(@Assign"`
	Right []*gExprs   `parser:"@@ ('=' @@)*)?"`
}

type gJump struct {
	Keyword lexer.Token `parser:"@('return' | 'break' | 'continue' | 'throw' | Yield)"`
	Value   *gExprs     `parser:"@@?"`
}

type gImport struct {
	Path lexer.Token `parser:"'import' @Literal"`
	As   lexer.Token `parser:"('as' @Ident)?"`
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
	Body       lexer.Token `parser:"( @Block"`
	Members    []*gMember  `parser:"| '=' @@ ('|' @@)* )"`
}

type gMember struct {
	Nil  lexer.Token `parser:"  @'nil'"`
	Type *gType      `parser:"| @@"`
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

	Open   lexer.Token `parser:"| @(Open | 'fn' '(')"`
	Items  []*gType    `parser:"  (@@ (',' (?! ',') @@?)*)?"`
	Value  *gType      `parser:"  (':' @@)?"`
	Close  lexer.Token `parser:"  @Close"`
	Result *gType      `parser:"  ('->' @@)? )"`

	Optional lexer.Token `parser:"(@'?')?"`
}

type gExprs struct {
	Items []*gExpr `parser:"@@ (',' @@)*"`
}

// gBracket is a tuple, list, map, comprehension, argument list, index or slice.
// The lexer has made sure that its brackets match.
type gBracket struct {
	Open    lexer.Token `parser:"@Open"`
	Folded  lexer.Token `parser:"@Folded?"`
	Items   []*gItem    `parser:"@@ (',' @@)*"`
	Clauses []*gClause  `parser:"@@*"`
	Close   lexer.Token `parser:"@Close"`
}

// gItem may be empty, as it is in [] and after a trailing comma.
type gItem struct {
	Label lexer.Token `parser:"(@Label '=')?"`
	X     *gExpr      `parser:"@@?"`
	Colon lexer.Token `parser:"(@':'"`
	Y     *gExpr      `parser:"@@?"`
	Again lexer.Token `parser:"(@':'"`
	Step  *gExpr      `parser:"@@?)?)?"`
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

type gMatch struct {
	Keyword lexer.Token `parser:"@Match"`
	X       *gExpr      `parser:"@@"`
	Arms    lexer.Token `parser:"@Block"`
}

type gArmHead struct {
	Pattern *gExpr `parser:"@@"`
	Guard   *gExpr `parser:"('if' @@)?"`
}

// tokenNames tells participle what the grammar calls each kind of token.
type tokenNames struct{}

var symbols = map[string]lexer.TokenType{
	"EOF": lexer.EOF, "Ident": tokIdent, "Literal": tokLiteral, "Assign": tokAssign, "Open": tokOpen, "Close": tokClose,
	"Block": tokBlock, "Label": tokLabel, "By": tokBy, "With": tokWith, "Param": tokParam, "Type": tokType,
	"Match": tokMatch, "Yield": tokYield, "Folded": tokFolded,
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
