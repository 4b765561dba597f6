package worker

import (
	"context"
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// This file joins a visit to the job's workers on other hosts. A link goes one way, and is made when a letter first needs it.

// relinkAfter is how long letters go through the keeper once a link has failed.
const relinkAfter = 10 * time.Second

// peers implements Peers. The visit's lock guards it.
type peers struct {
	visit *Visit
	dial  func(context.Context, traffic.Address) (traffic.Conn, error)
	// links go by session. One is nil while it is being made, and for a while after it has failed.
	links map[string]traffic.Conn
}

func (p *peers) Linked(to traffic.Address) bool {
	conn, known := p.links[to.Session]
	if !known {
		p.links[to.Session] = nil
		go p.keep(to)
	}
	return conn != nil
}

func (p *peers) Post(to traffic.Address, m traffic.Message) {
	p.links[to.Session].Send(traffic.Pack(m))
}

// keep makes a link, and lasts until another may be tried.
func (p *peers) keep(to traffic.Address) {
	v := p.visit
	if conn, err := p.dial(v.life, to); err == nil {
		stop := context.AfterFunc(v.life, conn.Close)
		v.do(func() { p.links[to.Session] = conn })
		for err == nil { // Nothing comes this way but the link's end.
			_, err = conn.Receive()
		}
		stop()
		v.do(func() {
			p.links[to.Session] = nil
			v.worker.Unlinked(to.Session)
		})
		conn.Close()
	}
	select {
	case <-v.life.Done():
	case <-time.After(relinkAfter):
	}
	v.do(func() { delete(p.links, to.Session) })
}

// Listen takes letters from another worker of the job, until the link breaks or the visit has another session.
func (v *Visit) Listen(session string, conn traffic.Conn) {
	defer context.AfterFunc(v.life, conn.Close)()
	for listening := true; listening; {
		frame, err := conn.Receive()
		v.do(func() {
			listening = err == nil && v.terms.Session == session && traffic.Unpack(frame.Data, v.worker.Receive) == nil
		})
	}
}
