// Package link carries frames between Godwit processes over QUIC. TLS checks
// the key of each side, and a stranger gets a connection only as a newcomer, while
// newcomers are expected.
package link

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
)

// mostConnections is how many an endpoint takes at once.
const mostConnections = 10_000

// The ways in which a connection fails.
var (
	ErrStranger     = errors.New("the two sides do not trust each other's keys")
	ErrIncompatible = errors.New("the other side runs a release of Godwit that speaks another protocol")
	ErrSilent       = errors.New("it does not answer")
	ErrClosed       = errors.New("the connection was closed")
	errCrowded      = errors.New("it has all the connections that it takes, which is 10,000; try again when some runs have ended")
)

// The side that dialled gives up on a silent peer soon, since someone is waiting
// for it. The side that was dialled is patient, so that a caller that is
// suspended amid a request finds the connection as it left it.
const (
	keepAlive      = time.Second
	recheckEvery   = 500 * time.Millisecond
	dialerPatience = 8 // Keep-alive periods.
	idlePatience   = 15 * time.Second
	hostPatience   = 10 * time.Minute
	// The reasons given for closing.
	codeSilent     = 1
	codeDistrusted = 2
	codeCrowded    = 3
)

func quicConfig() *quic.Config {
	return &quic.Config{
		HandshakeIdleTimeout: 4 * time.Second,
		MaxIdleTimeout:       hostPatience,
		KeepAlivePeriod:      keepAlive,
		// The default does not fit through a VPN whose MTU is 1280.
		InitialPacketSize:     1200,
		MaxIncomingStreams:    1024,
		MaxIncomingUniStreams: -1,
		// A stream moves at most one window in a round trip, and the default is 6 MiB. With these,
		// the bound is quic-go's own 10,000 packets in flight. A window grows only while it is read.
		MaxStreamReceiveWindow:     32 << 20,
		MaxConnectionReceiveWindow: 80 << 20,
		// Allow0RTT stays off: an early message could be replayed.
	}
}

