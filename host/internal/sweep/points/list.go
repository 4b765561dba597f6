package points

import (
	"io"
	"math/big"
	"sort"
	"strings"

	"github.com/godwit-vm/godwit/internal/hint"
)

const (
	mostValues = 1 << 61
	// A span that is drawn from is cut into at least this many values for each point.
	fineness = 1000
)

// A list is the values and ranges that one name is given.
type list struct {
	name  string
	parts []part
	ends  []int64 // How many values there are, up to the end of each part.
}

// A part is one value as it was written, or else count numbers. They are held as
// whole multiples of 10^-places, so that no step is ever rounded.
type part struct {
	text        string
	first, step *big.Int
	count       int64
	places      int
	decimal     bool
	scale       *logScale // If not nil, it gives the numbers.
	style       *style    // Or nil.
	dense       bool      // It stands for all that lies between its ends.
}

// A reading says how the ranges of one name are meant.
type reading struct {
	sample int64
	float  bool // They have more than whole numbers.
	text   bool // Whoever gets a value sees how it is spelt.
}

func parseList(name, text string, as reading) (*list, error) {
	l := &list{name: name}
	var size int64
	for _, item := range splitList(text) {
		parts, err := parseItem(item, as)
		if err != nil {
			return nil, err
		}
		for _, p := range parts {
			size += p.count
			if size > mostValues {
				return nil, errTooMany
			}
			l.parts, l.ends = append(l.parts, p), append(l.ends, size)
		}
	}
	return l, nil
}

// splitList cuts at each comma that has no backslash before it.
func splitList(text string) (items []string) {
	joined := false
	for piece := range strings.SplitSeq(text, ",") {
		if last := len(items) - 1; joined {
			items[last] = strings.TrimSuffix(items[last], `\`) + "," + piece
		} else {
			items = append(items, piece)
		}
		joined = strings.HasSuffix(piece, `\`)
	}
	return items
}

var errTooMany = hint.Errorf("it has too many values").Suggest("use a larger step")

// An interval is a range as it was written.
type interval struct {
	text      string
	from, to  number
	inclusive bool
	style     *style // Or nil.
}

func notARange(item string) error {
	return hint.Errorf("%q is not a range", item).
		Suggest("write 1..=10 to include the end, 0..10 to leave it out, 0.1..=0.9:0.1 for a step, and 1e-5..=1:x10 for a factor")
}

func parseItem(item string, as reading) ([]part, error) {
	head, tail, isRange := strings.Cut(strings.TrimSpace(item), "..")
	from, isNumber := parseNumber(head)
	if !isRange || !isNumber {
		return []part{{text: item, count: 1}}, nil
	}
	tail, inclusive := strings.CutPrefix(tail, "=")
	tail, stepText, stepped := strings.Cut(tail, ":")
	to, endOK := parseNumber(tail)
	if !endOK || strings.HasPrefix(tail, ".") && !inclusive {
		return nil, notARange(item)
	}
	r := interval{text: item, from: from, to: to, inclusive: inclusive}
	if as.text {
		r.style = styleOf(head, tail, stepText)
	}
	if factor, ok := strings.CutPrefix(stepText, "x"); ok {
		return r.multiplied(factor)
	} else if count, ok := strings.CutPrefix(stepText, "log"); ok {
		return r.logarithmic(count, as)
	}
	step, stepOK := parseNumber(stepText)
	if stepped && !stepOK {
		return nil, notARange(item)
	}
	p, err := r.linear(step, as)
	p.style = r.style
	return []part{p}, err
}

// linear takes a step with no digits to be one that was left out.
func (r interval) linear(step number, as reading) (part, error) {
	from, to, item, inclusive := r.from, r.to, r.text, r.inclusive
	p := part{places: max(from.places, to.places, step.places), decimal: from.decimal || to.decimal || step.decimal}
	switch {
	case step.digits != nil:
	case as.sample > 0 && (p.decimal || as.float):
		return span(from, to, as.sample)
	case p.decimal:
		return part{}, hint.Errorf("the range %s has no step", item).Suggest("add one, as in %s:0.1, or draw from it with --sample N", item)
	default:
		step = number{digits: big.NewInt(1)}
	}
	p.first, p.step = from.scaled(p.places), step.scaled(p.places)
	if p.step.Sign() == 0 {
		return part{}, hint.Errorf("its step is 0").Suggest("give one such as :0.1, or :-1 to count down")
	}
	width := new(big.Int).Sub(to.scaled(p.places), p.first)
	if width.Sign() == -p.step.Sign() || width.Sign() == 0 && !inclusive {
		return part{}, hint.Errorf("the range %s is empty", item).Suggest("1..=10 includes its end, and 10..=1:-1 counts down")
	}
	count, rest := width.QuoRem(width, p.step, new(big.Int))
	if inclusive || rest.Sign() != 0 {
		count.Add(count, big.NewInt(1))
	}
	if count.Cmp(big.NewInt(mostValues)) > 0 {
		return part{}, errTooMany
	}
	p.count = count.Int64()
	return p, nil
}

// span gives a range with no step the largest power of ten that is fine enough.
func span(from, to number, sample int64) (part, error) {
	p := part{places: max(from.places, to.places), decimal: true, dense: true, step: big.NewInt(1)}
	width := new(big.Int).Sub(to.scaled(p.places), from.scaled(p.places))
	if width.Sign() <= 0 {
		return part{}, hint.Errorf("there is nothing between its ends").Suggest("put the smaller one first")
	}
	ten, least := big.NewInt(10), big.NewInt(sample*fineness)
	for ; width.Cmp(least) < 0; p.places++ {
		width.Mul(width, ten)
	}
	for least.Mul(least, ten); width.Cmp(least) >= 0; p.step.Mul(p.step, ten) {
		width.Quo(width, ten)
	}
	p.first, p.count = from.scaled(p.places), width.Int64()
	return p, nil
}

func (p part) at(i int64) string {
	if p.scale != nil {
		return p.style.spell(p.scale.at(i, p.count))
	} else if p.first == nil {
		return p.text
	}
	value := big.NewInt(i)
	value.Add(value.Mul(value, p.step), p.first)
	return p.style.spell(number{value, p.places, p.decimal})
}

func (l *list) names() []string { return []string{l.name} }

func (l *list) size() int64 { return l.ends[len(l.ends)-1] }

func (l *list) appendValues(to []string, i int64) []string {
	n := sort.Search(len(l.ends), func(n int) bool { return l.ends[n] > i })
	return append(to, l.parts[n].at(i-l.ends[n]+l.parts[n].count))
}

func (l *list) witnesses(yield func(int64) bool) {
	for n, end := range l.ends {
		if !yield(end-l.parts[n].count) || l.parts[n].count > 1 && !yield(end-1) {
			return
		}
	}
}

func (l *list) identify(digest io.Writer) {
	for _, p := range l.parts {
		write(digest, "%q %q %d,", p.at(0), p.at(min(1, p.count-1)), p.count)
	}
	write(digest, "\n")
}
