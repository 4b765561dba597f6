package replica

import "slices"

// A Step says what a [Round] needs next.
type Step int

// The steps.
const (
	// Wait for more answers. If none come, there is no majority.
	Wait Step = iota
	// Ask the witnesses of the round's new Request.
	Ask
	// Retry after a pause, with the new Request: another proposer is at work.
	Retry
	// Done says that the round's View is the latest that anyone has chosen, or is the one that it proposed.
	Done
)

// A Proposal is given the latest view. It returns the next one, or false if that should stay.
// It may be called several times, even with a view that an earlier call has made.
type Proposal func(latest View) (next View, wanted bool)

// A Round finds a job's latest view and, if its proposal wants one, has the next chosen.
type Round struct {
	proposal Proposal
	proposer string
	request  Request
	// agreed are the witnesses that have done what the request asks.
	agreed []string
	// prior is the highest vote among theirs. It may have been chosen, so it takes the place of the proposal.
	prior Witness
	own   bool // The request's Next is the proposal's.
	won   bool
}

// NewRound begins from a view that has been chosen. No other round may have the same proposer.
// With a nil proposal it only reads, unless it finds a choice half made, which it then completes.
func NewRound(view View, proposer string, proposal Proposal) *Round {
	r := &Round{proposal: proposal, proposer: proposer}
	r.begin(view)
	return r
}

// Request returns what to ask each witness of its View.
func (r *Round) Request() Request { return r.request }

// View returns the latest that the round knows to have been chosen.
func (r *Round) View() View { return r.request.View }

// Won reports whether that view is the one that the round proposed.
func (r *Round) Won() bool { return r.won }

func (r *Round) ask(request Request) {
	r.request, r.agreed, r.prior = request, nil, Witness{}
}

// A round reads first, so a side that is cut off leaves no promise behind, and one that has no part any more disturbs nobody.
func (r *Round) begin(view View) { r.ask(Request{View: view}) }

func (r *Round) prepare(above Ballot) {
	r.ask(Request{View: r.View(), Ballot: Ballot{above.Number + 1, r.proposer}})
}

func (r *Round) propose() (View, bool) {
	if r.proposal == nil {
		return View{}, false
	}
	return r.proposal(r.View())
}

// Hear takes a witness's answer to the present Request.
func (r *Round) Hear(witness string, answer Witness) Step {
	view, ballot := r.View(), r.request.Ballot
	reading := ballot == Ballot{}
	switch order := answer.View.Compare(view); {
	case order > 0:
		r.begin(answer.View)
		return Ask
	case order < 0 || !slices.Contains(view.Witnesses, witness) || slices.Contains(r.agreed, witness):
		return Wait
	case !reading && answer.Promised != ballot:
		r.prepare(answer.Promised)
		return Retry
	}
	r.agreed = append(r.agreed, witness)
	if answer.Promised.compare(r.prior.Promised) > 0 {
		r.prior.Promised = answer.Promised
	}
	if answer.Accepted.compare(r.prior.Accepted) > 0 {
		r.prior.Accepted, r.prior.Next = answer.Accepted, answer.Next
	}
	switch {
	case 2*len(r.agreed) <= len(view.Witnesses):
		return Wait
	case reading:
		return r.afterReading()
	case r.request.Next == nil:
		return r.afterPromises()
	}
	r.begin(*r.request.Next)
	if !r.own {
		return Ask
	}
	r.won = true
	return Done
}

// A view is chosen only once a majority has accepted it, and any two majorities share a
// witness. So if this one has accepted nothing, no later view had been chosen when it was asked.
func (r *Round) afterReading() Step {
	if _, wanted := r.propose(); !wanted && r.prior.Next == nil {
		return Done
	}
	r.prepare(r.prior.Promised)
	return Ask
}

func (r *Round) afterPromises() Step {
	next := r.prior.Next
	r.own = next == nil
	if r.own {
		proposed, wanted := r.propose()
		if !wanted {
			return Done
		}
		next = &proposed
	}
	r.ask(Request{View: r.View(), Ballot: r.request.Ballot, Next: next})
	return Ask
}

// Succeed is the proposal of a process that would lead with the copy that it got under base.
// If an attempt wins unknown to its proposer, the next is granted too, since a leader is admitted.
func Succeed(name, follower string, base View) Proposal {
	return func(latest View) (View, bool) { return latest.LedBy(name, follower), latest.Admits(name, base) }
}

// AsLeader is the proposal of a process that changes the view only while it leads.
func AsLeader(name string, change func(View) View) Proposal {
	return func(latest View) (View, bool) { return change(latest), latest.Leader == name }
}

// Resignation is the proposal of any process that knows a witness to be leaving. If too few
// would be left, it chooses new ones among the members that stay. The leader is not touched.
func Resignation(leaver string, staying []string) Proposal {
	return func(latest View) (View, bool) {
		left := slices.DeleteFunc(slices.Clone(latest.Witnesses), func(w string) bool { return !slices.Contains(staying, w) })
		needed := slices.Contains(latest.Witnesses, leaver) && 2*len(left) <= len(latest.Witnesses)
		return latest.WitnessedBy(ChooseWitnesses(staying)), needed && latest.Leader != ""
	}
}
