package rpc

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/waiting"
)

const (
	// newsLife is how long an answer about who is alive is used.
	newsLife = 500 * time.Millisecond
	// NewsEvery bounds how late a run with no host beside it hears of a revocation.
	NewsEvery = 2 * time.Second
	// newsWait is how long to wait for fresh news when there is older news to go by.
	newsWait = 500 * time.Millisecond
	// askedAtOnce is the size of each wave of hosts that a scout asks.
	askedAtOnce = 4
	mostAsked   = 64
)

const refusedHint = "this GODWIT_HOME is not a member there, or has been revoked; " +
	"run `godwit invite` on a member, and `godwit join` here"

// A scout learns of the hosts beyond this folder, by dialling out to any host
// that it knows. It does nothing in a cluster that has never had such hosts.
type scout struct {
	cluster *Cluster

	mu     sync.Mutex
	users  int
	dialer *Dialer
	poll   *time.Timer
	asking chan struct{} // Closed when the survey under way is over.
	asked  time.Time
	source string // The ID of the host that answered last.
	hosts  []membership.Contact
	err    error // Why no host answered the last survey.
}

// retain keeps the scout's connections, and its news fresh, until release is called.
func (s *scout) retain() (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.users--
		if s.users == 0 && s.dialer != nil {
			s.dialer.Close()
			s.dialer = nil
		}
	}
}

// hostsBeyond returns the live hosts that are not among those here, oldest first.
// If no host answers, it returns all that were ever met.
func (s *scout) hostsBeyond(here []membership.Entry) []membership.Entry {
	var entries []membership.Entry
	known, answered := s.contacts()
	for _, contact := range known {
		e, reachable := s.cluster.entryOf(contact)
		e.Silent = !answered
		isHere := slices.ContainsFunc(here, func(h membership.Entry) bool { return h.ID == e.ID })
		if reachable && !isHere && !s.cluster.Roster.Revoked(contact.Member) {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b membership.Entry) int { return a.Started.Compare(b.Started) })
	return entries
}

func (s *scout) contacts() (known []membership.Contact, answered bool) {
	if s.cluster.Folder == "" {
		return nil, false
	}
	defer s.retain()()
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.asked) < newsLife {
		return s.hosts, s.err == nil
	}
	done, impatient := s.refresh(), time.After(newsWait)
	if s.asked.IsZero() {
		impatient = nil
	}
	if done != nil {
		s.mu.Unlock()
		select {
		case <-done:
		case <-impatient:
		}
		s.mu.Lock()
	}
	return s.hosts, s.err == nil
}

// refresh starts a survey unless one is under way, or there is no one to ask. It needs the lock.
func (s *scout) refresh() <-chan struct{} {
	if s.asking != nil {
		return s.asking
	}
	known := s.cluster.Known()
	if len(known) == 0 {
		return nil
	}
	if s.dialer == nil {
		s.dialer = s.cluster.PlainDialer()
	}
	s.asking = make(chan struct{})
	d, source := s.dialer, s.source
	go func() {
		hosts, source, err := d.askAround(s.cluster.informants(known, source))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.hosts, s.source = hosts, source
		if err != nil {
			s.hosts = known
		}
		s.asked, s.err = time.Now(), err
		close(s.asking)
		s.asking = nil
		s.pollLater()
	}()
	return s.asking
}

func (s *scout) pollLater() {
	if s.poll != nil {
		s.poll.Stop()
	}
	s.poll = time.AfterFunc(NewsEvery, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.users > 0 {
			s.refresh()
		}
	})
}

// Refusal returns an error if the last survey met no host that trusts this member.
func (c *Cluster) Refusal() error {
	s := c.scout
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(s.err, link.ErrStranger) {
		return &keeper.HostError{Reason: "the cluster's hosts refuse this member", Hint: refusedHint}
	}
	return nil
}

