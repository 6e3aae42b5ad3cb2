package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"rocelab/lab/internal/test/tooltest"
	"rocelab/lab/niccheck"
)

// meantFor names the check that must catch each of the device's defects.
var meantFor = map[string]string{
	"cnp-ip-checksum":    "cnp.ip",
	"cnp-source-ip":      "cnp.ip",
	"cnp-mac":            "cnp.mac",
	"cnp-udp-length":     "cnp.udp",
	"cnp-opcode":         "cnp.opcode",
	"cnp-version":        "cnp.version",
	"cnp-pkey":           "cnp.pkey",
	"cnp-becn":           "cnp.becn",
	"cnp-psn":            "cnp.psn",
	"cnp-other-qp":       "cnp.dest-qp",
	"cnp-own-qp":         "cnp.dest-qp",
	"cnp-short":          "cnp.length",
	"cnp-reserved":       "cnp.reserved",
	"cnp-icrc":           "cnp.icrc",
	"cnp-dscp":           "cnp.dscp",
	"cnp-twice":          "receiver.count",
	"cnp-for-cnp":        "receiver.no-loop",
	"no-cnp":             "receiver.answers",
	"ect0-is-ce":         "receiver.unprovoked",
	"ect1-is-ce":         "receiver.ect",
	"not-ect-is-ce":      "receiver.ect",
	"ce-needs-ackreq":    "receiver.position",
	"ce-missed-on-first": "receiver.position",
	"data-not-ect":       "sender.ect",
	"data-dscp":          "sender.dscp",
	"ignore-cnp":         "sender.cuts",
	"hang-at-cnp":        "sender.alive",
	"no-recovery":        "sender.recovers",
	"recover-to-75":      "sender.recovers",
	"cut-all":            "sender.other-qps",
	"obey-bad-icrc":      "sender.bad-icrc",
	"obey-unknown-qp":    "sender.unknown-qp",
	"ignore-pause":       "pfc.stops",
	"half-pause":         "pfc.quanta",
	"ignore-resume":      "pfc.resumes",
	"obey-any-pause":     "pfc.other-priority",
	"pause-all":          "pfc.alone",
	"data-ip-checksum":   "sender.data",
	"data-udp-length":    "sender.data",
	"ack-pkey":           "receiver.acks",
	"nak-icrc":           "receiver.acks",
	"nak-mac":            "receiver.acks",
	"no-nak":             "recovery.nak",
	"nak-late-psn":       "recovery.nak",
	"ack-over-gap":       "recovery.nak",
	"ignore-nak":         "recovery.go-back",
	"go-back-short":      "recovery.go-back",
	"no-timeout":         "recovery.timeout",
}

var soundDevice = deviceCase{device: devicePairs, tester: testerPairs}

func TestSoundDevicePasses(t *testing.T) {
	t.Parallel()
	receiving := []string{"receiver.answers", "receiver.ect", "receiver.position", "cnp.icrc", "cnp.dest-qp", "recovery.nak"}
	sending := []string{"sender.cuts", "sender.recovers", "sender.alive", "pfc.stops", "recovery.go-back", "recovery.timeout"}
	for name, c := range map[string]struct {
		deviceCase
		passes, skips []string
	}{
		"two QPs":       {soundDevice, slices.Concat(receiving, sending), []string{"pfc.alone"}},
		"other traffic": {deviceCase{device: devicePairs + "--other-traffic", tester: testerPairs}, slices.Collect(maps.Values(meantFor)), nil},
		"one QP":        {deviceCase{}, slices.Concat(receiving, sending), []string{"sender.other-qps"}},
		"receiver":      {deviceCase{device: devicePairs + "--role receiver", tester: testerPairs}, receiving, sending},
		"sender":        {deviceCase{device: devicePairs + "--role sender", tester: testerPairs}, sending, receiving},
		"slow CNPs":     {deviceCase{device: "--cnp-delay 20", tester: "--max nic.cnp.delay=200us"}, []string{"receiver.delay"}, nil},
		"large MTU":     {deviceCase{device: devicePairs + "--mtu 4096", tester: testerPairs + "--set nic.mtu=4096"}, slices.Concat(receiving, sending), nil},
		"every mark":    {deviceCase{device: "--cnp-interval 0"}, receiving, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.judge(t, c.inVirtualTime(t), false)
			for status, ids := range map[niccheck.Status][]string{niccheck.Pass: c.passes, niccheck.Skip: c.skips} {
				for _, id := range ids {
					if !slices.Contains(withStatus(r, status), id) {
						t.Errorf("%s is not %s", id, status)
					}
				}
			}
		})
	}
}

func TestAPairThatIsMisnamedOrSilentDoesNotPass(t *testing.T) {
	t.Parallel()
	others := slices.DeleteFunc(niccheck.IDs(), func(id string) bool { return id == "sender.data" })
	for device, want := range map[string]string{"--pair 5:17 --pair 9:19": "belong to no pair", "--pair 5:17": "may be dead"} {
		result := deviceCase{device: device, tester: testerPairs + "--skip " + strings.Join(others, ",")}.inVirtualTime(t)
		if c := nicCheck(new(JSON[niccheck.Report](t, result)), "sender.data"); c.Status != niccheck.Inconclusive || !strings.Contains(c.Note, want) {
			t.Errorf("%s: %v", device, c)
		}
	}
}

