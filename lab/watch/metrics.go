package watch

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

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
	all.emulator(s)
	for i := range s.Ports {
		all.with("port", s.Ports[i].Name).port(&s.Ports[i])
	}
	for i := range s.NICs {
		all.with("nic", s.NICs[i].Name).nic(&s.NICs[i])
	}
	for _, qp := range s.QPs {
		if qp.State == Running {
			all.with("peer", qp.Peer).with("qp", fmt.Sprint(qp.Number)).qp(&qp)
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

// put writes a counter if the name ends in _total, and otherwise a gauge.
func put[N ~int64 | ~uint64 | ~float64](s series, name string, value N, help string) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("rocelab_"+name, help, s.names, nil), kind, float64(value), s.values...)
}

func seconds(n result.Nanos) float64 { return float64(n) / 1e9 }

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func (s series) emulator(of *Snapshot) {
	e := &of.Emulator
	put(s, "dilation", of.Dilate, "How many times slower emulated time runs.")
	put(s, "skipped_seconds_total", seconds(e.Skipped), "Wall time lost to stalls and not made up.")
	put(s, "capture_missed_frames_total", e.CaptureMissed, "Frames left out of the capture.")
	put(s, "reports_dropped_total", e.ReportsDropped, "Reports of an interval that were not read in time.")
	put(s, "reloads_total", e.Reloads, "New settings applied.")
	put(s, "reloads_refused_total", e.ReloadsRefused, "New settings refused.")
	for name, late := range map[string]*result.Nanos{"p50": e.LateP50, "p99": e.LateP99, "max": e.LateMax} {
		if late != nil {
			put(s, "late_"+name+"_seconds", seconds(*late), "Wall time by which frames have left late, since the start.")
		}
	}
}

func (s series) port(p *Port) {
	put(s, "port_up", oneIf(p.Up), "Whether the link is up.")
	put(s, "port_link_downs_total", p.LinkDowns, "Times that the carrier was lost.")
	put(s, "port_speed_bytes_per_second", float64(p.Rate)/8, "The link's rate, in bytes an emulated second.")
	put(s, "port_tx_frames_total", p.TxFrames, "Frames sent.")
	put(s, "port_tx_bytes_total", p.TxBytes, "Bytes sent, with FCS.")
	put(s, "port_rx_frames_total", p.RxFrames, "Frames received.")
	put(s, "port_rx_bytes_total", p.RxBytes, "Bytes received, with FCS.")
	put(s, "port_queue_bytes", p.Queue, "Bytes queued to be sent.")
	if p.QueueArea != nil {
		put(s, "port_queue_byte_seconds_total", *p.QueueArea, "The depth summed over emulated time.")
	}
	put(s, "port_ce_marked_total", p.CEMarked, "Frames changed to CE.")
	put(s, "port_pause_frames_sent_total", p.PauseFrames, "PFC frames sent, resumes not counted.")
	put(s, "port_pause_frames_received_total", p.PauseFramesReceived, "PFC frames received, resumes not counted.")
	for _, c := range []struct {
		name, help string
		sum        uint64
		reasons    Counts
	}{
		{"port_drops", "Frames that the model dropped", p.Drops, p.DropReasons},
		{"port_host_drops", "Frames that the host lost", p.HostDrops, p.HostDropReasons},
		{"port_malformed", "Frames received with unsound headers", p.Malformed, p.MalformedReasons},
	} {
		// The sum exists from the start, so that increase() sees the first drop.
		put(s, c.name+"_total", c.sum, c.help+".")
		for why, n := range c.reasons {
			put(s.with("reason", why), c.name+"_by_reason_total", n, c.help+", by reason.")
		}
	}
	for _, q := range p.Priorities {
		s := s.with("priority", strconv.Itoa(q.Priority))
		put(s, "priority_queue_bytes", q.Queue, "Bytes queued to be sent.")
		put(s, "priority_tx_bytes_total", q.TxBytes, "Bytes sent from the queue, with FCS.")
		put(s, "priority_ce_marked_total", q.CEMarked, "Frames changed to CE.")
		put(s, "priority_pause_frames_sent_total", q.PauseFrames, "PFC frames sent that stop the priority.")
		put(s, "priority_pause_frames_received_total", q.PauseFramesReceived, "PFC frames received that stop the priority.")
		put(s, "priority_paused_seconds_total", seconds(q.Paused), "Emulated time for which the peer has stopped the priority.")
		put(s, "priority_watchdog_detections_total", q.WatchdogDetections, "Storms that the PFC watchdog found.")
	}
}

func (s series) nic(n *NIC) {
	put(s, "nic_np_ecn_marked_roce_packets_total", n.Marked, "RoCE packets received with CE.")
	put(s, "nic_np_cnp_sent_total", n.CNPSent, "CNPs sent.")
	put(s, "nic_rp_cnp_handled_total", n.CNPHandled, "CNPs acted on.")
	put(s, "nic_rp_cnp_ignored_total", n.CNPIgnored, "CNPs received and ignored.")
	put(s, "nic_out_of_sequence_total", n.OutOfSequence, "Packets received after a gap.")
	put(s, "nic_duplicate_request_total", n.Duplicates, "Packets received again.")
	put(s, "nic_packet_seq_err_total", n.NaksReceived, "NAKs received.")
	if n.Timeouts != nil {
		put(s, "nic_local_ack_timeout_err_total", *n.Timeouts, "Retransmission timeouts.")
	}
	put(s, "nic_rx_icrc_encapsulated_total", n.ICRCErrors, "Packets received with a wrong ICRC.")
	put(s, "nic_retransmits_total", n.Retransmits, "Data packets sent again.")
	put(s, "nic_delivered_bytes_total", n.Delivered, "Payload received in order.")
}

func (s series) qp(qp *QP) {
	put(s, "qp_payload_bytes_total", qp.Bytes, "Payload acknowledged, or received in order.")
	if qp.Rate != nil {
		put(s, "qp_speed_bytes_per_second", float64(*qp.Rate)/8, "What DCQCN allows, in bytes an emulated second.")
	}
}
