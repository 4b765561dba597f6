package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file joins a sweep to the cluster. It runs each point on the host that
// the sweep has chosen: a program as a job whose home is here, or a command in an executor.

// Options are those of cluster.SweepOptions that say how a point is run, and who is told.
type Options struct {
	Name, Out              string
	Program                *host.Program
	Job                    host.Options
	Command, Send, Collect []string
	Stdout, Stderr         io.Writer
	Notice                 func(string)
	Progress               func(Status)
	Supply                 func(context.Context, Status) error
}

const reportEvery = 200 * time.Millisecond

// Run does the work of cluster.Cluster.Sweep.
func Run(ctx context.Context, c *rpc.Cluster, options Options, config Config) (status Status, err error) {
	h := newHome(c, options)
	defer h.close()
	config.ID, config.Ended = h.entry.Name, h.waiters.answer
	runner, err := h.newRunner(config)
	if err != nil {
		return Status{}, err
	}
	defer func() { runner.close(status.OK+status.Failed == config.Points.Size()) }()
	h.sweep, err = Open(config)
	if err != nil {
		return Status{}, err
	}
	if err := runner.takeUp(config.Points, h.sweep.Fresh()); err != nil {
		return Status{}, errors.Join(err, h.sweep.Close())
	}
	if err := h.open(); errors.Is(err, membership.ErrNameTaken) {
		return Status{}, errors.Join(err, h.sweep.Close())
	} else if err != nil {
		options.Notice("the sweep can use no hosts: " + err.Error())
	}
	watching, stop := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	if options.Progress != nil {
		watchers.Go(func() { h.report(watching, func(status Status) error { options.Progress(status); return nil }) })
	}
	if options.Supply != nil {
		watchers.Go(func() {
			h.report(watching, func(status Status) error { return options.Supply(watching, status) })
		})
	}
	err = h.sweep.Run(ctx, runner)
	stop()
	watchers.Wait()
	status = h.sweep.Status(0)
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		err = fmt.Errorf("%w with %d of %d points in %s; run the same command to go on", remote.ErrPaused, status.OK+status.Failed, status.Points, options.Out)
	}
	h.end(status, err)
	return status, err
}

func (h *home) report(ctx context.Context, to func(Status) error) {
	for waiting.Pause(ctx, reportEvery) {
		if err := to(h.sweep.Status(0)); err != nil && ctx.Err() == nil {
			h.sweep.Stop(err)
			return
		}
	}
}

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }
