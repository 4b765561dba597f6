package points

import (
	"math"
	"math/big"
	"strconv"

	"github.com/godwit-vm/godwit/internal/hint"
)

const (
	mostFactors = 1000
	// logDigits are few enough that the last bit of exp, which differs between CPUs, does not show.
	logDigits = 6
)

// multiplied gives each value as the one before it times a factor, exactly.
func (r interval) multiplied(factorText string) (parts []part, err error) {
	factor, ok := parseNumber(factorText)
	if !ok {
		return nil, notARange(r.text)
	} else if err := r.checkPositive(); err != nil {
		return nil, err
	}
	direction := factor.compare(number{digits: big.NewInt(1)})
	if direction == 0 || factor.digits.Sign() <= 0 {
		return nil, hint.Errorf("its factor is %s", factorText).Suggest("give one such as :x10, or :x0.5 to count down")
	}
	value := r.from
	value.decimal = value.decimal || r.to.decimal || factor.decimal
	for side := value.compare(r.to); side == -direction || side == 0 && r.inclusive; side = value.compare(r.to) {
		if len(parts) == mostFactors || value.places > mostDigits {
			return nil, hint.Errorf("it has too many values").Suggest("use a factor that is further from 1, or give their number, as in :log50")
		}
		parts = append(parts, part{text: r.style.spell(value), count: 1})
		value.digits, value.places = new(big.Int).Mul(value.digits, factor.digits), value.places+factor.places
	}
	if len(parts) == 0 {
		return nil, hint.Errorf("the range %s is empty", r.text).Suggest("1..=1000:x10 counts up, and 1..=0.001:x0.1 down")
	}
	return parts, nil
}

func (r interval) checkPositive() error {
	if from, to := r.from.float(), r.to.float(); from > 0 && to > 0 && !math.IsInf(from+to, 0) {
		return nil
	}
	return hint.Errorf("the ends of a logarithmic range must be above 0, and fit a float").Suggest("list 0 beside it, as in 0,1e-4..=1:x10")
}

// logarithmic gives that many values at equal ratios or, with no count, all that lie between the ends.
func (r interval) logarithmic(countText string, as reading) ([]part, error) {
	if err := r.checkPositive(); err != nil {
		return nil, err
	}
	scale := &logScale{interval: r, whole: !as.float && !r.from.decimal && !r.to.decimal}
	if countText == "" && as.sample > 0 {
		return []part{{scale: scale, style: r.style, count: as.sample * fineness, dense: true}}, nil
	}
	count, err := strconv.ParseInt(countText, 10, 64)
	if err != nil || count < 2 || count > mostFactors {
		return nil, hint.Errorf("a logarithmic range needs a number of values, from 2 to %d", mostFactors).
			Suggest("write 1e-4..=1:log9 for nine, or 1e-4..=1:x10 for a factor; a bare :log is for --sample and --trials")
	}
	var parts []part
	for i := range count {
		// Whole numbers may round to the same.
		if text := r.style.spell(scale.at(i, count)); i == 0 || text != parts[len(parts)-1].text {
			parts = append(parts, part{text: text, count: 1})
		}
	}
	return parts, nil
}

// A logScale spaces numbers at equal ratios.
type logScale struct {
	interval
	whole bool
}

func (l *logScale) at(i, count int64) number {
	if l.inclusive {
		count--
	}
	n := l.from
	if i == count {
		n = l.to
	} else if i > 0 {
		n = l.between(float64(i) / float64(count))
	}
	n.decimal = !l.whole
	return n
}

func (l *logScale) between(share float64) number {
	from, to := l.from.float(), l.to.float()
	x := math.Exp((1-share)*math.Log(from) + share*math.Log(to))
	n, _ := parseNumber(strconv.FormatFloat(x, 'e', logDigits-1, 64)) // It is finite.
	if !l.whole {
		return n
	}
	x = math.Round(n.float())
	if !l.inclusive && x == to {
		x += math.Copysign(1, from-to)
	}
	n, _ = parseNumber(strconv.FormatFloat(x, 'f', 0, 64))
	return n
}
