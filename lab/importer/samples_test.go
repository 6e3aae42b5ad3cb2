package importer

import (
	"path/filepath"
	"strings"
	"testing"
)

// TestSamples reads vendors' and users' files, whose right values were worked
// out without this package.
func TestSamples(t *testing.T) {
	const dir = "../../../shared/configs"
	all, _ := filepath.Glob(dir + "/*/*")
	if all == nil {
		t.Skip("needs ../shared")
	}
	const (
		stock      = "ecn.pmax=5% ecn.priorities=[3,4] pfc.priorities=[3,4] dscp.3=3 dscp.4=4 "
		fifteens   = "ets.0=14% ets.1=14% ets.2=14% ets.3=15% ets.4=15% ets.5=14% ets.6=14% ets.7=- dscp.26=1 dscp.46=5 dscp.48=6 "
		lossy26    = "DSCP 26, the usual one for RoCE, is in lossy priority"
		noHeadroom = "no lossless profile"
	)
	covered := map[string]bool{}
	for _, c := range []struct {
		files, options string
		outcome
	}{
		{"sonic/qos-arista7260-t0.json", "", outcome{values: stock + fifteens + "ecn.kmin=2MB ecn.kmax=10MB buffer=-", warnings: says(lossy26)}},
		{"sonic/qos-arista7260-t0.json sonic/buffer-arista7260-t0.json", "", outcome{
			values: stock + fifteens + "buffer=33329088B shared_headroom=7644KiB chip=- pfc.headroom=- lossy.dynamic_alpha=0.5", warnings: says(noHeadroom, "7827456", "(40m, 5m)")}},
		{"sonic/buffer-arista7260-t0.json", "", outcome{values: "buffer=33329088B ecn=- pfc=- dscp=-", warnings: says(noHeadroom)}},
		{"sonic/qos-mellanox4600c-c64.json", "", outcome{fault: "and 14 more: pfc.priorities [2, 3, 4, 6]\n  Ethernet0, "}},
		{"sonic/qos-mellanox4600c-c64.json", "port=Ethernet0", outcome{values: stock + "ecn.kmin=2MB ecn.kmax=10MB dscp.26=1 dscp.48=7 dscp.2=1"}},
		{"sonic/qos-mellanox4600c-c64.json", "port=Ethernet136", outcome{values: "pfc.priorities=[2,3,4,6] ecn.priorities=[2,3,4,6] dscp.2=2 dscp.26=1 dscp.48=7"}},
		{"sonic/qos-arista7060x6.json", "", outcome{
			values:   stock + "ecn.kmin=128KiB ecn.kmax=256KiB ecn.per_priority=- dscp.26=0 dscp.48=0 ets.0=6.666% ets.3=13.333% ets.6=46.666%",
			warnings: says("Ethernet512, Ethernet513: pfc.priorities off")}},
		{"sonic/qos-arista7060x6.json", "port=Ethernet512", outcome{values: "pfc=off"}},
		{"sonic/qos-dell9332.json", "", outcome{values: stock + "ecn.kmin=1MiB ecn.kmax=2MiB dscp.26=1 dscp.48=6 ets.3=0.943% ets.4=94.339%"}},
		{"sonic/config_db-vlab-t2-01-oldrefs.json", "", outcome{values: stock + fifteens + "ecn.kmin=1MiB ecn.kmax=2MiB link.rate=40Gbps link.length=300m"}},
		{"sonic/config_db-vlab-t2-01-oldrefs.json sonic/msn2700-pg_profile_lookup.ini", "", outcome{values: "pfc.headroom=58KiB pfc.dynamic_alpha=1"}},
		{"sonic/config_db-yang-sample.json", "", outcome{fault: "--port Ethernet0"}},
		{"sonic/config_db-yang-sample.json", "port=Ethernet0", outcome{
			values:   "ecn.kmin=1.024MB ecn.kmax=2.048MB ecn.pmax=50% ecn.priorities=[0,1] pfc.priorities=[3,4] pfc.watchdog=off ets.0=50% ets.1=strict ets.2=50% ets.3=strict",
			warnings: says("the field pir of SCHEDULER", "the table DSCP_TO_FC_MAP")}},
		{"sonic/buffers-mellanox4600c-t1.json", "", outcome{values: "buffer=43096KiB shared_headroom=8584KiB", warnings: says("8790016", "left out, as shut")}},
		{"sonic/buffers-mellanox4600c-t1-dynamic.json", "", outcome{values: "buffer=- pfc.dynamic_alpha=1", warnings: says("has no size", noHeadroom)}},
		{"sonic/msn2700-pg_profile_lookup.ini", "", outcome{fault: "speed and cable length"}},
		{"sonic/msn2700-pg_profile_lookup.ini", "speed=100G cable=300m", outcome{values: "pfc.headroom=102KiB pfc.pause_at=-"}},
		{"sonic/dell-enterprise-z9664-cli.cfg", "", outcome{fault: "Dell Enterprise SONiC"}},

		{"junos/jvd-aiml-leaf1-qfx5240.conf", "", outcome{
			values:   "ecn.kmin=55% ecn.kmax=90% ecn.pmax=100% ecn.priorities=[3] pfc.priorities=[3] dscp.26=3 dscp.48=6 ets.6=strict ets.3=- pfc.watchdog.detect=200ms pfc.dynamic_alpha=8",
			warnings: says("queue 4 is paused by PFC priority 3", "lossy queue 3 becomes priority 6", "--queue-buffer", "66% lossless, 24% lossless-headroom, 10% lossy", "rate of 5%")}},
		{"junos/jvd-aiml-leaf1-qfx5240.conf", "queue-buffer=10MB port=et-0/0/7", outcome{values: "ecn.kmin=5.5MB ecn.kmax=9MB"}},
		{"junos/jvd-storage-leaf1-qfx5130.conf", "", outcome{
			values: "ecn.kmin=1% ecn.kmax=2% ecn.pmax=100% ecn.priorities=[5] ecn.per_priority.0.kmin=0B ecn.per_priority.0.kmax=20% pfc=off " +
				"ets.0=49% ets.1=2% ets.5=49% ets.6=strict ets.7=strict dscp.8=5 dscp.26=5",
			warnings: says("obeys pauses but sends none", "shaping-rate 16g", "shaping-rate 8g")}},
		{"junos/apstra-dcqcn-static.conf", "", outcome{values: "ecn=off pfc=off", warnings: says("scheduler-map sm1 is applied to no port", "dp1 (20% to 60% at 100%)")}},
		{"junos/apstra-dcqcn-static.conf", "apply=mydscp,cnp,sm1", outcome{
			values: "ecn.kmin=20% ecn.kmax=60% ecn.pmax=100% ecn.priorities=[0] pfc.priorities=[0] dscp.0=0 dscp.7=0 dscp.8=1", warnings: says("queue 4 is paused by PFC priority 0")}},
		{"junos/thirdparty-generator.set", "", outcome{values: "ecn.kmin=70% ecn.kmax=90% ecn.pmax=100% dscp.26=3 ets.3=60%", warnings: says("lacks the pfc-priority")}},

		{"eos/amd-7388-dcqcn.cfg", "", outcome{fault: "2000 segments to 10000 segments at 20% needs the size of this chip's segment"}},
		{"eos/amd-7388-dcqcn.cfg", "segment=254", outcome{
			values: "ecn.kmin=508KB ecn.kmax=2.54MB ecn.pmax=20% ecn.priorities=[3] cell=254B pfc.priorities=[3] link.rate=200Gbps dscp.26=3 dscp.48=6 ets.3=strict", warnings: says("classifies nothing")}},
		{"eos/generated-7060dx5-leaf.cfg", "", outcome{values: "ecn.kmin=222KB ecn.kmax=2MB ecn.pmax=1% ecn.priorities=[5] pfc=off dscp=-"}},
		{"eos/generated-7808-spine.cfg", "", outcome{values: "ecn.kmin=3ms ecn.kmax=3ms", warnings: says("names no queue")}},
		{"eos/avd-qos.cfg", "", outcome{fault: "the ports differ"}},
		{"eos/avd-qos.cfg", "port=Ethernet1 segment=208", outcome{
			values:   "ecn.kmin=320KB ecn.kmax=320KB ecn.pmax=90% ecn.priorities=[2] ecn.per_priority.4.kmin=65KiB ecn.per_priority.4.pmax=100% pfc=off",
			warnings: says("weight 10 averages", "qos profile test_with_pfc is applied to no port", "not understood: shape rate 80 percent")}},
		{"eos/avd-qos.cfg", "port=Ethernet1 segment=208 apply=uc_mc_queues_test", outcome{values: "ecn.kmin=3ms ecn.kmax=9ms ecn.pmax=90% ecn.priorities=[1]"}},
		{"eos/avd-qos.cfg", "port=Ethernet1 apply=test_with_pfc", outcome{values: "pfc.priorities=[0] pfc.watchdog.detect=50ms pfc.watchdog.restore=1.11s ecn=off dscp.0=0"}},
		{"eos/avd-qos.cfg", "port=Ethernet1 apply=wred_uc_queues_test", outcome{values: "ecn=off lossy.wred.kmin=1us lossy.wred.priorities=[1,4]"}},

		{"nxos/azure-local-tor.cfg", "", outcome{values: "ecn.kmin=300KB ecn.kmax=300KB ecn.pmax=100% ecn.priorities=[3] pfc.priorities=[3] trust=pcp pcp.3=3 ets.3=50% ets.0=48% ets.7=1%"}},
		{"nxos/paregupt-roce.cfg", "", outcome{
			values: "ecn.kmin=950KB ecn.kmax=3MB ecn.pmax=7% pfc.priorities=[3] dscp.23=0 dscp.24=3 dscp.31=3 dscp.48=7 ets.7=strict ets.0=50% ets.3=50% pfc.watchdog.detect=100ms"}},
		{"nxos/microsoft-sdn-n3132.cfg", "", outcome{
			values: "ecn=off pfc.priorities=[3] pfc.pause_at=46.8KB pfc.resume_at=34320B pfc.headroom=55120B ets.0=50% ets.3=50%", warnings: says("MTU of 2240")}},

		{"cumulus/nv-show-qos-roce.txt", "", outcome{
			values: "ecn.kmin=150KB ecn.kmax=1.5MB ecn.pmax=100% ecn.priorities=[0,3] pfc.priorities=[3] ets.0=50% ets.3=50% ets.6=strict dscp.26=3 dscp.48=6 dscp.8=0"}},
		{"cumulus/roce-move-to-prio2.nv", "", outcome{values: "ecn.kmin=150KB ecn.priorities=[0,2] pfc.priorities=[2] dscp.26=2 dscp.24=0 ets.2=50% ets.3=-"}},
		{"cumulus/custom-ecn-profile.nv", "", outcome{values: "ecn.kmin=40KB ecn.kmax=200KB ecn.priorities=[1,2] pfc=-"}},
		{"cumulus/qos_features-ecn.conf", "", outcome{values: "ecn.kmin=150KB ecn.kmax=1.5MB ecn.pmax=100% ecn.priorities=[0]"}},

		{"aoscx/manual-ecn-step.txt", "", outcome{values: "ecn.kmin=40KB ecn.kmax=40KB ecn.priorities=[7] pfc=-"}},
		{"aoscx/manual-ecn-ramp.txt", "", outcome{values: "ecn=off", warnings: says("(queue 6: 40KB to 60KB at 100%)", "--apply threshprofile")}},
		{"aoscx/manual-ecn-ramp.txt", "apply=threshprofile", outcome{values: "ecn.kmin=40KB ecn.kmax=60KB ecn.pmax=100% ecn.priorities=[6] lossy.wred=off"}},
		{"aoscx/manual-ecn-percent-8360.txt", "apply=threshprofile", outcome{values: "ecn.kmin=20% ecn.kmax=20% ecn.priorities=[7]"}},

		{"nic/mlnx_qos-dscp-wrapped.txt", "", outcome{values: "nic.trust=dscp nic.pfc.priorities=[3] nic.dscp.30=6 nic.dscp.48=6 nic.dscp.26=3 nic.dscp.0=0 nic.ets=-"}},
		{"nic/mlnx_qos-pcp.txt", "", outcome{values: "nic.trust=pcp nic.dscp=- nic.pfc.priorities=[3]"}},
		{"nic/mlnx_qos-firmware-ets.txt", "", outcome{values: "nic.pfc.priorities=[3] nic.ets.0=50% nic.ets.3=50% nic.ets.6=strict", warnings: says("firmware runs DCBX")}},
		{"nic/dcb-pfc-show.txt", "", outcome{values: "nic.pfc.priorities=[3]"}},
		{"nic/mstconfig-dcqcn-p1.txt nic/mlnx_qos-dscp-wrapped.txt", "", outcome{
			values: "nic.profile=connectx nic.trust=dscp nic.dcqcn.rate_timer=300us nic.dcqcn.byte_counter=2097088B nic.dcqcn.ai=5Mbps nic.dcqcn.hai=50Mbps " +
				"nic.dcqcn.g=5/1024 nic.cnp.interval=4us nic.cnp.dscp=48 nic.cnp.pcp=6"}},
	} {
		t.Run(c.files+" "+c.options, func(t *testing.T) {
			var paths []string
			for name := range strings.FieldsSeq(c.files) {
				paths = append(paths, filepath.Join(dir, name))
				covered[paths[len(paths)-1]] = true
			}
			p, err := Import(paths, options(t, c.options))
			c.check(t, p, err)
		})
	}
	for _, path := range all {
		if !covered[path] {
			t.Errorf("%s has no case", path)
		}
	}
}
