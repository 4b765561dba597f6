package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file is about a job whose home is out of reach, and which a deputy keeps.

// An absentHome says that only a deputy has the job.
type absentHome struct {
	*HostError
	deputy membership.Entry
	job    string
}

func (e absentHome) Unwrap() error { return e.HostError }

func (d caller) peek(ctx context.Context, host membership.Entry, job string, from uint64) (*traffic.Handover, error) {
	answer, err := rpc.Ask(ctx, d.Dialer, host, rpc.Peek{Job: job, From: from}, 0)
	if err != nil {
		return nil, err
	}
	return traffic.DecodeHandover(answer.Bulk)
}

// explainAbsence takes the error of a request that did not reach a job's home, and
// gives a better one if a deputy has the job.
func (d caller) explainAbsence(ctx context.Context, job string, err error) error {
	ctx, cancel := context.WithTimeout(ctx, rpc.AnswerTime/4)
	defer cancel()
	deputies := waiting.Gather(d.Cluster.HostsFor(""), func(e membership.Entry) []membership.Entry {
		if _, err := d.peek(ctx, e, job, math.MaxUint64); err != nil {
			return nil
		}
		return []membership.Entry{e}
	})
	if len(deputies) == 0 {
		return err
	}
	return absentHome{&HostError{
		Reason: fmt.Sprintf("the home of %q is out of reach, and host %q keeps the job meanwhile", job, deputies[0].Name),
		Hint:   fmt.Sprintf("`godwit attach %s` makes this terminal its home", job),
	}, deputies[0], job}
}

// followDeputy is Follow for the output that a deputy keeps. It moves the offset on,
// and gives ErrNotDeserted once the deputy has the job no more.
func (c *Cluster) followDeputy(ctx context.Context, host membership.Entry, job string, offset *uint64, options FollowOptions) (*Ending, error) {
	d := c.newCaller()
	defer d.Close()
	notify(options.Notice, "the home of %q is out of reach; host %q keeps the job", job, host.Name)
	if options.Stdout == nil {
		offset = new(uint64(math.MaxUint64))
	}
	for {
		kept, err := d.peek(ctx, host, job, *offset)
		if err != nil {
			return nil, errors.Join(ErrNotDeserted, ctx.Err())
		}
		if kept.Shown > *offset {
			notify(options.Notice, "%d bytes of output are left out: they were printed at the job's home", kept.Shown-*offset)
			*offset = kept.Shown
		}
		for _, text := range kept.Output {
			*offset += uint64(len(text.Body))
			if err := options.print(rpc.Output{Stderr: text.Stderr, Bulk: text.Body}); err != nil {
				return nil, err
			}
		}
		if kept.Over {
			return remote.EndingOf(runner.Result{Outcome: &engine.Outcome{Code: int(kept.Code), Failure: (*engine.Failure)(kept.Failure)}}, nil), nil
		} else if !options.ToTheEnd || !waiting.Pause(ctx, rpc.PollEvery) {
			return nil, ctx.Err()
		}
	}
}

// askDeputies puts a request to whichever host has a job without its home.
func askDeputies(ctx context.Context, c *Cluster, request rpc.Request[rpc.Done]) error {
	d := c.newCaller()
	defer d.Close()
	return remote.AskHosts(c.network.HostsFor(""), func(e membership.Entry) error {
		_, err := rpc.Ask(ctx, d.Dialer, e, request, 0)
		return err
	})
}

// Inherit makes this process the home of a job whose main task runs on a host while
// its own home is dead or out of reach. It then does as Run does. The job gets the
// files and system of means, and first prints what it had kept.
func (c *Cluster) Inherit(ctx context.Context, job string, means host.Options, options RunOptions) (host.Stats, error) {
	d, name := c.newCaller(), membership.NewID()
	transfer, err := runner.TakeBack(ctx, remote.InHost(d.Dialer, "", ""), job, name)
	d.Close()
	if err != nil {
		return host.Stats{}, err
	}
	blank := transfer.NewJob(engine.Surroundings{
		Means: engine.Means{Files: files.At(means.Files, means.AcceptChangedFiles), System: means.System},
	})
	options.Name, options.candidate = job, &runner.Candidate{Transfer: transfer, Name: name}
	// An earlier home that only sleeps still has the name.
	if runs, _ := c.network.ListHere(membership.Job); slices.Contains(rpc.Names(runs), job) {
		options.Name = rpc.JobID(job, membership.NewID())
		notify(options.Notice, "the job is called %q from now on", options.Name)
	}
	return c.Run(ctx, (*host.Job)(blank), options)
}

// ErrNotDeserted says that no host has a job of that name whose home is away.
var ErrNotDeserted = runner.ErrNotDeserted
