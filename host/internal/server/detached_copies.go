package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/internal/copier"
)

// This file holds both ends of the copying of a job's folder to its follower.

// copyRest times the work of finding what has changed is how long the next copy waits.
const copyRest = 20

// A replicator carries the copies of one term, one at a time.
type replicator struct {
	view   replica.View
	ctx    context.Context
	cancel context.CancelFunc

	channel *rpc.Channel // Nil until the first copy.
	sender  *copier.Sender
	run     *detachedRun // The one whose output was sent last.
	bulky   bool         // The last copy was large, so the next may be.
	restEnd time.Time
}

func (j *detachedJob) dismissReplicator() {
	if j.replicator != nil {
		j.replicator.cancel()
		j.replicator = nil
	}
}

func (j *detachedJob) startCopy(order custody.Order) {
	r := order.Record
	if j.replicator == nil {
		j.replicator = &replicator{view: r.View, bulky: true}
		j.replicator.ctx, j.replicator.cancel = context.WithCancel(j.loop.life)
	}
	c, to := j.replicator, j.loop.hosts[r.Follower]
	j.loop.work.Go(func() {
		err := j.sendCopy(c, to, order)
		j.loop.step(func(m *custody.Machine) {
			if err == nil {
				j.complaint = ""
			} else if rpc.IsRefusal(err) || c.ctx.Err() == nil && !errors.Is(err, rpc.ErrStopped) {
				j.complain(fmt.Sprintf("cannot be copied to %q: %v", r.Follower, err))
			}
			if j.replicator == c && (err != nil || r.Ending != nil) {
				j.dismissReplicator()
			}
			m.Copied(r.Name, err == nil)
		})
	})
}

func (j *detachedJob) sendCopy(c *replicator, to membership.Entry, order custody.Order) error {
	if to.Name == "" {
		return rpc.ErrStopped
	}
	if c.channel == nil {
		channel, _, err := rpc.AskStream(c.ctx, j.loop.server.mesh.Dialer, to, rpc.Copy{Record: order.Record}, 0)
		if err != nil {
			return err
		}
		context.AfterFunc(c.ctx, channel.Abort)
		c.channel, c.sender = channel, copier.NewSender(channel)
		if err := c.sender.Learn(channel); err != nil {
			return err
		}
	}
	run := j.run.Load()
	if run != nil && !order.Urgent {
		select {
		case <-run.awaited:
		case <-c.ctx.Done():
		case <-run.over.Done():
		case <-time.After(time.Until(c.restEnd)):
		}
		run = j.run.Load()
	}
	checked := order.Record.Ending != nil // An end must be copied, even that of a job which has lost its state.
	sendState := func(sameRun bool) error {
		if !sameRun && !checked {
			checked = true
			if err := j.folder.CheckState(); err != nil {
				return err
			}
		}
		return j.folder.SendState(c.sender, sameRun)
	}
	c.channel.Send(rpc.Copied{Record: order.Record, Last: order.Last})
	if err := sendState(run != nil && run == c.run); err != nil {
		return err
	}
	// Most of a large change goes ahead, while the job can still use its files.
	c.run = run
	if c.bulky && run != nil {
		if err := j.folder.SendFiles(c.sender); err != nil {
			return err
		}
	}
	began := time.Now()
	// The journal follows only the last two states, and there may have been more since that one was sent.
	last := func() error {
		return cmp.Or(sendState(run != nil && run == j.run.Load()), j.folder.SendFiles(c.sender))
	}
	if err := j.whileStill(last); err != nil {
		return err
	}
	c.restEnd = time.Now().Add(copyRest * time.Since(began))
	sent, err := c.sender.End()
	if err != nil {
		return err
	}
	c.bulky = sent > rpc.PaceEvery
	return c.channel.AwaitDone()
}

// whileStill calls act while the job changes none of its files.
func (j *detachedJob) whileStill(act func() error) error {
	j.opening.Lock()
	defer j.opening.Unlock()
	if run := j.run.Load(); run != nil {
		return run.job.Files().Still(act)
	}
	return act()
}

// keepCopy takes the copies of one term, until the leader has no more.
func (loop *custodyLoop) keepCopy(call *rpc.Call, request rpc.Copy, reply func(rpc.Done)) error {
	return loop.admitFolder(call.Channel, request.Record, func() error { return loop.receiveCopies(call.Channel, request.Record, reply) })
}

func (loop *custodyLoop) receiveCopies(c *rpc.Channel, offer store.Record, reply func(rpc.Done)) error {
	folder := loop.store.Folder(offer.Name)
	counts := loop.await(offer.Name, nil, func(custody.Status) bool { return true }).Counts()
	target := folder.Target()
	settle, take := target.Abandon, target.Overwrite
	if counts { // It may be all that is left of the job, so it is never half changed.
		settle, take = target.Settle, target.Update
	}
	if err := settle(); err != nil {
		return err
	}
	reply(rpc.Done{})
	if err := folder.Describe(c); err != nil {
		return err
	}
	for ; ; counts, take = true, target.Update {
		copied, err := rpc.Await[rpc.Copied](c)
		if err != nil {
			return err
		} else if copied.Record.Name != offer.Name {
			return errors.New("it was sent another job's changes")
		}
		if err := take(c); err != nil {
			if !counts && store.IsFull(err) {
				_ = folder.Empty() // Half a copy is not worth the room that other jobs need.
			}
			return err
		}
		if (!counts || copied.Last) && copied.Record.Ending == nil {
			if err := loop.job(offer.Name).check(offer); err != nil {
				return err
			}
		}
		if !counts {
			loop.look() // Or it could take a host that it has never seen for dead.
		}
		var taken bool
		err = loop.tryStep(func(m *custody.Machine) { taken = m.Received(copied.Record) })
		if err != nil {
			return err
		} else if !taken {
			return errors.New("the job has gone on elsewhere")
		}
		c.Send(rpc.Done{})
	}
}

// commit returns once the follower, if there is one, has all that is in the job's folder now.
func (j *detachedJob) commit(ctx context.Context, run *detachedRun) error {
	var number uint64
	j.loop.step(func(m *custody.Machine) { number = m.Commit(j.name) })
	select {
	case run.awaited <- struct{}{}:
	default:
	}
	safe := func(status custody.Status) bool { return number > 0 && status.Committed >= number }
	if !safe(j.loop.await(j.name, ctx.Done(), safe)) {
		return rpc.ErrStopped
	}
	return nil
}
