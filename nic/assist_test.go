package nic_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/gopacket/pcapgo"
	"pgregory.net/rapid"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic"
)

// assisted is two assists back to back. The test plays their hosts, numbered 0 and 1.
type assisted struct {
	*pair
	assists [2]*nic.Assist
	// got is what each host was given.
	got  [2][][]byte
	psns map[wire.QPN]wire.PSN
}

func newAssisted(c nic.Config) *assisted { return newForgetful(c, 0) }

func newForgetful(c nic.Config, idle units.Time) *assisted {
	r := &assisted{pair: newPair(c), psns: map[wire.QPN]wire.PSN{}}
	scratch := make([]byte, wire.MaxFrame)
	for i, n := range r.nics {
		r.assists[i] = n.Assist(nic.AssistConfig{Idle: idle, ToHost: func(_ units.Time, f *link.Frame) {
			r.got[i] = append(r.got[i], bytes.Clone(f.Bytes(scratch)))
			r.world.Pool.Put(f)
		}})
	}
	return r
}

func (r *assisted) sendBytes(host int, frame []byte) {
	f := r.world.Pool.Get()
	_ = f.Load(frame) // a host's malformed frames pass too
	r.assists[host].FromHost(r.now(), f)
}

func (r *assisted) send(host int, p wire.Packet) {
	frame := make([]byte, p.Size())
	r.sendBytes(host, frame[:p.Encode(frame)])
}

func hostPacket(host int, op wire.Opcode, to wire.QPN, psn wire.PSN) wire.Packet {
	path := nic.Path{Src: address(1 + host), Dst: address(2 - host), NextHop: wire.MAC{6, byte(1 - host)}, SrcPort: 50000, Class: wire.NewTrafficClass(26, wire.ECT0)}
	p := path.Packet(wire.MAC{6, byte(host)})
	if p.Opcode, p.DestQP, p.PSN = op, to, psn; op.IsData() {
		p.Payload = 1024
	}
	if op.HasAETH() {
		p.AETH.Syndrome = wire.Ack
	}
	return p
}

// write has host 0 send packets to a queue pair of host 1.
func (r *assisted) write(to wire.QPN, packets int) {
	for range packets {
		r.psns[to]++
		r.send(0, hostPacket(0, wire.WriteMiddle, to, r.psn(to)))
	}
}

func (r *assisted) psn(to wire.QPN) wire.PSN { return wire.PSN(to << 17).Add(int64(r.psns[to])) }

// open sends a packet and its ACK, which show that from and to are a pair.
func (r *assisted) open(from, to wire.QPN) {
	r.write(to, 1)
	r.wait(10 * us)
	r.send(1, hostPacket(1, wire.Acknowledge, from, r.psn(to)))
	r.wait(10 * us)
}

func (r *assisted) markOne(to wire.QPN) {
	r.markIf(func(*link.Frame) bool { return true })
	r.write(to, 1)
	r.wait(10 * us)
	r.markIf(func(*link.Frame) bool { return false })
}

// rateTo is the rate at which the last packets to a queue pair left, in Gb/s.
func (r *assisted) rateTo(to wire.QPN) float64 {
	sent := slices.DeleteFunc(slices.Clone(r.sent[0]), func(d departure) bool { return d.DestQP != to })
	sent = sent[len(sent)-11:]
	return float64((10 * (units.Bytes(sent[0].Length) + wire.FCS + wire.Gap)).Per(sent[10].at-sent[0].at)) / 1e9
}

