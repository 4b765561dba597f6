package cluster

import (
	"context"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// NoMoney is the budget that allows only hosts that are free.
const NoMoney = sweep.NoMoney

// Money spells a sum as a sweep's notices do.
func Money(sum float64) string { return sweep.Money(sum) }

// ErrBudget says that a sweep has points left for which there is no money.
var ErrBudget = sweep.ErrBudget

// SweepStatus describes a sweep.
// Its fields are Budget, CoresWanted, Deadline, Earlier, ExpectedCost, Failed, Hosts, ID, Movable, OK, Optimize, Out, Params,
// Paused, Points, Rate, Results, Rows, Running, Search, Seconds, SecondsLeft, Spent, State, Warning, What and Why.
type SweepStatus = sweep.Status

// A SweepSearch is how a search stands.
// Its fields are Best, Cloned, Field, Goal and Records.
type SweepSearch = sweep.Search

// A SweepRecord is a trial that is better than all before it.
// Its fields are Point and Value.
type SweepRecord = sweep.Record

// A SweepHost is what a sweep has had of one host.
// Its fields are Cores, Finished, Name, Price, Running, SecondsPerPoint and Spent.
type SweepHost = schedule.Usage

// SweepOptions say what to run for many values of its params.
// Its fields are Budget, CloneEvery, Collect, Command, Deadline, Job, Maximize, Minimize, Name, NoHalving, Notice, Optimize, Out, Program,
// Progress, Repeat, Rerun, Reserve, Retries, SameSeed, Sample, Send, Source, Stderr, Stdout, Supply, Table, Timeout, Trials, Update and Values.
type SweepOptions = sweep.Options

// A SweepPlan is the points that a sweep would run.
// Its fields are Options, Params, Points and What.
type SweepPlan = sweep.Plan

// PlanSweep checks all that can be checked without running or writing anything.
func PlanSweep(ctx context.Context, options SweepOptions) (*SweepPlan, error) {
	return sweep.NewPlan(ctx, options)
}

// Sweep runs the points that its journal does not have as succeeded, on the cluster's
// hosts or else here. If ctx ends first, it saves the points that run and returns
// [ErrPaused]. A point that fails is no error. The status has no ID if it never began.
func (c *Cluster) Sweep(ctx context.Context, plan *SweepPlan) (SweepStatus, error) {
	return sweep.Run(ctx, c.network, plan)
}

// A SweepEstimate is what a sweep would take with the hosts' present quotes.
// Its fields are Advice, Cost, Fits, Known, LeastCost, Left, Measured, Quotes, Seconds, SoonestCost, SoonestSeconds and Spent.
type SweepEstimate = sweep.Estimate

// A SweepQuote is what one host offers a sweep.
// Its fields are Cores, LowestIn, LowestPrice, Name, Price and SecondsPerPoint.
type SweepQuote = sweep.QuotedHost

// EstimateSweep goes by the hosts' quotes and the points in the sweep's journal, which it only reads.
func (c *Cluster) EstimateSweep(ctx context.Context, plan *SweepPlan) (SweepEstimate, error) {
	return sweep.NewEstimate(ctx, c.network, plan)
}

// Sweeps describes the sweeps that run with this cluster's folder on this machine,
// oldest first. Each has its failed rows and up to mostRows of the others, picked from all over.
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
