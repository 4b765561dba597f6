package engine

import (
	"context"
	"encoding/json"
)

// The first byte of a request to a home says what it is about.
const (
	aboutFiles = 'f'
	aboutInput = 'i'
)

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
