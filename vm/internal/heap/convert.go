package heap

import (
	"math"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
)

// A Mapping says what the types and functions of one program are in another.
type Mapping interface {
	// Type returns the counterpart of a type. For a record, it also says where each new field comes from.
	Type(old bytecode.TypeID) (bytecode.TypeID, []Origin, error)
	// Closure returns the counterpart of a function, and where each of its captures comes from.
	Closure(old int) (int, []Origin, error)
}

// An Origin is the old field or capture at Index or, if that is negative, the result of the new function Default.
type Origin struct {
	Index, Default int
	// Shared says that one result serves all records, since nothing can change it.
	Shared bool
}

// Unmappable is the value of the panic with which a Converter gives up.
type Unmappable struct{ Err error }

// A Converter copies values into the heap of another program, with the same sharing and cycles.
// It marks the old heap, which is of no use afterwards. No object of the new one may move meanwhile.
type Converter struct {
	from, to *Heap
	mapping  Mapping
	call     func(fn int) uint64
	met      visits // each note is the object's copy
	filled   uint64 // how many of those have their content
	types    []*counterpart
	closures []*counterpart
	shared   map[int]uint64 // by default function
}

type counterpart struct {
	header  uint64
	origins []Origin // nil if the fields correspond in order
}

// NewConverter returns one that calls a function of the new program for each default.
func NewConverter(from, to *Heap, mapping Mapping, call func(fn int) uint64) *Converter {
	return &Converter{
		from: from, to: to, mapping: mapping, call: call, met: visits{h: from}, shared: map[int]uint64{},
		types: make([]*counterpart, len(from.shapes)), closures: make([]*counterpart, len(from.closures)),
	}
}

// Value copies a value, and all that it reaches. The new type is the old one's counterpart, or
// one that it converts to implicitly. Either may be a cell that holds such a value.
func (c *Converter) Value(word uint64, from, to bytecode.TypeID) uint64 {
	word = c.begin(word, from, to)
	var cursors []Ref
	for ; c.filled < c.met.count; c.filled++ {
		next := c.met.at(c.filled)
		c.fill(next)
		if c.from.shapeOf(next.header).kind == bytecode.KindCursor {
			cursors = append(cursors, next.object)
		}
	}
	// Only now are their maps whole.
	for _, cursor := range cursors {
		c.to.placeCursor(c.from.Aux(cursor), c.from.portablePos(cursor))
	}
	return word
}

// Copies yields the objects that have been copied so far.
func (c *Converter) Copies(yield func(Ref) bool) {
	for i := range c.met.count {
		if !yield(c.from.Aux(c.met.at(i).object)) {
			return
		}
	}
}

// begin returns a copy that may have yet to get its content.
func (c *Converter) begin(word uint64, from, to bytecode.TypeID) uint64 {
	was, is := &c.from.shapes[from], &c.to.shapes[to]
	switch {
	case was.kind == bytecode.KindCell && is.kind != bytecode.KindCell:
		return c.begin(c.from.Field(word, 0), was.fields[0], to)
	case was.kind != bytecode.KindCell && is.kind == bytecode.KindCell:
		return c.to.NewObject(Header(to, 0), c.begin(word, from, is.fields[0]))
	case from.IsRef():
		return c.object(word)
	case from == to:
		return word
	case from == bytecode.Int && c.to.Program.Types.Required(to) == bytecode.Float:
		return c.begin(math.Float64bits(float64(int64(word))), bytecode.Float, to)
	}
	return c.to.NewObject(Header(from, 0), word)
}

func (c *Converter) counterpartOf(header uint64) *counterpart {
	isClosure := c.from.shapes[header&TypeMask].kind == bytecode.KindFunc
	known := &c.types[header&TypeMask]
	if isClosure {
		known = &c.closures[header>>AuxShift]
	}
	if *known != nil {
		return *known
	}
	var t bytecode.TypeID
	var fn int
	var origins []Origin
	var err error
	if isClosure {
		fn, origins, err = c.mapping.Closure(int(header >> AuxShift))
	} else {
		t, origins, err = c.mapping.Type(bytecode.TypeID(header & TypeMask))
	}
	if err != nil {
		panic(Unmappable{err})
	}
	if isClosure {
		t = c.to.Program.Funcs[fn].Type
	}
	*known = &counterpart{Header(t, uint64(fn)), origins}
	return *known
}

func (c *Converter) object(r Ref) Ref {
	if r == 0 {
		return 0
	}
	from, to := c.from, c.to
	header := from.Load(r)
	if header&seenBit != 0 {
		return header >> AuxShift
	}
	var twin Ref
	next := c.counterpartOf(header).header
	t := bytecode.TypeID(next & TypeMask)
	switch from.shapeOf(header).kind {
	case bytecode.KindStr:
		twin = to.NewStr(from.Str(r))
	case bytecode.KindList, bytecode.KindBytes:
		twin = to.NewList(t, from.Len(r))
	case bytecode.KindMap:
		twin = to.NewMap(t)
	default:
		twin = to.alloc(to.shapeOf(next).size)
		to.Store(twin, next)
	}
	c.met.add(r, header, twin)
	return twin
}

func (c *Converter) fill(v visit) {
	from, to := c.from, c.to
	r, twin, next := v.object, from.Aux(v.object), c.counterpartOf(v.header)
	was, is := from.shapeOf(v.header), to.shapeOf(next.header)
	switch was.kind {
	case bytecode.KindStr:
	case bytecode.KindList, bytecode.KindBytes:
		data, n := from.Load(r+ListData), from.Len(r)
		if was.leaf {
			copy(to.bytes(twin+ListSize, n*is.elemSize()), from.bytes(data, n*was.elemSize()))
			return
		}
		for i := range n {
			to.Store(twin+ListSize+8*i, c.object(from.Load(data+8*i)))
		}
	case bytecode.KindMap:
		if from.Len(r) > 0 {
			to.rebuild(twin, from.Len(r))
		}
		for entry := range from.Entries(r) {
			key := c.key(from.Load(entry+EntryKey), was.fields[0], is.fields[0])
			to.Put(twin, key, c.begin(from.Load(entry+EntryValue), was.fields[1], is.fields[1]))
		}
	default:
		for i, t := range is.fields {
			origin := Origin{Index: i}
			if next.origins != nil {
				origin = next.origins[i]
			}
			to.Store(twin+FieldAt(i), c.field(r, was, origin, t))
		}
	}
}

// key returns a copy that is whole at once, since it must be hashed.
func (c *Converter) key(word uint64, from, to bytecode.TypeID) uint64 {
	twin := c.begin(word, from, to)
	if was := &c.from.shapes[from]; was.kind == bytecode.KindTuple {
		for i, t := range c.to.shapes[to].fields {
			c.to.Store(twin+FieldAt(i), c.key(c.from.Field(word, i), was.fields[i], t))
		}
	}
	return twin
}

func (c *Converter) field(r Ref, was *shape, origin Origin, t bytecode.TypeID) uint64 {
	if origin.Index >= 0 {
		return c.begin(c.from.Field(r, origin.Index), was.fields[origin.Index], t)
	}
	word, known := c.shared[origin.Default]
	if !known {
		word = c.call(origin.Default)
	}
	if !known && origin.Shared {
		c.shared[origin.Default] = word
	}
	return word
}
