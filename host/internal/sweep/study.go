package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/sweep/search"
)

// A study is the source of a search. All that it knows is in the journal, so it goes on after a kill.
type study struct {
	register
	notice func(string)
	axes   []search.Axis
	policy search.Policy // Or nil, if every trial runs to its end.

	trials   []*search.Trial
	byNumber map[int64]*trial
	due      []Begun
	undrawn  int64 // The trials that are still to be chosen.
	changed  bool  // Since the policy last decided.
	// unclonable says that an update has been refused, and the user told.
	unclonable bool
	// A trial with no number for the objective counts as the worst. But if none has one, its name is probably wrong.
	scored   bool
	unscored []error
}

const (
	// mostUnscored trials with no number, and none with one, stop a search.
	mostUnscored = 3
	// mostRedraws bounds the look for values that no trial has had.
	mostRedraws = 100
)

type trial struct {
	search.Trial
	point Point
}

func newStudy(r register, notice func(string)) (*study, error) {
	s := &study{register: r, notice: notice, policy: r.plan.policy(), byNumber: map[int64]*trial{}, changed: true}
	sizes, ordered := r.plan.Points.Axes()
	for n, size := range sizes {
		s.axes = append(s.axes, search.Axis{Size: size, Ordered: ordered[n]})
	}
	past, rows := map[int64]Point{}, map[int64]Row{}
	for _, begun := range r.journal.Unfinished() {
		past[begun.Number] = begun.Point
	}
	err := r.journal.Rows(math.MaxInt64, func(row Row) error {
		past[row.Number], rows[row.Number] = row.Point, r.plan.slim(row)
		return nil
	})
	if r.plan.Chooses() {
		s.recallChosen(past)
	} else {
		s.listGrid()
	}
	s.recallClones(past)
	for _, t := range s.trials {
		s.replace(s.byNumber[t.Number].point.Clone)
	}
	for _, t := range s.trials {
		s.takeUp(s.byNumber[t.Number], rows)
	}
	return s, err
}

func (s *study) listGrid() {
	for walk := newWalk(s.plan); walk.more(); {
		point := walk.step()
		number, found := s.find(point)
		if !found {
			number = s.journal.NewNumber()
		}
		point.Number = number
		s.add(point)
	}
}

// recallChosen counts as trials all earlier points that lie in the space, whatever has chosen them.
func (s *study) recallChosen(past map[int64]Point) {
	for _, number := range slices.Sorted(maps.Keys(past)) {
		if point := past[number]; point.Clone == nil && s.locate(point) != nil {
			s.add(point)
		}
	}
	s.undrawn = max(0, s.plan.Trials-int64(len(s.trials)))
}

func (s *study) recallClones(past map[int64]Point) {
	clones := slices.DeleteFunc(slices.Collect(maps.Values(past)), func(p Point) bool { return p.Clone == nil })
	slices.SortFunc(clones, func(a, b Point) int {
		return cmp.Or(cmp.Compare(a.Clone.At, b.Clone.At), cmp.Compare(a.Number, b.Number))
	})
	for _, point := range clones {
		if s.byNumber[point.Clone.Parent] != nil {
			s.add(point)
		}
	}
}

// locate returns nil for a point that is not of this search.
func (s *study) locate(point Point) []int64 {
	names := s.plan.Names()
	if point.Series != s.plan.series() || len(point.Names) != len(names) {
		return nil
	}
	values := make([]string, len(names))
	for n, name := range names {
		i := slices.Index(point.Names, name)
		if i < 0 {
			return nil
		}
		values[n] = point.Values[i]
	}
	positions, _ := s.plan.Points.Locate(values)
	return positions
}

func (s *study) add(point Point) *trial {
	t := &trial{Trial: search.Trial{Number: point.Number}, point: point}
	if s.plan.Chooses() || s.plan.CloneEvery > 0 {
		t.At = s.locate(point)
	}
	if point.Clone != nil {
		t.Born = point.Clone.At
	}
	s.trials, s.byNumber[point.Number] = append(s.trials, &t.Trial), t
	return t
}

// takeUp puts a trial where an earlier run has left it.
func (s *study) takeUp(t *trial, rows map[int64]Row) {
	if t.State == search.Replaced {
		s.plan.score(&t.Trial, rows[t.Number].Reports)
		return
	}
	standing, begun := s.journal.standingOf(t.Number)
	rests := standing == paused && begun.Until == atRest
	if standing == succeeded || rests && s.policy != nil && s.runner.saved(t.Number) {
		s.note(rows[t.Number])
	} else {
		s.queue(t)
	}
}

// queue makes a trial due, up to its next stop.
func (s *study) queue(t *trial) {
	begun := s.enter(t.point, t.Number)
	switch {
	case s.policy == nil:
		begun.Until = 0
	case begun.Until <= 0:
		begun.Until = s.policy.Stop(begun.Reports.Count)
	}
	t.State = search.Active
	s.plan.score(&t.Trial, begun.Reports)
	s.due = append(s.due, begun)
}

