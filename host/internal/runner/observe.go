package runner

import (
	"context"
	"time"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// An Observation is what a job did in some time.
type Observation struct {
	keeper.Meter
	Seconds float64
	// Tasks are those that lived all along, with the steps and seconds of just that time.
	Tasks []traffic.TaskStatus
	Age   time.Duration
}

// Observe watches the job for a while.
func (j *Job) Observe(ctx context.Context, window time.Duration) (o Observation, err error) {
	var meter *keeper.Meter
	var stop func()
	j.do(func() { meter, stop = j.keeper.StartMeter() })
	defer j.do(stop)
	before, err := j.Status()
	if err != nil {
		return o, err
	}
	began := time.Now()
	j.do(func() { clear(meter.Flows); meter.Crossed = 0 })
	select {
	case <-time.After(window):
	case <-ctx.Done():
		return o, ctx.Err()
	case <-j.run.ctx.Done():
		return o, keeper.ErrOver
	}
	j.do(func() {
		stop()
		o.Meter, o.Seconds, o.Age = *meter, time.Since(began).Seconds(), j.worker.Elapsed()
	})
	after, err := j.Status()
	earlier := make(map[string]traffic.TaskStatus, len(before))
	for _, t := range before {
		earlier[t.ID] = t
	}
	for _, t := range after {
		if was, ok := earlier[t.ID]; ok && t.Host != "" {
			t.Steps -= min(was.Steps, t.Steps)
			t.Seconds -= was.Seconds
			if was.Host != t.Host {
				t.Seconds = 0
			}
			o.Tasks = append(o.Tasks, t)
		}
	}
	return o, err
}

// Freedoms returns the job's places, the home first, and where among them its tasks may go.
func (j *Job) Freedoms() (places []sched.Place, tasks map[string]keeper.Freedom) {
	await(j, func(answer func(struct{})) {
		j.keeper.Freedoms(func(p []sched.Place, t map[string]keeper.Freedom) {
			places, tasks = p, t
			answer(struct{}{})
		})
	})
	return places, tasks
}

// Network returns what the job was prepared with.
func (j *Job) Network() Network { return j.network() }
