package sweep

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/sweep/search"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file says what a search looks for, and how good a trial is.

// A search keeps each trial in memory, and looks at all of them to choose another.
const (
	mostTrials = 100_000
	mostChosen = 10_000
)

func (o *Options) objective() string { return cmp.Or(o.Minimize, o.Maximize) }

func (o *Options) reports() bool { return o.Program != nil && (*engine.Program)(o.Program).Reports() }

func (o *Options) checkSearch() error {
	switch searches := o.objective() != ""; {
	case o.Minimize != "" && o.Maximize != "":
		return hint.Errorf("a search has one aim").Suggest("give either --minimize or --maximize")
	case !searches && (o.Trials > 0 || o.CloneEvery > 0 || o.NoHalving):
		return hint.Errorf("--trials, --clone-every and --no-halving are for a search").Suggest("say what to look for, as in --minimize loss")
	case o.Trials < 0 || o.Trials > mostChosen || o.CloneEvery < 0:
		return hint.Errorf("a search cannot have %d trials, cloned every %d reports", o.Trials, o.CloneEvery).Suggest("give --trials a number from 1 to %d", mostChosen)
	case o.Trials > 0 && (o.Sample > 0 || o.Repeat > 1):
		return hint.Errorf("--trials chooses the points itself").Suggest("leave out --sample and --repeat")
	case o.CloneEvery > 0 && !o.reports():
		return hint.Errorf("--clone-every needs a Godwit program that calls task.report").Suggest("call task.report(value) once in each round of its work")
	}
	return nil
}

// policy returns nil if no trial is to be paused.
func (p *Plan) policy() search.Policy {
	switch {
	case p.CloneEvery > 0:
		return search.Population{Every: p.CloneEvery}
	case p.objective() != "" && p.reports() && !p.NoHalving:
		return search.Halving{}
	}
	return nil
}

// loss returns +Inf for text that is no number.
func (p *Plan) loss(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(value):
		return math.Inf(1)
	case p.Maximize != "":
		return -value
	}
	return value
}

func (p *Plan) score(t *search.Trial, reports Reports) {
	t.Reports, t.Losses, t.Loss = reports.Count, map[int64]float64{}, p.loss(reports.latest())
	for count, text := range reports.Values {
		t.Losses[count] = p.loss(text)
	}
}

// opened gives a result that is a map the fields of a record.
func opened(fields []Field) []Field {
	if len(fields) == 1 && fields[0].Name == "" {
		if inner := members(string(fields[0].Value)); inner != nil {
			return inner
		}
	}
	return fields
}

// objectiveIn returns the index of the field that a search goes by, or -1. A result that is no record has any name.
func (p *Plan) objectiveIn(fields []Field) int {
	if len(fields) == 1 && fields[0].Name == "" {
		return 0
	}
	name := p.objective()
	return slices.IndexFunc(fields, func(f Field) bool { return f.Name != "" && (f.Name == name || result+"."+f.Name == name) })
}

// slim drops the values that a search does not go by, which may be large.
func (p *Plan) slim(row Row) Row {
	row.Result = opened(row.Result)
	objective := p.objectiveIn(row.Result)
	for i := range row.Result {
		if i != objective {
			row.Result[i].Value = nil
		}
	}
	return row
}

// lossOf takes the last report of a program that returns nothing.
func (p *Plan) lossOf(row Row) (float64, error) {
	row.Result = opened(row.Result)
	i := p.objectiveIn(row.Result)
	if i < 0 && len(row.Result) == 0 && row.Reports.Count > 0 {
		return p.loss(row.Reports.latest()), nil
	}
	const mend = "give a field of the result that is a number; the finished trials are kept"
	if i < 0 {
		var names []string
		for _, field := range row.Result {
			names = append(names, cmp.Or(field.Name, result))
		}
		return math.Inf(1), hint.Errorf("the result of %s has no %q, only: %.300s", row.describe(), p.objective(), cmp.Or(strings.Join(names, ", "), "nothing")).Suggest(mend)
	}
	text := string(row.Result[i].Value)
	_ = json.Unmarshal(row.Result[i].Value, &text) // A string loses its quotes, and all else stays.
	if _, err := strconv.ParseFloat(text, 64); err != nil && text != "null" {
		return math.Inf(1), hint.Errorf("the %s of %s is no number: %.100q", p.objective(), row.describe(), text).
			Suggest(`return or print a number, or a record or JSON object such as {"loss": 0.25}; the finished trials are kept`)
	}
	return p.loss(text), nil
}

func (r Reports) latest() string { return r.Values[r.Count] }

// with returns the reports with one more, unless that is known. They are never changed in place, since records share them.
func (r Reports) with(task string, report traffic.Report) Reports {
	steps, heard := r.Steps[task]
	again := r.Waiting != nil && *r.Waiting == task
	if heard && (report.Steps < steps || report.Steps == steps && !again) {
		return r
	}
	next := Reports{Count: r.Count, Values: map[int64]string{}, Steps: map[string]uint64{}}
	maps.Copy(next.Values, r.Values)
	maps.Copy(next.Steps, r.Steps)
	next.Steps[task] = report.Steps
	if again {
		return next
	}
	next.Count, next.Waiting = r.Count+1, r.Waiting
	if !search.IsRung(r.Count) {
		delete(next.Values, r.Count)
	}
	next.Values[next.Count] = strconv.FormatFloat(report.Value, 'g', -1, 64)
	return next
}

// A Search is how one stands.
type Search struct {
	Field string `json:"field"`
	Goal  string `json:"goal"` // "minimize" or "maximize".
	// Best is the row of the best trial that has finished, if any has.
	Best   json.RawMessage `json:"best,omitzero"`
	Cloned int64           `json:"cloned"`
	// Records are the trials that are better than all before them.
	Records []Record `json:"records"`
}

// A Record is a trial's point, from 1, and the value of the field.
type Record struct {
	Point int64   `json:"point"`
	Value float64 `json:"value"`
}

// summary leaves Best for the caller to fill in, as the row of the last record.
func (s *study) summary() *Search {
	summary, sign := &Search{Field: s.plan.objective(), Goal: "minimize", Records: []Record{}}, 1.0
	if s.plan.Maximize != "" {
		summary.Goal, sign = "maximize", -1
	}
	least := math.Inf(1)
	for _, t := range s.trials {
		if t.Born > 0 {
			summary.Cloned++
		}
		if t.State == search.Finished && t.Loss < least {
			least = t.Loss
			summary.Records = append(summary.Records, Record{t.Number + 1, sign * max(least, -math.MaxFloat64)})
		}
	}
	return summary
}
