package points

import (
	"slices"
	"strings"
)

// This file shows a set as the space in which a search looks: a position on each axis gives a point.

// Axes returns how many positions each axis has, and whether those that are near each other have values that are.
func (s *Set) Axes() (sizes []int64, ordered []bool) {
	for _, a := range s.axes {
		sizes, ordered = append(sizes, a.size()), append(ordered, a.ordered())
	}
	return sizes, ordered
}

// Combinations returns how many points the axes have together.
func (s *Set) Combinations() float64 {
	product := 1.0
	for _, a := range s.axes {
		product *= float64(a.size())
	}
	return product
}

// ValuesAt returns the values at a position on each axis.
func (s *Set) ValuesAt(positions []int64) (values []string) {
	for n, a := range s.axes {
		values = a.appendValues(values, positions[n])
	}
	return values
}

// Locate is the inverse of ValuesAt. For a range with no step it gives the nearest position.
func (s *Set) Locate(values []string) (positions []int64, found bool) {
	for _, a := range s.axes {
		width := len(a.names())
		position, found := a.locate(values[:width])
		if !found {
			return nil, false
		}
		positions, values = append(positions, position), values[width:]
	}
	return positions, true
}

func (l *list) locate(values []string) (int64, bool) {
	for n, p := range l.parts {
		if i, found := p.locate(values[0]); found {
			return l.ends[n] - p.count + i, true
		}
	}
	return 0, false
}

func (p part) locate(text string) (int64, bool) {
	wanted, isNumber := parseNumber(text)
	if p.count == 1 || !isNumber {
		return 0, text == p.at(0)
	}
	side := func(i int64) int {
		n, _ := parseNumber(p.at(i)) // A range has only numbers.
		return n.compare(wanted)
	}
	low, high := int64(0), p.count-1
	before := side(low)
	if before == 0 || side(high) == before {
		return 0, before == 0
	}
	for high-low > 1 {
		if middle := low + (high-low)/2; side(middle) == before {
			low = middle
		} else {
			high = middle
		}
	}
	return high, p.dense || side(high) == 0
}

func (l *list) ordered() bool {
	var numbers []number
	for i := range l.witnesses {
		n, isNumber := parseNumber(l.appendValues(nil, i)[0])
		if !isNumber {
			return false
		}
		numbers = append(numbers, n)
	}
	return slices.IsSortedFunc(numbers, number.compare) || slices.IsSortedFunc(numbers, func(a, b number) int { return b.compare(a) })
}

func (t *Table) locate(values []string) (int64, bool) {
	if t.rows == nil {
		t.rows = map[string]int64{}
		for i := range t.size() {
			t.rows[strings.Join(t.Row(i), "\x00")] = i
		}
	}
	i, found := t.rows[strings.Join(values, "\x00")]
	return i, found
}

func (*Table) ordered() bool { return false }
