package server

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/homing"
	"github.com/godwit-vm/godwit/host/internal/private"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/shelf"
	"github.com/godwit-vm/godwit/host/internal/talk"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/visit"
)

// This file keeps the work of attached jobs through a restart of the host, when
// their homes are out of reach.

func (d *deputy) shelfName() string { return "deputy " + d.terms.Keeper }

func (s *server) shelveDeputy(d *deputy, estate []byte) error {
	terms := d.terms
	terms.Elapsed = d.job.Clock()
	return s.shelf.Put(shelf.Item{Name: d.shelfName(), Terms: terms, Deputy: true, At: time.Now(), Body: homing.PackWill(d.program.File().Bytes(), estate)})
}

// shelveVisit saves a visit's tasks, with all that they have said, for their keeper to hear later.
func (s *server) shelveVisit(ctx context.Context, v *visit.Visit) {
	terms := v.Terms()
	err := errors.New("this host keeps nothing")
	if said := v.Shelve(ctx); s.shelf != "" {
		err = s.shelf.Put(shelf.Item{Name: terms.Session, Terms: terms, At: time.Now(), Body: said})
	}
	if err != nil {
		s.tell(fmt.Sprintf("%q could be neither handed over nor saved (%v); if its home comes back, that goes on from the last checkpoint that it has", terms.Job, err))
	} else {
		s.tell(fmt.Sprintf("the tasks of %q are kept on disk, and go on when this host is started again and their home is back", terms.Job))
	}
}

// unshelve reads the shelf before the host can be asked for what is on it, and
// returns a function that sets the deputies going.
func (s *server) unshelve() (takeUp func()) {
	if s.shelved = map[string]shelf.Item{}; s.options.Owner == "" {
		s.shelf = shelf.Shelf(filepath.Join(s.cluster.Folder, "away", private.Digest(s.options.Name)))
	}
	var deputies []shelf.Item
	for _, item := range s.shelf.All(s.tell) {
		switch {
		case time.Since(item.At) > homing.AbsenceTime:
			s.shelf.Remove(item.Name)
		case item.Deputy:
			deputies = append(deputies, item)
		default:
			s.shelved[item.Terms.Session] = item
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

func (s *server) restoreDeputy(item shelf.Item) error {
	program, estate, err := homing.UnpackWill(item.Body, s.library().Load)
	if err != nil {
		return err
	}
	// The job's second copy may have gone on meanwhile, and is then further.
	others := slices.DeleteFunc(s.cluster.HostsFor(""), func(e directory.Entry) bool { return e.Name == s.options.Name })
	if _, err := homing.Reclaim(s.serving, s.mesh.Dialer, others, protocol.Message{Terms: &protocol.Terms{Keeper: item.Terms.Keeper}, DryRun: true}); !errors.Is(err, homing.ErrNotDeserted) {
		s.shelf.Remove(item.Name)
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	item.Terms.Elapsed += max(0, time.Since(item.At))
	s.deputize(&deputy{terms: item.Terms, program: program}, estate)
	s.tell(fmt.Sprintf("%q goes on here until its home is back", item.Terms.Job))
	return nil
}

// serveShelved tells a keeper what its site had said before the host stopped, and
// reports whether there was such a site. The keeper then finds the site gone, and
// starts its tasks from the checkpoints that it has just heard.
func (s *server) serveShelved(c *talk.Channel, session string) bool {
	s.mu.Lock()
	item, ok := s.shelved[session]
	s.mu.Unlock()
	if !ok {
		return false
	}
	c.Send(protocol.Message{Kind: protocol.Done})
	if err := traffic.Replay(item.Body, protocol.Frames{Conn: c}); err == nil || errors.Is(err, traffic.ErrMalformed) {
		s.shelf.Remove(item.Name)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.shelved, session)
	}
	return true
}
