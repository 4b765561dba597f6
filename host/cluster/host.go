package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/server"
)

// HostOptions describe a host. docs/cluster.md has the flag for each field.
type HostOptions struct {
	// Name is what programs give to migrate.
	Name string
	// Listen is the UDP address. By default it is a free port: on loopback, or
	// on every interface once the cluster has hosts on other machines.
	Listen string
	// Advertise is where others reach the port, if it is forwarded from elsewhere.
	Advertise string
	// Peers are addresses of hosts to meet, beside those met before.
	Peers []string
	// Metrics is a TCP address at which to serve Prometheus, or empty.
	Metrics string
	Offer   Offer
	// WhenIdle has the host take work only while the machine's own users leave it idle.
	WhenIdle bool
	// LeaveAfter, if positive, stops the host once it has had no work for that long.
	LeaveAfter time.Duration
	// Runtime, if not nil, gives visiting tasks its functions. A host refuses a
	// task that needs one that it lacks.
	Runtime *host.Runtime
	// Owner makes the host serve only one run: see [RunOptions.HostCommand].
	Owner string
	// Notice, if not nil, is told "listening on ADDRESS" once the host is ready,
	// and then what comes and goes. It is called from many goroutines.
	Notice func(string)
}

// An Offer is what a host puts at the disposal of visiting tasks. The zero value
// is the whole machine, with no files, commands or network.
type Offer struct {
	Cores     int
	Memory    uint64         // In bytes.
	Labels    []string       // Words by which tasks can choose the host.
	Resources map[string]int // Things to be counted, such as licences.
	Price     float64        // Of a core for a second.
	// PricePeriods replace Price at their times of day.
	PricePeriods []PricePeriod
	// BusyPrice is added to a sweep's price in proportion to the share of the cores that others use.
	BusyPrice float64
	// Shares are the folders that tasks see as @name/.
	Shares map[string]Share
	// Allow holds any of "exec", "net" and "env".
	Allow []string
}

// A PricePeriod is a part of each day with a price of its own. If Until is before From, it runs over midnight.
type PricePeriod struct {
	From, Until time.Duration // On the host's clock, from midnight.
	Price       float64
}

// String spells the period as --price-at takes it.
func (p PricePeriod) String() string { return server.PricePeriod(p).String() }

// A Share is a folder of a host.
type Share struct {
	Folder   string
	Writable bool
}

// Check says what is wrong with an offer, before a host is started with it.
func (o Offer) Check() error { return o.forServer().Check() }

func (o HostOptions) forServer() server.Options {
	return server.Options{
		Name: o.Name, Listen: o.Listen, Advertise: o.Advertise, Peers: o.Peers, Metrics: o.Metrics,
		Offer: o.Offer.forServer(), WhenIdle: o.WhenIdle, LeaveAfter: o.LeaveAfter,
		Runtime: o.Runtime, Owner: o.Owner, Notice: o.Notice,
	}
}

func (o Offer) forServer() server.Offer {
	shares := map[string]server.Share{}
	for name, share := range o.Shares {
		shares[name] = server.Share(share)
	}
	var periods []server.PricePeriod
	for _, period := range o.PricePeriods {
		periods = append(periods, server.PricePeriod(period))
	}
	return server.Offer{
		Cores: o.Cores, Memory: o.Memory, Labels: o.Labels, Resources: o.Resources,
		Price: o.Price, PricePeriods: periods, BusyPrice: o.BusyPrice, Shares: shares, Allow: o.Allow,
	}
}

// Serve runs visiting tasks until ctx is cancelled, and then hands them over.
func (c *Cluster) Serve(ctx context.Context, options HostOptions) error {
	return server.Serve(ctx, c.network, options.forServer())
}

// Forget removes what this folder remembers of one of its hosts that has stopped
// for good, perhaps on another machine. If the host's store holds detached jobs
// it is kept, and Forget returns their names.
func (c *Cluster) Forget(host string) (kept []string, err error) {
	return server.Forget(c.network, host)
}

// Hosts asks every host how it is, and lists them by name.
func (c *Cluster) Hosts(ctx context.Context) ([]HostStatus, error) {
	d := c.newCaller()
	defer d.Close()
	entries, err := c.network.List(membership.Host)
	err = cmp.Or(err, c.network.Refusal())
	if err != nil {
		return nil, err
	}
	hosts := d.Describe(ctx, entries)
	slices.SortStableFunc(hosts, func(a, b HostStatus) int { return cmp.Compare(a.Name, b.Name) })
	return hosts, nil
}

// Drain has a host move its tasks away and take no more, and returns once it has
// none. With undo, the host takes tasks again.
func (c *Cluster) Drain(ctx context.Context, host string, undo bool) error {
	d := c.newCaller()
	defer d.Close()
	entry, err := c.network.FindHost("", host)
	if err == nil {
		_, err = rpc.Ask(ctx, d.Dialer, entry, rpc.Drain{Undo: undo}, 0)
	}
	if err != nil {
		return keeper.HostErrorf("host %q: %v", host, err)
	}
	return nil
}
