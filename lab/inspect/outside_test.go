package inspect

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rocelab/lab/internal/test/tooltest"
)

func shared(t *testing.T, pattern string) []string {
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

func inspected(t *testing.T, paths ...string) *Capture {
	t.Helper()
	r, err := Files(t.Context(), paths, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r.Capture
}

func TestCountsAgreeWithTshark(t *testing.T) {
	paths := shared(t, "*/*cap")
	// One run for all, since tshark is slow to start: each file becomes an interface.
	dir := t.TempDir()
	merged, inputs := filepath.Join(dir, "all.pcapng"), slices.Clone(paths)
	for i, path := range paths {
		if filepath.Ext(path) != ".pcap" { // mergecap cannot give a Sniffer file an interface
			inputs[i] = filepath.Join(dir, filepath.Base(path))
			tooltest.Run(t, "editcap", "-F", "pcap", path, inputs[i])
		}
	}
	tooltest.Run(t, "mergecap", append([]string{"-a", "-I", "none", "-w", merged}, inputs...)...)
	// The Huawei NIC's source port 69 would make its frames TFTP.
	args := []string{"-r", merged, "--disable-protocol", "tftp", "-T", "fields", "-E", "occurrence=f"}
	for _, f := range strings.Fields(`frame.interface_id infiniband.bth.opcode ip.dsfield.ecn ipv6.tclass.ecn infiniband.aeth.syndrome.opcode
		macc.opcode ip.dst ipv6.dst infiniband.bth.destqp infiniband.bth.psn udp.dstport`) {
		args = append(args, "-e", f)
	}
	want, highest := make([]map[string]int64, len(paths)), map[string]int{}
	for line := range strings.Lines(tooltest.Run(t, "tshark", args...)) {
		f := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		i, _ := strconv.Atoi(f[0])
		if want[i] == nil {
			want[i] = map[string]int64{}
		}
		roce := f[1] != "" && f[10] == "4791"
		opcode, _ := strconv.Atoi(f[1])
		qp, _ := strconv.ParseInt(f[8], 0, 32)
		psn, _ := strconv.Atoi(f[9])
		flow := fmt.Sprint(f[6]+f[7], " ", qp)
		again := false
		if key := f[0] + " " + flow; roce && opcode <= 12 {
			top, seen := highest[key]
			again, highest[key] = seen && psn <= top, max(top, psn)
		}
		for key, is := range map[string]bool{
			"frames": true, "roce": roce, "ce": roce && f[2]+f[3] == "3", "cnps": roce && opcode == 129,
			"naks": roce && f[4] == "3", "pauses": f[5] != "", "retransmits": again,
			"data to " + flow: roce && qp != 1 && (opcode&0x1f < 12 && opcode != 129 || opcode >= 13 && opcode <= 16),
		} {
			if is {
				want[i][key]++
			}
		}
	}
	for i, path := range paths {
		c := inspected(t, path)
		got := map[string]int64{
			"frames": c.Frames, "roce": c.RoCEFrames, "ce": c.CEPackets, "cnps": c.CNPs, "naks": c.NAKs, "pauses": c.PauseFrames,
			"bad": c.ICRCErrors + c.ICRCUnchecked + c.Malformed,
		}
		for _, f := range c.Flows {
			if got["retransmits"] += f.Retransmits; f.ToQP != nil {
				got[fmt.Sprint("data to ", f.To, " ", *f.ToQP)] = f.DataPackets
			}
		}
		for key, n := range got {
			if n == 0 {
				delete(got, key)
			}
		}
		if !reflect.DeepEqual(got, want[i]) || c.Truncated {
			t.Errorf("%s:\ngot  %v\nwant %v", path, got, want[i])
		}
	}
}

func TestRealConnectionsArePaired(t *testing.T) {
	for _, path := range slices.Concat(shared(t, "soft-roce/[cl]*"), shared(t, "soft-roce/rc_*"), shared(t, "public/oferby*")) {
		for _, f := range inspected(t, path).Flows {
			if f.FromQP == nil || f.ToQP == nil || f.Gaps != f.NAKs {
				t.Errorf("%s: %+v", path, f)
			}
		}
	}
	// The REQ and the REP and the first SEND: there is no ACK to go by.
	opening := filepath.Join(t.TempDir(), "opening.pcap")
	tooltest.Run(t, "editcap", "-r", shared(t, "soft-roce/cm_rping_v4.pcap")[0], opening, "1-4")
	if flows := inspected(t, opening).Flows; len(flows) != 1 || flows[0].Name != "10.77.0.1/0x2a > 10.77.0.2/0x2a" {
		t.Errorf("%+v", flows)
	}
}

const wrappers = `
import struct, sys, zlib
from scapy.layers.inet import IP, UDP, GRE
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether, CookedLinux, CookedLinuxV2, Dot1Q, Dot1AD
from scapy.layers.vxlan import VXLAN
from scapy.contrib.erspan import ERSPAN_II, ERSPAN_III, ERSPAN_PlatformSpecific
from scapy.utils import RawPcapReader
macs = dict(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
v4, v6 = Ether(**macs)/IP(src="1.1.1.1", dst="2.2.2.2"), Ether(**macs)/IPv6(src="fd::1", dst="fd::2")
kind = lambda f: struct.unpack("!H", f[12:14])[0]
fcs = lambda f: f + struct.pack("<I", zlib.crc32(f))
erspan2 = v4/GRE(proto=0x88be, seqnum_present=1)/ERSPAN_II(session_id=5)
frames = list(RawPcapReader(sys.argv[1]))
for name, link, wrap in [
    ("cooked", 113, lambda f: CookedLinux(lladdrlen=6, src=f[6:12], proto=kind(f))/f[14:]),
    ("cooked2", 276, lambda f: CookedLinuxV2(lladdrlen=6, src=f[6:12], proto=kind(f), ifindex=4)/f[14:]),
    ("raw", 101, lambda f: f[14:] if kind(f) != 0x806 else b""),
    ("fcs", 1, fcs),
    ("vlan", 1, lambda f: Ether(**macs)/Dot1AD(vlan=7, prio=3)/Dot1Q(vlan=8, type=kind(f))/f[14:]),
    ("vxlan", 1, lambda f: v6/UDP(sport=5, dport=4789)/VXLAN(flags=8, vni=9)/f),
    ("erspan1", 1, lambda f: v4/GRE(proto=0x88be)/f),
    ("erspan2", 1, lambda f: erspan2/fcs(f)),
    ("erspan3", 1, lambda f: v4/GRE(proto=0x22eb, seqnum_present=1)/ERSPAN_III(o=1)/ERSPAN_PlatformSpecific()/f),
    ("sliced", 1, lambda f: erspan2/f[:128]),
]:
    with open(sys.argv[2] + "/" + name, "wb") as out:
        out.write(struct.pack("<IHHiIII", 0xa1b2c3d4, 2, 4, 0, 0, 65535, link))
        for frame, meta in frames:
            b = bytes(wrap(frame))
            out.write(struct.pack("<IIII", meta.sec, meta.usec, len(b), len(b)) + b)
`

func TestEveryWrappingGivesTheSameFlows(t *testing.T) {
	plain, dir := shared(t, "soft-roce/loss_one_write_v4_rxside.pcap")[0], t.TempDir()
	if exec.Command("/usr/bin/python3", "-c", "import scapy").Run() != nil {
		t.Skip("needs scapy")
	}
	tooltest.Run(t, "/usr/bin/python3", "-c", wrappers, plain, dir)
	tooltest.Run(t, "editcap", "-F", "pcapng", plain, dir+"/pcapng")
	tooltest.Run(t, "editcap", "-F", "nsecpcap", plain, dir+"/nanoseconds")
	tooltest.Run(t, "editcap", "-s", "70", plain, dir+"/snapped")
	tooltest.Run(t, "gzip", "-k", dir+"/pcapng")
	cases, _ := filepath.Glob(dir + "/*")
	want := inspected(t, plain)
	if len(cases) != 14 || len(want.Flows) != 1 {
		t.Fatal(cases, want.Flows)
	}
	for _, path := range cases {
		got, name := inspected(t, path), filepath.Base(path)
		if len(got.Flows) == 1 && name == "vlan" {
			if f := &got.Flows[0]; *f.VLAN == 7 && *f.PCP == 3 && *f.Rate > *want.Flows[0].Rate {
				f.VLAN, f.PCP, f.Rate = nil, nil, want.Flows[0].Rate
			}
		}
		if cut := name == "snapped" || name == "sliced"; !reflect.DeepEqual(got.Flows, want.Flows) || got.RoCEFrames != 74 ||
			got.ICRCErrors != 0 || got.ICRCUnchecked != when(cut, 68) {
			t.Errorf("%s: %+v", name, got)
		}
	}

	parts := t.TempDir()
	tooltest.Run(t, "editcap", "-c", "20", plain, parts+"/part")
	rotated, _ := filepath.Glob(parts + "/*")
	slices.Reverse(rotated)
	if got := inspected(t, rotated...); !reflect.DeepEqual(got, want) {
		t.Errorf("in parts: %+v", got)
	}
	if got := inspected(t, plain, dir+"/vxlan"); !reflect.DeepEqual(got.Flows, want.Flows) || got.NAKs != 2 {
		t.Errorf("from two places: %+v", got)
	}
}

func TestDCBXOfRealSwitches(t *testing.T) {
	d := inspected(t, shared(t, "public/microsoft-aruba8100-dcbx.pcap")...).DCBX
	if len(d) != 1 || !slices.Equal(d[0].PFC.Priorities, []int{3}) || d[0].ETS.BandwidthPercent != [8]int{48, 50, 2} || d[0].ETS.TrafficClass[3] != 1 {
		t.Errorf("%+v", d)
	}
	if d = inspected(t, shared(t, "public/tcpdump-dcb_pfc.pcap")...).DCBX; !slices.Equal(d[0].PFC.Priorities, []int{2, 4, 5}) {
		t.Errorf("%+v", d)
	}
}