func TestAssistSlowsTheMarkedQueuePairAlone(t *testing.T) {
	r := newAssisted(withDCQCN(defaults()))
	r.open(0x11, 0x21)
	r.open(0x12, 0x22)
	r.markOne(0x22)
	cnps := r.cnps()
	if len(cnps) != 1 {
		t.Fatalf("%d CNPs for one mark", len(cnps))
	}
	if c := cnps[0]; c.DestQP != 0x12 || c.DstIP != address(1) || c.SrcMAC != (wire.MAC{6, 1}) || c.DstMAC != (wire.MAC{6, 0}) || c.Class.DSCP() != 48 {
		t.Errorf("the CNP is %+v", c.Packet)
	}
	if len(r.got[0]) != 2 {
		t.Errorf("the sender got %d frames, want its two ACKs and no CNP", len(r.got[0]))
	}
	for to, want := range map[wire.QPN]float64{0x21: 40, 0x22: 20} {
		r.write(to, 20)
		r.wait(100 * us)
		if got := r.rateTo(to); math.Abs(got-want) > 0.01 {
			t.Errorf("queue pair %#x sends at %.2f Gb/s, want %v", to, got, want)
		}
	}
	if c := r.assists[0].Counters(r.now()); c.Cuts != 1 || c.Waiting != 0 || r.nics[0].Counters().CNPHandled != 1 {
		t.Errorf("the sender counts %+v", c)
	}

	// The same number, connected anew, starts at line rate.
	r.psns[0x22] += 1 << 22
	r.write(0x22, 20)
	r.wait(100 * us)
	if got := r.rateTo(0x22); math.Abs(got-40) > 0.01 || r.assists[0].Counters(r.now()).Cuts != 1 {
		t.Errorf("a new connection sends at %.2f Gb/s", got)
	}
}

func TestAssistAnswersAnEarlyMarkOnceItKnowsTheSender(t *testing.T) {
	r := newAssisted(withDCQCN(defaults()))
	r.markOne(0x21)
	r.markOne(0x21)
	if len(r.cnps()) != 0 || r.assists[1].Counters(r.now()).EarlyMarks != 2 {
		t.Fatalf("CNPs to a guessed queue pair: %+v", r.cnps())
	}
	r.open(0x11, 0x21)
	r.open(0x11, 0x21)
	r.wait(ms)
	if cnps := r.cnps(); len(cnps) != 1 || cnps[0].DestQP != 0x11 || r.nics[0].Counters().CNPHandled != 1 {
		t.Errorf("CNPs: %+v", cnps)
	}
}

func TestAssistConsumesCNPsThatItCannotUse(t *testing.T) {
	r := newAssisted(withDCQCN(defaults()))
	r.open(0x11, 0x21)
	r.send(1, hostPacket(1, wire.CNP, 0x77, 0))
	damaged := hostPacket(1, wire.CNP, 0x11, 0)
	damaged.BadICRC = true
	r.send(1, damaged)
	r.wait(10 * us)
	drops := r.nics[0].Port.Counters(r.now()).Drops
	if c := r.nics[0].Counters(); c.CNPIgnored != 1 || c.CNPHandled != 0 || drops.For(link.BadICRC) != 1 || len(r.got[0]) != 1 {
		t.Errorf("counters %+v, drops %+v, %d frames to the host", c, drops, len(r.got[0]))
	}
}

func TestAssistHoldsNothingElseBehindPacedData(t *testing.T) {
	r := newAssisted(withDCQCN(defaults()))
	r.open(0x11, 0x21)
	r.markOne(0x21)
	r.write(0x21, 1000)
	udp := hostPacket(0, 0, 0, 0)
	udp.Kind, udp.DstPort = wire.UDP, 53
	r.send(0, udp)
	r.send(0, hostPacket(0, wire.Acknowledge, 0x21, 5))
	from := len(r.sent[0])
	r.wait(ms)
	first := r.sent[0][from : from+3]
	// The datagram came first, and may have found the link free.
	roce := slices.DeleteFunc(slices.Clone(first), func(d departure) bool { return d.Kind == wire.UDP })
	if len(roce) != 2 || roce[0].Opcode != wire.Acknowledge {
		t.Errorf("the next three frames are %+v", first)
	}
}

