package points

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"
)

const mostDigits = 400 // More than a float has, on either side of its point.

// A number is digits × 10^-places.
type number struct {
	digits  *big.Int
	places  int
	decimal bool // It was written as only a float can be.
}

func parseNumber(text string) (number, bool) {
	if text == "" || !strings.ContainsAny(text[:1], "+-.0123456789") || len(text) > mostDigits {
		return number{}, false
	}
	text, exponentText, hasExponent := strings.Cut(strings.ToLower(strings.ReplaceAll(text, "_", "")), "e")
	whole, fraction, hasPoint := strings.Cut(text, ".")
	exponent, err := strconv.Atoi(exponentText)
	digits, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok || hasExponent && err != nil || exponent < -mostDigits || exponent > mostDigits || strings.ContainsAny(fraction, "+-") {
		return number{}, false
	}
	n := number{digits: digits, places: len(fraction) - exponent, decimal: hasPoint || exponent < 0}
	if n.places < 0 {
		n.digits, n.places = n.scaled(0), 0
	}
	return n, true
}

func (n number) scaled(places int) *big.Int {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places-n.places)), nil)
	return power.Mul(power, n.digits)
}

// String spells the number in full. A decimal has a point, and no needless zero after that.
func (n number) String() string {
	digits, negative := strings.CutPrefix(n.digits.String(), "-")
	if n.decimal {
		digits = strings.Repeat("0", max(0, n.places+1-len(digits))) + digits
		point := len(digits) - n.places
		digits = digits[:point] + "." + cmp.Or(strings.TrimRight(digits[point:], "0"), "0")
	}
	if negative {
		return "-" + digits
	}
	return digits
}

// compare is [cmp.Compare] for numbers.
func (n number) compare(other number) int {
	places := max(n.places, other.places)
	return n.scaled(places).Cmp(other.scaled(places))
}

func (n number) float() float64 {
	x, _ := strconv.ParseFloat(n.String(), 64) // Past a float's range it gives an infinity.
	return x
}
