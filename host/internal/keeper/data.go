package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file takes tasks to their data: to a host with the share that they open, or home.

// mostHomings bounds the doubling of what a task must pull to be brought home once more.
const mostHomings = 20

// A seeker is a task that has opened a share which its worker lacks.
type seeker struct {
	*record
	share string
	from  *Worker
	since uint64 // The epoch in which it asked.
	reply func(error)
	tries map[string]int
	cause error // Of the latest move that failed.
}

// seekers are the tasks that wait for the host of a share to be back.
type seekers struct {
	waiting []*seeker
	// offered holds the shares that some host has had. If none has one now, it may be back.
	offered, told map[string]bool
	due           time.Duration
	asking        bool
}

func (s *seekers) offer(shares ...string) {
	if s.offered == nil {
		s.offered, s.told = map[string]bool{}, map[string]bool{}
	}
	for _, share := range shares {
		s.offered[share] = true
	}
}

// seek moves a task to a host that has a share. It replies only if there is none that will have it.
// Used says that the task has had the share, perhaps before the job was resumed.
func (k *Keeper) seek(r *record, share string, used bool) {
	r.origin = r.worker.Name
	hosts, _ := k.sharers(r, share, nil)
	if len(hosts) > 0 || used {
		k.scheduler.seekers.offer(share)
	}
	k.trySharers(&seeker{record: r, share: share, from: r.worker, since: r.Epoch(), reply: k.replier(r), tries: map[string]int{}}, hosts)
}

// outdated ends a search whose task has ended or moved. One that has moved asks again.
func (k *Keeper) outdated(s *seeker) bool {
	if !k.over && k.ledger.Task(s.ID()) == s.record && s.worker == s.from && s.Epoch() == s.since {
		s.origin = s.from.Name
		return false
	}
	k.done()
	return true
}

func (k *Keeper) trySharers(s *seeker, hosts []sched.Record) {
	if k.outdated(s) {
		return
	}
	if len(hosts) == 0 { // A job knows of only some hosts, and not always of late.
		k.askLoads(LoadQuery{Everyone: true}, func(answers []sched.Record) { k.judgeSharers(s, answers) })
		return
	}
	r, host := s.record, k.sharer(s.record, s.share, hosts)
	s.tries[host]++
	k.scheduler.client.Send(host, r.ID(), r.claim(), 0)
	why := fmt.Sprintf("it opened @%s on %s, and this host has that share", s.share, s.from.Name)
	stayed := r.stays
	r.stays = true
	k.enqueue(r, &move{wanted: host, asked: true, off: s.from, options: MoveOptions{Why: why}, done: func(_ wire.Move, err error) {
		k.scheduler.client.Settle(host, r.ID())
		if err != nil {
			r.stays, s.cause = stayed, err
			k.trySharers(s, slices.DeleteFunc(hosts, func(h sched.Record) bool { return h.Host == host }))
			return
		}
		// A task that needs two shares in turn may find no host with both.
		r.shares = []string{s.share}
		s.reply(nil)
	}})
}

// judgeSharers goes by what all hosts have just answered. A task waits for a share whose
// hosts are draining or have gone, so that restarting one does not fail the job.
func (k *Keeper) judgeSharers(s *seeker, answers []sched.Record) {
	if k.outdated(s) {
		return
	}
	all, open := &k.scheduler.seekers, map[string]bool{}
	for _, h := range answers {
		if h.Host == s.origin || !slices.Contains(h.Shares, s.share) {
			continue
		}
		all.offer(s.share)
		if !h.Closed {
			open[h.Host] = true
		}
	}
	hosts, lack := k.sharers(s.record, s.share, slices.Clip(answers))
	if len(open) == 0 && all.offered[s.share] {
		all.waiting = append(all.waiting, s)
		if !all.told[s.share] {
			all.told[s.share] = true
			k.outside.Notice(fmt.Sprintf("no host that shares %q takes tasks now, so %s waits for one", s.share, traffic.Name(s.ID())))
		}
		clear(s.tries)
		return
	}
	// A host that answers gets a second try, since it may have been restarted after the first.
	hosts = slices.DeleteFunc(hosts, func(h sched.Record) bool { return s.tries[h.Host] > 1 || s.tries[h.Host] > 0 && !open[h.Host] })
	delete(all.told, s.share)
	if len(hosts) == 0 {
		s.reply(cmp.Or(s.cause, lack))
		return
	}
	k.trySharers(s, hosts)
}

// tendSeekers asks once for all that wait.
func (k *Keeper) tendSeekers(now time.Duration) {
	all := &k.scheduler.seekers
	if len(all.waiting) == 0 || all.asking || now < all.due {
		return
	}
	waiting := all.waiting
	all.waiting, all.asking = nil, true
	k.askLoads(LoadQuery{Everyone: true}, func(answers []sched.Record) {
		all.asking, all.due = false, k.outside.Now()+rollEvery
		for _, s := range waiting {
			k.judgeSharers(s, answers)
		}
	})
}

// sharers returns the other hosts with a share that could take a task, or else why there is none.
func (k *Keeper) sharers(r *record, share string, answers []sched.Record) (hosts []sched.Record, cause error) {
	for _, place := range k.scheduler.client.Places() {
		answers = append(answers, place.Record)
	}
	d := k.demandOf(r)
	d.Shares, cause = nil, errors.New("no other host shares it; start one with --share "+share+"=DIR")
	for _, h := range answers {
		switch {
		case h.Host == r.origin || !slices.Contains(h.Shares, share) || slices.ContainsFunc(hosts, func(other sched.Record) bool { return other.Host == h.Host }):
		case h.Closed:
			cause = fmt.Errorf("%q shares it, but takes no tasks now", h.Host)
		case !h.Lacks(d.Claim).Empty():
			cause = fmt.Errorf("%q shares it, but cannot give the task %s", h.Host, h.Lacks(d.Claim))
		case !h.Serves(&d):
			cause = fmt.Errorf("%q shares it, but does not allow all that the task's code uses; start it with --allow, or call migrate(host.sharing(%q))", h.Host, share)
		default:
			hosts = append(hosts, h)
		}
	}
	return hosts, cause
}

// sharer picks among some hosts as for any other task.
func (k *Keeper) sharer(r *record, share string, hosts []sched.Record) string {
	for _, h := range hosts {
		k.scheduler.client.Recall(h)
	}
	request := k.request(r)
	request.Shares, request.Origin, request.Work = []string{share}, "", max(request.Work, sched.UsualWork)
	request.Avoid = func(host string) bool {
		return !slices.ContainsFunc(hosts, func(h sched.Record) bool { return h.Host == host })
	}
	if host, _, ok := k.scheduler.client.Choose(request); ok && !request.Avoid(host) {
		return host
	}
	return hosts[0].Host
}

// fetchHome brings home a task that keeps pulling more than its own size from there.
// Each time it must pull twice as much, so one that also needs a share does not shuttle.
func (k *Keeper) fetchHome(r *record, pulled traffic.Pulling) {
	from := r.worker
	if from == k.home || k.isDeputy() || r.namedAt == from.Name || r.On() == from.Name || len(r.moves) > 0 || pulled.Bytes>>r.homings < pulled.Size {
		return
	}
	why := fmt.Sprintf("on %s it had read %s of the home's files, which is more than its own size", from.Name, humanize.IBytes(pulled.Bytes))
	r.stays = true
	k.enqueue(r, &move{wanted: k.home.Name, off: from, options: MoveOptions{Why: why}, done: func(_ wire.Move, err error) {
		if err == nil {
			r.homings, r.shares = min(r.homings+1, mostHomings), nil
		}
	}})
}
