package heap

// visits lists the objects that a walk has met, in order. It keeps a note
// about each in the object's own header, so that a walk costs what it meets
// and not what the heap holds. Call restore before anything else reads them.
type visits struct {
	h      *Heap
	chunks [][]visit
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
		v.chunks = append(v.chunks, make([]visit, 0, min(8+v.count, visitsPerChunk)))
	}
	v.chunks[last] = append(v.chunks[last], visit{r, header})
	v.count++
	v.h.Store(r, header&TypeMask|seenBit|note<<AuxShift)
}

func (v *visits) at(i uint64) visit { return v.chunks[i/visitsPerChunk][i%visitsPerChunk] }

func (v *visits) restore() {
	for _, chunk := range v.chunks {
		for _, met := range chunk {
			v.h.Store(met.object, met.header)
		}
	}
}
