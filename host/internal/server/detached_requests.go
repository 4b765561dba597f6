package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// serveDetachedJobs answers the requests that concern detached jobs, and reports whether this was one.
func (s *server) serveDetachedJobs(conn *link.Conn, c *rpc.Channel, request rpc.Message) bool {
	kind := request.Kind
	if request.Job == "" && kind != rpc.Jobs && kind != rpc.Confer && kind != rpc.Lodge && kind != rpc.Copy {
		return false
	}
	select {
	case <-s.custodian.opened:
	case <-s.custodian.life.Done():
		return true
	}
	switch kind {
	case rpc.Jobs:
		var jobs []rpc.JobStatus
		for _, j := range s.statuses() {
			if j.Counts() {
				jobs = append(jobs, rpc.JobStatus{
					Name: j.Name, Started: j.Started, Ended: j.Final, Term: j.Term, Role: j.Role, Second: j.Second, Covered: j.Covered, Alone: j.Alone,
				})
			}
		}
		c.Send(rpc.Carrying(rpc.Done, jobs))
	case rpc.Confer:
		c.Send(s.claims(rpc.Done, s.hearClaims(request, true)))
	case rpc.Lodge:
		c.Send(s.takeJob(conn, c, request))
	case rpc.Copy:
		_, err := s.admitFolder(c, request, s.keepCopy)
		c.Send(remote.AnswerTo(err))
	default:
		s.serveDetachedJob(conn, c, request)
	}
	return true
}

// admitFolder has receive write a job's folder, if the machine allows it.
func (s *server) admitFolder(c *rpc.Channel, request rpc.Message, receive func(context.Context, *rpc.Channel, store.Record) error) (offer store.Record, err error) {
	if err := json.Unmarshal(request.Body, &offer); err != nil {
		return offer, err
	}
	if err := rpc.CheckName(membership.Job, offer.Name); err != nil {
		return offer, err
	}
	if s.store == nil || !filepath.IsLocal(offer.Name) || offer.Name == "." {
		return offer, errors.New("it cannot keep that job")
	}
	var over <-chan struct{}
	stored := make(chan error, 1)
	failure := s.step(func(m *custody.Machine) {
		if err = m.Admit(offer); err == nil {
			over = s.inTurn(s.detachedJob(offer.Name), func(turn context.Context) {
				defer context.AfterFunc(turn, c.Abort)()
				if err = <-stored; err == nil {
					err = aboutDisk(receive(turn, c, offer))
				}
			})
		}
	})
	if stored <- failure; over == nil {
		return offer, errors.Join(err, failure)
	}
	<-over
	return offer, err
}

// takeJob answers once a new job is safe on this host and, if there is one, a second.
func (s *server) takeJob(conn *link.Conn, c *rpc.Channel, request rpc.Message) rpc.Message {
	offer, err := s.admitFolder(c, request, func(_ context.Context, c *rpc.Channel, offer store.Record) error {
		folder := s.store.Folder(offer.Name)
		if err := folder.Empty(); err != nil {
			return err
		}
		c.Send(rpc.Message{Kind: rpc.Done})
		first, err := c.HearPaced()
		if err != nil {
			return err
		}
		if _, err := c.ReceiveTree(string(folder), first); err != nil {
			return err
		}
		return s.checkDetachedJob(offer)
	})
	if err == nil {
		s.look()
		var taken bool
		if err = s.step(func(m *custody.Machine) { taken = m.Commit(offer) }); err == nil && !taken {
			err = errors.New("it has begun to drain, or was sent another job of that name")
		}
	}
	if err != nil {
		_ = s.step(func(m *custody.Machine) { // What stays is dropped in time.
			if held := m.Status(offer.Name); held.Role == custody.Held && held.Started.Equal(offer.Started) {
				m.Forget(offer.Name)
			}
		})
		return rpc.Refuse(err)
	}
	answer := rpc.Message{Kind: rpc.Done}
	if s.awaitJob(offer.Name, conn.Done(), func(j custody.Status) bool {
		return j.Role != custody.First || j.Covered || j.Alone && j.Second == ""
	}).Second == "" {
		s.custodian.mu.Lock()
		defer s.custodian.mu.Unlock()
		answer.Problem = s.custodian.complaints[offer.Name]
	}
	return answer
}

