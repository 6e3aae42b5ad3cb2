package watch

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

// Metrics is an address at which Run serves /metrics for Prometheus.
type Metrics struct{ listener net.Listener }

// ListenMetrics takes HOST:PORT, or PORT or :PORT for loopback. Port 0 picks a free one.
func ListenMetrics(address string) (*Metrics, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("%q is no address for metrics: give a port, as 9477, or HOST:PORT, as 0.0.0.0:9477 for every interface", address)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if host == "" && errors.Is(err, syscall.EADDRNOTAVAIL) {
		return nil, fmt.Errorf("serving metrics: %w; loopback is down in a new namespace, so run 'ip link set lo up' there", err)
	} else if err != nil {
		return nil, fmt.Errorf("serving metrics: %w", err)
	}
	return &Metrics{listener}, nil
}

// URL is where to scrape.
func (m *Metrics) URL() string { return "http://" + m.listener.Addr().String() + "/metrics" }

// Close gives the address up, as the end of Run also does.
func (m *Metrics) Close() { _ = m.listener.Close() }

func (m *Metrics) serve(take collector) (stop func()) {
	const patience = 10 * time.Second
	registry := prometheus.NewRegistry()
	registry.MustRegister(take, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	server := &http.Server{Handler: mux, ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: 2 * time.Minute}
	go func() { _ = server.Serve(m.listener) }() // it ends with ErrServerClosed
	return func() { _ = server.Close() }
}

// collector reads the source afresh for each scrape.
type collector func() (*Snapshot, error)

// Describe sends nothing, since which series exist depends on the traffic.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (take collector) Collect(out chan<- prometheus.Metric) {
	s, err := take()
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	all := series{out: out}
	all.row("", reflect.ValueOf(*s))
	all.row("", reflect.ValueOf(s.Emulator))
	for _, p := range s.Ports {
		port := all.with("port", p.Name)
		port.row("port_", reflect.ValueOf(p))
		for _, q := range p.Priorities {
			port.with("priority", strconv.Itoa(q.Priority)).row("priority_", reflect.ValueOf(q))
		}
	}
	for _, n := range s.NICs {
		all.with("nic", n.Name).row("nic_", reflect.ValueOf(n))
	}
	for _, qp := range s.QPs {
		if qp.State == Running {
			all.with("peer", qp.Peer).with("qp", fmt.Sprint(qp.Number)).row("qp_", reflect.ValueOf(qp))
		}
	}
}

// series writes metrics that share some labels.
type series struct {
	out           chan<- prometheus.Metric
	names, values []string
}

func (s series) with(name, value string) series {
	n := len(s.names)
	// An interface's name may be any bytes, and a label must be UTF-8.
	return series{s.out, append(s.names[:n:n], name), append(s.values[:n:n], strings.ToValidUTF8(value, "\uFFFD"))}
}

// row writes each field of a struct that has a metric tag, unless it is nil.
func (s series) row(prefix string, row reflect.Value) {
	for field, value := range row.Fields() {
		name, help := field.Tag.Get("metric"), field.Tag.Get("doc")
		switch value = reflect.Indirect(value); {
		case !value.IsValid():
		case field.Anonymous:
			s.row(prefix, value)
		case name == "":
		case value.Kind() == reflect.Map:
			for why, n := range value.Seq2() {
				s.with("reason", why.String()).put(prefix+name, inBaseUnits(n), help)
			}
		default:
			s.put(prefix+name, inBaseUnits(value), help)
		}
	}
}

// put writes a counter if the name ends in _total, and otherwise a gauge.
func (s series) put(name string, value float64, help string) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("rocelab_"+name, help, s.names, nil), kind, value, s.values...)
}

// inBaseUnits gives a figure as Prometheus wants it: in seconds, bytes a second, or 0 and 1.
func inBaseUnits(v reflect.Value) float64 {
	switch x := v.Interface().(type) {
	case result.Nanos:
		return float64(x) / 1e9
	case units.Rate:
		return float64(x) / 8
	case bool:
		if x {
			return 1
		}
		return 0
	}
	return v.Convert(reflect.TypeFor[float64]()).Float()
}
