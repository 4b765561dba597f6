package sweep

// A source says which points a run of a sweep starts. It is used under the sweep's lock.
type source interface {
	// waiting returns how many points next can give now.
	waiting() (int64, error)
	next() Begun
	// note is told each row once the journal has it. If that has failed and is run again after all, retract is told too.
	note(Row)
	retract(number int64)
	tally() tally
}

// A tally counts the points that the sweep asks for, by how they stand.
type tally struct{ points, ok, failed, paused int64 }

func (t tally) ended() int64 { return t.ok + t.failed + t.paused }

// A walk goes through a plan's points in order.
type walk struct {
	plan   *Plan
	cursor int64
	met    map[key]int64 // How often, by the key of the first with those values.
}

func newWalk(plan *Plan) *walk { return &walk{plan: plan, met: map[key]int64{}} }

func (w *walk) more() bool { return w.cursor < w.plan.Size() }

func (w *walk) step() Point {
	point := w.plan.newPoint(w.plan.Points.At(w.cursor / max(1, w.plan.Repeat)))
	first := w.plan.keyOf(point)
	point.Repeat = w.met[first]
	w.met[first]++
	w.cursor++
	return point
}

// A register gives points their numbers, their seeds and their past.
type register struct {
	plan    *Plan
	journal *Journal
	runner  pointRunner
}

// find returns the number that a point has had in an earlier run.
func (r register) find(point Point) (number int64, found bool) {
	if len(r.journal.numbers) == 0 {
		return 0, false
	}
	number, found = r.journal.numbers[r.plan.keyOf(point)]
	return number, found
}

// enter returns a point as it is to be started or, if it has a state, to go on.
func (r register) enter(point Point, number int64) Begun {
	if _, begun := r.journal.standingOf(number); begun != nil && r.runner.saved(number) {
		return *begun
	}
	point.Number, point.Code = number, r.journal.sweep.Code.ID
	point.Seed = r.plan.seedOf(point, r.journal.sweep.Seed)
	return Begun{Point: point}
}

// A grid is the source of a sweep that runs each of its points to the end.
type grid struct {
	register
	walk   *walk
	left   int64
	counts tally
}

func newGrid(r register) *grid {
	g := &grid{register: r, walk: newWalk(r.plan), counts: tally{points: r.plan.Size()}}
	for walk, unmet := newWalk(r.plan), len(r.journal.numbers); unmet > 0 && walk.more(); {
		if number, found := r.find(walk.step()); found {
			unmet--
			if standing, _ := r.journal.standingOf(number); standing == succeeded {
				g.counts.ok++
			}
		}
	}
	g.left = g.counts.points - g.counts.ok
	return g
}

func (g *grid) waiting() (int64, error) { return g.left, nil }

func (g *grid) next() Begun {
	g.left--
	for {
		point := g.walk.step()
		number, found := g.find(point)
		if !found {
			number = g.journal.NewNumber()
		}
		if standing, _ := g.journal.standingOf(number); standing != succeeded {
			begun := g.enter(point, number)
			begun.Until = 0
			return begun
		}
	}
}

func (g *grid) note(row Row) {
	if row.Failed {
		g.counts.failed++
	} else {
		g.counts.ok++
	}
}

func (g *grid) retract(int64) { g.counts.failed-- }

func (g *grid) tally() tally { return g.counts }
