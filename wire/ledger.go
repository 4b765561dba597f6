package wire

import (
	"math"
	"slices"
)

// A Ledger is what joins the tasks of a saved job: who has sent what, who waits
// to start, and how others ended.
type Ledger struct {
	Live  []Record // One for each of the snapshot's tasks, in their order.
	Ended []Ending
	// The steps that the ended tasks took.
	Steps, NativeSteps uint64
	// Failed has tasks as they stood before a failure that nothing has caught so far.
	Failed []FailedTask
	// Stop is set if the job was saved because it failed. Its failed tasks are then live.
	Stop *Stop
}

// A FailedTask stands before the operation that failed.
type FailedTask struct {
	Record
	Cause string // The task whose failure it has thrown on, or "".
}

// A Stop says why a job has failed.
type Stop struct {
	Task string // Where the error began.
	Failure
	Failed []string // The tasks that stand before an operation which has failed.
}

// A Record is all that is needed to go on with a task.
type Record struct {
	ID     string   // Its parent's, a slash and a count. The main task's is empty.
	On     string   // The host that it was put on, if it was.
	Memory uint64   // Its own limit, or 0.
	After  []string // The tasks that must end before it starts.
	Demand *Demand  // Nil if nothing is known, as of the main task.
	Saved  Checkpoint
	Since  Since
}

// A Checkpoint is a task at one moment.
type Checkpoint struct {
	// State is a PackedTask or, if Raw, the bare state of a task that has never run.
	State              []byte
	Heap               Heap // Nil unless the state is an image, or has tables.
	Raw                bool
	Steps, NativeSteps uint64
	Marks              Marks
	Inbox              []Letter // Delivered, but not yet received by the program.
	// Heard has the last letter that it has had on each channel to it.
	Heard []Channel
}

// A Channel is one task's letters to another, which may go round the keeper, and so are numbered.
type Channel struct {
	Task    string // At the other end.
	Through uint64 // The number of a letter.
}

// Marks count what a task has done in its life. They let a task that repeats
// lost work tell what has already happened.
type Marks struct {
	Effects  uint64 // Spawns, sends and cancels.
	Printed  uint64 // Bytes, of both streams.
	Log      uint64 // Bytes of logged answers.
	Mail     uint64 // Letters delivered.
	Children uint64
	Sums     Sums
}

// Sums are running checksums of a task's effects and of its output, by which
// repeated work is compared with what has counted. Zero says that none is known.
type Sums struct {
	Effects, Printed uint32
}

// Since is what has happened to a task after a checkpoint.
type Since struct {
	Log  []byte // The answers that it got.
	Mail []Letter
	// The marks up to which its effects and output have taken place.
	Effects, Printed uint64
	Sums             Sums // At those marks.
	// Channels are those from the task, each with the last letter that the ledger has
	// for its reader. Later ones must be sent again, even if they are not new effects.
	Channels []Channel
	// Cancelled says that the task must end once it has repeated its effects.
	Cancelled bool
}

// A Letter is a message from one task to another.
type Letter struct {
	From  string
	Tag   string
	Value []byte
	// Number is 0 unless the letter is on a channel. It is then the count of its sender's effects.
	Number uint64
}

// Unread returns the letters that the task has yet to receive. Its mail may repeat some that had come directly.
func (r *Record) Unread() []Letter {
	heard := map[string]uint64{}
	for _, channel := range r.Saved.Heard {
		heard[channel.Task] = channel.Through
	}
	unread := slices.Clone(r.Saved.Inbox)
	for _, letter := range r.Since.Mail {
		if letter.Number == 0 || letter.Number > heard[letter.From] {
			unread = append(unread, letter)
		}
	}
	return unread
}

// An Ending is a task's result or its failure.
type Ending struct {
	ID      string
	Result  []byte
	Failure *Failure
	// Unheeded says that the task has failed, and that no other has been told.
	Unheeded bool
}

// A Failure is an error that ended a task.
type Failure struct {
	Kind, Message, Trace string
}

// Packed returns the state as a section of a snapshot.
func (c *Checkpoint) Packed(id string) PackedTask {
	if !c.Raw {
		return c.State
	}
	raw := coder{}
	raw.task(&Task{ID: id})
	return pack(append(raw.data, c.State...))
}

// SetTasks gives the snapshot the tasks of a ledger, and the ledger too if it is needed.
// A session always has one, since its source follows the mark that says so.
func (s *Snapshot) SetTasks(ledger *Ledger) {
	s.Ledger, s.Tasks, s.Heaps = ledger, make([]PackedTask, len(ledger.Live)), make([]Heap, len(ledger.Live))
	for i := range ledger.Live {
		s.Tasks[i] = ledger.Live[i].Saved.Packed(ledger.Live[i].ID)
		s.Heaps[i] = ledger.Live[i].Saved.Heap
	}
	if main := &ledger.Live[0]; len(ledger.Live) == 1 && main.Saved.Marks.Children == 0 && main.standsAlone() && s.Job.Entries == nil && ledger.Stop == nil {
		s.Ledger = nil
	}
}

