package worker

import (
	"context"
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file joins a visit to the job's workers on other hosts. A link goes one way, and is made when it is first needed.

// relinkAfter is how long letters go through the keeper once a link has failed.
const relinkAfter = 10 * time.Second

// peers implements Peers. The visit's lock guards it.
type peers struct {
	visit *Visit
	dial  func(context.Context, traffic.Address) (traffic.Conn, error)
	links map[linkKey]*link
}

// A heap has a link of its own, so that no letter waits behind it.
type linkKey struct {
	session string
	bulk    bool
}

type link struct {
	conn    traffic.Conn    // Nil while it is being made, and once it has failed.
	waiting []traffic.Frame // Until it is made.
}

func (p *peers) linkTo(to traffic.Address, bulk bool) *link {
	key := linkKey{to.Session, bulk}
	if p.links[key] == nil {
		p.links[key] = new(link)
		go p.keep(to, key, p.links[key])
	}
	return p.links[key]
}

func (p *peers) Linked(to traffic.Address) bool { return p.linkTo(to, false).conn != nil }

func (p *peers) Post(to traffic.Address, m traffic.Message) { p.linkTo(to, false).send(m) }

func (p *peers) PostBulk(to traffic.Address, m traffic.Message) { p.linkTo(to, true).send(m) }

func (p *peers) Unsent(to traffic.Address) int {
	if l := p.links[linkKey{session: to.Session}]; l != nil && l.conn != nil {
		return l.conn.Unsent()
	}
	return 0
}

func (l *link) send(m traffic.Message) {
	if l.conn == nil {
		l.waiting = append(l.waiting, traffic.Pack(m))
	} else {
		l.conn.Send(traffic.Pack(m))
	}
}

// keep makes a link, and lasts until another may be tried.
func (p *peers) keep(to traffic.Address, key linkKey, l *link) {
	v := p.visit
	if conn, err := p.dial(v.life, to); err == nil {
		p.use(l, conn)
	}
	v.do(func() {
		l.conn, l.waiting = nil, nil
		if key.bulk {
			delete(p.links, key)
		}
		v.worker.Unlinked(to.Session)
	})
	if key.bulk {
		return
	}
	select {
	case <-v.life.Done():
	case <-time.After(relinkAfter):
	}
	v.do(func() { delete(p.links, key) })
}

// use returns once the connection has broken.
func (p *peers) use(l *link, conn traffic.Conn) {
	defer conn.Close()
	defer context.AfterFunc(p.visit.life, conn.Close)()
	p.visit.do(func() {
		for _, frame := range l.waiting {
			conn.Send(frame)
		}
		l.conn, l.waiting = conn, nil
	})
	for {
		if _, err := conn.Receive(); err != nil { // Nothing else comes this way.
			return
		}
	}
}

// Listen takes messages from another worker of the job, until the link breaks or the visit has another session.
func (v *Visit) Listen(session string, conn traffic.Conn) {
	defer context.AfterFunc(v.life, conn.Close)()
	for listening := true; listening; {
		frame, err := conn.Receive()
		v.do(func() {
			listening = err == nil && v.terms.Session == session && traffic.Unpack(frame.Data, v.worker.Receive) == nil
		})
	}
}
