package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

func (s *server) answerJobs(*rpc.Call, rpc.Jobs) (jobs rpc.JobList, _ error) {
	for _, j := range s.statuses() {
		if j.Counts() {
			jobs = append(jobs, rpc.JobStatus{
				Name: j.Name, Started: j.Started, Ended: j.Final, View: j.View, Role: j.Role, Follower: j.Follower, Covered: j.Covered, Alone: j.Alone,
			})
		}
	}
	return jobs, nil
}

// admitFolder has receive write a job's folder, if the machine allows it.
func (s *server) admitFolder(c *rpc.Channel, offer store.Record, receive func() error) (err error) {
	if err := rpc.CheckName(membership.Job, offer.Name); err != nil {
		return err
	}
	if s.store == nil || !filepath.IsLocal(offer.Name) || offer.Name == "." {
		return errors.New("it cannot keep that job")
	}
	var over <-chan struct{}
	stored := make(chan error, 1)
	failure := s.step(func(m *custody.Machine) {
		err = m.Admit(offer)
		if err == nil {
			over = s.inTurn(s.detachedJob(offer.Name), func(turn context.Context) {
				defer context.AfterFunc(turn, c.Abort)()
				err = <-stored
				if err == nil {
					err = aboutDisk(receive())
				}
			})
		}
	})
	stored <- failure
	if over == nil {
		return errors.Join(err, failure)
	}
	<-over
	return err
}

// takeJob says Detached once a new job is safe on this host and, if there is one, a second.
func (s *server) takeJob(call *rpc.Call, request rpc.Detach, reply func(rpc.Done)) error {
	offer := request.Record
	err := s.admitFolder(call.Channel, offer, func() error {
		folder := s.store.Folder(offer.Name)
		if err := folder.Empty(); err != nil {
			return err
		}
		reply(rpc.Done{})
		if _, err := call.ReceiveTree(string(folder)); err != nil {
			return err
		}
		return s.checkDetachedJob(offer)
	})
	if err == nil {
		s.look()
		var taken bool
		err = s.step(func(m *custody.Machine) { taken = m.Begin(offer) })
		if err == nil && !taken {
			err = errors.New("it has begun to drain, or was sent another job of that name")
		}
	}
	if err != nil {
		_ = s.step(func(m *custody.Machine) { // What stays is dropped in time.
			if held := m.Status(offer.Name); held.Role == custody.Held && held.Started.Equal(offer.Started) {
				m.Forget(offer.Name)
			}
		})
		return err
	}
	status := s.awaitJob(offer.Name, call.Conn.Done(), func(j custody.Status) bool {
		return j.Role != custody.Leader || j.Covered || j.Alone && j.Follower == ""
	})
	var answer rpc.Detached
	if status.Follower == "" {
		s.custodian.mu.Lock()
		defer s.custodian.mu.Unlock()
		answer.NoCopy = s.custodian.complaints[offer.Name]
	}
	call.Send(answer)
	return nil
}

// whyWaiting says what keeps a job from running, or nothing if it has ended or is not here.
func (s *server) whyWaiting(j custody.Status) string {
	switch {
	case !j.Counts() || j.Final || j.Sure && s.runOf(s.detachedJob(j.Name)) != nil:
		return ""
	case j.Stuck && j.Leader != s.options.Name:
		return fmt.Sprintf("its host %q to answer, or most of the job's machines; if they are down for good, `godwit takeover %s` has it go on at %q", j.Leader, j.Name, s.options.Name)
	case j.Stuck:
		return fmt.Sprintf("%q to answer, or most of the job's machines; if they are down for good, `godwit takeover %s` has it go on at %q", j.Follower, j.Name, s.options.Name)
	case j.Role == custody.Follower:
		return fmt.Sprintf("its host %q to answer, or else %q to take over", j.View.Leader, s.options.Name)
	case !j.Sure:
		return fmt.Sprintf("the other hosts to say whether they have gone on without %q", s.options.Name)
	case j.Ending != nil || j.Busy:
		return fmt.Sprintf("its last save to reach %q", j.Follower)
	}
	return fmt.Sprintf("its host %q to load it", s.options.Name)
}

// settledJob waits while a job is between hosts, or between runs.
func (s *server) settledJob(call *rpc.Call) custody.Status {
	wait := func(patience time.Duration) custody.Status {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		return s.awaitJob(call.Job, ctx.Done(), func(j custody.Status) bool {
			return s.whyWaiting(j) == "" || j.Stuck || waiting.IsClosed(call.Conn.Done())
		})
	}
	j := wait(time.Second)
	why := s.whyWaiting(j)
	if why == "" || rpc.Is[rpc.List](call) {
		return j
	}
	if rpc.Is[rpc.Follow](call) || rpc.Is[rpc.Move](call) {
		call.Send(rpc.Warning{Text: fmt.Sprintf("%q is waiting for %s", j.Name, why)})
	}
	return wait(custody.Patience + rpc.AnswerTime)
}

// A detachedView is a detached job as one request has found it.
type detachedView struct {
	server *server
	status custody.Status
	job    *detachedJob
	run    *detachedJobRun // Nil if it does not run here.
	why    string          // See whyWaiting.
}

