package format

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// Int appends value as the spec asks. A float's type formats it as a float.
func Int(dst []byte, value int64, source string) ([]byte, error) {
	var s spec
	if err := s.parse(source, true); err != nil {
		return nil, err
	}
	base, prefix, group := 10, "", 3
	switch s.verb {
	case 'e', 'E', 'f', 'F', 'g', 'G', '%':
		return s.appendFloat(dst, float64(value)), nil
	case 's':
		return nil, s.refuse("type s is for text, and this value is an int; use d")
	case 'b':
		base, prefix, group = 2, "0b", 4
	case 'o':
		base, prefix, group = 8, "0o", 4
	case 'x':
		base, prefix, group = 16, "0x", 4
	case 'X':
		base, prefix, group = 16, "0X", 4
	}
	switch {
	case s.precision >= 0 || s.plainZero:
		return nil, s.refuse("on an int, a precision or z needs a float's type, as in .2f")
	case s.grouping == ',' && base != 10:
		return nil, s.refuse("commas group only decimal digits; use _")
	case s.verb == 'c':
		return s.appendChar(dst, value)
	case !s.alternate:
		prefix = ""
	}
	size := uint64(value)
	if value < 0 {
		size = -size
	}
	var buffer [64]byte
	digits := strconv.AppendUint(buffer[:0], size, base)
	if s.verb == 'X' {
		toUpper(digits)
	}
	return s.appendNumber(dst, value < 0, prefix, digits, group, nil), nil
}

func (s *spec) appendChar(dst []byte, value int64) ([]byte, error) {
	if s.sign != 0 || s.alternate {
		return nil, s.refuse("type c takes no sign and no #")
	}
	if value != int64(rune(value)) || !utf8.ValidRune(rune(value)) {
		return nil, s.refuse(fmt.Sprintf("%d is not the code of a character; use d for a number", value))
	}
	before, after := s.padding(1)
	return Padding{s.fill, before, after}.Append(dst, string(rune(value))), nil
}

// Float appends value as the spec asks.
func Float(dst []byte, value float64, source string) ([]byte, error) {
	var s spec
	if err := s.parse(source, true); err != nil {
		return nil, err
	}
	switch s.verb {
	case 'b', 'c', 'd', 'o', 's', 'x', 'X':
		return nil, s.refuse("type " + string(rune(s.verb)) + " is not for a float; use f, e, g or %, as in .0f")
	}
	return s.appendFloat(dst, value), nil
}

func (s *spec) appendFloat(dst []byte, value float64) []byte {
	if s.verb == '%' {
		value *= 100
	}
	var buffer [64]byte
	body, negative := buffer[:0], math.Signbit(value)
	switch {
	case math.IsNaN(value):
		body, negative = append(body, "nan"...), false
	case math.IsInf(value, 0):
		body = append(body, "inf"...)
	default:
		body = s.appendFinite(body, math.Abs(value))
		if s.plainZero && !bytes.ContainsAny(body, "123456789") {
			negative = false
		}
	}
	switch s.verb {
	case '%':
		body = append(body, '%')
	case 'E', 'F', 'G':
		toUpper(body)
	}
	whole := 0
	for whole < len(body) && body[whole]-'0' <= 9 {
		whole++
	}
	return s.appendNumber(dst, negative, "", body[:whole], 3, body[whole:])
}

// appendFinite appends a number that is not negative to an empty buffer.
func (s *spec) appendFinite(body []byte, x float64) []byte {
	precision := s.precision
	if precision < 0 && s.verb != 0 {
		precision = 6
	}
	switch s.verb {
	case 'f', 'F', '%':
		return s.finish(strconv.AppendFloat(body, x, 'f', precision, 64), false)
	case 'e', 'E':
		return s.finish(strconv.AppendFloat(body, x, 'e', precision, 64), false)
	}

	// Precision now counts significant digits, and the exponent picks the form.
	// With no type, the plain form also needs room for a digit after the point.
	decimals, plainBelow := -1, 16
	if precision >= 0 {
		decimals = max(precision, 1) - 1
		if plainBelow = decimals; s.verb != 0 {
			plainBelow++
		}
	}
	body = strconv.AppendFloat(body, x, 'e', decimals, 64)
	exponent, _ := strconv.Atoi(string(body[bytes.LastIndexByte(body, 'e')+1:]))
	if exponent < -4 || exponent >= plainBelow {
		return s.finish(body, true)
	}
	if decimals >= 0 {
		decimals -= exponent
	}
	body = s.finish(strconv.AppendFloat(body[:0], x, 'f', decimals, 64), true)
	if s.verb == 0 {
		if bytes.IndexByte(body, '.') < 0 {
			body = append(body, '.')
		}
		if body[len(body)-1] == '.' {
			body = append(body, '0')
		}
	}
	return body
}

// finish gives the alternate form its point. Otherwise, if trim is set, it
// drops the zeros that end the fraction.
func (s *spec) finish(body []byte, trim bool) []byte {
	if !s.alternate && !trim {
		return body
	}
	var exponent [len("e-308")]byte
	n := 0
	if at := bytes.LastIndexByte(body, 'e'); at >= 0 {
		n, body = copy(exponent[:], body[at:]), body[:at]
	}
	switch hasPoint := bytes.IndexByte(body, '.') >= 0; {
	case s.alternate && !hasPoint:
		body = append(body, '.')
	case !s.alternate && hasPoint:
		body = bytes.TrimSuffix(bytes.TrimRight(body, "0"), []byte("."))
	}
	return append(body, exponent[:n]...)
}

// appendNumber lays out a sign, a prefix, digits in groups, and what follows them.
func (s *spec) appendNumber(dst []byte, negative bool, prefix string, digits []byte, group int, rest []byte) []byte {
	sign := ""
	switch {
	case negative:
		sign = "-"
	case s.sign == '+':
		sign = "+"
	case s.sign == ' ':
		sign = " "
	}
	length, places := len(sign)+len(prefix)+len(rest), len(digits)
	grouped := s.grouping != 0 && places > 0
	if grouped {
		if room := s.width - length; s.fill == '0' && s.align == '=' {
			// Leading zeros are grouped too, and a separator never comes first.
			places = max(places, room-(room-1)/(group+1))
		}
		length += (places - 1) / group
	}
	before, after := s.padding(length + places)

	if s.align != '=' {
		dst, before = appendCopies(dst, s.fill, before), 0
	}
	dst = appendCopies(append(append(dst, sign...), prefix...), s.fill, before)
	if grouped {
		dst = appendGroups(dst, digits, places, group, s.grouping)
	} else {
		dst = append(dst, digits...)
	}
	return appendCopies(append(dst, rest...), s.fill, after)
}

// appendGroups appends digits, after enough zeros to fill that many places.
func appendGroups(dst, digits []byte, places, group int, separator byte) []byte {
	for left := places; left > 0; left-- {
		if left < places && left%group == 0 {
			dst = append(dst, separator)
		}
		if left > len(digits) {
			dst = append(dst, '0')
		} else {
			dst = append(dst, digits[len(digits)-left])
		}
	}
	return dst
}

func toUpper(ascii []byte) {
	for i, c := range ascii {
		if 'a' <= c && c <= 'z' {
			ascii[i] = c - 'a' + 'A'
		}
	}
}
