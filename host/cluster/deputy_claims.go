package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file holds the requests of a process that would keep a job which hosts have.

// disownEvery is how often a home tries to tell a host that it has been given up.
const disownEvery = 5 * time.Second

// ErrNotDeserted says that no host has a job of that name whose home is away.
var ErrNotDeserted = errors.New("no host has the job without its home")

// Claim implements home.Successors.
func (h *base) Claim(ctx context.Context, terms protocol.Terms, claim traffic.Claim) (standing traffic.Standing, err error) {
	if err := h.open(); err != nil {
		return standing, err
	}
	entry, err := h.cluster.findHost(h.entry.ID, claim.Host)
	if err != nil {
		return standing, err
	}
	request := carrying(protocol.Claim, claim)
	terms.Keeper, request.Terms = h.entry.ID, &terms
	answer, err := h.dialer.ask(ctx, entry, request, noticeTime+answerTime)
	if err != nil {
		return standing, err
	}
	return standing, json.Unmarshal(answer.Body, &standing)
}

// Reclaim implements home.Successors.
func (h *base) Reclaim(ctx context.Context, origin uint64, except string) (*traffic.Estate, error) {
	hosts := slices.DeleteFunc(h.cluster.hostsFor(h.entry.ID), func(e directory.Entry) bool { return e.Name == except })
	will, err := h.dialer.reclaim(ctx, hosts, protocol.Message{Terms: &protocol.Terms{Keeper: h.entry.ID}, Offset: origin})
	if err != nil {
		return nil, err
	}
	_, estate, err := unpackWill(will.Body, nil)
	return estate, err
}

// Disown implements home.Successors.
func (h *base) Disown(ctx context.Context, host, session string, origin uint64) {
	request := protocol.Message{Kind: protocol.Disown, Terms: &protocol.Terms{Keeper: h.entry.ID, Session: session}, Offset: origin}
	for began := time.Now(); time.Since(began) < absenceTime; {
		if entry, err := h.cluster.findHost(h.entry.ID, host); err == nil {
			if _, err := h.dialer.ask(ctx, entry, request, answerTime); err == nil {
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(disownEvery):
		}
	}
}

// reclaim asks all hosts at once, and returns the first answer that has a job.
// Every deputy that answers is relieved, so that none runs on beside the caller.
func (d *dialer) reclaim(ctx context.Context, hosts []directory.Entry, request protocol.Message) (protocol.Message, error) {
	request.Kind = protocol.Reclaim
	answers := make(chan protocol.Message, len(hosts))
	for _, entry := range hosts {
		go func() {
			c, answer, err := d.open(ctx, entry, request, 0)
			if err == nil {
				defer c.Close()
				if answer.Terms != nil {
					_, _ = c.ask(protocol.Message{Kind: protocol.Done}, answerTime) // A deputy that runs on counts for nothing.
				}
			}
			answers <- answer
		}()
	}
	err := error(ErrNotDeserted)
	for range hosts {
		switch answer := <-answers; answer.Kind {
		case protocol.Done:
			return answer, nil
		case protocol.Over:
			err = home.ErrDisowned
		}
	}
	return protocol.Message{}, err
}

// claim takes a job from the host that has it without its home, or with kill has it dropped.
func (c *Cluster) claim(ctx context.Context, job string, kill bool) (protocol.Message, error) {
	d := c.newDialer()
	defer d.close()
	return d.reclaim(ctx, c.hostsFor(""), protocol.Message{Terms: &protocol.Terms{Job: job}, Undo: kill})
}

// Inherit makes this process the home of a job whose main task runs on a host while
// its own home is dead or out of reach. It then does as Run does. The job gets the
// files and system of means, and first prints what it had kept.
func (c *Cluster) Inherit(ctx context.Context, job string, means host.Options, options RunOptions) (host.Stats, error) {
	will, err := c.claim(ctx, job, false)
	if err != nil {
		return host.Stats{}, err
	} else if will.Terms == nil {
		return host.Stats{}, ErrNotDeserted
	}
	program, estate, err := unpackWill(will.Body, engine.Load)
	if err != nil {
		return host.Stats{}, err
	}
	blank := home.New(program.Blank(will.Terms.Mode, will.Terms.Elapsed), engine.Surroundings{
		Means: engine.Means{Files: files.At(means.Files), System: means.System},
	})
	options.Name, options.heir = job, &home.Heir{Estate: estate}
	// An earlier home that only sleeps still has the name.
	if runs, _ := c.listHere(directory.Job); slices.Contains(names(runs), job) {
		options.Name = jobID(job, directory.NewID())
		if options.Notice != nil {
			options.Notice(fmt.Sprintf("the job is called %q from now on", options.Name))
		}
	}
	return c.Run(ctx, (*host.Job)(blank), options)
}
