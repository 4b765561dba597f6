package debugger

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/cmd/internal/solo"
	"github.com/godwit-vm/godwit/internal/machine"
)

const (
	// A copy is made after this much running, so that a step back repeats no more. But copying
	// may take only a share of the time, so those of a large heap lie further apart.
	copyEvery, copyShare = 30 * time.Millisecond, 5
	// nearEvery is for the end of a way back, from where the next step back will start.
	nearEvery = 2 * time.Millisecond

	leastCopies, mostCopies = 4, 256
	mostBytes               = 1 << 30
)

// A history holds copies of a job, which lie thicker the nearer they are to the present.
type history struct {
	copies []*checkpoint // In the order of time. The first is never dropped.

	// These count from the copy that was last made or restored.
	lowest depths
	ran    time.Duration
	after  *checkpoint // The latest that the job has come past.

	cost time.Duration // Of making the last.
}

type checkpoint struct {
	*solo.Frozen
	bytes int
	// lowest bounds the way here from the copy before, so that a search for a call's next statement can pass over its callees.
	lowest depths
}

// depths has, for each task that has run, the fewest calls that it has had under way.
type depths map[string]int

func (d depths) note(task string, depth int) {
	if old, ok := d[task]; !ok || depth < old {
		d[task] = depth
	}
}

// reaches reports whether a task may have run at that depth or less.
func (d depths) reaches(task string, depth int) bool {
	lowest, ran := d[task]
	return ran && lowest <= depth
}

func (h *history) noteDepth(task string, depth int) { h.lowest.note(task, depth) }

func (h *history) search(at solo.Moment) (index int, found bool) {
	return slices.BinarySearchFunc(h.copies, at, func(c *checkpoint, at solo.Moment) int { return c.At.Compare(at) })
}

// latest returns the last copy from before a moment, or nil. With orAt, it may be from that moment.
func (h *history) latest(before solo.Moment, orAt bool) *checkpoint {
	i, found := h.search(before)
	switch {
	case found && orAt:
		return h.copies[i]
	case i == 0:
		return nil
	}
	return h.copies[i-1]
}

// next returns the first copy from a moment on, or nil.
func (h *history) next(from solo.Moment) *checkpoint {
	if i, _ := h.search(from); i < len(h.copies) {
		return h.copies[i]
	}
	return nil
}

func (h *history) restore(job *solo.Job, c *checkpoint) error {
	err := job.Thaw(c.Frozen)
	if err == nil {
		h.lowest, h.ran, h.after = depths{}, 0, c
	}
	return err
}

// tend makes a copy if one is due. Near says that the job is about to stop.
func (h *history) tend(job *solo.Job, ran time.Duration, near bool) {
	due := max(copyEvery, copyShare*h.cost)
	if near {
		due = max(nearEvery, h.cost)
	}
	h.ran += ran
	if h.ran < due || job.Now().Phase == solo.Over {
		return
	}
	if latest := h.latest(job.Now(), true); latest != h.after || latest.At == job.Now() {
		h.ran, h.after = 0, latest
		return
	}
	h.keep(job)
}

func (h *history) keep(job *solo.Job) {
	i, has := h.search(job.Now())
	if has { // A second copy would hide the depths of the way to the first.
		return
	}
	began := time.Now()
	c := &checkpoint{Frozen: job.Freeze(), lowest: h.lowest}
	h.copies = slices.Insert(h.copies, i, c)
	h.weigh(i)
	h.weigh(i + 1)
	for h.isFull() {
		h.drop(h.leastUseful(c))
	}
	h.lowest, h.ran, h.after, h.cost = depths{}, 0, c, time.Since(began)
}

func (h *history) weigh(i int) {
	switch {
	case i == 0:
		h.copies[i].bytes = h.copies[i].Size(nil)
	case i < len(h.copies):
		h.copies[i].bytes = h.copies[i].Size(h.copies[i-1].Frozen)
	}
}

func (h *history) isFull() bool {
	bytes := int64(0)
	for _, c := range h.copies {
		bytes += int64(c.bytes)
	}
	return len(h.copies) > mostCopies || len(h.copies) > leastCopies && bytes > min(mostBytes, int64(machine.Memory()/8))
}

// leastUseful picks the copy that leaves the smallest gap for its distance from the present. Those
// round the start of a long call are worth far more, since one step back can lead there.
func (h *history) leastUseful(present *checkpoint) (index int) {
	const atCall = 1000
	least := math.Inf(1)
	for i := 1; i < len(h.copies); i++ {
		c, next := h.copies[i], h.copies[min(i+1, len(h.copies)-1)]
		distance := math.Abs(float64(c.At.Steps) - float64(present.At.Steps))
		use := float64(next.At.Steps-h.copies[i-1].At.Steps+1) / (distance + 1)
		if !maps.Equal(c.lowest, next.lowest) {
			use *= atCall
		}
		if use < least && c != present {
			least, index = use, i
		}
	}
	return index
}

func (h *history) drop(i int) {
	if i+1 < len(h.copies) {
		for task, depth := range h.copies[i].lowest {
			h.copies[i+1].lowest.note(task, depth)
		}
	}
	h.copies = slices.Delete(h.copies, i, i+1)
	h.weigh(i)
}
