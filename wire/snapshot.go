package wire

import (
	"bytes"
	"sync"
	"time"
)

// maxJob is the most that a job's section may unpack to.
const maxJob = 64 << 20

// A Snapshot is a saved job.
type Snapshot struct {
	Format  int // Set by DecodeSnapshot.
	Program *Program
	Job     Job
	Tasks   []PackedTask // The main task is first.
	// Heaps is empty, or has one for each task. That is the Heap of its Checkpoint.
	Heaps []Heap
	// Ledger is nil if there is one task, and nothing to say of it but its state.
	Ledger *Ledger
}

// A Job holds the facts that belong to no one task.
type Job struct {
	Params []Param // Those that were given, in the program's order.
	// The limits, in bytes and steps. Zero means that none was given.
	MaxMemory, MaxSteps uint64
	Moves               []Move
	// Seed is the one that the job began with, or nil if that is not known.
	Seed *uint64
	// Files are those of its home that its tasks have open, and Input how much standard input they have had.
	Files []Stamp
	Input Input
	// Entries is the source of an interactive session, and nil for any other job.
	// Only a snapshot that has a ledger keeps it.
	Entries []byte
}

// A Param is a param's name and its value as text.
type Param struct {
	Name, Value string
}

// A Move records one change of host.
type Move struct {
	From, To    string
	Bytes       uint64 // All that was sent to the new host.
	PausedBytes uint64 // The part sent while the task stood still.
	Pause       time.Duration
}

// A Task holds the facts that a host keeps beside a task's state.
type Task struct {
	ID          string        // Within the job; empty for the main task.
	NativeSteps uint64        // The state itself counts all steps.
	Elapsed     time.Duration // The task's clock, which stops while it is saved.
	// Files says which files it has open, and how many changes it has made.
	Files string
}

// A PackedTask is a task's section: the form in which it is both sent and stored.
type PackedTask []byte

// buffers spares a task that is saved often from faulting in fresh pages each time.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// PackTask packs a task's facts, and the state that appendState adds to them.
// A guess at the state's size that is too high costs little, and one that is too
// low costs copying.
func PackTask(t Task, guess int, appendState func([]byte) ([]byte, error)) (PackedTask, error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	if cap(*buffer) < guess {
		*buffer = make([]byte, 0, guess+guess/8)
	}
	c := coder{data: (*buffer)[:0]}
	c.task(&t)
	raw, err := appendState(c.data)
	if err != nil {
		return nil, err
	}
	*buffer = raw
	return pack(raw), nil
}

// Unpack returns the task's facts and state, if they take at most limit bytes.
func (p PackedTask) Unpack(limit int) (t Task, state []byte, err error) {
	raw, err := unpack(p, "task", limit)
	if err != nil {
		return t, nil, err
	}
	c := coder{data: raw, reading: true}
	c.task(&t)
	state, c.data = c.data, nil
	return t, state, c.finish("task")
}

// Facts returns the task's facts, and unpacks little more than them.
func (p PackedTask) Facts() (t Task, err error) {
	for size := 4 << 10; ; size *= 8 {
		raw, err := unpackStart(p, "task", size)
		if err != nil {
			return t, err
		}
		c := coder{data: raw, reading: true}
		c.task(&t)
		if !c.failed {
			return t, nil
		}
		if len(raw) < size || size > maxJob {
			return t, damaged("task", "is malformed")
		}
	}
}

// State returns that of task number i, without its marks.
func (s *Snapshot) State(i int) *Checkpoint {
	saved := &Checkpoint{State: s.Tasks[i]}
	if len(s.Heaps) > 0 {
		saved.Heap = s.Heaps[i]
	}
	return saved
}

// Parts returns a .gws file in pieces, so that no large task is copied. None of the
// snapshot's blocks may be in a [Scratch]: see [Snapshot.File].
func (s *Snapshot) Parts() [][]byte { return must(must(s.File()).Parts()) }

