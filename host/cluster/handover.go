package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/store"
)

// evictLodgers hands each running job to another host if one will have it, and
// returns the names of the rest. They run on or, if the host is stopping, stay on disk.
func (s *server) evictLodgers(ctx context.Context, stopping bool) (kept []string) {
	s.handing.Lock()
	defer s.handing.Unlock()
	running := slices.DeleteFunc(s.allLodgers(), func(l *lodger) bool { return s.runOf(l) == nil })
	pause := func(l *lodger) {
		if run := s.runOf(l); run != nil {
			run.pause()
			<-run.over
		}
	}
	if stopping { // The time left may be short, so all are made safe first.
		gather(running, func(l *lodger) []bool { pause(l); return nil })
	}
	for _, l := range running {
		others := slices.DeleteFunc(s.cluster.hostsFor(""), func(e directory.Entry) bool { return e.Name == s.options.Name })
		to := roomiest(s.mesh.dialer.describe(ctx, others), "", false)
		if to != "" {
			pause(l)
			if s.recordOf(l).Phase != store.Running {
				continue
			}
			err := s.handOver(ctx, l, to)
			if err == nil {
				continue
			}
			s.tell(fmt.Sprintf("cannot hand %q to %q: %v", s.recordOf(l).Name, to, err))
			if !stopping {
				s.startLodger(l)
			}
		}
		if record := s.recordOf(l); record.Phase == store.Running {
			kept = append(kept, record.Name)
		}
	}
	return kept
}

// handOver passes a job that is paused to another host. After an error it is
// still this host's.
func (s *server) handOver(ctx context.Context, l *lodger, to string) error {
	record := s.recordOf(l)
	record.Token = rand.Text()
	err := s.mesh.dialer.lodge(ctx, to, record, func(out *pacer) error { return out.sendTree(string(s.store.Folder(record.Name)), ".", "") })
	if err != nil {
		return err
	}
	// This is the decision. Before it is on disk only this host may go on, and afterwards only the other.
	if err := s.note(l, func(r *store.Record) { r.Phase, r.To, r.Token = store.Leaving, to, record.Token }); err != nil {
		return err
	}
	s.store.Folder(record.Name).DropStates()
	s.tell(fmt.Sprintf("%q was handed to %q", record.Name, to))
	if !s.sayGoodbye(ctx, l) {
		go s.seeOff(l)
	}
	return nil
}

// sayGoodbye tells the host that holds a job that it is its own now.
func (s *server) sayGoodbye(ctx context.Context, l *lodger) bool {
	record := s.recordOf(l)
	if s.mesh.dialer.commit(ctx, record.To, record) != nil {
		return false
	}
	s.forget(l)
	return true
}

// seeOff keeps trying for as long as this host serves.
func (s *server) seeOff(l *lodger) {
	for !s.sayGoodbye(s.serving, l) {
		record := s.recordOf(l)
		s.mesh.noticeOnce(fmt.Sprintf("%q is with %q, and goes on once that host can be told so", record.Name, record.To))
		select {
		case <-s.serving.Done():
			return
		case <-time.After(time.Second):
		}
	}
}
