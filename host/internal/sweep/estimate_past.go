package sweep

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/internal/disk"
)

// This file reads what earlier runs have measured. It only reads, so the journal may be in use, torn or of version 1.

// mostRecalled is how many rows a sweep that reserves goes by, until it has timed points of its own.
const mostRecalled = 1000

type timing struct {
	seconds float64
	count   int64
}

// timings are those of the rows that have succeeded.
type timings struct {
	all    timing
	byHost map[string]timing
}

func (t *timings) add(row Row) {
	if row.standing() != succeeded {
		return
	}
	if t.byHost == nil {
		t.byHost = map[string]timing{}
	}
	here := t.byHost[row.Host]
	t.byHost[row.Host] = timing{here.seconds + row.Seconds, here.count + 1}
	t.all = timing{t.all.seconds + row.Seconds, t.all.count + 1}
}

// on returns the seconds of a point on a host. One that has run none is taken to be like the others.
func (t *timings) on(host string) float64 {
	here, ok := t.byHost[host]
	if !ok {
		here = t.all
	}
	return here.seconds / float64(max(1, here.count))
}

func (t *timings) recall(scheduler *schedule.Scheduler, offers []schedule.Offer) {
	if t.all.count == 0 {
		return
	}
	for _, offer := range offers {
		scheduler.Recall(offer, t.on(offer.Name))
	}
}

// A past is what a journal says about a plan.
type past struct {
	left  int64
	spent float64
	times timings
}

func readPast(plan *Plan) (past, error) {
	p := past{left: plan.Size()}
	log, err := disk.OpenLog(JournalOf(plan.Out), os.O_RDONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	} else if err != nil {
		return p, cause(err)
	}
	defer func() { _ = log.Close() }() // Nothing was written.
	lines := log.Lines()
	first, err := lines.At(0)
	version := journalFormat.VersionOf(first)
	switch {
	case err != nil:
		return p, cause(err)
	case version > JournalVersion:
		return p, ErrTooNew
	case version != 1 && !bytes.HasPrefix(journalFormat.Line(), first):
		return p, ErrNotJournal
	}
	var sweep Definition
	var costs float64
	done := map[key]bool{}
	err = eachRecord(lines, int64(len(first)), func(r record) {
		switch {
		case r.Sweep != nil:
			sweep = *r.Sweep
		case r.Spent != nil:
			p.spent = *r.Spent
		case r.Row != nil && r.Row.standing() == succeeded && len(r.Row.Names) == len(r.Row.Values):
			p.times.add(*r.Row)
			costs += r.Row.Cost
			done[plan.keyOf(r.Row.Point)] = true
		}
	})
	p.spent = max(p.spent, costs)
	switch {
	case version == 1 && sweep.What == plan.What, version > 1 && plan.Chooses() && !plan.setsAside(sweep.Code):
		p.left = max(0, p.left-p.times.all.count) // Their values cannot be matched with the plan's.
	case version == 1:
	case plan.setsAside(sweep.Code):
		p.spent = 0
	default:
		p.left -= plan.countAmong(done)
	}
	return p, cause(err)
}

func eachRecord(lines *disk.LineReader, at int64, visit func(record)) error {
	for {
		line, err := lines.At(at)
		if err != nil || len(line) == 0 {
			return err
		}
		if r, sound := disk.ParseRecord[record](line); sound {
			visit(r)
		}
		at += int64(len(line))
	}
}

func (p *Plan) countAmong(done map[key]bool) (count int64) {
	for walk := newWalk(p); count < int64(len(done)) && walk.more(); {
		if done[p.keyOf(walk.step())] {
			count++
		}
	}
	return count
}

// setsAside reports whether the rows of some code cannot count as done. The files that a
// command is sent are not compared, since their digests are those of copies.
func (p *Plan) setsAside(code Code) bool {
	switch {
	case p.Update:
		return false
	case p.Program != nil:
		return code.Parts[programPart] != (*engine.Program)(p.Program).File().Source.String()
	}
	return code.Parts[commandPart] != shortDigest(fmt.Sprintf("%q %q", p.Command, p.Collect))
}
