package server

import (
	"fmt"
	"math"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file says what a core costs at each time of day.

const day = 24 * time.Hour

// A PricePeriod is a part of each day with a price of its own. If Until is before From, it runs over midnight.
type PricePeriod struct {
	From, Until time.Duration // On the host's clock, from midnight.
	Price       float64
}

func (p PricePeriod) String() string {
	return fmt.Sprintf("%s-%s=%v", spellClock(p.From), spellClock(p.Until), p.Price)
}

func spellClock(d time.Duration) string {
	text := fmt.Sprintf("%02d:%02d", d/time.Hour, d%time.Hour/time.Minute)
	if seconds := d % time.Minute / time.Second; seconds != 0 {
		text += fmt.Sprintf(":%02d", seconds)
	}
	return text
}

// onward returns how long it takes a clock to get from one time of day to another.
func onward(from, to time.Duration) time.Duration { return ((to-from)%day + day) % day }

func (p PricePeriod) has(clock time.Duration) bool {
	return onward(p.From, clock) < onward(p.From, p.Until)
}

func isPrice(x float64) bool { return x >= 0 && !math.IsInf(x, 0) }

func (o Offer) checkPrices() error {
	if !isPrice(o.BusyPrice) {
		return hint.Errorf("the surcharge for load must be a number from 0 up").Suggest("for example, --price-busy 0.01")
	}
	for i, p := range o.PricePeriods {
		switch {
		case !isPrice(p.Price) || min(p.From, p.Until) < 0 || max(p.From, p.Until) > day:
			return hint.Errorf("the period %v needs two times of day, and a price from 0 up", p).Suggest("for example, --price-at 22:00-06:00=0.005")
		case onward(p.From, p.Until) == 0:
			return hint.Errorf("the period %v ends when it begins", p).Suggest("--price gives the price for the whole day")
		}
		for _, other := range o.PricePeriods[:i] {
			if p.has(other.From) || other.has(p.From) {
				return hint.Errorf("the periods %v and %v overlap", other, p).Suggest("give each time of day one price; --price covers those that no period does")
			}
		}
	}
	return nil
}

func clockOf(t time.Time) time.Duration {
	hour, minute, second := t.Clock()
	return time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(t.Nanosecond())
}

func (o Offer) priceAt(t time.Time) float64 {
	for _, p := range o.PricePeriods {
		if p.has(clockOf(t)) {
			return p.Price
		}
	}
	return o.Price
}

// nextEdge returns the next time at which a period may begin or end. That may be when the clocks are changed.
func (o Offer) nextEdge(t time.Time) time.Time {
	wait := day
	for _, p := range o.PricePeriods {
		for _, edge := range []time.Duration{p.From, p.Until} {
			if until := onward(clockOf(t), edge); until > 0 {
				wait = min(wait, until)
			}
		}
	}
	if _, end := t.ZoneBounds(); end.After(t) {
		wait = min(wait, end.Sub(t))
	}
	return t.Add(wait)
}

func (o Offer) meanPrice() float64 {
	mean := o.Price
	for _, p := range o.PricePeriods {
		mean += (p.Price - o.Price) * float64(onward(p.From, p.Until)) / float64(day)
	}
	return max(0, mean)
}

// tariff returns the whole host with its changes of price for some time ahead, in seconds from now. The
// day's mean stands for all that follows, so that a plan neither counts on a cheap period without end nor fears a dear one.
func (o Offer) tariff(now time.Time, ahead time.Duration, surcharge float64) schedule.Offer {
	price := o.priceAt(now)
	whole := schedule.Offer{Cores: o.cores(), Price: price + surcharge}
	change := func(at time.Time, to float64) {
		if to != price {
			price = to
			whole.Changes = append(whole.Changes, schedule.Change{At: at.Sub(now).Seconds(), Cores: whole.Cores, Price: to + surcharge})
		}
	}
	at := o.nextEdge(now)
	for ; at.Sub(now) < ahead; at = o.nextEdge(at) {
		change(at, o.priceAt(at))
	}
	change(at, o.meanPrice())
	return whole
}
