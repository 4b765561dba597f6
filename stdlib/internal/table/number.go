package table

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Marks say what a lone point or comma before three digits means: "1,234".
// Saved tasks hold these numbers.
type Marks int64

// A mark that is neither decimal nor grouping makes such a number ambiguous.
const (
	PointIsDecimal Marks = 1 << iota
	CommaIsDecimal
	PointGroups
	CommaGroups

	Points = PointIsDecimal | CommaGroups
	Commas = CommaIsDecimal | PointGroups
)

// MarksOf decides by the cells that can be read only one way, or else by the separator.
func MarksOf(sep byte, cells []string) Marks {
	var seen Marks
	for _, cell := range cells {
		_, asPoints := plain(cell, '.')
		_, asCommas := plain(cell, ',')
		if asPoints && !asCommas {
			seen |= Points
		} else if asCommas && !asPoints {
			seen |= Commas
		}
	}
	switch {
	case seen == Points || seen == Commas && sep != ',':
		return seen
	case seen == Commas:
		return CommaIsDecimal
	case seen == 0 && sep == ';':
		return CommaIsDecimal
	case seen == 0 || sep == ',':
		return PointIsDecimal
	}
	return 0
}

// plain respells a number for strconv, if it is well formed with that decimal mark.
func plain(cell string, decimal byte) (string, bool) {
	rest, sign := strings.TrimSpace(cell), ""
	for _, s := range [...]string{"-", "−", "+"} {
		if after, ok := strings.CutPrefix(rest, s); ok {
			if rest = after; s != "+" {
				sign = "-"
			}
			break
		}
	}
	exponent := ""
	if e := strings.IndexAny(rest, "eE"); e >= 0 {
		rest, exponent = rest[:e], rest[e:]
		if _, err := strconv.ParseInt(exponent[1:], 10, 32); err != nil {
			return "", false
		}
	}
	whole, fraction, hasMark := strings.Cut(rest, string(rune(decimal)))
	if !allDigits(whole) {
		if whole = ungrouped(whole); whole == "" || exponent != "" {
			return "", false
		}
	}
	if !allDigits(fraction) || len(whole)+len(fraction) == 0 {
		return "", false
	}
	if hasMark {
		return sign + whole + "." + fraction + exponent, true
	}
	return sign + whole + exponent, true
}

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i]-'0' > 9 {
			return false
		}
	}
	return true
}

// ungrouped returns the digits of "1,234,567", or of India's "12,34,567", or else "".
func ungrouped(s string) string {
	for _, mark := range [...]string{",", ".", " ", "\u00a0", "\u202f", "'", "’"} {
		if !strings.Contains(s, mark) {
			continue
		}
		groups := strings.Split(s, mark)
		for i, g := range groups {
			fits := len(g) == 3 || i == 0 && len(g) > 0 && len(g) < 3 || mark == "," && len(g) == 2 && i < len(groups)-1
			if !fits || !allDigits(g) || s[0] == '0' {
				return ""
			}
		}
		return strings.Join(groups, "")
	}
	return ""
}

// IsNumber reports whether a cell is a number with either decimal mark.
func IsNumber(cell string) bool {
	_, asPoints := plain(cell, '.')
	_, asCommas := plain(cell, ',')
	return asPoints || asCommas || cell == "-inf"
}

// reading returns a cell's one meaning. For an int, a mark that is not known to be decimal groups.
func reading(cell string, marks Marks, wantsInt bool) (string, error) {
	points, asPoints := plain(cell, '.')
	commas, asCommas := plain(cell, ',')
	switch {
	case !asPoints && !asCommas:
		return "", errors.New("is not a number; to read it yourself, declare the field a str")
	case !asCommas || points == commas:
		return points, nil
	case !asPoints:
		return commas, nil
	}
	decimal, grouped, isDecimal, groups := points, commas, PointIsDecimal, PointGroups
	if strings.Contains(cell, ",") {
		decimal, grouped, isDecimal, groups = commas, points, CommaIsDecimal, CommaGroups
	}
	switch {
	case marks&isDecimal != 0:
		return decimal, nil
	case marks&groups != 0 || wantsInt:
		return grouped, nil
	}
	return "", fmt.Errorf(`is ambiguous, and may be %s or %s; give decimal="." or decimal=","`, decimal, grouped)
}

// Float reads a cell that has been trimmed.
func Float(cell string, marks Marks) (float64, error) {
	spelled, err := reading(cell, marks, false)
	if err != nil {
		if word := strings.ToLower(strings.TrimLeft(cell, "+-")); word == "inf" || word == "infinity" || word == "nan" {
			if x, err := strconv.ParseFloat(cell, 64); err == nil {
				return x, nil
			}
		}
		return 0, err
	}
	x, _ := strconv.ParseFloat(spelled, 64) // Too large a one is inf.
	return x, nil
}

// Int reads a cell that has been trimmed.
func Int(cell string, marks Marks) (int64, error) {
	if n, err := strconv.ParseInt(cell, 10, 64); err == nil {
		return n, nil
	}
	spelled, err := reading(cell, marks, true)
	if err != nil {
		return 0, err
	}
	whole, fraction, _ := strings.Cut(spelled, ".")
	if len(fraction) == 3 && marks&(PointGroups|CommaGroups) == 0 && ungrouped(strings.TrimLeft(spelled, "-")) != "" {
		return 0, errors.New(`is ambiguous, since its mark may be decimal or between thousands; give decimal="." or decimal=","`)
	}
	if n, err := strconv.ParseInt(whole, 10, 64); err == nil && strings.Trim(fraction, "0") == "" {
		return n, nil
	}
	// A spreadsheet that writes a long number with an exponent has dropped its last digits.
	if x, _ := strconv.ParseFloat(spelled, 64); strings.ContainsAny(spelled, "eE") && x == math.Trunc(x) && math.Abs(x) < 1e11 {
		return int64(x), nil
	}
	return 0, errors.New("is not an exact int of 64 bits; declare the field a float or a str")
}

// Bool reads a cell that has been trimmed.
func Bool(cell string) (bool, error) {
	switch strings.ToLower(cell) {
	case "true", "yes", "t", "y", "1":
		return true, nil
	case "false", "no", "f", "n", "0":
		return false, nil
	}
	return false, errors.New("is not true, false, yes, no, 1 or 0; to read it yourself, declare the field a str")
}
