// Package format lays out ints, floats and strs by Python's format specs:
//
//	[[fill]align][sign][z][#][0][width][grouping][.precision][type]
//
// Each function appends to a buffer, and allocates only when that is too small.
package format

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/stdlib/internal/text"
)

// maxSize bounds a width or precision, since the text is built outside the
// task's memory limit.
const maxSize = 1_000_000

// A spec is a parsed format spec. A part that was left out is zero, except
// that precision is -1.
type spec struct {
	source    string
	fill      rune
	align     byte
	sign      byte
	plainZero bool // z
	alternate bool // #
	width     int
	grouping  byte
	precision int
	verb      byte
}

func (s *spec) refuse(reason string) error {
	return fmt.Errorf("bad format spec %s: %s", text.Quote(s.source), reason)
}

// A scanner is what remains of a spec.
type scanner string

// take consumes and returns the next byte if it is among choices, else 0.
func (sc *scanner) take(choices string) byte {
	if *sc == "" {
		return 0
	}
	next := (*sc)[0]
	for i := range len(choices) {
		if choices[i] == next {
			*sc = (*sc)[1:]
			return next
		}
	}
	return 0
}

// number consumes digits. It gives -1 for none, and stops counting past maxSize.
func (sc *scanner) number() int {
	n := -1
	for ; *sc != "" && (*sc)[0]-'0' <= 9; *sc = (*sc)[1:] {
		n = min(max(n, 0)*10+int((*sc)[0]-'0'), maxSize+1)
	}
	return n
}

const alignments = "<>^="

// parse reads source. Numbers and strs differ in their default alignment.
func (s *spec) parse(source string, numeric bool) error {
	*s = spec{source: source, fill: ' ', precision: -1}
	sc := scanner(source)
	first, size := utf8.DecodeRuneInString(source)
	hasFill := size < len(source) && strings.IndexByte(alignments, source[size]) >= 0
	if hasFill {
		s.fill, sc = first, sc[size:]
	}
	s.align = sc.take(alignments)
	s.sign = sc.take("+- ")
	s.plainZero = sc.take("z") != 0
	s.alternate = sc.take("#") != 0
	zeros := !hasFill && sc.take("0") != 0
	if zeros {
		s.fill = '0'
	}
	switch {
	case s.align != 0:
	case !numeric:
		s.align = '<'
	case zeros:
		s.align = '='
	default:
		s.align = '>'
	}
	s.width = max(sc.number(), 0)
	s.grouping = sc.take(",_")
	if sc.take(".") != 0 {
		if s.precision = sc.number(); s.precision < 0 {
			return s.refuse("digits must follow the point, as in .2f")
		}
	}
	s.verb = sc.take("fdsxXeEgGF%bocn")
	switch {
	case sc != "":
		return s.refuse("unexpected " + text.Quote(string(sc)) + "; the order is [[fill]align][sign][z][#][0][width][,][.precision][type], as in >10,.2f")
	case s.width > maxSize || s.precision > maxSize:
		return s.refuse(fmt.Sprintf("a width or precision can be at most %d", maxSize))
	case s.grouping != 0 && (s.verb == 'n' || s.verb == 'c'):
		return s.refuse("types n and c cannot group digits; use d")
	}
	return nil
}

// padding returns how many fill characters go before and after a value of the
// given length.
func (s *spec) padding(length int) (before, after int) {
	spare := max(s.width-length, 0)
	switch s.align {
	case '<':
		return 0, spare
	case '^':
		return spare / 2, spare - spare/2
	}
	return spare, 0
}

func appendCopies(dst []byte, r rune, n int) []byte {
	for range n {
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// Str returns the part of value that a spec keeps, and the padding around it.
// The value may be long, so the caller copies it straight to where it is due.
func Str(value, source string) (kept string, padding Padding, err error) {
	var s spec
	switch err := s.parse(source, false); {
	case err != nil:
		return "", Padding{}, err
	case s.verb != 0 && s.verb != 's':
		return "", Padding{}, s.refuse("type " + string(rune(s.verb)) + " is for numbers, and this value is text; leave the type out")
	case s.sign != 0 || s.plainZero || s.alternate || s.grouping != 0 || s.align == '=':
		return "", Padding{}, s.refuse("text takes only fill, alignment (< > ^), width and precision, as in *^10.3")
	}
	length := 0
	for i := range value {
		if length == s.precision {
			value = value[:i]
			break
		}
		if s.precision < 0 && length >= s.width { // It is kept whole and needs no padding, however long it is.
			break
		}
		length++
	}
	before, after := s.padding(length)
	return value, Padding{s.fill, before, after}, nil
}

// Padding is a number of fill characters on each side of a value.
type Padding struct {
	fill          rune
	before, after int
}

// Size returns the padding's length in bytes.
func (p Padding) Size() int { return (p.before + p.after) * utf8.RuneLen(p.fill) }

// Append appends value with its padding.
func (p Padding) Append(dst []byte, value string) []byte {
	return appendCopies(append(appendCopies(dst, p.fill, p.before), value...), p.fill, p.after)
}
