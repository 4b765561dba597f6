package runner

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"syscall"
	"time"

	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/wire"
)

// This file decides when a running job is saved, and saves it.

const (
	// The time between two saves is a fifth of the run so far, within these bounds. With the time that
	// a save takes, a kill then loses at most a quarter of the run, 2 s at its start, and five minutes.
	leastSaveInterval = time.Second
	mostSaveInterval  = 4 * time.Minute
	runPerInterval    = 5
	// It is at least so many times what a save costs, which keeps that under 2%.
	intervalPerCost = 50

	// A journal brings a save forward once it has gained leastJournal, and twice the size of the last.
	leastJournal = 32 << 20
	// mostJournal is how far it may grow for a job that is never saved.
	mostJournal = 256 << 20
)

type saving struct {
	savers []func(error) // The first are waiting for the save that is under way.
	size   int64         // Of the last snapshot.
	steps  uint64        // The job's, when the last periodic save was begun.
	stood  time.Duration // How long the last save kept tasks waiting.
	// behind says that some output could not be written, so that no later state may be. It belongs to the printer.
	behind bool
	// lostOutput is the error of a job that ends while it is being saved for that reason.
	lostOutput error
	// superseding says that an updated state is being written, which no state of this run may replace.
	superseding bool
	// repeating has the tasks that had lost work to repeat when the job was saved at its failure.
	repeating map[string]uint64
}

// saveCost is how long a save took, and for how much of that the job's tasks stood still.
type saveCost struct{ took, stood time.Duration }

// checkpoints reports whether the job goes on from a disk after its home is killed.
func (r *run) checkpoints() bool {
	return r.config.Store != nil || r.Files().Life() != "" || r.isDeputy() && r.config.inherited().Checkpoints
}

func readerHasGone(err error) bool {
	const noData = syscall.Errno(232) // What Windows says of a pipe that is being closed.
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, io.ErrClosedPipe) ||
		runtime.GOOS == "windows" && errors.Is(err, noData)
}

func diskIsFull(err error) bool {
	const diskFull = syscall.Errno(112) // As Windows has it.
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || runtime.GOOS == "windows" && errors.Is(err, diskFull)
}

// loseOutput stops a job whose output could not be written. It is saved if it can be, since a
// terminal that is closed ends the reader of a pipe too, and that may be noticed before the signal.
func (r *run) loseOutput(err error, savable bool) {
	r.saving.lostOutput = &OutputError{err}
	if savable && r.config.Store != nil && r.outcome == nil {
		r.pause()
	} else {
		r.end(r.saving.lostOutput)
	}
}

var errBehind = errors.New("the job was not saved, since some of its output could not be written")

// writeTo puts a ledger in a store.
func (r *run) writeTo(to store, ledger *wire.Ledger, then func(error)) {
	facts := r.facts()
	r.put(to, func() (snapshot, error) { return r.snapshot(facts, ledger) }, then)
}

// put calls take off the lock.
func (r *run) put(to store, take func() (snapshot, error), then func(error)) {
	r.afterOutput(func() func() {
		if r.saving.behind {
			return func() { r.do(func() { then(errBehind) }) }
		}
		write := to()
		return func() {
			s, err := take()
			if err != nil {
				r.do(func() { then(err) })
				return
			}
			if r.config.Store != nil {
				err = r.Files().Save(s.file.Root, s.tasks, func() error { return write(s.file) })
			} else { // Any journal is that of the snapshot from which the job was resumed.
				err = r.Files().SaveAside(func() error { return write(s.file) })
			}
			if diskIsFull(err) {
				r.config.Scratch.Vacate()
			}
			size := s.file.Size()
			r.do(func() {
				r.saving.size = size
				then(err)
			})
		}
	})
}

// save calls then once the job is on disk. Those who ask together share a write.
func (r *run) save(then func(error)) {
	r.saving.savers = append(r.saving.savers, then)
	if len(r.saving.savers) == 1 {
		r.saveNext()
	}
}

func (r *run) saveNext() {
	s, began := &r.saving, time.Now()
	asked := len(s.savers)
	finish := func(err error) {
		served := s.savers[:asked]
		s.savers = s.savers[asked:]
		if len(s.savers) > 0 {
			r.saveNext()
		}
		for _, then := range served {
			then(err)
		}
	}
	r.keeper.Save(func(ledger *wire.Ledger) {
		s.stood = time.Since(began)
		switch {
		case ledger == nil:
		case r.keeper.Failing() || s.superseding || r.Superseded():
			finish(nil)
		default:
			r.writeTo(r.config.Store, ledger, finish)
		}
	})
}

// saveInterval returns the time until the next save of a job that has run for some time.
func saveInterval(config Config, run time.Duration, last saveCost) time.Duration {
	switch {
	case config.Every > 0:
		return config.Every
	case config.SaveOften:
		return max(leastSaveInterval, intervalPerCost*last.took)
	}
	// The job runs on while the disk is waited for, so only a disk that would never rest counts.
	wanted := min(max(run/runPerInterval, leastSaveInterval), mostSaveInterval)
	return max(wanted-last.took, intervalPerCost*last.stood, 2*last.took)
}

func (r *run) saveLater(last saveCost) {
	if r.config.Store == nil {
		return
	}
	r.after(saveInterval(r.config, r.now(), last), func() {
		if r.config.Every == 0 && r.keeper.Steps() == r.saving.steps {
			r.saveLater(last)
			return
		}
		began := time.Now()
		r.saving.steps = r.keeper.Steps()
		r.worker.PrepareSave()
		r.whenPrepared(func(copying time.Duration) {
			r.save(func(err error) {
				if err != nil {
					r.saving.steps = 0
					r.notice(fmt.Sprintf("%v; the job runs on, and will try again", err))
				}
				r.saveLater(saveCost{time.Since(began), r.saving.stood + copying})
			})
		})
	})
}

// whenPrepared calls then once the large tasks at home have copied their heaps ahead, with the time that they gave to it.
func (r *run) whenPrepared(then func(copying time.Duration)) {
	const lookEvery = 5 * time.Millisecond
	done, took := r.worker.Prepared()
	if done {
		then(took)
	} else {
		r.after(lookEvery, func() { r.whenPrepared(then) })
	}
}

// tendJournal keeps the journal in proportion to the job.
func (r *run) tendJournal() {
	switch grown := r.Files().Unsaved(); {
	case r.stopping || r.ending:
	case r.config.Store != nil && len(r.saving.savers) == 0 && int64(grown) > max(leastJournal, 2*r.saving.size):
		r.save(func(error) {}) // The periodic save reports a disk that fails.
	case r.config.Store == nil && grown > mostJournal:
		r.Files().Shed()
		r.notice(hint.Join("the job has come too far from its snapshot to repeat all its work after a kill",
			"with --checkpoint FILE it is saved as it goes"))
	}
}
