package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
)

const fewestKeyDigits = 6

// A MemberStatus describes one GODWIT_HOME of the cluster.
type MemberStatus struct {
	Name    string   `json:"name"`
	Key     string   `json:"key"` // Its start, in hex.
	Self    bool     `json:"self"`
	Revoked bool     `json:"revoked"`
	Hosts   []string `json:"hosts"` // Those that were met, running or not.

	key link.Member
}

// Members lists the members by name, those that were revoked too.
func (c *Cluster) Members() ([]MemberStatus, error) {
	identity, err := c.network.Identity()
	if err != nil {
		return nil, err
	}
	hosts, err := c.network.List(membership.Host) // Which brings the roster up to date.
	if err != nil {
		return nil, err
	}
	records, err := c.network.Roster.Records()
	if err != nil {
		return nil, rpc.AboutFolder(err)
	}
	own, known := identity.Member(), c.network.Book.All()
	if !c.network.Roster.Has(own) {
		records = append(records, membership.Member{Key: own, Name: c.network.Directory.Machine()})
	}
	members := make([]MemberStatus, len(records))
	for i, r := range records {
		m := MemberStatus{Name: r.Name, Key: rpc.ShortKey(r.Key), Self: r.Key == own, Revoked: r.Revoked, Hosts: []string{}, key: r.Key}
		for _, contact := range known {
			if contact.Member == r.Key {
				m.Hosts = append(m.Hosts, contact.Name)
			}
		}
		for _, e := range hosts {
			if m.Self && !e.Foreign && e.Owner == "" {
				m.Hosts = append(m.Hosts, e.Name)
			}
		}
		slices.Sort(m.Hosts)
		m.Hosts = slices.Compact(m.Hosts)
		members[i] = m
	}
	return members, nil
}

// Revoked says how a revocation went.
type Revoked struct {
	Member MemberStatus `json:"member"`
	// Untold are the hosts that could not be reached. They hear of it from the
	// first member that they talk to.
	Untold []string `json:"untold"`
}

// Revoke cuts a member off for good. It may be given by its name, by the start
// of its key, or by the name of one of its hosts.
func (c *Cluster) Revoke(ctx context.Context, name string) (Revoked, error) {
	d := c.newCaller()
	defer d.Close()
	members, err := c.Members()
	err = cmp.Or(err, c.network.Refusal())
	if err != nil {
		return Revoked{}, err
	}
	member, err := findMember(members, name)
	if err != nil {
		return Revoked{}, err
	}
	member.Revoked = true
	if _, err := c.network.Roster.Merge(membership.Member{Key: member.key, Name: member.Name, Revoked: true}); err != nil {
		return Revoked{}, rpc.AboutFolder(err)
	}
	untold, err := d.TellAll(ctx)
	return Revoked{member, untold}, err
}

func findMember(members []MemberStatus, name string) (MemberStatus, error) {
	matches := slices.DeleteFunc(slices.Clone(members), func(m MemberStatus) bool {
		byKey := len(name) >= fewestKeyDigits && strings.HasPrefix(m.key.String(), strings.ToLower(name))
		return !byKey && m.Name != name && !slices.Contains(m.Hosts, name)
	})
	others := slices.DeleteFunc(slices.Clone(matches), func(m MemberStatus) bool { return m.Self })
	current := slices.DeleteFunc(slices.Clone(others), func(m MemberStatus) bool { return m.Revoked })
	switch {
	case len(matches) == 0:
		return MemberStatus{}, hint.Errorf("there is no member %q", name).Suggest("`godwit members` lists their names, keys and hosts")
	case len(others) == 0:
		return MemberStatus{}, hint.Errorf("%q is this member itself", name).Suggest("revoke it from another member")
	case len(current) == 0: // Telling the hosts again does no harm.
		return others[0], nil
	case len(current) > 1:
		return MemberStatus{}, hint.Errorf("%q fits %d members", name, len(current)).Suggest("give one's key, such as %s; `godwit members` lists them", current[0].Key)
	}
	return current[0], nil
}
