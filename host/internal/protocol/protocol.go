// Package protocol defines what Godwit's processes say to each other.
//
// A task's keeper talks to the worker that runs it over one Conn for each stay.
// The talk is the same whether the worker is in the keeper's own process or on
// another machine, so whatever works at home works away.
package protocol

import (
	"io"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/handover"
	"github.com/godwit-vm/godwit/host/internal/mailbox"
	"github.com/godwit-vm/godwit/host/internal/relay"
	"github.com/godwit-vm/godwit/wire"
)

// The names that no host may have.
const (
	Home    = engine.Home // The process that started the job.
	AnyHost = "any"       // Whichever other host has most room.
)

// A Kind says what a message means, and so which of its fields are set.
type Kind string

// Between a keeper and a worker, in both directions.
const (
	// Handover is passed on by the keeper, between source and target. An offer
	// has the packed task as its Body. The source adds Progress to it, and the
	// keeper Offset, and Arrives if this move answers the task's migrate().
	Handover Kind = "handover"
)

// From a keeper to a worker.
const (
	Leave   Kind = "leave"   // Offer the task for Epoch.
	Save    Kind = "save"    // Send the state, for Purpose.
	Halt    Kind = "halt"    // End the task unsaved.
	Reply   Kind = "reply"   // The task's migrate() or checkpoint() returns, or throws Problem.
	Printed Kind = "printed" // The output before Offset has been written.
	Inquire Kind = "inquire" // Send Status.
)

// From a worker to its keeper.
const (
	Output  Kind = "output"  // Chunk, with its data as Body.
	Migrate Kind = "migrate" // The task asks to go to Host, or anywhere if that is empty.
	Evict   Kind = "evict"   // The host is stopping.
	State   Kind = "state"   // Purpose, Progress, and the packed task as Body.
	Ended   Kind = "ended"   // Outcome and Progress. After Halt there is no Outcome.
	Status  Kind = "status"  // Progress.
)

// The first message on a Conn is a request, whose To is the ID of the process
// that it is meant for. Any of them may be answered by Refusal.
const (
	Visit    Kind = "visit"    // To a host: prepare a worker on Terms. Answered by Done or Lacking.
	Lacking  Kind = "lacking"  // The host does not have the program.
	Program  Kind = "program"  // Body is a .gwc file. Answered by Done.
	Describe Kind = "describe" // To a host. Answered by Done with HostStatus.
	List     Kind = "list"     // To a home. Answered by Done with Tasks.
	Move     Kind = "move"     // To a home: Host and DryRun. Answered by Done with Move.
	Done     Kind = "done"
	Refusal  Kind = "refusal" // Problem says why.
	Over     Kind = "over"    // From a home: the job has ended.
)

// A Purpose is the reason why a task's state is sent.
type Purpose string

// The purposes.
const (
	Periodic  Purpose = "periodic"
	Requested Purpose = "requested" // By checkpoint(), which waits for a Reply.
	Pause     Purpose = "pause"     // The worker does not run the task again.
	Measure   Purpose = "measure"   // For a dry run.
)

// A Message is its Kind and the fields that the kind calls for.
type Message struct {
	Kind       Kind              `json:"kind"`
	To         string            `json:"to,omitzero"`
	Terms      *Terms            `json:"terms,omitzero"`
	Handover   *handover.Message `json:"handover,omitzero"`
	Epoch      handover.Epoch    `json:"epoch,omitzero"`
	Arrives    bool              `json:"arrives,omitzero"`
	Chunk      relay.Chunk       `json:"chunk,omitzero"`
	Offset     uint64            `json:"offset,omitzero"`
	Purpose    Purpose           `json:"purpose,omitzero"`
	Host       string            `json:"host,omitzero"`
	DryRun     bool              `json:"dry_run,omitzero"`
	Problem    string            `json:"problem,omitzero"`
	Progress   engine.Progress   `json:"progress,omitzero"`
	Samples    []engine.Sample   `json:"samples,omitzero"` // New ones come with each Progress.
	Outcome    *engine.Outcome   `json:"outcome,omitzero"`
	HostStatus *HostStatus       `json:"host_status,omitzero"`
	Tasks      []TaskStatus      `json:"tasks,omitzero"`
	Move       *wire.Move        `json:"move,omitzero"`
	Body       []byte            `json:"-"`
}

// Terms say how a worker is to run a task.
type Terms struct {
	Job     string         `json:"job"`
	Program wire.Hash      `json:"program"`
	Epoch   handover.Epoch `json:"epoch"`
	// Keeper is the ID of the process that keeps the task.
	Keeper string      `json:"keeper"`
	Mode   engine.Mode `json:"mode"`
	// PauseAt is the step count at which to send the state and stop, or engine.Never.
	PauseAt uint64 `json:"pause_at"`
	// Checkpoints says that the keeper has somewhere to keep a checkpoint().
	Checkpoints bool `json:"checkpoints"`
}

// HostStatus is what a host says of itself.
type HostStatus struct {
	Name       string  `json:"name"`
	Address    string  `json:"address"`
	OS         string  `json:"os"`
	Arch       string  `json:"arch"`
	State      string  `json:"state"` // ready, draining or unreachable
	Cores      int     `json:"cores"`
	Tasks      int     `json:"tasks"`
	Load       float64 `json:"load"`
	MemoryFree uint64  `json:"memory_free"`
	Offer
}

// TaskStatus is what a keeper says of a task.
type TaskStatus struct {
	ID         string `json:"id"`
	Host       string `json:"host"`
	State      string `json:"state"` // running, waiting, moving or unreachable
	Steps      uint64 `json:"steps"`
	HeapBytes  uint64 `json:"heap_bytes"`
	WaitingFor string `json:"waiting_for"`
}

// A Conn delivers messages in order until it breaks.
type Conn interface {
	// Send never waits. A failure shows in Receive.
	Send(Message)
	Receive() (Message, error)
	// Close ends Receive on both sides, after what was sent has been delivered.
	Close()
}

type pipe struct{ in, out *mailbox.Box[Message] }

// Pipe returns the two ends of a Conn within one process.
func Pipe() (Conn, Conn) {
	a, b := mailbox.New[Message](), mailbox.New[Message]()
	return pipe{a, b}, pipe{b, a}
}

func (p pipe) Send(m Message) { p.out.Put(m) }

func (p pipe) Receive() (Message, error) {
	if m, ok := p.in.Take(); ok {
		return m, nil
	}
	return Message{}, io.EOF
}

func (p pipe) Close() {
	p.in.Close()
	p.out.Close()
}
