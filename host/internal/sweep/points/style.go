package points

import (
	"strconv"
	"strings"
)

// A style is how a person has spelt the numbers of a range: as 001, 0.50, 2.0 or 1e-3.
type style struct {
	width, places int    // The least digits before and after the point.
	exponent      string // The letter, if there is one.
}

// styleOf goes by the start, so that a value is spelt the same when the range is made longer.
func styleOf(start, end, step string) *style {
	s := &style{}
	if letter := strings.IndexAny(start, "eE"); letter >= 0 {
		s.exponent = start[letter : letter+1]
		start, end, step = start[:letter], "", ""
	}
	whole, _, hasPoint := strings.Cut(strings.TrimLeft(start, "+-"), ".")
	if strings.HasPrefix(whole, "0") {
		s.width = len(whole)
	}
	if hasPoint {
		s.places = 1
	}
	for _, text := range []string{start, end, step} {
		_, fraction, _ := strings.Cut(text, ".")
		if padded := len(fraction) > 1 && strings.HasSuffix(fraction, "0") && !strings.ContainsAny(fraction, "eE"); padded {
			s.places = max(s.places, len(fraction))
		}
	}
	return s
}

// spell gives the plain spelling if there is no style.
func (s *style) spell(n number) string {
	if s == nil {
		return n.String()
	}
	digits, negative := strings.CutPrefix(n.String(), "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	var power string
	if significant := strings.TrimLeft(whole+fraction, "0"); s.exponent != "" && significant != "" {
		power = s.exponent + strconv.Itoa(len(significant)-len(fraction)-1)
		whole, fraction = significant[:1], significant[1:]
	}
	fraction = strings.TrimRight(fraction, "0")
	fraction += strings.Repeat("0", max(0, s.places-len(fraction)))
	text := strings.Repeat("0", max(0, s.width-len(whole))) + whole
	if fraction != "" {
		text += "." + fraction
	}
	if negative {
		text = "-" + text
	}
	return text + power
}
