package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/disk"
)

// This file keeps the work of attached jobs through a restart of the host, when
// their homes are out of reach.

func deputyName(home string) string { return "deputy " + home }

func (s *server) spoolDeputy(name string, transfer runner.Transfer) error {
	return s.spool.Put(store.SpoolItem{Name: deputyName(transfer.Terms.Keeper), Terms: transfer.Terms, Deputy: true, Leader: name, At: time.Now(), Body: transfer.Pack()})
}

// spoolVisit saves a visit's tasks, with all that they have said, for their keeper to hear later.
func (s *server) spoolVisit(ctx context.Context, v *worker.Visit) {
	terms := v.Terms()
	err := errors.New("this host keeps nothing")
	if said := v.Spool(ctx); s.spool != "" {
		err = s.spool.Put(store.SpoolItem{Name: terms.Session, Terms: terms, At: time.Now(), Body: said})
	}
	if err != nil {
		s.tell(fmt.Sprintf("%q could be neither handed over nor saved (%v); if its home comes back, that goes on from the last checkpoint that it has", terms.Job, err))
	} else {
		s.tell(fmt.Sprintf("the tasks of %q are kept on disk, and go on when this host is started again and their home is back", terms.Job))
	}
}

// unspool reads the spool before the host can be asked for what is on it, and
// returns a function that sets the deputies going.
func (s *server) unspool() (takeUp func()) {
	s.spooled = map[string]store.SpoolItem{}
	if s.options.Owner == "" {
		s.spool = store.Spool(filepath.Join(s.cluster.Folder, "away", disk.Digest(s.options.Name)))
	}
	var deputies []store.SpoolItem
	for _, item := range s.spool.All(s.tell) {
		switch {
		case time.Since(item.At) > runner.AbsenceTime:
			s.spool.Remove(item.Name)
		case item.Deputy:
			deputies = append(deputies, item)
		default:
			s.spooled[item.Terms.Session] = item
		}
	}
	return func() {
		for _, item := range deputies {
			if err := s.restoreDeputy(item); err != nil {
				s.tell(fmt.Sprintf("%q cannot go on: %v", item.Terms.Job, err))
			}
		}
	}
}

func (s *server) restoreDeputy(item store.SpoolItem) error {
	terms := item.Terms
	terms.Elapsed += max(0, time.Since(item.At))
	if terms.View.Term == 0 { // Format 1 had no views.
		item.Leader = traffic.NameInViews(s.options.Name, "")
		terms.View = replica.First(rand.Text(), item.Leader, []string{s.cluster.Self()})
	}
	transfer, err := runner.UnpackTransfer(terms, item.Body, s.library().Load)
	if err == nil {
		go s.host.Restore(item.Leader, transfer)
	}
	return err
}

// serveSpooled tells a keeper what its worker had said before the host stopped, and
// reports whether there was such a worker. The keeper then finds the worker gone, and
// starts its tasks from the checkpoints that it has just heard.
func (s *server) serveSpooled(c *rpc.Channel, session string, reply func(rpc.Visited)) bool {
	s.mu.Lock()
	item, ok := s.spooled[session]
	s.mu.Unlock()
	if !ok {
		return false
	}
	reply(rpc.Visited{})
	if err := traffic.Replay(item.Body, rpc.Frames{Channel: c}); err == nil || errors.Is(err, traffic.ErrMalformed) {
		s.spool.Remove(item.Name)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.spooled, session)
	}
	return true
}