func TestAScriptTakesNoFrameThatAReceiverWouldDiscard(t *testing.T) {
	t.Parallel()
	for steps, want := range map[string]string{
		"expect: {frame: data, pair: 1, within: 1ms}": "got none, but one came with faults: bad IP header",
		"expect: {rate: {max: 700Mbps}, within: 1ms}": "wanted at most 700Mbps",
	} {
		script := filepath.Join(t.TempDir(), "case.yaml")
		Check(t, os.WriteFile(script, []byte("steps:\n- "+steps), 0o666))
		c := withDefect("data-ip-checksum", 1, "case")
		c.tester += "--script " + script
		if got := nicCheck(c.judge(t, c.inVirtualTime(t), false), "case"); !strings.Contains(got.Note, want) {
			t.Error(got)
		}
	}
}

func TestDeviceBeyondABoundFails(t *testing.T) {
	t.Parallel()
	c := deviceCase{"--cnp-delay 300 --role receiver", "--max nic.cnp.delay=200us", "receiver.delay"}
	c.judge(t, c.inVirtualTime(t), false)
}

func TestEachDeviceDefectFailsItsCheck(t *testing.T) {
	t.Parallel()
	for _, defect := range strings.Fields(tooltest.Run(t, deviceBinary(t), "--defects")) {
		if meantFor[defect] == "" {
			t.Fatalf("no check is meant for %s", defect)
		}
		for pair := 1; pair <= 2; pair++ {
			t.Run(fmt.Sprint(defect, ":", pair), func(t *testing.T) {
				c := withDefect(defect, pair, meantFor[defect]).inItsGroup()
				if failed := withStatus(c.judge(t, c.inVirtualTime(t), false), niccheck.Fail); len(failed) > 1 {
					t.Errorf("one defect failed %v", failed)
				}
			})
		}
	}
}

func TestDeviceVerdictsRepeatInVirtualTime(t *testing.T) {
	t.Parallel()
	for _, c := range []deviceCase{soundDevice, withDefect("ignore-nak", 2, "recovery.go-back").inItsGroup()} {
		var runs [2]map[string]json.RawMessage
		for i := range runs {
			runs[i] = JSON[map[string]json.RawMessage](t, c.inVirtualTime(t))
			delete(runs[i], "emulator")
		}
		if len(runs[0]["checks"]) == 0 || !reflect.DeepEqual(runs[0], runs[1]) {
			t.Errorf("%s gave\n%s\nand then\n%s", c.device, runs[0], runs[1])
		}
	}
}

// The other tests take the sound device's word, so scapy checks that.
func TestDeviceFramesAreRightByScapy(t *testing.T) {
	t.Parallel()
	capture := filepath.Join(t.TempDir(), "device.pcap")
	deviceCase{device: "--pcap " + capture, tester: "--skip sender,pfc"}.inVirtualTime(t)
	got := tooltest.Run(t, "/usr/bin/python3", "-c", `
import sys
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.utils import rdpcap
verdicts = set()
for frame in rdpcap(sys.argv[1]):
    if BTH in frame:
        sent = bytes(frame)
        del frame[IP].chksum, frame[IP].len, frame[UDP].len, frame[BTH].icrc
        b = frame[BTH]
        verdicts.add((b.opcode, len(sent), b.becn, b.pkey, b.version, bytes(frame) == sent))
for v in sorted(verdicts):
    print(*v)
`, capture)
	if want := "6 1098 0 65535 0 True\n7 1082 0 65535 0 True\n8 1082 0 65535 0 True\n17 62 0 65535 0 True\n129 74 1 65535 0 True\n"; got != want {
		t.Errorf("scapy read\n%swant\n%s", got, want)
	}
}

// cableCases are run in real time.
var cableCases = map[string]deviceCase{
	"sound":           soundDevice,
	"without ARP":     {device: "--no-arp", tester: "--pair 1:1 --peer-mac 02:00:00:00:00:02 --skip sender,pfc"},
	"cnp-ip-checksum": withDefect("cnp-ip-checksum", 2, "cnp.ip").inItsGroup(),
	"ignore-cnp":      withDefect("ignore-cnp", 2, "sender.cuts").inItsGroup(),
	"no-nak":          withDefect("no-nak", 1, "recovery.nak").inItsGroup(),
}

func TestDeviceOnACable(t *testing.T) {
	t.Parallel()
	for name, c := range cableCases {
		t.Run(name, func(t *testing.T) {
			r := c.judge(t, c.onACable(t), true)
			if t.Log(r.Summary, unpassed(r)); len(r.Flows) < 2 {
				t.Errorf("no traffic both ways: %v", r.Flows)
			}
		})
	}
}
