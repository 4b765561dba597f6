package remote

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file measures hosts and links for `godwit balance`. Each figure is the best
// of several short tries, since the job itself is in the way of most.

const (
	gaugeTries = 5
	gaugeSteps = 200_000
	gaugeBytes = 256 << 10
	// leastPerByte is what copying and encrypting cost, where a link is too quick to time.
	leastPerByte = 1e-9
)

// gaugeSource is run as any task would be, so that a host with no native code shows as slow.
const gaugeSource = `
let cells = [1.0] * 512
while true {
    for i in 1..511 { cells[i] = (cells[i - 1] + cells[i + 1] + 1.0) / 3 }
}
`

// timeStep returns the seconds that a step takes in this process.
func timeStep(ctx context.Context) (seconds float64, err error) {
	program, err := host.Compile("gauge.gw", func(string) ([]byte, error) { return []byte(gaugeSource), nil })
	if err != nil {
		return 0, err
	}
	job, err := program.Start(host.Options{})
	if err != nil {
		return 0, err
	}
	defer job.Close()
	return quickest(4*gaugeTries, func() error {
		_, err := job.RunFor(ctx, gaugeSteps)
		return err
	}, 1.0/gaugeSteps)
}

// quickest returns the least seconds that act takes, scaled. It stops early if the tries are slow.
func quickest(tries int, act func() error, scale float64) (seconds float64, err error) {
	seconds = math.Inf(1)
	for first := time.Now(); tries > 0 && err == nil && time.Since(first) < time.Second; tries-- {
		began := time.Now()
		err = act()
		seconds = min(seconds, time.Since(began).Seconds()*scale)
	}
	return seconds, err
}

// GaugeRoutes are a host's answers to a home that measures it.
func GaugeRoutes(ctx context.Context) rpc.Routes {
	return rpc.Routes{
		rpc.Handle(func(*rpc.Call, rpc.Ping) (rpc.Done, error) { return rpc.Done{}, nil }),
		rpc.Handle(func(*rpc.Call, rpc.TimeStep) (rpc.StepTime, error) {
			seconds, err := timeStep(ctx)
			return rpc.StepTime{Seconds: seconds}, err
		}),
	}
}

// gaugeAll leaves out the places that do not answer. The first is the home.
func (h *Home) gaugeAll(ctx context.Context, places []sched.Place) map[string]sched.MeasuredHost {
	all := map[string]sched.MeasuredHost{}
	if perStep, err := timeStep(ctx); err == nil {
		all[places[0].Host] = sched.MeasuredHost{PerStep: perStep}
	}
	var mu sync.Mutex
	waiting.Each(places[1:], func(place sched.Place) {
		if figures, err := h.gauge(ctx, place.Host); err == nil && figures.PerStep > 0 {
			mu.Lock()
			defer mu.Unlock()
			all[place.Host] = figures
		}
	})
	sched.Level(all)
	return all
}

func (h *Home) gauge(ctx context.Context, name string) (figures sched.MeasuredHost, err error) {
	entry, err := h.cluster.FindHost(h.Entry.ID, name)
	if err != nil {
		return figures, err
	}
	answer, err := rpc.Ask(ctx, h.dialer, entry, rpc.TimeStep{}, rpc.AnswerTime)
	if err != nil {
		return figures, err
	}
	send := func(body []byte) (float64, error) {
		return quickest(gaugeTries, func() error {
			_, err := rpc.Ask(ctx, h.dialer, entry, rpc.Ping{Bulk: body}, 4*rpc.AnswerTime)
			return err
		}, 1)
	}
	figures.Delay, err = send(nil)
	if err != nil {
		return figures, err
	}
	bulk, err := send(make([]byte, gaugeBytes))
	figures.PerStep, figures.PerByte = answer.Seconds, max((bulk-figures.Delay)/gaugeBytes, leastPerByte)
	return figures, err
}
