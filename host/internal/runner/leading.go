package runner

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file keeps the view under which a run leads its job.

const (
	// witnessEvery is the ticks between two looks at whether the job has the right witnesses.
	witnessEvery = 20
	// rereadEvery is the ticks between two readings of the view, whose witnesses a stopping host may have had changed.
	rereadEvery = 15 * witnessEvery
	// retryPause is the time between two tries to reach a worker or a majority.
	retryPause = time.Second
)

// ErrDisowned says that a job has gone on without a keeper, and will not come back to it.
var ErrDisowned = &keeper.HostError{Reason: "while this run was out of reach, the job was attached to another terminal, or killed"}

// ErrNotWaiting says that there is nothing for a person to decide.
var ErrNotWaiting error = hint.Errorf("the job does not wait for other machines").Suggest("`godwit ps JOB` says what its tasks wait for")

// leadership is a run's part in its job's views.
type leadership struct {
	// name is what views call this keeper.
	name string
	// view is the latest that is known. It is zero while the job has had no worker that could go on alone.
	view replica.View
	// dialing counts the workers that have been sent the view, and have yet to join.
	dialing int
	// stalled counts the goroutines that wait for the witnesses, or for another leader.
	stalled   int
	reviewing bool
	told      bool           // Why the run waits.
	reviewed  *keeper.Worker // The mirror's, at the last review of the witnesses.
}

func (l *leadership) leads() bool { return l.view.Term == 0 || l.view.Leader == l.name }

// endViews is for a home with no workers. It has nobody to agree with, so it need not depend on witnesses that may leave.
func (r *run) endViews() {
	l := &r.lead
	if l.view.Term == 0 || l.dialing > 0 || l.stalled > 0 || r.isDeputy() || !r.begun || r.stopping || r.ending {
		return
	}
	if !slices.ContainsFunc(r.remotes, func(far *remote) bool { return !far.worker.Gone() }) {
		l.view = replica.View{}
		r.announceView()
	}
}

func (r *run) announceView() {
	if r.config.Elected != nil {
		r.config.Elected(r.lead.view)
	}
}

// beginViews is called before a host is dialled.
func (r *run) beginViews(witnesses []string) {
	r.endViews()
	if len(witnesses) == 0 || r.lead.view.Term != 0 {
		return
	}
	view := replica.First(rand.Text(), r.lead.name, witnesses)
	view.Home = r.lead.name
	r.lead.view.Job = view.Job
	r.learn(view)
}

// learn takes a view that has been chosen, and passes it on to the workers that it admits.
func (r *run) learn(view replica.View) {
	known := r.lead.view
	if view.Job != known.Job || view.Compare(known) <= 0 {
		return
	}
	r.lead.view = view
	r.announceView()
	for _, far := range r.remotes {
		r.tellView(far)
	}
}

func (r *run) tellView(far *remote) {
	view := r.lead.view
	if far.view.Term == 0 {
		far.view = view
	}
	if view.Leader == r.lead.name && view.Admits(far.name(), far.view) && !far.worker.Gone() {
		encoded, _ := json.Marshal(view) // Plain data cannot fail.
		far.line.Put(traffic.Message{Body: traffic.Elected{View: encoded}})
	}
}

// elect puts a proposal to the witnesses, and returns the latest view. It must not hold the lock.
func (r *run) elect(ctx context.Context, proposal replica.Proposal) (latest replica.View, won bool, err error) {
	r.do(func() { latest = r.lead.view })
	if latest.Term == 0 {
		return latest, true, nil
	}
	latest, won, err = r.config.Successors.Elect(ctx, latest, proposal)
	r.do(func() { r.learn(latest) })
	return latest, won, err
}

// needsVote reports whether a worker could act on the world, or lead the job, without this keeper.
func (r *run) needsVote(far *remote) bool {
	return r.lead.view.Term != 0 && (far.acts || r.keeper.MayLead(far.worker))
}

// tendWitnesses has the witnesses follow the machines that come and go. That is
// also how a deputy that hears from no worker learns that it has been replaced.
func (r *run) tendWitnesses() {
	r.endViews()
	l, mirror := &r.lead, r.keeper.Mirror()
	due := r.ticks%witnessEvery == 0 || mirror != l.reviewed
	if !due || l.reviewing || !r.begun || r.ending && !r.isDeputy() || r.config.Successors == nil {
		return
	}
	hosts := r.hostsAtStake()
	l.reviewed = mirror
	if len(hosts) == 0 {
		return
	}
	l.reviewing = true
	reread := r.isDeputy() || r.ticks%rereadEvery == 0
	go func() {
		r.reviewWitnesses(r.config.Successors.Witnesses(hosts...), reread)
		r.do(func() { l.reviewing = false })
	}()
}

