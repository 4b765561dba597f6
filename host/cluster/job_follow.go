package cluster

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// An Ending is how a job's run ended.
// Its fields are At, Hint, Outcome and Problem.
type Ending = custody.Ending

// FollowOptions say what of a job to follow.
type FollowOptions struct {
	// Stdout and Stderr get all its output so far. If Stdout is nil, none is sent.
	Stdout, Stderr io.Writer
	// ToTheEnd waits for the job to end, through any restart or change of its host.
	ToTheEnd bool
	// OnlyAtHome makes it an error that the job's home is out of reach, even if a host keeps the job meanwhile.
	OnlyAtHome bool
	Notice     func(string)
}

// Follow passes on a job's output, and returns how the job ended, or nil if it has not.
func (c *Cluster) Follow(ctx context.Context, job string, options FollowOptions) (ending *Ending, err error) {
	request := rpc.Follow{ToTheEnd: options.ToTheEnd, Mute: options.ToTheEnd && options.Stdout == nil}
	var home rpc.JobEntry
	var warned string // A host that waits gives its reason each time that it is asked.
	for away := 0; ; away++ {
		err := callJob(ctx, c, job, "", request, func(call *jobCall[rpc.Followed]) error {
			job, home = call.entry.Name, call.entry
			followed, err := call.answer(rpc.On(func(m rpc.Output) error {
				request.From += uint64(len(m.Bulk))
				away = 0
				return options.print(m)
			}), rpc.On(func(m rpc.Warning) error {
				if m.Text != warned {
					notify(options.Notice, "%s", m.Text)
				}
				warned = m.Text
				return nil
			}))
			ending = followed.Ending
			return err
		})
		if silent, ok := errors.AsType[silentHost](err); ok {
			job, home = silent.entry.Name, silent.entry
		}
		if absent, ok := errors.AsType[absentHome](err); ok && !options.OnlyAtHome {
			ending, err = c.followDeputy(ctx, absent.deputy, absent.job, &request.From, options)
			if errors.Is(err, ErrNotDeserted) && ctx.Err() == nil {
				continue
			}
		} else if options.ToTheEnd && !options.OnlyAtHome && !home.Detached() && home.Name != "" && ending == nil && away == 0 && !isOutputError(err) {
			waiting.Pause(ctx, runner.NoticeTime/3) // The home has just gone, and a deputy may be about to take over.
			continue
		}
		if !options.ToTheEnd || !home.Detached() {
			return ending, err
		}
		if isOutputError(err) || ending != nil && (home.Ended || !c.outranked(ctx, home)) {
			return ending, err
		}
		ending = nil
		if away == 4 {
			notify(options.Notice, "the host of %q has gone; waiting for it to come back, or for one with a copy to take over", job)
		}
		if !waiting.Pause(ctx, rpc.PollEvery) {
			return nil, ctx.Err()
		}
	}
}

func isOutputError(err error) bool {
	_, ok := errors.AsType[*OutputError](err)
	return ok
}

// outranked reports whether a job has gone on with a host other than the one in an entry.
func (c *Cluster) outranked(ctx context.Context, e rpc.JobEntry) bool {
	d := c.newCaller()
	defer d.Close()
	return slices.ContainsFunc(d.JobsWithin(ctx, c.network.List, rpc.AnswerTime/4), func(other rpc.JobEntry) bool {
		view := other.Status.View
		return other.SameJob(e) && view.Leader != e.Status.View.Leader && view.Compare(e.Status.View) > 0
	})
}

func (o FollowOptions) print(m rpc.Output) error {
	to := o.Stdout
	if m.Stderr {
		to = o.Stderr
	}
	if to == nil {
		return nil
	}
	if _, err := to.Write(m.Bulk); err != nil {
		return &OutputError{Err: err}
	}
	return nil
}
