package keeper_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/wire"
)

// A network has its hosts in this process, and cuts a connection on demand.
type network struct {
	// cut is asked about each message to or from a host.
	cut func(host string, m protocol.Message) bool
	// spoil makes every offer arrive damaged.
	spoil bool
}

type faultyConn struct {
	protocol.Conn
	*network
	host string
}

func (c faultyConn) Send(m protocol.Message) {
	if c.cut(c.host, m) {
		c.Close()
	}
	if c.spoil && len(m.Body) > 0 {
		m.Body = m.Body[1:]
	}
	c.Conn.Send(m)
}

func (c faultyConn) Receive() (protocol.Message, error) {
	m, err := c.Conn.Receive()
	if err == nil && c.cut(c.host, m) {
		c.Close()
		return protocol.Message{}, io.ErrUnexpectedEOF
	}
	return m, err
}

func (*network) Peers() []string                               { return nil }
func (*network) Roomiest(context.Context, string, bool) string { return "" }

func (n *network) Visit(_ context.Context, name string, terms protocol.Terms, file *wire.Program) (protocol.Conn, int, error) {
	program, err := engine.Load(file)
	if err != nil {
		return nil, 0, err
	}
	near, far := protocol.Pipe()
	go worker.New(far, program, terms, worker.Site{Name: name}).Run() //nolint:errcheck // A cut makes it fail.
	return faultyConn{near, n, name}, 0, nil
}

func run(t *testing.T, source string, n *network, checkpoint string) (string, keeper.Result, error) {
	t.Helper()
	program, err := host.Compile("test.gw", func(string) ([]byte, error) { return []byte(source), nil })
	if err != nil {
		t.Fatal(err)
	}
	job, err := program.Start(host.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	result, err := keeper.New((*engine.Job)(job), keeper.Config{
		Network: n, Stdout: &out, Stderr: &out, Notice: func(string) {}, Checkpoint: checkpoint, PauseAfter: engine.Never,
	}).Run(t.Context())
	return out.String(), result, err
}

func TestAConnectionMayBreakAtAnyMessage(t *testing.T) {
	const source = `
for (i, place) in enumerate(["a", "b", "home", "a", "b"]) {
    try { migrate(place) } catch e { assert(e.kind == "migrate") }
    print(i, "out")
    checkpoint()
    eprint(i, "err")
}`
	var want strings.Builder
	for i := range 5 {
		fmt.Fprintf(&want, "%d out\n%[1]d err\n", i)
	}
	checkpoint := filepath.Join(t.TempDir(), "job.gws")
	for breakAt := int32(1); ; breakAt++ {
		var seen atomic.Int32
		n := &network{cut: func(string, protocol.Message) bool { return seen.Add(1) == breakAt }}
		out, result, err := run(t, source, n, checkpoint)
		if err != nil || result.Outcome == nil || result.Outcome.Err() != nil || out != want.String() {
			t.Fatalf("broken at message %d: error %v, outcome %+v, output:\n%s", breakAt, err, result.Outcome, out)
		}
		if _, err := os.Stat(checkpoint); err == nil {
			t.Fatalf("broken at message %d: the checkpoint was left behind", breakAt)
		}
		if seen.Load() < breakAt {
			if len(result.Moves) != 5 {
				t.Errorf("an undisturbed run made the moves %+v", result.Moves)
			}
			return
		}
	}
}

func TestOutputThatCannotBeRepeatedEndsTheRun(t *testing.T) {
	n := &network{cut: func(_ string, m protocol.Message) bool { return m.Kind == protocol.Ended }}
	for _, name := range []string{"a", "dune", "a longer name"} {
		out, _, err := run(t, fmt.Sprintf("migrate(%q)\nprint(host.name())", name), n, "")
		if _, ok := errors.AsType[*keeper.HostError](err); !ok || out != name+"\n" {
			t.Errorf("error %v, output %q", err, out)
		}
	}
}

func TestARefusedTaskGoesOnWhereItWas(t *testing.T) {
	n := &network{spoil: true, cut: func(string, protocol.Message) bool { return false }}
	out, result, err := run(t, `try { migrate("a") } catch e { print(host.name(), e.message) }`, n, "")
	if err != nil || len(result.Moves) != 0 || !strings.HasPrefix(out, `home cannot migrate to "a": damaged`) {
		t.Errorf("error %v, moves %v, output %q", err, result.Moves, out)
	}
}
