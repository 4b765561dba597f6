package custody

import (
	"errors"
	"fmt"
	"time"
)

// ErrDraining is the refusal of a host that takes no more jobs.
var ErrDraining = errors.New("it is draining")

// refusal says why the host would not take a job.
func (m *Machine) refusal(name string, started time.Time) error {
	if j := m.jobs[name]; j != nil && j.Counts() && !j.Started.Equal(started) && (!j.Final || j.Started.After(started)) {
		return fmt.Errorf("it has a job named %q", name)
	}
	if m.draining {
		return ErrDraining
	}
	return nil
}

// Admit asks whether a folder may be written: a new job's, whose record has no
// view, or a copy from a leader. It may once the changes are stored.
func (m *Machine) Admit(offer Record) error {
	j := m.job(offer.Name)
	if j.Counts() && j.Started.Equal(offer.Started) {
		m.learn(j, offer.View)
		switch order := offer.View.CompareLeadership(j.View); {
		case order == 0 && j.Role == Follower:
			return nil
		case order <= 0:
			return fmt.Errorf("the job has gone on with %q", j.View.Leader)
		}
		m.yield(j, offer.View)
	}
	if err := m.refusal(offer.Name, offer.Started); err != nil {
		return err
	}
	m.hold(j, offer)
	return nil
}

// Receiving says that a folder that is Held is still being written, and must stay.
func (m *Machine) Receiving(name string) {
	if j := m.jobs[name]; j != nil && j.Role == Held {
		j.quiet = 0
	}
}

// Received says that a whole copy is on disk, and reports whether it counts.
// The sender may be told so once the changes are stored.
func (m *Machine) Received(offer Record) bool {
	j := m.job(offer.Name)
	if j.Role != Held && j.Role != Follower || offer.View.CompareLeadership(j.View) != 0 || !j.Started.Equal(offer.Started) {
		return false
	}
	if j.View.Compare(offer.View) > 0 {
		offer.View = j.View
	}
	same := j.Role == Follower && j.View.Term == offer.View.Term && offer.Ending == nil && j.Ending == nil && !j.changed
	offer.Role, offer.Follower, offer.Final = Follower, "", offer.Ending != nil
	m.become(j, offer)
	j.changed = !same // Each commit brings a copy, and must not wait for a record too.
	return true
}

func (m *Machine) hearLeader(j *job, in Message, fresh bool) {
	switch leads := in.Role == Leader && in.View.CompareLeadership(j.View) == 0; {
	case leads && in.Follower != "" && in.Follower != m.config.Host:
		// Only a view that was forced, or migrated, can have two followers.
		m.hold(j, j.Record)
	case leads:
		j.quiet, j.denied, j.outvoted = 0, false, false
	case fresh:
		j.denied = true
	}
}

// follow has a follower take over if its leader is lost.
func (m *Machine) follow(j *job) {
	if (m.lost(j) || j.heard.Term != 0) && !m.stopping {
		m.goOnAlone(j)
	}
}
