package rpc

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file is how a process knows of the hosts beyond its folder: it asks any host that it has met.
// Runs and commands have no port that others can reach, so they cannot take part in the gossip.

const (
	// newsLife is how long an answer about who is alive is used.
	newsLife = 500 * time.Millisecond
	// NewsEvery bounds how late a run with no host beside it hears of a revocation.
	NewsEvery = 2 * time.Second
	// newsWait is how long to wait for fresh news when there is older news to go by.
	newsWait = 500 * time.Millisecond
	// askedAtOnce is the size of each wave of hosts that are asked.
	askedAtOnce = 4
	mostAsked   = 64
)

const refusedHint = "this GODWIT_HOME is not a member there, or has been revoked; " +
	"run `godwit invite` on a member, and `godwit join` here"

// A Survey swaps rosters with whichever host has the port, and asks whom that takes to be alive.
type Survey struct {
	Returns[News]
	Members []membership.Member
	// Quiet says that the connection is a quiet one.
	Quiet bool `json:",omitzero"`
}

// News is what one process knows of the cluster.
type News struct {
	Members []membership.Member `json:"members"`
	// Hosts are those that are alive, beginning with the one that answers.
	Hosts []membership.Card `json:"hosts,omitzero"`
}

// A discovery is a cache of the last survey. It does nothing in a cluster that has never had hosts beyond this folder.
type discovery struct {
	cluster *Cluster

	mu     sync.Mutex
	mesh   *Mesh // If this process is a host, it has the news already, and asks nobody.
	users  int
	dialer *Dialer
	poll   *time.Timer
	asking chan struct{} // Closed when the survey under way is over.
	asked  time.Time
	hosts  []membership.Contact // Those that are alive, beginning with the one that said so. With err, all that were ever met.
	err    error                // Why no host answered the last survey.
}

// retain keeps the connections open, and the news fresh, until release is called.
func (cache *discovery) retain() (release func()) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.users++
	return func() {
		cache.mu.Lock()
		defer cache.mu.Unlock()
		cache.users--
		if cache.users == 0 && cache.dialer != nil {
			cache.dialer.Close()
			cache.dialer = nil
		}
	}
}

func (cache *discovery) useGossip(m *Mesh) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.mesh = m
}

func (cache *discovery) dropGossip(m *Mesh) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.mesh == m {
		cache.mesh = nil
	}
}

// hostsBeyond returns the live hosts that are not among those here, oldest first.
// If no host answers, it returns all that were ever met.
func (cache *discovery) hostsBeyond(here []membership.Entry) []membership.Entry {
	var entries []membership.Entry
	known, answered := cache.contacts()
	for _, contact := range known {
		e, reachable := cache.cluster.entryOf(contact)
		e.Silent = !answered
		isHere := slices.ContainsFunc(here, func(h membership.Entry) bool { return h.ID == e.ID })
		if reachable && !isHere && !cache.cluster.Roster.Revoked(contact.Member) {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b membership.Entry) int { return a.Started.Compare(b.Started) })
	return entries
}

func (cache *discovery) contacts() (known []membership.Contact, answered bool) {
	if cache.cluster.Folder == "" {
		return nil, false
	}
	cache.mu.Lock()
	mesh := cache.mesh
	cache.mu.Unlock()
	if mesh != nil {
		return mesh.beyond(), true
	}
	defer cache.retain()()
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if time.Since(cache.asked) < newsLife {
		return cache.hosts, cache.err == nil
	}
	done, impatient := cache.refresh(), time.After(newsWait)
	if cache.asked.IsZero() {
		impatient = nil
	}
	if done != nil {
		cache.mu.Unlock()
		select {
		case <-done:
		case <-impatient:
		}
		cache.mu.Lock()
	}
	return cache.hosts, cache.err == nil
}

// refresh starts a survey unless one is under way, or there is no one to ask. It needs the lock.
func (cache *discovery) refresh() <-chan struct{} {
	if cache.asking != nil {
		return cache.asking
	}
	known := cache.cluster.Known()
	if len(known) == 0 {
		return nil
	}
	if cache.dialer == nil {
		cache.dialer = cache.cluster.PlainDialer()
	}
	cache.asking = make(chan struct{})
	d, last := cache.dialer, cache.hosts
	go func() {
		hosts, err := d.askAround(cache.cluster.whomToAsk(known, last))
		cache.mu.Lock()
		defer cache.mu.Unlock()
		cache.hosts = hosts
		if err != nil {
			cache.hosts = known
		}
		cache.asked, cache.err = time.Now(), err
		close(cache.asking)
		cache.asking = nil
		cache.pollLater()
	}()
	return cache.asking
}

func (cache *discovery) pollLater() {
	if cache.poll != nil {
		cache.poll.Stop()
	}
	cache.poll = time.AfterFunc(NewsEvery, func() {
		cache.mu.Lock()
		defer cache.mu.Unlock()
		if cache.users > 0 && cache.mesh == nil {
			cache.refresh()
		}
	})
}

// Refusal returns an error if the last survey met no host that trusts this member.
func (c *Cluster) Refusal() error {
	cache := c.discovery
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if errors.Is(cache.err, link.ErrStranger) {
		return &keeper.HostError{Reason: "the cluster's hosts refuse this member", Hint: refusedHint}
	}
	return nil
}

// whomToAsk returns hosts in waves. This folder's own come first: they are near, and
// they take part in the gossip. Then comes the one that answered last.
func (c *Cluster) whomToAsk(known, last []membership.Contact) [][]membership.Entry {
	here, _ := c.ListHere(membership.Host) // The others may still be reached.
	here = slices.DeleteFunc(here, func(e membership.Entry) bool { return e.Owner != "" })
	var beyond []membership.Entry
	for _, contact := range known {
		switch e, ok := c.entryOf(contact); {
		case !ok || c.Roster.Revoked(contact.Member):
		case len(last) > 0 && e.ID == last[0].ID:
			beyond = slices.Insert(beyond, 0, e)
		default:
			beyond = append(beyond, e)
		}
	}
	first := min(len(beyond), askedAtOnce)
	return [][]membership.Entry{here[:min(len(here), askedAtOnce)], beyond[:first], beyond[first:min(len(beyond), mostAsked)]}
}

// askAround returns what the first host to answer knows.
func (d *Dialer) askAround(waves [][]membership.Entry) ([]membership.Contact, error) {
	news, failures, ok := waiting.Hedge(context.Background(), waves, headStart, d.Survey, nil)
	if !ok {
		return nil, cmp.Or(refusalAmong(failures), link.ErrSilent)
	}
	hosts, _ := d.Cluster.NoteHosts(news.Hosts, "") // They can be used without being remembered.
	return hosts, nil
}

// Survey sends one, and merges the roster that comes back.
func (d *Dialer) Survey(ctx context.Context, host membership.Entry) (news News, err error) {
	records, err := d.Cluster.Roster.Records()
	if err != nil {
		return news, AboutFolder(err)
	}
	if host.Quiet {
		news, err = AskQuietly(ctx, d, host, Survey{Members: records, Quiet: true})
	} else {
		news, err = Ask(ctx, d, host, Survey{Members: records}, AnswerTime)
	}
	if err != nil {
		return news, err
	}
	if len(news.Hosts) == 0 {
		return news, link.ErrIncompatible
	}
	_, err = d.Cluster.Roster.Merge(news.Members...)
	return news, AboutFolder(err)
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
