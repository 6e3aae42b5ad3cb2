package wire_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"rocelab/dataplane/wire"
)

func sharedCaptures(t *testing.T, pattern string) []string {
	const dir = "../../../shared/captures"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("needs ../shared")
	}
	files, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(files) == 0 {
		t.Fatalf("no capture matches %s", pattern)
	}
	return files
}

func readFrames(t *testing.T, path string) (frames [][]byte) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var r gopacket.PacketDataSource
	if r, err = pcapgo.NewReader(bytes.NewReader(data)); err != nil {
		if r, err = pcapgo.NewNgReader(bytes.NewReader(data), pcapgo.DefaultNgReaderOptions); err != nil {
			t.Fatal(path, err)
		}
	}
	for {
		frame, _, err := r.ReadPacketData()
		if err == io.EOF {
			return frames
		} else if err != nil {
			t.Fatal(path, err)
		}
		frames = append(frames, frame)
	}
}

func TestCapturedFramesHaveValidICRCs(t *testing.T) {
	total := 0
	for _, path := range sharedCaptures(t, "*/*.pcap") {
		for i, frame := range readFrames(t, path) {
			udp, _ := gopacket.NewPacket(frame, layers.LayerTypeEthernet, gopacket.Default).Layer(layers.LayerTypeUDP).(*layers.UDP)
			want := udp != nil && udp.DstPort == wire.RoCEPort
			var p wire.Packet
			if err := p.Decode(frame); err != nil || (p.Kind == wire.RoCE) != want || wire.CheckICRC(frame) != want {
				t.Errorf("%s, frame %d: %v, kind %d, ICRC %v", path, i+1, err, p.Kind, wire.CheckICRC(frame))
			}
			if want {
				total++
			}
		}
	}
	if total < 832 {
		t.Errorf("only %d RoCEv2 frames were checked", total)
	}
	t.Log(total, "RoCEv2 frames")
}

func TestRoCEv1IsNotV2(t *testing.T) {
	for _, frame := range readFrames(t, sharedCaptures(t, "public/scapy-rocev1-*")[0]) {
		var p wire.Packet
		if err := p.Decode(frame); err != nil || p.Kind != wire.Other {
			t.Errorf("%v: %+v", err, p)
		}
	}
}

func TestCNPEqualsConnectX(t *testing.T) {
	want := readFrames(t, sharedCaptures(t, "public/scapy-cx4lx-cnp.pcap")[0])[0]
	got := frameOf(wire.Packet{
		Kind: wire.RoCE, Opcode: wire.CNP, BECN: true, DestQP: 0x118, DstPort: wire.RoCEPort,
		IPVersion: 4, Class: wire.NewTrafficClass(48, wire.ECT0), TTL: 64, IPID: 0x718c,
		SrcIP: addr("10.0.17.1"), DstIP: addr("10.0.18.1"), DstMAC: wire.MAC(want[0:6]), SrcMAC: wire.MAC(want[6:12]),
	})
	if !bytes.Equal(got, want) {
		t.Errorf("got  %x\nwant %x", got, want)
	}
}

// gallery writes a capture of every RC opcode in every dress, some marked on the way.
func gallery(t *testing.T) (path string, all []wire.Packet) {
	for op := range wire.SendOnlyInvalidate + 2 {
		if op > wire.SendOnlyInvalidate {
			op = wire.CNP
		} else if !op.IsReliable() {
			continue
		}
		for i, payload := range []uint16{0, 1, 2, 7, 16, 64, 1024, 4096} {
			if !op.IsData() {
				payload = 0
			}
			p := sample(op, uint8(4+i/2%2*2), payload)
			p.Tagged, p.Tag, p.PSN = i%3 == 0, wire.NewTag(100, 3), wire.PSN(len(all))
			p.RETH, p.AETH = wire.RETH{Address: 1 << 33, RKey: 5, Length: 4096}, wire.AETH{Syndrome: wire.Ack, MSN: 9}
			all = append(all, p)
		}
	}
	for _, version := range []uint8{4, 6} {
		p := sample(0, version, 33)
		p.Kind, p.DstPort = wire.UDP, 9
		all = append(all, p)
	}
	all = append(all, wire.Packet{Kind: wire.PFC, DstMAC: wire.PauseMAC, Pause: wire.Pause{Enable: 8, Quanta: [8]wire.Quanta{3: 1234}}},
		wire.Packet{Kind: wire.GlobalPause, DstMAC: wire.PauseMAC, Pause: wire.Pause{Quanta: [8]wire.Quanta{4321}}})

	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	err := w.WriteFileHeader(65535, layers.LinkTypeEthernet)
	for i := 0; i < len(all) && err == nil; i++ {
		frame := frameOf(all[i])
		if i%2 == 1 {
			all[i].Class |= wire.TrafficClass(wire.CE)
			all[i].Patch(frame)
		}
		err = w.WritePacket(gopacket.CaptureInfo{CaptureLength: len(frame), Length: len(frame)}, frame)
	}
	path = filepath.Join(t.TempDir(), "gallery.pcap")
	if err != nil || os.WriteFile(path, file.Bytes(), 0o600) != nil {
		t.Fatal("cannot write the capture", err)
	}
	return path, all
}

