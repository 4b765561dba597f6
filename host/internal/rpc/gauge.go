package rpc

import (
	"context"
	"math"
	"time"

	"github.com/godwit-vm/godwit/host/internal/sched"
)

// This file times links for `godwit balance`. Each figure is the best of several short tries, since the job itself is in the way of most.

const (
	gaugeTries = 5
	gaugeBytes = 256 << 10
	// leastPerByte is what copying and encrypting cost, where a link is too quick to time.
	leastPerByte = 1e-9
)

// Quickest returns the least seconds that act takes. It stops early if the tries are slow.
func Quickest(tries int, act func() error) (seconds float64, err error) {
	seconds = math.Inf(1)
	for first := time.Now(); tries > 0 && err == nil && time.Since(first) < time.Second; tries-- {
		began := time.Now()
		err = act()
		seconds = min(seconds, time.Since(began).Seconds())
	}
	return seconds, err
}

// GaugeLink times the link from this process to one of the hosts that a run may use.
func (d *Dialer) GaugeLink(ctx context.Context, run, host string) (sched.Link, error) {
	entry, err := d.Cluster.FindHost(run, host)
	if err != nil {
		return sched.Link{}, err
	}
	send := func(body []byte) (float64, error) {
		return Quickest(gaugeTries, func() error {
			_, err := Ask(ctx, d, entry, Ping{Bulk: body}, 4*AnswerTime)
			return err
		})
	}
	delay, err := send(nil)
	if err != nil {
		return sched.Link{}, err
	}
	bulk, err := send(make([]byte, gaugeBytes))
	return sched.Link{Delay: delay, PerByte: max((bulk-delay)/gaugeBytes, leastPerByte)}, err
}

func (m *Mesh) answerTimeLink(_ *Call, request TimeLink) (LinkTime, error) {
	link, err := m.Dialer.GaugeLink(m.Stopped, request.Run, request.Host)
	return LinkTime{link}, err
}
