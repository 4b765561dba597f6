package syntax

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// part is a stretch of a string literal: text, or a hole if it has code.
type part struct {
	Span
	text string
	code []token
	repr bool
	spec []part
}

type quoting struct {
	opening     Span
	quote       string
	raw, format bool
}

func (s *scanner) stringLiteral(start int, prefix string) token {
	q := quoting{quote: s.text[s.at : s.at+1], raw: strings.Contains(prefix, "r"), format: strings.Contains(prefix, "f")}
	if triple := strings.Repeat(q.quote, 3); strings.HasPrefix(s.text[s.at:], triple) {
		q.quote = triple
	}
	s.at += len(q.quote)
	q.opening = Span{Start: start, End: s.at}
	parts := s.stringParts(q, false)
	t := newToken(tokLiteral, s.text[start:s.at], Span{Start: start, End: s.at})
	t.parts = &parts
	return t
}

// stringParts reads past the closing quote or, in a format spec, up to the closing brace.
// It gives at least one part.
func (s *scanner) stringParts(q quoting, inSpec bool) []part {
	var parts []part
	var text strings.Builder
	start := s.at
	flush := func() {
		parts = append(parts, part{Span: Span{Start: start, End: s.at}, text: text.String()})
		text.Reset()
	}
	for !s.lost {
		c := s.peek(0)
		closing := strings.HasPrefix(s.text[s.at:], q.quote)
		switch {
		case inSpec && (c == '}' || closing):
			flush()
			return parts
		case closing:
			flush()
			s.at += len(q.quote)
			return parts
		case s.at == len(s.text) || c == '\n' && len(q.quote) == 1:
			s.giveUp(q.opening, "this string is never closed", fmt.Sprintf(`end it with %s; only """ strings may have several lines`, q.quote))
		case c == '\\' && !q.raw:
			s.escape(&text)
		case c == '\\' && (s.peek(1) == q.quote[0] || s.peek(1) == '\\'):
			text.WriteString(s.text[s.at : s.at+2])
			s.at += 2
		case q.format && !inSpec && (c == '{' || c == '}') && s.peek(1) == c:
			text.WriteByte(c)
			s.at += 2
		case q.format && c == '{':
			if text.Len() > 0 {
				flush()
			}
			parts = append(parts, s.hole(q)...)
			start = s.at
		case q.format && c == '}':
			s.fail(Span{Start: s.at, End: s.at + 1}, "this `}` closes nothing", "write `}}` for a brace in an f-string")
			s.at++
		default:
			text.WriteByte(c)
			s.at++
		}
	}
	flush()
	return parts
}

func (s *scanner) atHoleEnd() bool {
	c := s.peek(0)
	return c == '}' || c == ':' || (c == '!' || c == '=') && s.peek(1) != '='
}

// hole reads {value}, {value=}, {value!r} or {value:spec}.
func (s *scanner) hole(q quoting) []part {
	const hint = "write {value} or {value:spec}, and `{{` for a plain brace"
	brace := Span{Start: s.at, End: s.at + 1}
	s.enter(brace)
	s.at++
	known := len(*s.errors)
	hole := part{code: s.tokens(true)}
	if s.lost && s.depth <= maxNesting && len(*s.errors) == known+1 {
		// A missing } makes the rest of the string look like broken code.
		if line, _, _ := strings.Cut(s.text[brace.End:], "\n"); !strings.Contains(line, "}") {
			*s.errors, s.lost = (*s.errors)[:known], false
			s.giveUp(brace, "this `{` is never closed", hint)
		}
	}
	var parts []part
	echo := s.peek(0) == '='
	if echo {
		s.at++
		s.skipSpace(true)
		label := Span{Start: brace.End, End: s.at}
		parts = append(parts, part{Span: label, text: s.file.Slice(label)})
	}
	hole.repr = echo && s.peek(0) == '}'
	if s.peek(0) == '!' && (s.peek(1) == 'r' || s.peek(1) == 's') {
		hole.repr = s.peek(1) == 'r'
		s.at += 2
	}
	if s.peek(0) == ':' {
		s.at++
		hole.spec = s.stringParts(q, true)
	}
	if s.peek(0) != '}' {
		s.giveUp(brace, "this `{` is never closed", hint)
		return nil
	}
	s.at++
	s.depth--
	hole.Span = Span{Start: brace.Start, End: s.at}
	if len(hole.code) == 0 {
		s.fail(hole.Span, "these braces hold no value", hint)
	}
	return append(parts, hole)
}

func (s *scanner) escape(text *strings.Builder) {
	const letters, meanings = "nrt0abfve\\\"'", "\n\r\t\x00\a\b\f\v\x1b\\\"'"
	start := s.at
	c, size := utf8.DecodeRuneInString(s.text[s.at+1:])
	s.at += 1 + size
	if i := strings.IndexRune(letters, c); i >= 0 {
		text.WriteByte(meanings[i])
		return
	}
	var digits string
	switch {
	case c == '\n' || size == 0:
		return
	case c == 'x':
		digits = s.hexDigits(2, 2)
	case c == 'U':
		digits = s.hexDigits(8, 8)
	case c == 'u' && s.peek(0) != '{':
		digits = s.hexDigits(4, 4)
	case c == 'u':
		s.at++
		if digits = s.hexDigits(1, 8); s.peek(0) == '}' {
			s.at++
		} else {
			digits = ""
		}
	default:
		s.fail(Span{Start: start, End: s.at}, fmt.Sprintf("unknown escape `%s`", s.text[start:s.at]),
			`write \\ for a backslash, or use a raw string: r"\d+"`)
		return
	}
	code, err := strconv.ParseInt(digits, 16, 32)
	if err != nil || !utf8.ValidRune(rune(code)) {
		s.fail(Span{Start: start, End: s.at}, "this escape names no character",
			`give a Unicode code point in hex, as in \u{e9}, or write \\ for a backslash`)
	}
	text.WriteRune(rune(code))
}

func (s *scanner) hexDigits(least, most int) string {
	start := s.at
	for s.at-start < most && strings.IndexByte("0123456789abcdefABCDEF", s.peek(0)) >= 0 {
		s.at++
	}
	if s.at-start < least {
		return ""
	}
	return s.text[start:s.at]
}
