package remote

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file holds the requests of a process that would keep a job which hosts have.

// dismissEvery is how often a keeper tries to tell a host that it has been given up.
const dismissEvery = 5 * time.Second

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
	entry, err := h.FindHost(claim.Host)
	if err != nil {
		return traffic.Standing{}, err
	}
	terms.Keeper = h.Entry.ID
	standing, err := rpc.Ask(ctx, h.dialer, entry, rpc.Claim{Terms: terms, Claim: claim}, rpc.AnswerTime)
	return standing, markUnreachable(err)
}

// AskDeputies implements runner.Successors.
func (h *Home) AskDeputies(ctx context.Context, job string, take func(runner.Transfer) error) error {
	request, load := rpc.Reclaim{Job: job}, engine.Load
	if job == "" { // This home has the program.
		request.Keeper, load = h.Entry.ID, nil
	}
	return AskHosts(h.cluster.HostsFor(h.Entry.ID), func(entry membership.Entry) error {
		c, packed, err := rpc.AskStream(ctx, h.dialer, entry, request, 0)
		if err != nil {
			return err
		}
		defer c.Close()
		transfer, err := runner.UnpackTransfer(packed.Terms, packed.Bulk, load)
		if err == nil {
			err = take(transfer)
		}
		if err == nil {
			c.Send(rpc.Done{})
			_ = c.Wait(rpc.AnswerTime) // It hangs up when it has let go. If it does not, it learns from the witnesses.
		}
		return err
	})
}

// Dismiss implements runner.Successors.
func (h *Home) Dismiss(ctx context.Context, host, session string) {
	for began := time.Now(); time.Since(began) < runner.AbsenceTime; {
		entry, err := h.cluster.FindHost(h.Entry.ID, host)
		if err == nil {
			_, err = rpc.Ask(ctx, h.dialer, entry, rpc.Dismiss{Session: session}, rpc.AnswerTime)
		}
		if err == nil || !waiting.Pause(ctx, dismissEvery) {
			return
		}
	}
}

// AskHosts asks all at once for something that only the one with a job can do, and returns at the first success.
// Otherwise the error is that of a host which has the job, or else runner.ErrNotDeserted.
func AskHosts(hosts []membership.Entry, ask func(membership.Entry) error) error {
	results := make(chan error, len(hosts))
	for _, entry := range hosts {
		go func() { results <- ask(entry) }()
	}
	failure := runner.ErrNotDeserted
	for range hosts {
		err := <-results
		if err == nil {
			return nil
		}
		if rpc.IsRefusal(err) && !errors.Is(err, runner.ErrNotDeserted) || errors.Is(err, replica.ErrNoMajority) {
			failure = err
		}
	}
	return failure
}