func TestAssistKeepsAnAckBehindReadResponses(t *testing.T) {
	r := newAssisted(defaults())
	for psn := range wire.PSN(5) {
		r.send(0, hostPacket(0, wire.ReadResponseOnly, 0x21, psn))
	}
	r.send(0, hostPacket(0, wire.Acknowledge, 0x21, 5))
	r.wait(ms)
	if len(r.sent[0]) != 6 || !slices.IsSortedFunc(r.sent[0], func(a, b departure) int { return int(a.PSN.Sub(b.PSN)) }) {
		t.Errorf("sent %+v", r.sent[0])
	}
}

func TestAssistObeysPFCAndBoundsItsQueues(t *testing.T) {
	r := newAssisted(defaults())
	r.nics[1].Hold(0, 3)
	r.wait(10 * us)
	for to := range wire.QPN(9) {
		r.write(to+2, 8200)
	}
	for range 8200 {
		r.send(0, hostPacket(0, wire.Acknowledge, 0x21, 5))
	}
	lossy := hostPacket(0, wire.Acknowledge, 0x21, 5)
	lossy.Class = 0
	r.send(0, lossy)
	r.wait(5 * ms)
	if len(r.got[1]) != 1 {
		t.Errorf("%d frames passed a pause, want the one of another priority", len(r.got[1]))
	}
	drops := r.nics[0].Port.Counters(r.now()).Drops
	if drops.For(link.QueueLimit) != 9*8 || drops.For(link.BufferFull) != 8200 || r.world.Pool.InUse() != 9*8192 {
		t.Errorf("drops %+v, holding %d", drops, r.world.Pool.InUse())
	}
	r.nics[1].Release(r.now(), 3)
	r.wait(50 * ms)
	if len(r.got[1]) != 1+9*8192 || r.world.Pool.InUse() != 0 {
		t.Errorf("%d frames arrived after the pause, and %d are in use", len(r.got[1]), r.world.Pool.InUse())
	}
}

func TestAssistKeepsABusyQueuePairWhenItsTablesAreFull(t *testing.T) {
	r := newAssisted(withDCQCN(defaults()))
	r.open(0x11, 0x21)
	r.markOne(0x21)
	for to := range wire.QPN(15_000) {
		p := hostPacket(0, wire.WriteOnly, 0x1000+to, 7)
		p.Class, p.Payload = wire.NewTrafficClass(26, wire.CE), 16
		if r.send(0, p); to%500 == 0 {
			r.write(0x21, 1)
		}
		r.wait(us)
	}
	r.write(0x21, 20)
	r.wait(100 * us)
	if got, drops := r.rateTo(0x21), r.nics[0].Port.Counters(r.now()).Drops.All; math.Abs(got-20) > 0.01 || drops > 0 {
		t.Errorf("it sends at %.2f Gb/s, want 20; %d drops", got, drops)
	}
}

func TestAssistForgetsOnlyQueuePairsThatHaveRecovered(t *testing.T) {
	r := newForgetful(withDCQCN(defaults()), ms)
	r.open(0x11, 0x21)
	r.open(0x12, 0x22)
	r.markOne(0x21)
	idle := func(each units.Time) {
		for range 3 {
			r.wait(each)
			r.open(0x13, 0x23)
		}
	}
	idle(ms)
	r.write(0x21, 20)
	r.wait(100 * us)
	if got := r.rateTo(0x21); math.Abs(got-20) > 0.01 {
		t.Errorf("the queue pair that was cut sends at %.2f Gb/s, want 20", got)
	}
	// The other has been forgotten: its mark waits for an ACK, and then takes effect.
	r.markOne(0x22)
	r.open(0x12, 0x22)
	if early := r.assists[1].Counters(r.now()).EarlyMarks; early != 1 || r.nics[0].Counters().CNPHandled != 2 {
		t.Errorf("%d early marks; the sender counts %+v", early, r.nics[0].Counters())
	}
	idle(60 * units.Second)
	if cuts := r.assists[0].Counters(r.now()).Cuts; cuts != 2 {
		t.Errorf("%d cuts once both are forgotten, want 2", cuts)
	}
}

