package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

const (
	// keptFor is how long hosts keep the output and files of a job that has ended.
	keptFor = 30 * 24 * time.Hour
	// longSleep is a gap in this process's running in which it may have been given up.
	longSleep = custody.Patience / 3
)

// A custodian is the loop round a host's custody.Machine: its clock, disk and network.
type custodian struct {
	opened chan struct{} // Closed once the machine has seen the other hosts.
	life   context.Context
	end    context.CancelFunc
	work   sync.WaitGroup // What is using a job's folder.

	// mu comes before the server's lock.
	mu                 sync.Mutex
	machine            *custody.Machine
	stepped            time.Time
	draining, stopping bool
	changed            chan struct{} // Closed at the next step.
	hosts              map[string]membership.Entry
	heard              map[string]rpc.Claims        // What each host last said of itself.
	outboxes           map[string][]custody.Message // A host has one while it is being sent to.
	complaints         map[string]string            // By job, so that none is repeated.
}

func expired(r store.Record) bool { return r.Final && time.Since(r.Ending.At) > keptFor }

// openStore locks the host's store, and returns a function that takes up what it holds.
func (s *server) openStore() (takeUp func(), err error) {
	s.detachedJobs = map[string]*detachedJob{}
	k := &s.custodian
	k.opened, k.changed = make(chan struct{}), make(chan struct{})
	k.heard, k.outboxes, k.complaints = map[string]rpc.Claims{}, map[string][]custody.Message{}, map[string]string{}
	k.life, k.end = context.WithCancel(s.mesh.Stopped)
	var records []store.Record
	if s.options.Owner == "" {
		s.store, records, err = openStore(s.cluster, s.options.Name, s.tell)
	}
	if errors.Is(err, store.ErrLocked) {
		return nil, hint.Errorf("cannot start a host named %q: %w", s.options.Name, membership.ErrNameTaken).Suggest("choose another name, or stop the one that has it")
	} else if _, tooNew := errors.AsType[*store.TooNewError](err); tooNew {
		return nil, fmt.Errorf("cannot start a host named %q: %w", s.options.Name, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot start a host named %q: %w", s.options.Name, rpc.AboutFolder(err))
	}
	k.machine = custody.New(custody.Config{Host: s.options.Name, Member: s.cluster.Self(), Boot: rand.Uint64() >> 12, Prefer: s.preferFollower}, records)
	return func() {
		if len(records) > 0 {
			s.look()
		}
		close(k.opened)
		go s.every(func() { _ = s.step(s.tick) }) // A failure has been told, and is tried again.
		// Apart from the ticks, since news of other machines may be slow to come.
		var looked time.Time
		go s.every(func() {
			if slices.ContainsFunc(s.statuses(), func(j custody.Status) bool { return !j.Final || time.Since(looked) > rpc.NewsEvery }) {
				looked = time.Now()
				s.look()
			}
		})
	}, nil
}

// closeStore returns once nothing is using the store.
func (s *server) closeStore() {
	s.custodian.mu.Lock()
	s.custodian.end()
	s.custodian.mu.Unlock()
	s.custodian.work.Wait()
	_ = s.store.Close() // Each record was synced as it was written.
}

func (s *server) tell(text string) { s.mesh.Notice("%s", text) }

func (s *server) every(act func()) {
	for waiting.Pause(s.custodian.life, custody.TickEvery) {
		act()
	}
}

func (s *server) tick(m *custody.Machine) {
	for _, status := range m.Statuses() {
		if expired(status.Record) {
			m.Forget(status.Name)
		} else if status.Role == custody.Held && s.detachedJob(status.Name).inUse() {
			m.Receiving(status.Name)
		}
	}
	m.Tick()
}

// look tells the machine which hosts there are. One whose store is in this
// GODWIT_HOME, and which has no entry there, is certainly not running.
func (s *server) look() {
	hosts := map[string]membership.Entry{}
	for _, e := range s.cluster.HostsFor("") {
		if e.Name != s.options.Name {
			hosts[e.Name] = e
		}
	}
	var dead []string
	stores, _ := os.ReadDir(storePath(s.cluster, "")) // Then no death is certain.
	for _, folder := range stores {
		name := strings.ReplaceAll(folder.Name(), "%2E", ".")
		if _, running := hosts[name]; !running && name != s.options.Name {
			dead = append(dead, name)
		}
	}
	_ = s.step(func(m *custody.Machine) { // A failure has been told, and is tried again.
		s.custodian.hosts = hosts
		m.See(slices.Sorted(maps.Keys(hosts)), dead)
	})
}

// preferFollower looks for a host that offers a job all that this one does, and
// then for one that does not share this one's fate.
func (s *server) preferFollower(names []string) string {
	mine := s.describe()
	lacks := func(has, wanted []string) bool {
		return slices.ContainsFunc(wanted, func(item string) bool { return !slices.Contains(has, item) })
	}
	for _, worse := range []func(rpc.Claims) bool{
		func(c rpc.Claims) bool {
			return lacks(c.Host.Shares, mine.Shares) || lacks(c.Host.Allow, mine.Allow)
		},
		func(c rpc.Claims) bool { return c.Machine == s.mesh.Card.Machine },
	} {
		if better := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return worse(s.custodian.heard[name]) }); len(better) > 0 {
			names = better
		}
	}
	hosts := make([]rpc.HostStatus, len(names))
	for i, name := range names {
		hosts[i] = s.custodian.heard[name].Host
		hosts[i].Name, hosts[i].State = name, rpc.HostReady
	}
	return rpc.Roomiest(hosts, "", false)
}

