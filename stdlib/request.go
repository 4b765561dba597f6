package stdlib

import (
	"encoding/binary"
	"math"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/vm"
)

const (
	sleepName      = "sleep"
	exitName       = "exit"
	migrateName    = "migrate"
	checkpointName = "checkpoint"
)

// A Request is what a waiting task asks of its host: a [Sleep], [Exit],
// [Migrate], [Checkpoint], [SystemCall] or [Stalled], or one that concerns other tasks,
// such as [Spawn]. It is saved with the task, so a restored task
// still asks it. The task waits until the host calls [Grant] or [Refuse].
type Request interface{ request() }

// Sleep asks to be left alone for a time. It needs no [Grant]: the task goes on
// when it is run after the deadline, and waits again when it is run before.
type Sleep struct {
	Until time.Duration // by [World.Elapsed]
}

// Exit asks to end the job.
type Exit struct {
	Code int // the low 8 bits of the argument, so that every system reports the same
}

// Migrate asks to go on at another host. Grant it where the task arrives.
type Migrate struct {
	Host string // "" for the one with the most room
}

// Checkpoint asks for the task's state to be put on disk. Grant it before
// saving, or the restored task will ask again.
type Checkpoint struct{}

// Stalled says that [Files] gave [ErrLater]. It takes no [Grant]: the task tries
// again when it is next run.
type Stalled struct{ Path string }

const stalledNote = "stalled"

func (Stalled) request()    {}
func (Sleep) request()      {}
func (Exit) request()       {}
func (Migrate) request()    {}
func (Checkpoint) request() {}

// RequestOf returns what a task is waiting for. It is nil if the task is not
// waiting, or waits in a function from outside this package.
func RequestOf(task *vm.Task) Request {
	c := task.Request()
	if c == nil {
		return nil
	}
	if strings.HasPrefix(c.Name(), "task.") {
		return taskRequestOf(c)
	}
	switch c.Name() {
	case sleepName:
		note, _ := c.Note()
		return Sleep{Until: deadlineIn(note)}
	case exitName:
		return Exit{Code: int(c.Int(0) & 0xff)}
	case migrateName:
		return Migrate{Host: c.Str(0)}
	case checkpointName:
		return Checkpoint{}
	}
	if call := systemCallIn(c); call != nil {
		return call
	}
	if note, _ := c.Note(); string(note) == stalledNote && usesFiles(c.Name()) {
		return Stalled{Path: strings.Clone(pathArgument(c))}
	}
	return nil
}

// Grant makes the call that a task waits in return.
func Grant(task *vm.Task) { task.Answer(func(*vm.Call) {}) }

// Refuse makes the call that a task waits in throw an error of that kind, such
// as migrate or io. The task has failed if it does not catch the error.
func Refuse(task *vm.Task, kind, message string) {
	task.Answer(func(c *vm.Call) { c.Throw(kind, "%s", message) })
}

func waitForHost(c *vm.Call) { c.Wait(nil) }

// sleep always waits once, however short the time, so that where a task stops
// does not depend on a clock. Its note is the deadline in nanoseconds, as a
// little-endian int64.
func sleep(c *vm.Call, world World) {
	if note, waited := c.Note(); waited {
		if clock(world) < deadlineIn(note) {
			c.Wait(note)
		}
		return
	}
	seconds := c.Float(0)
	if !(seconds >= 0) {
		c.Throw("value", "cannot sleep for a time that is negative or nan; use sleep(max(0.0, seconds))")
		return
	}
	waitUntil(c, world, seconds)
}

func waitUntil(c *vm.Call, world World, seconds float64) {
	const longest = 1 << 62 // 146 years, which leaves room to add to it
	deadline := clock(world) + time.Duration(min(math.Ceil(seconds*1e9), longest))
	c.Wait(binary.LittleEndian.AppendUint64(nil, uint64(deadline)))
}

// deadlineIn reads a sleep's note, which may come from a stranger's snapshot.
// A malformed one ends the sleep.
func deadlineIn(note []byte) time.Duration {
	if len(note) != 8 {
		return 0
	}
	return max(time.Duration(binary.LittleEndian.Uint64(note)), 0)
}
