package cluster

import (
	"context"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep"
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
		status, err := rpc.Ask(ctx, d, e, sweep.GetStatus{MostRows: mostRows}, rpc.AnswerTime)
		if err != nil {
			return nil
		}
		return []SweepStatus{status}
	}), nil
}

// SweepEnd waits for a sweep to end or be stopped, and returns its last status,
// with up to mostRows rows.
func (c *Cluster) SweepEnd(ctx context.Context, name string, mostRows int) (SweepStatus, error) {
	heard := rpc.On(func(rpc.Done) error { return nil })
	return askJob(ctx, c, name, "", sweep.AwaitEnd{MostRows: mostRows}, heard)
}
