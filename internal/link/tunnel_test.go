package link

import (
	"errors"
	"io"
	"sync"
	"testing"
	"time"
)

// A pipe is a carrier within this process.
type pipe struct {
	in, out chan []byte
	closed  chan struct{}
	close   func()
}

func (p pipe) Close() { p.close() }

func (p pipe) Send(batch []byte) error {
	select {
	case p.out <- batch:
		return nil
	case <-p.closed:
		return io.EOF
	}
}

func (p pipe) Receive() ([]byte, error) {
	select {
	case batch := <-p.in:
		return batch, nil
	case <-p.closed:
		return nil, io.EOF
	}
}

func carrierTo(t *testing.T, e *Endpoint) Carrier {
	near := pipe{in: make(chan []byte), out: make(chan []byte), closed: make(chan struct{})}
	near.close = sync.OnceFunc(func() { close(near.closed) })
	t.Cleanup(near.close)
	go e.Land(pipe{near.out, near.in, near.closed, near.close}) //nolint:errcheck // A failure shows at the near end.
	return near
}

func TestACarrierLetsNoStrangerInOrOut(t *testing.T) {
	member, stranger := must(NewIdentity()), must(NewIdentity())
	guarded, eager := endpoint(t, member, only(member)), endpoint(t, stranger, only(member))
	accepted := echo(t, guarded)
	echo(t, eager)
	if _, err := guarded.DialVia(t.Context(), eager.Address(), carrierTo(t, eager)); !errors.Is(err, ErrStranger) {
		t.Errorf("dialling a stranger gave %v", err)
	}
	if conn, err := eager.DialVia(t.Context(), guarded.Address(), carrierTo(t, guarded)); err == nil {
		<-conn.Done()
	}
	if accepted.Load() != 0 {
		t.Error("a stranger's connection was accepted")
	}
}

func TestAStreamOutlastsChangesOfPath(t *testing.T) {
	id := must(NewIdentity())
	client, server := endpoint(t, id, only(id)), endpoint(t, id, only(id))
	go func() {
		stream := must(must(server.Accept(t.Context())).Accept(t.Context()))
		for frame, err := stream.Receive(1 << 20); err == nil && stream.Send(frame) == nil; frame, err = stream.Receive(1 << 20) {
		}
	}()
	conn := must(client.DialVia(t.Context(), server.Address(), carrierTo(t, server)))
	defer conn.Close()
	stream := must(conn.Open(t.Context()))
	for i, carried := range []bool{true, true, false, true, false} {
		var via Carrier
		if carried && i > 0 {
			via = carrierTo(t, server)
		}
		if i > 0 && !conn.Reroute(via, time.Minute) || conn.Carried() != carried {
			t.Fatalf("it does not change to carried = %v", carried)
		}
		if err := stream.Send(Frame{Body: make([]byte, 200_000)}); err != nil {
			t.Fatalf("after change %d: %v", i, err)
		}
		if frame, err := stream.Receive(1 << 20); err != nil || len(frame.Body) != 200_000 {
			t.Fatalf("after change %d, %d bytes came back, error %v", i, len(frame.Body), err)
		}
	}
}