// step gives the machine an event, stores what it changes, and then does what it
// asks. It fails if a change could not be stored.
func (s *server) step(event func(*custody.Machine)) error {
	_, err := s.stepFor("", event)
	return err
}

// stepFor is step, but returns the messages for one host in place of sending them.
func (s *server) stepFor(host string, event func(*custody.Machine)) (answers []custody.Message, err error) {
	k := &s.custodian
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.life.Err() != nil {
		return nil, rpc.ErrStopped
	}
	// The wall clock, since the other one stands still while a machine is suspended.
	now := time.Now()
	if max(now.Sub(k.stepped), now.Round(0).Sub(k.stepped)) > longSleep {
		k.machine.Woke()
	}
	k.stepped = now
	s.mu.Lock()
	draining, stopping := s.draining || s.store == nil, s.stopping
	s.mu.Unlock()
	if draining != k.draining || stopping != k.stopping {
		k.draining, k.stopping = draining, stopping
		k.machine.Drain(draining, stopping)
	}

	event(k.machine)
	for _, record := range k.machine.Changes() {
		failure := s.keepRecord(record)
		k.machine.Stored(record.Name, failure == nil)
		if failure != nil {
			err = aboutDisk(failure)
			s.complain(record.Name, "cannot be recorded: "+err.Error())
		}
	}
	out := k.machine.Output()
	for _, text := range out.Notices {
		s.tell(text)
	}
	for _, order := range out.Orders {
		s.obey(order)
	}
	for _, message := range out.Messages {
		if message.To == host {
			answers = append(answers, message)
		} else {
			s.post(message)
		}
	}
	close(k.changed)
	k.changed = make(chan struct{})
	return answers, err
}

func aboutDisk(err error) error {
	if store.IsFull(err) {
		return fmt.Errorf("the disk of its %s is full (%w)", rpc.FolderVariable, err)
	}
	return err
}

// complain needs the custodian's lock.
func (s *server) complain(job, text string) {
	if s.custodian.complaints[job] != text {
		s.custodian.complaints[job] = text
		s.tell(fmt.Sprintf("%q %s", job, text))
	}
}

