package runner

import (
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/vm/bytecode"
	"github.com/godwit-vm/godwit/wire"
)

// A Rest says that a session has finished an entry. After a host is lost it may be told again.
type Rest struct {
	Unit    int
	Failure *engine.Failure
	Set     []byte // After a failure, a 1 for each global that has a value.
}

// A Watcher follows a session. Its functions are called in order with the job's output.
type Watcher struct {
	Begun  func()
	Rested func(Rest)
}

// Watch makes Run wait for more entries when a session has run all that it has.
func (j *Job) Watch(w *Watcher) { j.watcher = w }

func (o outside) Rested(m traffic.Rested) {
	if o.run == nil {
		if !o.source.Program().IsSession() {
			o.keeper.AfterTasks(func() { o.stop(stop{rested: true}) })
		}
	} else if w := o.watcher; w != nil {
		rest := Rest{int(m.Unit), (*engine.Failure)(m.Failure), m.Set}
		o.run.printer.Put(func() { w.Rested(rest) })
	}
}

// The methods below are for a session that has begun, from one goroutine.

// Enter adds a unit, which the main task runs when it has run those before it.
func (j *Job) Enter(unit *bytecode.Unit) error {
	grown, err := j.source.Program().Extend(unit)
	if err != nil {
		return err
	}
	body := (&wire.Program{Units: []*bytecode.Unit{unit}}).Bytes()
	j.do(func() {
		j.source.Grow(grown)
		j.worker.Use(grown)
		j.keeper.Grow(len(grown.Code().Units)-1, body)
	})
	return nil
}

// Abort asks for a unit to be ended with a failure. That is ignored at some
// moments, such as in a move, so ask until it has rested.
func (j *Job) Abort(unit int, failure *engine.Failure) {
	j.do(func() { j.keeper.Abort(uint64(unit), (*wire.Failure)(failure)) })
}

// Finish ends the session as a program ends: once its other tasks have, or cannot go on.
func (j *Job) Finish() { j.do(func() { j.keeper.AfterTasks(j.keeper.End) }) }

// SetEntries changes the source that the job's snapshots carry.
func (j *Job) SetEntries(encode func() []byte) { j.do(func() { j.entries = encode }) }

// Host returns the name of the one that has the main task.
func (j *Job) Host() string {
	return await(j, func(answer func(string)) { answer(j.keeper.MainHost()) })
}
