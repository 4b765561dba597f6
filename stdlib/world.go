package stdlib

import (
	"time"

	"github.com/godwit-vm/godwit/vm"
)

// A World is what a task can see of its host without waiting. Give one as the
// task's [vm.Options.Env]; without it, the functions that need it throw denied.
type World interface {
	// Print and Eprint write to standard output and standard error. As with
	// io.Writer, they must neither change text nor keep it. An error is thrown
	// in the task with kind io.
	Print(text []byte) error
	Eprint(text []byte) error

	// Now reads the host's calendar clock.
	Now() time.Time
	// Elapsed is how long the job has run. It is saved with the job, stands
	// still while the job is paused, and never runs backward.
	Elapsed() time.Duration

	HostName() string
	// OS and Arch are spelled as runtime.GOOS and runtime.GOARCH are.
	OS() string
	Arch() string
	// Peers names the other hosts that the task could move to.
	Peers() []string
}

// clock reads Elapsed for timing a wait. The program never sees the reading, so a
// World that logs its answers can offer a Clock method that does not.
func clock(world World) time.Duration {
	if unlogged, ok := world.(interface{ Clock() time.Duration }); ok {
		return unlogged.Clock()
	}
	return world.Elapsed()
}

// worldly describes a function that needs the task's World.
func worldly(name, signature string, call func(*vm.Call, World)) vm.Func {
	return pure(name, signature, func(c *vm.Call) {
		if world, ok := c.Env().(World); ok {
			call(c, world)
		} else {
			c.Throw("denied", "%s is not available here: the program that runs this task must give it a stdlib.World", name)
		}
	})
}

func printTo(stream func(World, []byte) error) func(*vm.Call, World) {
	return func(c *vm.Call, world World) {
		if err := stream(world, bytesOf(c.View(0))); err != nil {
			c.Throw("io", "cannot print: %v", err)
		}
	}
}

func timeNow(c *vm.Call, world World) {
	now := world.Now()
	c.ReturnFloat(float64(now.Unix()) + float64(now.Nanosecond())/1e9)
}

func timeElapsed(c *vm.Call, world World) { c.ReturnFloat(world.Elapsed().Seconds()) }

func hostFact(fact func(World) string) func(*vm.Call, World) {
	return func(c *vm.Call, world World) { c.ReturnStr(fact(world)) }
}

func hostPeers(c *vm.Call, world World) {
	peers := world.Peers()
	names := c.NewList(c.ResultType(), len(peers))
	for _, name := range peers {
		names.Push(c.NewStr(name))
	}
	c.Return(names)
}