// replace removes the state of the trial whose place a clone has, or a long search would fill the disk with them.
func (s *study) replace(origin *Origin) {
	if origin == nil || s.plan.CloneEvery == 0 || s.byNumber[origin.Replaces] == nil {
		return
	}
	if standing, _ := s.journal.standingOf(origin.Replaces); standing == paused {
		s.byNumber[origin.Replaces].State = search.Replaced
		s.runner.forget(origin.Replaces)
	}
}

func (s *study) waiting() (_ int64, err error) {
	if s.policy != nil && s.changed && len(s.due) == 0 {
		s.changed = false
		err = s.decide()
	}
	if !s.scored && len(s.unscored) > 0 && (len(s.unscored) >= mostUnscored || s.tally().ended() == s.tally().points) {
		err = cmp.Or(err, s.unscored[0])
	}
	return int64(len(s.due)) + s.undrawn, err
}

func (s *study) decide() error {
	resumed, clones := s.policy.Decide(s.trials, s.undrawn > 0)
	for _, order := range clones {
		clone, err := s.clone(s.byNumber[order.Of.Number], order.For.Number)
		if err != nil {
			return err
		} else if clone != nil {
			resumed = append(resumed, &clone.Trial)
		}
	}
	for _, t := range resumed {
		if t.State == search.Paused {
			s.queue(s.byNumber[t.Number])
		}
	}
	return nil
}

// random gives the same numbers to a search that has the same seed, and has come as far.
func (s *study) random() *rand.Rand {
	return rand.New(rand.NewPCG(uint64(*cmp.Or(s.plan.Job.Seed, &s.journal.sweep.Seed)), uint64(len(s.trials))))
}

// clone returns nil if the parent's state cannot take other params.
func (s *study) clone(parent *trial, replaces int64) (*trial, error) {
	_, past := s.journal.standingOf(parent.Number)
	if parent.At == nil || s.unclonable {
		return nil, nil
	}
	point := past.Point
	point.Number, point.Repeat = s.journal.NewNumber(), 0
	point.Names, point.Values = s.plan.Names(), s.plan.Points.ValuesAt(search.Perturb(s.axes, parent.At, s.random()))
	point.Clone = &Origin{Parent: parent.Number, Replaces: replaces, At: past.Reports.Count}
	err := s.runner.clone(parent.Number, point)
	if refusal, ok := errors.AsType[unclonable](err); ok {
		s.unclonable = true
		s.notice(fmt.Sprintf("%s cannot be cloned with other params, so no more trials are replaced: %v", past.describe(), refusal.error))
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	row := Row{Point: point, Paused: true, Reports: past.Reports}
	if err := cmp.Or(s.journal.Finish(row), s.journal.Sync()); err != nil {
		return nil, aboutJournal(s.plan.Out, err)
	}
	t := s.add(point)
	s.replace(point.Clone)
	s.note(row)
	return t, nil
}

func (s *study) next() Begun {
	if len(s.due) == 0 {
		s.draw()
	}
	begun := s.due[0]
	s.due = s.due[1:]
	return begun
}

func (s *study) draw() {
	s.undrawn--
	random := s.random()
	at := search.Suggest(s.axes, s.trials, random)
	point := s.plan.newPoint(s.plan.Points.ValuesAt(at))
	// Many positions on a logarithmic axis may round to the same whole number.
	for redraws := 0; s.taken(point); redraws++ {
		if redraws < mostRedraws {
			at = search.Perturb(s.axes, at, random)
			point.Values = s.plan.Points.ValuesAt(at)
		} else {
			point.Repeat++
		}
	}
	point.Number = s.journal.NewNumber()
	s.journal.numbers[s.plan.keyOf(point)] = point.Number
	s.queue(s.add(point))
}

func (s *study) taken(point Point) bool {
	_, found := s.find(point)
	return found
}

func (s *study) note(row Row) {
	t := &s.byNumber[row.Number].Trial
	s.changed = true
	s.plan.score(t, row.Reports)
	switch row.standing() {
	case failed:
		t.State = search.Failed
	case paused:
		t.State = search.Paused
	default:
		t.State = search.Finished
		var problem error
		t.Loss, problem = s.plan.lossOf(row)
		if problem == nil {
			s.scored = true
		} else if !s.scored {
			s.unscored = append(s.unscored, problem)
		}
	}
}

func (s *study) retract(number int64) { s.byNumber[number].State = search.Active }

func (s *study) tally() tally {
	counts := tally{points: int64(len(s.trials)) + s.undrawn}
	for _, t := range s.trials {
		switch t.State {
		case search.Finished:
			counts.ok++
		case search.Failed:
			counts.failed++
		case search.Paused, search.Replaced:
			counts.paused++
		}
	}
	return counts
}
