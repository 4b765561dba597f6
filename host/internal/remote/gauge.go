package remote

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file measures hosts and links for `godwit balance`.

const (
	gaugeTries = 20
	gaugeSteps = 200_000
	// stepNoise is the factor by which the times of equal hosts may differ.
	stepNoise = 1.3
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
	seconds, err = rpc.Quickest(gaugeTries, func() error {
		_, err := job.RunFor(ctx, gaugeSteps)
		return err
	})
	return seconds / gaugeSteps, err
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

// gauges leave out the places that did not answer.
type gauges struct {
	perStep map[string]float64
	links   sched.Timed
}

// gaugeAll takes the first place for the home.
func (h *Home) gaugeAll(ctx context.Context, places []sched.Place) gauges {
	perStep, fromHome := map[string]*float64{}, map[string]sched.Link{}
	if seconds, err := timeStep(ctx); err == nil {
		perStep[places[0].Host] = &seconds
	}
	var mu sync.Mutex
	waiting.Each(places[1:], func(place sched.Place) {
		step, err := askHost(ctx, h, place.Host, rpc.TimeStep{})
		if err != nil || step.Seconds <= 0 {
			return
		}
		if link, err := h.dialer.GaugeLink(ctx, h.Entry.ID, place.Host); err == nil {
			mu.Lock()
			defer mu.Unlock()
			perStep[place.Host], fromHome[place.Host] = &step.Seconds, link
		}
	})
	all := gauges{perStep: map[string]float64{}, links: h.gaugeBetweenHosts(ctx, fromHome)}
	all.links[places[0].Host] = fromHome
	sched.Level(slices.Collect(maps.Values(perStep)), stepNoise)
	for name, seconds := range perStep {
		all.perStep[name] = *seconds
	}
	return all
}

// gaugeBetweenHosts has each host time its links to the landmarks, one after another.
func (h *Home) gaugeBetweenHosts(ctx context.Context, fromHome map[string]sched.Link) sched.Timed {
	hosts, timed := slices.Collect(maps.Keys(fromHome)), sched.Timed{}
	landmarks := sched.Landmarks(hosts, fromHome)
	for _, landmark := range landmarks {
		timed[landmark] = map[string]sched.Link{}
	}
	var mu sync.Mutex
	waiting.Each(hosts, func(name string) {
		for _, i := range rand.Perm(len(landmarks)) { // Or all would crowd the same link at once.
			if landmarks[i] == name {
				continue
			}
			if answer, err := askHost(ctx, h, name, rpc.TimeLink{Run: h.Entry.ID, Host: landmarks[i]}); err == nil {
				mu.Lock()
				timed[landmarks[i]][name] = answer.Link
				mu.Unlock()
			}
		}
	})
	return timed
}

func askHost[A rpc.Message](ctx context.Context, h *Home, name string, request rpc.Request[A]) (answer A, err error) {
	entry, err := h.cluster.FindHost(h.Entry.ID, name)
	if err != nil {
		return answer, err
	}
	return rpc.Ask(ctx, h.dialer, entry, request, 2*rpc.AnswerTime)
}
