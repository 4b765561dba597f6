package sweep

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/internal/hint"
)

const (
	mostToldFailures = 5
	// A status leaves out the rows that would take it past this size.
	mostRowBytes = 8 << 20
)

// A Status is how a sweep stands.
type Status struct {
	ID   string `json:"id"`   // As a job. Its point 17 is the task ID/17.
	What string `json:"what"` // The program or the command, and the values.
	Out  string `json:"out"`

	Points  int64 `json:"points"`
	OK      int64 `json:"ok"`
	Failed  int64 `json:"failed"`
	Running int   `json:"running"`

	// Seconds are those since this run began, Rate its points in a second, and SecondsLeft -1 if unknown.
	Seconds     float64 `json:"seconds"`
	Rate        float64 `json:"rate"`
	SecondsLeft float64 `json:"seconds_left"`
	// Deadline, in seconds, and Budget are 0 if there is none. Spent includes earlier runs.
	Deadline     float64 `json:"deadline"`
	Budget       float64 `json:"budget"`
	Spent        float64 `json:"spent"`
	ExpectedCost float64 `json:"expected_cost"`
	Optimize     string  `json:"optimize"`
	// Warning says why the deadline or the budget will not do, or is nil.
	Warning *hint.Error `json:"warning"`
	// CoresWanted is how many more would help.
	CoresWanted int64            `json:"cores_wanted"`
	Hosts       []schedule.Usage `json:"hosts"`

	// Params and Results name columns. Rows are objects, as in JSON Lines.
	Params  []string          `json:"params"`
	Results []string          `json:"results"`
	Rows    []json.RawMessage `json:"rows,omitzero"`
}

// Status includes up to mostRows of the finished rows, picked from all over.
func (s *Sweep) Status(mostRows int) Status {
	p, columns := s.plan, s.columns()
	s.mu.Lock()
	status := Status{
		ID: s.home.Entry.Name, What: p.Sweep.What, Out: p.Out, Points: p.Points.Size(), OK: s.ok, Failed: s.failed, Running: len(s.stays),
		Seconds: time.Since(s.began).Seconds(), SecondsLeft: -1, Deadline: p.Deadline.Seconds(), Budget: p.Budget, Spent: s.scheduler.Spent(),
		Optimize: "time", Warning: s.outlook.warning, Hosts: s.scheduler.Usages(), Params: columns.Params(), Results: columns.Results(),
	}
	status.Rate, status.ExpectedCost = float64(s.finished)/max(status.Seconds, 1e-9), status.Spent
	switch f, ok := s.scheduler.Forecast(); {
	case status.OK+status.Failed == status.Points:
		status.SecondsLeft, status.Warning = 0, nil
	case s.stopping != nil:
	case ok && !f.Rough:
		status.SecondsLeft, status.ExpectedCost = max(0, f.End-status.Seconds), f.Cost
		fallthrough
	case s.hosts.prices != nil: // Or else the hosts have yet to be asked.
		status.CoresWanted = f.CoresWanted
	}
	s.mu.Unlock()
	if p.cheap() {
		status.Optimize = "cost"
	}
	if size := 0; mostRows > 0 {
		status.Rows = []json.RawMessage{}
		// The rows that can be read are worth having.
		_ = s.journal.Rows(int64(mostRows), func(row Row) error {
			if line := bytes.TrimSpace(columns.AppendJSON(nil, p.Points.At(row.Point), row)); size+len(line) <= mostRowBytes {
				status.Rows, size = append(status.Rows, line), size+len(line)
			}
			return nil
		})
	}
	return status
}

// An outlook is what the user has been told of the deadline and the budget.
type outlook struct {
	warning *hint.Error
	told    trouble
	at      time.Duration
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
	t := trouble{late: p.Deadline > 0 && f.End > p.Deadline.Seconds(), poor: p.Budget > 0 && f.LeastCost > p.Budget}
	t.rough = f.Rough && (t.late || t.poor)
	o := &s.outlook
	o.warning = warn(p, f, t)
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

func warn(p *Plan, f schedule.Forecast, t trouble) *hint.Error {
	about, sure := "about", 1.1 // What is suggested leaves some room.
	if f.Rough {
		about = "at least"
	}
	var text string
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
		return nil
	}
	if p.Budget > 0 && sure*cost > p.Budget {
		flags = append(flags, "--budget "+Money(sure*cost))
	}
	if f.Rough || len(flags) == 0 {
		return &hint.Error{Text: text}
	}
	return &hint.Error{Text: text, Hint: strings.Join(flags, " ") + " would do; the sweep runs on meanwhile, and the same command with other limits goes on from where it stops"}
}

func (s *Sweep) outOfMoney() error {
	advice := "run the same command with a larger --budget to go on"
	if f, ok := s.scheduler.Forecast(); ok && !f.Rough {
		advice += "; the whole sweep needs about " + Money(1.05*f.LeastCost)
	}
	return hint.Errorf("%w: %s of %s is spent, which leaves too little for the %d point(s) still to run", ErrBudget, Money(s.scheduler.Spent()), Money(s.plan.Budget), s.scheduler.Waiting()).
		Suggest("%s", advice)
}

func (s *Sweep) sayWhereItStands() {
	path, all := JournalOf(s.plan.Out), s.plan.Points.Size()
	if s.journal.Damaged > 0 {
		s.notices.Put(fmt.Sprintf("%s has %d damaged line(s); any points that they held are run again", path, s.journal.Damaged))
	}
	switch ok, failed, _ := s.journal.Totals(); {
	case ok == all:
		s.notices.Put(fmt.Sprintf("all the points have been run already; remove %s to run them again", path))
	case ok > 0 && failed == 0:
		s.notices.Put(fmt.Sprintf("going on: %d of %d points are done", ok, all))
	case failed > 0:
		s.notices.Put(fmt.Sprintf("going on: %d of %d points are done, and %d that failed are run again", ok, all, failed))
	}
}

func (s *Sweep) sayFailed(row Row) {
	if s.failed > mostToldFailures {
		return
	}
	words := s.plan.Points.At(row.Point)
	for i, name := range s.plan.Points.Names() {
		words[i] = name + "=" + words[i]
	}
	s.notices.Put(fmt.Sprintf("point %d (%.200s) failed on %s: %.500s", row.Point+1, strings.Join(words, " "), row.Host, row.Error))
	if s.failed == mostToldFailures {
		s.notices.Put("further failures are only noted in " + s.plan.Out)
	}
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
