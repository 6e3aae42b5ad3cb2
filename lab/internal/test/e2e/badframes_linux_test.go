package e2e

import (
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"rocelab/dataplane/wire"
	"rocelab/lab/watch"
)

// The frames cross a switch and then a marker on their way to a NIC, as does a good flow.
func TestAMillionBadFramesAreCountedAndDisturbNothing(t *testing.T) {
	const frames, batch = 1_000_000, 2500
	n, between := NewNode(t), NewNode(t)
	a, b := n.Host("p1", 0, "10.0.0.1/24"), between.Host("p2", 0, "10.0.0.2/24")
	n.Cable("p2", between, "p1", 0)
	b.Shell("ip link set eth0 address 02:00:00:00:00:02")
	noise := farPorts(n, "p3")[0]
	sw := startSwitch(n, 3, "--json")
	marker := between.Start("mark", "--port", "p1", "--port", "p2", "--json")
	server := b.Start(nicArgs("--json", "--metrics", "9477")...)
	client := a.Start(nicArgs("10.0.0.2", "--json", "--rate-limit", "5Mbps", "--size", "4096", "--iters", "0")...)

	packet := wire.Packet{
		Kind: wire.RoCE, DstMAC: wire.MAC{2, 0, 0, 0, 0, 2}, SrcMAC: wire.MAC{2, 0, 0, 0, 0, 3}, IPVersion: 4, TTL: 64, Protocol: 17,
		SrcIP: wire.Addr{10: 255, 255, 10, 0, 0, 3}, DstIP: wire.Addr{10: 255, 255, 10, 0, 0, 2}, DstPort: wire.RoCEPort, Opcode: wire.WriteMiddle, Payload: 64,
	}
	packet.Length = packet.Size()
	good := make([]byte, wire.MaxFrame)
	good = good[:packet.Encode(good)]
	const ip, udp, bth, payload = 14, 34, 42, 54
	random := rand.New(rand.NewPCG(1, 2))
	// Each kind names what the switch, the marker and the NIC make of it. The switch keeps a bad pause.
	// A frame without a whole BTH is not the NIC's but its host's. A veth carries none under 14 bytes.
	kinds := []struct {
		atSwitch, atMarker, atNIC string
		spoil                     func(f []byte) []byte
	}{
		{"truncated", "truncated", "", func(f []byte) []byte { return f[:ip+random.IntN(bth-ip)] }},
		{"truncated", "truncated", "truncated", func(f []byte) []byte { return f[:payload+random.IntN(64)] }},
		{"truncated", "", "", func(f []byte) []byte {
			return append(append(append(f[:0], wire.PauseMAC[:]...), good[6:12]...), 0x88, 8, 1, 1, 0, 8)
		}},
		{"ip_header", "ip_header", "ip_header", func(f []byte) []byte { f[ip+3] = byte(random.IntN(20)); return f }},
		{"udp_length", "udp_length", "udp_length", func(f []byte) []byte { f[udp+5] += byte(1 + random.IntN(255)); return f }},
		{"bth", "bth", "bth", func(f []byte) []byte { f[bth+1] |= byte(1 + random.IntN(15)); return f }},
		{"", "", "bad_icrc", func(f []byte) []byte { f[payload+random.IntN(64)] ^= byte(1 + random.IntN(255)); return f }},
		{"", "", "unknown_qp", func(f []byte) []byte { return f }},
	}
	atSwitch, atMarker, atNIC, scratch := watch.Counts{}, watch.Counts{}, watch.Counts{}, make([]byte, len(good))
	for sent := 1; sent <= frames; sent++ {
		kind := kinds[random.IntN(len(kinds))]
		atSwitch[kind.atSwitch]++
		atMarker[kind.atMarker]++
		atNIC[kind.atNIC]++
		copy(scratch, good)
		for frame := kind.spoil(scratch); !noise.Send(frame); {
			Check(t, noise.Flush())
		}
		// Keeping within the rings makes every count exact.
		if sent%batch == 0 {
			Check(t, noise.Flush())
			for deadline := time.Now().Add(Patience); metric(scrape(b), `port_drops_total{port="eth0"}`) < float64(uint64(sent)-atNIC[""]); time.Sleep(2 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("sent %v; the NIC has\n%s", atNIC, scrape(b))
				}
			}
		}
	}
	sender, receiver, middle := stopForCounters(client), stopForCounters(server), stopForCounters(sw)

	got := maps.Clone(receiver.Ports[0].MalformedReasons)
	maps.Copy(got, receiver.Ports[0].DropReasons)
	delete(got, "malformed")
	delete(atSwitch, "")
	delete(atNIC, "")
	if !maps.Equal(got, atNIC) || !maps.Equal(middle.Port("p3").MalformedReasons, atSwitch) || middle.Port("p3").RxFrames != frames {
		t.Errorf("sent %v and %v; the switch has %+v, and the NIC %v", atSwitch, atNIC, middle.Port("p3"), got)
	}
	delete(atMarker, "")
	if s := stopForCounters(marker); !maps.Equal(s.Port("p1").MalformedReasons, atMarker) || s.Port("p2").Malformed+s.Port("p2").Drops > 0 {
		t.Errorf("sent %v; the marker has %+v", atMarker, s.Ports)
	}
	if qp := sender.QPs[0]; qp.State != watch.Finished || qp.Bytes == 0 || qp.Bytes != receiver.QPs[0].Bytes || qp.Retransmits > 0 {
		t.Errorf("the good flow: %+v", qp)
	}
}
