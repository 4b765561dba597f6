package cluster

import (
	"context"
	"encoding/json"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// A History is the latest stays of a job's tasks, with those that have ended.
// Its fields are Forgotten and Stays.
type History = traffic.History

// A Stay is a time that a task has spent on one host, and why it came.
// Its fields are From, Host, Task, Until and Why.
type Stay = traffic.Span

// History says where the tasks of a running job have been since it was last started or resumed.
func (c *Cluster) History(ctx context.Context, job string) (history History, err error) {
	err = c.tell(ctx, job, rpc.Message{Kind: rpc.History}, func(t *jobTalk) error {
		return json.Unmarshal(t.answer.Body, &history)
	})
	return history, err
}
