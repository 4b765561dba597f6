package engine

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/stdlib"
	"github.com/godwit-vm/godwit/wire"
)

// inputPatience is how long a wait for a line can hold up a save or a move.
const inputPatience = 100 * time.Millisecond

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// An inputCall names one call of os.input, by the step at which it was made.
type inputCall struct {
	Task string `json:"task"`
	Step uint64 `json:"step"`
}

type givenLine struct {
	step  uint64
	reply stdlib.Reply
}

// An Input is a job's standard input, and knows how far the job has read.
//
// Invariant: each line that it has counted is in its task's state, in the log that
// the keeper has of the task, or in last. A task sends its log before it asks again.
type Input struct {
	system stdlib.System
	// turn is held while a line is awaited, so that a task's lost copy and its new
	// one cannot each take a line for one call.
	turn sync.Mutex

	mu    sync.Mutex
	lines uint64
	sum   uint32
	last  map[string]givenLine // By task.
}

// NewInput returns the input of a job that has come to a place in it.
func NewInput(system stdlib.System, place wire.Input) *Input {
	in := &Input{system: system}
	in.GoTo(place)
	return in
}

// GoTo says how far the job has read, before any task runs.
func (in *Input) GoTo(place wire.Input) {
	in.lines, in.sum, in.last = place.Lines, place.Sum, map[string]givenLine{}
	for _, line := range place.Last {
		given := givenLine{step: line.Step}
		if json.Unmarshal(line.Reply, &given.reply) == nil {
			in.last[line.Task] = given
		}
	}
}

// Place returns how far the job has read.
func (in *Input) Place() wire.Input {
	in.mu.Lock()
	defer in.mu.Unlock()
	place := wire.Input{Lines: in.lines, Sum: in.sum}
	for _, task := range slices.Sorted(maps.Keys(in.last)) {
		reply, _ := json.Marshal(in.last[task].reply) // Plain data cannot fail.
		place.Last = append(place.Last, wire.Line{Task: task, Step: in.last[task].step, Reply: reply})
	}
	return place
}

func sumLine(sum uint32, line []byte) uint32 {
	return crc32.Update(crc32.Update(sum, castagnoli, line), castagnoli, []byte{'\n'})
}

// Skip passes over the lines that the job has read, in an input that has begun
// again. It reports whether they were the same, and from now on takes them to be.
func (in *Input) Skip(ctx context.Context) (same bool) {
	var lines uint64
	var sum uint32
	for lines < in.lines {
		reply := in.system.Do(ctx, stdlib.Input{})
		if reply.Absent || reply.Kind != "" {
			break
		}
		lines, sum = lines+1, sumLine(sum, reply.Body)
	}
	same = lines == in.lines && sum == in.sum
	in.lines, in.sum = lines, sum
	return same
}

// line reports false if none has come yet. With mayRepeat, the call may be made again.
func (in *Input) line(ctx context.Context, call inputCall, mayRepeat bool) (stdlib.Reply, bool) {
	in.turn.Lock()
	defer in.turn.Unlock()
	if last, ok := in.last[call.Task]; ok && last.step == call.Step {
		return last.reply, true
	}
	ctx, cancel := context.WithTimeout(ctx, inputPatience)
	defer cancel()
	reply := in.system.Do(ctx, stdlib.Input{})
	if reply.Kind != "" || reply.Absent {
		return reply, reply.Absent || ctx.Err() == nil
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.lines, in.sum = in.lines+1, sumLine(in.sum, reply.Body)
	if mayRepeat {
		in.last[call.Task] = givenLine{call.Step, reply}
	}
	return reply, true
}
