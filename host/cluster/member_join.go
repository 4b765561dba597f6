package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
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
		if err := membership.CheckAddress(address); err != nil {
			return Invitation{}, err
		}
	}
	identity, err := c.network.Identity()
	if err != nil {
		return Invitation{}, err
	}
	d := c.newCaller()
	defer d.Close()
	hosts, err := c.network.List(membership.Host)
	if err != nil {
		return Invitation{}, err
	}
	hosts = slices.DeleteFunc(hosts, func(e membership.Entry) bool { return e.Owner != "" })
	var ticket membership.Ticket
	switch {
	case len(hosts) > 0:
		ticket, err = d.requestTicket(ctx, hosts, address)
	case address != "": // The host may be started afterwards.
		ticket, err = c.network.IssueTicket(identity.Member(), nil)
	default:
		err = &HostError{Reason: "there is no host for a newcomer to meet", Hint: "start one first, with `godwit host --name NAME --listen 0.0.0.0:7700`"}
	}
	if err != nil {
		return Invitation{}, err
	}
	outer := slices.DeleteFunc(slices.Clone(ticket.Addresses), membership.IsLoopback)
	if address != "" {
		ticket.Addresses = []string{address}
	} else if len(outer) > 0 {
		ticket.Addresses = outer
	}
	return Invitation{ticket.String(), ticket.Addresses, time.Now().Add(membership.TicketLife), membership.IsLoopback(ticket.Addresses[0])}, nil
}

// requestTicket prefers the host that is known by address, then this folder's
// hosts, and among them one that other machines can reach.
func (d caller) requestTicket(ctx context.Context, hosts []membership.Entry, address string) (best membership.Ticket, err error) {
	slices.Reverse(hosts)
	if i := slices.IndexFunc(hosts, func(e membership.Entry) bool { return e.Address == address || slices.Contains(e.Fallbacks, address) }); i >= 0 {
		hosts = hosts[i : i+1]
	}
	for _, host := range hosts {
		if best.Addresses != nil && host.Foreign {
			break
		}
		var ticket membership.Ticket
		ticket, err = rpc.Ask(ctx, d.Dialer, host, rpc.Invite{}, rpc.AnswerTime)
		if err != nil || len(ticket.Addresses) == 0 {
			continue
		}
		if host.Foreign && !slices.Contains(ticket.Addresses, host.Address) {
			ticket.Addresses = slices.Insert(ticket.Addresses, 0, host.Address)
		}
		best = ticket
		if address != "" || !membership.IsLoopback(ticket.Addresses[len(ticket.Addresses)-1]) {
			break
		}
	}
	if best.Addresses == nil {
		return best, &HostError{Reason: fmt.Sprintf("no host would make a ticket: %v", err), Hint: "`godwit hosts` shows which can be reached"}
	}
	return best, nil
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
	ticket, err := membership.ParseTicket(ticketText)
	if err != nil {
		return Joined{}, hint.Errorf("%w", err).Suggest("paste the whole line that `godwit invite` printed")
	}
	if name != "" {
		if err := rpc.CheckNames("member", []string{name}); err != nil {
			return Joined{}, err
		}
	}
	name = cmp.Or(name, c.network.Directory.Machine())
	identity, err := c.network.Identity()
	if err == nil {
		err = c.mayJoin(identity.Member(), ticket.Host)
	}
	if err != nil {
		return Joined{}, err
	}
	admission, address, err := rpc.ShowTicket(ctx, identity, ticket, name)
	rekeyed := admission.KeyRevoked
	if rekeyed {
		identity, err = link.NewIdentity()
		if err == nil {
			admission, address, err = rpc.ShowTicket(ctx, identity, ticket, name)
		}
	}
	if err != nil {
		return Joined{}, err
	}
	vouched := *identity
	vouched.Voucher = admission.Voucher
	if _, err := c.network.Roster.Merge(admission.Members...); err != nil {
		return Joined{}, rpc.AboutFolder(err)
	}
	if err := c.network.Roster.Adopt(&vouched); err != nil {
		return Joined{}, rpc.AboutFolder(err)
	}
	running, _ := c.network.ListHere(membership.Host) // It only decides about a hint.
	member := MemberStatus{Name: name, Key: rpc.ShortKey(vouched.Member()), Self: true, Hosts: []string{}}
	return Joined{member, rekeyed && len(running) > 0}, Open(c.network.Folder).introduce(ctx, address)
}

// mayJoin keeps a ticket from merging two clusters, whose members never agreed to that.
func (c *Cluster) mayJoin(own, host link.Member) error {
	records, err := c.network.Roster.Records()
	switch {
	case err != nil:
		return rpc.AboutFolder(err)
	case own == host:
		return hint.Errorf("the ticket was made by this very %s", rpc.FolderVariable).Suggest("run `godwit join` on the machine that is to join")
	case c.network.Roster.Revoked(host):
		return &HostError{Reason: "the ticket is from a member that has been revoked", Hint: rpc.NewTicketHint}
	case !c.network.Roster.Has(host) && slices.ContainsFunc(records, func(r membership.Member) bool { return r.Key != own && !r.Revoked }):
		return hint.Errorf("this %s has members of its own, and the ticket is from none of them", rpc.FolderVariable).
			Suggest("use another %s for a second cluster, or leave the first by removing %s", rpc.FolderVariable, c.network.Roster.MembersFolder())
	}
	return nil
}

// introduce learns of the hosts from the one at address, and makes itself known to them.
func (c *Cluster) introduce(ctx context.Context, address string) error {
	d := c.newCaller()
	defer d.Close()
	news, err := d.Survey(ctx, membership.Entry{Address: address, Foreign: true})
	if err != nil {
		return &HostError{Reason: fmt.Sprintf("joined, but then lost the host: %v", err), Hint: fmt.Sprintf("`godwit host --name NAME --peer %s` meets it again", address)}
	}
	if _, err := c.network.NoteHosts(news.Hosts, address); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, rpc.SeekWait)
	defer cancel()
	_, err = d.TellAll(ctx) // Those that miss it go by the voucher.
	return err
}
