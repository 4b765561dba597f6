package heap

import "slices"

// visits lists the objects that a walk has met, in order. It keeps a note
// about each in the object's own header, so that a walk costs what it meets
// and not what the heap holds. Call restore before anything else reads them.
type visits struct {
	h *Heap
	// Most headers hold only a type, which the note leaves in place. So an entry is
	// just the object or, with its lowest bit set, an index into whole.
	chunks [][]uint64
	whole  []visit
	count  uint64
}

type visit struct {
	object Ref
	header uint64
}

// Chunks spare a long list the copying that growth would need.
const visitsPerChunk = 1 << 14

func (v *visits) add(r Ref, header, note uint64) {
	last := int(v.count / visitsPerChunk)
	if last == len(v.chunks) {
		v.chunks = append(v.chunks, make([]uint64, 0, min(8+v.count, visitsPerChunk)))
	}
	entry := r
	if header&^TypeMask != 0 {
		entry = uint64(len(v.whole))<<1 | 1
		if n := len(v.whole); n == cap(v.whole) { // append alone grows a long slice by too little
			v.whole = slices.Grow(v.whole, max(n, 4))
		}
		v.whole = append(v.whole, visit{r, header})
	}
	v.chunks[last] = append(v.chunks[last], entry)
	v.count++
	v.h.Store(r, header&TypeMask|seenBit|note<<AuxShift)
}

func (v *visits) at(i uint64) visit { return v.unpack(v.chunks[i/visitsPerChunk][i%visitsPerChunk]) }

func (v *visits) unpack(entry uint64) visit {
	if entry&1 != 0 {
		return v.whole[entry>>1]
	}
	return visit{entry, v.h.Load(entry) & TypeMask}
}

func (v *visits) restore() {
	for _, chunk := range v.chunks {
		for _, entry := range chunk {
			met := v.unpack(entry)
			v.h.Store(met.object, met.header)
		}
	}
}

func (v *visits) liftMarks() (replace func()) {
	marked := make([]visit, v.count)
	for i := range marked {
		object := v.at(uint64(i)).object
		marked[i] = visit{object, v.h.Load(object)}
	}
	v.restore()
	return func() {
		for _, m := range marked {
			v.h.Store(m.object, m.header)
		}
	}
}
