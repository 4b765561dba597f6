package netlab

import (
	"testing"
	"time"
)

func TestABottleneckSpacesPacketsAndDropsTheRest(t *testing.T) {
	const bytes, rate = 625, 1e5 // Each takes 50 ms.
	var b bottleneck
	var start time.Time
	for i := 1; i <= 3; i++ {
		if at, ok := b.pass(start, bytes, rate); !ok || at.Sub(start) != time.Duration(i)*50*time.Millisecond {
			t.Errorf("packet %d passes after %v: %v", i, at.Sub(start), ok)
		}
	}
	if _, ok := b.pass(start, bytes, rate); ok {
		t.Error("a packet got into a full queue")
	}
}
