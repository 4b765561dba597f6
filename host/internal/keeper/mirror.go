package keeper

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/ledger"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// A Mirror is the copy of a keeper's ledger that the host of the main task holds,
// so that the job can go on while its home is away. It is made from the entries
// that the keeper sends. The zero value mirrors nothing.
type Mirror struct {
	position uint64                       // Of the last message, even if that ended the mirror.
	ledger   *ledger.Ledger[*ledger.Task] // Nil if it mirrors nothing.
	// What a handover has beside the ledger: the workers by their sessions, and the moves and the output.
	workers map[string]traffic.Assignment
	rest    *traffic.Handover
}

func blankTask() *ledger.Task { return new(ledger.Task) }

// Holds reports whether there is anything to go on from.
func (m *Mirror) Holds() bool { return m.ledger != nil }

// Clear ends the mirror.
func (m *Mirror) Clear() { *m = Mirror{} }

// Take applies a message if it is for the mirror, and reports whether it is.
func (m *Mirror) Take(message traffic.Message) bool {
	switch body := message.Body.(type) {
	case traffic.Reset:
		m.reset(body)
	case traffic.Copy:
		if m.Holds() {
			m.position = body.Position
			m.apply(body.Entry)
		}
	case traffic.Heard:
		if m.Holds() {
			m.position = body.Position
			m.workers[body.Session] = traffic.Assignment{Host: body.Host, Session: body.Session, Heard: body.Frame}
		}
	case traffic.Written:
		if m.Holds() {
			m.rest.Skip(body.Bytes)
		}
	default:
		return false
	}
	return true
}

// apply keeps the text of output too, of which a ledger has only the count.
func (m *Mirror) apply(entry traffic.Entry) {
	applied := m.ledger.Apply(entry)
	if output, ok := entry.Change.(traffic.Output); ok && applied {
		m.rest.Add(output.Stderr, output.Text)
	}
}

// Receipt returns the message that tells the keeper how far the mirror has come.
func (m *Mirror) Receipt() traffic.Message {
	return traffic.Message{Body: traffic.Copied{Position: m.position}}
}

func (m *Mirror) reset(order traffic.Reset) {
	*m = Mirror{position: order.Position}
	h, err := traffic.DecodeHandover(order.Handover)
	if err != nil { // An empty one ends the mirror.
		return
	}
	m.ledger, m.workers = ledger.New(&h.Ledger, blankTask), map[string]traffic.Assignment{}
	m.rest = &traffic.Handover{Moves: h.Moves, Shown: h.Shown, Output: h.Output}
	for _, w := range h.Workers {
		for _, stay := range w.Stays {
			if t := m.ledger.Task(stay.Task); t != nil {
				m.apply(traffic.Entry{Task: stay.Task, Change: traffic.Placed{Epoch: stay.Epoch, Session: w.Session, On: t.On()}})
			}
		}
		w.Stays = nil
		m.workers[w.Session] = w
	}
}

// HandOver empties the mirror, and returns what it held.
func (m *Mirror) HandOver() *traffic.Handover {
	h := m.rest
	h.Position, h.Ledger = m.position, *m.ledger.Save((*ledger.Task).Saved)
	for _, t := range m.ledger.Sorted(nil) {
		if w, ok := m.workers[t.Session()]; ok {
			w.Stays = append(w.Stays, stayOf(t, t.Stateless()))
			m.workers[w.Session] = w
		}
	}
	for _, session := range slices.Sorted(maps.Keys(m.workers)) {
		h.Workers = append(h.Workers, m.workers[session])
	}
	m.Clear()
	return h
}
