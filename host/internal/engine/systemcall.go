package engine

import (
	"context"
	"encoding/json"

	"github.com/godwit-vm/godwit/stdlib"
)

// RecallSystemCall answers the system call that the task waits for from its log, and reports whether it could.
func (t *Task) RecallSystemCall() bool {
	var reply stdlib.Reply
	logged, ok := t.Recall()
	if !ok || json.Unmarshal(logged, &reply) != nil {
		return false
	}
	stdlib.Answer(t.vm, reply)
	return true
}

// BeginCommand readies the job's files for the command that the task waits for.
func (t *Task) BeginCommand() {
	if t.Logging() && t.program.ChangesFiles() && t.FileView().Files != nil {
		t.Files().BeginCommand()
	}
}

// EndCommand is AnswerSystemCall for a command. The journal has a success at once, so that it is
// not run again. A failure waits for the next change, so that a job which fails on it tries again.
func (t *Task) EndCommand(reply stdlib.Reply) {
	failed := reply.Kind != "" || reply.Code != 0
	if !failed {
		t.AnswerSystemCall(reply)
	}
	if t.Logging() && t.program.ChangesFiles() && t.UsesFiles() {
		t.Files().EndCommand()
	}
	if failed {
		t.AnswerSystemCall(reply)
	}
}

// AnswerSystemCall gives the task a reply that it has not had before.
func (t *Task) AnswerSystemCall(reply stdlib.Reply) {
	if t.log.On() {
		logged, _ := json.Marshal(reply) // Plain data cannot fail.
		t.Note(logged)
	}
	stdlib.Answer(t.vm, reply)
}

// AwaitInput answers a task that waits for a line, without holding a core. The task
// still waits afterwards if it has been stopped, or if no line has come yet.
func (t *Task) AwaitInput() {
	call := inputCall{Task: t.link.ID(), Step: t.vm.Steps()}
	var reply stdlib.Reply
	var done bool
	if t.surroundings.Files.Away {
		request, _ := json.Marshal(call) // Plain data cannot fail.
		answer, err := t.askHome(aboutInput, request)
		done = err == nil && json.Unmarshal(answer, &reply) == nil
	} else {
		t.link.SendLog()
		t.Blocking(stdlib.Input{}.String(), func(ctx context.Context) { reply, done = t.surroundings.Input.line(ctx, call, t.log.On()) })
	}
	if done {
		t.AnswerSystemCall(reply)
	}
}
