package runner

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/replay"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// outside is the keeper's view of the job's loop.
type outside struct{ *Job }

var errNoCluster = errors.New("this run belongs to no cluster")

func (j *Job) network() Network {
	if j.run == nil {
		return nil
	}
	return j.run.config.Network
}

func (j *Job) peers() []string {
	if network := j.network(); network != nil {
		return network.Peers()
	}
	return nil
}

func (j *Job) find(wanted engine.Wanted) string {
	if network := j.network(); network != nil {
		return network.Roomiest(context.Background(), sched.Filter{Wanted: &wanted})
	}
	return ""
}

// later does slow work off the lock, and then what that returns under it.
func (j *Job) later(work func() (then func())) {
	source := j.source
	go func() { j.post(source, work()) }()
}

func (o outside) Choose(current string, mayStay bool, then func(string)) {
	network := o.network()
	o.later(func() func() {
		var host string
		if network != nil {
			host = network.Roomiest(o.run.ctx, sched.Filter{Current: current, MayStay: mayStay})
		}
		return func() { then(host) }
	})
}

func (o outside) Connect(host string, then func(*keeper.Worker, int, error)) {
	if o.network() != nil {
		o.run.connect(host, then)
		return
	}
	o.later(func() func() { return func() { then(nil, 0, errNoCluster) } })
}

func (o outside) Print(from *keeper.Worker, stderr bool, text []byte) {
	o.run.print(from, stderr, text)
}

func (o outside) Serve(request []byte, then func([]byte)) {
	means, serving := o.surroundings.Means, &o.serving
	o.later(func() func() {
		var reply []byte
		serving.do(func() { reply = means.Serve(request) })
		return func() { then(reply) }
	})
}

// serving lets a run wait for the last of its tasks' requests, and take no more.
// The next run of the job must find the files as its journal describes them.
type serving struct {
	mu     sync.RWMutex
	closed bool
}

func (s *serving) do(serve func()) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if !s.closed {
		serve()
	}
}

// StopServing returns once no request of a task is under way, and none will be.
func (j *Job) StopServing() {
	j.serving.mu.Lock()
	defer j.serving.mu.Unlock()
	j.serving.closed = true
}

func (o outside) Logged(parts ...replay.Part) { o.Files().Logged(parts...) }

func (o outside) Commit(then func(error)) {
	files, serving := o.Files(), &o.serving
	o.later(func() func() {
		var err error
		serving.do(func() { err = files.Commit() })
		if o.run != nil && o.run.config.Replicate != nil && o.run.config.Replicate(o.run.ctx) != nil {
			return func() {}
		}
		return func() { then(err) }
	})
}

func (o outside) Keep(then func(error)) {
	if o.run.config.Store != nil {
		o.run.save(then)
		return
	}
	o.keeper.Save(func(*wire.Ledger) { o.later(func() func() { return func() { then(nil) } }) })
}

func (o outside) Report(task string, report traffic.Report) bool {
	return o.run == nil || o.run.config.Report == nil || o.run.config.Report(task, report)
}

func (o outside) Notice(text string) {
	if o.run != nil {
		o.run.notice(text)
	}
}

func (o outside) Now() time.Duration { return o.now() }

func (o outside) Stop(outcome *engine.Outcome, forEmbedder bool) {
	if outcome != nil {
		o.outcome = outcome
	}
	o.stop(stop{ended: outcome != nil, forEmbedder: forEmbedder})
}

// A turnWriter lets one task write at a time.
type turnWriter struct {
	*sync.Mutex
	out io.Writer
}

func inTurn(stdout, stderr io.Writer) (io.Writer, io.Writer) {
	turn := new(sync.Mutex)
	return turnWriter{turn, stdout}, turnWriter{turn, stderr}
}

func (w turnWriter) Write(text []byte) (int, error) {
	if w.out == nil {
		return len(text), nil
	}
	w.Lock()
	defer w.Unlock()
	return w.out.Write(text)
}
