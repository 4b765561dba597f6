package rpc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/link"
)

// This file holds both ends of the showing of a ticket, which is all that a stranger may do.

const (
	// joinTime is how long a stranger may keep a connection.
	joinTime = 20 * time.Second
	// joinSize is far more than a secret and a name need.
	joinSize = 4 << 10
	// NewTicketHint goes with the refusal of a ticket.
	NewTicketHint = "`godwit invite` on a member prints a new one"
)

type (
	// Invite asks a host for a ticket.
	Invite struct{ Returns[membership.Ticket] }
	// Join asks to make the caller's key a member.
	Join struct {
		Returns[Admission]
		Secret membership.Secret
		Name   string
	}
)

// An Admission answers a good ticket.
type Admission struct {
	// KeyRevoked says that the ticket is unspent, and needs a new key.
	KeyRevoked bool                `json:"key_revoked,omitzero"`
	Voucher    link.Voucher        `json:"voucher"`
	Members    []membership.Member `json:"members"`
}

// IssueTicket makes a ticket that leads to this folder's hosts at those addresses.
func (c *Cluster) IssueTicket(inviter link.Member, addresses []string) (ticket membership.Ticket, err error) {
	identity, err := c.Identity()
	if err != nil {
		return ticket, err
	}
	ticket.Host, ticket.Addresses = identity.Member(), addresses
	// A founder is on no roster until now.
	_, err = c.Roster.Merge(membership.Member{Key: ticket.Host, Name: c.Directory.Machine()})
	if err == nil {
		ticket.Secret, err = c.Roster.Issue(inviter, time.Now())
	}
	return ticket, AboutFolder(err)
}

func (m *Mesh) answerInvite(call *Call, _ Invite) (membership.Ticket, error) {
	return m.cluster.IssueTicket(call.Conn.Member(), m.Card.Addresses)
}

// ShowTicket asks the host that made a ticket to let this key in, and returns the address at which that answered.
func ShowTicket(ctx context.Context, identity *link.Identity, ticket membership.Ticket, name string) (admission Admission, address string, err error) {
	local := Loopback
	if slices.ContainsFunc(ticket.Addresses, func(a string) bool { return localSide(a) != Loopback }) {
		local = ":0"
	}
	endpoint, err := link.NewDialer(local, identity, link.Policy{})
	if err != nil {
		return admission, "", err
	}
	defer endpoint.Close() //nolint:errcheck // Nothing is left to deliver.
	conn, address, err := dialAny(ctx, ticket.Addresses, func(ctx context.Context, address string) (*link.Conn, error) {
		return endpoint.DialAsNewcomer(ctx, address, ticket.Host)
	})
	if err != nil {
		return admission, "", &keeper.HostError{
			Reason: fmt.Sprintf("cannot reach the host that made the ticket: %v", err),
			Hint:   fmt.Sprintf("it must be running, with its UDP port open at %s; `godwit invite --address A` names another address", strings.Join(ticket.Addresses, " or ")),
		}
	}
	defer conn.Close()
	stream, err := conn.Open(ctx)
	if err == nil {
		c := newChannel(stream)
		defer c.Close()
		stream.SetDeadline(time.Now().Add(joinTime))
		c.Send(Join{Secret: ticket.Secret, Name: name})
		admission, err = Await[Admission](c)
	}
	if errors.Is(err, link.ErrStranger) { // It expects no one.
		err = membership.ErrSpent
	}
	if err != nil {
		return admission, "", &keeper.HostError{Reason: "cannot join: " + err.Error(), Hint: NewTicketHint}
	}
	return admission, address, nil
}

// receiveNewcomer gives a stranger one try at showing a ticket.
func (c *Cluster) receiveNewcomer(conn *link.Conn) {
	defer conn.Close()
	defer time.AfterFunc(joinTime, conn.Close).Stop()
	stream, err := conn.Accept(context.Background())
	if err != nil {
		return
	}
	Handler(Routes{Handle(c.admit)}.Serve).serve(conn, stream, 0)
	<-conn.Done()
}

func (c *Cluster) admit(call *Call, application Join) (admission Admission, err error) {
	newcomer := call.Conn.Member()
	identity, err := c.Identity()
	switch {
	case err != nil:
		return admission, err
	case len(call.request.Fields) > joinSize:
		return admission, errors.New("the request is too long")
	case !c.Roster.Valid(application.Secret, time.Now()):
		return admission, membership.ErrSpent
	case c.Roster.Revoked(newcomer):
		return Admission{KeyRevoked: true}, nil
	}
	if err := c.Roster.Redeem(application.Secret, time.Now()); err != nil {
		return admission, err
	}
	if _, err := c.Roster.Merge(membership.Member{Key: newcomer, Name: application.Name}); err != nil {
		return admission, err
	}
	admission.Voucher = identity.Vouch(newcomer)
	admission.Members, err = c.Roster.Records()
	return admission, err
}
