package server

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// This file serves figures in Prometheus's text format. It does without
// the client library, whose start-up code would cost every run a millisecond.

// A metric is a gauge or, if its name ends in _total, a counter. Those with
// one name must follow each other.
type metric struct {
	Name, Help string
	Value      float64
	Labels     []metricLabel
}

// A metricLabel tells apart the metrics with one name.
type metricLabel struct {
	Name, Value string
}

// formatMetrics returns the page that Prometheus reads.
func formatMetrics(metrics []metric) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var page []string
	for i, m := range metrics {
		if i == 0 || metrics[i-1].Name != m.Name {
			kind := "gauge"
			if strings.HasSuffix(m.Name, "_total") {
				kind = "counter"
			}
			page = append(page, fmt.Sprintf("# HELP %s %s\n# TYPE %[1]s %[3]s\n", m.Name, m.Help, kind))
		}
		var labels []string
		for _, label := range m.Labels {
			labels = append(labels, label.Name+`="`+escape.Replace(label.Value)+`"`)
		}
		series := m.Name
		if labels != nil {
			series += "{" + strings.Join(labels, ",") + "}"
		}
		page = append(page, series+" "+strconv.FormatFloat(m.Value, 'f', -1, 64)+"\n")
	}
	return strings.Join(page, "")
}

// serveMetrics answers GET /metrics on a listener until that is closed.
func serveMetrics(listener net.Listener, gather func() []metric) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = io.WriteString(w, formatMetrics(gather())) // The reader has gone.
	})
	server := http.Server{Handler: mux, ReadTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	_ = server.Serve(listener) // It always ends with an error.
	_ = server.Close()
}
