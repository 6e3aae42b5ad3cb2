package lab_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/gopacket/pcapgo"

	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/internal/test/tooltest"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// everyKind has marks, CNPs, pauses, a NAK, all three operations, IPv6 and a VLAN, over routed hops.
const everyKind = `
	topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 3}}
	link: {rate: 10Gbps}
	switch: {ecn: {kmin: 2KB, kmax: 20KB, pmax: 30%}, pfc: {pause_at: 15KB}}
	flows:
	- {name: write, from: h1, to: h4, size: 70001, psn: 16777200}
	- {name: send, from: h2, to: h4, size: 50KB, op: send, vlan: 7, ecn: ect1}
	- {name: read, from: h5, to: h4, size: 50KB, op: read}
	- {name: six, from: h3, to: h4, size: 50KB, ip: 6}
	- {name: udp, from: h6, to: h4, size: 10KB, op: udp}
	events: [{at: 0, drop: {flow: write, psn: 3}}]`

func capture(t *testing.T, s *scenario.Scenario, o lab.Options) (*result.Result, []byte) {
	t.Helper()
	var file bytes.Buffer
	o.Capture = &file
	return runWith(t, s, o), file.Bytes()
}

type captured struct {
	port string
	ns   int64
	wire.Packet
}

// frames reads a capture with gopacket's reader.
func frames(t *testing.T, file []byte) (list []captured) {
	t.Helper()
	reader, err := pcapgo.NewNgReader(bytes.NewReader(file), pcapgo.NgReaderOptions{})
	for err == nil {
		data, info, failure := reader.ZeroCopyReadPacketData()
		if err = failure; err == nil {
			port, _ := reader.Interface(info.InterfaceIndex)
			list = append(list, captured{port: port.Name, ns: info.Timestamp.UnixNano()})
			err = list[len(list)-1].Decode(data)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return list
}

func TestTsharkAgreesWithTheResult(t *testing.T) {
	r, file := capture(t, load(t, everyKind), lab.Options{})
	// The dropped packet is captured as it leaves, and never arrives.
	list, marked := frames(t, file), r.Total.CEPackets
	if i := slices.IndexFunc(list, func(f captured) bool {
		return f.port == "leaf2:h4" && f.Opcode == wire.WriteMiddle && f.PSN == 3 && f.SrcIP[15] == 1
	}); list[i].Class.ECN() == wire.CE {
		marked++
	}
	for filter, want := range map[string]uint64{
		"frame": r.Emulator.Frames + 1,
		"_ws.malformed || _ws.expert.severity == error || ip.checksum.status != 1":                                          0,
		`frame.interface_name == "leaf2:h4" && infiniband.bth.opcode < 17 && (ip.dsfield.ecn == 3 || ipv6.tclass.ecn == 3)`: marked,
		`frame.interface_name == "h4:leaf2" && infiniband.bth.opcode == 129`:                                                r.Total.CNPs,
		"macc.opcode == 0x0101 && macc.cbfc.pause_time.c3 == 65535":                                                         r.Total.PauseFrames,
		`frame.interface_name == "leaf1:h1" && infiniband.aeth.syndrome == 0x60 && infiniband.bth.psn == 3 && ip.ttl == 61`: 1,
	} {
		// RoCEv2 has a zero UDP checksum on IPv6 too.
		got := strings.Count(tooltest.On(t, file, "tshark", "-n", "-o", "ip.check_checksum:TRUE", "-o", "udp.ignore_ipv6_zero_checksum:TRUE", "-Y", filter, "-r"), "\n")
		if uint64(got) != want || want == 0 && !strings.HasPrefix(filter, "_ws") {
			t.Errorf("%s: tshark finds %d, want %d and above zero", filter, got, want)
		}
	}
}

func TestTsharkReadsSelectiveRepeat(t *testing.T) {
	r, file := capture(t, load(t, everyKind, "nic.profile=connectx7", "nic.recovery=selective"), lab.Options{})
	for filter, want := range map[string]int{
		"_ws.malformed || _ws.expert.severity == error": 0,
		// The NAK names the gap, and reports the packet after it. Only the lost packet is sent twice.
		`frame.interface_name == "leaf1:h1" && infiniband.aeth.syndrome == 0x60 && infiniband.bth.psn == 3 && infiniband.aeth.msn == 4`: 1,
		`frame.interface_name == "h1:leaf1" && infiniband.bth.psn == 3`:                                                                 2,
		`frame.interface_name == "h1:leaf1" && infiniband.bth.psn == 4`:                                                                 1,
	} {
		if got := strings.Count(tooltest.On(t, file, "tshark", "-n", "-o", "udp.ignore_ipv6_zero_checksum:TRUE", "-Y", filter, "-r"), "\n"); got != want {
			t.Errorf("%s: tshark finds %d, want %d", filter, got, want)
		}
	}
	agree(t, r)
}

func TestScapyComputesTheSameICRCs(t *testing.T) {
	const script = `
import sys
from scapy.all import IP, UDP, Ether, raw, rdpcap
from scapy.contrib.roce import BTH
checked = marked = wrong = 0
for frame in rdpcap(sys.argv[1]):
    if IP in frame and BTH in frame:
        again = frame.copy()
        again[BTH].icrc = None
        checked += 1
        marked += frame[IP].tos & 3 == 3
        wrong += raw(again) != raw(frame)
print(checked, marked, wrong)`
	_, file := capture(t, load(t, everyKind), lab.Options{})
	var checked, marked, wrong int
	if _, err := fmt.Sscan(tooltest.On(t, file, "/usr/bin/python3", "-c", script), &checked, &marked, &wrong); err != nil || checked < 500 || marked < 10 || wrong != 0 {
		t.Errorf("%d checked, %d of them marked, %d wrong: %v", checked, marked, wrong, err)
	}
}

// On xdp a switch's capture is of the bytes that the kernel delivered, patched in place.
func TestBothBackendsCaptureTheSameBytes(t *testing.T) {
	needXDP(t)
	_, sim := capture(t, load(t, everyKind), lab.Options{})
	if _, xdp := capture(t, load(t, everyKind), lab.Options{Backend: lab.XDP}); !bytes.Equal(sim, xdp) {
		t.Errorf("captures of %d and %d bytes differ", len(sim), len(xdp))
	}
}

// The capture of the receiver's link shows what it could accept, whatever its own counters say.
func TestALossyIncastDeliversEveryByteOnceInOrder(t *testing.T) {
	const size = 3_000_000
	r, file := capture(t, load(t, `
		topology: {star: {hosts: 5}}
		switch: {buffer: 1MB, pfc: off}
		nic: {dcqcn: off}
		flows: [{from: h1..h4, to: h5, size: 3MB, psn: 16776000}]`), lab.Options{CapturePorts: []string{"s1:h5"}})
	next, accepted := map[wire.QPN]int64{}, map[wire.QPN]int{}
	for _, f := range frames(t, file) {
		if f.port == "s1:h5" && f.PSN == wire.PSN(16776000).Add(next[f.DestQP]) {
			next[f.DestQP]++
			accepted[f.DestQP] += int(f.Payload)
		}
	}
	if r.Verdict != result.Lossy || r.Total.Retransmits == 0 || r.Total.PauseFrames != 0 || len(accepted) != 4 {
		t.Errorf("%s, with %+v", r.Verdict, r.Total)
	}
	for qp, n := range accepted {
		if n != size {
			t.Errorf("queue pair %#x was sent %d bytes in order", qp, n)
		}
	}
	for _, f := range r.Flows {
		if f.State != result.FlowFinished || f.Delivered != size {
			t.Errorf("%s is %s with %d bytes", f.From, f.State, f.Delivered)
		}
	}
	agree(t, r)
}
