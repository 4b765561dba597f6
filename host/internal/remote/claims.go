package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/waiting"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds the requests of a process that would keep a job which hosts have.

const (
	// AbsenceTime is how long a job's tasks run on after its connection has timed out.
	AbsenceTime = 7 * 24 * time.Hour
	// dismissEvery is how often a keeper tries to tell a host that it has been given up.
	dismissEvery = 5 * time.Second
)

// ErrNotDeserted says that no host has a job of that name whose home is away.
var ErrNotDeserted = errors.New("no host has the job without its home")

// Witnesses implements runner.Successors.
func (h *Home) Witnesses(hosts ...string) []string {
	// A job that is all on this folder's hosts must not wait for other machines.
	here, _ := h.cluster.ListHere(membership.Host) // With no folder to read there are no hosts.
	names := rpc.Names(here)
	if !slices.ContainsFunc(hosts, func(host string) bool { return !slices.Contains(names, host) }) {
		return []string{h.cluster.Self()}
	}
	return h.cluster.Witnesses(h.Entry.ID, hosts...)
}

// Elect implements runner.Successors.
func (h *Home) Elect(ctx context.Context, view replica.View, proposal replica.Proposal) (replica.View, bool, error) {
	return h.dialer.Elect(ctx, view, proposal)
}

// Force implements runner.Successors.
func (h *Home) Force(ctx context.Context, view replica.View) replica.View {
	return h.dialer.Force(ctx, view)
}

// Claim implements runner.Successors.
func (h *Home) Claim(ctx context.Context, terms rpc.Terms, claim traffic.Claim) (traffic.Standing, error) {
	entry, err := h.findHost(claim.Host)
	if err != nil {
		return traffic.Standing{}, err
	}
	terms.Keeper = h.Entry.ID
	standing, err := rpc.Ask(ctx, h.dialer, entry, rpc.Claim{Terms: terms, Claim: claim}, rpc.AnswerTime)
	return standing, markUnreachable(err)
}

// Reclaim implements runner.Successors.
func (h *Home) Reclaim(ctx context.Context, name string) (*traffic.Handover, replica.View, error) {
	will, err := TakeWill(ctx, h.dialer, h.cluster.HostsFor(h.Entry.ID), rpc.Reclaim{Keeper: h.Entry.ID}, name)
	if err != nil {
		return nil, replica.View{}, err
	}
	_, estate, err := UnpackWill(will.Bulk, nil)
	return estate, will.Terms.View, err
}

// Dismiss implements runner.Successors.
func (h *Home) Dismiss(ctx context.Context, host, session string) {
	for began := time.Now(); time.Since(began) < AbsenceTime; {
		entry, err := h.cluster.FindHost(h.Entry.ID, host)
		if err == nil {
			_, err = rpc.Ask(ctx, h.dialer, entry, rpc.Dismiss{Session: session}, rpc.AnswerTime)
		}
		if err == nil || !waiting.Pause(ctx, dismissEvery) {
			return
		}
	}
}

// TakeWill has a deputy hand its job to a home of that name. The will's terms have the view that makes it the leader.
//
// The home wins that view before it lets the deputy go. Otherwise the deputy's own
// mirror, finding its keeper gone, would race the home for the workers.
func TakeWill(ctx context.Context, d *rpc.Dialer, hosts []membership.Entry, request rpc.Reclaim, name string) (rpc.Will, error) {
	var voting sync.Mutex
	taken := false
	return AskHosts(hosts, func(entry membership.Entry) (rpc.Will, error) {
		c, will, err := rpc.AskStream(ctx, d, entry, request, 0)
		if err != nil {
			return will, err
		}
		defer c.Close()
		voting.Lock()
		defer voting.Unlock()
		if taken { // This one had been replaced, unknown to itself.
			return will, ErrNotDeserted
		}
		will.Terms.View, err = winHome(ctx, d, will.Terms.View, name)
		if err != nil {
			return will, err
		}
		taken = true
		c.Send(rpc.Done{})
		_ = c.Wait(rpc.AnswerTime) // It hangs up when it has let go. If it does not, it learns from the witnesses.
		return will, nil
	})
}

// winHome stands for leader with an estate that was whole under base. Once a majority has heard of that,
// it never gives up: the view may have been chosen, and then this process has the only copy that counts.
func winHome(ctx context.Context, d *rpc.Dialer, base replica.View, name string) (replica.View, error) {
	proposed := false
	proposal := func(v replica.View) (replica.View, bool) {
		wanted := v.Continues(base) || proposed && v.Leader == name
		proposed = proposed || wanted
		next := v.LedBy(name, "")
		next.Home = name
		return next, wanted
	}
	for {
		view, won, err := d.Elect(ctx, base, proposal)
		if won {
			return view, nil
		}
		if err == nil || !proposed || !waiting.Pause(ctx, time.Second) {
			return view, cmp.Or(err, ErrNotDeserted)
		}
	}
}

// AskHosts asks all at once for something that only the one with a job can give, and returns the first success.
// Otherwise the error is the reason of a host that has the job, or else ErrNotDeserted.
func AskHosts[A rpc.Message](hosts []membership.Entry, ask func(membership.Entry) (A, error)) (none A, err error) {
	type result struct {
		answer A
		err    error
	}
	results := make(chan result, len(hosts))
	for _, entry := range hosts {
		go func() {
			answer, err := ask(entry)
			results <- result{answer, err}
		}()
	}
	err = ErrNotDeserted
	for range hosts {
		r := <-results
		if r.err == nil {
			return r.answer, nil
		}
		if errors.Is(r.err, replica.ErrNoMajority) {
			err = r.err
		}
	}
	return none, err
}

// NoticeTime is how long a host may need to find that a keeper has gone, after another has.
const NoticeTime = 3 * time.Second

// PackWill joins a program's file and an encoded estate.
func PackWill(program, estate []byte) []byte {
	c := wire.NewWriter(nil)
	c.Bytes(&program)
	c.Bytes(&estate)
	return c.Data()
}

// UnpackWill gives no program if there is no library to load it with.
func UnpackWill(body []byte, load func(*wire.Program) (*engine.Program, error)) (*engine.Program, *traffic.Handover, error) {
	var program, encoded []byte
	c := wire.NewReader(body)
	c.Bytes(&program)
	c.Bytes(&encoded)
	estate, err := traffic.DecodeHandover(encoded)
	if err != nil || load == nil {
		return nil, estate, err
	}
	file, err := wire.DecodeProgram(program)
	if err != nil {
		return nil, nil, fmt.Errorf("the program is %w", err)
	}
	loaded, err := load(file)
	return loaded, estate, err
}
