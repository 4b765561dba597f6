package sweep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/wire"
)

// longestLine is how much of a point's unfinished line is held back.
const longestLine = 64 << 10

// A programRunner runs each point as a job whose home is the sweep. Whatever takes
// a point off its host saves it, and the next stay goes on from that file.
type programRunner struct {
	*remote.Home
	plan     *Plan
	program  *engine.Program
	identity Code
	briefs   *briefs // Nil unless the program only calculates.
	cores    *worker.Pool
	folder   string // Of the saved points. It is made when the first is.

	printing, appending   sync.Mutex
	sayUpdated, sayCloned sync.Once
	onDisk                sync.Map // The points that have a file, as int64.
	jobs                  sync.Map // The *runner.Job of each point that runs.
}

func newProgramRunner(plan *Plan, home *remote.Home) *programRunner {
	program, cores := (*engine.Program)(plan.Program), worker.NewPool(runtime.GOMAXPROCS(0))
	home.Enlist(runner.NewAgent(rpc.Home, cores)) // All points share the sweep's own place.
	identity := newCode(map[string]string{programPart: program.File().Source.String()})
	identity.Defaults = plan.defaults()
	r := &programRunner{Home: home, plan: plan, program: program, identity: identity, cores: cores, folder: plan.Out + pointsSuffix}
	if program.OnlyCalculates() {
		r.briefs = &briefs{idle: map[string][]*rpc.Channel{}}
	}
	return r
}

func (r *programRunner) code() Code { return r.identity }

func (r *programRunner) jobOf(point int64) *runner.Job {
	if job, ok := r.jobs.Load(point); ok {
		return job.(*runner.Job)
	}
	return nil
}

func (r *programRunner) run(ctx context.Context, stay Stay) Ending {
	if ending, ok := r.runBrief(ctx, stay); ok {
		return ending
	}
	p, err := r.open(stay)
	if _, ok := errors.AsType[updateError](err); ok {
		return Ending{How: Broken, Err: errors.Unwrap(err)}
	} else if err != nil {
		return Ending{Problem: err.Error()}
	}
	job := p.job
	defer job.Close()
	ctx, p.pause = context.WithCancel(ctx)
	defer p.pause()
	journal := p.journal()
	err = remote.Expose(r.Dialer().Cluster, job, nil)
	if err == nil {
		_, err = job.TakeUp(journal)
	}
	if err != nil {
		return Ending{How: Broken, Err: err}
	}
	if p.updateReport != "" {
		r.sayUpdated.Do(func() {
			r.plan.Notice(fmt.Sprintf("point %d is the first to go on with the update\n%s", stay.Number+1, p.updateReport))
		})
	}
	job.Files().Turn = &r.appending
	stdout, stderr := r.lines(r.plan.Stdout, r.Transcript.Stdout()), r.lines(r.plan.Stderr, r.Transcript.Stderr())
	config := runner.Config{
		ID: pointID(r.Home, stay.Number), Network: p, Cores: r.cores, Stdout: stdout, Stderr: stderr,
		Notice: func(text string) { r.plan.Notice(fmt.Sprintf("point %d: %s", stay.Number+1, text)) },
		Store:  func() func(*wire.File) error { return p.save }, SaveOften: true,
		Report: p.hear, FirstUpdate: p.firstUpdate, Updatable: p.firstUpdate != nil,
	}
	if stay.Host != rpc.Home {
		config.StartOn = stay.Host
	}
	job.Prepare(config)
	result, err := p.runJob(ctx)
	stdout.end()
	stderr.end()
	// The journal stays until the point's row is written, or a kill in between would have it change its files again.
	if journal.Path != "" {
		job.StopServing()
	}
	job.Files().Close(true)
	if _, err := os.Stat(journal.Path); err == nil {
		r.onDisk.Store(stay.Number, true)
	}
	ending := p.ending(result, err)
	ending.Now = new(p.standing())
	return ending
}

func (r *programRunner) lines(terminal, transcript io.Writer) *lineWriter {
	return &lineWriter{turn: &r.printing, to: io.MultiWriter(terminal, transcript)}
}

// A lineWriter keeps the lines of points that run side by side apart.
type lineWriter struct {
	turn *sync.Mutex
	to   io.Writer
	held []byte
}

func (w *lineWriter) Write(text []byte) (int, error) {
	w.turn.Lock()
	defer w.turn.Unlock()
	w.held = append(w.held, text...)
	end := bytes.LastIndexByte(w.held, '\n') + 1
	if len(w.held)-end > longestLine {
		end = len(w.held)
	} else if end == 0 {
		return len(text), nil
	}
	_, err := w.to.Write(w.held[:end])
	w.held = slices.Delete(w.held, 0, end)
	return len(text), err
}

func (w *lineWriter) end() {
	w.turn.Lock()
	unfinished := len(w.held) > 0
	w.turn.Unlock()
	if unfinished {
		_, _ = w.Write([]byte("\n")) // The point has ended, whatever becomes of its output.
	}
}
