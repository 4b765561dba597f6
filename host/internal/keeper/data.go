package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host/internal/placement"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file takes tasks to their data: to a host with the share that they open, or home.

// mostHomings bounds the doubling of what a task must pull to be brought home once more.
const mostHomings = 20

// seek moves a task to a host that has a share. It replies only if there is none that will have it.
func (k *Keeper) seek(r *record, share string) {
	from, epoch, reply := r.site, r.epoch, k.replier(r)
	askedAll, tried := false, map[string]bool{}
	var try func(hosts []placement.Record, cause error)
	try = func(hosts []placement.Record, cause error) {
		hosts = slices.DeleteFunc(hosts, func(h placement.Record) bool { return tried[h.Host] })
		if k.over || r.site != from || r.epoch != epoch || len(hosts) == 0 && askedAll {
			reply(cause)
			return
		}
		if r.origin = from.Name; len(hosts) == 0 { // A job knows of only some hosts, and not always of late.
			askedAll = true
			k.brief(Briefing{Everyone: true}, func(answers []placement.Record) {
				hosts, lack := k.sharers(r, share, answers)
				try(hosts, cmp.Or(cause, lack))
			})
			return
		}
		host := k.sharer(r, share, hosts)
		tried[host] = true
		k.scheduler.tenant.Send(host, r.id, r.claim(), 0)
		why := fmt.Sprintf("it opened @%s on %s, and this host has that share", share, from.Name)
		stayed := r.stays
		r.stays = true
		k.enqueue(r, &move{wanted: host, asked: true, off: from, options: MoveOptions{Why: why}, done: func(_ wire.Move, err error) {
			if k.scheduler.tenant.Settle(host, r.id); err != nil {
				r.stays = stayed
				try(hosts, err)
				return
			}
			// A task that needs two shares in turn may find no host with both.
			r.shares = []string{share}
			reply(nil)
		}})
	}
	r.origin = from.Name
	hosts, _ := k.sharers(r, share, nil)
	try(hosts, nil)
}

// sharers returns the other hosts with a share that could take a task, or else why there is none.
func (k *Keeper) sharers(r *record, share string, answers []placement.Record) (hosts []placement.Record, cause error) {
	for _, place := range k.scheduler.tenant.Places() {
		answers = append(answers, place.Record)
	}
	d := k.demandOf(r)
	d.Shares, cause = nil, errors.New("no other host shares it; start one with --share "+share+"=DIR")
	for _, h := range answers {
		switch {
		case h.Host == r.origin || !slices.Contains(h.Shares, share) || slices.ContainsFunc(hosts, func(other placement.Record) bool { return other.Host == h.Host }):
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
func (k *Keeper) sharer(r *record, share string, hosts []placement.Record) string {
	for _, h := range hosts {
		k.scheduler.tenant.Recall(h)
	}
	request := k.request(r)
	request.Shares, request.Origin, request.Work = []string{share}, "", max(request.Work, placement.UsualWork)
	request.Avoid = func(host string) bool {
		return !slices.ContainsFunc(hosts, func(h placement.Record) bool { return h.Host == host })
	}
	if host, _, ok := k.scheduler.tenant.Choose(request); ok && !request.Avoid(host) {
		return host
	}
	return hosts[0].Host
}

// fetchHome brings home a task that keeps pulling more than its own size from there.
// Each time it must pull twice as much, so one that also needs a share does not shuttle.
func (k *Keeper) fetchHome(r *record, m *traffic.Message) {
	from := r.site
	if from == k.home || k.isDeputy() || r.namedAt == from.Name || r.on == from.Name || len(r.moves) > 0 || m.Count>>r.homings < m.Steps {
		return
	}
	why := fmt.Sprintf("on %s it had read %s of the home's files, which is more than its own size", from.Name, humanize.IBytes(m.Count))
	r.stays = true
	k.enqueue(r, &move{wanted: k.home.Name, off: from, options: MoveOptions{Why: why}, done: func(_ wire.Move, err error) {
		if err == nil {
			r.homings, r.shares = min(r.homings+1, mostHomings), nil
		}
	}})
}
