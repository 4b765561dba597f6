package membership

import (
	"slices"
	"testing"
)

func TestARouteOutlivesARestartUnlessTheHostMoved(t *testing.T) {
	for via, want := range map[string][]string{
		"relay:1":     {"relay:1", "192.0.2.1:8"},
		"192.0.2.1:7": {"192.0.2.1:8"},
	} {
		book := OpenBook(t.TempDir())
		card := Card{ID: "old", Name: "pi", Machine: "pi", Addresses: []string{"127.0.0.1:7", "192.0.2.1:7"}}
		_, first := book.Note(card, via)
		card.ID, card.Addresses = "new", []string{"127.0.0.1:8", "192.0.2.1:8"}
		_, second := book.Note(card, "")
		all := book.All()
		if first != nil || second != nil || len(all) != 1 || !slices.Equal(all[0].Routes("laptop"), want) {
			t.Fatalf("via %s: %+v, errors %v and %v", via, all, first, second)
		}
		if !slices.Contains(all[0].Routes("pi"), "127.0.0.1:8") {
			t.Error("its own machine is not offered loopback")
		}
	}
}

func TestCheckAddress(t *testing.T) {
	for address, good := range map[string]bool{
		"desk:7700": true, "[::1]:1": true, "desk": false, ":7700": false, "0.0.0.0:7700": false, "desk:0": false, "desk:70000": false, "a b:1": false,
	} {
		if err := CheckAddress(address); (err == nil) != good {
			t.Errorf("%q gave %v", address, err)
		}
	}
}
