package rpc

import (
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/link"
)

// The requests about who is in the cluster. Their Body is the JSON of the type named.
const (
	Survey       Kind = "survey"        // News, to whichever host has the port. Answered by Done with News.
	Invite       Kind = "invite"        // To a host. Answered by Done with a membership.Ticket.
	Join         Kind = "join"          // Application, a guest's only request. Answered by Done with Admission.
	GossipPacket Kind = "gossip"        // Gossip. It is not answered.
	GossipStream Kind = "gossip-stream" // Gossip. The Bodies of later messages, both ways, are the stream.
)

// Brief asks a host for its load record and those that it has heard. It is answered by Done, with them as Body.
const Brief Kind = "brief"

// Visitors asks a host about the tasks on it. Its Body is a VisitorsQuery, and it
// is answered by Done with Tasks.
const Visitors Kind = "visitors"

// A VisitorsQuery picks one job, or if Job is empty, all but some.
type VisitorsQuery struct {
	Job    string   `json:"job,omitzero"`
	Except []string `json:"except,omitzero"`
}

// News is what one process knows of the cluster.
type News struct {
	Members []membership.Member `json:"members"`
	// Hosts are those that are alive, beginning with the one that answers.
	Hosts []membership.Card `json:"hosts,omitzero"`
}

// Gossip is a piece of memberlist's traffic.
type Gossip struct {
	From   membership.Card `json:"from"`
	Packet []byte          `json:"packet,omitzero"`
	// Load is the load records that ride on it: see sched.News.
	Load []byte `json:"load,omitzero"`
}

// An Application asks to make the guest's key a member.
type Application struct {
	Secret membership.Secret `json:"secret"`
	Name   string            `json:"name"`
}

// An Admission answers a good ticket.
type Admission struct {
	// KeyRevoked says that the ticket is unspent, and needs a new key.
	KeyRevoked bool                `json:"key_revoked,omitzero"`
	Voucher    link.Voucher        `json:"voucher"`
	Members    []membership.Member `json:"members"`
}

// An Offer is what a host's owner has said about it.
type Offer struct {
	Member    string         `json:"member"` // The start of its key.
	Memory    uint64         `json:"memory"`
	Labels    []string       `json:"labels"`
	Resources map[string]int `json:"resources"`
	Price     float64        `json:"price"`
	Shares    []string       `json:"shares"`
	Allow     []string       `json:"allow"`
}

// Filled returns an offer with nothing that JSON would show as null.
func Filled(o Offer) Offer {
	o.Labels, o.Shares, o.Allow = append([]string{}, o.Labels...), append([]string{}, o.Shares...), append([]string{}, o.Allow...)
	if o.Resources == nil {
		o.Resources = map[string]int{}
	}
	return o
}
