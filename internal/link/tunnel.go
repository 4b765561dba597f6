package link

import (
	"context"
	"encoding/binary"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
)

const (
	// queuedPackets is how many may wait for a carrier. More are dropped, as a router would.
	queuedPackets = 512
	batchSize     = 32 << 10
	largestPacket = 1500
)

// A Carrier takes batches of packets to another process and back, by way of a
// third. The packets are those of a whole connection, so the third can neither
// read nor forge them, and the two ends check each other's keys as ever.
type Carrier interface {
	Send(batch []byte) error
	Receive() (batch []byte, err error)
	// Close makes both fail, at both ends.
	Close()
}

// carry joins a carrier to a queue and to deliver, until it fails or stop is closed.
func carry(via Carrier, queue <-chan []byte, deliver func(packet []byte), stop <-chan struct{}) {
	broken := make(chan struct{})
	defer via.Close()
	go func() {
		defer close(broken)
		for batch, err := via.Receive(); err == nil; batch, err = via.Receive() {
			for len(batch) > 2 {
				end := min(2+int(binary.LittleEndian.Uint16(batch)), len(batch))
				deliver(batch[2:end])
				batch = batch[end:]
			}
		}
	}()
	for {
		var batch []byte
		select {
		case batch = <-queue:
		case <-broken:
			return
		case <-stop:
			if len(queue) == 0 { // The last may say goodbye.
				return
			}
		}
		for more := true; more && len(batch) < batchSize; {
			select {
			case packet := <-queue:
				batch = append(batch, packet...)
			default:
				more = false
			}
		}
		if via.Send(batch) != nil {
			return
		}
	}
}

func enqueue(queue chan<- []byte, packet []byte) {
	select {
	case queue <- append(binary.LittleEndian.AppendUint16(make([]byte, 0, 2+len(packet)), uint16(len(packet))), packet...):
	default:
	}
}

// Land is the far end of a carrier. It hands the packets to this endpoint's own
// port, and returns once the carrier has failed.
func (e *Endpoint) Land(via Carrier) error {
	port := *e.socket.LocalAddr().(*net.UDPAddr)
	if port.IP.IsUnspecified() {
		port.IP = net.IPv4(127, 0, 0, 1)
	}
	socket, err := net.DialUDP("udp", nil, &port)
	if err != nil {
		via.Close()
		return err
	}
	_ = socket.SetReadBuffer(queuedPackets * largestPacket) // A smaller one only loses more.
	queue, closed := make(chan []byte, queuedPackets), make(chan struct{})
	go func() {
		defer close(closed)
		packet := make([]byte, largestPacket)
		for n, err := socket.Read(packet); err == nil; n, err = socket.Read(packet) {
			enqueue(queue, packet[:n])
		}
	}()
	carry(via, queue, func(packet []byte) { _, _ = socket.Write(packet) }, closed) // QUIC sends again what is lost.
	return socket.Close()
}

// A tunnel is the near end: a net.PacketConn whose carrier can be changed. It
// outlives each of them, since closing it would end the connection.
type tunnel struct {
	transport *quic.Transport
	remote    net.Addr
	in, out   chan []byte
	expired   chan struct{}
	expire    func()

	mu     sync.Mutex
	stop   chan struct{}
	broken chan struct{}
}

func newTunnel(remote net.Addr) *tunnel {
	t := &tunnel{remote: remote, in: make(chan []byte, queuedPackets), out: make(chan []byte, queuedPackets), expired: make(chan struct{})}
	t.transport, t.expire = &quic.Transport{Conn: t}, sync.OnceFunc(func() { close(t.expired) })
	return t
}

// use changes the carrier, to none if via is nil.
func (t *tunnel) use(via Carrier) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stop != nil {
		close(t.stop)
	}
	if t.stop = nil; via == nil {
		return
	}
	stop, broken := make(chan struct{}), make(chan struct{})
	t.stop, t.broken = stop, broken
	go func() {
		defer close(broken)
		carry(via, t.out, func(packet []byte) {
			select {
			case t.in <- packet:
			default:
			}
		}, stop)
	}()
}

