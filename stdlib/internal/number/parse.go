// Package number reads and rounds decimal numbers as Python does.
package number

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godwit-vm/godwit/stdlib/internal/text"
)

// ParseInt reads a decimal int, with an optional sign, white space around it,
// and single underscores between digits.
func ParseInt(s string) (int64, error) {
	n, err := strconv.ParseInt(plain(s), 10, 64)
	if err == nil {
		return n, nil
	}
	hint := `write a whole number, such as "42" or "-7"`
	if x, notFloat := ParseFloat(s); notFloat == nil && !math.IsNaN(x) {
		if errors.Is(err, strconv.ErrRange) || math.Abs(x) >= 0x1p63 {
			hint = "it does not fit in 64 bits; use float(text)"
		} else {
			hint = "it has a point or an exponent; use int(float(text))"
		}
	}
	return 0, fmt.Errorf("cannot read %s as an int: %s", text.Quote(s), hint)
}

// ParseFloat reads what ParseInt does, and also a fraction, an exponent, and
// inf, infinity or nan in any case. A number that is too large gives inf.
func ParseFloat(s string) (float64, error) {
	digits := plain(s)
	x, err := strconv.ParseFloat(digits, 64)
	if (err == nil || errors.Is(err, strconv.ErrRange)) && !hasGoSyntax(digits) {
		return x, nil
	}
	if strings.EqualFold(digits, "-nan") || strings.EqualFold(digits, "+nan") {
		return math.NaN(), nil
	}
	return 0, fmt.Errorf(`cannot read %s as a float: write a number such as "2.5" or "-1e-3"`, text.Quote(s))
}

// hasGoSyntax spots the hexadecimal floats that strconv accepts.
func hasGoSyntax(s string) bool {
	return len(s) > 2 && (s[1]|0x20 == 'x' || s[2]|0x20 == 'x')
}

// plain trims s, turns the digits of other scripts into ASCII, and drops
// underscores. It gives "" if an underscore does not stand between digits.
func plain(s string) string {
	s = text.Trim(s)
	for i := range len(s) {
		if s[i] == '_' || s[i] >= utf8.RuneSelf {
			return dropUnderscores(strings.Map(asciiDigit, s))
		}
	}
	return s
}

func dropUnderscores(s string) string {
	isDigit := func(i int) bool { return 0 <= i && i < len(s) && s[i]-'0' <= 9 }
	for i := range len(s) {
		if s[i] == '_' && (!isDigit(i-1) || !isDigit(i+1)) {
			return ""
		}
	}
	return strings.ReplaceAll(s, "_", "")
}

// asciiDigit relies on Unicode keeping each script's digits in order from zero.
func asciiDigit(r rune) rune {
	if r < utf8.RuneSelf || !unicode.IsDigit(r) {
		return r
	}
	first := r
	for unicode.IsDigit(first - 1) {
		first--
	}
	return '0' + (r-first)%10
}
