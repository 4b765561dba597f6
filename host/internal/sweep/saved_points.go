package sweep

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file keeps the states of a program's points, and makes jobs of them.

const stateSuffix = ".gws"

// pointOf says whose a file of the folder of states is, and what follows stateSuffix in its name.
func pointOf(name string) (point int64, rest string, ok bool) {
	number, rest, _ := strings.Cut(strings.TrimPrefix(name, "."), stateSuffix)
	point, err := strconv.ParseInt(number, 10, 64)
	return point - 1, rest, err == nil && point > 0
}

func savedPoints(folder string) (points []int64) {
	files, _ := os.ReadDir(folder) // The runner meets any error again.
	for _, file := range files {
		if point, _, ok := pointOf(file.Name()); ok {
			points = append(points, point)
		}
	}
	return points
}

func (r *programRunner) takeUp(journal *Journal) error {
	files, err := os.ReadDir(r.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return hint.Errorf("cannot keep running points in %s: %w", r.folder, errors.Unwrap(err)).Suggest("move that, or give another --out")
	}
	for _, file := range files {
		point, rest, ok := pointOf(file.Name())
		standing, begun := journal.standingOf(point)
		isDraft := strings.HasPrefix(file.Name(), ".draft-") || ok && rest != "" && rest != remote.JournalSuffix
		switch {
		// A kill may have come between a row and the removal of its state.
		case isDraft || ok && (journal.Fresh || begun == nil && standing != absent):
			_ = os.Remove(filepath.Join(r.folder, file.Name())) // One that stays only takes room.
		case ok:
			r.onDisk.Store(point, true)
			if rest == remote.JournalSuffix && begun != nil {
				r.settleAppends(*begun)
			}
		}
	}
	return nil
}

// settleAppends sees from a file's size whether a point's last append landed, before another point adds to it.
func (r *programRunner) settleAppends(begun Begun) {
	if p, err := r.open(Stay{Begun: begun}); err == nil {
		_, _ = p.job.TakeUp(runner.Journal{Path: r.path(begun.Number) + remote.JournalSuffix}) // The point's run meets any error again.
		p.job.Files().Close(true)
		p.job.Close()
	}
}

func (r *programRunner) path(point int64) string {
	return filepath.Join(r.folder, strconv.FormatInt(point+1, 10)+stateSuffix)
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

func (r *programRunner) close() {
	if r.briefs != nil {
		r.briefs.close()
	}
	_ = os.Remove(r.folder) // It stays if it holds any.
}

// newJob returns a point's job at its start.
func (r *programRunner) newJob(point Point) (*runner.Job, error) {
	options := r.plan.Job
	options.Params, options.Seed, options.Files = r.plan.passed(point), point.Seed, host.LocalFiles("")
	job, err := r.plan.Program.Start(options)
	if err != nil {
		return nil, err
	}
	if r.plan.objective() != "" {
		(*runner.Job)(job).Source().HearReports()
	}
	return (*runner.Job)(job), nil
}

// An updateError says that a saved point cannot go on with the sweep's code.
type updateError struct{ error }

func (e updateError) Unwrap() error { return e.error }

// open readies a point to go on from its state or, if it has none, to start.
func (r *programRunner) open(stay Stay) (*runningPoint, error) {
	job, err := r.newJob(stay.Point)
	if err != nil {
		return nil, err
	}
	p := &runningPoint{programRunner: r, stay: stay, job: job, now: stay.Begun}
	if r.saved(stay.Number) {
		if err := p.restore(); err != nil {
			job.Close()
			return nil, err
		}
	}
	if code := r.code().ID; !p.resumed {
		p.now.Code, p.now.Reports = code, Reports{}
	} else if !p.now.ranLast(code) {
		p.now.Code += "+" + code
	}
	return p, nil
}

func (p *runningPoint) restore() error {
	path := p.path(p.stay.Number)
	snapshot, err := os.ReadFile(path)
	if err == nil {
		err = p.job.Reopen(snapshot)
	}
	if errors.Is(err, engine.ErrOtherJob) && p.stay.Code != p.code().ID {
		return p.update(snapshot)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.plan.Notice(fmt.Sprintf("point %d starts again, since %s cannot be used: %v", p.stay.Number+1, path, err))
		p.forget(p.stay.Number)
	}
	p.resumed = err == nil
	return nil
}

// update gives a saved point the sweep's code, as `godwit run --update` would.
func (p *runningPoint) update(snapshot []byte) error {
	update := p.job.Source().AsUpdate()
	report, behind, err := p.job.BecomeUpdated(snapshot, update, p.path(p.stay.Number)+remote.JournalSuffix)
	if err != nil {
		return updateError{p.cannotUpdate(err)}
	}
	p.resumed, p.updateReport = true, report
	if behind {
		p.firstUpdate = &runner.FirstUpdate{Update: update, Report: func(string) {}}
	}
	return nil
}

func (p *runningPoint) cannotUpdate(err error) error {
	return hint.Errorf("%s cannot go on with the new code: %v", p.stay.describe(), hint.Of(err).Text).
		Suggest("its state is kept: make an edit that it can take, or remove %s to start it again", p.path(p.stay.Number))
}

// An unclonable is why a state cannot take other params.
type unclonable struct{ error }

func (r *programRunner) clone(parent int64, as Point) error {
	snapshot, err := os.ReadFile(r.path(parent))
	if err != nil {
		return err
	}
	job, err := r.newJob(as)
	if err != nil {
		return err
	}
	defer job.Close()
	updated, err := job.UpdateSnapshot(snapshot, job.Source().AsUpdate())
	if err != nil {
		return unclonable{err}
	}
	r.sayCloned.Do(func() {
		r.plan.Notice(fmt.Sprintf("point %d is the first clone, of point %d\n%s", as.Number+1, parent+1, updated.Report))
	})
	r.forget(as.Number)
	r.onDisk.Store(as.Number, true)
	return disk.WriteFile(r.path(as.Number), 0o666, updated.Snapshot)
}
