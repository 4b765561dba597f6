package sched

import (
	"cmp"
	"math"
	"slices"

	"github.com/godwit-vm/godwit/host/partition"
)

// This file decides where a live job's tasks should be, from what they were
// seen to do. The partitioner proposes, and a model of what really crosses each
// link picks among its proposals and weighs them against the moves. It does no I/O.
//
// A letter crosses the link between the places of its two tasks, and so does a task that moves.

const (
	// A mapping must be better by this share to be worth a move, since measurements are noisy.
	leastRemapGain = 0.03
	// trafficWeight is what time on a link counts for where it holds no one up.
	trafficWeight = 0.5
	// siteDelay is the longest round trip within one building, in seconds.
	siteDelay = 0.002
	// searchBudget bounds the tasks and flows that the search for small improvements looks at.
	searchBudget = 30_000_000
)

// Times are in seconds, and amounts are those of one second of the job as it was seen.

// A MeasuredHost is a place for tasks. The first is the job's home.
type MeasuredHost struct {
	Cores   float64 // That the job can have.
	PerStep float64 // On one core.
}

// A MeasuredTask is what one did, and where it may go.
type MeasuredTask struct {
	Host        int
	Steps, Size float64
	// Barred says, by host, where it may not go. If it is nil the task cannot move at all.
	Barred []bool
}

func (t *MeasuredTask) may(host int) bool {
	return host == t.Host || t.Barred != nil && !t.Barred[host]
}

// A Flow is the letters from one task to another.
type Flow struct {
	From, To       int
	Letters, Bytes float64
}

// A Measured is all that was measured.
type Measured struct {
	Hosts []MeasuredHost
	Links [][]Link // Between each two hosts, and nothing from one to itself.
	Tasks []MeasuredTask
	Flows []Flow
	// Horizon is how long it is taken to run on, within which a move must pay.
	Horizon float64
}

// An Estimate is what a mapping would come to.
type Estimate struct {
	Time    float64 // Of the slowest host.
	Traffic float64 // The bytes of letters that cross between hosts.
	cost    float64
}

// Current returns each task's host.
func (j *Measured) Current() []int {
	hosts := make([]int, len(j.Tasks))
	for i, t := range j.Tasks {
		hosts[i] = t.Host
	}
	return hosts
}

type load struct{ steps, most, onLinks, wait float64 }

// Estimate judges a mapping, which gives each task a host.
func (j *Measured) Estimate(on []int) (e Estimate) {
	loads, waits := make([]load, len(j.Hosts)), make([]float64, len(j.Tasks))
	for _, f := range j.Flows {
		p, q := on[f.From], on[f.To]
		if p == q {
			continue
		}
		link := j.Links[p][q]
		e.Traffic += f.Bytes
		loads[p].onLinks += f.Bytes * link.PerByte
		loads[q].onLinks += f.Bytes * link.PerByte
		// A task that hears from several others waits for them all at once.
		waits[f.To] = max(waits[f.To], f.Letters*link.Delay/2)
	}
	moving := 0.0
	for i, t := range j.Tasks {
		l := &loads[on[i]]
		l.steps, l.most, l.wait = l.steps+t.Steps, max(l.most, t.Steps), max(l.wait, waits[i])
		if on[i] != t.Host { // The keeper, at home, has a word with both ends.
			moving += 2*(j.Links[0][t.Host].Delay+j.Links[0][on[i]].Delay) + t.Size*j.Links[t.Host][on[i]].PerByte
		}
	}
	onLinks, squares := 0.0, 0.0
	for p, h := range j.Hosts {
		l := loads[p]
		time := max(l.steps/h.Cores, l.most)*h.PerStep + l.onLinks + l.wait
		e.Time, onLinks, squares = max(e.Time, time), onLinks+l.onLinks, squares+time*time
	}
	// The squares reward relieving one of two hosts that are equally late.
	e.cost = e.Time + math.Sqrt(squares)/20 + trafficWeight*onLinks + moving/j.Horizon
	return e
}

// Plan returns a host for each task: those that they have, unless others pay.
func (j *Measured) Plan() []int {
	current := j.Current()
	starts := [][]int{j.Current()}
	for _, hosts := range j.subsets() {
		if on, err := j.split(hosts); err == nil { // Figures beyond all bounds lead to no proposal.
			starts = append(starts, on)
		}
	}
	before := j.Estimate(current)
	best, after := current, before
	for _, on := range starts {
		if e := j.improve(on, searchBudget/len(starts)); e.cost < after.cost {
			best, after = on, e
		}
	}
	quieter := after.Traffic < (1-3*leastRemapGain)*before.Traffic && after.Time <= before.Time
	if quieter || after.cost < (1-leastRemapGain)*before.cost {
		return best
	}
	return current
}

