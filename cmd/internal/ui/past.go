package ui

import (
	"cmp"
	"slices"
	"sync"

	"github.com/godwit-vm/godwit/host/cluster"
)

// mostEarlier bounds the stays, and the ended tasks, that are kept of a job's earlier homes.
const mostEarlier = 4096

// A past joins the histories of one job. A home knows only what has happened since it
// had the job, so the history begins again when a detached job changes hosts, or any job is updated.
type past struct {
	mu              sync.Mutex
	earlier, latest cluster.History
}

func (p *past) add(history cluster.History) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !history.Since.Equal(p.latest.Since) && len(p.latest.Stays) > 0 {
		old := p.joined()
		for i := range old.Stays {
			stay := &old.Stays[i]
			if stay.Until.IsZero() {
				stay.Until = history.Since
			}
			if stay.Until.Before(stay.From) { // The two homes' clocks differ.
				stay.Until = stay.From
			}
		}
		dropped := max(len(old.Stays)-mostEarlier, 0)
		old.Stays = old.Stays[dropped:]
		old.Forgotten += uint64(dropped)
		old.Ended = old.Ended[:min(len(old.Ended), mostEarlier)]
		p.earlier = old
	}
	p.latest = history
}

func (p *past) whole() cluster.History {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.joined()
}

// joined puts the latest word on an ended task first.
func (p *past) joined() cluster.History {
	return cluster.History{
		Stays:     slices.Concat(p.earlier.Stays, p.latest.Stays),
		Ended:     slices.Concat(p.latest.Ended, p.earlier.Ended),
		Forgotten: p.earlier.Forgotten + p.latest.Forgotten,
		Since:     cmp.Or(p.earlier.Since, p.latest.Since),
	}
}
