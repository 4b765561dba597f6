package rpc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/link"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file leads a connection through a third host, where the direct path is closed or congested.

const (
	// directStart is how long the direct path is tried alone.
	directStart = time.Second
	// Up to mostThirds hosts are asked, one more each thirdEvery until one has a way.
	mostThirds   = 8
	thirdEvery   = 250 * time.Millisecond
	largestBatch = 1 << 20
)

var errNoThird = errors.New("no other host has a way there")

// After the answer to either request, its channel carries a connection's packets both ways.
type (
	// A relay asks the third to lead to the host with that ID.
	relay struct {
		Returns[Done]
		To string
	}
	// A tunnel is from the third to that host.
	tunnel struct{ Returns[Done] }
)

// A carrier is a channel that has been given over to packets.
type carrier struct{ *Channel }

func (c carrier) Send(batch []byte) error {
	return c.stream.Send(link.Frame{Body: batch})
}

func (c carrier) Receive() ([]byte, error) {
	frame, err := c.stream.Receive(largestBatch)
	return frame.Body, err
}

// agree answers Done past the channel's queue, so that no batch can overtake it.
func agree(c *Channel) (carrier, error) {
	return carrier{c}, c.stream.Send(encode(address{}, Done{}))
}

// mayRelay leaves out this machine's own processes, to which no third is nearer, and
// the connections of discovery, since it is that which knows of thirds.
func (d *Dialer) mayRelay(to membership.Entry) bool {
	return d.release != nil && to.ID != "" && !to.Direct && to.Kind == membership.Host && (to.Foreign || to.Machine != d.Cluster.Directory.Machine())
}

// reach connects directly or, if that is not done soon, through a third host.
func (d *Dialer) reach(ctx context.Context, to membership.Entry) (*link.Conn, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	direct := func(ctx context.Context) (*link.Conn, error) {
		conn, _, err := dialAny(ctx, append([]string{to.Address}, to.Fallbacks...), func(ctx context.Context, address string) (*link.Conn, error) {
			return d.dial(ctx, address, to.Quiet)
		})
		if errors.Is(err, link.ErrStranger) || errors.Is(err, link.ErrIncompatible) {
			cancel(err) // It would say the same through a third.
		}
		return conn, err
	}
	if !d.mayRelay(to) {
		return direct(ctx)
	}
	deadline := time.Now().Add(AnswerTime)
	indirect := func(ctx context.Context) (*link.Conn, error) {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		conn, err := d.dialThroughThird(ctx, to)
		if err != nil {
			return nil, errNoThird
		}
		return conn, nil
	}
	type path = func(context.Context) (*link.Conn, error)
	conn, failures, ok := waiting.Hedge(ctx, [][]path{{direct}, {indirect}}, directStart, func(ctx context.Context, dial path) (*link.Conn, error) {
		return dial(ctx)
	}, (*link.Conn).Close)
	if !ok { // The direct path's failure says more.
		return nil, slices.DeleteFunc(failures, func(err error) bool { return errors.Is(err, errNoThird) })[0]
	}
	if !conn.Quiet() { // That has no traffic by which to judge its path.
		go d.steer(conn, to)
	}
	return conn, nil
}

func (d *Dialer) dialThroughThird(ctx context.Context, to membership.Entry) (*link.Conn, error) {
	endpoint, err := d.endpointFor(to.Address)
	if err != nil {
		return nil, err
	}
	via, err := d.findCarrier(ctx, to)
	if err != nil {
		return nil, err
	}
	return endpoint.DialVia(ctx, to.Address, via)
}

