package broker

import (
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"
)

const maxMetricsConnections = 64

// metricsListener serves /metrics and /debug/pprof/. A nil one serves nothing.
type metricsListener struct {
	registry *prometheus.Registry
	server   *http.Server
}

func serveMetrics(address string) (*metricsListener, error) {
	if address == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("open metrics.listener: %w", err)
	}
	registry, routes := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	// pprof extends the write deadline by the length of a profile.
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxMetricsConnections)) }() // It ends with close.
	return &metricsListener{registry, server}, nil
}

func (m *metricsListener) register(metrics []prometheus.Collector) {
	if m != nil {
		m.registry.MustRegister(metrics...)
	}
}

func (m *metricsListener) close() {
	if m != nil {
		_ = m.server.Close()
	}
}
