// Package relay carries a task's output to its home. Standard output and
// standard error form one numbered sequence of bytes, so they keep their order,
// and what a restarted task prints again is recognised and dropped.
package relay

import (
	"errors"
	"fmt"
	"hash/crc32"
)

// A Chunk is a run of bytes for one stream.
type Chunk struct {
	Offset uint64 `json:"offset"` // How much the task had written before, to both streams.
	Stderr bool   `json:"stderr,omitempty"`
	Data   []byte `json:"-"`
}

// End returns the offset of the byte after the chunk.
func (c Chunk) End() uint64 { return c.Offset + uint64(len(c.Data)) }

// ErrDiverged says that a restarted task did not repeat its earlier output.
var ErrDiverged = errors.New("its output differs from what it had already printed")

// A Mark is a place in the output, with a checksum of all that came before.
type Mark struct {
	Offset uint64
	sum    uint32
}

// A Receiver decides which output is new. The zero value is ready to use.
type Receiver struct {
	printed Mark // What has been let through.
	task    Mark // Where the running copy is; behind printed after Rewind.
}

// Mark returns the place that the task has reached, to keep with its state.
func (r *Receiver) Mark() Mark { return r.task }

// Rewind says that the task starts again from the state kept with mark.
func (r *Receiver) Rewind(mark Mark) { r.task = mark }

// Behind reports whether the task has yet to repeat some printed output.
func (r *Receiver) Behind() bool { return r.task.Offset < r.printed.Offset }

// Accept returns the part of a chunk that has not been printed.
func (r *Receiver) Accept(c Chunk) ([]byte, error) {
	if c.Offset > r.task.Offset {
		return nil, fmt.Errorf("bytes %d to %d of its output are missing", r.task.Offset, c.Offset)
	}
	data := c.Data[min(r.task.Offset, c.End())-c.Offset:]
	if r.Behind() {
		repeated := min(r.printed.Offset-r.task.Offset, uint64(len(data)))
		r.task.advance(data[:repeated])
		if r.Behind() {
			return nil, nil
		}
		if r.task != r.printed {
			return nil, ErrDiverged
		}
		data = data[repeated:]
	}
	r.task.advance(data)
	r.printed = r.task
	return data, nil
}

func (m *Mark) advance(data []byte) {
	m.Offset += uint64(len(data))
	m.sum = crc32.Update(m.sum, crc32.IEEETable, data)
}