// Soft-RoCE's own frames, with every one marked: the hosts see no other
// change, and each CNP names a queue pair that the sender really has.
func TestAssistOnSoftRoCECaptures(t *testing.T) {
	for _, name := range []string{"rc_write_v4_mtu1024", "rc_send_v6_mtu4096", "rc_read_v4_mtu1024", "rc_pingpong_v4", "cm_rping_v6"} {
		t.Run(name, func(t *testing.T) {
			file, err := os.Open(filepath.Join("../../shared/captures/soft-roce", name+".pcap"))
			if err != nil {
				t.Skip("needs ../shared")
			}
			defer file.Close()
			reader, err := pcapgo.NewReader(file)
			if err != nil {
				t.Fatal(err)
			}
			c := withDCQCN(defaults())
			c.DCQCN.MinRate = units.Gbps
			r := newAssisted(c)
			var want [2][][]byte
			var first wire.MAC
			for frame, _, err := reader.ReadPacketData(); err == nil; frame, _, err = reader.ReadPacketData() {
				var p wire.Packet
				if _ = p.Decode(frame); first == (wire.MAC{}) {
					first = p.SrcMAC
				}
				if p.Kind == wire.RoCE {
					p.Class = wire.NewTrafficClass(26, wire.CE)
					p.Patch(frame)
				}
				host := 0
				if p.SrcMAC != first {
					host = 1
				}
				want[1-host] = append(want[1-host], frame)
				r.sendBytes(host, frame)
				r.wait(ms)
			}
			for host := range want {
				if !slices.EqualFunc(want[host], r.got[host], bytes.Equal) {
					t.Errorf("host %d got %d frames that are not the %d sent to it", host, len(r.got[host]), len(want[host]))
				}
			}
			a, b := r.nics[0].Counters(), r.nics[1].Counters()
			if a.CNPSent+b.CNPSent == 0 || a.CNPHandled != b.CNPSent || b.CNPHandled != a.CNPSent {
				t.Errorf("counters %+v and %+v", a, b)
			}
		})
	}
}

func TestAssistAccountsForEveryFrame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := withDCQCN(defaults())
		c.CNP.Scope, c.CNP.WithNAK = nic.Scope(rapid.IntRange(0, 2).Draw(t, "scope")), true
		r := newForgetful(c, units.Time(rapid.IntRange(0, 3).Draw(t, "idle"))*us)
		ops := []wire.Opcode{wire.WriteOnly, wire.SendMiddle, wire.Acknowledge, wire.ReadRequest, wire.ReadResponseOnly, wire.DatagramSend, wire.CNP}
		var sent [2]int
		for range rapid.IntRange(1, 200).Draw(t, "frames") {
			host := rapid.IntRange(0, 1).Draw(t, "host")
			p := hostPacket(host, rapid.SampledFrom(ops).Draw(t, "op"), wire.QPN(rapid.IntRange(1, 3).Draw(t, "qp")), wire.PSN(rapid.IntRange(0, 4).Draw(t, "psn")))
			if p.Class = wire.TrafficClass(rapid.Byte().Draw(t, "class")); p.Opcode != wire.CNP {
				sent[host]++
			}
			if p.Opcode == wire.Acknowledge && rapid.Bool().Draw(t, "nak") {
				p.AETH.Syndrome = wire.NakSequence
			}
			r.send(host, p)
			r.wait(units.Time(rapid.IntRange(0, 3).Draw(t, "wait")) * us)
		}
		r.wait(3600 * units.Second)
		if len(r.got[0]) != sent[1] || len(r.got[1]) != sent[0] || r.world.Pool.InUse() != 0 {
			t.Fatalf("sent %v, got %d and %d, %d in use", sent, len(r.got[1]), len(r.got[0]), r.world.Pool.InUse())
		}
	})
}
