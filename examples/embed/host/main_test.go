package main

import (
	"context"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/host/cluster"
)

// start serves until the test ends, and returns once the host is listening.
func start(t *testing.T, serve func(ctx context.Context, notice func(string)) error) {
	ready, over := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(over)
		err := serve(t.Context(), func(text string) {
			if strings.HasPrefix(text, "listening on") {
				close(ready)
			}
		})
		if err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-over })
	select {
	case <-ready:
	case <-over:
		t.FailNow()
	}
}

func TestOnlyTheHostWithTheFunctionTakesTheTask(t *testing.T) {
	c := cluster.Open(t.TempDir())
	start(t, func(ctx context.Context, notice func(string)) error { return serve(ctx, c, "lab", notice) })
	start(t, func(ctx context.Context, notice func(string)) error {
		return c.Serve(ctx, cluster.HostOptions{Name: "plain", Listen: "127.0.0.1:0", Notice: notice})
	})
	var out strings.Builder
	if err := survey(t.Context(), c, "lab", &out); err != nil || !strings.HasSuffix(out.String(), "channel 2 at lab: 3.00 V\n") {
		t.Errorf("the survey printed %q, with error %v", &out, err)
	}
	if err := survey(t.Context(), c, "plain", &out); err == nil || !strings.Contains(err.Error(), `"probe.read"`) {
		t.Errorf("a host without the function gives %v", err)
	}
}
