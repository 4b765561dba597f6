package engine

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/godwit-vm/godwit/stdlib"
)

// The first byte of a request to a home says what it is about.
const (
	aboutFiles = 'f'
	aboutInput = 'i'
)

// An inputRequest names one call of os.input, by the step at which it was made.
type inputRequest struct {
	Task string `json:"task"`
	Step uint64 `json:"step"`
}

// inputFromHome reports false if no line has come yet, or the task has been stopped.
func (t *Task) inputFromHome() (reply stdlib.Reply, ok bool) {
	request, _ := json.Marshal(inputRequest{t.link.ID(), t.vm.Steps()}) // Plain data cannot fail.
	answer, err := t.AskHome(append([]byte{aboutInput}, request...), false)
	return reply, err == nil && json.Unmarshal(answer, &reply) == nil
}

// A Desk answers what tasks that are away ask of their home.
type Desk struct {
	means Means

	mu sync.Mutex
	// lastLines are kept by task, since a host may die before it has logged one.
	// The log of any earlier line travels ahead of the next request.
	lastLines map[string]givenLine
}

type givenLine struct {
	step  uint64
	reply []byte
}

// NewDesk serves a home's files and standard input.
func NewDesk(means Means) *Desk { return &Desk{means: means, lastLines: map[string]givenLine{}} }

// Serve answers a request. Any goroutine may call it.
func (d *Desk) Serve(request []byte) []byte {
	var input inputRequest
	switch {
	case len(request) == 0:
	case request[0] == aboutFiles:
		return d.means.Files.Home.Serve(request[1:])
	case request[0] == aboutInput && json.Unmarshal(request[1:], &input) == nil:
		return d.line(input)
	}
	return nil
}

// line holds the lock while it waits, so that a task's lost copy and its new one
// cannot each take a line for one call.
func (d *Desk) line(request inputRequest) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	if last, ok := d.lastLines[request.Task]; ok && last.step == request.Step {
		return last.reply
	}
	ctx, cancel := context.WithTimeout(context.Background(), inputPatience)
	defer cancel()
	reply := d.means.System.Do(ctx, stdlib.Input{})
	if reply.Kind != "" && ctx.Err() != nil {
		return nil
	}
	answer, _ := json.Marshal(reply) // Plain data cannot fail.
	d.lastLines[request.Task] = givenLine{request.Step, answer}
	return answer
}
