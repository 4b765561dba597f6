package link

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/testutils/simnet"
)

// The link and the clock are simulated, so only the windows hold the stream back.
func TestALongLinkCarriesMoreThanTheDefaultWindow(t *testing.T) {
	const roundTrip, defaultWindow, size = 200 * time.Millisecond, 6 << 20, 48 << 20
	synctest.Test(t, func(t *testing.T) {
		network := &simnet.Simnet{Router: &simnet.PerfectRouter{}}
		defer network.Close() //nolint:errcheck // It holds nothing.
		transport := func(port int) *quic.Transport {
			address := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}
			return &quic.Transport{Conn: network.NewEndpoint(address, simnet.NodeBiDiLinkSettings{Latency: roundTrip / 2})}
		}
		near, far := transport(1), transport(2)
		defer near.Close() //nolint:errcheck // Nor do these.
		defer far.Close()  //nolint:errcheck
		id := must(NewIdentity())
		config := must(id.tlsConfig(only(id)))
		listener := must(far.Listen(config, quicConfig()))
		sending := must(must(near.Dial(t.Context(), far.Conn.LocalAddr(), config, quicConfig())).OpenStream())
		go func() {
			_, _ = sending.Write(make([]byte, size)) // The reader misses what fails.
			_ = sending.Close()
		}()
		receiving := must(must(listener.Accept(t.Context())).AcceptStream(t.Context()))
		most := int64(0)
		for total := int64(0); total < size; {
			_ = receiving.SetReadDeadline(time.Now().Add(roundTrip)) // It cannot fail.
			n, _ := io.Copy(io.Discard, receiving)                   // It ends at the deadline.
			total, most = total+n, max(most, n)
		}
		if most < defaultWindow*3/2 {
			t.Errorf("at most %d bytes came in a round trip", most)
		}
	})
}
