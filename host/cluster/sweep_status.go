package cluster

import (
	"context"
	"encoding/json"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// Sweeps describes the sweeps that run with this cluster's folder on this machine,
// oldest first. Each has up to mostRows of its finished rows, picked from all over.
func (c *Cluster) Sweeps(ctx context.Context, mostRows int) ([]SweepStatus, error) {
	runs, err := c.network.ListHere(membership.Job)
	if err != nil {
		return nil, err
	}
	d := c.network.PlainDialer()
	defer d.Close()
	return waiting.Gather(runs, func(e membership.Entry) []SweepStatus {
		var status SweepStatus
		answer, err := d.Ask(ctx, e, rpc.Message{Kind: rpc.Sweep, Offset: uint64(max(mostRows, 0))}, rpc.AnswerTime)
		if err != nil || json.Unmarshal(answer.Body, &status) != nil {
			return nil
		}
		return []SweepStatus{status}
	}), nil
}

// SweepEnd waits for a sweep to end or be stopped, and returns its last status,
// with up to mostRows rows.
func (c *Cluster) SweepEnd(ctx context.Context, sweep string, mostRows int) (status SweepStatus, err error) {
	err = c.tell(ctx, sweep, rpc.Message{Kind: rpc.SweepEnd, Offset: uint64(max(mostRows, 0))}, func(t *jobTalk) error {
		if err := t.next(); err != nil {
			return err
		}
		return json.Unmarshal(t.answer.Body, &status)
	})
	return status, err
}
