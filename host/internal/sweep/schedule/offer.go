package schedule

import (
	"math"
	"slices"
)

// An Offer is a host that takes points.
type Offer struct {
	Name  string
	Cores int
	Price float64 // Of a core for a second.
	// Changes are those to come, in order. The last holds for ever.
	Changes []Change
}

// A Change gives the cores and the price of an offer from a time on.
type Change struct {
	At    float64
	Cores int
	Price float64
}

// Shifted returns the offer for a clock that is some seconds ahead.
func (o Offer) Shifted(seconds float64) Offer {
	o.Changes = slices.Clone(o.Changes)
	for i := range o.Changes {
		o.Changes[i].At += seconds
	}
	return o
}

// At returns the offer as it stands at a time.
func (o Offer) At(when float64) Offer {
	for len(o.Changes) > 0 && o.Changes[0].At <= when {
		o.Cores, o.Price = o.Changes[0].Cores, o.Changes[0].Price
		o.Changes = o.Changes[1:]
	}
	return o
}

// Free reports whether the host costs nothing, now or later.
func (o Offer) Free() bool { return o.dearest(math.Inf(1)) == 0 }

func (o Offer) nextChange() float64 {
	if len(o.Changes) == 0 {
		return math.Inf(1)
	}
	return o.Changes[0].At
}

// cost returns that of a core for some seconds from a time.
func (o Offer) cost(from, seconds float64) (sum float64) {
	for seconds > 0 {
		o = o.At(from)
		part := min(seconds, o.nextChange()-from)
		sum += part * o.Price
		seconds -= part
		from = o.nextChange()
	}
	return sum
}

// dearest returns the highest price up to a time.
func (o Offer) dearest(until float64) float64 {
	price := o.Price
	for _, change := range o.Changes {
		if change.At > until {
			break
		}
		price = max(price, change.Price)
	}
	return price
}

func (o Offer) mostCores() int {
	cores := o.Cores
	for _, change := range o.Changes {
		cores = max(cores, change.Cores)
	}
	return cores
}