// plainParts returns the file but for the heaps.
func (s *Snapshot) plainParts() [][]byte {
	c, hash, count := coder{data: make([]byte, 0, 128)}, s.Program.Hash(), len(s.Tasks)
	c.job(&hash, &s.Job, &count)
	if s.Ledger != nil {
		if c.flag(new(true)); s.Job.Entries != nil {
			c.bytes(&s.Job.Entries)
		}
	}
	parts := [][]byte{header(snapshotMagic), s.Program.section, pack(c.data)}
	for _, task := range s.Tasks {
		parts = append(parts, task)
	}
	if s.Ledger != nil {
		parts = append(parts, s.Ledger.pack())
	}
	return parts
}

// DecodeSnapshot reads a .gws file. Its tasks stay packed, and point into data.
// If the file holds the program known, which may be nil, that one is reused.
func DecodeSnapshot(data []byte, known *Program) (*Snapshot, error) {
	var s Snapshot
	var section []byte
	var err error
	if _, _, err = cutHeader(data, snapshotMagic, ErrNotSnapshot); err != nil {
		return nil, err
	}
	if hasBlocks(data) {
		if s.Heaps, data, err = cutHeaps(data); err != nil {
			return nil, err
		}
	}
	if s.Format, data, err = cutHeader(data, snapshotMagic, ErrNotSnapshot); err != nil {
		return nil, err
	}
	if section, data, err = cutSection(data, "program"); err != nil {
		return nil, err
	}
	if known != nil && known.packsTo(section) {
		s.Program = known
	} else if s.Program, err = unpackProgram(section); err != nil {
		return nil, err
	}
	if section, data, err = cutSection(data, "job"); err != nil {
		return nil, err
	}
	count, err := s.unpackJob(section)
	if err != nil {
		return nil, err
	}
	for range count {
		if section, data, err = cutSection(data, "task"); err != nil {
			return nil, err
		}
		if !intact(section) { // A task is unpacked only when it starts, or never if the file is only checked.
			return nil, damaged("task", "fails its checksum")
		}
		s.Tasks = append(s.Tasks, section)
	}
	if len(s.Heaps) > 0 && len(s.Heaps) != count {
		return nil, damaged("heap", "does not match its tasks")
	}
	if s.Ledger != nil {
		if data, err = s.Ledger.unpack(data, s.Format, s.Tasks); err != nil {
			return nil, err
		}
		for i, heap := range s.Heaps {
			s.Ledger.Live[i].Saved.Heap = heap
		}
	}
	if len(data) > 0 {
		return nil, damaged("last task", "is followed by stray bytes")
	}
	return &s, nil
}

func (p *Program) packsTo(section []byte) bool {
	p.encode()
	return bytes.Equal(p.section, section)
}

func (s *Snapshot) unpackJob(section []byte) (tasks int, err error) {
	raw, err := unpack(section, "job", maxJob)
	if err != nil {
		return 0, err
	}
	var hash Hash
	c := coder{data: raw, reading: true, format: s.Format}
	c.job(&hash, &s.Job, &tasks)
	if len(c.data) > 0 && c.data[0] == 1 {
		if c.data, s.Ledger = c.data[1:], new(Ledger); len(c.data) > 0 {
			c.bytes(&s.Job.Entries)
		}
	}
	switch err := c.finish("job"); {
	case err != nil:
		return 0, err
	case hash != s.Program.Hash():
		return 0, damaged("job", "belongs to another program")
	case tasks == 0:
		return 0, damaged("job", "has no task")
	}
	return tasks, nil
}

func (c *coder) job(program *Hash, j *Job, tasks *int) {
	c.fixed(program[:])
	list(c, &j.Params, func(c *coder, p *Param) {
		c.text(&p.Name)
		c.text(&p.Value)
	})
	unsigned(c, &j.MaxMemory)
	unsigned(c, &j.MaxSteps)
	list(c, &j.Moves, func(c *coder, m *Move) {
		c.text(&m.From)
		c.text(&m.To)
		unsigned(c, &m.Bytes)
		unsigned(c, &m.PausedBytes)
		unsigned(c, &m.Pause)
	})
	if c.has(2) {
		optional(c, &j.Seed, unsigned)
		list(c, &j.Files, (*coder).stamp)
		c.input(&j.Input)
	}
	unsigned(c, tasks)
}

func (c *coder) task(t *Task) {
	c.text(&t.ID)
	unsigned(c, &t.NativeSteps)
	unsigned(c, &t.Elapsed)
	c.text(&t.Files)
}
