//go:build !race

package runner_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/waiting"
	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/vm"
)

const (
	jobName = "job"
	laptop  = "laptop"
)

// flaws undo a part of the protocol on purpose.
type flaws struct {
	// noVotes has every process take its own word for a majority's.
	noVotes bool
	// lateStamps has a deputy that has handed its job over count one more change, as it closes.
	lateStamps bool
}

// A world is a laptop and some hosts, which run the code that ships on the clock of
// synctest. Only the network, the hosts' disks and the commands are made up.
type world struct {
	ctx     context.Context
	flaws   flaws
	program *engine.Program
	hosts   []string
	folder  string
	began   time.Time
	// hostDelay is that of a link that does not touch the laptop. A long one also stands for the time that a state takes to pack.
	hostDelay time.Duration

	mu       sync.Mutex
	machines map[string]*machine
	views    map[string]replica.View // All that witnesses have been told of, by job and term.
	// furthest is the number of each task's latest command, and repeats counts those that were run again.
	furthest map[string]int
	repeats  int
	// overlapped says that there have been two faults at once, which may repeat more.
	overlapped  bool
	lastCommand time.Time
	problem     error
	story       strings.Builder
}

// A machine outlasts its processes.
type machine struct {
	name  string
	cut   bool
	votes map[string]replica.Witness
	spool map[string]packedTransfer
	// host is its present one, or the last.
	host *process
}

type packedTransfer struct {
	name   string
	terms  traffic.Terms
	packed []byte
}

// A process is a host or a home. Once it is killed, nothing that it does is seen.
type process struct {
	*world
	machine *machine
	id      string
	life    context.Context
	kill    context.CancelFunc
	host    *runner.Host
}

// A home is a terminal at which the job runs.
type home struct {
	*process
	job     *runner.Job
	output  strings.Builder
	skipped int // The bytes that earlier homes had printed.
	ended   chan struct{}
	err     error
}

func (w *world) note(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fmt.Fprintf(&w.story, "%8.3f %s\n", time.Since(w.began).Seconds(), fmt.Sprintf(format, args...))
}

// fail needs the lock.
func (w *world) fail(format string, args ...any) {
	if w.problem == nil {
		w.problem = fmt.Errorf(format, args...)
	}
}

func (w *world) delay(a, b *machine) time.Duration {
	if a != b && (a.name == laptop || b.name == laptop) {
		return 15 * time.Millisecond
	}
	return w.hostDelay
}

func (w *world) linked(a, b *process) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return a.life.Err() == nil && b.life.Err() == nil && (a.machine == b.machine || !a.machine.cut && !b.machine.cut)
}

func (w *world) hostOf(name string) *process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.machines[name].host
}

func (w *world) setCut(name string, cut bool) {
	w.note("%s is cut off: %t", name, cut)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.machines[name].cut = cut
}

func (w *world) newProcess(name string) *process {
	p := &process{world: w, machine: w.machines[name], id: rand.Text()}
	p.life, p.kill = context.WithCancel(w.ctx)
	return p
}

// vote also checks that no term has two views.
func (p *process) vote(request replica.Request) replica.Witness {
	p.mu.Lock()
	defer p.mu.Unlock()
	view := request.View
	key := fmt.Sprint(view.Job, view.Term)
	if other, ok := p.views[key]; ok && !reflect.DeepEqual(other, view) {
		p.fail("both %+v and %+v were chosen", view, other)
	}
	p.views[key] = view
	witness := p.machine.votes[view.Job]
	witness.Step(request)
	p.machine.votes[view.Job] = witness
	return witness
}

// run is any command. It checks that only a task's last is ever repeated.
func (p *process) run(ctx context.Context, command stdlib.Command) (stdlib.Reply, error) {
	task := command.Argv[0]
	number, _ := strconv.Atoi(command.Argv[1]) // The program has made it from an int.
	if p.life.Err() == nil {
		p.note("%s runs command %d of %s", p.machine.name, number, task)
		p.mu.Lock()
		if number < p.furthest[task] && !p.overlapped {
			p.fail("command %d of %s was run after command %d", number, task, p.furthest[task])
		} else if number == p.furthest[task] {
			p.repeats++
		}
		p.furthest[task], p.lastCommand = number, time.Now()
		p.mu.Unlock()
	}
	waiting.Pause(ctx, 20*time.Millisecond)
	return stdlib.Reply{Body: []byte(rand.Text())}, nil
}