func (t *tunnel) isBroken() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case <-t.broken:
		return true
	default:
		return false
	}
}

func (t *tunnel) ReadFrom(p []byte) (int, net.Addr, error) {
	select {
	case packet := <-t.in:
		return copy(p, packet), t.remote, nil
	case <-t.expired:
		return 0, nil, os.ErrDeadlineExceeded
	}
}

func (t *tunnel) WriteTo(p []byte, _ net.Addr) (int, error) {
	enqueue(t.out, p)
	return len(p), nil
}

func (t *tunnel) Close() error {
	t.use(nil)
	return t.transport.Close()
}

// SetReadDeadline is called only to end the reading for good.
func (t *tunnel) SetReadDeadline(when time.Time) error {
	if !when.IsZero() {
		t.expire()
	}
	return nil
}

func (t *tunnel) LocalAddr() net.Addr            { return &net.UDPAddr{} }
func (*tunnel) SetDeadline(time.Time) error      { return nil }
func (*tunnel) SetWriteDeadline(time.Time) error { return nil }

// DialVia is Dial by way of a carrier, which it takes over.
func (e *Endpoint) DialVia(ctx context.Context, address string, via Carrier) (*Conn, error) {
	remote, err := net.ResolveUDPAddr("udp", address)
	if err != nil { // Its name may be known only where the carrier leads.
		remote = &net.UDPAddr{IP: net.IPv4zero}
	}
	t := newTunnel(remote)
	t.use(via)
	conn, err := t.transport.Dial(ctx, remote, e.calling(), quicConfig())
	if err != nil {
		_ = t.Close() // Nothing is left to deliver.
		return nil, explain(err)
	}
	go closeWhenSilent(conn)
	c := e.watch(conn)
	c.adopt(t)
	c.way.carried.Store(true)
	return c, nil
}

// A way is how a connection that was dialled travels.
type way struct {
	direct  *quic.Transport
	tunnel  *tunnel
	path    *quic.Path // Nil for the one that it began on.
	carried atomic.Bool
}

func (c *Conn) adopt(t *tunnel) {
	c.way.tunnel = t
	context.AfterFunc(c.quic.Context(), func() { _ = t.Close() }) // Nothing is left to deliver.
}

// Health is what a connection has seen of its path.
type Health struct {
	Delay, LeastDelay    time.Duration // Round trips.
	Sent, Lost, Received uint64        // Packets.
	// Carried says that it goes through a third, and Broken that the third has stopped.
	Carried, Broken bool
}

// Carried reports whether the connection goes through a third.
func (c *Conn) Carried() bool { return c.way.carried.Load() }

// Health and Reroute are for a connection that was dialled, and for one goroutine.
func (c *Conn) Health() Health {
	s := c.quic.ConnectionStats()
	return Health{s.SmoothedRTT, s.MinRTT, s.PacketsSent, s.PacketsLost, s.PacketsReceived, c.Carried(), c.Carried() && c.way.tunnel.isBroken()}
}

// Reroute moves the connection onto a carrier, or back to the direct path if via is nil,
// provided that a probe comes back that way within limit. Its streams notice nothing.
// It takes the carrier over, and one carrier replaces another without a probe.
// QUIC allows it only once the other side has said something.
func (c *Conn) Reroute(via Carrier, limit time.Duration) bool {
	w := &c.way
	transport := w.direct
	if via != nil {
		if w.tunnel == nil {
			c.adopt(newTunnel(c.quic.RemoteAddr()))
		}
		if w.tunnel.use(via); c.Carried() {
			return true
		}
		transport = w.tunnel.transport
	}
	ctx, cancel := context.WithTimeout(c.quic.Context(), limit)
	defer cancel()
	path, err := c.quic.AddPath(transport)
	if err == nil && path.Probe(ctx) == nil && path.Switch() == nil {
		path, w.path = w.path, path
		w.carried.Store(via != nil)
	}
	if path != nil {
		_ = path.Close() // It is not the one in use.
	}
	if !c.Carried() && w.tunnel != nil {
		w.tunnel.use(nil)
	}
	return c.Carried() == (via != nil)
}
