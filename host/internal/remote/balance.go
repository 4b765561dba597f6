package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file is a home's end of `godwit balance`. Package sched makes its choices.

const (
	// A job is taken to run on for as long as it has run, and at least leastHorizon.
	leastHorizon = time.Minute
	movesAtOnce  = 16
)

// A balancer is a Home, or a network that embeds one.
type balancer interface {
	runner.Network
	balance(context.Context, *runner.Job, time.Duration, rpc.BalanceOptions) (rpc.Balanced, error)
}

// balance gives up if the caller does.
func (s jobServer) balance(call *rpc.Call, request rpc.Balance) (rpc.Balanced, error) {
	home, ok := s.job.Network().(balancer)
	if !ok || !home.Spreads() {
		return rpc.Balanced{}, errors.New("its tasks are placed by whatever started it")
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_ = call.AwaitDone() // The caller says nothing more.
		cancel()
	}()
	done, err := home.balance(ctx, s.job, cmp.Or(request.Options.Window, time.Second), request.Options)
	done.Job = s.name
	for i := range done.Moves {
		done.Moves[i].ID = rpc.TaskID(s.name, done.Moves[i].ID)
	}
	return done, err
}

func paceOf(seen runner.Observation) rpc.Pace {
	pace := rpc.Pace{Traffic: float64(seen.Crossed) / seen.Seconds}
	for _, t := range seen.Tasks {
		pace.Steps += float64(t.Steps) / seen.Seconds
	}
	return pace
}

func (h *Home) balance(ctx context.Context, job *runner.Job, window time.Duration, options rpc.BalanceOptions) (done rpc.Balanced, err error) {
	places, _ := job.Freedoms()
	gauges := h.gaugeAll(ctx, places)
	seen, err := job.Observe(ctx, window)
	if err != nil {
		return done, err
	}
	places, freedoms := job.Freedoms()
	if options.KeepNamed {
		maps.DeleteFunc(freedoms, func(_ string, f keeper.Freedom) bool { return f.Named })
	}
	model, hosts := modelOf(seen, places, gauges, freedoms)
	plan := model.Plan()
	before, after := model.Estimate(model.Current()), model.Estimate(plan)
	done = rpc.Balanced{Tasks: len(seen.Tasks), Moves: []rpc.BalanceMove{}, Before: paceOf(seen)}
	done.Expected = done.Before
	if after.Time > 0 {
		// A job that mostly sleeps would be no faster for a host that is.
		done.Expected.Steps /= 1 - min(before.Time, 1)*(1-after.Time/before.Time)
	}
	done.Expected.Traffic = max(0, done.Before.Traffic+after.Traffic-before.Traffic) * ratio(done.Expected.Steps, done.Before.Steps)
	for i, to := range plan {
		if t := seen.Tasks[i]; hosts[to] != t.Host {
			done.Moves = append(done.Moves, rpc.BalanceMove{ID: t.ID, From: t.Host, To: hosts[to]})
		}
	}
	if options.DryRun || len(done.Moves) == 0 {
		return done, nil
	}
	makeMoves(ctx, job, done.Moves)
	seen, err = job.Observe(ctx, window)
	if err == nil { // The moves stand even if the job has ended since.
		done.After = new(paceOf(seen))
	}
	return done, nil
}

func ratio(x, y float64) float64 {
	if y == 0 {
		return 1
	}
	return x / y
}

func makeMoves(ctx context.Context, job *runner.Job, moves []rpc.BalanceMove) {
	for batch := range slices.Chunk(moves, movesAtOnce) {
		var moving sync.WaitGroup
		for i, m := range batch {
			moving.Go(func() {
				err := ctx.Err()
				if err == nil {
					why := fmt.Sprintf("`godwit balance` moved it here from %s, by its work and its messages", m.From)
					_, err = job.Move(m.ID, m.To, keeper.MoveOptions{Why: why})
				}
				if err != nil {
					batch[i].Error = hint.Of(err).Text
				}
			})
		}
		moving.Wait()
	}
}

// modelOf also returns the names of the model's hosts. One that could not be gauged keeps its tasks, and gets no more.
func modelOf(seen runner.Observation, places []sched.Place, gauges gauges, freedoms map[string]keeper.Freedom) (*sched.Measured, []string) {
	model, own := &sched.Measured{Horizon: max(seen.Age, leastHorizon).Seconds()}, map[string]float64{}
	// The job's steps are dearer than the gauge's by a factor that its tasks' own times show.
	took, gauged := 0.0, 0.0
	for _, t := range seen.Tasks {
		own[t.Host]++
		if t.Seconds > 0 && gauges.perStep[t.Host] > 0 {
			took, gauged = took+t.Seconds, gauged+float64(t.Steps)*gauges.perStep[t.Host]
		}
	}
	var names []string
	for _, t := range seen.Tasks {
		if !slices.ContainsFunc(places, func(p sched.Place) bool { return p.Host == t.Host }) {
			places = append(places, sched.Place{Record: sched.Record{Key: sched.Key{Host: t.Host}}})
		}
	}
	for _, place := range places {
		perStep := cmp.Or(gauges.perStep[place.Host], gauges.perStep[places[0].Host])
		cores, others := float64(max(place.Cores, 1)), max(0, float64(place.Busy)-own[place.Host])
		host := sched.MeasuredHost{Cores: max(cores-others, cores/(others+1)), PerStep: perStep * ratio(took, gauged)}
		model.Hosts, names = append(model.Hosts, host), append(names, place.Host)
	}
	model.Links = gauges.links.Table(names)
	number := make(map[string]int, len(seen.Tasks))
	for i, t := range seen.Tasks {
		task := sched.MeasuredTask{Host: slices.Index(names, t.Host), Steps: float64(t.Steps) / seen.Seconds, Size: float64(t.HeapBytes)}
		if freedom, free := freedoms[t.ID]; free && t.State != rpc.Unreachable {
			for _, name := range names {
				task.Barred = append(task.Barred, gauges.perStep[name] == 0 || !slices.Contains(freedom.Hosts, name))
			}
		}
		model.Tasks, number[t.ID] = append(model.Tasks, task), i
	}
	for _, pair := range slices.SortedFunc(maps.Keys(seen.Flows), func(a, b keeper.Pair) int {
		return cmp.Or(traffic.CompareIDs(a.From, b.From), traffic.CompareIDs(a.To, b.To))
	}) {
		from, sender := number[pair.From]
		if to, reader := number[pair.To]; sender && reader {
			flow := seen.Flows[pair]
			model.Flows = append(model.Flows, sched.Flow{From: from, To: to, Letters: float64(flow.Letters) / seen.Seconds, Bytes: float64(flow.Bytes) / seen.Seconds})
		}
	}
	return model, names
}
