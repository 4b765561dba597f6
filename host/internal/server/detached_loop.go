package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file is the loop round the host's custody.Machine: its clock, its disk and its network.

const (
	// keptFor is how long hosts keep the output and files of a job that has ended.
	keptFor = 30 * 24 * time.Hour
	// longSleep is a gap in this process's running in which it may have been given up.
	longSleep = custody.Patience / 3
	// mostUnsent bounds the messages that wait for a slow host. The machine allows for their loss.
	mostUnsent = 10_000
)

// A custodyLoop keeps the detached jobs that a host leads or follows.
//
// It has no goroutine of its own. Whoever has an event takes the lock, and makes a step.
type custodyLoop struct {
	server *server
	store  *store.Store  // Nil on a throwaway host.
	opened chan struct{} // Closed once the machine has seen the other hosts.
	life   context.Context
	end    context.CancelFunc
	work   sync.WaitGroup // What is using a job's folder.
	// jobs has a *detachedJob for each name. It is outside the lock, so that a host whose disk is slow can still say how it is.
	jobs sync.Map

	mu       sync.Mutex
	machine  *custody.Machine
	stepped  time.Time
	changed  chan struct{} // Closed at the next step.
	hosts    map[string]membership.Entry
	heard    map[string]rpc.Claims        // What each host last said of itself.
	outboxes map[string][]custody.Message // A host has one while it is being sent to.
}

