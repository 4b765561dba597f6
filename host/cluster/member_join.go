package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/contacts"
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/roster"
	"github.com/godwit-vm/godwit/wire/link"
)

const (
	// guestTime is how long a stranger may keep a connection.
	guestTime = 20 * time.Second
	// applicationSize is far more than a secret and a name need.
	applicationSize = 4 << 10

	newTicketHint = "\nhint: `godwit invite` on a member prints a new one"
)

// An Invitation lets one new member in, within ten minutes.
type Invitation struct {
	Ticket    string    `json:"ticket"`
	Addresses []string  `json:"addresses"`
	Expires   time.Time `json:"expires"`
	// ThisMachineOnly says that all the addresses are on loopback.
	ThisMachineOnly bool `json:"this_machine_only"`
}

// Invite makes a ticket that leads to a host: one of this folder's if there is
// one, and else another member's. Give an address if the newcomer reaches that
// host by another than its own.
func (c *Cluster) Invite(ctx context.Context, address string) (Invitation, error) {
	if address != "" {
		if err := contacts.CheckAddress(address); err != nil {
			return Invitation{}, err
		}
	}
	identity, err := c.identity()
	if err != nil {
		return Invitation{}, err
	}
	d := c.newDialer()
	defer d.close()
	hosts, err := c.list(directory.Host)
	if err != nil {
		return Invitation{}, err
	}
	hosts = slices.DeleteFunc(hosts, func(e directory.Entry) bool { return e.Owner != "" })
	var ticket roster.Ticket
	switch {
	case len(hosts) > 0:
		ticket, err = d.requestTicket(ctx, hosts, address)
	case address != "": // The host may be started afterwards.
		ticket, err = c.issueTicket(identity.Member(), nil)
	default:
		err = &HostError{Reason: "there is no host for a newcomer to meet\nhint: start one first, with `godwit host --name NAME --listen 0.0.0.0:7700`"}
	}
	if err != nil {
		return Invitation{}, err
	}
	outer := slices.DeleteFunc(slices.Clone(ticket.Addresses), contacts.IsLoopback)
	if address != "" {
		ticket.Addresses = []string{address}
	} else if len(outer) > 0 {
		ticket.Addresses = outer
	}
	return Invitation{ticket.String(), ticket.Addresses, time.Now().Add(roster.TicketLife), contacts.IsLoopback(ticket.Addresses[0])}, nil
}

// requestTicket prefers the host that is known by address, then this folder's
// hosts, and among them one that other machines can reach.
func (d *dialer) requestTicket(ctx context.Context, hosts []directory.Entry, address string) (best roster.Ticket, err error) {
	slices.Reverse(hosts)
	if i := slices.IndexFunc(hosts, func(e directory.Entry) bool { return e.Address == address || slices.Contains(e.Fallbacks, address) }); i >= 0 {
		hosts = hosts[i : i+1]
	}
	for _, host := range hosts {
		if best.Addresses != nil && host.Foreign {
			break
		}
		var answer protocol.Message
		var ticket roster.Ticket
		if answer, err = d.ask(ctx, host, protocol.Message{Kind: protocol.Invite}, answerTime); err == nil {
			err = json.Unmarshal(answer.Body, &ticket)
		}
		if err != nil || len(ticket.Addresses) == 0 {
			continue
		}
		if host.Foreign && !slices.Contains(ticket.Addresses, host.Address) {
			ticket.Addresses = slices.Insert(ticket.Addresses, 0, host.Address)
		}
		if best = ticket; address != "" || !contacts.IsLoopback(ticket.Addresses[len(ticket.Addresses)-1]) {
			break
		}
	}
	if best.Addresses == nil {
		return best, &HostError{Reason: fmt.Sprintf("no host would make a ticket: %v\nhint: `godwit hosts` shows which can be reached", err)}
	}
	return best, nil
}

func (c *Cluster) issueTicket(inviter link.Member, addresses []string) (ticket roster.Ticket, err error) {
	identity, err := c.identity()
	if err != nil {
		return ticket, err
	}
	ticket.Host, ticket.Addresses = identity.Member(), addresses
	// A founder is on no roster until now.
	if _, err = c.roster.Merge(roster.Record{Key: ticket.Host, Name: c.directory.Machine()}); err == nil {
		ticket.Secret, err = c.roster.Issue(inviter, time.Now())
	}
	return ticket, aboutFolder(err)
}

// receiveGuest gives a stranger one try at showing a ticket.
func (c *Cluster) receiveGuest(conn *link.Conn) {
	defer conn.Close()
	defer time.AfterFunc(guestTime, conn.Close).Stop()
	stream, err := conn.Accept(context.Background())
	if err != nil {
		return
	}
	frame, err := stream.Receive(applicationSize)
	var application protocol.Application
	if err != nil || json.Unmarshal(frame.Body, &application) != nil {
		return
	}
	talk := newChannel(stream)
	if admission, err := c.admit(conn.Member(), application); err != nil {
		talk.Send(refusal(err))
	} else {
		talk.Send(carrying(protocol.Done, admission))
	}
	talk.Close()
	<-conn.Done()
}

func (c *Cluster) admit(guest link.Member, application protocol.Application) (admission protocol.Admission, err error) {
	identity, err := c.identity()
	switch {
	case err != nil:
		return admission, err
	case !c.roster.Valid(application.Secret, time.Now()):
		return admission, roster.ErrSpent
	case c.roster.Revoked(guest):
		return protocol.Admission{KeyRevoked: true}, nil
	}
	if err := c.roster.Redeem(application.Secret, time.Now()); err != nil {
		return admission, err
	}
	if _, err := c.roster.Merge(roster.Record{Key: guest, Name: application.Name}); err != nil {
		return admission, err
	}
	admission.Voucher = identity.Vouch(guest)
	admission.Members, err = c.roster.Records()
	return admission, err
}

