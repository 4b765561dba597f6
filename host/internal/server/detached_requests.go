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
	"github.com/godwit-vm/godwit/internal/copier"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file answers the requests about detached jobs.

// serve holds a request back until the loop has started.
func (loop *custodyLoop) serve(call *rpc.Call) error {
	select {
	case <-loop.opened:
	case <-loop.life.Done():
		return nil // The caller finds that the host has stopped.
	}
	if call.Job != "" {
		return loop.serveJob(call)
	}
	return rpc.Routes{
		rpc.Handle(loop.answerJobs), rpc.Handle(loop.answerConfer), rpc.HandleStream(loop.takeJob), rpc.HandleStream(loop.keepCopy),
		rpc.Handle(loop.server.answerResign),
	}.Serve(call)
}

func (loop *custodyLoop) answerJobs(*rpc.Call, rpc.Jobs) (jobs rpc.JobList, _ error) {
	for _, j := range loop.statuses() {
		if j.Counts() {
			j.Ending = nil // It may be long, and Follow gives it.
			jobs = append(jobs, j)
		}
	}
	return jobs, nil
}

// admitFolder has receive write a job's folder, if the machine allows it.
func (loop *custodyLoop) admitFolder(c *rpc.Channel, offer store.Record, receive func() error) (err error) {
	if err := rpc.CheckName(membership.Job, offer.Name); err != nil {
		return err
	}
	if loop.store == nil || !filepath.IsLocal(offer.Name) || offer.Name == "." {
		return errors.New("it cannot keep that job")
	}
	var over <-chan struct{}
	stored := make(chan error, 1)
	failure := loop.tryStep(func(m *custody.Machine) {
		err = m.Admit(offer)
		if err == nil {
			over = loop.job(offer.Name).inTurn(func(turn context.Context) {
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

// takeJob says Detached once a new job is safe on this host and, if there is one, its follower.
func (loop *custodyLoop) takeJob(call *rpc.Call, request rpc.Detach, reply func(rpc.Done)) error {
	offer := request.Record
	err := loop.admitFolder(call.Channel, offer, func() error {
		folder := loop.store.Folder(offer.Name)
		if err := folder.Empty(); err != nil {
			return err
		}
		reply(rpc.Done{})
		if err := folder.Target().Overwrite(call); err != nil {
			return err
		}
		return loop.job(offer.Name).check(offer)
	})
	if err == nil {
		loop.look()
		var taken bool
		err = loop.tryStep(func(m *custody.Machine) { taken = m.Begin(offer) })
		if err == nil && !taken {
			err = errors.New("it has begun to drain, or was sent another job of that name")
		}
	}
	if err != nil {
		loop.step(func(m *custody.Machine) { // What stays is dropped in time.
			if held := m.Status(offer.Name); held.Role == custody.Held && held.Started.Equal(offer.Started) {
				m.Forget(offer.Name)
			}
		})
		return err
	}
	status := loop.await(offer.Name, call.Conn.Done(), func(j custody.Status) bool {
		return j.Role != custody.Leader || j.Covered || j.Alone && j.Follower == ""
	})
	var answer rpc.Detached
	if status.Follower == "" {
		loop.mu.Lock()
		defer loop.mu.Unlock()
		answer.NoCopy = loop.job(offer.Name).complaint
	}
	call.Send(answer)
	return nil
}

// whyWaiting says what keeps a job from running, or nothing if it has ended or is not here.
func (loop *custodyLoop) whyWaiting(j custody.Status) string {
	self := loop.server.options.Name
	switch {
	case !j.Counts() || j.Final || j.Sure && loop.job(j.Name).answers():
		return ""
	case j.Stuck && j.Leader != self:
		return fmt.Sprintf("its host %q to answer, or most of the job's machines; if they are down for good, `godwit takeover %s` has it go on at %q", j.Leader, j.Name, self)
	case j.Stuck:
		return fmt.Sprintf("%q to answer, or most of the job's machines; if they are down for good, `godwit takeover %s` has it go on at %q", j.Follower, j.Name, self)
	case j.Role == custody.Follower:
		return fmt.Sprintf("its host %q to answer, or else %q to take over", j.View.Leader, self)
	case !j.Sure:
		return fmt.Sprintf("the other hosts to say whether they have gone on without %q", self)
	case j.Ending != nil || j.Busy:
		return fmt.Sprintf("its last save to reach %q", j.Follower)
	}
	return fmt.Sprintf("its host %q to load it", self)
}

// settledJob waits while a job is between hosts, or between runs.
func (loop *custodyLoop) settledJob(call *rpc.Call) custody.Status {
	wait := func(patience time.Duration) custody.Status {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		return loop.await(call.Job, ctx.Done(), func(j custody.Status) bool {
			return loop.whyWaiting(j) == "" || j.Stuck || waiting.IsClosed(call.Conn.Done())
		})
	}
	j := wait(time.Second)
	why := loop.whyWaiting(j)
	if why == "" || rpc.Is[rpc.List](call) {
		return j
	}
	if rpc.Is[rpc.Follow](call) || rpc.Is[rpc.Move](call) {
		call.Send(rpc.Warning{Text: fmt.Sprintf("%q is waiting for %s", j.Name, why)})
	}
	return wait(custody.Patience + rpc.AnswerTime)
}

// A jobRequest is a detached job as one request has found it.
type jobRequest struct {
	status custody.Status
	job    *detachedJob
	run    *detachedRun // Nil if it does not run here.
	why    string       // See whyWaiting.
}

func (loop *custodyLoop) serveJob(call *rpc.Call) error {
	j := loop.settledJob(call)
	if !j.Counts() {
		return keeper.ErrOver
	}
	job := loop.job(j.Name)
	r := jobRequest{j, job, job.run.Load(), loop.whyWaiting(j)}
	routes := rpc.Routes{rpc.Handle(r.follow), rpc.Handle(r.fetch), rpc.Handle(r.checkFetched), rpc.Handle(r.kill), rpc.Handle(r.takeOver)}
	if r.why != "" {
		routes = append(routes, rpc.Handle(r.listWaiting))
	}
	if j.Final && j.Ending.Failure != nil {
		routes = append(routes, rpc.HandleStream(sendLastState[rpc.Save](r)), rpc.HandleStream(sendLastState[rpc.Pause](r)))
	}
	if routes.Has(call) {
		return routes.Serve(call)
	}
	if err := r.checkRunning(); err != nil {
		return err
	}
	return remote.ServeJob(r.run.job, call.Job, call)
}

// checkSure refuses to speak for a job that may have gone on elsewhere.
func (r jobRequest) checkSure() error {
	if r.why != "" && !r.status.Sure {
		return hint.Errorf("%q is still waiting for %s", r.status.Name, r.why).Suggest("`godwit hosts` shows which hosts can be reached from here")
	}
	return nil
}

func (r jobRequest) checkRunning() error {
	switch {
	case r.why != "":
		return cmp.Or(r.checkSure(), hint.Errorf("%q is still waiting for %s", r.status.Name, r.why).Suggest("try again later"))
	case r.run == nil:
		return keeper.ErrOver
	}
	return nil
}

func (r jobRequest) listWaiting(*rpc.Call, rpc.List) (rpc.Tasks, error) {
	return rpc.Tasks{{ID: r.status.Name, Host: r.status.View.Leader, State: "waiting", WaitingFor: r.why}}, nil
}

// sendLastState answers a request for the state of a job that has failed. The host keeps its copy.
func sendLastState[R rpc.Request[rpc.Snapshot]](r jobRequest) func(*rpc.Call, R, func(rpc.Snapshot)) error {
	return func(call *rpc.Call, _ R, reply func(rpc.Snapshot)) error {
		_, err := r.job.folder.Load(func(snapshot []byte) error {
			reply(rpc.Snapshot{Bulk: snapshot})
			return nil
		}, r.job.tell)
		if err == nil && call.AwaitDone() == nil {
			call.Send(rpc.Done{})
		}
		return err
	}
}

func (r jobRequest) checkFetched(*rpc.Call, rpc.CheckFetched) (rpc.Unfetched, error) {
	succeeded := r.status.Ending != nil && r.status.Ending.Code == 0
	return rpc.Unfetched(succeeded && r.job.folder.Unfetched()), r.checkSure()
}

func (r jobRequest) fetch(call *rpc.Call, _ rpc.Fetch) (rpc.Done, error) {
	if err := r.checkSure(); err != nil {
		return rpc.Done{}, err
	}
	if err := copier.SendFolder(call, r.job.folder.Path(store.Work)); err != nil {
		return rpc.Done{}, err
	}
	err := call.AwaitDone() // Until then this may be the only copy.
	if err == nil && r.status.Final {
		r.job.folder.MarkFetched()
	}
	return rpc.Done{}, err
}

func (r jobRequest) follow(call *rpc.Call, request rpc.Follow) (answer rpc.Followed, _ error) {
	if r.why != "" && request.ToTheEnd {
		return answer, nil // The caller looks for the job again.
	}
	if err := r.checkSure(); err != nil {
		return answer, err
	}
	log, err := r.job.output(r.run)
	if err != nil {
		return answer, err
	}
	defer log.Close()
	if err := remote.SendOutput(call, request, log); err != nil {
		return answer, err
	}
	if r.why != "" || r.run != nil && !request.ToTheEnd || !r.status.Final && r.run == nil {
		return answer, nil // It may have printed more since.
	}
	now := r.job.loop.await(r.status.Name, call.Conn.Done(), func(j custody.Status) bool { return j.Ending == nil || j.Final })
	if now.Final && now.Started.Equal(r.status.Started) {
		answer.Ending = now.Ending
	}
	return answer, nil
}

func (r jobRequest) kill(call *rpc.Call, request rpc.Kill) (rpc.Done, error) {
	if !request.Started.IsZero() && !request.Started.Equal(r.status.Started) {
		return rpc.Done{}, keeper.ErrOver
	}
	if err := r.checkRunning(); err != nil {
		return rpc.Done{}, err
	}
	r.run.job.Kill()
	// Until the follower has heard, it could bring the job back.
	after := r.job.loop.await(r.status.Name, call.Conn.Done(), func(j custody.Status) bool {
		now := r.job.run.Load()
		return j.Final || j.Stuck || j.Role != custody.Leader || now != nil && now != r.run
	})
	if after.Stuck {
		return rpc.Done{}, hint.Errorf("%q has stopped here, but may run on elsewhere, since %w", after.Name, replica.ErrNoMajority).
			Suggest("give the command again from where its other hosts can be reached")
	} else if !after.Final {
		return rpc.Done{}, hint.Errorf("%q was passing to another host, and runs on", r.status.Name).Suggest("try again")
	}
	return rpc.Done{}, nil
}

func (r jobRequest) takeOver(call *rpc.Call, _ rpc.TakeOver) (rpc.Done, error) {
	loop, taken := r.job.loop, false
	force := func(view replica.View) replica.View { return loop.server.mesh.Dialer.Force(loop.server.serving, view) }
	err := loop.tryStep(func(m *custody.Machine) { taken = m.TakeOver(r.status.Name, force) })
	if err != nil {
		return rpc.Done{}, err
	} else if !taken {
		return rpc.Done{}, runner.ErrNotWaiting
	}
	loop.await(r.status.Name, call.Conn.Done(), func(j custody.Status) bool { return j.Sure || !j.Counts() })
	return rpc.Done{}, nil
}

// output returns the job's transcript, which the caller must close.
func (j *detachedJob) output(run *detachedRun) (*store.Transcript, error) {
	if run != nil && run.transcript.Share() {
		return run.transcript, nil
	}
	log, err := store.OpenTranscript(j.folder.Path(store.Output), -1)
	if err == nil {
		log.End()
	}
	return log, err
}
