package site

import "github.com/godwit-vm/godwit/host/internal/traffic"

// Alone reports whether this site has the whole job: its main task, which has
// never spawned or sent, and is not on its way elsewhere. Nothing that such a
// task needs is lost with its keeper.
func (s *Site) Alone() bool {
	t := s.main
	return t != nil && !s.closed && !t.offered && t.marks.Effects == 0 && (!t.dropped || t.ended)
}

// Rehome readies a site that is Alone for a new keeper, which knows nothing but
// what this returns. The task asks again what it was waiting to hear.
func (s *Site) Rehome() traffic.Standing {
	t := s.main
	s.handled, s.toldIdle, s.settling, s.output.unread = 0, 0, false, 0
	if !t.dropped {
		t.asked, t.checkpointDue = false, true
		s.assign(t, &traffic.Message{Kind: traffic.Stay})
		if t.extra != nil && t.call != nil {
			s.report(t, *t.call)
		}
	}
	return traffic.Standing{Epoch: t.epoch, Steps: t.progress.Steps, Spent: s.steps.spent, Elapsed: s.Elapsed()}
}