// informants returns the hosts to ask, in waves. This folder's own come first:
// they are near, and they take part in the gossip.
func (c *Cluster) informants(known []membership.Contact, lastSource string) [][]membership.Entry {
	here, _ := c.ListHere(membership.Host) // The others may still be reached.
	here = slices.DeleteFunc(here, func(e membership.Entry) bool { return e.Owner != "" })
	var beyond []membership.Entry
	for _, contact := range known {
		switch e, ok := c.entryOf(contact); {
		case !ok || c.Roster.Revoked(contact.Member):
		case e.ID == lastSource:
			beyond = slices.Insert(beyond, 0, e)
		default:
			beyond = append(beyond, e)
		}
	}
	first := min(len(beyond), askedAtOnce)
	waves := [][]membership.Entry{here[:min(len(here), askedAtOnce)], beyond[:first], beyond[first:min(len(beyond), mostAsked)]}
	return slices.DeleteFunc(waves, func(wave []membership.Entry) bool { return len(wave) == 0 })
}

// askAround returns what the first host to answer knows, and that host's ID.
func (d *Dialer) askAround(waves [][]membership.Entry) ([]membership.Contact, string, error) {
	type result struct {
		news News
		err  error
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	results := make(chan result, len(slices.Concat(waves...)))
	for i, wave := range waves {
		for _, e := range wave {
			go func() {
				select {
				case <-time.After(time.Duration(i) * headStart):
					news, err := d.Survey(ctx, e)
					results <- result{news, err}
				case <-ctx.Done():
				}
			}()
		}
	}
	failure := link.ErrSilent
	for range cap(results) {
		if r := <-results; r.err == nil {
			hosts, _ := d.Cluster.NoteHosts(r.news.Hosts, "") // They can be used without being remembered.
			return hosts, r.news.Hosts[0].ID, nil
		} else if errors.Is(r.err, link.ErrStranger) {
			failure = r.err
		}
	}
	return nil, "", failure
}

// Survey swaps rosters with a host, and learns whom it takes to be alive.
func (d *Dialer) Survey(ctx context.Context, host membership.Entry) (news News, err error) {
	records, err := d.Cluster.Roster.Records()
	if err != nil {
		return news, AboutFolder(err)
	}
	news, err = Ask(ctx, d, host, Survey{Members: records}, AnswerTime)
	if err != nil {
		return news, err
	}
	if len(news.Hosts) == 0 {
		return news, link.ErrIncompatible
	}
	_, err = d.Cluster.Roster.Merge(news.Members...)
	return news, AboutFolder(err)
}

// NoteHosts remembers the hosts that are not this folder's own, and returns them.
// The first was reached at via, unless that is empty.
func (c *Cluster) NoteHosts(cards []membership.Card, via string) (noted []membership.Contact, err error) {
	for _, card := range cards {
		if !c.isHere(card) {
			contact, failure := c.Book.Note(card, via)
			noted, err = append(noted, contact), errors.Join(err, failure)
		}
		via = ""
	}
	return noted, AboutFolder(err)
}

func (c *Cluster) isHere(card membership.Card) bool {
	return card.Machine == c.Directory.Machine() && card.Folder == c.folderTag()
}

func (c *Cluster) folderTag() string {
	path, _ := filepath.Abs(c.Folder) // An empty path is as good a tag.
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	return disk.Digest(path)
}

// entryOf reports false for a host that has no address that leads there from here.
func (c *Cluster) entryOf(contact membership.Contact) (membership.Entry, bool) {
	routes := contact.Routes(c.Directory.Machine())
	if len(routes) == 0 {
		return membership.Entry{}, false
	}
	return membership.Entry{
		ID: contact.ID, Kind: membership.Host, Name: contact.Name, Machine: contact.Machine, Started: time.UnixMilli(contact.Started),
		Address: routes[0], Fallbacks: routes[1:], Foreign: true, Member: contact.Member.String(),
	}, true
}

// TellAll gives the roster to every host, and returns those that did not get it.
func (d *Dialer) TellAll(ctx context.Context) (untold []string, err error) {
	hosts, err := d.Cluster.List(membership.Host)
	return waiting.Gather(hosts, func(e membership.Entry) []string {
		if e.Owner == "" {
			if _, err := d.Survey(ctx, e); err != nil {
				return []string{e.Name}
			}
		}
		return nil
	}), err
}
