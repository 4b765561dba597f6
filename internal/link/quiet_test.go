package link

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"
)

func TestAQuietConnectionIsSilentAndStillCutByARevocation(t *testing.T) {
	a, b := must(NewIdentity()), must(NewIdentity())
	var revoked atomic.Bool
	client, server := endpoint(t, a, only(b)), endpoint(t, b, Policy{Trusts: func(Member, Voucher) bool { return !revoked.Load() }})
	near := must(client.DialQuiet(t.Context(), server.Address()))
	far := must(server.Accept(t.Context()))
	far.SetQuiet()
	for before := uint64(0); before != near.Health().Received; { // It would never end if either side sent keep-alives.
		before = near.Health().Received
		time.Sleep(keepAlive * 3 / 2)
	}

	stream := must(near.Open(t.Context()))
	if err := stream.Send(Frame{Head: []byte("still here")}); err != nil {
		t.Fatal(err)
	}
	must(far.Accept(t.Context()))
	revoked.Store(true)
	if _, err := stream.Receive(0); !errors.Is(err, ErrStranger) {
		t.Errorf("the revoked member's stream gave %v", err)
	}
}
