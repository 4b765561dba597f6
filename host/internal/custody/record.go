package custody

import (
	"fmt"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/vm"
)

// A Role is what a host is to a job.
type Role string

// The roles, as they are stored. A host that has nothing of a job has the empty one.
const (
	// Held is a folder that never runs: one that is arriving, or has been outranked.
	Held Role = "held"
	// Leader runs the job.
	Leader Role = "first"
	// Follower has a whole copy, and may stand for leader.
	Follower Role = "second"
)

// A Record is what a host stores of a job, beside its folder.
type Record struct {
	Name string `json:"name"`
	// Started tells apart jobs of one name.
	Started time.Time     `json:"started"`
	Every   time.Duration `json:"every,omitzero"`
	Engine  vm.Engine     `json:"engine,omitzero"`
	Role    Role          `json:"role"`
	// View is the one under which the host has its role. It calls hosts by their names.
	View replica.View `json:"view,omitzero"`
	// Follower is the host that a leader has chosen.
	//
	// Invariant: it is stored before that host is sent anything, and changes only with a new
	// leadership. So a leader knows of every copy that could be gone on from.
	Follower string  `json:"second,omitzero"`
	Ending   *Ending `json:"ending,omitzero"`
	// Final says that the Ending may be reported: no host can go on from before it.
	Final bool `json:"final,omitzero"`
}

// ID returns what views call the job.
func (r Record) ID() string { return fmt.Sprint(r.Started.UnixNano(), "/", r.Name) }

// Counts reports whether the host has a whole copy that it knows of no reason to doubt.
func (r Record) Counts() bool { return r.Role.counts() }

func (r Role) counts() bool { return r == Leader || r == Follower }

// An Ending is how a job's run ended.
type Ending struct {
	engine.Outcome
	Problem string    `json:"problem,omitzero"` // If it did not end by itself.
	Hint    string    `json:"hint,omitzero"`    // What to try about that.
	At      time.Time `json:"at"`
}

// A Message says what its sender has stored of a job. It may be lost, doubled or late.
type Message struct {
	From string `json:"from"`
	// Member is the witness that the sender belongs to.
	Member   string       `json:"member"`
	To       string       `json:"to"`
	Job      string       `json:"job"`
	Started  time.Time    `json:"started"`
	Role     Role         `json:"role,omitzero"`
	View     replica.View `json:"view,omitzero"`
	Follower string       `json:"follower,omitzero"`
	// Heard is a later view, if the sender knows one. Its leader may not know that it has won.
	Heard replica.View `json:"heard,omitzero"`
	// Willing says that the sender would keep a copy, and run it.
	Willing bool `json:"willing,omitzero"`
	// Ask wants a message back with that number as its Answer, which shows how old that is.
	Ask    uint64 `json:"ask,omitzero"`
	Answer uint64 `json:"answer,omitzero"`
}

// A Verb says what an Order is for.
type Verb int

// The verbs.
const (
	// Start runs the job from its last save, until Machine.Halted.
	Start Verb = iota
	// Pause saves and halts it.
	Pause
	// Abandon halts it unsaved.
	Abandon
	// Copy brings the folder of Record.Follower up to date, and is answered by Machine.Copied.
	Copy
	// Recall cuts short a Copy, which must still be answered.
	Recall
	// Elect runs a replica.Round from Record.View, and is answered by Machine.Elected.
	Elect
)

// An Order is work for the loop round a Machine.
type Order struct {
	Verb   Verb
	Record Record
	// Last marks the Copy before a hand-over, which the follower must check that it can run.
	Last bool
	// Urgent marks a Copy that a task waits for.
	Urgent bool
	// Proposal is that of an Elect. Any goroutine may call it.
	Proposal replica.Proposal

	commits uint64 // How many had been asked for when a Copy began.
}

// Output is what to do once the changes are stored.
type Output struct {
	Messages []Message
	Orders   []Order
	Notices  []string
}
