package schedule

import (
	"maps"
	"slices"
)

// A Hold is some cores of a host from one time until another.
type Hold struct {
	From, Until float64
	Cores       int
}

// A Book has what each sweep has reserved of one host. The first to ask is served first.
//
// Invariant: at no time are more cores held than the host has.
type Book map[string][]Hold

// Reserve gives a sweep as much of what it wants as no other holds, in place of what it had.
func (b Book) Reserve(sweep string, wanted []Hold, cores int) {
	others := b.heldByOthers(sweep)
	times := edges(slices.Concat(wanted, others))
	var granted []Hold
	for i := 1; i < len(times); i++ {
		from := times[i-1]
		hold := Hold{from, times[i], min(heldAt(wanted, from), cores-heldAt(others, from))}
		last := len(granted) - 1
		switch {
		case hold.Cores <= 0:
		case last >= 0 && granted[last].Until == from && granted[last].Cores == hold.Cores:
			granted[last].Until = hold.Until
		default:
			granted = append(granted, hold)
		}
	}
	b[sweep] = granted
	if granted == nil {
		delete(b, sweep)
	}
}

// Rest returns what the other sweeps leave of a host's whole offer, from now on.
func (b Book) Rest(sweep string, whole Offer, now float64) Offer {
	others := b.heldByOthers(sweep)
	times := edges(others)
	for _, change := range whole.Changes {
		times = append(times, change.At)
	}
	slices.Sort(times)
	standing := func(at float64) Change {
		whole = whole.At(at)
		return Change{at, whole.Cores - heldAt(others, at), whole.Price}
	}
	last := standing(now)
	rest := Offer{Name: whole.Name, Cores: last.Cores, Price: last.Price}
	for _, at := range times {
		if next := standing(max(at, now)); next.Cores != last.Cores || next.Price != last.Price {
			rest.Changes = append(rest.Changes, next)
			last = next
		}
	}
	return rest
}

func (b Book) heldByOthers(sweep string) (holds []Hold) {
	for _, other := range slices.Sorted(maps.Keys(b)) {
		if other != sweep {
			holds = append(holds, b[other]...)
		}
	}
	return holds
}

// edges returns the times at which any hold begins or ends, in order.
func edges(holds []Hold) (times []float64) {
	for _, hold := range holds {
		times = append(times, hold.From, hold.Until)
	}
	slices.Sort(times)
	return slices.Compact(times)
}

func heldAt(holds []Hold, at float64) (cores int) {
	for _, hold := range holds {
		if hold.From <= at && at < hold.Until {
			cores += hold.Cores
		}
	}
	return cores
}
