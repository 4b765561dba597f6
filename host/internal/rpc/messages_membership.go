package rpc

import (
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/internal/link"
)

// The requests about who is in the cluster.
type (
	// Survey is for whichever host has the port.
	Survey struct {
		Returns[News]
		Members []membership.Member
	}
	// Invite asks a host for a ticket.
	Invite struct{ Returns[membership.Ticket] }
	// Join is a guest's only request. It asks to make the guest's key a member.
	Join struct {
		Returns[Admission]
		Secret membership.Secret
		Name   string
	}
)

// News is what one process knows of the cluster.
type News struct {
	Members []membership.Member `json:"members"`
	// Hosts are those that are alive, beginning with the one that answers.
	Hosts []membership.Card `json:"hosts,omitzero"`
}

// A gossip is a packet of memberlist's or, with Stream, begins a stream that goes both ways as Pieces. It is never answered.
type gossip struct {
	Returns[Done]
	From   membership.Card
	Stream bool `json:",omitzero"`
	// Load is the load records that ride on it: see sched.News.
	Load []byte `json:",omitzero"`
	Bulk `json:"-"`
}

// An Admission answers a good ticket.
type Admission struct {
	// KeyRevoked says that the ticket is unspent, and needs a new key.
	KeyRevoked bool                `json:"key_revoked,omitzero"`
	Voucher    link.Voucher        `json:"voucher"`
	Members    []membership.Member `json:"members"`
}

// An Offer is what a host's owner has said about it.
type Offer = sched.Offer

// Filled returns an offer with nothing that JSON would show as null.
func Filled(o Offer) Offer {
	o.Labels, o.Shares, o.Allow = append([]string{}, o.Labels...), append([]string{}, o.Shares...), append([]string{}, o.Allow...)
	if o.Resources == nil {
		o.Resources = map[string]int{}
	}
	return o
}
