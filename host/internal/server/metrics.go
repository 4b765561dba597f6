package server

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file serves figures in Prometheus's text format. It does without
// the client library, whose start-up code would cost every run a millisecond.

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
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = io.WriteString(w, s.measure()) // The reader has gone.
	})
	web := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	start = func() { go web.Serve(port) }              //nolint:errcheck // It always ends with an error.
	stop = func() { _, _ = web.Close(), port.Close() } // The port is not yet the server's if that never started.
	return start, stop, nil
}

func (s *server) measure() string {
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
	var page metricsPage
	page.gauge("godwit_host_info", "Which host this is.", 1,
		label("name", status.Name), label("os", status.OS), label("arch", status.Arch), label("member", status.Member))
	page.gauge("godwit_ready", "1 while the host takes tasks, 0 while it drains.", isReady)
	page.gauge("godwit_tasks", "Tasks on this host.", float64(status.Tasks))
	page.gauge("godwit_cores", "Cores on offer.", float64(status.Cores))
	page.gauge("godwit_load", "The machine's load average over a minute.", status.Load)
	page.gauge("godwit_memory_bytes", "Memory on offer.", float64(status.Memory))
	page.gauge("godwit_memory_free_bytes", "Memory on offer that is free.", float64(status.MemoryFree))
	page.gauge("godwit_hosts_alive", "Hosts that this one takes to be alive, itself included.", float64(hosts))
	page.gauge("godwit_members", "Members that are not revoked.", float64(members))
	page.gauge("process_start_time_seconds", "When the host started, since 1970.", float64(m.Card.Started)/1000)
	page.gauge("go_goroutines", "Goroutines that exist.", float64(runtime.NumGoroutine()))
	page.gauge("go_memstats_sys_bytes", "Memory that Go has from the system.", float64(memory.Sys))
	for _, name := range slices.Sorted(maps.Keys(status.Resources)) {
		page.gauge("godwit_resource", "How many of a resource are on offer.", float64(status.Resources[name]), label("resource", name))
	}
	return page.text
}

// A metricsPage is what Prometheus reads.
type metricsPage struct{ text, lastName string }

// gauge adds a figure. Those with one name must follow each other.
func (p *metricsPage) gauge(name, help string, value float64, labels ...string) {
	if name != p.lastName {
		p.text += fmt.Sprintf("# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
	}
	p.lastName = name
	if len(labels) > 0 {
		name += "{" + strings.Join(labels, ",") + "}"
	}
	p.text += name + " " + strconv.FormatFloat(value, 'f', -1, 64) + "\n"
}

func label(name, value string) string {
	return name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}
