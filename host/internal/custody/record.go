package custody

import (
	"cmp"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/vm"
)

// A Role is what a host is to a job.
type Role string

// The roles. A host that has nothing of a job has the empty one.
const (
	// Held is a folder that never runs: one that is arriving, or has been outranked.
	Held Role = "held"
	// First runs the job.
	First Role = "first"
	// Second has a whole copy, and may go on from it.
	Second Role = "second"
)

// A Term is one host's time as a job's first. Of two, the higher counts.
type Term struct {
	Number uint64 `json:"number"`
	Host   string `json:"host"`
}

// Compare orders terms. The host's name settles a tie between rivals.
func (t Term) Compare(other Term) int {
	return cmp.Or(cmp.Compare(t.Number, other.Number), cmp.Compare(t.Host, other.Host))
}

// passedTo is the term of a second that takes over, or is handed the job.
func (t Term) passedTo(host string) Term { return Term{t.Number + 1, host} }

// renewed is the term of a first that gives its second up. It outranks the one
// that the second would take.
func (t Term) renewed() Term { return Term{t.Number + 2, t.Host} }

// A Record is what a host stores of a job, beside its folder.
type Record struct {
	Name string `json:"name"`
	// Started tells apart jobs of one name.
	Started time.Time     `json:"started"`
	Every   time.Duration `json:"every,omitzero"`
	Engine  vm.Engine     `json:"engine,omitzero"`
	Role    Role          `json:"role"`
	Term    Term          `json:"term,omitzero"`
	// Second is the host that a first has chosen. It is stored before that host is sent anything.
	Second string  `json:"second,omitzero"`
	Ending *Ending `json:"ending,omitzero"`
	// Final says that the Ending may be reported: no second can go on from before it.
	Final bool `json:"final,omitzero"`
}

// Counts reports whether the host has a whole copy that it knows of no reason to doubt.
func (r Record) Counts() bool { return r.Role == First || r.Role == Second }

// An Ending is how a job's run ended.
type Ending struct {
	engine.Outcome
	Problem string    `json:"problem,omitzero"` // If it did not end by itself.
	At      time.Time `json:"at"`
}

// A Message says what its sender has stored of a job. It may be lost, doubled or late.
type Message struct {
	From    string    `json:"from"`
	To      string    `json:"to"`
	Job     string    `json:"job"`
	Started time.Time `json:"started"`
	Role    Role      `json:"role,omitzero"`
	Term    Term      `json:"term,omitzero"`
	Second  string    `json:"second,omitzero"`
	// Willing says that the sender would keep a copy, and run it.
	Willing bool `json:"willing,omitzero"`
	// Ask wants a message back with that number as its Answer, which shows how old that is.
	Ask    uint64 `json:"ask,omitzero"`
	Answer uint64 `json:"answer,omitzero"`
}

func (m Message) counts() bool { return m.Role == First || m.Role == Second }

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
	// Copy brings the folder of Record.Second up to date, and is answered by Machine.Copied.
	Copy
	// Recall cuts short a Copy, which must still be answered.
	Recall
)

// An Order is work for the loop round a Machine.
type Order struct {
	Verb   Verb
	Record Record
	// Last marks the Copy before a hand-over, which the second must check that it can run.
	Last bool
}

// Output is what to do once the changes are stored.
type Output struct {
	Messages []Message
	Orders   []Order
	Notices  []string
}
