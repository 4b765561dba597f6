package heap

import (
	"math"
	"math/bits"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// A minor collection takes all that the last collection left to be live, and frees only younger objects.
//
// It needs no write barrier. Objects keep their order, so a reference is young if it is above one offset, and the old objects
// that can change are simply read again, in the order in which they lie. That is far cheaper than to follow and move them.

// mostMinors is how many may follow each other, so that old garbage is freed in the end.
const mostMinors = 16

// A generation is what the last collection left.
type generation struct {
	end uint64
	// changeable has a bit for each word below end, set for the header of each live object that may come to hold a
	// higher offset. It is empty unless the next collection is to be a minor one.
	changeable []uint64
	room       uint64 // that the last full collection allowed
	minors     int    // since then
}

// CollectDue is Collect for when one has fallen due. It may leave garbage, but none counts against the limit.
func (h *Heap) CollectDue(roots []*Ref, stack uint64) {
	if len(h.old.changeable) > 0 && h.Used()+stack <= h.Limit {
		h.collect(roots, stack, plan{minor: true, spares: true, mostRefs: math.MaxInt64, mostMoved: math.MaxUint64})
		if h.Used()+h.old.room/4 <= h.Load(ThresholdAt) {
			return
		}
	}
	h.collect(roots, stack, plan{spares: true, mostRefs: math.MaxInt64, mostMoved: math.MaxUint64})
}

// expectsMinor reports whether so little of the young objects has lived that the next collection should be a minor one.
func (c *collector) expectsMinor(live uint64) bool {
	h := c.h
	survivors := live - c.liveBelow(h.old.end)
	if !c.minor {
		return survivors < (h.Used()-h.old.end)/4
	}
	return h.old.minors < mostMinors && live+survivors+h.old.room/2 <= h.Load(ThresholdAt)
}

// markFromOld marks the young objects and blocks that old objects hold.
func (c *collector) markFromOld() {
	for i, changeable := range c.h.old.changeable {
		for ; changeable != 0; changeable &= changeable - 1 {
			bit := uint64(bits.TrailingZeros64(changeable))
			r := uint64(i)*cardBytes + 8*bit
			if c.markYoungParts(r) {
				c.cards[i].holders |= 1 << bit
			}
			if len(c.todo)+len(c.runs) > batchSize {
				c.drain()
			}
		}
	}
}

// markYoungParts reports whether an old object holds anything young.
func (c *collector) markYoungParts(r Ref) (found bool) {
	s := &c.h.shapes[Load(c.base, r)&TypeMask]
	switch s.kind {
	case bytecode.KindList, bytecode.KindBytes:
		data := Load(c.base, r+ListData)
		// A block that grows where it is may begin among the old, and end among the young.
		found = data+Load(c.base, r+ListCap)*s.elemSize() > c.young || !s.leaf && c.hasYoung(run{data, data + 8*Load(c.base, r+ListLen), 8})
		if found {
			c.markElements(r, s)
		}
	case bytecode.KindMap:
		found = Load(c.base, r+MapIndex) >= c.young
		c.h.entryRuns(r, s, func(entries run) { found = found || c.hasYoung(entries) })
		if found {
			c.markEntries(r, s)
		}
	default:
		for _, offset := range s.refs {
			found = found || Load(c.base, r+uint64(offset)) >= c.young
		}
		if found {
			c.todo = append(c.todo, r)
		}
	}
	return found
}

func (c *collector) hasYoung(r run) bool {
	base, young := c.base, c.young
	for at := r.at; at < r.end; at += r.stride {
		if Load(base, at) >= young {
			return true
		}
	}
	return false
}

// remember notes where a holder will lie, if it can change.
func (c *collector) remember(r Ref, kind bytecode.Kind) {
	if kind != bytecode.KindStr && kind != bytecode.KindTuple && kind != bytecode.KindFunc {
		to := c.liveBelow(r)
		c.h.old.changeable[to/cardBytes] |= 1 << (to / 8 % 64)
	}
}
