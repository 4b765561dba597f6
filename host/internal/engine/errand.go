package engine

import (
	"context"
	"encoding/json"
	"time"

	"github.com/godwit-vm/godwit/stdlib"
)

// inputPatience is how long a wait for a line can hold up a save or a move.
const inputPatience = 100 * time.Millisecond

// RunErrand does what the task waits for and answers it, without holding a core.
// In work that is repeated, it gives the logged reply. The task still waits
// afterwards if it has been stopped, or if no line of input has come yet.
func (t *Task) RunErrand(errand stdlib.Errand) {
	var reply stdlib.Reply
	if logged, ok := t.Recall(); ok && json.Unmarshal(logged, &reply) == nil {
		stdlib.Answer(t.vm, reply)
		return
	}
	reply, done := t.attempt(errand)
	if !done {
		return
	}
	if t.logging {
		logged, _ := json.Marshal(reply) // Plain data cannot fail.
		t.Note(logged)
	}
	stdlib.Answer(t.vm, reply)
}

func (t *Task) attempt(errand stdlib.Errand) (reply stdlib.Reply, done bool) {
	_, isInput := errand.(stdlib.Input)
	if isInput && t.surroundings.Files.Away {
		return t.inputFromHome()
	}
	t.Blocking(errand.String(), func(ctx context.Context) {
		if isInput {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, inputPatience)
			defer cancel()
		}
		reply = t.surroundings.System.Do(ctx, errand)
		done = reply.Kind == "" || ctx.Err() == nil
	})
	return reply, done
}
