package rpc

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file has a host look for those that it knows of, and that are not in the gossip.
// memberlist itself never tries a host again once it has given it up.

const (
	// A host that has been missing for long is tried after a share of that time, up to longestSeekRest.
	// One that is started again does not wait for that, since it seeks the others.
	seekRestShare   = 32
	longestSeekRest = 20 * time.Second
)

// A search is for the host at one address.
type search struct {
	began, tried time.Time
	underWay     bool
}

func (s *search) isDue(now time.Time) bool {
	return !s.underWay && now.Sub(s.tried) >= min(now.Sub(s.began)/seekRestShare, longestSeekRest)
}

// readKnown returns the hosts that this folder has met, and still trusts.
func (m *Mesh) readKnown() (entries []membership.Entry) {
	for _, contact := range m.cluster.Book.All() {
		if e, ok := m.cluster.entryOf(contact); ok && m.Welcome(contact.Card) {
			entries = append(entries, e)
		}
	}
	return entries
}

// missing returns the hosts that are known of, and are not in the gossip.
func (m *Mesh) missing() (entries []membership.Entry) {
	here, _ := m.cluster.Directory.ListExcept(membership.Host, m.group.Has) // The others may still be reached.
	for _, e := range slices.Concat(here, m.known.Get(), peerEntries(m.options.Peers)) {
		m.mu.Lock()
		id := cmp.Or(e.ID, m.peerIDs[e.Address])
		m.mu.Unlock()
		if e.Owner == "" && !m.group.Has(id) && !m.hasRestarted(e) {
			entries = append(entries, e)
		}
	}
	return entries
}

func (m *Mesh) hasRestarted(e membership.Entry) bool {
	return e.Member != "" && slices.ContainsFunc(m.Alive(), func(c membership.Card) bool { return c.Name == e.Name && c.Member.String() == e.Member })
}

// seek tries some of the hosts that have been missing for at least grace.
func (m *Mesh) seek(grace time.Duration) {
	waiting.Each(m.beginSearches(m.missing(), grace), func(e membership.Entry) {
		err := m.meet(m.Stopped, e)
		if errors.Is(err, link.ErrStranger) {
			m.NoticeOnce(hint.Join("the host at "+e.Address+" refuses this one", refusedHint))
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.searches[e.Address].underWay = false
	})
}

// beginSearches returns those of the missing hosts that are to be tried now. It forgets the searches for all that are back.
func (m *Mesh) beginSearches(missing []membership.Entry, grace time.Duration) (due []membership.Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for address, s := range m.searches {
		if !s.underWay && !slices.ContainsFunc(missing, func(e membership.Entry) bool { return e.Address == address }) {
			delete(m.searches, address)
		}
	}
	now := time.Now()
	for _, e := range sample(missing, len(missing)) {
		s := cmp.Or(m.searches[e.Address], &search{began: now})
		m.searches[e.Address] = s
		if len(due) < soughtAtOnce && now.Sub(s.began) >= grace && s.isDue(now) {
			s.tried, s.underWay = now, true
			due = append(due, e)
		}
	}
	return due
}
