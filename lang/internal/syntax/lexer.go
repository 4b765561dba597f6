package syntax

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/lang/source"
)

// maxNesting bounds brackets, blocks and lambdas within one another, and so the parser's stack.
const maxNesting = 200

// A tokenKind is one of the constants below, which also serve as the grammar's lexer.TokenType.
type tokenKind uint8

const (
	tokIdent = iota + 1
	tokLiteral
	tokKeyword
	tokPunct
	tokOperator // binary
	tokAssign   // = and +=, and their like
	tokOpen
	tokClose
	tokBlock
	tokLabel // the name in name=value
	tokBy
	tokWith
	tokParam
	tokType
	tokMatch
	tokYield
	tokNewline
	tokFolded // all that a long bracket holds
)

// A token is kept small, since a file may have one for each of its bytes.
type token struct {
	text       string
	parts      *[]part // for a string literal
	start, end int32
	match      int32 // for an opening bracket, the index of its partner
	kind       tokenKind
}

func newToken(kind tokenKind, text string, at Span) token {
	return token{kind: kind, text: text, start: int32(at.Start), end: int32(at.End)}
}

func (t token) span() Span { return Span{Start: int(t.start), End: int(t.end)} }

var keywords = map[string]tokenKind{
	"and": tokOperator, "or": tokOperator, "in": tokOperator,
	"true": tokLiteral, "false": tokLiteral, "nil": tokLiteral,
	"as": tokKeyword, "await": tokKeyword, "break": tokKeyword, "catch": tokKeyword, "const": tokKeyword,
	"continue": tokKeyword, "else": tokKeyword, "finally": tokKeyword, "fn": tokKeyword, "for": tokKeyword,
	"if": tokKeyword, "import": tokKeyword, "is": tokKeyword, "let": tokKeyword, "not": tokKeyword,
	"return": tokKeyword, "spawn": tokKeyword, "throw": tokKeyword, "try": tokKeyword, "while": tokKeyword,
}

// symbolKind classifies punctuation, and gives 0 for anything else. It knows a
// few symbols of other languages, so that the parser can stop at them and explain.
func symbolKind(text string) tokenKind {
	switch text {
	case "+", "-", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>", ">>>", "+%", "-%", "*%", "@",
		"==", "!=", "<", "<=", ">", ">=", "..", "..=", "??":
		return tokOperator
	case "=", "+=", "-=", "*=", "/=", "//=", "%=", "**=", "&=", "|=", "^=", "<<=", ">>=", ">>>=", "+%=", "-%=", "*%=":
		return tokAssign
	case "(", "[", "{":
		return tokOpen
	case ")", "]", "}":
		return tokClose
	case ",", ":", ";", ".", "?", "~", "->", "=>",
		"&&", "||", "!", ":=", "===", "!==", "...":
		return tokPunct
	}
	return 0
}

type scanner struct {
	file     *source.File
	text     string // ends where scanning must
	at       int
	depth    int
	comments []Span
	errors   *source.Diagnostics
	lost     bool // set by a mistake after which the tokens cannot be trusted
}

func (s *scanner) fail(span Span, message, hint string) {
	if !s.lost {
		s.errors.Add(s.file, span, message, hint)
	}
}

func (s *scanner) giveUp(span Span, message, hint string) {
	s.fail(span, message, hint)
	s.lost = true
}

func (s *scanner) peek(ahead int) byte {
	if s.at+ahead < len(s.text) {
		return s.text[s.at+ahead]
	}
	return 0
}

