package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/home"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file holds both ends of looking at a job whose home is out of reach.

// An absentHome says that only a deputy has the job.
type absentHome struct {
	*HostError
	deputy directory.Entry
	job    string
}

func (e absentHome) Unwrap() error { return e.HostError }

func (s *server) answerPeek(request protocol.Message) protocol.Message {
	for _, d := range s.deputiesThat(func(d *deputy) bool { return d.terms.Job == request.Terms.Job }) {
		return protocol.Message{Kind: protocol.Done, Body: d.job.Unshown(request.Offset)}
	}
	return refusal(ErrNotDeserted)
}

func (d *dialer) peek(ctx context.Context, host directory.Entry, job string, from uint64) (*traffic.Estate, error) {
	answer, err := d.ask(ctx, host, protocol.Message{Kind: protocol.Peek, Terms: &protocol.Terms{Job: job}, Offset: from}, 0)
	if err != nil {
		return nil, err
	}
	return traffic.DecodeEstate(answer.Body)
}

// explainAbsence takes the error of a request that did not reach a job's home, and
// gives a better one if a deputy has the job.
func (d *dialer) explainAbsence(ctx context.Context, job string, err error) error {
	ctx, cancel := context.WithTimeout(ctx, answerTime/4)
	defer cancel()
	for _, host := range gather(d.cluster.hostsFor(""), func(e directory.Entry) []directory.Entry {
		if _, err := d.peek(ctx, e, job, math.MaxUint64); err != nil {
			return nil
		}
		return []directory.Entry{e}
	}) {
		return absentHome{&HostError{Reason: fmt.Sprintf(
			"the home of %q is out of reach, and host %q keeps the job meanwhile\nhint: `godwit attach %[1]s` makes this terminal its home", job, host.Name)}, host, job}
	}
	return err
}

// followDeputy is Follow for the output that a deputy keeps. It moves the offset on,
// and gives ErrNotDeserted once the deputy has the job no more.
func (c *Cluster) followDeputy(ctx context.Context, host directory.Entry, job string, offset *uint64, options FollowOptions) (*Ending, error) {
	d := c.newDialer()
	defer d.close()
	warn := func(text string) { _ = options.pass(protocol.Message{Kind: protocol.Warning, Problem: text}) } // Only output can fail.
	warn(fmt.Sprintf("the home of %q is out of reach; host %q keeps the job", job, host.Name))
	if options.Stdout == nil {
		offset = new(uint64(math.MaxUint64))
	}
	for {
		kept, err := d.peek(ctx, host, job, *offset)
		if err != nil {
			return nil, errors.Join(ErrNotDeserted, ctx.Err())
		}
		if kept.Shown > *offset {
			warn(fmt.Sprintf("%d bytes of output are left out: they were printed at the job's home", kept.Shown-*offset))
			*offset = kept.Shown
		}
		for _, text := range kept.Output {
			m := protocol.Message{Kind: protocol.Stdout, Body: text.Body}
			if *offset += uint64(len(text.Body)); text.Stderr {
				m.Kind = protocol.Stderr
			}
			if err := options.pass(m); err != nil {
				return nil, err
			}
		}
		if kept.Over {
			return endingOf(home.Result{Outcome: &engine.Outcome{Code: int(kept.Code), Failure: (*engine.Failure)(kept.Failure)}}, nil), nil
		} else if !options.ToTheEnd || !pause(ctx, pollEvery) {
			return nil, ctx.Err()
		}
	}
}