// openCustody locks the host's store. No job in it goes on before start is called.
func openCustody(s *server) (_ *custodyLoop, err error) {
	loop := &custodyLoop{
		server: s, opened: make(chan struct{}), changed: make(chan struct{}),
		heard: map[string]rpc.Claims{}, outboxes: map[string][]custody.Message{},
	}
	var records []store.Record
	if s.options.Owner == "" {
		loop.store, records, err = openStore(s.cluster, s.options.Name, s.tell)
	}
	if errors.Is(err, store.ErrLocked) {
		return nil, hint.Errorf("cannot start a host named %q: %w", s.options.Name, membership.ErrNameTaken).Suggest("choose another name, or stop the one that has it")
	} else if _, tooNew := errors.AsType[*disk.TooNewError](err); tooNew {
		return nil, fmt.Errorf("cannot start a host named %q: %w", s.options.Name, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot start a host named %q: %w", s.options.Name, rpc.AboutFolder(err))
	}
	loop.life, loop.end = context.WithCancel(s.mesh.Stopped)
	loop.machine = custody.New(custody.Config{Host: s.options.Name, Member: s.cluster.Self(), Boot: rand.Uint64() >> 12, Prefer: loop.preferFollower}, records)
	return loop, nil
}

// start takes up what the store holds. The host must have met the others by then, or a job would take itself to be alone.
func (loop *custodyLoop) start() {
	if len(loop.statuses()) > 0 {
		loop.look()
	}
	close(loop.opened)
	go func() {
		for loop.awaitTick() {
			loop.step(loop.tick)
		}
	}()
	// Apart from the ticks, since news of other machines may be slow to come.
	go func() {
		var looked time.Time
		for loop.awaitTick() {
			if slices.ContainsFunc(loop.statuses(), func(j custody.Status) bool { return !j.Final || time.Since(looked) > rpc.NewsEvery }) {
				looked = time.Now()
				loop.look()
			}
		}
	}()
}

// awaitTick returns when the next one is due, which on a host with no jobs is never. It is false once the loop has ended.
func (loop *custodyLoop) awaitTick() bool {
	for {
		loop.mu.Lock()
		needed, changed := loop.machine.NeedsTicks(), loop.changed
		loop.mu.Unlock()
		if needed {
			return waiting.Pause(loop.life, custody.TickEvery)
		}
		select {
		case <-changed:
		case <-loop.life.Done():
			return false
		}
	}
}

// close returns once nothing is using the store.
func (loop *custodyLoop) close() {
	loop.mu.Lock()
	loop.end()
	loop.mu.Unlock()
	loop.work.Wait()
	if loop.store != nil {
		_ = loop.store.Close() // Each record was synced as it was written.
	}
}

func (loop *custodyLoop) tick(m *custody.Machine) {
	for _, status := range m.Statuses() {
		if status.Final && time.Since(status.Ending.At) > keptFor {
			m.Forget(status.Name)
		} else if status.Role == custody.Held && loop.job(status.Name).inUse() {
			m.Receiving(status.Name)
		}
	}
	m.Tick()
}

// look tells the machine which hosts there are. One whose store is in this
// GODWIT_HOME, and which has no entry there, is certainly not running.
func (loop *custodyLoop) look() {
	cluster, self := loop.server.cluster, loop.server.options.Name
	hosts := map[string]membership.Entry{}
	for _, e := range cluster.HostsFor("") {
		hosts[e.Name] = e
	}
	dead := slices.DeleteFunc(hostsWithStores(cluster), func(name string) bool { return name == self || hosts[name].ID != "" })
	delete(hosts, self)
	loop.step(func(m *custody.Machine) {
		loop.hosts = hosts
		m.See(slices.Sorted(maps.Keys(hosts)), dead)
	})
}

// preferFollower chooses among hosts that custody has found ready.
func (loop *custodyLoop) preferFollower(names []string) string {
	hosts := make([]rpc.HostStatus, len(names))
	for i, name := range names {
		hosts[i] = loop.heard[name].Host
		hosts[i].Name, hosts[i].State = name, rpc.HostReady
	}
	sameMachine := func(h rpc.HostStatus) bool { return loop.heard[h.Name].Machine == loop.server.mesh.Card.Machine }
	return sched.Follower(hosts, loop.server.describe().Offer, sameMachine)
}

// step gives the machine an event, stores what it changes, and then does what it asks.
// A change that cannot be stored is told to the user, and the machine tries it again.
func (loop *custodyLoop) step(event func(*custody.Machine)) { _ = loop.tryStep(event) }

// tryStep is step for a caller that must know whether the changes were stored.
func (loop *custodyLoop) tryStep(event func(*custody.Machine)) error {
	_, err := loop.stepFor("", event)
	return err
}

// stepFor is tryStep, but returns the messages for one host in place of sending them.
func (loop *custodyLoop) stepFor(host string, event func(*custody.Machine)) (answers []custody.Message, err error) {
	loop.mu.Lock()
	defer loop.mu.Unlock()
	if loop.life.Err() != nil {
		return nil, rpc.ErrStopped
	}
	// The wall clock, since the other one stands still while a machine is suspended.
	now := time.Now()
	if max(now.Sub(loop.stepped), now.Round(0).Sub(loop.stepped)) > longSleep {
		loop.machine.Woke()
	}
	loop.stepped = now
	why := loop.server.whyClosed()
	loop.machine.Drain(why.any() || loop.store == nil, why.stopping)

	event(loop.machine)
	for _, record := range loop.machine.Changes() {
		job := loop.job(record.Name)
		failure := job.storeRecord(record)
		loop.machine.Stored(record.Name, failure == nil)
		if failure != nil {
			err = aboutDisk(failure)
			job.complain("cannot be recorded: " + err.Error())
		}
	}
	out := loop.machine.Output()
	for _, text := range out.Notices {
		loop.server.tell(text)
	}
	for _, order := range out.Orders {
		loop.obey(order)
	}
	for _, message := range out.Messages {
		if message.To == host {
			answers = append(answers, message)
		} else {
			loop.post(message)
		}
	}
	close(loop.changed)
	loop.changed = make(chan struct{})
	return answers, err
}

func aboutDisk(err error) error {
	if store.IsFull(err) {
		return fmt.Errorf("the disk of its %s is full (%w)", rpc.FolderVariable, err)
	}
	return err
}

func (loop *custodyLoop) obey(order custody.Order) {
	job := loop.job(order.Record.Name)
	switch order.Verb {
	case custody.Start:
		job.start(order.Record)
	case custody.Pause:
		job.pause()
	case custody.Abandon:
		job.abandon()
	case custody.Copy:
		job.startCopy(order)
	case custody.Recall:
		job.dismissReplicator()
	case custody.Elect:
		go func() {
			view, _, err := loop.server.mesh.Dialer.Elect(loop.life, order.Record.View, order.Proposal)
			loop.step(func(m *custody.Machine) { m.Elected(job.name, view, err == nil) })
		}()
	}
}

// post needs the lock.
func (loop *custodyLoop) post(message custody.Message) {
	unsent, sending := loop.outboxes[message.To]
	loop.outboxes[message.To] = append(unsent[max(0, len(unsent)-mostUnsent):], message)
	if !sending {
		go loop.deliver(message.To)
	}
}

// deliver sends a host what is in its outbox, until that stays empty.
func (loop *custodyLoop) deliver(host string) {
	for {
		loop.mu.Lock()
		messages := loop.outboxes[host]
		entry, known := loop.hosts[host]
		loop.outboxes[host] = nil
		if len(messages) == 0 || !known {
			delete(loop.outboxes, host)
			loop.mu.Unlock()
			return
		}
		routine := !slices.ContainsFunc(messages, func(m custody.Message) bool { return dependsOn(loop.machine.Status(m.Job), host) })
		loop.mu.Unlock()
		answer, err := loop.confer(entry, rpc.Confer{Claims: loop.claims(messages), Quiet: routine})
		if err == nil {
			loop.step(loop.hearing(answer))
		}
	}
}

// dependsOn reports whether a job needs to hear from a host soon. A leader also asks all the others, but only to meet rivals.
func dependsOn(j custody.Status, host string) bool {
	return j.Role != custody.Leader || !j.Sure || j.Busy || j.Follower == host || !j.Covered && !j.Final
}

func (loop *custodyLoop) confer(with membership.Entry, request rpc.Confer) (rpc.Claims, error) {
	if request.Quiet {
		return rpc.AskQuietly(loop.life, loop.server.mesh.Dialer, with, request)
	}
	return rpc.Ask(loop.life, loop.server.mesh.Dialer, with, request, rpc.AnswerTime)
}

// answerConfer sends the answers back on the same call, since the caller may be a host that cannot be called.
func (loop *custodyLoop) answerConfer(call *rpc.Call, request rpc.Confer) (rpc.Claims, error) {
	if request.Quiet {
		call.Conn.SetQuiet()
	}
	answers, _ := loop.stepFor(request.Claims.Host.Name, loop.hearing(request.Claims)) // They say what is stored in any case.
	return loop.claims(answers), nil
}

func (loop *custodyLoop) claims(messages []custody.Message) rpc.Claims {
	return rpc.Claims{Host: loop.server.status(), Machine: loop.server.mesh.Card.Machine, Messages: messages}
}

// hearing returns the event of another host's claims.
func (loop *custodyLoop) hearing(claims rpc.Claims) func(*custody.Machine) {
	return func(m *custody.Machine) {
		loop.heard[claims.Host.Name] = claims
		for _, message := range claims.Messages {
			m.Step(message)
		}
	}
}

func (loop *custodyLoop) statuses() []custody.Status {
	loop.mu.Lock()
	defer loop.mu.Unlock()
	return loop.machine.Statuses()
}

// await returns a job's status once done says so, or giveUp is closed.
func (loop *custodyLoop) await(name string, giveUp <-chan struct{}, done func(custody.Status) bool) custody.Status {
	for {
		loop.mu.Lock()
		status, changed := loop.machine.Status(name), loop.changed
		loop.mu.Unlock()
		if done(status) {
			return status
		}
		select {
		case <-changed:
		case <-giveUp:
			return status
		case <-loop.life.Done():
			return status
		}
	}
}