func lines(t *testing.T, name string, args ...string) []string {
	out, err := exec.CommandContext(t.Context(), name, args...).Output()
	if err != nil {
		t.Fatal(name, err)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

func TestTsharkAgrees(t *testing.T) {
	if _, err := exec.LookPath("tshark"); err != nil {
		t.Skip("needs tshark")
	}
	path, all := gallery(t)
	args := []string{"-r", path, "-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE", "-T", "fields"}
	for _, f := range strings.Fields(`_ws.malformed ip.checksum.status udp.checksum.status infiniband.bth.opcode infiniband.bth.destqp
		infiniband.bth.psn infiniband.reth.dmalen infiniband.aeth.msn macc.cbfc.pause_time.c3 macc.pause_time`) {
		args = append(args, "-e", f)
	}
	got := lines(t, "tshark", args...)
	if len(got) != len(all) {
		t.Fatalf("%d frames, want %d", len(got), len(all))
	}
	for i, p := range all {
		want, fields := make([]string, 10), strings.Split(got[i], "\t")
		if p.IPVersion == 4 {
			want[1] = "1"
		}
		switch p.Kind {
		case wire.UDP:
			want[2] = "1"
		case wire.PFC:
			want[8] = "1234"
		case wire.GlobalPause:
			want[9] = "4321"
		case wire.RoCE:
			// tshark 4.0 tries the end of any SEND as RPC over RDMA, and reads 16 bytes without looking.
			if strings.HasPrefix(p.Opcode.String(), "SEND") && p.Payload < 16 && strings.Contains(fields[0], "RPCoRDMA") {
				want[0] = fields[0]
			}
			want[2] = fields[2] // RoCEv2 has no UDP checksum
			want[3], want[4], want[5] = fmt.Sprint(uint8(p.Opcode)), "0x000118", fmt.Sprint(p.PSN)
			if p.Opcode.HasRETH() {
				want[6] = "4096"
			}
			if p.Opcode.HasAETH() {
				want[7] = "9"
			}
		}
		if got[i] != strings.Join(want, "\t") {
			t.Errorf("%v, %d bytes: got %q, want %q", p.Opcode, p.Payload, fields, want)
		}
	}
}

func TestScapyComputesTheSameICRC(t *testing.T) {
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import scapy").Run() != nil {
		t.Skip("needs scapy")
	}
	path, all := gallery(t)
	// scapy 2.5 has no ICRC for IPv6; the Soft-RoCE captures vouch for that one.
	got := lines(t, python, "-c", `
import sys
from scapy.layers.l2 import Ether
from scapy.layers.inet import IP
from scapy.utils import rdpcap
from scapy.contrib.roce import BTH
for p in rdpcap(sys.argv[1]):
    if IP in p and BTH in p:
        ours = bytes(p[IP])[:p[IP].len]
        again = IP(ours)
        again[BTH].icrc = None
        print(p[BTH].psn, bytes(again) == ours)
`, path)
	var want []string
	for _, p := range all {
		if p.Kind == wire.RoCE && p.IPVersion == 4 {
			want = append(want, fmt.Sprint(p.PSN, " True"))
		}
	}
	if strings.Join(got, ",") != strings.Join(want, ",") {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
