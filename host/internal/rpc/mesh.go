package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/waiting"
)

const (
	// SeekEvery is how often a host tries some of those that it has lost touch with.
	SeekEvery = 2 * time.Second
	// SeekWait is how long they may delay a host's start.
	SeekWait     = time.Second
	soughtAtOnce = 8
	goodbyeTime  = 300 * time.Millisecond
)

// Ready begins the notice that a host gives once it can take tasks.
const Ready = "listening on "

// MeshOptions are those of cluster.HostOptions that say how a host is found.
type MeshOptions struct {
	Name, Listen, Advertise, Owner string
	Peers                          []string
	// Notice tells the user, but not before the host is ready.
	Notice func(string)
}

// A Mesh is a host's place among the others: its port, and its part in the gossip.
type Mesh struct {
	cluster *Cluster
	options MeshOptions
	Card    membership.Card
	Dialer  *Dialer
	Stopped context.Context
	stop    context.CancelFunc

	known  membership.Cache[[]membership.Entry] // See readKnown.
	roster membership.Cache[[]byte]             // See State.

	// These are set by open, if they apply.
	group    *membership.Gossip
	listener *Listener

	mu       sync.Mutex
	peerIDs  map[string]string      // Who was found at each of options.Peers.
	searches map[string]*search     // By address.
	replies  map[string]chan []byte // By ID, the hosts whose channels are open for a packet. Each takes one.
	said     map[string]bool
	// held keeps back notices until "listening on", which scripts expect first.
	held  []string
	ready bool
}

// NewMesh opens no port: Open does.
func (c *Cluster) NewMesh(options MeshOptions) (*Mesh, error) {
	identity, err := c.Identity()
	if err != nil {
		return nil, err
	}
	m := &Mesh{
		cluster: c, options: options, Dialer: c.NewDialer(),
		peerIDs: map[string]string{}, searches: map[string]*search{}, replies: map[string]chan []byte{}, said: map[string]bool{},
		Card: membership.Card{
			ID: membership.NewID(), Name: options.Name, Member: identity.Member(),
			Machine: c.Directory.Machine(), Folder: c.folderTag(), Started: time.Now().UnixMilli(),
		},
	}
	m.known.Folders, m.known.Read = []string{c.Book.Folder(), c.Roster.MembersFolder()}, m.readKnown
	m.roster.Folders, m.roster.Read = []string{c.Roster.MembersFolder()}, m.readRoster
	m.Stopped, m.stop = context.WithCancel(context.Background())
	return m, nil
}

// defaultAddress keeps a host off the network until its owner has joined one.
func (m *Mesh) defaultAddress() string {
	addresses := slices.Clone(m.options.Peers)
	for _, contact := range m.cluster.Book.All() {
		if e, ok := m.cluster.entryOf(contact); ok {
			addresses = append(addresses, e.Address)
		}
	}
	if m.options.Owner == "" && slices.ContainsFunc(addresses, func(a string) bool { return !membership.IsLoopback(a) }) {
		return ":0"
	}
	return Loopback
}

// Open starts serving, meets the other hosts, and says that the host is ready.
// Requests that are not about membership or links go to handle.
func (m *Mesh) Open(ctx context.Context, handle Handler) (err error) {
	port, err := m.cluster.OpenPort(cmp.Or(m.options.Listen, m.defaultAddress()))
	if err != nil {
		return err
	}
	m.Dialer.Port, m.Card.Addresses = port, membership.Reachable(port.Address())
	if m.options.Advertise != "" {
		m.Card.Addresses = []string{m.options.Advertise}
	}
	if m.options.Owner == "" { // A throwaway host is no one else's business.
		m.group, err = membership.StartGossip(m.Card, m)
		if err != nil {
			return errors.Join(err, port.Close())
		}
	}
	own := Routes{Handle(m.answerTimeLink)}
	if m.group != nil {
		own = append(own, Handle(m.answerSurvey), Handle(m.answerInvite), HandleStream(m.relay), HandleStream(m.land), HandleStream(m.takeGossip))
	}
	m.listener, err = m.cluster.Listen(port, membership.Entry{
		ID: m.Card.ID, Kind: membership.Host, Name: m.Card.Name, Owner: m.options.Owner, Started: time.Now(),
	}, func(call *Call) error {
		if own.Has(call) {
			return own.Serve(call)
		}
		return handle(call)
	})
	if err == nil && m.group != nil {
		err = m.enter(ctx)
		m.cluster.discovery.useGossip(m)
	}
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ready = true
	for _, text := range append([]string{Ready + port.Address()}, m.held...) {
		m.options.Notice(text)
	}
	return nil
}

// Close leaves the gossip, and closes the port.
func (m *Mesh) Close() {
	if m.group != nil {
		m.cluster.discovery.dropGossip(m)
		// Hosts of this folder see at once that its file has gone.
		var patience time.Duration
		if slices.ContainsFunc(m.group.Alive(), func(c membership.Card) bool { return !m.isHere(c) }) {
			patience = goodbyeTime
		}
		m.group.Leave(patience)
	}
	m.stop()
	m.Dialer.Close()
	if m.listener != nil {
		m.listener.Close(0)
	}
}

// Notice tells the user, once the host is ready.
func (m *Mesh) Notice(format string, args ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if text := fmt.Sprintf(format, args...); m.ready {
		m.options.Notice(text)
	} else {
		m.held = append(m.held, text)
	}
}

