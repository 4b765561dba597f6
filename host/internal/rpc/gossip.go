package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
)

// This file carries a host's gossip over its connections to the others.

// fanOut is how many hosts are told at once of a change to the roster. Each
// that finds it new does the same.
const fanOut = 4

// A gossip is a packet of memberlist's or, with Stream, begins a stream that goes both ways as Pieces. It is never answered.
type gossip struct {
	Returns[Done]
	From   membership.Card
	Stream bool `json:",omitzero"`
	// Load is the load records that ride on it: see sched.News.
	Load []byte `json:",omitzero"`
	Bulk `json:"-"`
}

// Send implements membership.GossipNetwork.
func (m *Mesh) Send(to membership.Card, packet []byte) {
	go func() {
		if c, err := m.begin(to, gossip{Bulk: packet}, AnswerTime); err == nil {
			c.Close()
		}
	}()
}

// Dial implements membership.GossipNetwork.
func (m *Mesh) Dial(to membership.Card, patience time.Duration) (net.Conn, error) {
	c, err := m.begin(to, gossip{Stream: true}, patience)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go splice(c, far)
	return near, nil
}

// begin opens a channel without waiting for an answer.
func (m *Mesh) begin(to membership.Card, request gossip, patience time.Duration) (*Channel, error) {
	ctx, cancel := context.WithTimeout(m.Stopped, patience)
	defer cancel()
	e := m.route(to)
	if e.Address == "" {
		return nil, fmt.Errorf("%q listens only on its own machine", to.Name)
	}
	request.From, request.Load = m.Card, m.Dialer.Agent.News("")
	return begin(ctx, m.Dialer, e, request)
}

// splice makes a pipe's bytes a channel's pieces, until either ends.
func splice(c *Channel, pipe net.Conn) {
	go func() {
		defer c.Close()
		buffer := make([]byte, 16<<10)
		for {
			n, err := pipe.Read(buffer)
			if err != nil {
				return
			}
			c.Send(Piece{slices.Clone(buffer[:n])})
		}
	}()
	defer pipe.Close() //nolint:errcheck // It never fails.
	for {
		m, err := Await[Piece](c)
		if err != nil {
			return
		}
		if _, err := pipe.Write(m.Bulk); err != nil {
			return
		}
	}
}

func (m *Mesh) takeGossip(call *Call, g gossip, _ func(Done)) error {
	if g.From.Member != call.Conn.Member() {
		return link.ErrStranger
	}
	m.group.Heard(g.From, call.Conn.RemoteAddress())
	m.Dialer.Agent.Hear(g.Load)
	if !g.Stream {
		m.group.Deliver(g.Bulk)
		return nil
	}
	near, far := net.Pipe()
	m.group.Accept(near)
	splice(call.Channel, far)
	return nil
}

// route returns where to dial a host. Its Address is empty if there is no way.
func (m *Mesh) route(card membership.Card) membership.Entry {
	e, _ := m.cluster.entryOf(m.group.Contact(card))
	return e
}

// learn remembers a host beyond this folder and, unless via is empty, where it was reached.
// It reports false if none of the host's own addresses leads there from here.
func (m *Mesh) learn(card membership.Card, via string) (reachable bool) {
	noted, err := m.cluster.NoteHosts([]membership.Card{card}, via)
	if err != nil {
		m.NoticeOnce(fmt.Sprintf("cannot remember the host %q: %v", card.Name, err))
	}
	for _, contact := range noted {
		m.group.Learn(contact)
		_, reachable = m.cluster.entryOf(contact)
	}
	return reachable
}

// Timed implements membership.GossipNetwork.
func (m *Mesh) Timed(card membership.Card, roundTrip time.Duration) {
	m.Dialer.Agent.Time(sched.Key{Host: card.Name}, roundTrip)
}

// Welcome implements membership.GossipNetwork.
func (m *Mesh) Welcome(card membership.Card) bool { return !m.cluster.Roster.Revoked(card.Member) }

// Changed implements membership.GossipNetwork.
func (m *Mesh) Changed(card membership.Card, alive bool) {
	if !alive {
		m.Dialer.Agent.Lose(card.Name, "")
	}
	switch {
	case m.cluster.isHere(card):
	case alive:
		reachable := m.learn(card, "")
		m.Notice("met the host %q of %s", card.Name, card.Machine)
		if !reachable {
			m.Notice("%s", hint.Join(fmt.Sprintf("%q listens only on loopback, so no task can go there from here", card.Name), "start it with --listen 0.0.0.0:7700"))
		}
	default:
		m.Notice("the host %q has gone", card.Name)
	}
}

// State implements membership.GossipNetwork.
func (m *Mesh) State() []byte {
	records, _ := m.cluster.Roster.Records() // Then there is nothing to tell.
	state, _ := json.Marshal(records)
	return state
}

// MergeState implements membership.GossipNetwork.
func (m *Mesh) MergeState(state []byte) {
	var records []membership.Member
	if json.Unmarshal(state, &records) == nil {
		if err := m.merge(records); err != nil {
			m.NoticeOnce(err.Error())
		}
	}
}

// merge takes in another's roster, and passes on what was new.
func (m *Mesh) merge(records []membership.Member) error {
	news, err := m.cluster.Roster.Merge(records...)
	if news && err == nil {
		go func() {
			for _, card := range sample(slices.DeleteFunc(m.Alive(), m.cluster.isHere), fanOut) {
				if e := m.route(card); e.Address != "" {
					go m.Dialer.Survey(m.Stopped, e) //nolint:errcheck // The gossip catches up with any that is missed.
				}
			}
		}()
	}
	return AboutFolder(err)
}
