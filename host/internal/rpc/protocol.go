package rpc

import (
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file defines what Godwit's processes say to each other.
//
// Each talk is one Conn, and begins with a request. After a Visit, the Conn
// carries the frames of package traffic.

// The names that no host may have.
const (
	Home    = engine.Home // The process that started the job.
	AnyHost = "any"       // Whichever other host has most room.
)

// A Kind says what a message means, and so which of its fields are set.
type Kind string

// Traffic is a Frame between a keeper and a worker, with its data as Body.
const Traffic Kind = "traffic"

// The first message on a Conn is a request, whose To is the ID of the process
// that it is meant for. Any of them may be answered by Refusal.
const (
	Visit    Kind = "visit"    // To a host: prepare a worker on Terms. Answered by Done or Lacking.
	Lacking  Kind = "lacking"  // The host does not have the program.
	Program  Kind = "program"  // Body is a .gwc file. Answered by Done.
	Describe Kind = "describe" // To a host. Answered by Done with HostStatus.
	List     Kind = "list"     // To a home. Answered by Done with Tasks.
	Move     Kind = "move"     // To a home: Task, Host and DryRun. Answered by any Moving, then Done with Move and Why.
	History  Kind = "history"  // To a home. Answered by Done with a traffic.History as Body.
	Moving   Kind = "moving"   // Offset bytes have been sent ahead, which is Share of the heap.
	Snapshot Kind = "snapshot" // To a home. Answered by Done with a .gws file as Body.
	Pause    Kind = "pause"    // Like Snapshot, but the job ends once the caller says Done.
	Kill     Kind = "kill"     // To a home.
	Drain    Kind = "drain"    // To a host, perhaps with Undo. Answered once its tasks have left.
	Done     Kind = "done"
	Refusal  Kind = "refusal" // Problem says why.
	Over     Kind = "over"    // From a home: the job has ended.
)

// A Message is its Kind and the fields that the kind calls for.
type Message struct {
	Kind       Kind          `json:"kind"`
	To         string        `json:"to,omitzero"`
	Terms      *Terms        `json:"terms,omitzero"`
	Frame      traffic.Frame `json:"frame,omitzero"`
	Job        string        `json:"job,omitzero"`
	Path       string        `json:"path,omitzero"`
	Executable bool          `json:"executable,omitzero"`
	Task       string        `json:"task,omitzero"`
	Offset     uint64        `json:"offset,omitzero"`
	Share      float64       `json:"share,omitzero"`
	Host       string        `json:"host,omitzero"`
	DryRun     bool          `json:"dry_run,omitzero"`
	Undo       bool          `json:"undo,omitzero"`
	Why        string        `json:"why,omitzero"`
	Problem    string        `json:"problem,omitzero"`
	Hint       string        `json:"hint,omitempty"`
	HostStatus *HostStatus   `json:"host_status,omitzero"`
	Tasks      []TaskStatus  `json:"tasks,omitzero"`
	Move       *wire.Move    `json:"move,omitzero"`
	Body       []byte        `json:"-"`
}

// Frames is a Conn that carries a visit's traffic.
type Frames struct{ Conn Conn }

// Send implements traffic.Conn.
func (f Frames) Send(frame traffic.Frame) {
	f.Conn.Send(Message{Kind: Traffic, Frame: frame, Body: frame.Data})
}

// Receive implements traffic.Conn.
func (f Frames) Receive() (traffic.Frame, error) {
	m, err := f.Conn.Receive()
	m.Frame.Data = m.Body
	return m.Frame, err
}

// Close implements traffic.Conn.
func (f Frames) Close() { f.Conn.Close() }

// Terms say how a worker is to run a job's tasks.
type Terms = traffic.Terms

// HostStatus is what a host says of itself.
type HostStatus struct {
	Name       string  `json:"name"`
	Address    string  `json:"address"`
	OS         string  `json:"os"`
	Arch       string  `json:"arch"`
	State      string  `json:"state"` // ready, draining or unreachable
	Cores      int     `json:"cores"`
	Tasks      int     `json:"tasks"`
	Busy       int     `json:"busy"` // The tasks that have or want a core.
	Load       float64 `json:"load"`
	MemoryFree uint64  `json:"memory_free"`
	Offer
}

// TaskStatus is what a keeper says of a task.
type TaskStatus = traffic.TaskStatus

// A Conn delivers messages in order until it breaks.
type Conn interface {
	// Send never waits. A failure shows in Receive.
	Send(Message)
	Receive() (Message, error)
	// Close ends Receive on both sides, after what was sent has been delivered.
	Close()
}
