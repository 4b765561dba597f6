package partition

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/godwit-vm/godwit/internal/charset"
)

// maxProcessors is the most that a System can have.
const maxProcessors = 4096

// A System is processors, and the links between them.
type System struct {
	slowness []float64 // time for a unit of work
	links    []float64 // time for a unit of traffic, by row
	losses   []float64
}

// NewSystem returns processors that take slowness[p] for a unit of work, and
// link(p, q) for a unit of traffic with another.
func NewSystem(slowness []float64, link func(p, q int) float64) (*System, error) {
	n := len(slowness)
	if n < 1 || n > maxProcessors {
		return nil, fmt.Errorf("there must be 1 to %d processors, not %d", maxProcessors, n)
	}
	sys := &System{slices.Clone(slowness), make([]float64, n*n), nil}
	for p, s := range slowness {
		if !(s >= 1/maxWeight && s <= maxWeight) {
			return nil, fmt.Errorf("processor %d takes %v for a unit of work, which must be from %g to %g", p, s, 1/maxWeight, maxWeight)
		}
		for q := range n {
			if q == p {
				continue
			}
			sys.links[p*n+q] = link(p, q)
			if !(sys.links[p*n+q] >= 0 && sys.links[p*n+q] <= maxWeight) {
				return nil, fmt.Errorf("the link from processor %d to %d costs %v, which must be from 0 to %g", p, q, link(p, q), maxWeight)
			}
		}
	}
	return sys.withLosses(), nil
}

// Equal returns n processors, with 1 for every cost.
func Equal(n int) (*System, error) {
	if n < 1 || n > maxProcessors {
		return nil, fmt.Errorf("there must be 1 to %d parts, not %d", maxProcessors, n)
	}
	return NewSystem(slices.Repeat([]float64{1}, n), func(_, _ int) float64 { return 1 })
}

// ReadSystem reads JSON such as {"s": [1, 2], "c": [[0, 10], [10, 0]]}. Without
// "c", every link costs 1.
func ReadSystem(data []byte) (*System, error) {
	var file struct {
		S []float64    `json:"s"`
		C [][]*float64 `json:"c"`
	}
	data = charset.Decode(data)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n"))
		return nil, fmt.Errorf("line %d: %w: JSON has no comments, single quotes, last commas, NaN or Infinity", line, err)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf(`it is not a system: found a JSON %s, where "s" is a list of numbers and "c" a list of such lists`, mistyped.Value)
	}
	if err == io.EOF {
		return nil, errors.New(`it is empty: a system is like {"s": [1, 2]}`)
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a system: %w", err)
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return nil, errors.New("it goes on after the system's closing brace")
	}
	if file.C == nil {
		return NewSystem(file.S, func(_, _ int) float64 { return 1 })
	}
	if n := len(file.S); len(file.C) != n || slices.ContainsFunc(file.C, func(row []*float64) bool { return len(row) != n }) {
		return nil, fmt.Errorf(`"c" must have %d rows of %[1]d costs, one for each processor in "s"`, n)
	}
	return NewSystem(file.S, func(p, q int) float64 {
		if file.C[p][q] == nil {
			return math.NaN() // A null is no cost, least of all 0.
		}
		return *file.C[p][q]
	})
}

// Len returns the number of processors.
func (sys *System) Len() int { return len(sys.slowness) }

func (sys *System) link(p, q int32) float64 { return sys.links[int(p)*len(sys.slowness)+int(q)] }

// loss is the work that a unit of traffic keeps its two ends from doing.
func (sys *System) loss(p, q int32) float64 { return sys.losses[int(p)*len(sys.slowness)+int(q)] }

func (sys *System) withLosses() *System {
	sys.losses = make([]float64, 0, len(sys.links))
	for p := range int32(sys.Len()) {
		for q := range int32(sys.Len()) {
			sys.losses = append(sys.losses, sys.link(p, q)/sys.slowness[p]+sys.link(q, p)/sys.slowness[q])
		}
	}
	return sys
}

// speed is the work that all the processors do in a unit of time.
func (sys *System) speed() (total float64) {
	for _, s := range sys.slowness {
		total += 1 / s
	}
	return total
}

func (sys *System) share(p int) float64 { return 1 / sys.slowness[p] / sys.speed() }

func (sys *System) leastShare() float64 { return 1 / slices.Max(sys.slowness) / sys.speed() }

// pair stands for two groups of processors. Its link is so cheap that only the
// work decides their shares, and the cut only their shapes.
func pair(speed, otherSpeed float64) *System {
	const link = 1e-6
	return (&System{[]float64{1 / speed, 1 / otherSpeed}, []float64{0, link / speed, link / otherSpeed, 0}, nil}).withLosses()
}

func (sys *System) subset(processors []int32) *System {
	sub := &System{}
	for _, p := range processors {
		sub.slowness = append(sub.slowness, sys.slowness[p])
		for _, q := range processors {
			sub.links = append(sub.links, sys.link(p, q))
		}
	}
	return sub.withLosses()
}

// halves parts the processors into two groups of like speed that break no cluster,
// a cluster being those that are joined by links cheaper than the dearest that must be used.
func (sys *System) halves(random *rand.Rand) (groups [2][]int32) {
	// In the order of Prim's algorithm, each cluster comes in one piece.
	type step struct {
		p    int32
		cost float64
	}
	order := make([]step, sys.Len())
	for p := range order {
		order[p] = step{int32(p), math.Inf(1)}
	}
	random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] }) // So that each try groups the clusters anew.
	byCost := func(a, b step) int { return cmp.Compare(a.cost, b.cost) }
	for i := range order[1:] {
		rest := order[i+1:]
		for j, next := range rest {
			rest[j].cost = min(next.cost, sys.link(order[i].p, next.p)+sys.link(next.p, order[i].p))
		}
		nearest := slices.Index(rest, slices.MinFunc(rest, byCost))
		rest[0], rest[nearest] = rest[nearest], rest[0]
	}
	dearest, cut := slices.MaxFunc(order[1:], byCost).cost, 0
	speeds := make([]float64, len(order)+1) // Of the first so many.
	for i, s := range order {
		speeds[i+1] = speeds[i] + 1/sys.slowness[s.p]
	}
	offCentre := func(i int) float64 { return math.Abs(2*speeds[i] - speeds[len(order)]) }
	for i := 1; i < len(order); i++ {
		if order[i].cost >= dearest/2 && offCentre(i) < offCentre(cut) {
			cut = i
		}
	}
	for i, s := range order {
		side := min(i/cut, 1)
		groups[side] = append(groups[side], s.p)
	}
	return groups
}
