package chart

import (
	"math"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/stdlib/internal/fmath"
)

// A tick with no text is a minor one.
type tick struct {
	share float64
	number
}

// A number is a tick's label, with a raised exponent or none.
type number struct{ text, exponent string }

// A ruler is the ticks of an axis.
type ruler struct {
	ticks  []tick
	offset string // what must be added to each label, if the numbers are too close to be told apart otherwise
}

// ruler returns the finest ticks whose labels stand apart. Room gives the share of the axis that a label needs.
func (s *scale) ruler(room func(number) float64) ruler {
	if s.logSpan >= 1 {
		return s.logRuler(room)
	}
	offset, offsetText := s.offset()
	exponent := int(math.Floor(s.magnitude())) - 1
	if s.countsCells && s.high-s.low >= 1 {
		exponent = max(exponent, 0)
	}
	var best []tick
	for ; ; exponent++ {
		for _, step := range []int64{1, 2, 5} {
			ticks := s.multiples(step, exponent, offset)
			if len(ticks) < 2 && best != nil {
				return ruler{best, offsetText}
			}
			best = ticks
			if standApart(ticks, room) {
				return ruler{best, offsetText}
			}
		}
	}
}

// magnitude is the logarithm of the span, which may itself be too large for a float.
func (s *scale) magnitude() float64 { return fmath.Log10(min(s.high-s.low, math.MaxFloat64)) }

// offset returns a round number near the axis, if labels would need more than seven digits without it.
func (s *scale) offset() (offset float64, text string) {
	size := fmath.Log10(max(math.Abs(s.low), math.Abs(s.high)))
	shared := int(math.Floor(size) - math.Floor(s.magnitude()))
	if shared < 6 {
		return 0, ""
	}
	offset, err := strconv.ParseFloat(strconv.FormatFloat(s.low, 'e', shared-3, 64), 64)
	if err != nil { // It has been rounded past the largest float.
		offset = s.low
	}
	form := byte('e')
	if size > -5 && size < 15 {
		form = 'f'
	}
	text = strconv.FormatFloat(offset, form, -1, 64)
	if offset > 0 {
		text = "+" + text
	}
	return offset, withMinus(text)
}

// decimal returns the float nearest to digits × 10^exponent, which is infinite if there is none.
func decimal(digits int64, exponent int) float64 {
	x, _ := strconv.ParseFloat(strconv.FormatInt(digits, 10)+"e"+strconv.Itoa(exponent), 64)
	return x
}

// multiples puts a tick at the offset plus each multiple of step × 10^exponent.
func (s *scale) multiples(step int64, exponent int, offset float64) (ticks []tick) {
	low, high, size := s.low-offset, s.high-offset, decimal(step, exponent)
	largest := max(math.Abs(low), math.Abs(high))
	isPlain := largest >= 1e-3 && largest < 1e6 || largest >= 1 && largest < 1e8 && exponent < 4
	for k := int64(math.Floor(low / size)); k <= int64(math.Ceil(high/size)); k++ {
		v := decimal(k*step, exponent)
		share := s.share(v)
		if offset != 0 { // Between two floats that are next to each other, offset + v has no place of its own.
			share = s.oriented((v - low) / (high - low))
		}
		if !isOnAxis(share) {
			continue
		}
		label := scientific(k*step, exponent)
		if isPlain {
			label = number{text: withMinus(strconv.FormatFloat(v, 'f', max(-exponent, 0), 64))}
		}
		ticks = append(ticks, tick{share, label})
	}
	return ticks
}

func isOnAxis(share float64) bool { return share > -1e-9 && share < 1+1e-9 }

func withMinus(text string) string { return strings.ReplaceAll(text, "-", "−") }

// scientific spells digits × 10^exponent with one digit before the point.
func scientific(digits int64, exponent int) number {
	if digits == 0 {
		return number{text: "0"}
	}
	all, isNegative := strings.CutPrefix(strconv.FormatInt(digits, 10), "-")
	text := strings.TrimSuffix(strings.TrimRight(all[:1]+"."+all[1:], "0"), ".")
	if isNegative {
		text = "−" + text
	}
	return number{text + "×10", withMinus(strconv.Itoa(exponent + len(all) - 1))}
}

func standApart(ticks []tick, room func(number) float64) bool {
	var last *tick
	for i, t := range ticks {
		if t.text == "" {
			continue
		}
		if last != nil && math.Abs(t.share-last.share) < max(room(t.number), room(last.number)) {
			return false
		}
		last = &ticks[i]
	}
	return true
}

// logRuler labels the powers of ten, or some of them. Within two decades it labels 2 and 5 times those too.
func (s *scale) logRuler(room func(number) float64) ruler {
	if s.logSpan < 2 {
		ticks := s.decades(1, true)
		if standApart(ticks, func(n number) float64 { return 0.6 * room(n) }) {
			return ruler{ticks: ticks}
		}
	}
	var ticks []tick
	for _, stride := range []int{1, 2, 3, 5, 10, 20, 50, 100, 200, 300} {
		if ticks != nil && float64(2*stride) > s.logSpan { // It might label only one.
			break
		}
		ticks = s.decades(stride, false)
		if standApart(ticks, func(n number) float64 { return 0.8 * room(n) }) {
			break
		}
	}
	return ruler{ticks: ticks}
}

func (s *scale) decades(stride int, labelsBetween bool) (ticks []tick) {
	isPlain := labelsBetween && s.low >= 1e-4 && s.high < 1e6
	for exponent := int(math.Floor(s.logLow)); float64(exponent) <= s.logLow+s.logSpan+1; exponent++ {
		for digit := int64(1); digit <= 9; digit++ {
			if digit > 1 && (stride > 1 || s.logSpan > 20) || exponent%stride != 0 && stride > 5 {
				break
			}
			v := decimal(digit, exponent)
			t := tick{share: s.share(v)}
			isLabelled := exponent%stride == 0 && (digit == 1 || labelsBetween && (digit == 2 || digit == 5))
			switch {
			case !isLabelled:
			case isPlain:
				t.text = strconv.FormatFloat(v, 'f', -1, 64)
			default:
				t.number = scientific(digit, exponent)
				t.text = strings.TrimPrefix(t.text, "1×")
			}
			if isOnAxis(t.share) {
				ticks = append(ticks, t)
			}
		}
	}
	return ticks
}
