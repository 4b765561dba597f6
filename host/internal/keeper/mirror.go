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

// Take applies a message if it is for the mirror, and reports whether it is.
func (mirror *Mirror) Take(m traffic.Message) bool {
	switch body := m.Body.(type) {
	case traffic.Reset:
		mirror.reset(body.Handover)
		mirror.position = body.Position
	case traffic.Copy:
		if mirror.Holds() {
			mirror.apply(body.Entry)
			mirror.position, mirror.handover.Position = body.Position, body.Position
		}
	case traffic.Heard:
		if mirror.Holds() {
			mirror.assignments[body.Session] = traffic.Assignment{Host: body.Host, Session: body.Session, Heard: body.Frame}
			mirror.position, mirror.handover.Position = body.Position, body.Position
		}
	case traffic.Written:
		if mirror.Holds() {
			mirror.handover.Skip(body.Bytes)
		}
	default:
		return false
	}
	return true
}

// Receipt returns the message that tells the keeper how far the mirror has come.
func (mirror *Mirror) Receipt() traffic.Message {
	return traffic.Message{Body: traffic.Copied{Position: mirror.position}}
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

func (mirror *Mirror) apply(entry traffic.Entry) {
	if _, ok := entry.Change.(traffic.Heeded); ok {
		mirror.ended.heed(entry.Task)
	}
	r := mirror.live[entry.Task]
	if r == nil {
		return
	}
	r.count(entry.Change)
	switch c := entry.Change.(type) {
	case traffic.Output:
		mirror.handover.Add(c.Stderr, c.Text)
	case traffic.Log:
		r.log = append(r.log, c.Answers...)
	case traffic.Spawn:
		if soundSpawn(&c) && mirror.live[c.Child] == nil {
			child := spawned(&c)
			child.after, mirror.live[child.id] = c.After, &child
		}
	case traffic.Send:
		if to := mirror.live[c.To]; to != nil {
			to.mail = append(to.mail, wire.Letter{From: r.id, Tag: c.Tag, Value: c.Value})
		}
	case traffic.Checkpoint:
		if r.covers(c.Saved) {
			r.keep(c.Saved)
		}
	case traffic.Placed:
		r.epoch, r.on, r.after, mirror.sessions[r.id] = c.Epoch, c.On, nil, c.Session
	case traffic.Ended:
		delete(mirror.live, r.id)
		delete(mirror.sessions, r.id)
		mirror.ended.put(r.id, ending{c.Result, c.Failure, c.Unheeded})
		mirror.handover.Ledger.Steps += c.Steps
		mirror.handover.Ledger.NativeSteps += c.NativeSteps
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
