package keeper

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// A Mirror is the copy of a keeper's ledger that the host of the main task holds,
// so that the job can go on while its home is away. It is made from the changes
// that the keeper sends. The zero value mirrors nothing.
type Mirror struct {
	position    uint64            // Of the last change, even if that ended the mirror.
	handover    *traffic.Handover // But for its tasks and assignments.
	live        map[string]*record
	ended       endings
	sessions    map[string]string // Of the tasks that are on a worker.
	assignments map[string]traffic.Assignment
}

// Holds reports whether there is anything to go on from.
func (mirror *Mirror) Holds() bool { return mirror.handover != nil }

// Clear ends the mirror.
func (mirror *Mirror) Clear() { *mirror = Mirror{} }

// Take applies a message if it is a change, and reports whether it is.
func (mirror *Mirror) Take(m *traffic.Message) bool {
	if m.Kind != traffic.Copy {
		return false
	}
	kind := traffic.Kind(m.Move)
	switch {
	case kind == traffic.Reset:
		mirror.reset(m.Body)
		mirror.position = m.Spent
	case mirror.Holds():
		mirror.apply(kind, m)
		mirror.position, mirror.handover.Position = m.Spent, m.Spent
	}
	return true
}

// Receipt returns the message that tells the keeper how far the mirror has come.
func (mirror *Mirror) Receipt() traffic.Message {
	return traffic.Message{Kind: traffic.Copied, Count: mirror.position}
}

func (mirror *Mirror) reset(encoded []byte) {
	*mirror = Mirror{}
	e, err := traffic.DecodeHandover(encoded)
	if err != nil { // An empty one ends the mirror.
		return
	}
	*mirror = Mirror{handover: e, live: map[string]*record{}, ended: endingsOf(&e.Ledger), sessions: map[string]string{}, assignments: map[string]traffic.Assignment{}}
	for i := range e.Ledger.Live {
		r := recordOf(&e.Ledger.Live[i])
		r.after, mirror.live[r.id] = e.Ledger.Live[i].After, r
	}
	for _, assignment := range e.Workers {
		for _, stay := range assignment.Stays {
			if r := mirror.live[stay.Task]; r != nil {
				r.epoch, mirror.sessions[r.id] = stay.Epoch, assignment.Session
			}
		}
		assignment.Stays = nil
		mirror.assignments[assignment.Session] = assignment
	}
	e.Ledger.Live, e.Ledger.Ended, e.Workers = nil, nil, nil
}

func (mirror *Mirror) apply(kind traffic.Kind, m *traffic.Message) {
	switch r := mirror.live[m.Task]; {
	case kind == traffic.Printed:
		mirror.handover.Skip(m.Count)
	case kind == traffic.Heard:
		mirror.assignments[m.Peer] = traffic.Assignment{Host: m.Text, Session: m.Peer, Heard: m.Count}
	case kind == traffic.Watch:
		mirror.ended.heed(m.Peer)
	case r != nil:
		r.count(kind, m)
		mirror.applyTo(r, kind, m)
	}
}

func (mirror *Mirror) applyTo(r *record, kind traffic.Kind, m *traffic.Message) {
	switch kind {
	case traffic.Output:
		mirror.handover.Add(m.Flag, m.Body)
	case traffic.Log:
		r.log = append(r.log, m.Body...)
	case traffic.Spawn:
		if soundSpawn(m) && mirror.live[m.Peer] == nil {
			child := spawned(m)
			child.after, mirror.live[child.id] = m.Names, &child
		}
	case traffic.Send:
		if to := mirror.live[m.Peer]; to != nil {
			to.mail = append(to.mail, wire.Letter{From: r.id, Tag: m.Text, Value: m.Body})
		}
	case traffic.Checkpoint:
		if r.covers(m.Saved) {
			r.keep(m.Saved)
		}
	case traffic.Start:
		r.epoch, r.on, r.after, mirror.sessions[r.id] = m.Epoch, m.Text, nil, m.Peer
	case traffic.End:
		delete(mirror.live, r.id)
		delete(mirror.sessions, r.id)
		mirror.ended.put(r.id, ending{m.Body, m.Failure, m.Flag})
		mirror.handover.Ledger.Steps += m.Steps
		mirror.handover.Ledger.NativeSteps += m.NativeSteps
	}
}

// HandOver empties the mirror, and returns what it held.
func (mirror *Mirror) HandOver() *traffic.Handover {
	e := mirror.handover
	e.Ledger.Ended = mirror.ended.list()
	for _, id := range slices.SortedFunc(maps.Keys(mirror.live), traffic.CompareIDs) {
		r := mirror.live[id]
		e.Ledger.Live = append(e.Ledger.Live, r.asSaved(r.saved))
		if assignment, ok := mirror.assignments[mirror.sessions[id]]; ok {
			assignment.Stays = append(assignment.Stays, traffic.Stay{Task: id, Epoch: r.epoch, Stateless: r.lacksCheckpoint()})
			mirror.assignments[assignment.Session] = assignment
		}
	}
	for _, session := range slices.Sorted(maps.Keys(mirror.assignments)) {
		e.Workers = append(e.Workers, mirror.assignments[session])
	}
	*mirror = Mirror{}
	return e
}