func (s *server) keepRecord(r store.Record) error {
	l := s.detachedJob(r.Name)
	if r.Role == "" {
		err := s.store.Remove(r.Name)
		delete(s.custodian.complaints, r.Name)
		if err == nil {
			s.inTurn(l, func(context.Context) { l.folder.Clear() })
		}
		return err
	}
	if err := s.store.Put(r); err != nil {
		return err
	}
	if c := l.replicator; c != nil && (r.Role != custody.Leader || r.View.CompareLeadership(c.view) != 0) {
		l.dismissReplicator()
	}
	// After a failure the last state is the way to try again, say with more memory.
	if r.Final && r.Ending.Failure == nil && r.Ending.Code != remote.CodeFailed {
		_ = l.folder.DropStates() // Those that stay only take room.
	}
	return nil
}

func (s *server) obey(order custody.Order) {
	switch l := s.detachedJob(order.Record.Name); order.Verb {
	case custody.Start:
		s.startDetachedJob(l, order.Record)
	case custody.Pause:
		l.pause()
	case custody.Abandon:
		l.abandon()
	case custody.Copy:
		s.startCopy(l, order)
	case custody.Recall:
		l.dismissReplicator()
	case custody.Elect:
		go s.elect(order)
	}
}

func (s *server) elect(order custody.Order) {
	view, _, err := s.mesh.Dialer.Elect(s.custodian.life, order.Record.View, order.Proposal)
	_ = s.step(func(m *custody.Machine) { m.Elected(order.Record.Name, view, err == nil) }) // A failure has been told, and is tried again.
}

// post needs the custodian's lock. What waits for a host that is slow is dropped in time.
func (s *server) post(message custody.Message) {
	const mostWaiting = 10_000
	k := &s.custodian
	waiting, sending := k.outboxes[message.To]
	k.outboxes[message.To] = append(waiting[max(0, len(waiting)-mostWaiting):], message)
	if sending {
		return
	}
	go func() {
		for {
			k.mu.Lock()
			messages := k.outboxes[message.To]
			entry, known := k.hosts[message.To]
			k.outboxes[message.To] = nil
			if len(messages) == 0 || !known {
				delete(k.outboxes, message.To)
				k.mu.Unlock()
				return
			}
			k.mu.Unlock()
			if answer, err := rpc.Ask(k.life, s.mesh.Dialer, entry, rpc.Confer{Claims: s.claims(messages)}, rpc.AnswerTime); err == nil {
				s.hearClaims(answer, false)
			}
		}
	}()
}

func (s *server) answerConfer(_ *rpc.Call, request rpc.Confer) (rpc.Claims, error) {
	return s.claims(s.hearClaims(request.Claims, true)), nil
}

func (s *server) claims(messages []custody.Message) rpc.Claims {
	return rpc.Claims{Host: *s.status(), Machine: s.mesh.Card.Machine, Messages: messages}
}

// hearClaims can return the answers, for a host that can call this one but not be called.
func (s *server) hearClaims(claims rpc.Claims, keepAnswers bool) (answers []custody.Message) {
	var host string
	if keepAnswers {
		host = claims.Host.Name
	}
	answers, _ = s.stepFor(host, func(m *custody.Machine) { // They say what is stored in any case.
		s.custodian.heard[claims.Host.Name] = claims
		for _, message := range claims.Messages {
			m.Step(message)
		}
	})
	return answers
}

func (s *server) statuses() []custody.Status {
	s.custodian.mu.Lock()
	defer s.custodian.mu.Unlock()
	return s.custodian.machine.Statuses()
}

// awaitJob returns a job's status once done says so, or giveUp is closed.
func (s *server) awaitJob(name string, giveUp <-chan struct{}, done func(custody.Status) bool) custody.Status {
	for k := &s.custodian; ; {
		k.mu.Lock()
		status, changed := k.machine.Status(name), k.changed
		k.mu.Unlock()
		if done(status) {
			return status
		}
		select {
		case <-changed:
		case <-giveUp:
			return status
		case <-k.life.Done():
			return status
		}
	}
}
