package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
)

// showDryRun lists the points and, for a deadline or a budget, says what they would cost.
func showDryRun(c *cluster.Cluster, plan *cluster.SweepPlan, asJSON bool) error {
	if plan.Deadline == 0 && plan.Budget == 0 {
		return showPlan(plan, asJSON)
	}
	estimate, err := c.EstimateSweep(context.Background(), plan)
	if err != nil {
		return err
	} else if asJSON {
		return showPlanAsJSON(plan, &estimate)
	}
	if err := showPlan(plan, false); err != nil {
		return err
	}
	return show(describeEstimate(estimate))
}

func describeEstimate(e cluster.SweepEstimate) string {
	var t table
	t.row("HOST", "CORES", "PRICE", "LOWEST", "A POINT")
	for _, q := range e.Quotes {
		lowest, pace := cluster.Money(q.LowestPrice), "unknown"
		if q.LowestIn > 0 {
			lowest += " in " + roughly(q.LowestIn)
		}
		if e.Measured > 0 {
			pace = roughly(q.SecondsPerPoint)
		}
		t.row(q.Name, q.Cores, cluster.Money(q.Price), lowest, pace)
	}
	var text strings.Builder
	text.WriteString("\n" + t.String() + "\n")
	switch {
	case e.Left == 0:
		text.WriteString("all the points have been run, so nothing more would be spent\n")
	case e.Known:
		fmt.Fprintf(&text, "going by %d measured point(s), the %d still to run would end after about %s, and the sweep would cost about %s", e.Measured, e.Left, roughly(e.Seconds), cluster.Money(e.Cost))
		if e.Spent > 0 {
			fmt.Fprintf(&text, ", of which %s is spent", cluster.Money(e.Spent))
		}
		fmt.Fprintf(&text, "\nthe least cost is %s; the soonest end is after %s, for %s\n", cluster.Money(e.LeastCost), roughly(e.SoonestSeconds), cluster.Money(e.SoonestCost))
	}
	if e.Advice != "" {
		text.WriteString(e.Advice + "\n")
	}
	return text.String()
}

func roughly(seconds float64) string {
	if seconds < 10 {
		return duration(seconds).Round(time.Millisecond).String()
	}
	return duration(seconds).Round(time.Second).String()
}
