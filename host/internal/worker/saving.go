package worker

import (
	"cmp"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// This file takes the checkpoints of a large task, a little at each turn, so that it seldom waits for long:
//
//  1. Passes over the heap copy what has changed, until little is left.
//  2. The task stands still while the rest is copied. That is the instant of the checkpoint.
//  3. The blocks that are new go to the keeper, a few at a time, so that no other message waits for long.
//  4. The checkpoint follows them.
//
// The keeper has the whole log meanwhile, so the task can go on from the checkpoint before as well as from this.

const (
	// The passes end once one finds this little, or hardly less than the one before.
	fewChangesToSave = 8 << 20
	mostSavePasses   = 4
	// stockWindow is how many bytes of blocks may be on their way at once. It is what another message may
	// have to wait for, 0.8 s at 5 Mbit/s, and what is sent in each round trip.
	stockWindow = 512 << 10
)

// saves is the worker's part in them.
type saves struct {
	stocking int            // The bytes of blocks that are on their way.
	waiting  map[*task]bool // For that to fall.
	copying  time.Duration  // How long tasks have spent on passes.
}

// A saver is a task's part.
type saver struct {
	*engine.Imager           // Nil while the task is small.
	reported       wire.Heap // Of the last checkpoint.
	*saving                  // Nil unless one is under way.
}

// A saving is one checkpoint, or at home only the passes before one.
type saving struct {
	passes         int
	pass, lastPass uint64 // The bytes of this pass, and of the one before.
	enough         bool
	worked         bool // In this turn.

	saved   *wire.Checkpoint // Nil until its instant.
	pays    bool             // The keeper had asked for it by then.
	stocked int              // The blocks that have been seen to.
}

// isLarge reports whether the task's checkpoints are images. At home they are only
// for a disk: any other use of a state would need the whole of it in memory anyway.
func (w *Worker) isLarge(t *task) bool {
	return t.progress.HeapBytes >= cmp.Or(w.config.LiveFrom, liveFrom) && (!w.config.Home || w.config.Scratch != nil) && t.engine.HasImage()
}

// noteBlocks is for a new stay. If it comes with blocks, or with word of them in an Expect, the line keeps that until unstock.
func (t *task) noteBlocks(start *traffic.Start) {
	if start == nil || len(start.Saved.Heap) > 0 {
		t.saverOf()
	}
}

func (t *task) saverOf() *saver {
	if t.saver == nil {
		t.saver = new(saver)
	}
	return t.saver
}

func (w *Worker) imagerOf(t *task) *engine.Imager {
	s := t.saverOf()
	if s.Imager == nil {
		s.Imager = t.engine.NewImager(w.config.Scratch)
	}
	return s.Imager
}

func (t *task) isSaving() bool { return t.saver != nil && t.saver.saving != nil }

// putOffSaving leaves the line to a move. If that fails, the next sweep asks for a checkpoint again.
func (w *Worker) putOffSaving(t *task) {
	if t.isSaving() {
		delete(w.owingCut, t)
		t.saver.saving, t.checkpointDue = nil, t.stateless
	}
}

// savesSlowly reports whether a checkpoint may take many turns. That needs an earlier one and
// the log since, which a keeper does not hold at home. A task that stands still gains nothing.
func (w *Worker) savesSlowly(t *task) bool {
	return !w.config.Home && !t.stateless && !w.held && !t.offered && w.isLarge(t)
}

// PrepareSave has the large tasks at home make their passes, so that a save which follows stops them only briefly.
func (w *Worker) PrepareSave() {
	w.saves.copying = 0
	for _, t := range w.tasks {
		if w.config.Home && t.engine != nil && !t.isSaving() && t.progress.HeapBytes >= cmp.Or(w.config.LiveFrom, liveFrom) {
			t.saverOf().saving = new(saving)
			w.prod(t)
		}
	}
}

// Prepared reports whether those passes are over, and how long they have taken. It waits for no task that is in a call.
func (w *Worker) Prepared() (done bool, took time.Duration) {
	for _, t := range w.tasks {
		if w.config.Home && t.isSaving() && !t.blocked() {
			return false, w.saves.copying
		}
	}
	return true, w.saves.copying
}

// saveSome takes a checkpoint that is under way one step further, and reports whether it did.
func (w *Worker) saveSome(t *task) bool {
	if !t.isSaving() {
		return false
	}
	s := t.saver.saving
	switch {
	case w.held || t.offered || t.stateless || !w.isLarge(t) || w.config.Home && s.enough:
		t.saver.saving = nil // Any that is due is then taken at once.
		return true
	case s.worked:
		return false
	case !s.enough:
		w.copyAhead(t, s)
	case s.saved == nil:
		s.pays = t.paysState()
		w.takeSlowly(t, s)
	case s.stocked < len(s.saved.Heap):
		w.stock(t, s)
	default:
		w.noteSaved(t, s.saved)
		w.reportCheckpoint(t, s.saved, s.pays)
	}
	s.worked = true
	return true
}

// keepSaving gives a task another turn, in place of its wait, if there is more to do for its checkpoint.
func (w *Worker) keepSaving(t *task, why wait) wait {
	if t.dropped || !t.isSaving() {
		return why
	}
	s := t.saver.saving
	s.worked = false
	if w.mayBeFull() {
		return why
	}
	if s.saved == nil || s.stocked == len(s.saved.Heap) || w.saves.stocking < stockWindow {
		return none
	}
	if w.saves.waiting == nil {
		w.saves.waiting = map[*task]bool{}
	}
	w.saves.waiting[t] = true
	return why
}

// Stocking tells the worker how many bytes of blocks are on their way.
func (w *Worker) Stocking(bytes int) {
	w.saves.stocking = bytes
	if bytes >= stockWindow {
		return
	}
	for t := range w.saves.waiting {
		w.wake(t)
	}
	clear(w.saves.waiting)
}

func (w *Worker) copyAhead(t *task, s *saving) {
	var changed uint64
	var passed bool
	imager, began := w.imagerOf(t), w.Elapsed()
	w.config.Flush()
	w.unlocked(func() { changed, passed = imager.Advance(s.passes == 0) })
	w.saves.copying += w.Elapsed() - began
	s.pass += changed
	if passed {
		s.passes++
		s.enough = s.pass <= fewChangesToSave || s.passes == mostSavePasses || s.passes > 1 && s.pass > s.lastPass/4*3
		s.pass, s.lastPass = 0, s.pass
	}
}

func (w *Worker) takeSlowly(t *task, s *saving) {
	state, heap, err := w.take(t, false)
	if err != nil || t.dropped { // It has ended, as the turn will find.
		t.saver.saving = nil
		return
	}
	w.sendLog(t)
	t.engine.Log().TurnOn()
	s.saved = t.mark()
	s.saved.State, s.saved.Heap = state, heap
	t.unsaved = 0
}

// take returns the task's state as it is now. With packed, it is ready to be sent.
func (w *Worker) take(t *task, packed bool) (state []byte, heap wire.Heap, err error) {
	w.config.Flush() // Output must not wait for a large state.
	if !w.isLarge(t) {
		if t.saver != nil {
			t.saver.Imager = nil
		}
		w.unlocked(func() { state, err = t.engine.Pack() })
		return state, nil, err
	}
	imager := w.imagerOf(t)
	w.unlocked(func() {
		state, heap, err = imager.Take()
		if err == nil && packed && heap.Pack() != nil {
			heap = nil
			state, err = t.engine.Pack()
		}
	})
	if heap == nil { // Its blocks may be lost, so it begins afresh.
		t.saver.Imager = nil
	}
	return state, heap, err
}

// stock sends the next few blocks that the last checkpoint did not have.
func (w *Worker) stock(t *task, s *saving) {
	const mostBlocks = 64
	var batch wire.Heap
	var err error
	old, room := t.saver.reported, min(stockWindow/2, stockWindow-w.saves.stocking)
	w.unlocked(func() {
		for ; s.stocked < len(s.saved.Heap) && room > 0 && len(batch) < mostBlocks && err == nil; s.stocked++ {
			b := s.saved.Heap[s.stocked]
			if s.stocked >= len(old) || b != old[s.stocked] {
				_, err = b.Pack()
				batch = append(batch, b)
				room -= b.Size()
			}
		}
	})
	if err != nil { // It begins again from the heap itself.
		t.saver.saving, t.saver.Imager = nil, nil
		return
	}
	for _, b := range batch {
		w.report(t, traffic.Stock{Block: b})
	}
}

// copyChild answers a Spawn. The child's State is nil if the call failed.
func (w *Worker) copyChild(t *task, id string, child *wire.Checkpoint, room []byte) {
	away := !w.config.Home
	w.sized(t.progress.HeapBytes, func() {
		t.engine.GrantSpawn(id, child, room)
		if away { // The line would do it with the lock held.
			_ = child.Heap.Pack() // Its blocks are in memory.
		}
	})
	if len(child.Heap) > 0 {
		t.saverOf() // The line keeps them until unstock.
	}
}

// unstock lets the line forget the blocks of a stay that is over.
func (w *Worker) unstock(t *task) {
	delete(w.saves.waiting, t)
	if t.saver != nil && !w.config.Home && !w.closed {
		w.push(t.id, t.epoch, traffic.Unstock{})
	}
}
