package table

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/width"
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

// Marks decides by the cells of some columns that can be read only one way, or else by the separator.
func (l Layout) Marks(columns []int) Marks {
	var seen Marks
	for _, row := range l.Sample {
		for _, column := range columns {
			_, asPoints := plain(row.Cell(column), '.')
			_, asCommas := plain(row.Cell(column), ',')
			if asPoints && !asCommas {
				seen |= Points
			} else if asCommas && !asPoints {
				seen |= Commas
			}
		}
	}
	sep := l.Sep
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

// isPlainNumber reports whether a cell is a number as C writes it. Most are.
func isPlainNumber(cell string) bool {
	rest, digits := skipDigits(strings.TrimPrefix(cell, "-"))
	if strings.HasPrefix(rest, ".") {
		rest, _ = skipDigits(rest[1:])
	}
	if digits && len(rest) > 2 && rest[0]|0x20 == 'e' && (rest[1] == '+' || rest[1] == '-') {
		rest, digits = skipDigits(rest[2:])
	}
	return digits && rest == ""
}

func skipDigits(s string) (rest string, found bool) {
	rest = s
	for rest != "" && rest[0]-'0' <= 9 {
		rest = rest[1:]
	}
	return rest, len(rest) < len(s)
}

// Fortran leaves out the letter before an exponent of three digits.
var bareExponent = lazyRegexp(`^(\d?[.,]\d+)([-+][1-9]\d\d)$`)

const currencies = "$€£¥₹ \u00a0\u202f"

// unsigned takes off a number's sign, and what a spreadsheet shows round it: a currency, or brackets for a minus.
func unsigned(cell string) (rest, sign string) {
	rest = strings.TrimSpace(cell)
	if strings.IndexByte(rest, 0xef) >= 0 { // The wide forms start so.
		rest = width.Fold.String(rest)
	}
	rest = strings.Trim(rest, currencies)
	if len(rest) > 2 && rest[0] == '(' && rest[len(rest)-1] == ')' && strings.ContainsAny(cell, ".$€£¥₹") {
		return strings.Trim(rest[1:len(rest)-1], currencies), "-"
	}
	for _, s := range [...]string{"-", "−", "+"} {
		if after, ok := strings.CutPrefix(rest, s); ok {
			if s != "+" {
				sign = "-"
			}
			return strings.TrimLeft(after, currencies), sign
		}
	}
	return rest, ""
}

// plain respells a number for strconv, if it is well formed with that decimal mark.
func plain(cell string, decimal byte) (string, bool) {
	rest, sign := unsigned(cell)
	exponent := ""
	if e := strings.IndexAny(rest, "eEdDqQ"); e >= 0 {
		rest, exponent = rest[:e], "e"+rest[e+1:]
		if _, err := strconv.ParseInt(exponent[1:], 10, 32); err != nil {
			return "", false
		}
	} else if strings.HasSuffix(rest, "%") {
		rest, exponent = strings.TrimRight(rest[:len(rest)-1], " \u00a0\u202f"), "e-2"
	} else if strings.ContainsAny(rest, "+-") {
		parts := bareExponent().FindStringSubmatch(rest)
		if parts == nil {
			return "", false
		}
		rest, exponent = parts[1], "e"+parts[2]
	}
	whole, fraction, hasMark := strings.Cut(rest, string(rune(decimal)))
	if !allDigits(whole) {
		whole = ungrouped(whole)
		if whole == "" || exponent != "" {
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
	rest, _ := skipDigits(s)
	return rest == ""
}

// ungrouped returns the digits of "1,234,567", or of India's "12,34,567", or else "".
func ungrouped(s string) string {
	for _, mark := range [...]string{",", ".", " ", "\u00a0", "\u202f", "'", "’", "_"} {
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

// isNumber reports whether a cell is a number with either decimal mark.
func isNumber(cell string) bool {
	cell = strings.TrimSpace(cell)
	if len(cell) > 0 && cell[0]|0x20-'a' < 26 && !strings.ContainsRune("inqs", rune(cell[0]|0x20)) { // Most text ends here.
		return false
	}
	if isPlainNumber(cell) {
		return true
	}
	_, err := Float(cell, Points)
	return err == nil
}

// ErrNotNumber is for a cell that no program means as a number.
var ErrNotNumber = errors.New("is not a number; to read it yourself, declare the field a str")

// meaning returns a cell's one meaning. For an int, a mark that is not known to be decimal groups.
func meaning(cell string, marks Marks, wantsInt bool) (string, error) {
	points, asPoints := plain(cell, '.')
	commas, asCommas := plain(cell, ',')
	switch {
	case !asPoints && !asCommas:
		return "", ErrNotNumber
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

// special reads the floats that have no decimal digits, as C, Fortran, R and Python write them.
// A sweep used to put a ' before -inf.
func special(cell string) (float64, bool) {
	rest, sign := unsigned(strings.TrimPrefix(cell, "'"))
	word, _, _ := strings.Cut(strings.ToLower(rest), "(") // nan(ind)
	if strings.HasPrefix(word, "1.#") {
		word = strings.TrimRight(word, "0")
	}
	switch word {
	case "nan", "qnan", "snan", "nanq", "1.#qnan", "1.#snan", "1.#ind":
		return math.NaN(), true
	case "inf", "infinity", "∞", "1.#inf":
		word = "inf"
	default:
		if !strings.HasPrefix(word, "0x") {
			return 0, false
		}
	}
	x, err := strconv.ParseFloat(sign+word, 64)
	return x, err == nil
}

// IsNaN reports whether a trimmed cell is some program's spelling of nan.
func IsNaN(cell string) bool {
	if isPlainNumber(cell) || !strings.ContainsAny(cell, "nN") {
		return false
	}
	x, _ := special(cell)
	return math.IsNaN(x)
}

// quickFloat reads a cell such as -12.345 in one pass. With at most 15 digits, they and the
// power of ten are exact floats, so the one division rounds as strconv does.
func quickFloat(cell string) (x float64, ok bool) {
	const longest = 15
	unsigned, isNegative := strings.CutPrefix(cell, "-")
	if unsigned == "" {
		return 0, false
	}
	if len(unsigned) > longest {
		x, err := strconv.ParseFloat(cell, 64)
		return x, err == nil && strings.IndexByte(cell, '_') < 0
	}
	digits, point := int64(0), -1
	for i := range len(unsigned) {
		switch c := unsigned[i]; {
		case c-'0' <= 9:
			digits = 10*digits + int64(c-'0')
		case c == '.' && point < 0 && i > 0:
			point = i
		default:
			return 0, false
		}
	}
	x = float64(digits)
	if point >= 0 {
		x /= math.Pow10(len(unsigned) - 1 - point)
	}
	if isNegative {
		x = -x
	}
	return x, true
}

// Float reads a cell that has been trimmed.
func Float(cell string, marks Marks) (float64, error) {
	if marks&PointIsDecimal != 0 {
		if x, ok := quickFloat(cell); ok {
			return x, nil
		}
	}
	spelled := cell
	if !isPlainNumber(cell) || marks&PointIsDecimal == 0 && strings.Contains(cell, ".") {
		if x, ok := special(cell); ok {
			return x, nil
		}
		var err error
		spelled, err = meaning(cell, marks, false)
		if err != nil {
			return 0, err
		}
	}
	x, _ := strconv.ParseFloat(spelled, 64) // Too large a one is inf.
	return x, nil
}

var errNotInt = errors.New("is not an exact int of 64 bits; declare the field a float or a str")

// Int reads a cell that has been trimmed.
func Int(cell string, marks Marks) (int64, error) {
	base := 10
	if strings.HasPrefix(cell, "0x") || strings.HasPrefix(cell, "0X") {
		base = 0
	}
	if n, err := strconv.ParseInt(cell, base, 64); err == nil {
		return n, nil
	}
	if _, ok := special(cell); ok {
		return 0, errors.New("is not an int; declare the field a float, or an int? if nan stands for a missing value")
	}
	spelled, err := meaning(cell, marks, true)
	if err != nil {
		return 0, err
	}
	mantissa, exponent, hasExponent := strings.Cut(spelled, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if !hasExponent && len(fraction) == 3 && marks&(PointGroups|CommaGroups) == 0 && ungrouped(strings.TrimLeft(spelled, "-")) != "" {
		return 0, errors.New(`is ambiguous, since its mark may be decimal or between thousands; give decimal="." or decimal=","`)
	}
	power, _ := strconv.Atoi(exponent)
	return scaled(whole+fraction, power-len(fraction))
}

// scaled returns digits × 10^power, if that is whole and the digits have not been rounded.
func scaled(digits string, power int) (int64, error) {
	significant := strings.TrimRight(digits, "0")
	if strings.Trim(significant, "-") == "" {
		return 0, nil
	}
	zeros := power + len(digits) - len(significant)
	if zeros < 0 || zeros > 18 {
		return 0, errNotInt
	}
	n, err := strconv.ParseInt(significant+strings.Repeat("0", zeros), 10, 64)
	// A spreadsheet writes a number of twelve digits or more as 1.23457E+11. R writes 1e+15 only if that is exact.
	isRounded := power > 0 && (n >= 1e11 || n <= -1e11) && len(strings.TrimLeft(digits, "-")) > 1
	if err != nil || isRounded {
		return 0, errNotInt
	}
	return n, nil
}

// Bool reads a cell that has been trimmed.
func Bool(cell string) (bool, error) {
	switch strings.ToLower(cell) {
	case "true", "yes", "t", "y", "1", "on", ".true.", "wahr", "vrai", "verdadero":
		return true, nil
	case "false", "no", "f", "n", "0", "off", ".false.", "falsch", "faux", "falso":
		return false, nil
	}
	if x, err := Float(cell, Points); err == nil && (x == 0 || x == 1) { // NumPy writes every column as floats.
		return x == 1, nil
	}
	return false, errors.New("is not true, false, yes, no, 1 or 0; to read it yourself, declare the field a str")
}
