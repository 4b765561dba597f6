package sweep

import (
	"context"
	"time"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep/schedule"
)

// What a sweep and a host say about money. All times count from the message, so their clocks need not agree.
type (
	// AskQuote asks what a host offers. If it names a sweep, it also renews that one's lease and reservation.
	AskQuote struct {
		rpc.Returns[Quote]
		Sweep string // The ID of its process.
		// Ahead is how far the changes of price are wanted.
		Ahead time.Duration
		// Lease is how long the sweep's points may run on without another request. Nil is no limit.
		Lease *time.Duration
		// Cores are those that the sweep uses now, and Holds those that it wants kept for it.
		Cores float64
		Holds []schedule.Hold
	}
	// A Quote leaves out the cores that other sweeps have reserved.
	Quote struct{ Offer schedule.Offer }
	// Release gives up a sweep's reservation.
	Release struct {
		rpc.Returns[rpc.Done]
		Sweep string
	}
)

// listedOffer stands in for the quote of a host that gives none, as one of an earlier release does.
func listedOffer(status rpc.HostStatus) schedule.Offer {
	return schedule.Offer{Name: status.Name, Cores: status.Cores, Price: status.Price}
}

func askQuote(ctx context.Context, d *rpc.Dialer, host membership.Entry, request AskQuote) (schedule.Offer, error) {
	quote, err := rpc.Ask(ctx, d, host, request, rpc.AnswerTime)
	quote.Offer.Name = host.Name
	return quote.Offer, err
}
