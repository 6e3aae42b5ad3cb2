package probe

import (
	"context"
	"net/netip"
	"testing"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/trace"
	"rocelab/nic"
)

// fakeSocket keeps what is sent, and lets a test answer.
type fakeSocket struct {
	inbox  []arrival
	sent   []wire.Packet
	onSend func(wire.Packet)
}

func (s *fakeSocket) Send(frame []byte) {
	var r Report
	r.decode(frame, len(frame))
	if s.sent = append(s.sent, r.Packet); s.onSend != nil {
		s.onSend(r.Packet)
	}
}

func (s *fakeSocket) Receive() ([]byte, time.Time) {
	if len(s.inbox) == 0 {
		return nil, time.Time{}
	}
	first := s.inbox[0]
	s.inbox = s.inbox[1:]
	return first.frame, first.at
}

func (*fakeSocket) Wait(d time.Duration)  { time.Sleep(d) }
func (*fakeSocket) Lost() (uint64, error) { return 0, nil }
func (*fakeSocket) Release() error        { return nil }

var onCable = PeerConfig{
	Link: link.PortConfig{Name: "p", MAC: wire.MAC{2, 0, 0, 0, 0, 1}, Rate: units.Gbps},
	Ours: wire.AddrFrom(netip.MustParseAddr("10.0.0.1")), Theirs: wire.AddrFrom(netip.MustParseAddr("10.0.0.2")), TheirMAC: wire.MAC{2, 0, 0, 0, 0, 2},
	Pairs: []Pair{{Ours: 17, Theirs: 5}}, MTU: 1024, Message: 64 * units.KiB, Rate: 100 * units.Mbps, Window: 32, Timeout: 3600 * units.Second,
}

// arrive has a frame of the device's come at a time.
func (s *fakeSocket) arrive(at time.Time, opcode wire.Opcode, psn wire.PSN) {
	p := nic.Path{Src: onCable.Theirs, Dst: onCable.Ours, NextHop: onCable.Link.MAC}.Packet(onCable.TheirMAC)
	p.Opcode, p.DestQP, p.PSN, p.AckReq = opcode, 17, psn, opcode.IsData()
	p.Length = p.Size()
	frame := make([]byte, wire.MaxFrame)
	s.inbox = append(s.inbox, arrival{frame[:p.Encode(frame)], at})
}

func fakeCable() (*Cable, *fakeSocket) {
	s := new(fakeSocket)
	return NewCable(link.NewWorld(0, 1), &Interface{socket: s, began: time.Now()}, onCable, 1), s
}

// runUntil fails the test if something has not happened within a minute.
func runUntil(t *testing.T, c *Cable, take func(*Report), happened func() bool) {
	t.Helper()
	for !happened() {
		if err := c.Run(c.Now()+units.Millisecond, take); err != nil || c.Now() > 60*units.Second {
			t.Fatalf("at %v: %v", c.Now(), err)
		}
	}
}

func TestAStallLeavesTimesTrue(t *testing.T) {
	const stall = 40 * time.Millisecond
	c, s := fakeCable()
	_ = c.Order(Orders{Everything: 100})
	c.Send(0, 1)
	_ = c.Inject(DevicePort, wire.Packet{Kind: wire.PFC, DstMAC: wire.PauseMAC, Length: 60})
	s.arrive(c.iface.began.Add(time.Millisecond).Round(0), wire.CNP, 0)
	time.Sleep(stall)
	reports := 0
	runUntil(t, c, func(r *Report) {
		reports++
		switch theirs := r.Port == DevicePort && r.Origin != trace.Injected; {
		case theirs && r.At > units.FromDuration(stall/2):
			t.Errorf("a frame that came at 1 ms is reported at %v", r.At)
		case !theirs && r.At < units.FromDuration(stall):
			t.Errorf("a frame that left after %v is reported at %v", stall, r.At)
		}
	}, func() bool { return len(s.sent) == 2 })
	if late := c.Late(); reports != 3 || late < units.FromDuration(stall) || c.Late() != 0 {
		t.Errorf("%d reports, late by %v", reports, late)
	}
}

func TestOnlyADeviceThatAcknowledgesHasAWindow(t *testing.T) {
	c, s := fakeCable()
	ignore := func(*Report) {}
	c.Stream()
	runUntil(t, c, ignore, func() bool { return len(s.sent) > 3*int(onCable.Window) })
	s.arrive(time.Now(), wire.Acknowledge, 0)
	runUntil(t, c, ignore, func() bool { return c.Acknowledges() && len(c.held) == 0 })
	const settle = 20 * units.Millisecond
	end := c.Now() + settle
	runUntil(t, c, ignore, func() bool { return c.Now() > end && len(c.held) == 0 })
	before := len(s.sent)
	s.arrive(time.Now(), wire.Acknowledge, wire.PSN(before-1))
	runUntil(t, c, ignore, func() bool { return len(s.sent) >= before+int(onCable.Window) })
	if _ = c.Run(c.Now()+settle, ignore); len(s.sent) != before+int(onCable.Window) {
		t.Errorf("one ACK let %d packets go, want %d", len(s.sent)-before, onCable.Window)
	}
}

func TestHailFindsThePSNAndKeepsTheData(t *testing.T) {
	c, s := fakeCable()
	s.onSend = func(wire.Packet) {
		s.onSend = nil
		s.arrive(time.Now(), wire.WriteOnly, 700)
		s.arrive(time.Now(), wire.Acknowledge, 41)
	}
	expected, err := c.iface.Hail(context.Background(), onCable)
	if err != nil || expected[0] != 42 || s.sent[0].PSN != 1<<24-1 || s.sent[0].Class.ECN() == wire.CE {
		t.Fatalf("%v, %v, after %+v", expected, err, s.sent[0])
	}
	runUntil(t, c, func(*Report) {}, func() bool {
		last := s.sent[len(s.sent)-1]
		return last.Opcode == wire.Acknowledge && last.PSN == 700
	})
}

func TestHailFindsADeviceThatSendsOnlyCNPs(t *testing.T) {
	c, s := fakeCable()
	s.onSend = func(p wire.Packet) {
		if p.Class.ECN() == wire.CE {
			s.arrive(time.Now(), wire.CNP, 0)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if expected, err := c.iface.Hail(ctx, onCable); err != nil || expected[0] != 0 || len(c.iface.early) > 0 {
		t.Errorf("%v, %v, with %d frames kept", expected, err, len(c.iface.early))
	}
}
