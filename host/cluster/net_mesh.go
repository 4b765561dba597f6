package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/contacts"
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/gossip"
	"github.com/godwit-vm/godwit/host/internal/metrics"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/wire/link"
)

const (
	// seekEvery is how often a host tries some of those that it has lost touch with.
	seekEvery = 2 * time.Second
	// seekWait is how long they may delay a host's start.
	seekWait     = time.Second
	soughtAtOnce = 8
	goodbyeTime  = 300 * time.Millisecond
)

// A mesh is a host's place among the others: its port, and its part in the gossip.
type mesh struct {
	cluster *Cluster
	options HostOptions
	status  func() *HostStatus
	card    contacts.Card
	dialer  *dialer
	stopped context.Context
	stop    context.CancelFunc

	// These are set by open, if they apply.
	group    *gossip.Group
	listener *listener
	metrics  net.Listener

	mu      sync.Mutex
	routes  map[string]contacts.Contact // By ID, for the live hosts beyond this folder.
	peerIDs map[string]string           // Who was found at each of options.Peers.
	seeking map[string]bool             // By address.
	said    map[string]bool
	// held keeps back notices until "listening on", which scripts expect first.
	held  []string
	ready bool
}

func (c *Cluster) newMesh(options HostOptions, status func() *HostStatus) (*mesh, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	identity, err := c.identity()
	if err != nil {
		return nil, err
	}
	m := &mesh{
		cluster: c, options: options, status: status, dialer: c.newDialer(),
		routes: map[string]contacts.Contact{}, peerIDs: map[string]string{}, seeking: map[string]bool{}, said: map[string]bool{},
		card: contacts.Card{
			ID: directory.NewID(), Name: options.Name, Member: identity.Member(),
			Machine: c.directory.Machine(), Folder: c.folderTag(), Started: time.Now().UnixMilli(),
		},
	}
	m.stopped, m.stop = context.WithCancel(context.Background())
	return m, nil
}

// defaultAddress keeps a host off the network until its owner has joined one.
func (m *mesh) defaultAddress() string {
	addresses := slices.Clone(m.options.Peers)
	for _, contact := range m.cluster.book.All() {
		if e, ok := m.cluster.entryOf(contact); ok {
			addresses = append(addresses, e.Address)
		}
	}
	if m.options.Owner == "" && slices.ContainsFunc(addresses, func(a string) bool { return !contacts.IsLoopback(a) }) {
		return ":0"
	}
	return loopback
}

