package heap

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// A Digest hashes values so that two heaps agree whenever no program could
// tell them apart. It numbers each mutable object when it first meets it, and
// each distinct content of the immutable ones, so that sharing among those
// does not show. The heap must not be used until Sum.
type Digest struct {
	hash     hash.Hash
	buf      []byte
	met      visits // each note is the object's number
	numbers  uint64
	contents map[[sha256.Size]byte]uint64
	queue    []visit // mutable objects whose content is yet to be hashed
	open     []openValue
	scratch  []byte
	Sizes    map[bytecode.TypeID]*Size // what it has met, by type
}

// Size counts the objects of one type, and their bytes.
type Size struct{ Objects, Bytes uint64 }

// An openValue is an immutable object whose parts are being numbered.
type openValue struct {
	visit
	next int // of its shape's refs
}

// NewDigest returns an empty digest.
func (h *Heap) NewDigest() *Digest {
	h.liftMarks()
	return &Digest{
		hash: sha256.New(), met: visits{h: h},
		contents: map[[sha256.Size]byte]uint64{}, Sizes: map[bytecode.TypeID]*Size{},
	}
}

// Uint adds a count or an index.
func (d *Digest) Uint(n uint64) { d.buf = binary.AppendUvarint(d.buf, n) }

// Value adds a value.
func (d *Digest) Value(t bytecode.TypeID, word uint64) {
	if t.IsRef() {
		d.number(word)
	}
	if d.buf = d.appendPart(d.buf, t, word); len(d.buf) > 4096 {
		d.flush()
	}
}

func (d *Digest) flush() {
	d.hash.Write(d.buf)
	d.buf = d.buf[:0]
}

// appendPart appends a scalar, or the number of an object that has one.
func (d *Digest) appendPart(out []byte, t bytecode.TypeID, word uint64) []byte {
	if !t.IsRef() {
		return appendScalar(out, t, word)
	}
	return binary.AppendUvarint(out, d.met.h.Aux(word)) // the word at nil is 0
}

func (d *Digest) number(r Ref) {
	h := d.met.h
	for d.meet(r); len(d.open) > 0; {
		top := &d.open[len(d.open)-1]
		if refs := h.shapeOf(top.header).refs; top.next < len(refs) {
			top.next++
			d.meet(h.Load(top.object + uint64(refs[top.next-1])))
			continue
		}
		h.Store(top.object, top.header&TypeMask|seenBit|d.numberContent(top.visit)<<AuxShift)
		d.open = d.open[:len(d.open)-1]
	}
}

func (d *Digest) meet(r Ref) {
	h := d.met.h
	header := h.Load(r)
	if r == 0 || header&seenBit != 0 {
		return
	}
	s := h.shapeOf(header)
	d.measure(r, s)
	if s.byContent() {
		d.met.add(r, header, 0)
		d.open = append(d.open, openValue{visit: visit{r, header}})
		return
	}
	d.numbers++
	d.met.add(r, header, d.numbers)
	d.queue = append(d.queue, visit{r, header})
}

func (d *Digest) measure(r Ref, s *shape) {
	h := d.met.h
	size := d.Sizes[h.TypeOf(r)]
	if size == nil {
		size = new(Size)
		d.Sizes[h.TypeOf(r)] = size
	}
	size.Objects++
	size.Bytes += s.size
	switch s.kind {
	case bytecode.KindStr:
		size.Bytes += h.Aux(r)
	case bytecode.KindList, bytecode.KindBytes:
		size.Bytes += h.Len(r) * s.elemSize()
	case bytecode.KindMap:
		size.Bytes += h.Len(r) * bytesPerEntry
	}
}

// numberContent returns the number of an immutable object whose parts have
// theirs, and hashes its content if that is new.
func (d *Digest) numberContent(v visit) uint64 {
	h := d.met.h
	s := h.shapeOf(v.header)
	content := binary.AppendUvarint(d.scratch[:0], v.header&^RoomyBit)
	if s.kind == bytecode.KindStr {
		content = append(content, h.bytes(h.Load(v.object+StrData), v.header>>AuxShift)...)
	}
	for i, t := range s.fields {
		content = d.appendPart(content, t, h.Field(v.object, i))
	}
	d.scratch = content
	sum := sha256.Sum256(content)
	if d.contents[sum] == 0 {
		d.numbers++
		d.contents[sum] = d.numbers
		d.buf = append(d.buf, sum[:]...)
	}
	return d.contents[sum]
}

// Sum hashes the objects that are still owed, and returns the digest.
func (d *Digest) Sum() (sum [sha256.Size]byte) {
	for len(d.queue) > 0 {
		next := d.queue[0]
		d.queue = d.queue[1:]
		d.body(next)
	}
	d.met.restore()
	d.flush()
	d.hash.Sum(sum[:0])
	return sum
}

func (d *Digest) body(v visit) {
	h, r := d.met.h, v.object
	s := h.shapeOf(v.header)
	if d.Uint(v.header & TypeMask); s.kind == bytecode.KindFunc {
		d.Uint(v.header >> AuxShift)
	}
	switch s.kind {
	case bytecode.KindBytes:
		d.Uint(h.Len(r))
		d.flush()
		d.hash.Write(h.Bytes(r))
	case bytecode.KindList:
		d.Uint(h.Len(r))
		for i := range h.Len(r) {
			d.Value(s.fields[0], h.Elem(r, i))
		}
	case bytecode.KindMap:
		d.Uint(h.Len(r))
		for entry := range h.Entries(r) {
			d.Value(s.fields[0], h.Load(entry+EntryKey))
			d.Value(s.fields[1], h.Load(entry+EntryValue))
		}
	default:
		for i, t := range s.fields {
			d.Value(t, h.Field(r, i))
		}
		if s.kind == bytecode.KindCursor {
			d.Uint(h.portablePos(r))
		}
	}
}