// NoticeOnce is for what would otherwise be said at every retry.
func (m *Mesh) NoticeOnce(text string) {
	m.mu.Lock()
	said := m.said[text]
	m.said[text] = true
	m.mu.Unlock()
	if !said {
		m.Notice("%s", text)
	}
}

// enter fails if a peer refuses this member, or if a live host has this one's name.
// A silent peer may just not have started yet.
func (m *Mesh) enter(ctx context.Context) error {
	failures := waiting.Gather(peerEntries(m.options.Peers), func(peer membership.Entry) []error {
		switch err := m.meet(ctx, peer); {
		case errors.Is(err, link.ErrStranger):
			return []error{&keeper.HostError{Reason: fmt.Sprintf("the peer at %s refuses this host: %v", peer.Address, link.ErrStranger), Hint: refusedHint}}
		case errors.Is(err, link.ErrIncompatible):
			return []error{keeper.HostErrorf("cannot meet the peer at %s: %v", peer.Address, err)}
		case err != nil:
			m.Notice("cannot meet the peer at %s yet: %v; trying on", peer.Address, err)
		}
		return nil
	})
	if len(failures) > 0 {
		return failures[0]
	}
	waiting.AtMost(SeekWait, func() { m.seek(0) })
	for _, other := range m.Alive() {
		if other.Name == m.Card.Name && (other.Member != m.Card.Member || other.Machine != m.Card.Machine) && m.answers(ctx, other) {
			return hint.Errorf("cannot start a host named %q: %w on %s", other.Name, membership.ErrNameTaken, other.Machine).
				Suggest("choose another name, or stop the one that has it")
		}
	}
	go func() {
		for waiting.Pause(m.Stopped, SeekEvery) {
			go m.seek(SeekEvery / 2) // By the next round the gossip may have told of a new host.
		}
	}()
	return nil
}

func (m *Mesh) answers(ctx context.Context, card membership.Card) bool {
	_, err := Ask(ctx, m.Dialer, m.route(card), Describe{}, AnswerTime)
	return err == nil
}

func peerEntries(addresses []string) []membership.Entry {
	entries := make([]membership.Entry, len(addresses))
	for i, address := range addresses {
		entries[i] = membership.Entry{Address: address, Foreign: true}
	}
	return entries
}

// survey uses the connection that gossip will. While a cluster starts, every host may survey every other.
func (m *Mesh) survey(ctx context.Context, e membership.Entry) (News, error) {
	e.Quiet = e.ID != ""
	return m.Dialer.Survey(ctx, e)
}

// meet joins the gossip of the host at an entry. In a small cluster it also greets the hosts
// that that one knows, so that all have heard of this one before it is ready.
func (m *Mesh) meet(ctx context.Context, e membership.Entry) error {
	news, err := m.survey(ctx, e)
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
	alive := m.Alive()
	unmet := slices.DeleteFunc(news.Hosts, func(c membership.Card) bool {
		return slices.ContainsFunc(alive, func(a membership.Card) bool { return a.ID == c.ID })
	})
	if len(unmet) > soughtAtOnce {
		unmet = unmet[:1]
	}
	waiting.Each(unmet, func(card membership.Card) {
		patience := SeekWait // It may be dead, and not yet missed.
		if card.ID == first.ID {
			patience = AnswerTime
		}
		waiting.AtMost(patience, func() {
			m.learn(card, "")
			_ = m.group.Meet(card) // It is sought again later.
		})
	})
	return nil
}

// Alive is the gossip's view, less the hosts of this folder that have visibly died.
func (m *Mesh) Alive() []membership.Card {
	return slices.DeleteFunc(m.group.Alive(), func(c membership.Card) bool {
		return m.isHere(c) && m.cluster.Directory.Gone(membership.Entry{ID: c.ID, Machine: c.Machine})
	})
}

func (m *Mesh) answerSurvey(call *Call, request Survey) (News, error) {
	if request.Quiet {
		call.Conn.SetQuiet()
	}
	if err := m.merge(request.Members); err != nil {
		return News{}, err
	}
	records, err := m.cluster.Roster.Records()
	if err != nil {
		return News{}, err
	}
	return News{Members: records, Hosts: m.newest()}, nil
}

// newest returns the live hosts, beginning with this one. Of a host that was restarted, only the newest card is of use.
func (m *Mesh) newest() []membership.Card {
	hosts := []membership.Card{m.Card}
	for _, card := range slices.Backward(m.Alive()) {
		if !slices.ContainsFunc(hosts, func(c membership.Card) bool {
			return c.Name == card.Name && c.Member == card.Member && c.Machine == card.Machine
		}) {
			hosts = slices.Insert(hosts, 1, card)
		}
	}
	return hosts
}

// beyond returns the live hosts of other folders, with the ways there.
func (m *Mesh) beyond() (contacts []membership.Contact) {
	for _, card := range slices.DeleteFunc(m.newest(), m.isHere) {
		contacts = append(contacts, m.group.Contact(card))
	}
	return contacts
}

// isHere is that of the cluster, without asking the disk.
func (m *Mesh) isHere(card membership.Card) bool {
	return card.Machine == m.Card.Machine && card.Folder == m.Card.Folder
}