func (s *scanner) checkEncoding() {
	if rest := s.text[s.at:]; utf8.ValidString(rest) && strings.IndexByte(rest, 0) < 0 {
		return
	}
	for i := s.at; !s.lost; {
		r, size := utf8.DecodeRuneInString(s.text[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			s.giveUp(Span{Start: i, End: i + 1}, "this file is not UTF-8 text",
				"save it as UTF-8, or as UTF-16 with a byte order mark")
		}
		i += size
	}
}

const tooDeep = "this is nested too deeply"

var tooDeepHint = fmt.Sprintf("the limit is %d levels: give the inner parts names with `let`", maxNesting)

func (s *scanner) enter(at Span) {
	if s.depth++; s.depth > maxNesting {
		s.giveUp(at, tooDeep, tooDeepHint)
	}
}

// tokens scans to the end of the text or, in the hole of an f-string, to the end of its expression.
func (s *scanner) tokens(inHole bool) []token {
	var out []token
	if !inHole {
		out = make([]token, 0, min((len(s.text)-s.at)/4, 4096)+4)
	}
	var open []int
	begin := s.at
	for !s.lost {
		s.skipSpace(inHole)
		if s.at == len(s.text) || inHole && len(open) == 0 && s.atHoleEnd() {
			break
		}
		if s.foreignComment(len(open) > 0 && out[open[len(open)-1]].text != "{") {
			continue
		}
		t := s.next(len(out) > 0 && out[len(out)-1].text == ".")
		switch t.kind {
		case tokOpen:
			s.enter(t.span())
			open = append(open, len(out))
		case tokClose:
			if len(open) == 0 {
				s.giveUp(t.span(), fmt.Sprintf("this `%s` closes nothing", t.text), "remove it, or add the bracket that opens it")
				continue
			}
			opener := &out[open[len(open)-1]]
			if closers[opener.text] != t.text {
				s.giveUp(opener.span(), fmt.Sprintf("this `%s` is never closed", opener.text),
					fmt.Sprintf("a `%s` must come before the `%s` on line %d", closers[opener.text], t.text, s.file.Line(int(t.start))))
			}
			opener.match = int32(len(out))
			open = open[:len(open)-1]
			s.depth--
		}
		if !inHole && len(out) == cap(out) {
			// Room for the rest at the density so far spares many copies of a long slice.
			rest := int64(len(out)) * int64(len(s.text)-s.at) / int64(s.at-begin+1)
			out = slices.Grow(out, int(rest+rest/16)+1)
		}
		out = append(out, t)
	}
	if len(open) > 0 {
		opener := out[open[len(open)-1]]
		s.giveUp(opener.span(), fmt.Sprintf("this `%s` is never closed", opener.text), fmt.Sprintf("add the `%s` that ends it", closers[opener.text]))
	}
	return out
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

func (s *scanner) skipSpace(inHole bool) {
	for {
		switch c := s.peek(0); {
		case c == ' ' || c == '\t' || c == '\f' || c == '\n' && inHole:
			s.at++
		case c == '#' && !inHole:
			start := s.at
			s.skipLine()
			s.comments = append(s.comments, Span{Start: start, End: s.at})
		default:
			return
		}
	}
}

func (s *scanner) skipLine() {
	for s.at < len(s.text) && s.text[s.at] != '\n' {
		s.at++
	}
}

func (s *scanner) next(afterDot bool) token {
	start := s.at
	made := func(kind tokenKind) token {
		return newToken(kind, s.text[start:s.at], Span{Start: start, End: s.at})
	}
	r, size := utf8.DecodeRuneInString(s.text[s.at:])
	switch {
	case r == '\n':
		s.at++
		return made(tokNewline)
	case isDigit(s.peek(0)):
		s.number(afterDot)
		return made(tokLiteral)
	case r == '"' || r == '\'':
		return s.stringLiteral(start, "")
	case r == '_' || unicode.IsLetter(r):
		s.word()
		word := s.text[start:s.at]
		if c := s.peek(0); (c == '"' || c == '\'') && (word == "f" || word == "r" || word == "rf" || word == "fr") {
			return s.stringLiteral(start, word)
		}
		if kind, ok := keywords[word]; ok {
			return made(kind)
		}
		return made(tokIdent)
	}
	for n := min(4, len(s.text)-s.at); n > 0; n-- {
		if kind := symbolKind(s.text[s.at : s.at+n]); kind != 0 {
			s.at += n
			return made(kind)
		}
	}
	s.at += size
	s.giveUp(Span{Start: start, End: s.at}, fmt.Sprintf("unexpected character %q", r), strayHint(r))
	return token{}
}

// foreignComment reports and skips a comment in C's style, whose words would otherwise be read as code.
func (s *scanner) foreignComment(inBrackets bool) bool {
	start := s.at
	switch rest := s.text[s.at:]; {
	case strings.HasPrefix(rest, "/*"):
		_, after, _ := strings.Cut(rest, "*/")
		s.at = len(s.text) - len(after)
	case strings.HasPrefix(rest, "//") && s.startsComment(inBrackets):
		s.skipLine()
	default:
		return false
	}
	s.fail(Span{Start: start, End: start + 2}, "this is not how a comment starts", "comments start with `#`")
	return true
}

// startsComment tells a `//` with nothing to divide from the operator.
func (s *scanner) startsComment(inBrackets bool) bool {
	before := strings.TrimRight(s.text[:s.at], " \t")
	if before == "" || strings.IndexByte("{;,", before[len(before)-1]) >= 0 {
		return true
	}
	// Inside brackets, a long expression may go on with an operator at the start of a line.
	return before[len(before)-1] == '\n' && !inBrackets
}

func strayHint(r rune) string {
	switch {
	case strings.ContainsRune("“”‘’`", r):
		return `quote text with plain " or ', or with """ if it has several lines`
	case r == '\\':
		return "a line goes on by itself after an operator or a comma, and inside brackets"
	case unicode.IsSpace(r) || !unicode.IsGraphic(r):
		return "this character cannot be seen: delete it, or type a plain space"
	}
	return "remove it, or put it inside a string"
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// IsName reports whether text can be the name of a variable.
func IsName(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return (first == '_' || unicode.IsLetter(first)) && keywords[text] == 0 &&
		!strings.ContainsFunc(text, func(r rune) bool { return !isWordRune(r) })
}

func (s *scanner) word() {
	for {
		r, size := utf8.DecodeRuneInString(s.text[s.at:])
		if !isWordRune(r) {
			return
		}
		s.at += size
	}
}

// number takes all that could belong to a number; its value is judged later.
// After a dot it is a tuple's field, so that t.0.1 is not t and 0.1.
func (s *scanner) number(afterDot bool) {
	hex := s.peek(0) == '0' && s.peek(1)|0x20 == 'x'
	s.word()
	if afterDot || hex {
		return
	}
	if s.peek(0) == '.' && isDigit(s.peek(1)) {
		s.at++
		s.word()
	}
	if c := s.peek(0); s.text[s.at-1]|0x20 == 'e' && (c == '+' || c == '-') && isDigit(s.peek(1)) {
		s.at++
		s.word()
	}
}
