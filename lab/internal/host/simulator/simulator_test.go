package simulator

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
)

var greeting = message{kind: hello, body: []byte("RLAB\x01\x00\x00\x00")}

// meet runs 10 us against a design that says its lines whatever it hears, and then hangs up or listens until BYE.
func meet(ctx context.Context, t *testing.T, patience time.Duration, hangUp bool, lines ...message) (reports []probe.Report, heard []message, err error) {
	path, ended := filepath.Join(t.TempDir(), "s"), make(chan struct{})
	design := func(conn net.Conn) {
		defer close(ended)
		defer conn.Close()
		out := bufio.NewWriter(conn)
		for _, m := range lines {
			write(out, m)
		}
		for err := out.Flush(); err == nil && !hangUp; {
			var m message
			if m, err = read(conn, new([longestBody]byte)); err == nil {
				heard = append(heard, m)
			}
		}
	}
	// It connects before the wait begins, which a busy host could otherwise use up.
	connect := func() {
		conn, err := net.Dial("unix", path)
		if err != nil {
			t.Fatal(err)
		}
		go design(conn)
	}
	peer := probe.NewPeer(link.NewWorld(0, 0), probe.PeerConfig{Link: link.PortConfig{Rate: 100 * units.Gbps, Delay: units.Microsecond}, Timeout: units.Second})
	s, err := Accept(ctx, peer, Options{Path: path, Patience: patience, OnListening: connect})
	if err == nil {
		_ = s.Inject(probe.DevicePort, pause)
		err = s.Run(10*units.Microsecond, func(r *probe.Report) { reports = append(reports, *r) })
		s.Close()
	}
	<-ended
	if _, err := os.Stat(path); err == nil {
		t.Error("the socket is left behind")
	}
	return reports, heard, err
}

var pause = wire.Packet{Kind: wire.PFC, DstMAC: wire.PauseMAC, Length: 60}

func pauseAt(at units.Time) message {
	scratch := make([]byte, wire.MaxFrame)
	return message{kind: frame, at: at, body: scratch[:pause.Encode(scratch)]}
}

func doneAt(micros units.Time) message { return message{kind: done, at: micros * units.Microsecond} }

func TestFramesTakeTheLinksDelayEachWay(t *testing.T) {
	const left, onWire = 2_500_000, 6720
	reports, heard, err := meet(t.Context(), t, time.Minute, false, greeting, doneAt(2), pauseAt(left), pauseAt(left), doneAt(4), doneAt(6), doneAt(8), doneAt(10))
	if err != nil || len(reports) != 3 || reports[1].At != left+units.Microsecond || reports[2].At != reports[1].At+onWire {
		t.Fatalf("%v: %+v", err, reports)
	}
	if last := heard[len(heard)-1]; heard[1].kind != frame || heard[1].at != units.Microsecond || heard[2].kind != grant || last.kind != bye || len(last.body) > 0 {
		t.Errorf("the design heard %+v", heard)
	}
}

func TestASimulatorThatBreaksTheProtocolIsToldHow(t *testing.T) {
	flood := []message{greeting}
	for range 15_000 {
		flood = append(flood, pauseAt(1))
	}
	for want, lines := range map[string][]message{
		"did not begin with HELLO":                  {doneAt(2)},
		"speaks version 2":                          {{kind: hello, body: []byte("RLAB\x02\x00\x00\x00")}},
		"a frame in the past: at 1999999 ps":        {greeting, doneAt(2), pauseAt(1_999_999)},
		"a frame in the past: at 5 ps":              {greeting, pauseAt(6), pauseAt(5)},
		"beyond its grant of 2000000 ps":            {greeting, pauseAt(2_000_001)},
		"said DONE at 1000000 ps":                   {greeting, doneAt(1)},
		"sent GRANT, where only FRAME and DONE may": {greeting, {kind: grant}},
		"a frame of 3 bytes":                        {greeting, {kind: frame, body: []byte("abc")}},
		"with a body of 16385 bytes":                {greeting, {kind: frame, body: make([]byte, longestBody+1)}},
		"sends faster than the link's 100Gbps":      flood,
	} {
		if _, _, err := meet(t.Context(), t, time.Minute, false, lines...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v; want %q", err, want)
		}
	}
}

func TestASimulatorThatDiesOrStalls(t *testing.T) {
	if _, _, err := meet(t.Context(), t, time.Minute, true, greeting); err == nil || !strings.Contains(err.Error(), "went away at 0") {
		t.Error(err)
	}
	_, heard, err := meet(t.Context(), t, time.Second, false, greeting, doneAt(2))
	if err == nil || !strings.Contains(err.Error(), "has stalled at 2us") || string(heard[len(heard)-1].body) != err.Error() {
		t.Errorf("%v, and the design heard %+v", err, heard)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, _, err := meet(ctx, t, time.Hour, false, greeting); !errors.Is(err, ctx.Err()) {
		t.Error(err)
	}
}

// Whatever a design says, the run ends, time never goes back, and the socket is removed.
func FuzzDesign(f *testing.F) {
	f.Add(uint32(frame), int64(500_000), pauseAt(0).body, uint32(done), int64(2_000_000))
	f.Add(uint32(hello), int64(-1), []byte(magic), uint32(bye), int64(0))
	f.Fuzz(func(t *testing.T, first uint32, at int64, body []byte, second uint32, then int64) {
		reports, _, _ := meet(t.Context(), t, 50*time.Millisecond, false, greeting,
			message{kind(first), units.Time(at), body[:min(len(body), 2*longestBody)]}, message{kind: kind(second), at: units.Time(then)}, doneAt(4), doneAt(6), doneAt(8), doneAt(10))
		for i := 1; i < len(reports); i++ {
			if reports[i].At < reports[i-1].At {
				t.Errorf("a report at %v follows one at %v", reports[i].At, reports[i-1].At)
			}
		}
	})
}
