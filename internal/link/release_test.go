package link

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheOlderSideIsToldToUpgrade(t *testing.T) {
	id := must(LoadIdentity(filepath.Join(t.TempDir(), "key")))
	older, newer := endpoint(t, id, only(id)), must(NewDialer("127.0.0.1:0", id, only(id)))
	t.Cleanup(func() { _ = newer.Close() })
	newer.protocol++
	newer.listener = must(newer.transport.Listen(newer.listening(), quicConfig()))
	accepted := echo(t, newer)
	for want, ends := range map[string][2]*Endpoint{"on this machine": {older, newer}, "on that machine": {newer, older}} {
		_, asMember := ends[0].Dial(t.Context(), ends[1].Address())
		_, asNewcomer := ends[0].DialAsNewcomer(t.Context(), ends[1].Address(), id.Member())
		for _, err := range []error{asMember, asNewcomer} {
			if !errors.Is(err, ErrIncompatible) || !strings.Contains(err.Error(), want) {
				t.Errorf("want an upgrade %s, got: %v", want, err)
			}
		}
	}
	if accepted.Load() > 0 {
		t.Error("a dialer of another release was accepted")
	}
}

func TestOneConnectionTooManyIsRefused(t *testing.T) {
	id := must(LoadIdentity(filepath.Join(t.TempDir(), "key")))
	from, to := endpoint(t, id, only(id)), endpoint(t, id, only(id))
	to.accepted.Store(mostConnections)
	echo(t, to)
	if _, err := exchange(t, from, to, Frame{Head: []byte("hello")}); !errors.Is(err, errCrowded) {
		t.Errorf("got %v", err)
	}
	to.accepted.Add(-1)
	if _, err := exchange(t, from, to, Frame{Head: []byte("hello")}); err != nil {
		t.Error(err)
	}
}
