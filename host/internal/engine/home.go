package engine

import (
	"context"
	"encoding/json"
	"errors"
)

// This file holds both ends of what a task that is away asks of its home.

// The first byte of a request to a home says what it is about.
const (
	aboutFiles = 'f'
	aboutInput = 'i'
)

var errNoHome = errors.New("the task has no home")

// askHome has the job's home serve a request, and blocks until it has.
func (w *world) askHome(about byte, request []byte) ([]byte, error) {
	if w.link == nil {
		return nil, errNoHome
	}
	return w.link.AskHome(append([]byte{about}, request...))
}

// Serve answers what a task that is away asks of its home. Any goroutine may call it.
func (m Means) Serve(request []byte) []byte {
	var call inputCall
	switch {
	case len(request) == 0:
	case request[0] == aboutFiles:
		return m.Files.Home.Serve(request[1:])
	case request[0] == aboutInput && json.Unmarshal(request[1:], &call) == nil:
		if reply, ok := m.Input.line(context.Background(), call, true); ok {
			answer, _ := json.Marshal(reply) // Plain data cannot fail.
			return answer
		}
	}
	return nil
}
