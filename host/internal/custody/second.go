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
// term, or a copy from a first. It may once the changes are stored.
func (m *Machine) Admit(offer Record) error {
	j := m.job(offer.Name)
	if j.Counts() && j.Started.Equal(offer.Started) {
		switch order := offer.Term.Compare(j.Term); {
		case order == 0 && j.Role == Second:
			return nil
		case order <= 0:
			return fmt.Errorf("the job has gone on with %q", j.Term.Host)
		}
		m.yield(j, offer.Term)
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
	if j.Role != Held && j.Role != Second || j.Term != offer.Term || !j.Started.Equal(offer.Started) {
		return false
	}
	offer.Role, offer.Second, offer.Final = Second, "", offer.Ending != nil
	m.become(j, offer)
	return true
}

func (m *Machine) hearFirst(j *job, in Message, fresh bool) {
	switch leads := in.Role == First && in.Term == j.Term; {
	case leads && in.Second != "" && in.Second != m.config.Host:
		// It took over just as it was being handed the job, and has chosen another.
		m.hold(j, j.Record)
	case leads:
		j.quiet, j.poll, j.denied = 0, nil, false
	case fresh:
		j.denied = true
	}
}

// follow has a second take over if its first is lost.
func (m *Machine) follow(j *job) {
	if !m.lost(j) || m.stopping {
		j.poll = nil
	} else if first := j.Term.Host; m.pollEnded(j) {
		m.promote(j, "")
		j.tell("goes on here from its second copy, since %q no longer has it or does not answer", first)
	}
}