// standsAlone reports whether the task's state is all there is to know. Its place in
// its log matters once it has one, since a journal goes on from there.
func (r *Record) standsAlone() bool {
	return r.Saved.Marks.Log == 0 && len(r.Saved.Inbox)+len(r.Since.Log)+len(r.Since.Mail) == 0 &&
		r.Since.Effects <= r.Saved.Marks.Effects && r.Since.Printed <= r.Saved.Marks.Printed
}

func (l *Ledger) pack() []byte {
	// Results can be most of a job, and growing to fit them would take several times their size.
	const restOfEntry = 64
	size := restOfEntry * (len(l.Live) + len(l.Ended))
	for _, e := range l.Ended {
		size += len(e.Result)
	}
	c := coder{data: make([]byte, 0, size)}
	c.ledger(l)
	return pack(c.data)
}

// unpack reads the section at the start of data, and gives each record its state.
func (l *Ledger) unpack(data []byte, format int, tasks []PackedTask) (rest []byte, err error) {
	section, rest, err := cutSection(data, "ledger")
	if err != nil {
		return nil, err
	}
	raw, err := unpack(section, "ledger", math.MaxInt32-64)
	if err != nil {
		return nil, err
	}
	c := coder{data: raw, reading: true, format: format}
	c.ledger(l)
	if err := c.finish("ledger"); err != nil {
		return nil, err
	}
	if len(l.Live) != len(tasks) || l.Live[0].ID != "" || len(l.Live[0].After) > 0 {
		return nil, damaged("ledger", "does not match its tasks")
	}
	seen := make(map[string]bool, len(tasks))
	for i := range l.Live {
		r := &l.Live[i]
		if seen[r.ID] {
			return nil, damaged("ledger", "lists a task twice")
		}
		seen[r.ID], r.Saved.State = true, tasks[i]
	}
	return rest, nil
}

func (c *coder) ledger(l *Ledger) {
	list(c, &l.Live, (*coder).record)
	list(c, &l.Ended, func(c *coder, e *Ending) {
		c.text(&e.ID)
		c.bytes(&e.Result)
		optional(c, &e.Failure, (*coder).failure)
		if c.has(2) && e.Failure != nil {
			c.flag(&e.Unheeded)
		}
	})
	unsigned(c, &l.Steps)
	unsigned(c, &l.NativeSteps)
	failures := len(l.Failed) > 0 || l.Stop != nil
	c.demands(l.Live, failures)
	if failures || c.reading && len(c.data) > 0 {
		list(c, &l.Failed, (*coder).failedTask)
		optional(c, &l.Stop, func(c *coder, s *Stop) {
			c.text(&s.Task)
			c.failure(&s.Failure)
			list(c, &s.Failed, (*coder).text)
		})
	}
}

func (c *coder) failedTask(f *FailedTask) {
	c.record(&f.Record)
	optional(c, &f.Demand, (*coder).demand)
	c.flag(&f.Saved.Raw)
	c.bytes(&f.Saved.State)
	c.text(&f.Cause)
	if f.ID == "" {
		c.fail()
	}
}

func (c *coder) record(r *Record) {
	c.text(&r.ID)
	c.text(&r.On)
	unsigned(c, &r.Memory)
	list(c, &r.After, (*coder).text)
	c.checkpoint(&r.Saved)
	c.since(&r.Since)
	c.unused()
}

func (c *coder) checkpoint(saved *Checkpoint) {
	m := &saved.Marks
	for _, field := range [...]*uint64{&saved.Steps, &saved.NativeSteps, &m.Effects, &m.Printed, &m.Log, &m.Mail, &m.Children} {
		unsigned(c, field)
	}
	c.unused()
	c.sums(&m.Sums)
	list(c, &saved.Inbox, (*coder).letter)
	if c.has(2) {
		list(c, &saved.Heard, (*coder).channel)
	}
}

func (c *coder) channel(channel *Channel) {
	c.text(&channel.Task)
	unsigned(c, &channel.Through)
}

func (c *coder) since(s *Since) {
	c.bytes(&s.Log)
	list(c, &s.Mail, (*coder).letter)
	unsigned(c, &s.Effects)
	unsigned(c, &s.Printed)
	c.sums(&s.Sums)
	if c.has(2) {
		list(c, &s.Channels, (*coder).channel)
		c.flag(&s.Cancelled)
	}
}

// unused passes over a count that format 1 has, and that is always 0.
func (c *coder) unused() {
	var count uint64
	if !c.has(2) {
		unsigned(c, &count)
	}
	if count != 0 {
		c.fail()
	}
}

func (c *coder) sums(s *Sums) {
	if c.has(2) {
		unsigned(c, &s.Effects)
		unsigned(c, &s.Printed)
	}
}

func (c *coder) letter(l *Letter) {
	if c.has(2) {
		c.text(&l.From)
		unsigned(c, &l.Number)
	}
	c.text(&l.Tag)
	c.bytes(&l.Value)
}

func (c *coder) failure(f *Failure) {
	c.text(&f.Kind)
	c.text(&f.Message)
	c.text(&f.Trace)
}