// hostsAtStake lists those that could go on without this keeper's home. If
// there are only two machines, the side that goes on is that of the first.
func (r *run) hostsAtStake() (hosts []string) {
	if r.isDeputy() {
		hosts = append(hosts, r.config.Candidate.Host)
	}
	if mirror := r.keeper.Mirror(); mirror != nil {
		hosts = append(hosts, mirror.Name)
	}
	for _, far := range r.remotes {
		if far.acts && !far.worker.Gone() {
			hosts = append(hosts, far.worker.Name)
		}
	}
	return hosts
}

func (r *run) reviewWitnesses(wanted []string, reread bool) {
	differ := func(v replica.View) bool { return len(wanted) > 0 && !slices.Equal(v.Witnesses, wanted) }
	var view replica.View
	r.do(func() {
		if r.lead.view.Term == 0 {
			r.beginViews(wanted)
		}
		view = r.lead.view
	})
	if !differ(view) && !reread {
		return
	}
	// Without a majority the old witnesses stay, and the next review tries again.
	view, _, _ = r.elect(r.ctx, func(v replica.View) (replica.View, bool) {
		return v.WitnessedBy(wanted), v.Leader == r.lead.name && differ(v)
	})
	if r.isDeputy() && view.Leader != r.lead.name {
		r.do(r.stepDown)
	}
}

// stepDown ends a run that another has replaced. Its workers are left running, for that one to claim.
func (r *run) stepDown() {
	r.keeper.Retire()
	r.end(ErrDisowned)
}

// A stall is a wait that only other machines, or a person, can end.
type stall struct {
	*run
	counted bool
}

// wait returns when it is time to try again, or false if the run is over. The first of several stalls says why.
func (s *stall) wait(why error) bool {
	s.do(func() {
		if !s.counted {
			s.counted = true
			s.lead.stalled++
		}
		if !s.lead.told {
			s.lead.told = true
			s.notice(hint.Errorf("the job waits here, since %w", why).Suggest("%s", TakeOverHint(s.config.ID)).Error())
		}
	})
	return waiting.Pause(s.ctx, retryPause)
}

func (s *stall) leave() {
	if !s.counted {
		return
	}
	s.do(func() {
		s.lead.stalled--
		s.lead.told = s.lead.told && s.lead.stalled > 0
	})
}

// TakeOverHint tells how a person can end a job's wait for a majority.
func TakeOverHint(job string) string {
	return "it goes on when they are back; if you are sure that it runs nowhere else, `godwit takeover " + job + "` has it go on here"
}

// TakeOver has a job that waits for its witnesses, or for a leader that is out of reach, go on without them.
func (j *Job) TakeOver() (err error) {
	r := j.run
	j.do(func() {
		if r.lead.stalled == 0 {
			err = ErrNotWaiting
			return
		}
		forced := r.config.Successors.Force(r.ctx, r.lead.view)
		if !r.lead.leads() {
			forced.Follower = r.lead.name
		}
		r.learn(forced)
	})
	return err
}

// KillForGood is Kill for a person's command. It fails if some host might yet go on with the job.
func (j *Job) KillForGood() error {
	r := j.run
	defer j.Kill()
	var atStake bool
	j.do(func() { atStake = r.isDeputy() || slices.ContainsFunc(r.remotes, r.needsVote) })
	if !atStake {
		return nil
	}
	if err := j.Seal(true); err != nil {
		return hint.Errorf("the job has ended here, but may run on elsewhere, since %w", err).Suggest("give the command again once its hosts can be reached")
	}
	return nil
}

// Seal has the witnesses agree that no other copy may go on, so that the job's end can be
// reported. With killed, neither may this one. Only the leader can: any other would not be heard by it.
func (j *Job) Seal(killed bool) error {
	r := j.run
	_, won, err := r.elect(context.WithoutCancel(r.ctx), func(v replica.View) (replica.View, bool) {
		if killed {
			return v.Killed(), v.Leader == r.lead.name || v.Leader == ""
		}
		return v.LedBy(r.lead.name, ""), v.Leader == r.lead.name
	})
	if err == nil && !won {
		return errors.New("another process leads it by now")
	}
	return err
}

// View returns the latest that the job's keeper knows.
func (j *Job) View() (view replica.View) {
	j.do(func() { view = j.run.lead.view })
	return view
}
