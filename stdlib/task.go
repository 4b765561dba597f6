package stdlib

import (
	"math"
	"time"

	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/vm"
)

const (
	spawnName    = "task.spawn"
	awaitName    = "task.await"
	selfName     = "task.self"
	parentName   = "task.parent"
	sendName     = "task.send"
	receiveName  = "task.receive"
	cancelName   = "task.cancel"
	progressName = "task.progress"
	reportName   = "task.report"
	finishName   = "task.finish"
)

// The requests that concern other tasks. A task is known by its id in the job.
type (
	// Spawn asks for a new task: see [GrantSpawn].
	Spawn struct {
		On, Memory string // "" if not given
		After      []string
		Needs      []Need
		Cost       float64
		Daemon     bool
	}
	// A Need is an entry of a spawn's needs=.
	Need struct {
		Name  string
		Count int64
	}
	// Await asks for a task's result: see [GrantValue].
	Await struct{ Task string }
	// Identify asks for the task's own handle, or its parent's: see [GrantHandle].
	Identify struct{ Parent bool }
	// Send asks for a message to be passed on: see [GrantSend].
	Send struct{ To, Tag string }
	// Receive asks for the oldest message with a tag: see [GrantValue].
	Receive struct {
		Tag   string
		Timed bool
		Until time.Duration // by [World.Elapsed]
	}
	// Cancel asks for a task to be ended.
	Cancel struct{ Task string }
	// Progress says how far the task has come.
	Progress struct{ Done, Total float64 }
	// Report tells a search how well the task is doing.
	Report struct{ Value float64 }
	// Finish says that the main task has come to its end. Grant it once no other task need be waited for.
	Finish struct{}
	// Malformed is a call whose types no compiler would give it. Refuse it.
	Malformed struct{}
)

func (Spawn) request()     {}
func (Await) request()     {}
func (Identify) request()  {}
func (Send) request()      {}
func (Receive) request()   {}
func (Cancel) request()    {}
func (Progress) request()  {}
func (Report) request()    {}
func (Finish) request()    {}
func (Malformed) request() {}

func taskRequestOf(c *vm.Call) (request Request) {
	// The signatures leave some types open, and a Value panics at the wrong one.
	defer func() {
		if recover() != nil {
			request = Malformed{}
		}
	}()
	switch c.Name() {
	case spawnName:
		return spawnIn(c)
	case awaitName:
		return Await{c.Arg(0).Handle()}
	case selfName, parentName:
		return Identify{c.Name() == parentName}
	case sendName:
		return Send{c.Arg(0).Handle(), c.Str(1)}
	case receiveName:
		note, _ := c.Note()
		return Receive{c.Str(0), len(note) > 0, deadlineIn(note)}
	case cancelName:
		return Cancel{c.Arg(0).Handle()}
	case finishName:
		return Finish{}
	case progressName:
		return Progress{c.Float(0), c.Float(1)}
	case reportName:
		return Report{c.Float(0)}
	}
	return nil
}

func spawnIn(c *vm.Call) Request {
	if c.Arg(0).Func(); c.NumArgs() == 1 { // Func panics unless it is one.
		return plainSpawn
	}
	spawn, after := Spawn{On: c.Str(1), Memory: c.Str(2), Cost: c.Float(5)}, c.Arg(3)
	spawn.Daemon = c.NumArgs() > 6 && c.Bool(6)
	for i := range after.Len() {
		spawn.After = append(spawn.After, after.Index(i).Handle())
	}
	for name, count := range c.Arg(4).Entries {
		spawn.Needs = append(spawn.Needs, Need{name.Str(), count.Int()})
	}
	return spawn
}

var plainSpawn Request = Spawn{}

// receive notes its deadline as sleep does, and nothing if it has none.
func receive(c *vm.Call, world World) {
	note, waited := c.Note()
	switch seconds := c.Float(1); {
	case waited || math.IsInf(seconds, 1):
		c.Wait(note)
	case seconds >= 0:
		waitUntil(c, world, seconds)
	default:
		c.Throw("value", "a timeout cannot be negative or nan; use timeout=max(0.0, seconds)")
	}
}

// GrantSpawn answers a [Spawn] with the handle of id. It appends the new task's
// state for [vm.Program.Restore] to out, or gives nil if the call failed.
func GrantSpawn(task *vm.Task, id string, out []byte) (state []byte) {
	task.Answer(func(c *vm.Call) {
		child := c.AppendChild(out, c.Arg(0))
		c.Return(c.NewHandle(c.ResultType(), id))
		state = child
	})
	return state
}

// GrantSharingSpawn is [GrantSpawn] for [vm.Program.RestoreSharing].
func GrantSharingSpawn(task *vm.Task, id string, out []byte) (state []byte, tables []*vm.Table) {
	task.Answer(func(c *vm.Call) {
		child, shared := c.AppendSharingChild(out, c.Arg(0))
		c.Return(c.NewHandle(c.ResultType(), id))
		state, tables = child, shared
	})
	return state, tables
}

// GrantSend answers a [Send], and appends the message to out. It gives nil if the call failed.
func GrantSend(task *vm.Task, out []byte) (message []byte) {
	task.Answer(func(c *vm.Call) { message = c.Arg(2).AppendMessage(out) })
	return message
}

// GrantHandle answers an [Identify].
func GrantHandle(task *vm.Task, id string) {
	task.Answer(func(c *vm.Call) { c.Return(c.NewHandle(c.ResultType(), id)) })
}

// GrantValue answers an [Await] or a [Receive] with what [vm.Value.AppendMessage] gave.
func GrantValue(task *vm.Task, message []byte) {
	task.Answer(func(c *vm.Call) {
		if c.ResultType() == bytecode.Void {
			return
		}
		if value, err := c.ReadMessage(message); err != nil {
			c.Throw("task", "%v", err)
		} else {
			c.Return(value)
		}
	})
}
