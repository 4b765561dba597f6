package membership

import (
	"errors"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/memberlist"
)

// nowhere is every host's address as far as memberlist knows, and is never
// dialled. A real host has several, so traffic is routed by the node's name.
var nowhere = &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}

var errNoRoute = errors.New("no such host")

// A transport is a memberlist.NodeAwareTransport over the group's Network.
type transport struct{ *Gossip }

func (t transport) find(to memberlist.Address) (Card, bool) {
	t.mu.Lock()
	contact, ok := t.known[to.Name]
	t.mu.Unlock()
	return contact.Card, ok && t.network.Welcome(contact.Card)
}

// WriteToAddress never fails, since memberlist would take that for its own
// fault and not suspect the other host.
func (t transport) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	if card, ok := t.find(to); ok {
		t.network.Send(card, slices.Clone(packet))
	}
	return time.Now(), nil
}

func (t transport) DialAddressTimeout(to memberlist.Address, patience time.Duration) (net.Conn, error) {
	if card, ok := t.find(to); ok {
		return t.network.Dial(card, patience)
	}
	return nil, errNoRoute
}

func (transport) WriteTo([]byte, string) (time.Time, error)           { return time.Time{}, errNoRoute }
func (transport) DialTimeout(string, time.Duration) (net.Conn, error) { return nil, errNoRoute }

func (transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return nowhere.IP, nowhere.Port, nil
}

func (t transport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t transport) StreamCh() <-chan net.Conn           { return t.streams }

func (t transport) Shutdown() error {
	close(t.closed)
	return nil
}
