package solo

import (
	"context"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/stdlib"
)

// clockGrain is how far a clock must move before a task sees it. A loop that does little but read one would otherwise fill the memory.
const clockGrain = 20 * time.Microsecond

// outside is a job's dealings with the world. Unlike the job's state, it never goes back.
type outside struct {
	options Options

	clock, date tape[time.Duration]
	prints      tape[error]
	replies     tape[*systemCall]   // At the start of a turn; nil if none had come.
	fileLogs    map[string]*fileLog // By task. It is nil if the job cannot go back.
	spool       spool

	// The job's clock runs only while the job goes further than it has been.
	furthest Moment
	spent    time.Duration
	began    time.Time // When the present advance did.

	calls    map[callKey]*systemCall // Those whose reply is not on the tape yet.
	finished chan struct{}
	running  sync.WaitGroup
}

// marks are a job's positions on the tapes.
type marks struct{ clock, date, prints, replies uint64 }

// A callKey names a system call by the step at which a task made it.
type callKey struct {
	task string
	step uint64
}

type systemCall struct {
	callKey
	isInput bool
	cancel  context.CancelFunc
	done    chan struct{}
	reply   stdlib.Reply
}

func (o *outside) open(options Options) {
	o.options, o.calls, o.finished = options, map[callKey]*systemCall{}, make(chan struct{}, 1)
}

func (o *outside) reach(now Moment) {
	if o.furthest.Before(now) {
		o.furthest, o.spent = now, o.elapsed()
	}
}

func (o *outside) elapsed() time.Duration { return o.spent + time.Since(o.began) }

func read(clock *tape[time.Duration], position *uint64, now func() time.Duration) time.Duration {
	return clock.next(position, func() time.Duration {
		last, now := clock.last(), now()
		if (now - last).Abs() < clockGrain {
			return last
		}
		return now
	})
}

func (j *Job) elapsed() time.Duration {
	o := &j.outside
	return read(&o.clock, &j.marks.clock, func() time.Duration { return max(o.clock.last(), o.elapsed()) })
}

// hearOutside wakes the tasks whose time or reply has come. If no task is ready it
// first waits for that, and reports false if ctx ends meanwhile.
func (j *Job) hearOutside(ctx context.Context) bool {
	o := &j.outside
	if !o.replies.has(j.marks.replies) {
		for _, id := range j.calling {
			o.start(j.tasks[id])
		}
		if len(j.ready) == 0 && !j.waitOutside(ctx) {
			o.spent, o.began = o.elapsed(), time.Now()
			return false
		}
	}
	if call := o.replies.next(&j.marks.replies, j.takeReply); call != nil {
		j.deliver(call)
	}
	for now := j.elapsed(); len(j.timers) > 0 && j.timers[0].due <= now; {
		t := j.tasks[j.timers[0].task]
		t.due, j.timers = true, j.timers[1:]
		j.wake(t)
	}
	return true
}

func (j *Job) deliver(call *systemCall) {
	if i := slices.Index(j.calling, call.task); i >= 0 {
		j.calling, j.tasks[call.task].reply = slices.Delete(j.calling, i, i+1), &call.reply
		j.wake(j.tasks[call.task])
	}
}

func (j *Job) waitOutside(ctx context.Context) bool {
	var due <-chan time.Time
	if len(j.timers) > 0 {
		due = time.After(j.timers[0].due - j.outside.elapsed() + clockGrain)
	}
	for j.firstReply() == nil {
		select {
		case <-due:
			return true
		case <-j.outside.finished:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func keyOf(t *Task) callKey { return callKey{t.ID, t.VM.Steps()} }

func (j *Job) firstReply() *systemCall {
	for _, id := range j.calling {
		call := j.outside.calls[keyOf(j.tasks[id])]
		select {
		case <-call.done:
			return call
		default:
		}
	}
	return nil
}

func (j *Job) takeReply() *systemCall {
	call := j.firstReply()
	if call != nil {
		delete(j.outside.calls, call.callKey)
	}
	return call
}

// start makes the system call that a task waits in, unless that has been made.
func (o *outside) start(t *Task) {
	if o.calls[keyOf(t)] != nil {
		return
	}
	request := stdlib.RequestOf(t.VM).(stdlib.SystemCall)
	_, isInput := request.(stdlib.Input)
	flushErr := o.flush()
	ctx, cancel := context.WithCancel(context.Background())
	call := &systemCall{callKey: keyOf(t), isInput: isInput, cancel: cancel, done: make(chan struct{})}
	o.calls[call.callKey] = call
	o.running.Go(func() {
		defer cancel()
		if flushErr != nil {
			call.reply = stdlib.Reply{Kind: "io", Message: flushErr.Error()}
		} else {
			call.reply = o.options.System.Do(ctx, request)
		}
		close(call.done)
		select {
		case o.finished <- struct{}{}:
		default:
		}
	})
}

// abandon ends the system call of a task that will not go on, if it has one.
func (o *outside) abandon(t *Task) {
	if call := o.calls[keyOf(t)]; call != nil {
		call.cancel()
		delete(o.calls, call.callKey)
	}
}

func (o *outside) flush() error {
	if o.options.Files == nil {
		return nil
	}
	return o.options.Files.Flush(false)
}

func (o *outside) rest() error {
	for key, call := range o.calls {
		if !call.isInput {
			continue
		}
		call.cancel()
		<-call.done
		if call.reply.Kind != "" { // It has taken no line, so it can be made again.
			delete(o.calls, key)
		}
	}
	return o.flush()
}

func (o *outside) close() {
	for _, call := range o.calls {
		call.cancel()
	}
	o.running.Wait()
	o.spool.close()
}

// A world is a task's stdlib.World.
type world struct {
	job  *Job
	view stdlib.FileView
}

func newWorld(j *Job, t *Task) *world {
	w := &world{job: j}
	switch files := j.options.Files; {
	case files != nil && j.outside.fileLogs != nil:
		w.view.Files = &loggedFiles{outside: &j.outside, task: t}
	case files != nil:
		w.view.Files = sharedFiles{files}
	}
	return w
}

// serve makes the world that of a task's copy.
func (w *world) serve(t *Task) {
	if files, ok := w.view.Files.(*loggedFiles); ok {
		files.task = t
	}
}

func (w *world) Print(text []byte) error  { return w.print(w.job.options.Stdout, text) }
func (w *world) Eprint(text []byte) error { return w.print(w.job.options.Stderr, text) }

func (w *world) print(out io.Writer, text []byte) error {
	return w.job.outside.prints.next(&w.job.marks.prints, func() (err error) {
		if out != nil {
			_, err = out.Write(text)
		}
		return err
	})
}

func (w *world) Now() time.Time {
	now := func() time.Duration { return time.Duration(time.Now().UnixNano()) }
	return time.Unix(0, int64(read(&w.job.outside.date, &w.job.marks.date, now)))
}

func (w *world) Elapsed() time.Duration     { return w.job.elapsed() }
func (w *world) FileView() *stdlib.FileView { return &w.view }
func (*world) HostName() string             { return "home" }
func (*world) OS() string                   { return runtime.GOOS }
func (*world) Arch() string                 { return runtime.GOARCH }
func (*world) Peers() []string              { return nil }
