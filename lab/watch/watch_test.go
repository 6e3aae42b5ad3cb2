package watch

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// steady is a port that sends 1 Gb/s, dilated 10 times. Each reading is a wall second later.
type steady struct {
	readings int
	peaks    []units.Bytes
	stopped  chan struct{}
}

func newSteady(peaks ...units.Bytes) *steady {
	return &steady{peaks: peaks, stopped: make(chan struct{})}
}

func (s *steady) Snapshot() (*Snapshot, error) {
	s.readings++
	n := s.readings
	port := Port{
		Name: "a\"\n\xff", TxFrames: uint64(n) * 10_000, TxBytes: units.Bytes(n) * 10_000 * 1230, QueueArea: new(float64(n) * 500),
		DropReasons: Counts{"wred": 2, "headroom": 3, "not_ect": 0}, HostDropReasons: Counts{"tx_dropped": 1}, MalformedReasons: Counts{"bth": 1},
		Priorities: []Priority{{Priority: 2}, {Priority: 3, CEMarked: 1}},
	}
	if n <= len(s.peaks) {
		port.QueueMax = s.peaks[n-1]
	}
	qp := QP{State: Running, Began: 5e8, Bytes: units.Bytes(2*n-1) * 625_000, Rate: new(units.Gbps)}
	late := new(result.Nanos(1))
	return &Snapshot{
		Wall: result.Nanos(n) * 1e9, Dilate: 10, Ports: []Port{port}, NICs: []NIC{{}}, QPs: []QP{qp},
		Emulator: Emulator{LateP50: late, LateP99: late, LateMax: late},
	}, nil
}

func (*steady) Reload(*scenario.Scenario) error { return nil }
func (*steady) Done() <-chan struct{}           { return nil }
func (s *steady) Stop() error                   { close(s.stopped); return nil }

func TestRatesAreEmulatedAndPeaksSurviveAScrape(t *testing.T) {
	metrics, err := ListenMetrics("0")
	if err != nil || !strings.HasPrefix(metrics.URL(), "http://127.0.0.1:") {
		t.Fatal(metrics, err)
	}
	var seen []*Snapshot
	var page []byte
	enough := errors.New("enough")
	final, err := Run(context.Background(), newSteady(100, 900, 200, 300), Options{Interval: time.Millisecond, Metrics: metrics, OnSnapshot: func(s *Snapshot) error {
		if seen = append(seen, s); len(seen) == 3 {
			return enough
		} else if page != nil {
			return nil
		}
		response, err := http.Get(metrics.URL())
		if err != nil {
			return err
		}
		defer response.Body.Close()
		page, err = io.ReadAll(response.Body)
		return err
	}})
	if err != enough || !final.Final || final.Interval != final.Wall {
		t.Fatal(final, err)
	}
	for i, s := range append(seen, final) {
		p := s.Ports[0]
		if p.TxRate != units.Gbps || *p.QueueMean != 5000 || p.QueueMax != []units.Bytes{100, 900, 300, 900}[i] || s.QPs[0].Goodput != 100*units.Mbps {
			t.Errorf("snapshot %d: %+v", i, s)
		}
		if p.Drops != 5 || len(p.DropReasons) != 2 || len(p.Priorities) != 1 || s.Emulator.HostDrops != 1 || len(s.Emulator.Warnings) != 1 {
			t.Errorf("snapshot %d: %+v", i, s)
		}
	}

	if problems, err := promlint.New(strings.NewReader(string(page))).Lint(); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
	if !strings.Contains(string(page), `rocelab_port_drops_by_reason_total{port="a\"\n`+"\uFFFD"+`",reason="wred"} 2`) {
		t.Error(string(page))
	}
	for _, want := range []string{
		`rocelab_qp_speed_bytes_per_second{peer="",qp="0"} 1.25e+08`, "rocelab_late_max_seconds 1e-09", "rocelab_dilation 10",
		`rocelab_priority_ce_marked_total{port="a\"\n` + "\uFFFD" + `",priority="3"} 1`, `rocelab_nic_np_cnp_sent_total{nic=""} 0`,
	} {
		if !strings.Contains(string(page), want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
	if strings.Contains(string(page), "local_ack_timeout_err") {
		t.Error("a counter that is not known is served")
	}
}

func TestTrafficStopsOnTimeBehindAStuckReader(t *testing.T) {
	source := newSteady()
	_, err := Run(context.Background(), source, Options{Interval: time.Millisecond, Duration: 50 * time.Millisecond, OnSnapshot: func(*Snapshot) error {
		select {
		case <-source.stopped:
			return nil
		case <-time.After(time.Minute):
			return errors.New("the source was not stopped")
		}
	}})
	if err != nil {
		t.Error(err)
	}
}

func TestNoTimeGivesNoNaN(t *testing.T) {
	s := &Snapshot{Ports: []Port{{TxBytes: 1, QueueArea: new(0.0)}}, QPs: []QP{{Bytes: 1}}}
	s.tidy()
	s.since(new(Snapshot))
	text, err := json.Marshal(s)
	for _, want := range []string{`"tx_bps":0,`, `"goodput_bps":0,`, `"queue_mean_bytes":null`, `"drop_reasons":{}`, `"priorities":[]`, `"warnings":[]`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %s in %s (%v)", want, text, err)
		}
	}
}

func TestThePeakOfTheFirstSnapshotCountsForTheRun(t *testing.T) {
	var first *Snapshot
	final, err := Run(context.Background(), newSteady(900, 100), Options{Duration: time.Millisecond, OnStart: func(s *Snapshot) { first = s }})
	if err != nil || first.Ports[0].Drops != 5 || final.Ports[0].QueueMax != 900 {
		t.Errorf("first %+v, final %+v, %v", first, final, err)
	}
}

func TestOptionsThatCannotWorkAreRefused(t *testing.T) {
	for _, o := range []Options{{Interval: -1}, {Duration: -1}, {Reload: make(chan os.Signal)}} {
		if _, err := Run(context.Background(), newSteady(), o); err == nil {
			t.Errorf("%+v was taken", o)
		}
	}
}

// ending is a source whose queue pair has ended from the second reading on.
type ending struct{ *steady }

func (e ending) Snapshot() (*Snapshot, error) {
	s, err := e.steady.Snapshot()
	if e.readings > 1 {
		s.QPs[0].State = Finished
	}
	return s, err
}

func TestAQueuePairThatHasEndedIsInOneMoreIntervalAndTheFinal(t *testing.T) {
	var rows []int
	final, _ := Run(context.Background(), ending{newSteady()}, Options{Interval: time.Millisecond, OnSnapshot: func(s *Snapshot) error {
		if rows = append(rows, len(s.QPs)); len(rows) == 4 {
			return io.EOF
		}
		return nil
	}})
	if !slices.Equal(rows, []int{1, 1, 0, 0}) || len(final.QPs) != 1 {
		t.Errorf("the intervals had %v rows, and the final %d", rows, len(final.QPs))
	}
}
