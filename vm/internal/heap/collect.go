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
	h      *Heap
	base   unsafe.Pointer
	cards  []card
	todo   []Ref  // marked objects whose references are not yet marked
	runs   []run  // likewise, stretches of lists and maps
	stable uint64 // nothing below this offset moves
	budget int64  // the references that may still be followed
}

// A card covers 64 words.
type card struct {
	live    uint64
	holders uint64 // the headers of live objects that hold an offset
	before  uint64 // live bytes in all earlier cards
}

const cardBytes = 64 * 8

type run struct{ at, end, stride uint64 }

var collectors = sync.Pool{New: func() any { return new(collector) }}

// Collect frees all that the globals and the roots do not reach. Stack is the
// number of bytes outside the heap that count towards its limit.
func (h *Heap) Collect(roots []*Ref, stack uint64) {
	h.collect(roots, stack, math.MaxInt64, math.MaxUint64)
}

// CollectBriefly is Collect, but does nothing if there can be little garbage, and gives up if it would take long.
func (h *Heap) CollectBriefly(roots []*Ref, stack uint64) {
	const mostRefs, mostMoved = 1 << 20, 32 << 20 // Each is some 10 ms.
	if h.Used()-h.survived > h.Used()/64 {
		h.collect(roots, stack, mostRefs, mostMoved)
	}
}

func (h *Heap) collect(roots []*Ref, stack uint64, mostRefs int64, mostMoved uint64) {
	c := collectors.Get().(*collector)
	defer c.release()
	c.h, c.base, c.budget = h, h.base, mostRefs
	if n := int(h.Used()/cardBytes) + 2; n > cap(c.cards) {
		c.cards = make([]card, n)
	} else {
		c.cards = c.cards[:n]
		clear(c.cards)
	}

	c.markWords(0, h.start)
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
	if (h.Steady || len(h.sharings()) > 0) && h.Used()+stack <= h.Limit {
		c.markWords(0, c.densePrefix())
	}

	live := c.count()
	if live-c.stable > mostMoved {
		return
	}
	if live < h.Used() {
		h.eachStatic(c.update)
		for _, r := range roots {
			*r = c.forward(*r)
		}
		c.updateHolders()
		c.slide()
		h.Store(TopAt, live)
		h.endSharingFrom(c.stable)
	}
	h.survived = live
	h.Pace(stack)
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

func (c *collector) drain() {
	for {
		for n := len(c.todo); n > 0 && c.budget >= 0; n = len(c.todo) {
			c.budget--
			r := c.todo[n-1]
			c.todo = c.todo[:n-1]
			for _, offset := range c.h.shapeOf(Load(c.base, r)).refs {
				if child := Load(c.base, r+uint64(offset)); child != 0 {
					c.mark(child)
				}
			}
		}
		n := len(c.runs)
		if n == 0 || c.budget < 0 {
			return
		}
		// A piece at a time, so that todo stays short under a huge list.
		piece := c.runs[n-1]
		if cut := piece.at + 256*piece.stride; cut < piece.end {
			c.runs[n-1].at, piece.end = cut, cut
		} else {
			c.runs = c.runs[:n-1]
		}
		c.budget -= int64((piece.end - piece.at) / 8)
		c.markRun(piece)
	}
}

// markRun looks up a shape only when the header changes. A long list of records
// of numbers is then marked without a call.
func (c *collector) markRun(piece run) {
	flat, words := ^uint64(0), uint64(0)
	for at := piece.at; at < piece.end; at += piece.stride {
		r := Load(c.base, at)
		header, bit := Load(c.base, r), r/8%64
		if header == flat && bit+words < 64 {
			c.cards[r/cardBytes].live |= (1<<(words%64) - 1) << bit
			continue
		}
		c.mark(r)
		if s := c.h.shapeOf(header); s.leaf && (s.kind == bytecode.KindRecord || s.kind == bytecode.KindTuple) {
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

func (c *collector) updateHolders() {
	for i := range c.cards {
		for holders := c.cards[i].holders; holders != 0; holders &= holders - 1 {
			r := uint64(i)*cardBytes + 8*uint64(bits.TrailingZeros64(holders))
			switch s := c.h.shapeOf(Load(c.base, r)); s.kind {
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
	for i := c.stable / cardBytes; i < uint64(len(c.cards)); i++ {
		from, to, live := i*cardBytes, c.cards[i].before, c.cards[i].live
		if live == ^uint64(0) {
			for c.cards[i+1].live == live { // the last card is empty
				i++
			}
			c.h.move(to, from, (i+1)*cardBytes-from)
			continue
		}
		for ; live != 0; live &= live - 1 {
			Store(c.base, to, Load(c.base, from+8*uint64(bits.TrailingZeros64(live))))
			to += 8
		}
	}
}
