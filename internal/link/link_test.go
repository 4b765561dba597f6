package link

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func only(id *Identity) Policy {
	return Policy{Trusts: func(m Member, _ Voucher) bool { return m == id.Member() }}
}

func endpoint(t *testing.T, id *Identity, policy Policy) *Endpoint {
	e := must(Listen("127.0.0.1:0", id, policy))
	t.Cleanup(func() { _ = e.Close() })
	return e
}

// echo answers the first frame of each connection, and counts the connections.
func echo(t *testing.T, e *Endpoint) *atomic.Int32 {
	var accepted atomic.Int32
	go func() {
		for {
			conn, err := e.Accept(t.Context())
			if err != nil {
				return
			}
			accepted.Add(1)
			if stream, err := conn.Accept(t.Context()); err == nil {
				if frame, err := stream.Receive(1 << 20); err == nil {
					_ = stream.Send(frame)
				}
				stream.Finish()
			}
		}
	}()
	return &accepted
}

func exchange(t *testing.T, from, to *Endpoint, frame Frame) (Frame, error) {
	conn, err := from.Dial(t.Context(), to.Address())
	if err != nil {
		return Frame{}, err
	}
	defer conn.Close()
	stream, err := conn.Open(t.Context())
	if err != nil {
		return Frame{}, err
	}
	if err := stream.Send(frame); err != nil {
		return Frame{}, err
	}
	return stream.Receive(8 << 20)
}

func TestMembersExchangeFrames(t *testing.T) {
	a, b := must(NewIdentity()), must(NewIdentity())
	client, server := endpoint(t, a, only(b)), endpoint(t, b, only(a))
	echo(t, server)
	for _, size := range []int{0, 1, smallBody, smallBody + 1, 1 << 20} {
		sent := Frame{[]byte("head"), bytes.Repeat([]byte{7}, size)}
		got, err := exchange(t, client, server, sent)
		if err != nil || !bytes.Equal(got.Head, sent.Head) || !bytes.Equal(got.Body, sent.Body) {
			t.Errorf("a body of %d bytes came back as %d bytes, error %v", size, len(got.Body), err)
		}
	}
	_, err := exchange(t, client, server, Frame{Body: make([]byte, 1<<20+1)})
	if !errors.Is(err, io.EOF) && !errors.Is(err, ErrClosed) {
		t.Errorf("a body over the receiver's limit gave %v", err)
	}
}

func TestStrangerIsRefusedByEitherSide(t *testing.T) {
	member, stranger := must(NewIdentity()), must(NewIdentity())
	guarded, eager := endpoint(t, member, only(member)), endpoint(t, stranger, only(member))
	accepted := echo(t, guarded)
	echo(t, eager)
	if _, err := exchange(t, eager, guarded, Frame{}); !errors.Is(err, ErrStranger) {
		t.Errorf("a stranger that dials got %v", err)
	}
	if _, err := exchange(t, guarded, eager, Frame{}); !errors.Is(err, ErrStranger) {
		t.Errorf("dialling a stranger gave %v", err)
	}
	if accepted.Load() != 0 {
		t.Error("a stranger's connection was accepted")
	}
}

func TestFirstUseByManyGivesOnePrivateKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys", "member.key")
	members := make([]Member, 16)
	var group sync.WaitGroup
	for i := range members {
		group.Go(func() { members[i] = must(LoadIdentity(path)).Member() })
	}
	group.Wait()
	for _, m := range members {
		if m != members[0] {
			t.Fatal("two callers got different keys")
		}
	}
	if runtime.GOOS == "windows" {
		return
	}
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the key has mode %o", mode)
	}
	if err := os.Chmod(path, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadIdentity(path); err == nil || !strings.Contains(err.Error(), "chmod 600") {
		t.Errorf("a key that others can read gave %v", err)
	}
}

func TestDamagedKeyIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "member.key")
	if err := os.WriteFile(path, []byte("junk"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadIdentity(path); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}