// subsets returns groups of hosts, since the partitioner leaves none idle: ever fewer of the fastest, and each site.
func (j *Measured) subsets() (subsets [][]int) {
	var open []int
	for p := range j.Hosts {
		if slices.ContainsFunc(j.Tasks, func(t MeasuredTask) bool { return t.Barred != nil && t.may(p) }) {
			open = append(open, p)
		}
	}
	slices.SortStableFunc(open, func(p, q int) int {
		return cmp.Compare(j.Hosts[p].PerStep/j.Hosts[p].Cores, j.Hosts[q].PerStep/j.Hosts[q].Cores)
	})
	for n := min(len(open), len(j.Tasks)); n > 0; n = min(n-1, n*3/4) {
		subsets = append(subsets, open[:n])
	}
	for _, site := range j.sites(open) {
		if len(site) < len(open) {
			subsets = append(subsets, site[:min(len(site), len(j.Tasks))])
		}
	}
	return subsets
}

// sites groups hosts that are close together, and keeps their order.
func (j *Measured) sites(hosts []int) (sites [][]int) {
	for _, p := range hosts {
		i := slices.IndexFunc(sites, func(site []int) bool { return j.Links[site[0]][p].Delay <= siteDelay })
		if i < 0 {
			i, sites = len(sites), append(sites, nil)
		}
		sites[i] = append(sites[i], p)
	}
	return sites
}

// split has the partitioner map the tasks onto some hosts, in microseconds.
func (j *Measured) split(hosts []int) ([]int, error) {
	const micro = 1e6
	work, slowness := make([]float64, len(j.Tasks)), make([]float64, len(hosts))
	for i, t := range j.Tasks {
		work[i] = t.Steps
	}
	var edges []partition.Edge
	for _, f := range j.Flows {
		if f.From != f.To {
			edges = append(edges, partition.Edge{A: f.From, B: f.To, Traffic: f.Bytes})
		}
	}
	for i, p := range hosts {
		slowness[i] = micro * j.Hosts[p].PerStep / j.Hosts[p].Cores
	}
	graph, err := partition.NewGraph(work, edges)
	if err != nil {
		return nil, err
	}
	system, err := partition.NewSystem(slowness, func(p, q int) float64 { return micro * j.Links[hosts[p]][hosts[q]].PerByte })
	if err != nil {
		return nil, err
	}
	on := j.Current()
	for i, part := range partition.Split(graph, system) {
		if j.Tasks[i].may(hosts[part]) {
			on[i] = hosts[part]
		}
	}
	return on, nil
}

// improve exchanges the tasks of two hosts, which may spare moves, and then moves
// and swaps single tasks, for as long as that helps and the budget lasts.
func (j *Measured) improve(on []int, budget int) Estimate {
	best, trial := j.Estimate(on), slices.Clone(on)
	try := func(change func(task, host int) int) (better bool) {
		budget -= len(j.Tasks) + len(j.Flows) + len(j.Hosts)
		if budget < 0 {
			return false
		}
		for i, p := range on {
			trial[i] = change(i, p)
			if !j.Tasks[i].may(trial[i]) {
				trial[i] = p
			}
		}
		e := j.Estimate(trial)
		better = e.cost < best.cost*(1-1e-9)
		if better {
			best = e
			copy(on, trial)
		}
		return better
	}
	exchanged := func(x, a, b int) int { return either(x == a || x == b, a+b-x, x) }
	for again := true; again && budget > 0; {
		again = false
		for p := range j.Hosts {
			for q := 0; q < p && budget > 0; q++ {
				again = try(func(_, host int) int { return exchanged(host, p, q) }) || again
			}
		}
		for v := 0; v < len(on) && budget > 0; v++ {
			for q := range j.Hosts {
				again = q != on[v] && j.Tasks[v].may(q) && try(func(task, host int) int { return either(task == v, q, host) }) || again
			}
		}
		for v := 0; v < len(on) && budget > 0 && !again; v++ {
			for u := range v {
				again = on[u] != on[v] && try(func(task, _ int) int { return on[exchanged(task, u, v)] }) || again
			}
		}
	}
	return best
}

func either(first bool, a, b int) int {
	if first {
		return a
	}
	return b
}