// quic-go logs a warning when the system caps UDP buffers, which most do, and
// offers only this variable to silence it. The other is needed since it panics
// when a connection that marks its packets for ECN moves into a tunnel.
var configureQUIC = sync.OnceValue(func() error {
	return errors.Join(os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true"), os.Setenv("QUIC_GO_DISABLE_ECN", "true"))
})

// An Endpoint is one UDP port, from which connections are both made and taken.
type Endpoint struct {
	socket    *net.UDPConn
	transport *quic.Transport
	listener  *quic.Listener
	tls       *tls.Config
	policy    Policy
	protocol  int
	accepted  atomic.Int32 // Connections that are open.
}

// Listen opens an endpoint at address, a host and a port. It connects only
// with the members that the policy trusts.
func Listen(address string, id *Identity, policy Policy) (*Endpoint, error) {
	e, err := NewDialer(address, id, policy)
	if err != nil {
		return nil, err
	}
	if e.listener, err = e.transport.Listen(e.listening(), listenerConfig()); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// NewDialer is like Listen, but its endpoint makes connections and takes none.
func NewDialer(address string, id *Identity, policy Policy) (*Endpoint, error) {
	if err := configureQUIC(); err != nil {
		return nil, err
	}
	config, err := id.tlsConfig(policy)
	if err != nil {
		return nil, err
	}
	local, err := net.ResolveUDPAddr("udp", address)
	if err != nil {
		return nil, err
	}
	socket, err := net.ListenUDP("udp", local)
	if err != nil {
		return nil, err
	}
	return &Endpoint{socket: socket, transport: &quic.Transport{Conn: socket}, tls: config, policy: policy, protocol: Protocol}, nil
}

// Address returns the address of the port.
func (e *Endpoint) Address() string { return e.socket.LocalAddr().String() }

// Accept waits for a trusted member to connect to an endpoint made by Listen.
func (e *Endpoint) Accept(ctx context.Context) (*Conn, error) {
	for {
		conn, err := e.listener.Accept(ctx)
		if err != nil {
			return nil, explain(err)
		}
		if e.accepted.Load() < mostConnections {
			e.accepted.Add(1)
			context.AfterFunc(conn.Context(), func() { e.accepted.Add(-1) })
			return e.watch(conn), nil
		}
		_ = conn.CloseWithError(codeCrowded, "") // It reports no error.
	}
}

// Dial connects to the endpoint at address. If that endpoint does not trust
// this one, the refusal may show only when a stream is first read.
func (e *Endpoint) Dial(ctx context.Context, address string) (*Conn, error) {
	return e.dial(ctx, address, e.calling(), quicConfig())
}

// DialAsNewcomer connects to a member that does not know this endpoint yet.
func (e *Endpoint) DialAsNewcomer(ctx context.Context, address string, host Member) (*Conn, error) {
	return e.dial(ctx, address, e.visiting(host), quicConfig())
}

func (e *Endpoint) dial(ctx context.Context, address string, config *tls.Config, options *quic.Config) (*Conn, error) {
	remote, err := net.ResolveUDPAddr("udp", address)
	if err != nil {
		return nil, err
	}
	mismatch := make(chan error, 1)
	conn, err := e.transport.Dial(ctx, remote, askingRelease(config, mismatch), options)
	if err != nil && len(mismatch) > 0 {
		return nil, <-mismatch
	} else if err != nil {
		return nil, explain(err)
	}
	if options.KeepAlivePeriod > 0 {
		go closeWhenSilent(conn)
	}
	return e.watch(conn), nil
}

// watch ends a connection once its member is no longer trusted, or is silent and wants nothing.
func (e *Endpoint) watch(conn *quic.Conn) *Conn {
	state := conn.ConnectionState().TLS
	c := &Conn{quic: conn, policy: e.policy, newcomer: state.NegotiatedProtocol == e.named(joinProtocol)}
	c.way.direct = e.transport
	c.member, c.voucher, _ = credentials(state) // The handshake has checked them.
	go func() {
		ticker := time.NewTicker(recheckEvery)
		defer ticker.Stop()
		var heard uint64
		for silent := time.Duration(0); ; silent += recheckEvery {
			select {
			case <-c.Done():
				return
			case <-ticker.C:
				c.Recheck()
			}
			if c.Quiet() && c.Idle() {
				return
			}
			if packets := conn.ConnectionStats().PacketsReceived; packets != heard {
				heard, silent = packets, 0
			} else if silent >= idlePatience && c.streams.Load() == 0 {
				_ = conn.CloseWithError(codeSilent, "") // It reports no error.
			}
		}
	}()
	return c
}

// closeWhenSilent counts ticks, not time, so that this process's own suspension
// is not held against the peer.
func closeWhenSilent(conn *quic.Conn) {
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	var heard uint64
	for silent := 0; silent < dialerPatience; silent++ {
		select {
		case <-conn.Context().Done():
			return
		case <-ticker.C:
		}
		if packets := conn.ConnectionStats().PacketsReceived; packets != heard {
			heard, silent = packets, -1
		}
	}
	_ = conn.CloseWithError(codeSilent, "") // It reports no error.
}

// Close frees the port. Connections that are still open end without a word.
func (e *Endpoint) Close() error {
	return errors.Join(e.transport.Close(), e.socket.Close())
}

// A Conn is a connection with one member, and carries any number of streams.
type Conn struct {
	quic     *quic.Conn
	policy   Policy
	member   Member
	voucher  Voucher
	newcomer bool
	streams  atomic.Int32 // That this side has yet to finish.
	quiet    atomic.Bool
	way      way
}

// Member returns the key that the other side has proved to hold.
func (c *Conn) Member() Member { return c.member }

// Newcomer reports whether the connection was made by DialAsNewcomer. A newcomer is a
// stranger: nothing but its ticket may be looked at.
func (c *Conn) Newcomer() bool { return c.newcomer }

// RemoteAddress returns where the other side's packets come from.
func (c *Conn) RemoteAddress() string { return c.quic.RemoteAddr().String() }

// Recheck closes the connection and returns false if the other side is no
// longer trusted. A connection does this by itself twice a second.
func (c *Conn) Recheck() bool {
	trusted := c.newcomer || c.policy.Trusts(c.member, c.voucher)
	if !trusted {
		_ = c.quic.CloseWithError(codeDistrusted, "") // It reports no error.
	}
	return trusted
}

// Open starts a stream. The other side learns of it with its first frame.
func (c *Conn) Open(ctx context.Context) (*Stream, error) {
	stream, err := c.quic.OpenStreamSync(ctx)
	if err != nil {
		return nil, explain(err)
	}
	return c.counted(stream), nil
}

// Accept waits for the other side to start a stream.
func (c *Conn) Accept(ctx context.Context) (*Stream, error) {
	stream, err := c.quic.AcceptStream(ctx)
	if err != nil {
		return nil, explain(err)
	}
	return c.counted(stream), nil
}

func (c *Conn) counted(stream *quic.Stream) *Stream {
	c.streams.Add(1)
	context.AfterFunc(stream.Context(), func() { c.streams.Add(-1) })
	if c.Quiet() {
		c.recheckDuring(stream.Context())
	}
	return newStream(stream)
}

// Done is closed when the connection has ended, for whatever reason.
func (c *Conn) Done() <-chan struct{} { return c.quic.Context().Done() }

// Close ends the connection at once and drops what is not yet delivered. So
// the side that reads last should close, and the other wait for Done.
func (c *Conn) Close() {
	_ = c.quic.CloseWithError(0, "") // It reports no error.
}

// explain turns QUIC's errors into the few that a user can act on.
func explain(err error) error {
	const noCommonProtocol = 0x100 + 120 // TLS alert 120, as QUIC numbers it.
	if failure, ok := errors.AsType[*quic.TransportError](err); ok && failure.ErrorCode.IsCryptoError() {
		if failure.ErrorCode == noCommonProtocol {
			return ErrIncompatible
		}
		return ErrStranger
	}
	if failure, ok := errors.AsType[*quic.ApplicationError](err); ok && failure.ErrorCode == codeSilent && !failure.Remote {
		return ErrSilent
	}
	if failure, ok := errors.AsType[*quic.ApplicationError](err); ok && failure.ErrorCode == codeDistrusted {
		return ErrStranger
	}
	if failure, ok := errors.AsType[*quic.ApplicationError](err); ok && failure.ErrorCode == codeCrowded {
		return errCrowded
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return ErrSilent
	}
	if _, reset := errors.AsType[*quic.StreamError](err); reset || errors.Is(err, net.ErrClosed) {
		return ErrClosed
	}
	return err
}
