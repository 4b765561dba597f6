package replica

import "cmp"

// A Ballot orders the attempts to choose one view. Higher ones win.
type Ballot struct {
	Number uint64 `json:"number"`
	// Proposer is never used for two attempts with the same number.
	Proposer string `json:"proposer"`
}

func (b Ballot) compare(other Ballot) int {
	return cmp.Or(cmp.Compare(b.Number, other.Number), cmp.Compare(b.Proposer, other.Proposer))
}

// A Request is put to a witness. It may be lost, doubled or late.
type Request struct {
	// View has been chosen. With nothing else, the request only tells of that, and reads.
	View View `json:"view"`
	// Ballot asks for a promise to accept nothing lower or, with Next, to accept that view.
	Ballot Ballot `json:"ballot,omitzero"`
	Next   *View  `json:"next,omitzero"`
}

// A Witness is what one member of the cluster has stored of a job. It is also that member's answer to any request.
//
// Invariant: Promised, Accepted and Next concern the view after View, and Accepted is not above Promised.
type Witness struct {
	View     View   `json:"view"`
	Promised Ballot `json:"promised,omitzero"`
	Accepted Ballot `json:"accepted,omitzero"`
	Next     *View  `json:"next,omitzero"`
}

// Step takes a request, and reports whether the witness has changed.
// If so, it must be on disk before it is given as the answer.
func (w *Witness) Step(r Request) (changed bool) {
	order := r.View.Compare(w.View)
	if order > 0 {
		*w = Witness{View: r.View}
	}
	if order < 0 || r.Ballot == (Ballot{}) || r.Ballot.compare(w.Promised) < 0 {
		return order > 0
	}
	w.Promised = r.Ballot
	if r.Next != nil {
		w.Accepted, w.Next = r.Ballot, r.Next
	}
	return true
}
