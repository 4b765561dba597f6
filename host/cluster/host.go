package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/keeper"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/server"
)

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
