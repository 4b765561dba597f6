package sweep

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

// This file works out what a sweep would cost, without running, reserving or writing anything.

// An Estimate is what a sweep would take with the hosts' present quotes.
type Estimate struct {
	// Left are the points still to run, and Measured the rows whose times are known.
	Left     int64 `json:"left"`
	Measured int64 `json:"measured"`
	// Known is false if there is no measured point or no host. Then only Advice has more to say.
	Known bool `json:"known"`
	// Seconds and Cost are those of the plan. Cost includes Spent, as the budget does.
	Seconds float64 `json:"seconds"`
	Cost    float64 `json:"cost"`
	Spent   float64 `json:"spent"`
	// Fits says that the plan meets both the deadline and the budget.
	Fits bool `json:"fits"`
	// LeastCost is for any time, and SoonestSeconds for any money, of which it takes SoonestCost.
	LeastCost      float64 `json:"least_cost"`
	SoonestSeconds float64 `json:"soonest_seconds"`
	SoonestCost    float64 `json:"soonest_cost"`
	// Advice says why the figures are not known, or why they do not fit, and what to try.
	Advice string       `json:"advice"`
	Quotes []QuotedHost `json:"quotes"`
}

// A QuotedHost is what a host offers now.
type QuotedHost struct {
	Name  string  `json:"name"`
	Cores int     `json:"cores"` // Those that no sweep has reserved.
	Price float64 `json:"price"`
	// LowestPrice is the lowest to come, which is first asked after LowestIn seconds.
	LowestPrice     float64 `json:"lowest_price"`
	LowestIn        float64 `json:"lowest_in"`
	SecondsPerPoint float64 `json:"seconds_per_point"` // 0 if no point has been measured anywhere.
}

// NewEstimate does the work of cluster.Cluster.EstimateSweep.
func NewEstimate(ctx context.Context, c *rpc.Cluster, plan *Plan) (Estimate, error) {
	past, err := readPast(plan)
	if err != nil {
		return Estimate{}, hint.Errorf("%s: %w", JournalOf(plan.Out), err)
	}
	e := Estimate{Left: past.left, Measured: past.times.all.count, Spent: past.spent, Quotes: []QuotedHost{}}
	offers := gatherQuotes(ctx, c, plan)
	if len(offers) == 0 && plan.Supply == nil {
		offers = []schedule.Offer{{Name: rpc.Home, Cores: runtime.GOMAXPROCS(0)}}
	}
	scheduler := schedule.New(plan.goal(), e.Left, nil, e.Spent)
	scheduler.SetHosts(offers)
	past.times.recall(scheduler, offers)
	for _, offer := range offers {
		e.Quotes = append(e.Quotes, quotedHost(offer, past.times.on(offer.Name)))
	}
	f, ok := scheduler.Forecast()
	switch {
	case e.Left == 0:
		e.Known, e.Fits = true, true
		e.Cost, e.LeastCost, e.SoonestCost = e.Spent, e.Spent, e.Spent
	case !ok:
		e.Advice = hint.Join("the cost is not known, since no host is running", "start one, or bring nodes with `godwit slurm up`")
	case f.Rough:
		e.Advice = hint.Join(fmt.Sprintf("the cost is not known, since %s has no measured point", JournalOf(plan.Out)),
			"run the sweep into the same --out with one value for each param; that point then counts as done")
	default:
		e.adopt(plan, f)
	}
	return e, nil
}

func (e *Estimate) adopt(plan *Plan, f schedule.Forecast) {
	e.Known, e.Seconds, e.Cost = true, tidy(f.End), tidy(f.Cost)
	e.LeastCost, e.SoonestSeconds, e.SoonestCost = tidy(f.LeastCost), tidy(f.Soonest), tidy(f.SoonestCost)
	text, flags := explain(plan, f, troubleOf(plan, f))
	e.Fits, e.Advice = text == "", text
	if flags != "" {
		e.Advice = hint.Join(text, flags+" would do")
	}
}

func quotedHost(offer schedule.Offer, seconds float64) QuotedHost {
	q := QuotedHost{Name: offer.Name, Cores: offer.Cores, Price: offer.Price, LowestPrice: offer.Price, SecondsPerPoint: tidy(seconds)}
	for _, change := range offer.Changes {
		if change.Price < q.LowestPrice {
			q.LowestPrice, q.LowestIn = change.Price, math.Ceil(change.At)
		}
	}
	return q
}

func gatherQuotes(ctx context.Context, c *rpc.Cluster, plan *Plan) []schedule.Offer {
	d := c.NewDialer()
	defer d.Close()
	hosts := c.HostsFor("")
	listed, _ := plan.suitable(d.Describe(ctx, hosts))
	return waiting.Gather(listed, func(offer schedule.Offer) []schedule.Offer {
		i := slices.IndexFunc(hosts, func(e membership.Entry) bool { return e.Name == offer.Name })
		if i < 0 {
			return nil
		}
		if quote, err := askQuote(ctx, d, hosts[i], AskQuote{Ahead: plan.Deadline}); err == nil {
			offer = quote
		}
		return []schedule.Offer{offer}
	})
}
