package wire

// This file holds what a snapshot notes of the world outside the job, so that
// the two can be compared when the job goes on.

// A Stamp describes a file that a task had open.
type Stamp struct {
	Path string
	Size int64
	// Modified is in nanoseconds since 1970. It can only spare a comparison: a copy has another.
	Modified int64
	// Sum is the CRC-32C of the first Summed bytes, and Samples that of blocks spread over the rest.
	Summed       int64
	Sum, Samples uint32
}

// Input says how far a job has read its standard input.
type Input struct {
	Lines uint64
	Sum   uint32 // The CRC-32C of those lines, each with a line feed.
	// Last has the latest line of each task, which may have been on its way when the job was saved.
	Last []Line
}

// A Line is the reply to the call of os.input that a task made at a step.
type Line struct {
	Task  string
	Step  uint64
	Reply []byte
}

// Stamp codes one.
func (c *Coder) Stamp(s *Stamp) { (*coder)(c).stamp(s) }

func (c *coder) stamp(s *Stamp) {
	c.text(&s.Path)
	unsigned(c, &s.Size)
	c.signed(&s.Modified)
	unsigned(c, &s.Summed)
	unsigned(c, &s.Sum)
	unsigned(c, &s.Samples)
}

func (c *coder) input(in *Input) {
	unsigned(c, &in.Lines)
	unsigned(c, &in.Sum)
	list(c, &in.Last, func(c *coder, l *Line) {
		c.text(&l.Task)
		unsigned(c, &l.Step)
		c.bytes(&l.Reply)
	})
}
