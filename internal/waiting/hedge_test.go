package waiting

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

// A way succeeds or fails after some seconds, whether or not it is cancelled.
type way struct {
	name    string
	seconds time.Duration
	works   bool
}

func TestHedge(t *testing.T) {
	for want, waves := range map[string][][]way{
		"a [] true 1s, discarded []":    {{{"a", 1, true}}, {{"b", 0, true}}},
		"b [] true 11s, discarded [a]":  {{{"a", 30, true}}, {{"b", 1, true}}},
		"b [] true 2s, discarded []":    {{{"a", 1, false}}, {}, {{"b", 1, true}}},
		"a [] true 30s, discarded []":   {{{"a", 30, true}}, {{"b", 1, false}}, {}},
		" [b a] false 3s, discarded []": {{{"a", 3, false}, {"b", 1, false}}},
		" [] false 0s, discarded []":    nil,
	} {
		synctest.Test(t, func(t *testing.T) {
			began, discarded := time.Now(), make(chan string, 2)
			name, failures, ok := Hedge(t.Context(), waves, 10*time.Second, func(_ context.Context, w way) (string, error) {
				time.Sleep(w.seconds * time.Second)
				if !w.works {
					return "", errors.New(w.name)
				}
				return w.name, nil
			}, func(name string) { discarded <- name })
			took := time.Since(began)
			time.Sleep(time.Minute)
			var late []string
			for len(discarded) > 0 {
				late = append(late, <-discarded)
			}
			if got := fmt.Sprintf("%s %v %v %v, discarded %v", name, failures, ok, took, late); got != want {
				t.Errorf("got %q in place of %q", got, want)
			}
		})
	}
}
