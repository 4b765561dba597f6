package traffic

import (
	"errors"
	"time"

	"github.com/godwit-vm/godwit/wire"
)

// A Handover is all that one keeper leaves to the next.
type Handover struct {
	// Position counts the changes that have led to it.
	Position uint64
	// A task of the Ledger has no State if the only copy is on its own worker.
	Ledger  wire.Ledger
	Workers []Assignment
	Moves   []wire.Move
	// Output is what the job printed after its first Shown bytes.
	Shown  uint64
	Output []Text
	// Over says that the job has ended, with Failure or else with Code and Result.
	Over    bool
	Code    uint64
	Result  []byte
	Failure *wire.Failure
}

// An Assignment is a worker as its keeper knew it.
type Assignment struct {
	Host    string `json:"host"`
	Session string `json:"session"`
	// Heard is the last of the worker's frames that the handover takes in.
	Heard uint64 `json:"heard"`
	Stays []Stay `json:"stays"`
}

// A Stay is a task on a worker.
type Stay struct {
	Task  string `json:"task"`
	Epoch uint64 `json:"epoch"`
	// Stateless says that the handover has no state of it.
	Stateless bool `json:"stateless,omitzero"`
}

// A Text is some output.
type Text struct {
	Stderr bool
	Body   []byte
}

// A Claim is what a new keeper says to a worker that it means to take over.
type Claim struct {
	Assignment
	Position uint64 `json:"position"`
}

// A Standing is what a new keeper must know of a worker that it has taken over.
type Standing struct {
	Tasks []Held `json:"tasks"`
	Spent uint64 `json:"spent"`
	// Epoch is the highest that the worker has heard of.
	Epoch uint64 `json:"epoch"`
}

// Held is a stay that a worker has kept for its new keeper.
type Held struct {
	Task  string `json:"task"`
	Steps uint64 `json:"steps"`
	// Mail counts the letters that the task has been sent.
	Mail uint64 `json:"mail"`
	// Ended says that its last word is on its way.
	Ended bool `json:"ended,omitzero"`
}

// ErrMalformed says that a handover, or what a line had to say, cannot be read.
var ErrMalformed = errors.New("what was kept of the job is malformed")

// Encode returns the handover as bytes.
func (e *Handover) Encode() []byte {
	c := wire.NewWriter(nil)
	e.code(c)
	return c.Data()
}

// DecodeHandover reads what Encode gave. The handover points into data.
func DecodeHandover(data []byte) (*Handover, error) { return decodeHandover(wire.NewReader(data)) }

func decodeHandover(c *wire.Coder) (*Handover, error) {
	e := new(Handover)
	e.code(c)
	if c.Failed() || len(c.Data()) > 0 || !e.Over && (len(e.Ledger.Live) == 0 || e.Ledger.Live[0].ID != Main) {
		return nil, ErrMalformed
	}
	return e, nil
}

func (e *Handover) code(c *wire.Coder) {
	if c.Has(2) {
		c.Uint(&e.Position)
	} else { // It stood between two fields that views have replaced.
		c.Uint(new(uint64))
		c.Uint(&e.Position)
		c.Flag(new(bool))
	}
	c.Ledger(&e.Ledger)
	wire.List(c, &e.Workers, func(c *wire.Coder, p *Assignment) {
		c.Text(&p.Host)
		c.Text(&p.Session)
		c.Uint(&p.Heard)
		wire.List(c, &p.Stays, func(c *wire.Coder, s *Stay) {
			c.Text(&s.Task)
			c.Uint(&s.Epoch)
			c.Flag(&s.Stateless)
		})
	})
	wire.List(c, &e.Moves, func(c *wire.Coder, m *wire.Move) {
		pause := uint64(m.Pause)
		c.Text(&m.From)
		c.Text(&m.To)
		c.Uint(&m.Bytes)
		c.Uint(&m.PausedBytes)
		c.Uint(&pause)
		m.Pause = time.Duration(pause)
	})
	c.Uint(&e.Shown)
	wire.List(c, &e.Output, func(c *wire.Coder, t *Text) {
		c.Flag(&t.Stderr)
		c.Bytes(&t.Body)
	})
	c.Flag(&e.Over)
	c.Uint(&e.Code)
	c.Bytes(&e.Result)
	c.Failure(&e.Failure)
}

// Epochs returns those of the tasks that are on a worker.
func (e *Handover) Epochs() map[string]uint64 {
	epochs := map[string]uint64{}
	for _, assignment := range e.Workers {
		for _, stay := range assignment.Stays {
			epochs[stay.Task] = stay.Epoch
		}
	}
	return epochs
}

// Skip drops the output that comes before byte number shown.
func (e *Handover) Skip(shown uint64) {
	for len(e.Output) > 0 && e.Shown < shown {
		first := &e.Output[0]
		n := min(shown-e.Shown, uint64(len(first.Body)))
		e.Shown, first.Body = e.Shown+n, first.Body[n:]
		if len(first.Body) == 0 {
			*first, e.Output = Text{}, e.Output[1:]
		}
	}
}

// Add keeps more output.
func (e *Handover) Add(stderr bool, body []byte) {
	const chunk = 64 << 10
	if n := len(e.Output); n > 0 && e.Output[n-1].Stderr == stderr && len(e.Output[n-1].Body) < chunk {
		e.Output[n-1].Body = append(e.Output[n-1].Body, body...)
	} else {
		e.Output = append(e.Output, Text{stderr, append([]byte(nil), body...)})
	}
}
