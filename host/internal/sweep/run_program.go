package sweep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

// longestLine is how much of a point's unfinished line is held back.
const longestLine = 64 << 10

// A programRunner runs each point as a job whose home is the sweep. Whatever takes
// a point off its host saves it, and the next stay goes on from that file.
type programRunner struct {
	*remote.Home
	plan    *Plan
	program *engine.Program
	names   []string // Of the values that it is given, as passedNames has them.
	cores   *worker.Pool
	folder  string // Of the saved points. It is made when the first is.

	printing, appending sync.Mutex
	onDisk              sync.Map // The points that have a file, as int64.
	jobs                sync.Map // The *runner.Job of each point that runs.
}

func newProgramRunner(plan *Plan, home *remote.Home) *programRunner {
	program, cores := (*engine.Program)(plan.Program), worker.NewPool(runtime.GOMAXPROCS(0))
	home.Enlist(runner.NewAgent(rpc.Home, cores)) // All points share the sweep's own place.
	return &programRunner{Home: home, plan: plan, program: program, names: passedNames(plan.Points, program), cores: cores, folder: plan.Out + ".points"}
}

func (r *programRunner) jobOf(point int64) *runner.Job {
	if job, ok := r.jobs.Load(point); ok {
		return job.(*runner.Job)
	}
	return nil
}

func (r *programRunner) takeUp(fresh bool) error {
	files, err := os.ReadDir(r.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return hint.Errorf("cannot keep running points in %s: %w", r.folder, errors.Unwrap(err)).Suggest("move that, or give another --out")
	}
	for _, file := range files {
		number, rest, _ := strings.Cut(strings.TrimPrefix(file.Name(), "."), ".gws")
		point, err := strconv.ParseInt(number, 10, 64)
		switch {
		case err != nil && !strings.HasPrefix(number, "draft-"):
		case fresh || point < 1 || point > r.plan.Size() || rest != "" && rest != remote.JournalSuffix: // That is a killed writer's draft.
			_ = os.Remove(filepath.Join(r.folder, file.Name())) // One that stays only takes room.
		default:
			r.onDisk.Store(point-1, true)
			if rest == remote.JournalSuffix {
				r.settleAppends(Stay{Point: point - 1, Values: r.plan.Points.At(point - 1)})
			}
		}
	}
	return nil
}

// settleAppends sees from a file's size whether a point's last append landed, before another point adds to it.
func (r *programRunner) settleAppends(stay Stay) {
	if job, _, err := r.start(stay); err == nil {
		_, _ = job.TakeUp(runner.Journal{Path: r.path(stay.Point) + remote.JournalSuffix}) // The point's run meets any error again.
		job.Files().Close(true)
		job.Close()
	}
}

func (r *programRunner) path(point int64) string {
	return filepath.Join(r.folder, strconv.FormatInt(point+1, 10)+".gws")
}

func (r *programRunner) saved(point int64) bool {
	_, ok := r.onDisk.Load(point)
	return ok
}

func (r *programRunner) forget(point int64) {
	if _, had := r.onDisk.LoadAndDelete(point); had {
		_ = os.Remove(r.path(point)) // One that stays only takes room.
		_ = os.Remove(r.path(point) + remote.JournalSuffix)
	}
}

func (r *programRunner) close(finished bool) {
	for point := range r.onDisk.Range {
		if finished { // A kill came between its row and its forget.
			r.forget(point.(int64))
		}
	}
	_ = os.Remove(r.folder) // It stays if it holds any.
}

func (r *programRunner) run(ctx context.Context, stay Stay) Ending {
	job, resumed, err := r.start(stay)
	if err != nil {
		return Ending{Problem: err.Error()}
	}
	defer job.Close()
	ctx, pause := context.WithCancel(ctx)
	defer pause()
	p := &runningPoint{programRunner: r, stay: stay, job: job, pause: pause}
	journal := p.journal()
	err = remote.Expose(r.Dialer().Cluster, job, nil)
	if err == nil {
		_, err = job.TakeUp(journal)
	}
	if err != nil {
		return Ending{How: Broken, Err: err}
	}
	job.Files().Turn = &r.appending
	stdout := &lineWriter{turn: &r.printing, to: io.MultiWriter(r.plan.Stdout, r.Transcript.Stdout())}
	stderr := &lineWriter{turn: &r.printing, to: io.MultiWriter(r.plan.Stderr, r.Transcript.Stderr())}
	config := runner.Config{
		ID: pointID(r.Home, stay.Point), Network: p, Cores: r.cores, Stdout: stdout, Stderr: stderr,
		Notice: func(text string) { r.plan.Notice(fmt.Sprintf("point %d: %s", stay.Point+1, text)) },
		Store:  func() func(*wire.File) error { return p.save }, SaveOften: true,
	}
	if stay.Host != rpc.Home {
		config.StartOn = stay.Host
	}
	job.Prepare(config)
	result, err := p.runJob(ctx, resumed)
	stdout.end()
	stderr.end()
	// The journal stays until the point's row is written, or a kill in between would have it change its files again.
	if journal.Path != "" {
		job.StopServing()
	}
	job.Files().Close(true)
	if _, err := os.Stat(journal.Path); err == nil {
		r.onDisk.Store(stay.Point, true)
	}
	return p.ending(result, err)
}

func (r *programRunner) start(stay Stay) (_ *runner.Job, resumed bool, _ error) {
	options := r.plan.Job
	options.Params, options.Files = byName(r.names, stay.Values), host.LocalFiles("")
	job, err := r.plan.Program.Start(options)
	if err != nil || !r.saved(stay.Point) {
		return (*runner.Job)(job), false, err
	}
	snapshot, err := os.ReadFile(r.path(stay.Point))
	if err == nil {
		err = job.Restore(snapshot)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.plan.Notice(fmt.Sprintf("point %d starts again, since %s cannot be used: %v", stay.Point+1, r.path(stay.Point), err))
		r.forget(stay.Point)
	}
	return (*runner.Job)(job), err == nil, nil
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
