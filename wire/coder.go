package wire

// A Coder writes or reads fields as the file formats do, for the messages that
// hosts exchange. The same calls serve both directions.
type Coder coder

// NewWriter returns a Coder that appends to out.
func NewWriter(out []byte) *Coder { return &Coder{data: out} }

// NewReader returns a Coder that reads data. The bytes that it gives point into data.
func NewReader(data []byte) *Coder { return &Coder{data: data, reading: true} }

// InFormat has a reader take its data to be of an earlier format, and returns it.
func (c *Coder) InFormat(format int) *Coder {
	c.format = format
	return c
}

// Has reports whether the data has the fields that came with a format.
func (c *Coder) Has(format int) bool { return (*coder)(c).has(format) }

// Data returns what has been written, or what is left to read.
func (c *Coder) Data() []byte { return c.data }

// Failed reports whether something malformed was read.
func (c *Coder) Failed() bool { return c.failed }

// Uint codes a number.
func (c *Coder) Uint(field *uint64) { unsigned((*coder)(c), field) }

// Int codes a number that may be negative.
func (c *Coder) Int(field *int64) { (*coder)(c).signed(field) }

// Sum codes a checksum.
func (c *Coder) Sum(field *uint32) { unsigned((*coder)(c), field) }

// Flag codes a bool.
func (c *Coder) Flag(field *bool) { (*coder)(c).flag(field) }

// Text codes a string.
func (c *Coder) Text(field *string) { (*coder)(c).text(field) }

// Texts codes a list of strings.
func (c *Coder) Texts(field *[]string) { list((*coder)(c), field, (*coder).text) }

// Bytes codes a run of bytes.
func (c *Coder) Bytes(field *[]byte) { (*coder)(c).bytes(field) }

// Checkpoint codes one with its state, or nil.
func (c *Coder) Checkpoint(field **Checkpoint) {
	optional((*coder)(c), field, func(c *coder, saved *Checkpoint) {
		c.checkpoint(saved)
		c.state(saved)
	})
}

func (c *coder) state(saved *Checkpoint) {
	c.flag(&saved.Raw)
	c.bytes(&saved.State)
	if c.has(2) {
		list(c, (*[]*Block)(&saved.Heap), (*coder).block)
	}
}

// Block codes one that is not nil.
func (c *Coder) Block(field **Block) { (*coder)(c).block(field) }

// Since codes one, or nil.
func (c *Coder) Since(field **Since) { optional((*coder)(c), field, (*coder).since) }

// Failure codes one, or nil.
func (c *Coder) Failure(field **Failure) { optional((*coder)(c), field, (*coder).failure) }

// Ledger codes one with its tasks' states, which may be empty.
func (c *Coder) Ledger(l *Ledger) {
	section := coder{format: c.format}
	if !c.reading {
		section.ledger(l)
	}
	if c.Bytes(&section.data); c.reading {
		section.reading = true
		section.ledger(l)
		c.failed = c.failed || section.failed
	}
	for i := range l.Live {
		(*coder)(c).state(&l.Live[i].Saved)
	}
}

// List codes a list, with each coding one element.
func List[T any](c *Coder, field *[]T, each func(*Coder, *T)) {
	list((*coder)(c), field, func(c *coder, element *T) { each((*Coder)(c), element) })
}

func (c *coder) bytes(field *[]byte) {
	if n := c.length(len(*field)); !c.reading {
		c.reserve(n)
		c.data = append(c.data, *field...)
	} else if n > 0 {
		*field, c.data = c.data[:n:n], c.data[n:]
	}
}

// reserve makes room for n more bytes, and the small fields that follow. Append would
// grow by a quarter at a time, and so copy a long list of letters five times.
func (c *coder) reserve(n int) {
	const fields = 128
	if n > fields && n > cap(c.data)-len(c.data) {
		c.data = append(make([]byte, 0, 2*len(c.data)+n+fields), c.data...)
	}
}

func optional[T any](c *coder, field **T, code func(*coder, *T)) {
	present := *field != nil
	if c.flag(&present); !present {
		return
	}
	if c.reading {
		*field = new(T)
	}
	code(c, *field)
}
