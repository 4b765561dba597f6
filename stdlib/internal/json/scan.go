package json

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A scanner reads the tokens of RFC 8259. After an error it stands at the fault.
type scanner struct {
	text string
	at   int
	// spend, unless it is nil, is told of the work as it is done: see vm.Call.Spend.
	spend func(units int64)
}

const (
	unitsPerValue = 128
	unitsPerByte  = 2
	// Bytes are counted in runs, so that most cost only a test of the offset.
	runBytes = 1 << 10
)

func (s *scanner) count(units int64) {
	if s.spend != nil {
		s.spend(units)
	}
}

// advance passes over a byte of a token, or of white space, which may be of any length.
func (s *scanner) advance() {
	s.at++
	if s.at&(runBytes-1) == 0 {
		s.count(runBytes * unitsPerByte)
	}
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// next returns the byte at which the scanner stands, or 0 at the end.
func (s *scanner) next() byte {
	if s.at < len(s.text) {
		return s.text[s.at]
	}
	return 0
}

// peek is next, after any white space.
func (s *scanner) peek() byte {
	for ; ; s.advance() {
		if c := s.next(); c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
}

// word passes over w, if that comes next.
func (s *scanner) word(w string) bool {
	found := s.peek() == w[0] && strings.HasPrefix(s.text[s.at:], w)
	if found {
		s.at += len(w)
	}
	return found
}

// place returns the line and column at which the scanner stands, each from 1.
func (s *scanner) place() (line, column int) {
	line, column = 1, 1
	for i, c := range []byte(s.text[:s.at]) {
		switch {
		case c == '\n':
			line, column = line+1, 1
		case utf8.RuneStart(c):
			column++
		}
		if i%runBytes == runBytes-1 {
			s.count(runBytes)
		}
	}
	return line, column
}

func (s *scanner) unexpected(due string) error {
	if s.at == len(s.text) {
		return fmt.Errorf("expected %s, but the text ends", due)
	}
	rest, _, _ := strings.Cut(s.text[s.at:], "\n")
	return fmt.Errorf("expected %s, but found %.12q%s", due, rest, s.advice())
}

// advice names the cause, if the scanner stands at a habit of another language.
func (s *scanner) advice() string {
	startsWith := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(s.text[s.at:], w) })
	}
	switch {
	case startsWith("//", "/*", "#"):
		return "; JSON has no comments, so remove this one"
	case startsWith("]", "}") && strings.HasSuffix(strings.TrimSpace(s.text[:s.at]), ","):
		return "; JSON has no comma after the last member, so remove it"
	case startsWith("'", "None", "True", "False"):
		return "; JSON has double quotes, null, true and false, so from Python write it with json.dump, not print"
	case startsWith("```"):
		return "; remove the lines of Markdown round the JSON"
	case startsWith("“", "”"):
		return `; an editor has curled the quotes, and JSON needs plain ones: "`
	case startsWith("nan", "inf", "NA"):
		return "; write NaN, Infinity or null"
	}
	return ""
}

func (s *scanner) digits() bool {
	start := s.at
	for isDigit(s.next()) {
		s.advance()
	}
	return s.at > start
}

// number returns a literal, and whether it has neither point nor exponent.
func (s *scanner) number() (literal string, whole bool, err error) {
	start, ok := s.at, true
	if s.next() == '-' {
		s.at++
	}
	if s.next() == '0' {
		s.at++
	} else {
		ok = s.digits()
	}
	wholeEnd := s.at
	if ok && s.next() == '.' {
		s.at++
		ok = s.digits()
	}
	if ok && s.next()|0x20 == 'e' {
		if s.at++; s.next() == '+' || s.next() == '-' {
			s.at++
		}
		ok = s.digits()
	}
	if !ok {
		return "", false, s.unexpected("a digit")
	}
	return s.text[start:s.at], s.at == wholeEnd, nil
}

// The characters that have short escapes, and the letters of those.
const escaped, escapes = "\"\\\b\f\n\r\t/", `"\bfnrt/`

func (s *scanner) str() (string, error) {
	var built []byte
	opening := s.at
	s.at++
	for start := s.at; s.at < len(s.text); {
		switch c := s.text[s.at]; {
		case c == '"':
			s.at++
			if built == nil {
				return s.text[start : s.at-1], nil
			}
			return string(append(built, s.text[start:s.at-1]...)), nil
		case c < ' ':
			return "", fmt.Errorf("a string holds a raw %q; escape it, or look for a missing quote", c)
		case c == '\\':
			s.count(unitsPerValue / 8)
			built = append(built, s.text[start:s.at]...)
			r, err := s.escape()
			if err != nil {
				return "", err
			}
			built, start = utf8.AppendRune(built, r), s.at
		default:
			s.advance()
		}
	}
	s.at = opening
	return "", errors.New("this string is never closed")
}

func (s *scanner) escape() (rune, error) {
	if r, ok := s.codeUnit(); ok {
		if utf16.IsSurrogate(r) {
			second := s.at
			low, _ := s.codeUnit()
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				s.at = second
			}
		}
		return r, nil
	}
	if s.at+1 < len(s.text) {
		if i := strings.IndexByte(escapes, s.text[s.at+1]); i >= 0 {
			s.at += 2
			return rune(escaped[i]), nil
		}
	}
	return 0, errors.New(`this is no escape; a backslash itself is written \\`)
}

// codeUnit passes over an escape such as \u00e9, if that comes next.
func (s *scanner) codeUnit() (rune, bool) {
	hex, ok := strings.CutPrefix(s.text[s.at:], `\u`)
	if !ok || len(hex) < 4 {
		return 0, false
	}
	n, err := strconv.ParseUint(hex[:4], 16, 16)
	if err == nil {
		s.at += len(`\u0000`)
	}
	return rune(n), err == nil
}
