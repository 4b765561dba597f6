package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/contacts"
	"github.com/godwit-vm/godwit/host/internal/machine"
	"github.com/godwit-vm/godwit/host/internal/metrics"
	"github.com/godwit-vm/godwit/host/internal/protocol"
	"github.com/godwit-vm/godwit/host/system"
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

func (o HostOptions) check() error {
	addresses := slices.Clone(o.Peers)
	if o.Advertise != "" {
		addresses = append(addresses, o.Advertise)
	}
	for _, address := range addresses {
		if err := contacts.CheckAddress(address); err != nil {
			return err
		}
	}
	return o.Offer.Check()
}

// Check says what is wrong with an offer, before a host is started with it.
func (o Offer) Check() error {
	shares, resources := slices.Sorted(maps.Keys(o.Shares)), slices.Sorted(maps.Keys(o.Resources))
	if err := cmp.Or(checkNames("label", o.Labels), checkNames("resource", resources), checkNames("share", shares)); err != nil {
		return err
	}
	for _, name := range shares {
		if info, err := os.Stat(o.Shares[name].Folder); err != nil || !info.IsDir() {
			return fmt.Errorf("cannot share %q as %s: it is not a folder\nhint: check the path, or make the folder", o.Shares[name].Folder, name)
		}
	}
	for _, what := range o.Allow {
		if !slices.Contains([]string{"exec", "net", "env"}, what) {
			return fmt.Errorf("%q is not something to allow\nhint: choose among exec, net and env", what)
		}
	}
	negative := slices.ContainsFunc(resources, func(name string) bool { return o.Resources[name] < 0 })
	if negative || o.Cores < 0 || !(o.Price >= 0) || math.IsInf(o.Price, 0) {
		return errors.New("cores, resources and the price must be numbers from 0 up\nhint: for example, --cores 4 --resource licence=2 --price 0.02")
	}
	return nil
}

func checkNames(kind string, names []string) error {
	for _, name := range names {
		if name == "" || len(name) > 100 || strings.Trim(name, ".") == "" || strings.ContainsFunc(name, func(r rune) bool { return !fitsName(r) }) {
			return fmt.Errorf("%q cannot name a %s\nhint: use up to 100 letters, digits, '.', '_' and '-'", name, kind)
		}
	}
	return nil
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
func (m *mesh) describe() *HostStatus {
	o := m.options.Offer
	return &HostStatus{
		Name: m.options.Name, OS: runtime.GOOS, Arch: runtime.GOARCH, State: hostReady,
		Cores: o.cores(), Load: machine.Load(), MemoryFree: min(machine.FreeMemory(), o.memory()),
		Offer: protocol.Offer{
			Member: shortKey(m.card.Member), Memory: o.memory(), Labels: o.Labels, Resources: o.Resources,
			Price: o.Price, Shares: slices.Sorted(maps.Keys(o.Shares)), Allow: o.Allow,
		},
	}
}

func (m *mesh) gather() []metrics.Metric {
	status := m.status()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	records, _ := m.cluster.roster.Records() // Then only this member is counted.
	members, hosts, isReady := 1, 1, 0.0
	for _, r := range records {
		if !r.Revoked && r.Key != m.card.Member {
			members++
		}
	}
	if m.group != nil {
		hosts = len(m.alive())
	}
	if status.State == hostReady {
		isReady = 1
	}
	all := []metrics.Metric{
		{Name: "godwit_host_info", Help: "Which host this is.", Value: 1, Labels: []metrics.Label{
			{Name: "name", Value: status.Name}, {Name: "os", Value: status.OS}, {Name: "arch", Value: status.Arch}, {Name: "member", Value: status.Member},
		}},
		{Name: "godwit_ready", Help: "1 while the host takes tasks, 0 while it drains.", Value: isReady},
		{Name: "godwit_tasks", Help: "Tasks on this host.", Value: float64(status.Tasks)},
		{Name: "godwit_cores", Help: "Cores on offer.", Value: float64(status.Cores)},
		{Name: "godwit_load", Help: "The machine's load average over a minute.", Value: status.Load},
		{Name: "godwit_memory_bytes", Help: "Memory on offer.", Value: float64(status.Memory)},
		{Name: "godwit_memory_free_bytes", Help: "Memory on offer that is free.", Value: float64(status.MemoryFree)},
		{Name: "godwit_hosts_alive", Help: "Hosts that this one takes to be alive, itself included.", Value: float64(hosts)},
		{Name: "godwit_members", Help: "Members that are not revoked.", Value: float64(members)},
		{Name: "process_start_time_seconds", Help: "When the host started, since 1970.", Value: float64(m.card.Started) / 1000},
		{Name: "go_goroutines", Help: "Goroutines that exist.", Value: float64(runtime.NumGoroutine())},
		{Name: "go_memstats_sys_bytes", Help: "Memory that Go has from the system.", Value: float64(memory.Sys)},
	}
	for _, name := range slices.Sorted(maps.Keys(status.Resources)) {
		all = append(all, metrics.Metric{
			Name: "godwit_resource", Help: "How many of a resource are on offer.",
			Value: float64(status.Resources[name]), Labels: []metrics.Label{{Name: "resource", Value: name}},
		})
	}
	return all
}
