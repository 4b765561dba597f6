package rpc

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
)

func TestAHostThatStaysAwayIsSoughtLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, away := &Mesh{searches: map[string]*search{}}, []membership.Entry{{Address: "127.0.0.1:1"}}
		tries := func(rounds int) (count int) {
			for range rounds {
				for _, e := range m.beginSearches(away, 0) {
					m.searches[e.Address].underWay = false
					count++
				}
				time.Sleep(SeekEvery)
			}
			return count
		}
		first := tries(30)
		tries(1000)
		later := tries(30)
		m.beginSearches(nil, 0) // It is back.
		if again := tries(30); first != 30 || later != 3 || again != 30 {
			t.Errorf("in 30 rounds it was tried %d times at first, %d later, and %d when it had gone once more", first, later, again)
		}
	})
}
