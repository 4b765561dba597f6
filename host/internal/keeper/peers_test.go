//go:build !race

package keeper_test

import (
	"maps"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
)

// peerLinks are a place's links to other workers. They come up late, and break with letters on them.
type peerLinks struct {
	linked map[string]bool // By session.
	posted []posted
}

type posted struct {
	session string
	frame   traffic.Frame
}

func (p *place) peers(name string) worker.Peers {
	if name == engine.Home {
		return nil
	}
	p.linked = map[string]bool{}
	return p
}

func (p *place) Linked(to traffic.Address) bool {
	if _, sought := p.linked[to.Session]; !sought {
		p.linked[to.Session] = p.world.IntN(4) != 0
	}
	return p.linked[to.Session]
}

func (p *place) Post(to traffic.Address, m traffic.Message) {
	if direct, ok := m.Body.(traffic.Direct); ok && p.world.flaw.direct != nil {
		p.world.flaw.direct(&direct)
		m.Body = direct
	}
	if m.Epoch != 0 {
		p.world.counts["direct letters"]++
	}
	p.posted = append(p.posted, posted{to.Session, traffic.Pack(m)})
	if p.world.flaw.posted != nil {
		p.world.flaw.posted(p, to)
	}
}

func (p *place) PostBulk(to traffic.Address, m traffic.Message) {
	p.posted = append(p.posted, posted{to.Session, traffic.Pack(m)})
	p.world.counts["direct heaps"]++
}

func (p *place) Unsent(to traffic.Address) (bytes int) {
	for _, letter := range p.posted {
		if letter.session == to.Session {
			bytes += len(letter.frame.Data)
		}
	}
	return bytes
}

// carryLetter delivers one, even to a worker that has been given up or is cut off from its keeper.
func (p *place) carryLetter() {
	w := p.world
	letter := p.posted[0]
	for _, keeper := range append([]*world{w.top()}, w.top().deputies...) {
		for _, to := range keeper.places {
			if to.end.Session == letter.session && !to.dead && !w.chance(20) {
				take(&p.posted, 0)
				_ = traffic.Unpack(letter.frame.Data, to.worker.Receive) // Pack has made it.
				to.flush()
				return
			}
		}
	}
	p.posted = slices.DeleteFunc(p.posted, func(other posted) bool { return other.session == letter.session })
	p.linked[letter.session] = false
	p.worker.Unlinked(letter.session)
	w.counts["broken links"]++
}

func (p *place) tendLinks() {
	for _, session := range slices.Sorted(maps.Keys(p.linked)) {
		p.linked[session] = p.linked[session] || p.world.IntN(4) == 0
	}
}