func (s *server) serveDetachedJob(call *rpc.Call) error {
	j := s.settledJob(call)
	if !j.Counts() {
		return keeper.ErrOver
	}
	l := s.detachedJob(j.Name)
	v := detachedView{s, j, l, s.runOf(l), s.whyWaiting(j)}
	routes := rpc.Routes{rpc.Handle(v.follow), rpc.Handle(v.fetch), rpc.Handle(v.checkFetched), rpc.Handle(v.kill), rpc.Handle(v.takeOver)}
	if v.why != "" {
		routes = append(routes, rpc.Handle(v.listWaiting))
	}
	if routes.Has(call) {
		return routes.Serve(call)
	}
	if err := v.checkRunning(); err != nil {
		return err
	}
	return remote.ServeJob(v.run.job, call.Job, call)
}

// checkSure refuses to speak for a job that may have gone on elsewhere.
func (v detachedView) checkSure() error {
	if v.why != "" && !v.status.Sure {
		return hint.Errorf("%q is still waiting for %s", v.status.Name, v.why).Suggest("`godwit hosts` shows which hosts can be reached from here")
	}
	return nil
}

func (v detachedView) checkRunning() error {
	switch {
	case v.why != "":
		return cmp.Or(v.checkSure(), hint.Errorf("%q is still waiting for %s", v.status.Name, v.why).Suggest("try again later"))
	case v.run == nil:
		return keeper.ErrOver
	}
	return nil
}

func (v detachedView) listWaiting(*rpc.Call, rpc.List) (rpc.Tasks, error) {
	return rpc.Tasks{{ID: v.status.Name, Host: v.status.View.Leader, State: "waiting", WaitingFor: v.why}}, nil
}

func (v detachedView) checkFetched(*rpc.Call, rpc.CheckFetched) (rpc.Unfetched, error) {
	succeeded := v.status.Ending != nil && v.status.Ending.Code == 0
	return rpc.Unfetched(succeeded && v.job.folder.Unfetched()), v.checkSure()
}

func (v detachedView) fetch(call *rpc.Call, _ rpc.Fetch) (rpc.Done, error) {
	if err := v.checkSure(); err != nil {
		return rpc.Done{}, err
	}
	err := call.SendTree(v.job.folder.Path(store.Work), ".", "")
	if err == nil && v.status.Final {
		v.job.folder.MarkFetched()
	}
	return rpc.Done{}, err
}

func (v detachedView) follow(call *rpc.Call, request rpc.Follow) (answer rpc.Followed, _ error) {
	if v.why != "" && request.ToTheEnd {
		return answer, nil // The caller looks for the job again.
	}
	if err := v.checkSure(); err != nil {
		return answer, err
	}
	log, err := v.job.output(v.run)
	if err != nil {
		return answer, err
	}
	defer log.Close()
	if err := remote.SendOutput(call, request, log); err != nil {
		return answer, err
	}
	if v.why != "" || v.run != nil && !request.ToTheEnd || !v.status.Final && v.run == nil {
		return answer, nil // It may have printed more since.
	}
	now := v.server.awaitJob(v.status.Name, call.Conn.Done(), func(j custody.Status) bool { return j.Ending == nil || j.Final })
	if now.Final && now.Started.Equal(v.status.Started) {
		answer.Ending = now.Ending
	}
	return answer, nil
}

func (v detachedView) kill(call *rpc.Call, _ rpc.Kill) (rpc.Done, error) {
	if err := v.checkRunning(); err != nil {
		return rpc.Done{}, err
	}
	v.run.job.Kill()
	// Until the second has heard, it could bring the job back.
	after := v.server.awaitJob(v.status.Name, call.Conn.Done(), func(j custody.Status) bool {
		now := v.server.runOf(v.job)
		return j.Final || j.Stuck || j.Role != custody.Leader || now != nil && now != v.run
	})
	if after.Stuck {
		return rpc.Done{}, hint.Errorf("%q has stopped here, but may run on elsewhere, since %w", after.Name, replica.ErrNoMajority).
			Suggest("give the command again from where its other hosts can be reached")
	} else if !after.Final {
		return rpc.Done{}, hint.Errorf("%q was passing to another host, and runs on", v.status.Name).Suggest("try again")
	}
	return rpc.Done{}, nil
}

func (v detachedView) takeOver(call *rpc.Call, _ rpc.TakeOver) (rpc.Done, error) {
	s, taken := v.server, false
	force := func(view replica.View) replica.View { return s.mesh.Dialer.Force(s.serving, view) }
	if err := s.step(func(m *custody.Machine) { taken = m.TakeOver(v.status.Name, force) }); err != nil {
		return rpc.Done{}, err
	} else if !taken {
		return rpc.Done{}, runner.ErrNotWaiting
	}
	s.awaitJob(v.status.Name, call.Conn.Done(), func(j custody.Status) bool { return j.Sure || !j.Counts() })
	return rpc.Done{}, nil
}

// output returns the job's transcript, which the caller must close.
func (l *detachedJob) output(run *detachedJobRun) (*store.Transcript, error) {
	if run != nil && run.transcript.Share() {
		return run.transcript, nil
	}
	log, err := store.OpenTranscript(l.folder.Path(store.Output), -1)
	if err == nil {
		log.End()
	}
	return log, err
}