func (p *process) notice(text string) {
	if p.life.Err() == nil {
		p.note("%s: %s", p.machine.name, text)
	}
}

// boot starts a machine's host, with what the last one left on disk.
func (w *world) boot(name string) {
	p, cores := w.newProcess(name), worker.NewPool(1)
	agent := runner.NewAgent(name, cores)
	onDisk := func(change func()) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if p.life.Err() == nil {
			change()
		}
	}
	p.host = runner.NewHost(p.life, runner.HostConfig{
		Name: name, ID: p.id, Cores: cores, Notice: p.notice, NoticeOnce: func(string) {},
		Links:    func(home string) runner.Links { return links{p, home} },
		LetsAct:  func(*engine.Program) bool { return true },
		WhenGone: func(string, <-chan struct{}, func()) {},
		Equip: func(traffic.Terms) worker.VisitConfig {
			means := engine.Means{System: stdlib.System{Run: p.run}, Files: files.Place{Away: true}}
			return worker.VisitConfig{Agent: agent, Surroundings: engine.Surroundings{HostName: name, Means: means}}
		},
		Keep: func(name string, transfer runner.Transfer) error {
			onDisk(func() { p.machine.spool[transfer.Terms.Keeper] = packedTransfer{name, transfer.Terms, transfer.Pack()} })
			return nil
		},
		Discard: func(home string) { onDisk(func() { delete(p.machine.spool, home) }) },
	})
	context.AfterFunc(p.life, p.host.Close)
	w.mu.Lock()
	defer w.mu.Unlock()
	p.machine.host = p
	for _, kept := range p.machine.spool {
		transfer, err := runner.UnpackTransfer(kept.terms, kept.packed, engine.Load)
		if err != nil {
			w.fail("a deputy on disk cannot be read: %v", err)
			return
		}
		go p.host.Restore(kept.name, transfer)
	}
}

func (h *home) Write(text []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() == nil {
		h.output.Write(text)
	}
	return len(text), nil
}

func (h *home) start(candidate *runner.Candidate, on string) {
	links := links{h.process, h.id}
	h.job.Prepare(runner.Config{
		ID: jobName, Network: links, Successors: links, Candidate: candidate, StartOn: on, Cores: worker.NewPool(1),
		Stdout: h, Stderr: h, Notice: h.notice,
	})
	context.AfterFunc(h.life, h.job.Kill)
	ended := h.ended
	go func() {
		defer close(ended)
		result, err := h.job.Run(context.Background())
		if h.err = err; result.Outcome != nil {
			h.err = errors.Join(err, result.Outcome.Err())
		}
		h.note("a home has ended: %v", h.err)
		h.job.Close()
		h.job.Files().Close(false)
	}()
}

// launch is `godwit run`.
func (w *world) launch(on string) (*home, error) {
	h := &home{process: w.newProcess(laptop), ended: make(chan struct{})}
	job, err := (*host.Program)(w.program).Start(host.Options{Files: host.LocalFiles(w.folder), System: stdlib.System{Run: h.run}, Engine: vm.EngineInterp})
	if err != nil {
		return nil, err
	}
	h.job = (*runner.Job)(job)
	h.start(nil, on)
	return h, nil
}

// attach is `godwit attach`.
func (w *world) attach() (*home, error) {
	h := &home{process: w.newProcess(laptop), ended: make(chan struct{})}
	transfer, err := runner.TakeBack(h.life, links{h.process, h.id}, jobName, h.id)
	if err != nil {
		return nil, err
	}
	h.job = transfer.NewJob(engine.Surroundings{Means: engine.Means{Files: files.At(host.LocalFiles(w.folder), false), System: stdlib.System{Run: h.run}}})
	h.skipped = int(transfer.Handover.Shown)
	h.start(&runner.Candidate{Transfer: transfer, Name: h.id}, "")
	return h, nil
}
