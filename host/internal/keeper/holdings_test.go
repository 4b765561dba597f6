package keeper

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/host/internal/ledger"
)

func TestACensusFindsAnIDWhateverStandsRoundIt(t *testing.T) {
	// The lengths 47 to 57 are themselves a slash or a digit, and those from 128 take two bytes.
	for _, depth := range []int{0, 1, 22, 23, 24, 27, 63, 64, 3000} {
		for _, last := range []string{"7", "12"} {
			id := strings.Repeat("3/", depth) + last
			for _, around := range []string{"", "\x01", "99", "\xff\x80", "/"} {
				var ended ledger.Endings
				ended.Put(id, ledger.Ending{})
				ended.Put("404", ledger.Ending{})
				c := census{from: ended.Get}
				c.readMessage(append(binary.AppendUvarint([]byte(around), uint64(len(id))), id+around...))
				_, found := c.kept.Get(id)
				if _, other := c.kept.Get("404"); !found || other {
					t.Errorf("an id of %d bytes within %q: found %v, and another %v", len(id), around, found, other)
				}
			}
		}
	}
}
