package wire

import (
	"encoding/binary"
	"math"
)

type integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// A coder walks the fields of a section, either writing or reading them. Each
// layout is thus spelled once, and the two directions cannot drift apart.
type coder struct {
	data    []byte // What has been written, or what is left to read.
	reading bool
	failed  bool
	format  int // Of what is read, or 0 for the present one.
}

// has reports whether the fields that came with a format are there.
func (c *coder) has(format int) bool { return c.format == 0 || c.format >= format }

func (c *coder) fail() { c.failed, c.data = true, nil }

// finish reports whether the whole of a section was read, and was well formed.
func (c *coder) finish(what string) error {
	if c.failed || len(c.data) > 0 {
		return damaged(what, "is malformed")
	}
	return nil
}

func unsigned[T integer](c *coder, field *T) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*field))
		return
	}
	value, size := binary.Uvarint(c.data)
	// An int is held to 31 bits, so that every CPU accepts the same files.
	_, isInt := any(*field).(int)
	if size <= 0 || T(value) < 0 || uint64(T(value)) != value || isInt && value > math.MaxInt32 {
		c.fail()
		return
	}
	*field, c.data = T(value), c.data[size:]
}

func (c *coder) signed(field *int64) {
	zigzag := uint64(*field<<1) ^ uint64(*field>>63)
	if unsigned(c, &zigzag); c.reading {
		*field = int64(zigzag>>1) ^ -int64(zigzag&1)
	}
}

func (c *coder) flag(field *bool) {
	var bit uint8
	if *field {
		bit = 1
	}
	if unsigned(c, &bit); bit > 1 {
		c.fail()
	} else if c.reading {
		*field = bit == 1
	}
}

func (c *coder) fixed(field []byte) {
	switch {
	case !c.reading:
		c.data = append(c.data, field...)
	case len(c.data) < len(field):
		c.fail()
	default:
		c.data = c.data[copy(field, c.data):]
	}
}

// length codes a count of things that each take at least a byte, which keeps
// a small file from asking for much memory.
func (c *coder) length(n int) int {
	if unsigned(c, &n); c.reading && n > len(c.data) {
		c.fail()
		return 0
	}
	return n
}

func (c *coder) text(field *string) {
	if n := c.length(len(*field)); c.reading {
		*field, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *field...)
	}
}

func list[T any](c *coder, field *[]T, each func(*coder, *T)) {
	n := c.length(len(*field))
	if c.reading && n > 0 {
		*field = make([]T, 0, min(n, 1024))
	}
	for i := 0; i < n && !c.failed; i++ {
		if c.reading {
			*field = append(*field, *new(T))
		}
		each(c, &(*field)[i])
	}
}