// thirds returns other hosts in a random order, but those in touch first. There are
// none for a host that the cluster has given up.
func (d *Dialer) thirds(to membership.Entry) []membership.Entry {
	hosts, _ := d.Cluster.List(membership.Host) // With no folder to read there are none.
	hosts = slices.DeleteFunc(hosts, func(e membership.Entry) bool {
		return e.Silent || e.Owner != "" || d.Port != nil && !e.Foreign && e.Address == d.Port.Address()
	})
	i := slices.IndexFunc(hosts, func(e membership.Entry) bool { return e.ID == to.ID })
	if i < 0 {
		return nil
	}
	hosts = slices.Delete(hosts, i, i+1)
	rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	var near, far []membership.Entry
	for _, e := range hosts {
		e.Direct = true
		if d.inTouch(e) {
			near = append(near, e)
		} else {
			far = append(far, e)
		}
	}
	// The few that are out of touch may be the only ones on the far side's network.
	near = near[:min(len(near), mostThirds-min(len(far), mostThirds/2))]
	return append(near, far[:min(len(far), mostThirds-len(near))]...)
}

// poolKey keeps the connections that carry others apart, so that those never go through a third themselves.
func poolKey(to membership.Entry) string {
	switch {
	case to.ID == "":
		return to.Address
	case to.Direct:
		return "direct " + to.ID
	case to.Quiet:
		return quietKey(to.ID)
	}
	return to.ID
}

func quietKey(id string) string { return "quiet " + id }

func (d *Dialer) inTouch(e membership.Entry) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.ContainsFunc([]*pooled{d.pool[e.ID], d.pool[poolKey(e)], d.pool[quietKey(e.ID)]}, func(p *pooled) bool {
		return p != nil && waiting.IsClosed(p.settled) && !p.broken() && !p.conn.Carried()
	})
}

// findCarrier returns a way through the first third that offers one.
func (d *Dialer) findCarrier(ctx context.Context, to membership.Entry) (link.Carrier, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	oneByOne := slices.Collect(slices.Chunk(d.thirds(to), 1))
	offer, _, ok := waiting.Hedge(ctx, oneByOne, thirdEvery, func(ctx context.Context, third membership.Entry) (*Channel, error) {
		c, _, err := AskStream(ctx, d, third, relay{To: to.ID}, AnswerTime)
		return c, err
	}, (*Channel).Close)
	if !ok {
		return nil, errNoThird
	}
	return carrier{offer}, nil
}

// steer moves a connection between the direct path and thirds, for as long as it lasts.
func (d *Dialer) steer(conn *link.Conn, to membership.Entry) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var monitor pathMonitor
	for {
		select {
		case <-conn.Done():
			return
		case <-ticker.C:
		}
		advice := monitor.consider(conn.Health())
		isDirect := advice.Direct && conn.Reroute(nil, advice.Limit)
		if isDirect || !advice.Third {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), AnswerTime/2)
		if via, err := d.findCarrier(ctx, to); err == nil {
			conn.Reroute(via, advice.Limit)
		}
		cancel()
	}
}

// relay is the third's part. It leads only to hosts of the cluster, over connections that it has checked.
func (m *Mesh) relay(call *Call, request relay, _ func(Done)) error {
	hosts, _ := m.cluster.ListHere(membership.Host) // It may be one of the others.
	for _, card := range m.Alive() {
		hosts = append(hosts, m.route(card))
	}
	i := slices.IndexFunc(hosts, func(e membership.Entry) bool { return e.ID == request.To })
	if i < 0 || hosts[i].Address == "" {
		return errors.New("it knows of no such host")
	}
	to := hosts[i]
	to.Direct = true
	onward, _, err := AskStream(m.Stopped, m.Dialer, to, tunnel{}, AnswerTime)
	if err != nil {
		return fmt.Errorf("it cannot reach %q either: %w", to.Name, err)
	}
	pass := func(from, to carrier) {
		defer to.Close()
		for {
			batch, err := from.Receive()
			if err != nil || to.Send(batch) != nil {
				return
			}
		}
	}
	back, _ := agree(call.Channel) // A failure shows in Receive.
	go pass(carrier{onward}, back)
	pass(back, carrier{onward})
	return nil
}

// land is the far host's part.
func (m *Mesh) land(call *Call, _ tunnel, _ func(Done)) error {
	via, err := agree(call.Channel)
	if err != nil {
		return err
	}
	return m.Dialer.Port.Land(via)
}
