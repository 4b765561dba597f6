//go:build !race

package runner_test

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// On a muteNetwork every host takes a visit, stays connected, and says nothing.
type muteNetwork struct{}

func (muteNetwork) Peers() []string                               { return nil }
func (muteNetwork) Roomiest(context.Context, sched.Filter) string { return "" }
func (muteNetwork) Host() *sched.Agent                            { return nil }
func (muteNetwork) Enlist(*sched.Agent) string                    { return "run" }
func (muteNetwork) Company() bool                                 { return true }
func (muteNetwork) Spreads() bool                                 { return false }

func (muteNetwork) AskLoads(context.Context, keeper.LoadQuery) ([]sched.Record, bool) {
	return nil, true
}

func (muteNetwork) Visit(context.Context, string, traffic.Terms, *wire.Program) (traffic.Conn, traffic.Admission, error) {
	return &muteConn{closed: make(chan struct{})}, traffic.Admission{}, nil
}

type muteConn struct {
	closing sync.Once
	closed  chan struct{}
}

func (c *muteConn) Send(traffic.Frame) {}
func (c *muteConn) Close()             { c.closing.Do(func() { close(c.closed) }) }

func (c *muteConn) Unsent() int { return 0 }

func (c *muteConn) Receive() (traffic.Frame, error) {
	<-c.closed
	return traffic.Frame{}, io.EOF
}

// The clock is that of synctest, so nothing really waits.
func TestAMuteHostIsGivenUpAndTheNextGetsLonger(t *testing.T) {
	program, err := host.Compile("job.gw", func(string) ([]byte, error) {
		return []byte(`
for name in ["first", "second"] {
    let began = time.elapsed()
    try { migrate(name) } catch e { print(int(time.elapsed() - began) // 10 * 10, e.message) }
}`), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	inBubble(t, func(t *testing.T) {
		started, err := program.Start(host.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer started.Close()
		var out strings.Builder
		job := (*runner.Job)(started)
		job.Prepare(runner.Config{Network: muteNetwork{}, Stdout: &out, Stderr: &out})
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		const want = `90 cannot migrate to "first": nothing has come from it for too long; the task goes on at "home"
180 cannot migrate to "second": nothing has come from it for too long; the task goes on at "home"
`
		if _, err := job.Run(ctx); err != nil || out.String() != want {
			t.Errorf("error %v, output:\n%s", err, &out)
		}
	})
}