// whyWaiting says what keeps a job from running, or nothing if it has ended or is not here.
func (s *server) whyWaiting(j custody.Status) string {
	switch {
	case !j.Counts() || j.Final || j.Sure && s.runOf(s.detachedJob(j.Name)) != nil:
		return ""
	case j.Role == custody.Second:
		return fmt.Sprintf("its host %q to answer, or else %q to take over", j.Term.Host, s.options.Name)
	case !j.Sure:
		return fmt.Sprintf("the other hosts to say whether they have gone on without %q", s.options.Name)
	case j.Ending != nil || j.Busy:
		return fmt.Sprintf("its last save to reach %q", j.Second)
	}
	return fmt.Sprintf("its host %q to load it", s.options.Name)
}

// settledJob waits while a job is between hosts, or between runs.
func (s *server) settledJob(conn *link.Conn, c *rpc.Channel, request rpc.Message) custody.Status {
	wait := func(patience time.Duration) custody.Status {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		return s.awaitJob(request.Job, ctx.Done(), func(j custody.Status) bool { return s.whyWaiting(j) == "" || waiting.IsClosed(conn.Done()) })
	}
	j := wait(time.Second)
	why := s.whyWaiting(j)
	if why == "" || request.Kind == rpc.List {
		return j
	}
	if remote.IsAboutOutput(request.Kind) || request.Kind == rpc.Move {
		c.Send(rpc.Message{Kind: rpc.Warning, Problem: fmt.Sprintf("%q is waiting for %s", j.Name, why)})
	}
	return wait(custody.Patience + rpc.AnswerTime)
}

func (s *server) serveDetachedJob(conn *link.Conn, c *rpc.Channel, request rpc.Message) {
	j := s.settledJob(conn, c, request)
	if !j.Counts() {
		c.Send(rpc.Message{Kind: rpc.Over})
		return
	}
	l := s.detachedJob(j.Name)
	run, why := s.runOf(l), s.whyWaiting(j)
	ending := func() *custody.Ending {
		if now := s.awaitJob(j.Name, conn.Done(), func(j custody.Status) bool { return j.Ending == nil || j.Final }); now.Final && now.Started.Equal(j.Started) {
			return now.Ending
		}
		return nil
	}
	switch {
	case why != "" && request.Kind == rpc.List:
		c.Send(rpc.Message{Kind: rpc.Done, Tasks: []rpc.TaskStatus{{ID: j.Name, Host: j.Term.Host, State: "waiting", WaitingFor: why}}})
	case why != "" && (request.Kind == rpc.Follow || request.Kind == rpc.Wait):
		c.Send(rpc.Carrying[*custody.Ending](rpc.Done, nil))
	case why != "" && !j.Sure:
		c.Send(rpc.Refuse(hint.Errorf("%q is still waiting for %s", j.Name, why).Suggest("`godwit hosts` shows which hosts can be reached from here")))
	case request.Kind == rpc.Fetch && request.DryRun:
		c.Send(rpc.Carrying(rpc.Done, j.Ending != nil && j.Ending.Code == 0 && l.folder.Unfetched()))
	case request.Kind == rpc.Fetch:
		err := (&rpc.Pacer{Channel: c}).SendTree(l.folder.Path(store.Work), ".", "")
		if err == nil && j.Final {
			l.folder.MarkFetched()
		}
		c.Send(remote.AnswerTo(err))
	case remote.IsAboutOutput(request.Kind):
		log, err := l.output(run)
		if err != nil {
			c.Send(rpc.Refuse(err))
			return
		}
		defer log.Close()
		remote.ServeOutput(log, func() *custody.Ending {
			if why != "" || run != nil && request.Kind == rpc.Logs || !j.Final && run == nil {
				return nil // It may have printed more since.
			}
			return ending()
		}, c, request, conn.Done())
	case why != "":
		c.Send(rpc.Refuse(hint.Errorf("%q is still waiting for %s", j.Name, why).Suggest("try again later")))
	case run == nil:
		c.Send(rpc.Message{Kind: rpc.Over})
	case request.Kind == rpc.Kill:
		// Until the second has heard, it could bring the job back.
		run.job.Kill()
		if s.awaitJob(j.Name, conn.Done(), func(j custody.Status) bool {
			now := s.runOf(l)
			return j.Final || j.Role != custody.First || now != nil && now != run
		}).Final {
			c.Send(rpc.Message{Kind: rpc.Done})
		} else {
			c.Send(rpc.Refuse(hint.Errorf("%q was passing to another host, and runs on", j.Name).Suggest("try again")))
		}
	default:
		remote.ServeJob(run.job, request.Job, c, request)
	}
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
