package traffic

import (
	"errors"

	"github.com/godwit-vm/godwit/wire"
)

// A Handover is all that one keeper leaves to the next. Its fields are coded in their order, and spools hold them.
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
	Task string `json:"task"`
	// Epoch is 0 for a talker. The next keeper starts that again there, since what it has said may not all have counted.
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
func (h *Handover) Encode() []byte { return encode(nil, h) }

// DecodeHandover reads what Encode gave. The handover points into data.
func DecodeHandover(data []byte) (*Handover, error) { return decodeHandover(newReader(data)) }

func decodeHandover(c *coder) (*Handover, error) {
	h := new(Handover)
	if !c.decode(h) || len(c.Data()) > 0 || !h.Over && (len(h.Ledger.Live) == 0 || h.Ledger.Live[0].ID != Main) {
		return nil, ErrMalformed
	}
	return h, nil
}

// Epochs returns those of the tasks that are on a worker.
func (h *Handover) Epochs() map[string]uint64 {
	epochs := map[string]uint64{}
	for _, assignment := range h.Workers {
		for _, stay := range assignment.Stays {
			epochs[stay.Task] = stay.Epoch
		}
	}
	return epochs
}

// Skip drops the output that comes before byte number shown.
func (h *Handover) Skip(shown uint64) {
	for len(h.Output) > 0 && h.Shown < shown {
		first := &h.Output[0]
		n := min(shown-h.Shown, uint64(len(first.Body)))
		h.Shown, first.Body = h.Shown+n, first.Body[n:]
		if len(first.Body) == 0 {
			*first, h.Output = Text{}, h.Output[1:]
		}
	}
}

// Add keeps more output.
func (h *Handover) Add(stderr bool, body []byte) {
	const chunk = 64 << 10
	if n := len(h.Output); n > 0 && h.Output[n-1].Stderr == stderr && len(h.Output[n-1].Body) < chunk {
		h.Output[n-1].Body = append(h.Output[n-1].Body, body...)
	} else {
		h.Output = append(h.Output, Text{stderr, append([]byte(nil), body...)})
	}
}
