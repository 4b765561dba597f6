package wire

import "math"

// A Demand is what a spawned task asks of the place where it runs, beside memory.
type Demand struct {
	Needs []Need  // In the order of their names.
	Cost  float64 // The seconds that it is expected to take, or 0.
	Uses  Uses
	// Daemon says that the job need not wait for the task.
	Daemon bool
}

// A Need is a count of a named resource.
type Need struct {
	Name  string
	Count uint64
}

// Uses is a set of things that a task's code may do.
type Uses uint64

// The first three are what a host may deny.
const (
	UsesExec  Uses = 1 << iota // os.run
	UsesNet                    // http
	UsesEnv                    // os.env
	UsesTasks                  // It waits for other tasks: await or task.receive.
)

// Demand codes one, or nil.
func (c *Coder) Demand(field **Demand) { optional((*coder)(c), field, (*coder).demand) }

func (c *coder) demand(d *Demand) {
	list(c, &d.Needs, func(c *coder, n *Need) {
		c.text(&n.Name)
		unsigned(c, &n.Count)
	})
	cost, uses := math.Float64bits(d.Cost), d.Uses
	unsigned(c, &cost)
	unsigned(c, &uses)
	if c.has(2) {
		c.flag(&d.Daemon)
	}
	if !c.reading {
		return
	}
	if d.Cost, d.Uses = math.Float64frombits(cost), uses; !(d.Cost >= 0) || math.IsInf(d.Cost, 0) {
		c.fail()
	}
}

// demands codes a part of a ledger that is left out if no task has a Demand, unless more follows.
func (c *coder) demands(live []Record, followed bool) {
	present := followed || c.reading && len(c.data) > 0
	for i := range live {
		present = present || live[i].Demand != nil
	}
	for i := 0; present && i < len(live); i++ {
		optional(c, &live[i].Demand, (*coder).demand)
	}
}
