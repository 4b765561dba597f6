package server

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/files"
	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sched"
	"github.com/godwit-vm/godwit/host/system"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/machine"
	"github.com/godwit-vm/godwit/stdlib"
)

// An Offer is what a host puts at the disposal of visiting tasks. The zero value
// is the whole machine, with no files, commands or network.
type Offer struct {
	Cores     int
	Memory    uint64
	Labels    []string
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

// A Share is a folder of a host.
type Share struct {
	Folder   string
	Writable bool
}

func (o Options) check() error {
	addresses := slices.Clone(o.Peers)
	if o.Advertise != "" {
		addresses = append(addresses, o.Advertise)
	}
	for _, address := range addresses {
		if err := membership.CheckAddress(address); err != nil {
			return err
		}
	}
	return o.Offer.Check()
}

// Check says what is wrong with an offer, before a host is started with it.
func (o Offer) Check() error {
	shares, resources := slices.Sorted(maps.Keys(o.Shares)), slices.Sorted(maps.Keys(o.Resources))
	if err := cmp.Or(rpc.CheckNames("label", o.Labels), rpc.CheckNames("resource", resources), rpc.CheckNames("share", shares)); err != nil {
		return err
	}
	for _, name := range shares {
		if info, err := os.Stat(o.Shares[name].Folder); err != nil || !info.IsDir() {
			return hint.Errorf("cannot share %q as %s: it is not a folder", o.Shares[name].Folder, name).Suggest("check the path, or make the folder")
		}
	}
	for _, what := range o.Allow {
		if !slices.Contains([]string{"exec", "net", "env"}, what) {
			return hint.Errorf("%q is not something to allow", what).Suggest("choose among exec, net and env")
		}
	}
	negative := slices.ContainsFunc(resources, func(name string) bool { return o.Resources[name] < 0 })
	if negative || o.Cores < 0 || !isPrice(o.Price) {
		return hint.Errorf("cores, resources and the price must be numbers from 0 up").Suggest("for example, --cores 4 --resource licence=2 --price 0.02")
	}
	return o.checkPrices()
}

// system is what visiting tasks may do. Commands run in folder, or else in the host's own.
func (o Offer) system(folder string) (allowed stdlib.System) {
	if slices.Contains(o.Allow, "env") {
		allowed.Getenv = system.Getenv
	}
	if slices.Contains(o.Allow, "exec") {
		allowed.Run = system.Commands(folder)
	}
	if slices.Contains(o.Allow, "net") {
		allowed.Fetch = system.Fetch
	}
	return allowed
}

func (o Offer) cores() int { return cmp.Or(o.Cores, runtime.GOMAXPROCS(0)) }

func (o Offer) memory() uint64 { return cmp.Or(o.Memory, uint64(machine.Memory())) }

// describe returns the status of a host that is ready and has no tasks.
func (s *server) describe() rpc.HostStatus {
	o := s.options.Offer
	return rpc.HostStatus{
		Name: s.options.Name, OS: runtime.GOOS, Arch: runtime.GOARCH, State: rpc.HostReady,
		Cores: o.cores(), Load: machine.Load(), MemoryFree: min(machine.FreeMemory(), o.memory()),
		Offer: rpc.Offer{
			Member: rpc.ShortKey(s.mesh.Card.Member), Memory: o.memory(), Labels: o.Labels, Resources: o.Resources,
			Price: o.priceAt(time.Now()), Shares: slices.Sorted(maps.Keys(o.Shares)), Allow: o.Allow,
		},
	}
}

// newAgent makes the agent of a host.
func (s *server) newAgent() *sched.Agent {
	offer := s.options.Offer
	record := sched.Record{
		Key:    sched.Key{Host: s.options.Name, Owner: s.options.Owner},
		Allows: sched.PermitsNamed(offer.Allow), Shares: slices.Sorted(maps.Keys(offer.Shares)), Memory: offer.memory(),
	}
	for _, name := range slices.Sorted(maps.Keys(offer.Resources)) {
		count := uint64(offer.Resources[name])
		record.Resources = append(record.Resources, sched.Resource{Name: name, Total: count, Spare: count})
	}
	return sched.NewAgent(sched.AgentConfig{Offer: record, Cores: s.cores, Machine: machine.Available, Now: machine.Uptime, Seed: rand.Uint64()})
}

func (s *server) openShares() (*files.Shares, error) {
	c, options := s.cluster, s.options
	folders := map[string]*files.Folder{}
	for name, share := range options.Offer.Shares {
		folder, err := files.Confine(share.Folder, share.Writable, c.Folder)
		if err != nil {
			for _, opened := range folders {
				opened.Close()
			}
			return nil, hint.Errorf("cannot share %q as %s: %w", share.Folder, name, err).Suggest("check that this user may read it")
		}
		folders[name] = folder
	}
	shares := files.NewShares(options.Name, folders, filepath.Join(c.Folder, "share-journals"))
	go shares.Tidy()
	return shares, nil
}

// surroundings are what a visiting job's tasks see, and so all that they may do.
func (s *server) surroundings(terms rpc.Terms) engine.Surroundings {
	return engine.Surroundings{
		HostName: s.options.Name,
		Peers:    func() []string { return s.cluster.Peers(terms.Keeper, s.options.Name) },
		Find: func(wanted engine.Wanted) string {
			if s.describe().Has(wanted) {
				return s.options.Name
			}
			return s.mesh.Dialer.Roomiest(context.Background(), terms.Keeper, sched.Filter{Wanted: &wanted})
		},
		Means: engine.Means{System: s.options.Offer.system(""), Files: files.Place{Away: true, Shares: s.shares.For(cmp.Or(terms.Life, terms.Keeper+"/"+terms.Job), terms.Keeper, terms.Lenient)}},
	}
}

// letsAct reports whether a program's tasks can act on the world from this host.
func (s *server) letsAct(program *engine.Program) bool {
	offer := s.options.Offer
	mayCall := slices.Contains(offer.Allow, "exec") || slices.Contains(offer.Allow, "net")
	mayWrite := slices.ContainsFunc(slices.Collect(maps.Values(offer.Shares)), func(share Share) bool { return share.Writable })
	return mayCall && program.CallsOut() || mayWrite && (program.ChangesFiles() || program.IsSession())
}
