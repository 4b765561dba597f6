// Package runner joins a sweep to the cluster. It runs each point on the host that
// the sweep has chosen: a program as a job whose home is here, or a command in a workshop.
package runner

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
	"github.com/godwit-vm/godwit/host/internal/directory"
	"github.com/godwit-vm/godwit/host/internal/homing"
	"github.com/godwit-vm/godwit/host/internal/network"
	"github.com/godwit-vm/godwit/host/internal/sweep"
	"github.com/godwit-vm/godwit/host/internal/waiting"
)

// Options are those of cluster.SweepOptions that say how a point is run, and who is told.
type Options struct {
	Name, Out              string
	Program                *host.Program
	Job                    host.Options
	Command, Send, Collect []string
	Stdout, Stderr         io.Writer
	Notice                 func(string)
	Progress               func(sweep.Status)
	Supply                 func(context.Context, sweep.Status) error
}

const reportEvery = 200 * time.Millisecond

// Run does the work of cluster.Cluster.Sweep.
func Run(ctx context.Context, c *network.Cluster, options Options, config sweep.Config) (status sweep.Status, err error) {
	h := newSweepHome(c, options)
	defer h.close()
	config.ID, config.Ended = h.entry.Name, h.waiters.answer
	runner, err := h.newRunner(config)
	if err != nil {
		return sweep.Status{}, err
	}
	defer func() { runner.close(status.OK+status.Failed == config.Points.Size()) }()
	if h.sweep, err = sweep.Open(config); err != nil {
		return sweep.Status{}, err
	}
	if err := runner.takeUp(config.Points, h.sweep.Fresh()); err != nil {
		return sweep.Status{}, errors.Join(err, h.sweep.Close())
	}
	if err := h.open(); errors.Is(err, directory.ErrNameTaken) {
		return sweep.Status{}, errors.Join(err, h.sweep.Close())
	} else if err != nil {
		options.Notice("the sweep can use no hosts: " + err.Error())
	}
	watching, stop := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	if options.Progress != nil {
		watchers.Go(func() { h.report(watching, func(status sweep.Status) error { options.Progress(status); return nil }) })
	}
	if options.Supply != nil {
		watchers.Go(func() {
			h.report(watching, func(status sweep.Status) error { return options.Supply(watching, status) })
		})
	}
	err = h.sweep.Run(ctx, runner)
	stop()
	watchers.Wait()
	status = h.sweep.Status(0)
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		err = fmt.Errorf("%w with %d of %d points in %s; run the same command to go on", homing.ErrPaused, status.OK+status.Failed, status.Points, options.Out)
	}
	h.end(status, err)
	return status, err
}

func (h *sweepHome) report(ctx context.Context, to func(sweep.Status) error) {
	for waiting.Pause(ctx, reportEvery) {
		if err := to(h.sweep.Status(0)); err != nil && ctx.Err() == nil {
			h.sweep.Stop(err)
			return
		}
	}
}

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }
