package server

import (
	"fmt"
	"maps"
	"net"
	"runtime"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/hint"
)

// openMetrics takes the port, if one is asked for, before the host is announced.
func (s *server) openMetrics() (start, stop func(), err error) {
	if s.options.Metrics == "" {
		return func() {}, func() {}, nil
	}
	port, err := net.Listen("tcp", s.options.Metrics)
	if err != nil {
		return nil, nil, hint.Errorf("cannot serve metrics on %q: %w", s.options.Metrics, err).Suggest("give a free TCP port, such as 127.0.0.1:9100")
	}
	s.tell(fmt.Sprintf("metrics at http://%s/metrics", port.Addr()))
	return func() { go serveMetrics(port, s.measure) }, func() { _ = port.Close() }, nil
}

func (s *server) measure() []metric {
	status, m := s.status(), s.mesh
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	records, _ := s.cluster.Roster.Records() // Then only this member is counted.
	members, hosts, isReady := 1, 1, 0.0
	for _, r := range records {
		if !r.Revoked && r.Key != m.Card.Member {
			members++
		}
	}
	if s.options.Owner == "" { // A throwaway host is in no gossip.
		hosts = len(m.Alive())
	}
	if status.State == rpc.HostReady {
		isReady = 1
	}
	all := []metric{
		{Name: "godwit_host_info", Help: "Which host this is.", Value: 1, Labels: []metricLabel{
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
		{Name: "process_start_time_seconds", Help: "When the host started, since 1970.", Value: float64(m.Card.Started) / 1000},
		{Name: "go_goroutines", Help: "Goroutines that exist.", Value: float64(runtime.NumGoroutine())},
		{Name: "go_memstats_sys_bytes", Help: "Memory that Go has from the system.", Value: float64(memory.Sys)},
	}
	for _, name := range slices.Sorted(maps.Keys(status.Resources)) {
		all = append(all, metric{
			Name: "godwit_resource", Help: "How many of a resource are on offer.",
			Value: float64(status.Resources[name]), Labels: []metricLabel{{Name: "resource", Value: name}},
		})
	}
	return all
}