// open starts serving, meets the other hosts, and says that the host is ready.
// Requests that are not about membership go to handle.
func (m *mesh) open(ctx context.Context, handle handler) (err error) {
	if m.options.Metrics != "" {
		if m.metrics, err = net.Listen("tcp", m.options.Metrics); err != nil {
			return fmt.Errorf("cannot serve metrics on %q: %w\nhint: give a free TCP port, such as 127.0.0.1:9100", m.options.Metrics, err)
		}
		m.notice("metrics at http://%s/metrics", m.metrics.Addr())
	}
	port, err := m.cluster.openPort(cmp.Or(m.options.Listen, m.defaultAddress()))
	if err != nil {
		return err
	}
	m.dialer.port, m.card.Addresses = port, contacts.Reachable(port.Address())
	if m.options.Advertise != "" {
		m.card.Addresses = []string{m.options.Advertise}
	}
	if m.options.Owner == "" { // A throwaway host is no one else's business.
		if m.group, err = gossip.Start(m.card, m); err != nil {
			return errors.Join(err, port.Close())
		}
	}
	m.listener, err = m.cluster.listen(port, directory.Entry{
		ID: m.card.ID, Kind: directory.Host, Name: m.card.Name, Owner: m.options.Owner, Started: time.Now(),
	}, func(conn *link.Conn, c *channel, request protocol.Message) {
		if m.group == nil || !m.handle(conn, c, request) {
			handle(conn, c, request)
		}
	})
	if err == nil && m.group != nil {
		err = m.enter(ctx)
	}
	if err != nil {
		return err
	}
	if m.metrics != nil {
		go metrics.Serve(m.metrics, m.gather)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ready = true
	for _, text := range append([]string{ready + port.Address()}, m.held...) {
		m.options.Notice(text)
	}
	return nil
}

func (m *mesh) close() {
	if m.group != nil {
		// Hosts of this folder see at once that its file has gone.
		var patience time.Duration
		if slices.ContainsFunc(m.group.Alive(), func(c contacts.Card) bool { return !m.cluster.isHere(c) }) {
			patience = goodbyeTime
		}
		m.group.Leave(patience)
	}
	m.stop()
	m.dialer.close()
	if m.listener != nil {
		m.listener.close(0)
	}
	if m.metrics != nil {
		_ = m.metrics.Close() // Nothing is left to deliver.
	}
}

func (m *mesh) notice(format string, args ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if text := fmt.Sprintf(format, args...); m.ready {
		m.options.Notice(text)
	} else {
		m.held = append(m.held, text)
	}
}

// noticeOnce is for what would otherwise be said at every retry.
func (m *mesh) noticeOnce(text string) {
	m.mu.Lock()
	said := m.said[text]
	m.said[text] = true
	m.mu.Unlock()
	if !said {
		m.notice("%s", text)
	}
}

// enter fails if a peer refuses this member, or if a live host has this one's name.
// A silent peer may just not have started yet.
func (m *mesh) enter(ctx context.Context) error {
	failures := gather(peerEntries(m.options.Peers), func(peer directory.Entry) []error {
		switch err := m.meet(ctx, peer); {
		case errors.Is(err, link.ErrStranger):
			return []error{&HostError{Reason: fmt.Sprintf("the peer at %s refuses this host: %v\n%s", peer.Address, link.ErrStranger, refusedHint)}}
		case errors.Is(err, link.ErrIncompatible):
			return []error{&HostError{Reason: fmt.Sprintf("cannot meet the peer at %s: %v", peer.Address, err)}}
		case err != nil:
			m.notice("cannot meet the peer at %s yet: %v; trying on", peer.Address, err)
		}
		return nil
	})
	if len(failures) > 0 {
		return failures[0]
	}
	select {
	case <-m.seek():
	case <-time.After(seekWait):
	}
	for _, other := range m.alive() {
		if other.Name == m.card.Name && (other.Member != m.card.Member || other.Machine != m.card.Machine) && m.answers(ctx, other) {
			return fmt.Errorf("cannot start a host named %q: %w on %s\nhint: choose another name, or stop the one that has it",
				other.Name, directory.ErrNameTaken, other.Machine)
		}
	}
	go func() {
		for {
			select {
			case <-m.stopped.Done():
				return
			case <-time.After(seekEvery):
				m.seek()
			}
		}
	}()
	return nil
}

func (m *mesh) answers(ctx context.Context, card contacts.Card) bool {
	_, err := m.dialer.ask(ctx, m.route(card), protocol.Message{Kind: protocol.Describe}, answerTime)
	return err == nil
}

func peerEntries(addresses []string) []directory.Entry {
	entries := make([]directory.Entry, len(addresses))
	for i, address := range addresses {
		entries[i] = directory.Entry{Address: address, Foreign: true}
	}
	return entries
}

// missing returns the hosts that are known of and are not in the gossip.
// memberlist itself never tries a host again once it has given it up.
func (m *mesh) missing() []directory.Entry {
	alive := m.alive()
	present := func(id string) bool {
		return slices.ContainsFunc(alive, func(c contacts.Card) bool { return c.ID == id })
	}
	entries, _ := m.cluster.listHere(directory.Host) // The others may still be reached.
	for _, contact := range m.cluster.book.All() {
		restarted := slices.ContainsFunc(alive, func(c contacts.Card) bool { return c.Member == contact.Member && c.Name == contact.Name })
		if e, ok := m.cluster.entryOf(contact); ok && !restarted && m.Welcome(contact.Card) {
			entries = append(entries, e)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(append(entries, peerEntries(m.options.Peers)...), func(e directory.Entry) bool {
		return e.Owner != "" || present(cmp.Or(e.ID, m.peerIDs[e.Address])) || m.seeking[e.Address]
	})
}

// seek tries some of the missing hosts. The channel is closed when it is done.
func (m *mesh) seek() <-chan struct{} {
	entries, done := m.missing(), make(chan struct{})
	rand.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	mark := func(address string, seeking bool) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.seeking[address] = seeking
	}
	go func() {
		defer close(done)
		gather(entries[:min(len(entries), soughtAtOnce)], func(e directory.Entry) []error {
			mark(e.Address, true)
			defer mark(e.Address, false)
			if errors.Is(m.meet(m.stopped, e), link.ErrStranger) {
				m.noticeOnce(fmt.Sprintf("the host at %s refuses this one\n%s", e.Address, refusedHint))
			}
			return nil
		})
	}()
	return done
}

// meet joins the gossip of the host at an entry. It also greets some hosts that
// that one knows, so that a small cluster has heard of this one before it is ready.
func (m *mesh) meet(ctx context.Context, e directory.Entry) error {
	news, err := m.dialer.survey(ctx, e)
	if err != nil {
		return err
	}
	first := news.Hosts[0]
	if e.ID == "" {
		m.mu.Lock()
		m.peerIDs[e.Address] = first.ID
		m.mu.Unlock()
		m.learn(first, e.Address)
	}
	alive := m.alive()
	unmet := slices.DeleteFunc(news.Hosts, func(c contacts.Card) bool {
		return slices.ContainsFunc(alive, func(a contacts.Card) bool { return a.ID == c.ID })
	})
	var group sync.WaitGroup
	for _, card := range unmet[:min(len(unmet), soughtAtOnce)] {
		met := make(chan struct{})
		go func() {
			defer close(met)
			m.learn(card, "")
			_ = m.group.Meet(card) // It is sought again later.
		}()
		patience := seekWait // It may be dead, and not yet missed.
		if card.ID == first.ID {
			patience = answerTime
		}
		group.Go(func() {
			select {
			case <-met:
			case <-time.After(patience):
			}
		})
	}
	group.Wait()
	return nil
}

// alive is the gossip's view, less the hosts of this folder that have visibly died.
func (m *mesh) alive() []contacts.Card {
	return slices.DeleteFunc(m.group.Alive(), func(c contacts.Card) bool {
		return m.cluster.isHere(c) && m.cluster.directory.Gone(directory.Entry{ID: c.ID, Machine: c.Machine})
	})
}

// handle reports whether the request was about membership, or a way to another host.
func (m *mesh) handle(conn *link.Conn, c *channel, request protocol.Message) bool {
	var err error
	switch request.Kind {
	case protocol.Survey:
		err = m.answerSurvey(c, request)
	case protocol.Invite:
		err = m.answerInvite(conn, c)
	case protocol.Relay:
		err = m.relay(c, request.Host)
	case protocol.Tunnel:
		err = m.land(c)
	case protocol.GossipPacket, protocol.GossipStream:
		err = m.takeGossip(conn, c, request)
	default:
		return false
	}
	if err != nil {
		c.Send(refusal(err))
	}
	return true
}

func (m *mesh) answerSurvey(c *channel, request protocol.Message) error {
	var news protocol.News
	if err := json.Unmarshal(request.Body, &news); err != nil {
		return err
	}
	if err := m.merge(news.Members); err != nil {
		return err
	}
	records, err := m.cluster.roster.Records()
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(m.alive(), func(c contacts.Card) bool { return c.ID == m.card.ID })
	// Of a host that was restarted, only the newest card is of use.
	for i := len(others) - 1; i >= 0; i-- {
		same := func(c contacts.Card) bool {
			return c.Name == others[i].Name && c.Member == others[i].Member && c.Machine == others[i].Machine
		}
		if same(m.card) || slices.ContainsFunc(others[i+1:], same) {
			others = slices.Delete(others, i, i+1)
		}
	}
	c.Send(carrying(protocol.Done, protocol.News{Members: records, Hosts: append([]contacts.Card{m.card}, others...)}))
	return nil
}

func (m *mesh) answerInvite(conn *link.Conn, c *channel) error {
	ticket, err := m.cluster.issueTicket(conn.Member(), m.card.Addresses)
	if err == nil {
		c.Send(carrying(protocol.Done, ticket))
	}
	return err
}
