package worker

import (
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file is the worker's part in keeping data off the network: it asks for a task to
// be taken to its files, and spares a letter the way back if its reader is here too.

const (
	// leastPull is what even a small task must have read from its home to be worth a move.
	leastPull = 1 << 20
	// pullRounds is how many times it must have been seen at it, with steps and a tick in between.
	pullRounds = 3
	// leastKept is the size from which a letter is worth keeping.
	leastKept = 32
)

// goToShare deals with a task that has opened a share which is not here. It asks the
// keeper, who replies only if the task cannot go there. Nothing is logged, so repeated
// work may be anywhere.
func (w *Worker) goToShare(t *task) (waits bool) {
	if !t.engine.UsesFiles() {
		return false
	}
	share, used := t.engine.Files().Missing()
	if share == "" {
		return false
	}
	// For an embedder's job, which has no network, no host can come back.
	t.subject = share
	if !w.replied(t, traffic.Seek{Share: share, Used: used && !w.config.Direct}) {
		return true
	}
	t.engine.Files().Forgo(t.reply.problem)
	t.reply = reply{}
	return false
}

// pulls is what a stay has read from its home.
type pulls struct {
	bytes, told uint64
	rounds      int
	steps       uint64
	tick        time.Duration
}

// notePull counts a reply from the home. The size is the task's own since its last turn,
// so one that keeps all that it reads is as cheap to feed as to move.
func (w *Worker) notePull(t *task, bytes int) {
	p := &t.pulls
	if p.steps != t.progress.Steps && p.tick != w.clock.lastTick {
		p.rounds, p.steps, p.tick = p.rounds+1, t.progress.Steps, w.clock.lastTick
		if size := max(t.progress.HeapBytes, leastPull); p.rounds >= pullRounds && p.bytes > size*3/2 && p.bytes > 2*p.told {
			p.told = p.bytes
			w.report(t, traffic.Pulling{Bytes: p.bytes, Size: size})
		}
	}
	p.bytes += uint64(bytes)
}

// kept holds the letters between tasks here that the keeper has yet to put in order.
type kept struct {
	letters [][]byte
	before  uint64 // The number of the letter ahead of the first.
}

// keep returns the number by which the keeper may refer to a letter, or 0.
func (w *Worker) keep(t *task, to string, value []byte) uint64 {
	if w.config.Home || len(value) < leastKept || w.tasks[to] == nil || t.dropped {
		return 0
	}
	w.kept.letters = append(w.kept.letters, value)
	return w.kept.before + uint64(len(w.kept.letters))
}

// take lets go of earlier letters too: they have gone elsewhere, or nowhere.
func (k *kept) take(number uint64) (value []byte) {
	if n := number - k.before; number > k.before && n <= uint64(len(k.letters)) {
		value = k.letters[n-1]
		clear(k.letters[:n])
		k.letters, k.before = k.letters[n:], number
	}
	return value
}

func (k *kept) forget() { k.take(k.before + uint64(len(k.letters))) }
