package importer

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/scenario"
)

var edited = Thresholds{Kmin: 100 * units.KB, Kmax: 700 * units.KB, Pmax: 0.33}

func settingsOf(t *testing.T, args ...string) (*scenario.Scenario, []*Config) {
	t.Helper()
	layers, configs, _, err := Load(args)
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.ResolveSettings(layers...)
	if err != nil {
		t.Fatal(err)
	}
	return s, configs
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// checkEdit compares whole scenarios, and so shares nothing with Edit's own check. The curve must land on
// the first of priorities, which is RoCE's, and on the others, which share its profile.
func checkEdit(t *testing.T, arg, names string, priorities ...int) {
	t.Helper()
	before, configs := settingsOf(t, arg)
	s, err := configs[0].Edit(edited, priorities[0], 10*units.MB)
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.SplitSeq(names, "|") {
		if !strings.Contains(s.Text, name) {
			t.Errorf("%q is not in\n%s", name, s.Text)
		}
	}
	after, _ := settingsOf(t, arg, saved(t, s.Text))
	want := before.Switch
	for p := range wire.Priorities {
		if slices.Contains(priorities, p) {
			want.ECN.Curves[p] = &scenario.Curve{Kmin: scenario.Threshold{Bytes: edited.Kmin}, Kmax: scenario.Threshold{Bytes: edited.Kmax}, Pmax: edited.Pmax}
		}
	}
	if !reflect.DeepEqual(after.Switch, want) || after.Link != before.Link || !reflect.DeepEqual(after.NIC, before.NIC) {
		t.Errorf("%sgives %+v\nwant %+v\nwith the curves %v and %v", s.Text, after.Switch, want, after.Switch.ECN.Curves, want.ECN.Curves)
	}
}

func TestEditChangesTheCurveOfEachSampleAlone(t *testing.T) {
	const dir, junos = "../../../shared/configs/", ",queue-buffer=10MB"
	all, _ := filepath.Glob(dir + "*/*")
	if all == nil {
		t.Skip("needs ../shared")
	}
	covered := map[string]bool{}
	for _, c := range []struct {
		arg, names string
		priorities []int
	}{
		{"sonic/qos-arista7260-t0.json", "AZURE_LOSSLESS", []int{3, 4}},
		{"sonic/qos-mellanox4600c-c64.json,port=Ethernet0", "AZURE_LOSSLESS", []int{3, 4}},
		{"sonic/qos-arista7060x6.json", "WRED_LOSSLESS_Q3", []int{3}},
		{"sonic/qos-dell9332.json", "AZURE_LOSSLESS", []int{3, 4}},
		{"sonic/config_db-vlab-t2-01-oldrefs.json", "AZURE_LOSSLESS", []int{3, 4}},
		{"sonic/config_db-yang-sample.json,port=Ethernet0", `"Ethernet0|0"`, []int{0}},
		{"junos/jvd-aiml-leaf1-qfx5240.conf" + junos, "delete class-of-service drop-profiles dp1", []int{3}},
		{"junos/jvd-storage-leaf1-qfx5130.conf" + junos, "drop-profiles", []int{5}},
		{"junos/apstra-dcqcn-static.conf,apply=mydscp,cnp,sm1" + junos, "drop-profiles dp1", []int{0}},
		{"junos/thirdparty-generator.set" + junos, "drop-profiles ECN-WRED", []int{3}},
		{"eos/amd-7388-dcqcn.cfg,segment=254", "qos profile QOS_ROCE_DCQCN|uc-tx-queue 3|weight 0", []int{3}},
		{"eos/generated-7060dx5-leaf.cfg", "interface Ethernet22/1|uc-tx-queue 5", []int{5}},
		{"eos/generated-7808-spine.cfg", "interface Ethernet17/1", []int{3}},
		{"eos/avd-qos.cfg,port=Ethernet1,segment=208", "qos profile test| tx-queue 4|weight 10", []int{4}},
		{"nxos/azure-local-tor.cfg", "QOS_EGRESS_PORT|c-out-8q-q3", []int{3}},
		{"nxos/paregupt-roce.cfg", "QOS_EGRESS_PORT|c-out-8q-q3", []int{3}},
		{"cumulus/nv-show-qos-roce.txt", "default-global traffic-class 3", []int{3}},
		{"cumulus/roce-move-to-prio2.nv", "default-global traffic-class 3", []int{2}},
		{"cumulus/custom-ecn-profile.nv", "my-red-profile traffic-class 2", []int{2}},
		{"cumulus/qos_features-ecn.conf", "traffic-class 0", []int{0}},
		{"aoscx/manual-ecn-step.txt", "threshprofile|queue 7", []int{7}},
		{"aoscx/manual-ecn-ramp.txt,apply=threshprofile", "threshprofile|queue 6", []int{6}},
		{"aoscx/manual-ecn-percent-8360.txt,apply=threshprofile", "threshprofile|queue 7", []int{7}},
	} {
		covered[split(dir+c.arg).path] = true
		t.Run(c.arg, func(t *testing.T) { checkEdit(t, dir+c.arg, c.names, c.priorities...) })
	}
	for _, path := range all {
		if covered[path] {
			continue
		}
		if p, err := Import([]string{path}, Options{}); err == nil && p.root.Get("switch.ecn.kmin") != nil {
			t.Errorf("%s has a curve and no case", path)
		}
	}
}

const twoJunosQueues = `set class-of-service forwarding-classes class RDMA queue-num 4 no-loss pfc-priority 3
set class-of-service classifiers dscp C forwarding-class RDMA loss-priority low code-points 011010
set class-of-service congestion-notification-profile P input dscp code-point 011010 pfc
set class-of-service drop-profiles DP interpolate fill-level [ 70 90 ] drop-probability [ 0 100 ]
set class-of-service schedulers S explicit-congestion-notification
set class-of-service schedulers S drop-profile-map loss-priority low protocol any drop-profile DP
set class-of-service schedulers BE drop-profile-map loss-priority low protocol any drop-profile DP
set class-of-service scheduler-maps M forwarding-class RDMA scheduler S
set class-of-service scheduler-maps M forwarding-class best-effort scheduler BE
set class-of-service interfaces et-* unit 0 classifiers dscp C
set class-of-service interfaces et-* congestion-notification-profile P
set class-of-service interfaces et-* scheduler-map M
`

func TestEditLeavesAProfileThatLossyTrafficShares(t *testing.T) {
	checkEdit(t, saved(t, twoJunosQueues)+",queue-buffer=10MB", "schedulers S drop-profile-map loss-priority low protocol any drop-profile ROCE-ECN", 3)
}

func TestEditGoesWhereTheCurveIsInForce(t *testing.T) {
	const curve = "   tx-queue 3\n      random-detect ecn minimum-threshold 1 mbytes maximum-threshold 2 mbytes\n"
	checkEdit(t, saved(t, "qos profile P\n"+curve+"interface Ethernet1\n   service-profile P\n   channel-group 5 mode active\ninterface Port-Channel5\n"+curve+
		"interface Ethernet2\n   service-profile P\n")+",port=Ethernet1", "interface Port-Channel5\n   tx-queue 3", 3)
}

func TestEditKeepsARangeOfPortsUnlessOneHasItsOwnCurve(t *testing.T) {
	const all = "interface Ethernet1-4\n   tx-queue 3\n      random-detect ecn minimum-threshold 1 mbytes maximum-threshold 2 mbytes\n"
	checkEdit(t, saved(t, all), "interface Ethernet1-4\n", 3)
	checkEdit(t, saved(t, all+strings.NewReplacer("1-4", "2", "2 mb", "3 mb").Replace(all))+",port=Ethernet1", "interface Ethernet1\n", 3)
}

func TestEditTurnsMarkingOn(t *testing.T) {
	checkEdit(t, saved(t, "qos profile P\n   qos trust dscp\ninterface Ethernet1\n   service-profile P\n"), "qos profile P", 3)
	checkEdit(t, saved(t, "nv set qos roce\nnv set qos congestion-control default-global traffic-class 3 ecn disable\n"), "ecn enable", 3)
}

func TestEditRefusesToChangeMore(t *testing.T) {
	for fault, text := range map[string]string{
		"would also change queue 0": strings.ReplaceAll(twoJunosQueues, "scheduler BE", "scheduler S"),
		"queue 4 has no scheduler":  strings.ReplaceAll(twoJunosQueues, "set class-of-service scheduler-maps M forwarding-class RDMA scheduler S\n", ""),
	} {
		_, configs := settingsOf(t, saved(t, text))
		if s, err := configs[0].Edit(edited, 3, 10*units.MB); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("%v, want %q\n%s", err, fault, s.Text)
		}
	}
}
