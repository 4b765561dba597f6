package vm

import (
	"strings"

	"github.com/godwit-vm/godwit/vm/internal/heap"
)

// The first byte of an outcome.
const (
	outcomeNothing = iota
	outcomeValue
	outcomeError
)

// AppendOutcome appends what the function has returned or thrown, so that
// [Call.Replay] can end the same call in the same way. It appends nothing if the call waits.
func (c *Call) AppendOutcome(out []byte) []byte {
	switch t := c.task; {
	case t.thrown != nil:
		return append(append(out, outcomeError), t.thrown.Kind+"\x00"+t.thrown.Message...)
	case c.waits:
		return out
	case !c.answered:
		return append(out, outcomeNothing)
	default:
		return t.value(heap.Value{Type: c.ResultType(), Word: c.result}).AppendMessage(append(out, outcomeValue))
	}
}

// Replay ends the call with what [Call.AppendOutcome] gave. It trusts none of it.
func (c *Call) Replay(outcome []byte) {
	switch {
	case len(outcome) == 0 || outcome[0] == outcomeNothing:
	case outcome[0] == outcomeError:
		kind, message, _ := strings.Cut(string(outcome[1:]), "\x00")
		c.Throw(kind, "%s", message)
	default:
		if value, err := c.ReadMessage(outcome[1:]); err != nil {
			c.Throw("error", "%v", err)
		} else {
			c.Return(value)
		}
	}
}

// Recover makes the call throw for a panic that the function has recovered, as
// it would if the panic had gone on. It panics again if the task is out of memory,
// or if the panic came from [Call.Spend].
func (c *Call) Recover(cause any) {
	switch cause.(type) {
	case heap.Exhausted, abandoned:
		panic(cause)
	}
	c.Throw("error", "the Go function %s failed: %v", c.Name(), cause)
}
