package heap

import (
	"math"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// A collector marks every live word in a bitmap, and then slides the live
// words down. A word's new place is the count of live words before it, so
// pointers into the middle of blocks need nothing special, objects keep their
// order, and whatever lies below the first garbage does not move.
type collector struct {
	plan
	h       *Heap
	base    unsafe.Pointer
	cards   []card
	todo    []Ref // marked objects whose references are not yet marked
	runs    []run // likewise, stretches of lists and maps
	batch   [batchSize]Ref
	touched uint64 // only keeps the loads of markBatch from being optimised away
	young   uint64 // all below this offset is taken to be live
	stable  uint64 // nothing below this offset moves
	budget  int64  // the references that may still be followed
}

// A plan says how thorough a collection is.
type plan struct {
	minor  bool
	spares bool // it leaves a little garbage where it is, rather than move all that lies above
	// It gives up rather than follow more references, or move more bytes.
	mostRefs  int64
	mostMoved uint64
}

// A card covers 64 words.
type card struct {
	live    uint64
	holders uint64 // the headers of live objects that hold an offset
	before  uint64 // live bytes in all earlier cards
}

const (
	cardBytes = 64 * 8
	batchSize = 128
)

type run struct{ at, end, stride uint64 }

var collectors = sync.Pool{New: func() any { return new(collector) }}

// Collect frees all that the globals and the roots do not reach. Stack is the
// number of bytes outside the heap that count towards its limit.
func (h *Heap) Collect(roots []*Ref, stack uint64) {
	h.collect(roots, stack, plan{mostRefs: math.MaxInt64, mostMoved: math.MaxUint64})
}

// CollectBriefly is Collect, but does nothing if there can be little garbage, and gives up if it would take long.
func (h *Heap) CollectBriefly(roots []*Ref, stack uint64) {
	const mostRefs, mostMoved = 1 << 20, 32 << 20 // Each is some 10 ms.
	if h.Used()-h.survived > h.Used()/64 {
		h.collect(roots, stack, plan{mostRefs: mostRefs, mostMoved: mostMoved})
	}
}

func (h *Heap) collect(roots []*Ref, stack uint64, p plan) {
	c := collectors.Get().(*collector)
	defer c.release()
	c.plan, c.h, c.base, c.budget, c.young = p, h, h.base, p.mostRefs, h.start
	if p.minor {
		c.young = h.old.end
	}
	if n := int(h.Used()/cardBytes) + 2; n > cap(c.cards) {
		c.cards = make([]card, n)
	} else {
		c.cards = c.cards[:n]
		clear(c.cards)
	}

	c.markWords(0, c.young)
	if p.minor {
		c.markFromOld()
	}
	h.eachStatic(func(at uint64) { c.mark(h.Load(at)) })
	for _, r := range roots {
		c.mark(*r)
	}
	c.drain()
	if c.budget < 0 {
		return
	}
	c.markWords(0, h.pinned)
	// What is spared counts as live, so it must not be what takes the heap over its limit.
	if (h.Steady || len(h.sharings()) > 0 || p.spares) && h.Used()+stack <= h.Limit {
		c.markWords(0, c.densePrefix())
	}

	live := c.count()
	if live-c.stable > p.mostMoved {
		return
	}
	if !p.minor {
		h.old.minors = 0
	}
	remembers := p.spares && live < h.Used() && c.expectsMinor(live)
	switch words := int(live/cardBytes) + 1; {
	case !remembers:
		h.old.changeable = nil
	case p.minor: // The old objects stay where they are.
		h.old.changeable = append(h.old.changeable, make([]uint64, words-len(h.old.changeable))...)
	default:
		h.old.changeable = make([]uint64, words)
	}
	if live < h.Used() {
		h.eachStatic(c.update)
		for _, r := range roots {
			*r = c.forward(*r)
		}
		c.updateHolders(remembers)
		c.slide()
		h.Store(TopAt, live)
		h.endSharingFrom(c.stable)
	}
	h.old.end = live
	if p.minor {
		h.old.minors++
		return
	}
	h.survived = live
	h.Pace(stack)
	h.old.room = h.Load(ThresholdAt) - live
}

func (c *collector) release() {
	c.h, c.base, c.todo, c.runs = nil, nil, c.todo[:0], c.runs[:0]
	collectors.Put(c)
}

// densePrefix returns the end of the longest start of the heap that is nearly all live.
func (c *collector) densePrefix() (end uint64) {
	const livePerDead = 32
	live := uint64(0)
	for i := range c.cards {
		words := uint64(bits.OnesCount64(c.cards[i].live))
		live += 8 * words
		size := uint64(i+1) * cardBytes
		if words == 64 && (size-live)*livePerDead <= live {
			end = size
		}
	}
	return end
}

// eachStatic visits the references at fixed offsets.
func (h *Heap) eachStatic(visit func(at uint64)) {
	for g, global := range h.Program.Globals {
		if global.Type.IsRef() {
			visit(GlobalAt(g))
		}
	}
	for at := h.strsAt; at < h.start; at += 8 {
		visit(at)
	}
}

// markWords marks the words that the bytes from..to touch.
func (c *collector) markWords(from, to uint64) {
	if from == to {
		return
	}
	first, last := from/cardBytes, (to-1)/cardBytes
	head, tail := ^uint64(0)<<(from/8%64), ^uint64(0)>>(63-(to-1)/8%64)
	if first == last {
		c.cards[first].live |= head & tail
		return
	}
	c.cards[first].live |= head
	for i := first + 1; i < last; i++ {
		c.cards[i].live = ^uint64(0)
	}
	c.cards[last].live |= tail
}

// mark marks an object. Nil is already marked, with the fixed words.
func (c *collector) mark(r Ref) {
	card, bit := &c.cards[r/cardBytes], r/8%64
	if card.live>>bit&1 != 0 {
		return
	}
	header := Load(c.base, r)
	s := c.h.shapeOf(header)
	size := s.size
	switch s.kind {
	case bytecode.KindStr:
		data := Load(c.base, r+StrData)
		end := data + header>>AuxShift
		if header&RoomyBit != 0 {
			size, end = size+8, end+Load(c.base, r+StrSpare)
		}
		c.markWords(data, end)
	case bytecode.KindList, bytecode.KindBytes:
		c.markElements(r, s)
	case bytecode.KindMap:
		c.markEntries(r, s)
	default:
		if s.leaf {
			c.markObject(card, r, size)
			return
		}
		c.todo = append(c.todo, r)
	}
	card.holders |= 1 << bit
	c.markObject(card, r, size)
}

func (c *collector) markObject(card *card, r Ref, size uint64) {
	if bit, words := r/8%64, size/8; bit+words < 64 {
		card.live |= (1<<(words%64) - 1) << bit
	} else {
		c.markWords(r, r+size)
	}
}

func (c *collector) markElements(list Ref, s *shape) {
	n, data, capacity := Load(c.base, list+ListLen), Load(c.base, list+ListData), Load(c.base, list+ListCap)
	front := c.h.Aux(list)
	if front+capacity > 4*n+1024 || capacity == 0 { // it has shrunk for good, it seems
		front, capacity = 0, min(capacity, 2*n+512)
		Store(c.base, list, Header(c.h.TypeOf(list), 0))
		Store(c.base, list+ListCap, capacity)
	}
	c.markWords(data-front*s.elemSize(), data+capacity*s.elemSize())
	if !s.leaf && n > 0 {
		c.runs = append(c.runs, run{data, data + 8*n, 8})
	}
}

func (c *collector) markEntries(m Ref, s *shape) {
	index := Load(c.base, m+MapIndex)
	c.markWords(index, index+Load(c.base, m+MapCap)*bytesPerEntry)
	c.h.entryRuns(m, s, func(r run) { c.runs = append(c.runs, r) })
}

// entryRuns gives the keys and values of a map that are references. Those of a
// removed entry are nil.
func (h *Heap) entryRuns(m Ref, s *shape, visit func(run)) {
	from, to := h.entryRange(m)
	for i, t := range s.fields {
		if offset := EntryKey + 8*uint64(i); t.IsRef() && from < to {
			visit(run{from + offset, to + offset, EntrySize})
		}
	}
}

// drain follows references until there are no more, or the budget is spent.
func (c *collector) drain() {
	for c.budget >= 0 {
		var n int
		switch {
		case len(c.todo) > 0:
			n = c.gatherFields()
		case len(c.runs) > 0: // Only now, so that todo stays short under a huge list.
			n = c.gatherRuns()
		default:
			return
		}
		c.budget -= int64(n) + 1
		c.markBatch(c.batch[:n])
	}
}

// gatherFields fills the batch from some objects of todo, and returns its length.
func (c *collector) gatherFields() (n int) {
	// With more, a tree would be walked far out of the order in which it lies.
	const mostObjects = 16
	rest := max(0, len(c.todo)-mostObjects)
	var objects [mostObjects]Ref
	count := copy(objects[:], c.todo[rest:])
	c.todo = c.todo[:rest]
	for _, r := range objects[:count] {
		for _, offset := range c.h.shapeOf(Load(c.base, r)).refs {
			child := Load(c.base, r+uint64(offset))
			switch {
			case child < c.young:
			case n == batchSize:
				c.mark(child)
			default:
				c.batch[n] = child
				n++
			}
		}
	}
	return n
}

// gatherRuns fills the batch from the last runs, and returns its length.
func (c *collector) gatherRuns() (n int) {
	young := c.young
	for n < batchSize && len(c.runs) > 0 {
		last := &c.runs[len(c.runs)-1]
		at := last.at
		for ; at < last.end && n < batchSize; at += last.stride {
			child := Load(c.base, at)
			c.batch[n] = child
			if child >= young {
				n++
			}
		}
		last.at = at
		if at >= last.end {
			c.runs = c.runs[:len(c.runs)-1]
		}
	}
	return n
}

// markBatch first reads every header, in a loop so short that the CPU waits for many cache misses at once.
// It looks up a shape only when the header changes, so records of numbers are marked without a call.
func (c *collector) markBatch(batch []Ref) {
	base, cards, touched := c.base, c.cards, uint64(0)
	for _, r := range batch {
		touched += Load(base, r) + cards[r/cardBytes].live
	}
	c.touched = touched
	flat, words := ^uint64(0), uint64(0)
	for _, r := range batch {
		header, card, bit := Load(base, r), &cards[r/cardBytes], r/8%64
		if header == flat && bit+words < 64 {
			card.live |= (1<<(words%64) - 1) << bit
			continue
		}
		// Most strs are short, and have their text straight behind them.
		if header&(TypeMask|RoomyBit) == uint64(bytecode.Str) && Load(base, r+StrData) == r+StrSize {
			if all := (StrSize + header>>AuxShift + 7) / 8; bit+all < 64 {
				card.live |= (1<<(all%64) - 1) << bit
				card.holders |= 1 << bit
				continue
			}
		}
		if card.live>>bit&1 != 0 {
			continue
		}
		c.mark(r)
		if s := &c.h.shapes[header&TypeMask]; s.leaf && (s.kind == bytecode.KindRecord || s.kind == bytecode.KindTuple) {
			flat, words = header, s.size/8
		}
	}
}

// count fills in before and stable, and returns the live bytes.
func (c *collector) count() uint64 {
	total := uint64(0)
	for i := range c.cards {
		card := &c.cards[i]
		if card.before = total; total == uint64(i)*cardBytes {
			c.stable = total + 8*uint64(bits.TrailingZeros64(^card.live))
		}
		total += 8 * uint64(bits.OnesCount64(card.live))
	}
	return total
}

// liveBelow returns the live bytes below a word.
func (c *collector) liveBelow(at uint64) uint64 {
	card := &c.cards[at/cardBytes]
	return card.before + 8*uint64(bits.OnesCount64(card.live&(1<<(at/8%64)-1)))
}

func (c *collector) forward(at uint64) uint64 {
	card := &c.cards[at/cardBytes]
	if bit := at / 8 % 64; card.live>>bit&1 != 0 {
		return card.before + 8*uint64(bits.OnesCount64(card.live&(1<<bit-1))) + at%8
	}
	return 0 // the block of something empty
}

func (c *collector) update(at uint64) {
	if old := Load(c.base, at); old >= c.stable {
		Store(c.base, at, c.forward(old))
	}
}

func (c *collector) updateRun(r run) {
	for at := r.at; at < r.end; at += r.stride {
		if old := Load(c.base, at); old >= c.stable {
			Store(c.base, at, c.forward(old))
		}
	}
}

func (c *collector) updateHolders(remembers bool) {
	for i := range c.cards {
		for holders := c.cards[i].holders; holders != 0; holders &= holders - 1 {
			r := uint64(i)*cardBytes + 8*uint64(bits.TrailingZeros64(holders))
			s := c.h.shapeOf(Load(c.base, r))
			if remembers {
				c.remember(r, s.kind)
			}
			switch s.kind {
			case bytecode.KindStr:
				c.update(r + StrData)
			case bytecode.KindList, bytecode.KindBytes:
				if data := Load(c.base, r+ListData); !s.leaf {
					c.updateRun(run{data, data + 8*Load(c.base, r+ListLen), 8})
				}
				c.update(r + ListData)
			case bytecode.KindMap:
				c.h.entryRuns(r, s, c.updateRun)
				c.update(r + MapIndex)
				c.update(r + MapEntries)
			default:
				for _, offset := range s.refs {
					c.update(r + uint64(offset))
				}
			}
		}
	}
}

func (c *collector) slide() {
	base := c.base
	for i := c.stable / cardBytes; i < uint64(len(c.cards)); i++ {
		from, to, live := i*cardBytes, c.cards[i].before, c.cards[i].live
		if live == ^uint64(0) {
			for c.cards[i+1].live == live { // the last card is empty
				i++
			}
			c.h.move(to, from, (i+1)*cardBytes-from)
			continue
		}
		if bits.OnesCount64(live) > 24 { // It is quicker to copy every word, and to let the next overwrite a dead one.
			for ; live != 0; live >>= 1 {
				Store(base, to, Load(base, from))
				from, to = from+8, to+8*(live&1)
			}
		}
		for ; live != 0; live &= live - 1 {
			Store(base, to, Load(base, from+8*uint64(bits.TrailingZeros64(live))))
			to += 8
		}
	}
}
