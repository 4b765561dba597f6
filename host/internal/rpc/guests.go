package rpc

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/link"
)

const (
	// GuestTime is how long a stranger may keep a connection.
	GuestTime = 20 * time.Second
	// joinSize is far more than a secret and a name need.
	joinSize = 4 << 10
)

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

// receiveGuest gives a stranger one try at showing a ticket.
func (c *Cluster) receiveGuest(conn *link.Conn) {
	defer conn.Close()
	defer time.AfterFunc(GuestTime, conn.Close).Stop()
	stream, err := conn.Accept(context.Background())
	if err != nil {
		return
	}
	Handler(Routes{Handle(c.admit)}.Serve).serve(conn, stream, 0)
	<-conn.Done()
}

func (c *Cluster) admit(call *Call, application Join) (admission Admission, err error) {
	guest := call.Conn.Member()
	identity, err := c.Identity()
	switch {
	case err != nil:
		return admission, err
	case len(call.request.Fields) > joinSize:
		return admission, errors.New("the request is too long")
	case !c.Roster.Valid(application.Secret, time.Now()):
		return admission, membership.ErrSpent
	case c.Roster.Revoked(guest):
		return Admission{KeyRevoked: true}, nil
	}
	if err := c.Roster.Redeem(application.Secret, time.Now()); err != nil {
		return admission, err
	}
	if _, err := c.Roster.Merge(membership.Member{Key: guest, Name: application.Name}); err != nil {
		return admission, err
	}
	admission.Voucher = identity.Vouch(guest)
	admission.Members, err = c.Roster.Records()
	return admission, err
}
