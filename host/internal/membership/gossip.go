package membership

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"log"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/godwit-vm/godwit/internal/hint"
)

// This file finds out which hosts are alive, with hashicorp/memberlist. It
// opens no port: its caller carries the packets, over connections that it trusts.

// A GossipNetwork carries a group's traffic, and is told what it finds out.
type GossipNetwork interface {
	// Send delivers a packet to the host's [Gossip.Deliver], or loses it. It does not wait.
	Send(to Card, packet []byte)
	// Dial opens a stream to the host's [Gossip.Accept].
	Dial(to Card, patience time.Duration) (net.Conn, error)
	// Welcome reports whether a host may be in the group.
	Welcome(Card) bool
	// Changed says that another host has come or gone. It is called under memberlist's lock, so it must not call Meet or Leave.
	Changed(card Card, alive bool)
	// Timed says how long another host took to answer a ping.
	Timed(card Card, roundTrip time.Duration)
	// State is passed to the MergeState of another host now and then.
	State() []byte
	MergeState([]byte)
}

// A Gossip is one host's part in the gossip.
type Gossip struct {
	network GossipNetwork
	self    Card
	meta    []byte
	list    *memberlist.Memberlist
	packets chan *memberlist.Packet
	streams chan net.Conn
	closed  chan struct{}

	mu    sync.Mutex
	known map[string]Contact // By ID, the hosts that a packet may be addressed to, with the ways there.
	alive map[string]Card
}

// StartGossip makes a group whose only host is self.
func StartGossip(self Card, network GossipNetwork) (*Gossip, error) {
	g := &Gossip{
		network: network, self: self, closed: make(chan struct{}),
		packets: make(chan *memberlist.Packet, 256), streams: make(chan net.Conn),
		known: map[string]Contact{}, alive: map[string]Card{},
	}
	for {
		g.meta, _ = json.Marshal(self) // Plain data cannot fail.
		if len(g.meta) <= memberlist.MetaMaxSize {
			break
		}
		if len(self.Addresses) <= 1 {
			return nil, hint.Errorf("the host's name and address are too long to announce").Suggest("choose a shorter name")
		}
		self.Addresses = self.Addresses[:len(self.Addresses)-1]
	}
	// The times allow for a slow link and a busy machine: a host that is wrongly
	// given up costs more than one that is missed a few seconds late.
	config := memberlist.DefaultLANConfig()
	config.Name, config.RequireNodeNames = self.ID, true
	config.ProbeInterval, config.ProbeTimeout = 2*time.Second, time.Second
	config.SuspicionMult, config.SuspicionMaxTimeoutMult, config.AwarenessMaxMultiplier = 3, 2, 3
	// It wakes to pass news on whether there is any or not, and waking is most of what an idle host does.
	config.GossipInterval, config.PushPullInterval = 500*time.Millisecond, 15*time.Second
	config.DisableTcpPings, config.EnableCompression = true, false
	config.Logger = log.New(io.Discard, "", 0)
	config.Transport = transport{g}
	config.Delegate, config.Events, config.Alive, config.Ping = delegate{g}, delegate{g}, delegate{g}, delegate{g}
	var err error
	g.list, err = memberlist.Create(config)
	return g, err
}

// Meet swaps all that is known with another host.
func (g *Gossip) Meet(other Card) error {
	g.Learn(Contact{Card: other})
	_, err := g.list.Join([]string{other.ID + "/" + nowhere.String()})
	return err
}

// Alive returns the hosts that are thought to be alive, this one included, oldest first.
func (g *Gossip) Alive() []Card {
	g.mu.Lock()
	cards := slices.Collect(maps.Values(g.alive))
	g.mu.Unlock()
	slices.SortFunc(cards, func(a, b Card) int {
		return cmp.Or(cmp.Compare(a.Started, b.Started), cmp.Compare(a.ID, b.ID))
	})
	return slices.DeleteFunc(cards, func(c Card) bool { return c.ID != g.self.ID && !g.network.Welcome(c) })
}

// Has reports whether the host with an ID is thought to be alive.
func (g *Gossip) Has(id string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, alive := g.alive[id]
	return alive
}

// Deliver hands over a packet that another host sent.
func (g *Gossip) Deliver(packet []byte) {
	select {
	case g.packets <- &memberlist.Packet{Buf: packet, From: nowhere, Timestamp: time.Now()}:
	default: // Gossip survives loss.
	}
}

// Accept hands over a stream that another host opened. The group closes it.
func (g *Gossip) Accept(stream net.Conn) {
	select {
	case g.streams <- stream:
	case <-g.closed:
		_ = stream.Close() // Nothing was written.
	}
}

// Learn adds a host to those that can be addressed, or a new Via to one of them.
func (g *Gossip) Learn(contact Contact) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if old, known := g.known[contact.ID]; known {
		contact.Card, contact.Via = old.Card, cmp.Or(contact.Via, old.Via)
	}
	g.known[contact.ID] = contact
}

// Heard comes before Deliver and Accept. It adds where a host's packets come from to the ways
// back there. A host dials from its own port, so that may work where its own idea of its address does not.
func (g *Gossip) Heard(from Card, address string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Contains(from.Addresses, address) {
		from.Addresses = append(slices.Clip(from.Addresses), address)
	}
	g.known[from.ID] = Contact{Card: from, Via: g.known[from.ID].Via}
}

// Contact returns a card with all the ways that are known to its host.
func (g *Gossip) Contact(card Card) Contact {
	g.mu.Lock()
	defer g.mu.Unlock()
	if contact, known := g.known[card.ID]; known {
		return contact
	}
	return Contact{Card: card}
}

// A delegate takes memberlist's calls.
type delegate struct{ *Gossip }

func cardOf(node *memberlist.Node) (card Card, ok bool) {
	return card, json.Unmarshal(node.Meta, &card) == nil && card.ID == node.Name
}

func (d delegate) NotifyAlive(node *memberlist.Node) error {
	card, ok := cardOf(node)
	if !ok || card.ID != d.self.ID && !d.network.Welcome(card) {
		return errors.New("not welcome")
	}
	d.Learn(Contact{Card: card})
	return nil
}

func (d delegate) NotifyJoin(node *memberlist.Node)  { d.change(node, true) }
func (d delegate) NotifyLeave(node *memberlist.Node) { d.change(node, false) }

func (d delegate) change(node *memberlist.Node, alive bool) {
	card, _ := cardOf(node) // NotifyAlive has checked it.
	d.mu.Lock()
	d.alive[card.ID] = card
	if !alive {
		delete(d.alive, card.ID)
		delete(d.known, card.ID)
	}
	d.mu.Unlock()
	if card.ID != d.self.ID {
		d.network.Changed(card, alive)
	}
}

func (d delegate) NotifyPingComplete(node *memberlist.Node, roundTrip time.Duration, _ []byte) {
	card, _ := cardOf(node) // NotifyAlive has checked it.
	d.network.Timed(card, roundTrip)
}

func (delegate) AckPayload() []byte                      { return nil }
func (d delegate) NodeMeta(int) []byte                   { return d.meta }
func (d delegate) LocalState(bool) []byte                { return d.network.State() }
func (d delegate) MergeRemoteState(state []byte, _ bool) { d.network.MergeState(state) }

// A card never changes, and there are no broadcasts beside memberlist's own.
func (delegate) NotifyUpdate(*memberlist.Node)   {}
func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
