package network

import (
	"context"
	"encoding/json"
	"time"

	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/roster"
	"github.com/godwit-vm/godwit/host/internal/talk"
	"github.com/godwit-vm/godwit/wire/link"
)

const (
	// GuestTime is how long a stranger may keep a connection.
	GuestTime = 20 * time.Second
	// applicationSize is far more than a secret and a name need.
	applicationSize = 4 << 10
)

// IssueTicket makes a ticket that leads to this folder's hosts at those addresses.
func (c *Cluster) IssueTicket(inviter link.Member, addresses []string) (ticket roster.Ticket, err error) {
	identity, err := c.Identity()
	if err != nil {
		return ticket, err
	}
	ticket.Host, ticket.Addresses = identity.Member(), addresses
	// A founder is on no roster until now.
	if _, err = c.Roster.Merge(roster.Record{Key: ticket.Host, Name: c.Directory.Machine()}); err == nil {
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
	frame, err := stream.Receive(applicationSize)
	var application protocol.Application
	if err != nil || json.Unmarshal(frame.Body, &application) != nil {
		return
	}
	guest := talk.New(stream)
	if admission, err := c.admit(conn.Member(), application); err != nil {
		guest.Send(talk.Refusal(err))
	} else {
		guest.Send(talk.Carrying(protocol.Done, admission))
	}
	guest.Close()
	<-conn.Done()
}

func (c *Cluster) admit(guest link.Member, application protocol.Application) (admission protocol.Admission, err error) {
	identity, err := c.Identity()
	switch {
	case err != nil:
		return admission, err
	case !c.Roster.Valid(application.Secret, time.Now()):
		return admission, roster.ErrSpent
	case c.Roster.Revoked(guest):
		return protocol.Admission{KeyRevoked: true}, nil
	}
	if err := c.Roster.Redeem(application.Secret, time.Now()); err != nil {
		return admission, err
	}
	if _, err := c.Roster.Merge(roster.Record{Key: guest, Name: application.Name}); err != nil {
		return admission, err
	}
	admission.Voucher = identity.Vouch(guest)
	admission.Members, err = c.Roster.Records()
	return admission, err
}
