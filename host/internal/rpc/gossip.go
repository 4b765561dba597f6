package rpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
)

// This file carries a host's gossip over its connections to the others. Sooner or later it
// has one to each, so they are quiet ones, which cost nothing between two packets.

// fanOut is how many hosts are told at once of a change to the roster. Each
// that finds it new does the same.
const fanOut = 4

// brokenAfter is the silence after which a quiet connection is given up. It is long,
// since a host that is merely overloaded would get a handshake on top.
const brokenAfter = 2 * AnswerTime

// replyTime is how long a channel that has brought a packet stays open for one in return.
// Most are pings, and a second channel for the answer would double their cost.
const replyTime = 100 * time.Millisecond

// A gossip is a packet of memberlist's or, with Stream, begins a stream that goes both ways as Pieces.
type gossip struct {
	Returns[gossipReply]
	From   membership.Card
	Stream bool `json:",omitzero"`
	// Load is the load records that ride on it: see sched.News.
	Load []byte `json:",omitzero"`
	Bulk `json:"-"`
}

// A gossipReply is a packet that goes the other way. With none to send, the host just hangs up.
type gossipReply struct {
	Load []byte `json:",omitzero"`
	Bulk `json:"-"`
}

// Send implements membership.GossipNetwork.
func (m *Mesh) Send(to membership.Card, packet []byte) {
	if reply := m.takeReply(to.ID); reply != nil {
		reply <- packet
		return
	}
	go func() {
		c, err := m.begin(to, gossip{Bulk: packet}, AnswerTime)
		if err != nil {
			return
		}
		defer c.Close()
		c.stream.SetDeadline(time.Now().Add(brokenAfter))
		switch answer, err := Await[gossipReply](c); {
		case err == nil:
			m.Dialer.Agent.Hear(answer.Load)
			m.group.Deliver(answer.Bulk)
		case errors.Is(err, link.ErrSilent): // The next packet looks for another way there.
			m.Dialer.dropQuiet(to.ID)
		}
	}()
}

// takeReply returns the place for one packet to a host that has just sent one, or nil.
func (m *Mesh) takeReply(id string) chan<- []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	reply := m.replies[id]
	delete(m.replies, id)
	return reply
}

// deliver hands a packet to memberlist, and returns the one that that sends back soon, or nil.
func (m *Mesh) deliver(from string, packet []byte) []byte {
	reply := make(chan []byte, 1)
	m.mu.Lock()
	_, taken := m.replies[from]
	if !taken {
		m.replies[from] = reply
	}
	m.mu.Unlock()
	m.group.Deliver(packet)
	if taken {
		return nil
	}
	select {
	case answer := <-reply:
		return answer
	case <-time.After(replyTime):
	}
	m.mu.Lock()
	unused := m.replies[from] == reply
	if unused {
		delete(m.replies, from)
	}
	m.mu.Unlock()
	if unused {
		return nil
	}
	return <-reply // Send has just taken it.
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
	e.Quiet = true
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

func (m *Mesh) takeGossip(call *Call, g gossip, reply func(gossipReply)) error {
	if g.From.Member != call.Conn.Member() {
		return link.ErrStranger
	}
	call.Conn.SetQuiet()
	m.group.Heard(g.From, call.Conn.RemoteAddress())
	m.Dialer.Agent.Hear(g.Load)
	if !g.Stream {
		if packet := m.deliver(g.From.ID, g.Bulk); packet != nil {
			reply(gossipReply{Load: m.Dialer.Agent.News(""), Bulk: packet})
		}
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
	case m.isHere(card):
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
func (m *Mesh) State() []byte { return m.roster.Get() }

func (m *Mesh) readRoster() []byte {
	records, _ := m.cluster.Roster.Records() // Then there is nothing to tell.
	state, _ := json.Marshal(records)
	return state
}

// MergeState implements membership.GossipNetwork.
func (m *Mesh) MergeState(state []byte) {
	var records []membership.Member
	if !bytes.Equal(state, m.State()) && json.Unmarshal(state, &records) == nil {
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
			for _, card := range sample(slices.DeleteFunc(m.Alive(), m.isHere), fanOut) {
				if e := m.route(card); e.Address != "" {
					go m.survey(m.Stopped, e) //nolint:errcheck // The gossip catches up with any that is missed.
				}
			}
		}()
	}
	return AboutFolder(err)
}
