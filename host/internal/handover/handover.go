// Package handover passes a task from a source to a target so that exactly one
// of them goes on with it. It does no I/O: messages and ticks go in, and out
// comes what to do and what to send.
//
// The source offers; the target verifies the task and holds it; the source
// decides; the target starts. Before the decision only the source may run the
// task, and after it only the target. Messages may be lost, repeated or late.
package handover

// An Epoch names one stay of a task on one host.
type Epoch struct {
	// Incarnation rises when the keeper restarts the task from a checkpoint.
	Incarnation uint64 `json:"incarnation"`
	// Hop rises with each attempt to move, so that a late message of a failed
	// attempt is not taken for part of the next.
	Hop uint64 `json:"hop"`
}

// A Kind says what a message means.
type Kind string

// The messages. The source sends the first three and the target the rest.
const (
	Offer   Kind = "offer"  // The task's state travels with it.
	Commit  Kind = "commit" // The task is yours.
	Abort   Kind = "abort"  // The task stays with me.
	Held    Kind = "held"   // I can run it: what have you decided?
	Refused Kind = "refused"
	Started Kind = "started"
)

// A Message is one step of the hand-over that would begin Epoch.
type Message struct {
	Kind   Kind   `json:"kind"`
	Epoch  Epoch  `json:"epoch"`
	Reason string `json:"reason,omitempty"` // Why, for Abort and Refused.
}

// An Effect is what one side must do with its copy of the task.
type Effect int

// The effects.
const (
	Nothing Effect = iota
	Verify         // Load the offered state, then call Target.Verified.
	Run            // This copy is the task.
	Drop           // This copy must never run.
)

// An Action is the answer to an input. Its effect comes first, and must last
// for as long as the copy does, before its message is sent.
type Action struct {
	Do   Effect
	Send *Message
}

// A Source is the side that has the task, stopped.
type Source struct {
	epoch    Epoch
	patience int
	decision *Message
}

// NewSource begins a hand-over, which it gives up after patience ticks.
func NewSource(epoch Epoch, patience int) (*Source, Action) {
	return &Source{epoch: epoch, patience: patience}, Action{Send: &Message{Kind: Offer, Epoch: epoch}}
}

// Decided reports whether the hand-over has been committed or aborted.
func (s *Source) Decided() bool { return s.decision != nil }

// Step takes a message from the target.
func (s *Source) Step(m Message) Action {
	switch {
	case m.Epoch != s.epoch:
	case m.Kind == Held && s.Decided():
		return Action{Send: s.decision}
	case m.Kind == Held:
		return s.decide(Drop, Commit, "")
	case m.Kind == Refused && !s.Decided():
		return s.decide(Run, Abort, m.Reason)
	}
	return Action{}
}

// Tick tells the source that time has passed. An offer is too large to send
// twice, so a lost one ends the attempt.
func (s *Source) Tick() Action {
	if s.patience--; s.Decided() || s.patience > 0 {
		return Action{}
	}
	return s.decide(Run, Abort, "it did not answer the offer in time")
}

func (s *Source) decide(effect Effect, kind Kind, reason string) Action {
	s.decision = &Message{Kind: kind, Epoch: s.epoch, Reason: reason}
	return Action{Do: effect, Send: s.decision}
}

type targetState int

const (
	expecting targetState = iota
	verifying
	holding
	started
	dropped
)

// A Target is the side that is to get the task.
type Target struct {
	epoch Epoch
	state targetState
}

// NewTarget returns a target that expects an offer.
func NewTarget(epoch Epoch) *Target { return &Target{epoch: epoch} }

// Step takes a message from the source.
func (t *Target) Step(m Message) Action {
	switch {
	case m.Epoch != t.epoch:
	case m.Kind == Offer && t.state == expecting:
		t.state = verifying
		return Action{Do: Verify}
	case m.Kind == Commit && t.state == holding:
		t.state = started
		return t.say(Run, Started, "")
	case m.Kind == Abort && t.state < started:
		t.state = dropped
		return Action{Do: Drop}
	}
	return Action{}
}

// Verified takes the outcome of the Verify effect.
func (t *Target) Verified(problem error) Action {
	switch {
	case t.state != verifying:
		return Action{}
	case problem != nil:
		t.state = dropped
		return t.say(Drop, Refused, problem.Error())
	}
	t.state = holding
	return t.say(Nothing, Held, "")
}

// Tick tells the target that time has passed. While it holds the task it can
// only ask again: to give up might lose the task, and to start might double it.
func (t *Target) Tick() Action {
	if t.state != holding {
		return Action{}
	}
	return t.say(Nothing, Held, "")
}

func (t *Target) say(effect Effect, kind Kind, reason string) Action {
	return Action{Do: effect, Send: &Message{Kind: kind, Epoch: t.epoch, Reason: reason}}
}