// Joined says how a join went.
type Joined struct {
	Member MemberStatus `json:"member"`
	// Restart says that this folder's hosts and runs must be restarted, since
	// they hold a key that was revoked and has now been replaced.
	Restart bool `json:"restart"`
}

// Join makes this folder a member of the cluster that a ticket came from. An
// empty name stands for the machine's. Open the folder again to use the cluster.
func (c *Cluster) Join(ctx context.Context, ticketText, name string) (Joined, error) {
	ticket, err := roster.ParseTicket(ticketText)
	if err != nil {
		return Joined{}, fmt.Errorf("%w\nhint: paste the whole line that `godwit invite` printed", err)
	}
	if name != "" {
		if err := checkNames("member", []string{name}); err != nil {
			return Joined{}, err
		}
	}
	name = cmp.Or(name, c.directory.Machine())
	identity, err := c.identity()
	if err == nil {
		err = c.mayJoin(identity.Member(), ticket.Host)
	}
	if err != nil {
		return Joined{}, err
	}
	admission, address, err := apply(ctx, identity, ticket, name)
	rekeyed := admission.KeyRevoked
	if rekeyed {
		if identity, err = link.NewIdentity(); err == nil {
			admission, address, err = apply(ctx, identity, ticket, name)
		}
	}
	if err != nil {
		return Joined{}, err
	}
	vouched := *identity
	vouched.Voucher = admission.Voucher
	if _, err := c.roster.Merge(admission.Members...); err != nil {
		return Joined{}, aboutFolder(err)
	}
	if err := c.roster.Adopt(&vouched); err != nil {
		return Joined{}, aboutFolder(err)
	}
	running, _ := c.listHere(directory.Host) // It only decides about a hint.
	member := MemberStatus{Name: name, Key: shortKey(vouched.Member()), Self: true, Hosts: []string{}}
	return Joined{member, rekeyed && len(running) > 0}, Open(c.folder).introduce(ctx, address)
}

// mayJoin keeps a ticket from merging two clusters, whose members never agreed to that.
func (c *Cluster) mayJoin(own, host link.Member) error {
	records, err := c.roster.Records()
	switch {
	case err != nil:
		return aboutFolder(err)
	case own == host:
		return errors.New("the ticket was made by this very " + folderVariable + "\nhint: run `godwit join` on the machine that is to join")
	case c.roster.Revoked(host):
		return &HostError{Reason: "the ticket is from a member that has been revoked" + newTicketHint}
	case !c.roster.Has(host) && slices.ContainsFunc(records, func(r roster.Record) bool { return r.Key != own && !r.Revoked }):
		return fmt.Errorf("this %s has members of its own, and the ticket is from none of them\n"+
			"hint: use another %[1]s for a second cluster, or leave the first by removing %s", folderVariable, c.roster.MembersFolder())
	}
	return nil
}

// apply shows a ticket to its host, and returns the address at which that answered.
func apply(ctx context.Context, identity *link.Identity, ticket roster.Ticket, name string) (admission protocol.Admission, address string, err error) {
	local := loopback
	if slices.ContainsFunc(ticket.Addresses, func(a string) bool { return localSide(a) != loopback }) {
		local = ":0"
	}
	endpoint, err := link.NewDialer(local, identity, link.Policy{})
	if err != nil {
		return admission, "", err
	}
	defer endpoint.Close() //nolint:errcheck // Nothing is left to deliver.
	var mu sync.Mutex
	reached := map[*link.Conn]string{}
	conn, err := race(ctx, ticket.Addresses, func(ctx context.Context, address string) (*link.Conn, error) {
		conn, err := endpoint.DialAsGuest(ctx, address, ticket.Host)
		mu.Lock()
		defer mu.Unlock()
		reached[conn] = address
		return conn, err
	})
	if err != nil {
		return admission, "", &HostError{Reason: fmt.Sprintf("cannot reach the host that made the ticket: %v\n"+
			"hint: it must be running, with its UDP port open at %s; `godwit invite --address A` names another address",
			err, strings.Join(ticket.Addresses, " or "))}
	}
	defer conn.Close()
	var answer protocol.Message
	stream, err := conn.Open(ctx)
	if err == nil {
		talk := newChannel(stream)
		defer talk.Close()
		answer, err = talk.ask(carrying(protocol.Join, protocol.Application{Secret: ticket.Secret, Name: name}), guestTime)
	}
	if errors.Is(err, link.ErrStranger) { // It expects no one.
		err = roster.ErrSpent
	}
	if err != nil {
		return admission, "", &HostError{Reason: "cannot join: " + err.Error() + newTicketHint}
	}
	mu.Lock()
	defer mu.Unlock()
	return admission, reached[conn], json.Unmarshal(answer.Body, &admission)
}

// introduce learns of the hosts from the one at address, and makes itself known to them.
func (c *Cluster) introduce(ctx context.Context, address string) error {
	d := c.newDialer()
	defer d.close()
	news, err := d.survey(ctx, directory.Entry{Address: address, Foreign: true})
	if err != nil {
		return &HostError{Reason: fmt.Sprintf("joined, but then lost the host: %v\nhint: `godwit host --name NAME --peer %s` meets it again", err, address)}
	}
	if _, err := c.noteHosts(news.Hosts, address); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, seekWait)
	defer cancel()
	_, err = d.tellAll(ctx) // Those that miss it go by the voucher.
	return err
}
