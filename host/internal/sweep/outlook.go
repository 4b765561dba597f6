package sweep

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file tells the user when the deadline or the budget will not do.

// An outlook is what the user has been told of the deadline and the budget.
type outlook struct {
	warning *hint.Error
	told    trouble
	at      time.Duration
	// pause is the last of which the user has been told.
	pause schedule.Pause
	// planned is when the reservation was first made from measured points, and promised says that the user knows that it will do.
	planned  float64
	promised bool
}

// A trouble is a warning without its figures.
type trouble struct{ late, poor, rough bool }

// lookAhead gives a notice when the kind of trouble changes, but not to and fro.
func (s *Sweep) lookAhead() {
	p, now := s.plan, time.Since(s.began)
	// The first points also pay for connecting and for compiling.
	if p.Deadline == 0 && p.Budget == 0 || s.stopping != nil || now < min(time.Second, p.Deadline/10) {
		return
	}
	f, ok := s.scheduler.Forecast()
	if !ok {
		if p.Deadline > 0 && now > p.Deadline && s.outlook.warning == nil {
			s.outlook.warning = hint.Errorf("the deadline of %v has passed, and there is no host", p.Deadline)
			s.notices.Put(s.outlook.warning.Error())
		}
		return
	}
	t, o := troubleOf(p, f), &s.outlook
	o.warning = warn(p, f, t)
	if o.warning == nil {
		s.tellOfReservation(f)
	}
	if t == o.told || o.at > 0 && !o.told.rough && now-o.at < max(2*time.Second, p.Deadline/10, o.at/2) {
		return
	}
	o.told, o.at = t, now
	if o.warning == nil {
		s.notices.Put(fmt.Sprintf("the sweep now looks like ending in time, after %v and for %s", round(f.End), Money(f.Cost)))
	} else {
		s.notices.Put(o.warning.Error())
	}
}

func troubleOf(p *Plan, f schedule.Forecast) trouble {
	t := trouble{late: p.Deadline > 0 && f.End > p.Deadline.Seconds(), poor: p.Budget > 0 && f.LeastCost > p.Budget}
	t.rough = f.Rough && (t.late || t.poor)
	return t
}

// tellOfReservation waits until each host has answered the plan's request. A forecast
// from those answers counts on no core that another sweep was given first.
func (s *Sweep) tellOfReservation(f schedule.Forecast) {
	o := &s.outlook
	if !s.plan.Reserve || o.promised || f.Rough {
		return
	}
	o.planned = cmp.Or(o.planned, s.clock())
	var hosts []string
	for _, offer := range s.hosts.offers {
		l := s.hosts.leases[offer.Name]
		if len(s.scheduler.Holds(offer.Name)) == 0 {
			continue
		} else if l == nil || l.refused || l.agreed < o.planned {
			return
		}
		hosts = append(hosts, offer.Name)
	}
	if len(hosts) > 0 {
		o.promised = true
		s.notices.Put(fmt.Sprintf("cores are reserved on %.200s: the sweep will end in time, after about %v and for about %s", strings.Join(hosts, ", "), round(f.End), Money(f.Cost)))
	}
}

// tellOfPause says once why no point runs, unless the wait is too short to be noticed.
func (s *Sweep) tellOfPause() {
	const noticeable = 1 // In seconds.
	pause, paused := s.scheduler.Paused()
	told, wait := s.outlook.pause, pause.Until-s.clock()
	same := told.Host != "" && told.Reserved == pause.Reserved && math.Abs(pause.Until-told.Until) < max(noticeable, wait/2)
	if !paused || wait < noticeable || same {
		return
	}
	s.outlook.pause = pause
	if pause.Reserved {
		s.notices.Put(fmt.Sprintf("waiting %v for host %q, whose cores other sweeps have reserved", round(wait), pause.Host))
		return
	}
	advice := "--optimize time runs the points now"
	if !s.plan.cheap() {
		advice = "a larger --budget runs the points now"
	}
	s.notices.Put(hint.Join(fmt.Sprintf("waiting %v for host %q, whose price is then %s", round(wait), pause.Host, Money(pause.Price)), advice))
}

func warn(p *Plan, f schedule.Forecast, t trouble) *hint.Error {
	text, flags := explain(p, f, t)
	switch {
	case text == "":
		return nil
	case f.Rough || flags == "":
		return &hint.Error{Text: text}
	}
	return &hint.Error{Text: text, Hint: flags + " would do; the sweep runs on meanwhile, and the same command with other limits goes on from where it stops"}
}

// explain puts a trouble into words, and gives the flags that would end it.
func explain(p *Plan, f schedule.Forecast, t trouble) (text, remedy string) {
	about, sure := "about", 1.1 // What is suggested leaves some room.
	if f.Rough {
		about = "at least"
	}
	var flags []string
	cost := f.LeastCost
	switch {
	case t.late && math.IsInf(f.InTimeCost, 1):
		cost = f.SoonestCost
		text = fmt.Sprintf("the deadline of %v cannot be met: with every host, the sweep takes %s %v and costs %s", p.Deadline, about, round(f.Soonest), Money(cost))
		flags = append(flags, fmt.Sprint("--deadline ", round(sure*f.Soonest)))
	case t.late && !t.poor:
		cost = f.InTimeCost
		text = fmt.Sprintf("the deadline of %v cannot be met within the budget of %s: that would cost %s %s, and the budget allows an end after %v", p.Deadline, Money(p.Budget), about, Money(cost), round(f.End))
	case t.poor:
		text = fmt.Sprintf("the budget of %s is too small: all the points cost %s %s, and take %v at that price", Money(p.Budget), about, Money(cost), round(f.End))
		if t.late {
			cost = f.InTimeCost
			text += fmt.Sprintf("; the deadline of %v cannot be met for less than %s", p.Deadline, Money(cost))
		}
	default:
		return "", ""
	}
	if p.Budget > 0 && sure*cost > p.Budget {
		flags = append(flags, "--budget "+Money(sure*cost))
	}
	return text, strings.Join(flags, " ")
}

func (s *Sweep) outOfMoney() error {
	advice := "run the same command with a larger --budget to go on"
	if f, ok := s.scheduler.Forecast(); ok && !f.Rough {
		advice += "; the whole sweep needs about " + Money(1.05*f.LeastCost)
	}
	return hint.Errorf("%w: %s of %s is spent, which leaves too little for the %d point(s) still to run", ErrBudget, Money(s.scheduler.Spent()), Money(s.plan.Budget), s.scheduler.Waiting()).
		Suggest("%s", advice)
}

// round gives seconds as a duration that is fit to read.
func round(seconds float64) time.Duration {
	d := time.Duration(min(seconds, 1e9) * float64(time.Second))
	if d < 10*time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Second)
}

// Money spells a sum with four digits or more, and no exponent.
func Money(sum float64) string {
	if sum <= NoMoney {
		return "0"
	} else if sum < 1000 {
		sum, _ = strconv.ParseFloat(strconv.FormatFloat(sum, 'g', 4, 64), 64)
		return strconv.FormatFloat(sum, 'f', -1, 64)
	}
	return strconv.FormatFloat(sum, 'f', 0, 64)
}
