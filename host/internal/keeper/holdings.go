package keeper

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/vm"
	"github.com/godwit-vm/godwit/wire"
)

// This file holds to the job's limit what only the keeper has: results, and tasks
// that wait to start. A result is let go once no task could ever ask for it.

const (
	// About what a record and a letter take beside their contents.
	recordCost = 2 << 10
	letterCost = 48
	// firstCensus is how much in results is worth stopping the home's tasks for.
	firstCensus = 32 << 20
	// uncounted is how many times the limit results may take while it cannot be told which are needed.
	uncounted = 4
)

// Handles finds the tasks that a state or a message has handles of. That takes loading it.
type Handles interface {
	InState(*wire.Checkpoint) ([]string, error)
	InMessage([]byte) ([]string, error)
}

type holdings struct {
	handles Handles // Or nil.
	limit   uint64
	// nextCensus is the size of the endings at which to look for dead ones.
	nextCensus uint64
	// taken is how much has been spawned or sent to waiting tasks since they were last counted.
	taken uint64
}

func (h *holdings) due(results uint64) bool {
	return h.taken > h.limit/8 || results > max(h.nextCensus, min(firstCensus, h.limit/4))
}

// tendHoldings must be called when the keeper is in the middle of nothing.
func (k *Keeper) tendHoldings() {
	if h := &k.holdings; h.taken > h.limit/8 {
		h.taken = 0
		k.countWaiting()
	} else {
		k.beginCensus()
	}
}

func (k *Keeper) beginCensus() {
	if k.round == nil && k.nextRound == nil && !k.retired && !k.over {
		k.nextRound = &round{withStates: true, census: true}
		k.advanceRound()
	}
}

func (k *Keeper) countWaiting() {
	var need uint64
	for r := range k.ledger.All() {
		need += recordCost + uint64(len(r.ID()))
		if r.worker != nil || r.Saved() == nil {
			continue
		}
		need += r.Saved().Size()
		for _, letter := range r.Mail() {
			need += letterCost + uint64(len(letter.Value))
		}
	}
	if k.ledger.Len() > 1 && need > max(k.holdings.limit, 64*recordCost) {
		k.exhaust(fmt.Sprintf("the job's %d tasks need %s together", k.ledger.Len(), humanize.IBytes(need)))
	}
}

func (k *Keeper) exhaust(what string) {
	k.finish(engine.Outcome{Failure: &engine.Failure{
		Kind: vm.KindMemory, Message: fmt.Sprintf("out of memory: %s, and its limit is %s", what, humanize.IBytes(k.holdings.limit)),
	}})
}

// census drops the endings that no task can reach. It needs a checkpoint of every
// task, and keeps all if one is in a call that cannot be saved.
func (k *Keeper) census() {
	h := &k.holdings
	c, complete := k.takeCensus(nil)
	// A str such as "1" looks like a handle. That is worth a closer look once it keeps much.
	if complete && h.handles != nil && c.kept.Size() > min(firstCensus, h.limit/4)/2 {
		if exact, ok := k.takeCensus(h.handles); ok {
			c = exact
		}
	}
	limit := h.limit
	if !complete {
		limit = min(limit, math.MaxInt64/uncounted) * uncounted
	} else if c.kept.Size() < k.ledger.EndingsSize() {
		apply(k, traffic.Main, traffic.Pruned{Kept: c.kept.IDs()})
	}
	results := k.ledger.EndingsSize()
	h.nextCensus = min(2*results+c.scanned, max(h.limit, results+h.limit/8))
	if results > limit {
		k.exhaust("the results that tasks can still await take " + humanize.IBytes(results))
	}
}
