//go:build !race

package compiler_test

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"
)

// peakHeap runs work, and returns the most bytes that a collection found live meanwhile, beyond those before.
func peakHeap(work func()) uint64 {
	defer debug.SetGCPercent(debug.SetGCPercent(50)) // Frequent collections miss little.
	live := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	runtime.GC()
	before, done := live(), make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	peak := before
	for {
		select {
		case <-done:
			return max(peak, live()) - before
		case <-time.After(time.Millisecond):
			peak = max(peak, live())
		}
	}
}

// The manual allows 300 times the source's size, and Go lets the heap grow to twice what is live. So 150
// times may be live. The test leaves some room, since a collection also counts what is allocated while it runs.
func TestCompilingTakesMemoryInProportion(t *testing.T) {
	const size, mostLive = 60_000, 200
	for name, shape := range map[string]struct{ start, repeated, end string }{
		"a list":          {"let xs = [", "1,", "]"},
		"a list of lists": {"let xs = [", "[1],", "]"},
		"a list in lists": {"let xs = [([", "a,", "], 1)]"},
		"a map":           {"let m = {", "1:1,", "}"},
		"strs":            {"let xs = [", `"",`, "]"},
		"an f-string":     {`let s = f"`, "{a}", `"`},
		"arguments":       {"print(", "a,", ")"},
		"statements":      {"", "a+=a;", ""},
		"long sums":       {"let xs = [", strings.Repeat("a+", 500) + "a,", "]"},
		"empty lines":     {"", "\n", ""},
	} {
		text := "let a = 1\n" + shape.start + strings.Repeat(shape.repeated, size/len(shape.repeated)) + shape.end
		var err error
		// On a busy machine a collection takes longer, and so counts more garbage. That only ever adds.
		peak := uint64(math.MaxUint64)
		for tries := 0; tries < 3 && peak/uint64(len(text)) > mostLive; tries++ {
			peak = min(peak, peakHeap(func() { _, err = compileText(text) }))
		}
		if err != nil {
			t.Errorf("%s: %.300v", name, err)
		}
		times := peak / uint64(len(text))
		t.Logf("%s: %d times the source", name, times)
		if times > mostLive {
			t.Errorf("%s: that is more than %d", name, mostLive)
		}
	}
}
