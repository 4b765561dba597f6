package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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

	// State is "running", "finished" or "stopped". If it is stopped, Why gives the reason and how to go on.
	State   string `json:"state"`
	Why     string `json:"why,omitzero"`
	Movable bool   `json:"movable"` // Its points are jobs.

	// Points are those that the sweep asks for. Once it has finished, Earlier counts the other rows of its file.
	Points  int64   `json:"points"`
	Earlier int64   `json:"earlier"`
	OK      int64   `json:"ok"`
	Failed  int64   `json:"failed"`
	Paused  int64   `json:"paused"` // By a search.
	Running int     `json:"running"`
	Search  *Search `json:"search,omitzero"`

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

// Status includes the failed rows and up to mostRows of the others, picked from all over, unless that is 0.
func (s *Sweep) Status(mostRows int) Status {
	columns := s.columns()
	status := s.figures()
	status.Params, status.Results = columns.Params(), columns.Results()
	if search := status.Search; search != nil && len(search.Records) > 0 {
		if row, err := s.journal.Row(search.Records[len(search.Records)-1].Point - 1); err == nil {
			search.Best = bytes.TrimSpace(columns.AppendJSON(nil, row))
		}
	}
	if mostRows > 0 {
		status.Rows = s.someRows(columns, mostRows)
	}
	return status
}

func (s *Sweep) figures() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, counts := s.plan, s.source.tally()
	status := Status{
		ID: s.home.Entry.Name, What: p.What, Out: p.Out, State: "running", Movable: p.movable(),
		Points: counts.points, OK: counts.ok, Failed: counts.failed, Paused: counts.paused, Running: len(s.stays),
		Seconds: time.Since(s.began).Seconds(), SecondsLeft: -1, Deadline: p.Deadline.Seconds(), Budget: p.Budget, Spent: s.scheduler.Spent(),
		Optimize: "time", Warning: s.outlook.warning, Hosts: s.scheduler.Usages(),
	}
	if p.cheap() {
		status.Optimize = "cost"
	}
	if study, ok := s.source.(*study); ok {
		status.Search = study.summary()
	}
	if why := s.whyStopped(); why != nil {
		status.State, status.Why = "stopped", why.Error()
	}
	status.Rate, status.ExpectedCost = float64(s.written)/max(status.Seconds, 1e-9), status.Spent
	switch f, ok := s.scheduler.Forecast(); {
	case errors.Is(s.stopping, errFinished):
		rows, _ := s.journal.Totals()
		status.State, status.SecondsLeft, status.Warning, status.Earlier = "finished", 0, nil, rows-counts.ended()
	case s.stopping != nil:
	case ok && !f.Rough:
		status.SecondsLeft, status.ExpectedCost = max(0, f.End-status.Seconds), f.Cost
		fallthrough
	case s.hosts.surveyed:
		status.CoresWanted = f.CoresWanted
	}
	return status
}

// someRows gives the failed rows room of their own, so that no others can crowd them out.
func (s *Sweep) someRows(columns *Sheet, most int) []json.RawMessage {
	rows, sizes := []json.RawMessage{}, map[bool]int{}
	// The rows that can be read are worth having.
	_ = s.journal.Rows(int64(most), func(row Row) error {
		line := bytes.TrimSpace(columns.AppendJSON(nil, row))
		if sizes[row.Failed]+len(line) <= mostRowBytes {
			rows = append(rows, line)
			sizes[row.Failed] += len(line)
		}
		return nil
	})
	return rows
}

func (s *Sweep) sayWhereItStands() {
	path, counts := JournalOf(s.plan.Out), s.source.tally()
	if s.journal.Damaged > 0 {
		s.notices.Put(fmt.Sprintf("%s has %d damaged line(s); any points that they held are run again", path, s.journal.Damaged))
	}
	switch ok, again := counts.ok, s.journal.counts[failed]; {
	case ok == counts.points:
		s.notices.Put(fmt.Sprintf("all the points have been run already; remove %s to run them again", path))
	case counts.paused > 0:
		s.notices.Put(fmt.Sprintf("going on: %d of %d points are done, and %d are paused", ok, counts.points, counts.paused))
	case again > 0:
		s.notices.Put(fmt.Sprintf("going on: %d of %d points are done, and %d that failed are run again", ok, counts.points, min(again, counts.points-ok)))
	case ok > 0:
		s.notices.Put(fmt.Sprintf("going on: %d of %d points are done", ok, counts.points))
	}
}

func (s *Sweep) sayFailed(row Row) {
	s.failures++
	if s.failures <= mostToldFailures {
		s.notices.Put(fmt.Sprintf("%s failed on %s: %.500s", row.describe(), row.Host, row.Error))
	}
	if s.failures == mostToldFailures {
		s.notices.Put("further failures are only noted in " + s.plan.Out)
	}
}
