package rpc

import (
	"testing"
	"time"

	"github.com/godwit-vm/godwit/internal/link"
)

// tries counts the advice of ten minutes on a path that sends 100 packets a second.
func tries(look link.Health, lost, received uint64) (direct, third int) {
	var j pathMonitor
	for range 600 {
		look.Sent, look.Lost, look.Received = look.Sent+100, look.Lost+lost, look.Received+received
		advice := j.consider(look)
		if advice.Direct {
			direct++
		}
		if advice.Third {
			third++
		}
	}
	return direct, third
}

func TestOnlyABadPathIsLeftAndNotAllTheTime(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		look           link.Health
		lost, received uint64
		direct, third  int
	}{
		"sound":          {link.Health{Delay: ms, LeastDelay: ms}, 0, 100, 0, 0},
		"long":           {link.Health{Delay: 320 * ms, LeastDelay: 300 * ms}, 5, 100, 0, 0},
		"queued":         {link.Health{Delay: 400 * ms, LeastDelay: ms}, 0, 100, 0, 6},
		"lossy":          {link.Health{Delay: ms, LeastDelay: ms}, 20, 100, 0, 6},
		"silent":         {link.Health{Delay: ms, LeastDelay: ms}, 0, 0, 0, 598},
		"carried":        {link.Health{Delay: ms, LeastDelay: ms, Carried: true}, 0, 100, 6, 0},
		"third has gone": {link.Health{Carried: true, Broken: true}, 0, 100, 600, 600},
	} {
		if direct, third := tries(c.look, c.lost, c.received); direct != c.direct || third != c.third {
			t.Errorf("%s: %d tries of the direct path and %d of a third", name, direct, third)
		}
	}
}
