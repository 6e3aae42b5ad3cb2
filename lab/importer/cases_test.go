package importer

import (
	"slices"
	"strings"
	"testing"

	"rocelab/lab/lint"
)

func TestCases(t *testing.T) {
	for name, want := range map[string]outcome{
		"cases/red.nv":            {values: "lossy.wred.kmin=60KB lossy.wred.kmax=300KB lossy.wred.priorities=[1] ecn.priorities=[1,3]", warnings: says("priority 3 keeps rocelab's default")},
		"cases/inert-groups.conf": {values: "pfc=off ecn=off", warnings: says("a:3: group storage has no port_set", "a:4: group other_name is not in")},
		"cases/cos-list.conf":     {values: "ecn.priorities=[3] ecn.kmin=90KB ecn.kmax=700KB ecn.per_priority=-"},
		"cases/two-prompts.txt":   {fault: "this is core-b, and a:2 is tor-a"},
		"cases/h3c.cfg":           {fault: "this is H3C"},
		"cases/dcb.txt":           {values: "nic.trust=dscp nic.dscp.0=3 nic.dscp.26=3 nic.dscp.48=6 nic.dscp.24=0 nic.ets.0=40% nic.ets.3=60% nic.pfc.priorities=[3]"},
		"cases/single-ipool.nv":   {values: "pfc.priorities=[3] ecn.priorities=[0,3] ecn.kmin=150KB ecn.kmax=1.5MB ets.0=50% ets.3=50% ets.6=strict"},
		"cases/mlxconfig-per-flow.txt": {
			values: "nic.cnp.scope=qp nic.cnp.interval=4us nic.cnp.dscp=26", warnings: says("a:7: a CNP takes the DSCP of the marked packet", "a:4: not understood")},
		"cases/cc-params.txt":    {values: "nic.profile=connectx nic.dcqcn.rate_timer=300us nic.dcqcn.g=5/1024 nic.dcqcn.ai=5Mbps nic.cnp.interval=4us nic.cnp.dscp=48"},
		"cases/broadcom-nic.txt": {values: "nic.pfc.priorities=[5] nic.dscp.26=5 nic.dscp.48=6 nic.ets.0=30% nic.ets.5=70% nic.ets.6=strict nic.profile=-"},
		"niccli.txt": {
			values: "nic.pfc.priorities=[4] nic.dscp.26=4 nic.dscp.48=6 nic.dscp.27=0 nic.ets.0=20% nic.ets.4=80% nic.ets.6=strict", warnings: says("a:24: class 1 has a rate limit")},
		"nicctl.txt": {
			values: "nic.pfc.priorities=[2] nic.dscp.26=2 nic.dscp.48=7 nic.dscp.49=0 nic.ets.0=5% nic.ets.2=95% nic.ets.7=strict nic.cnp.dscp=48 nic.dcqcn.ai=120Mbps nic.dcqcn.hai=240Mbps " +
				"nic.dcqcn.byte_counter=400KB nic.dcqcn.g=256/1024 nic.dcqcn.alpha_timer=2us nic.dcqcn.initial_alpha=128/1024 nic.dcqcn.cut_period=3us " +
				"nic.dcqcn.fast_recovery_steps=4 nic.dcqcn.rate_timer=6us",
			warnings: says("class 7 has a rate limit", "token bucket")},
		"dcb.txt": {values: "nic.pfc.priorities=[5] nic.dscp.26=5 nic.dscp.10=2 nic.dscp.0=1 nic.ets.0=25% nic.ets.5=75% nic.ets.6=strict"},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := importText(options(t, strings.Trim(sampleOptions[strings.TrimPrefix(name, "cases/")], "-")), fixture(t, name))
			want.check(t, p, err)
		})
	}
}

func TestCasesUnderLint(t *testing.T) {
	for files, codes := range map[string][]string{
		"leaf.nv broadcom-nic.txt": {"pfc-mismatch"},
		"inert-groups.conf":        {"roce-lossy", "ecn-off"},
	} {
		layers, _, err := Layers(strings.Fields("testdata/cases/" + strings.ReplaceAll(files, " ", " testdata/cases/")))
		if err != nil {
			t.Fatal(err)
		}
		r, err := lint.CheckLayers(layers...)
		if err != nil {
			t.Fatal(err)
		}
		var found []string
		for _, f := range r.Findings {
			found = append(found, string(f.Code))
		}
		if r.Passed() || slices.ContainsFunc(codes, func(code string) bool { return !slices.Contains(found, code) }) {
			t.Errorf("%s: passed is %v with %q, want a failure with %q", files, r.Passed(), found, codes)
		}
	}
}

// TestKinds holds other members of each case's kind of fault.
func TestKinds(t *testing.T) {
	const (
		pfc3     = "prio-pfc 0:off 1:off 2:off 3:on 4:off 5:off 6:off 7:off\n"
		eosCurve = "interface Ethernet1\n tx-queue 3\n  random-detect ecn minimum-threshold 1 kbytes maximum-threshold 2 kbytes\n"
		pause    = "set class-of-service congestion-notification-profile p input ieee-802.1 code-point 011 pfc\n"
	)
	amd := fixture(t, "nicctl.txt")
	second := strings.ReplaceAll(amd, "0000:41", "0000:42")
	for name, c := range map[string]struct {
		texts []string
		outcome
	}{
		"Huawei":         {says("dcb pfc\n priority 3\ninterface 100GE1/0/1\n dcb pfc enable mode manual\n"), outcome{fault: "this is Huawei VRP,"}},
		"Huawei's curve": {says("drop-profile d\n ecn buffer-size low-limit 100 high-limit 900 discard-percentage 10\n"), outcome{fault: "this is Huawei VRP,"}},
		"Onyx":           {says("interface ethernet 1/1 traffic-class 3 congestion-control ecn minimum-absolute 150 maximum-absolute 1500\n"), outcome{fault: "NVIDIA Onyx"}},
		"Onyx's profile": {says("roce lossless\n"), outcome{fault: "NVIDIA Onyx"}},
		"OS10 as NX-OS":  {says("class-map type network-qos c\n match qos-group 3\ninterface ethernet1/1/1\n service-policy input type network-qos p\n"), outcome{fault: "Dell OS10"}},

		"two Cumulus prompts":               {says("cumulus@leaf1:~$ nv set qos roce\ncumulus@leaf2:~$ nv set qos roce mode lossy\n"), outcome{fault: "this is leaf2, and a:1 is leaf1"}},
		"two Junos prompts":                 {says("me@one# "+pause, "me@two# "+pause), outcome{fault: "this is two, and a:1 is one"}},
		"two hosts' output":                 {says("[root@gpu1 ~]# dcb pfc show dev e\n" + pfc3 + "[root@gpu2 ~]# dcb app show dev e\ndscp-prio 26:3\n"), outcome{fault: "this is gpu2, and a:1 is gpu1"}},
		"a prompt and a host name":          {says(fixture(t, "eos.cfg"), "spine9(config)# qos map dscp 1 to traffic-class 2\n"), outcome{fault: "this is spine9, and a:1 is leaf1"}},
		"a switch's and a host's":           {says("tor# show run\n" + eosCurve + "root@gpu1:~# dcb pfc show dev e\n" + pfc3), outcome{values: "ecn.kmin=1KB nic.pfc.priorities=[3]"}},
		"a jump host":                       {says("me@laptop:~$ ssh tor\ntor# show run\n" + eosCurve), outcome{values: "ecn.kmin=1KB"}},
		"two Broadcom NICs":                 {says("PFC enabled: 3\nPFC enabled: 5\n"), outcome{fault: "import one NIC at a time"}},
		"AMD cards that agree":              {says(amd + second), outcome{values: "nic.pfc.priorities=[2]"}},
		"AMD cards that do not":             {says(amd + strings.Replace(second, ": 120", ": 125", 1)), outcome{fault: "--port 0000:41:00.0"}},
		"a NIC's file with no value":        {says("nv set qos roce\n", "pfc-cap 8 macsec-bypass off delay 7\n"), outcome{fault: "b: it holds no setting"}},
		"a file that adds nothing":          {says("nv set qos roce\n", "nv set router bgp enable on\n"), outcome{warnings: says("b: no setting in this file is used")}},
		"another system's line":             {says(eosCurve + "net add interface swp1 storage-optimized pfc\n"), outcome{warnings: says("a:4: not understood")}},
		"a line that is replaced":           {says(eosCurve + strings.Replace(eosCurve, " 1 k", " 0 k", 1)), outcome{values: "ecn.kmin=0B", warnings: says("a:3: not used: random-detect")}},
		"a line that a later file replaces": {says(eosCurve, strings.Replace(eosCurve, " 1 k", " 0 k", 1)), outcome{values: "ecn.kmin=0B", warnings: says("a:2-3: changed by a later file")}},
		"EOS's polling interval": {says(eosCurve + " priority-flow-control on\n priority-flow-control priority 3 no-drop\n priority-flow-control pause watchdog port timer timeout 0.2 polling-interval 0.05 recovery-time 1\n"),
			outcome{values: "pfc.watchdog.detect=200ms pfc.watchdog.poll=50ms"}},
		"beyond the most warnings": {says(eosCurve + strings.Repeat("  shape rate 5\n", 300)), outcome{warnings: says("a:204-303: not used")}},

		"Broadcom with no PFC":      {says("PFC enabled: none\n"), outcome{values: "nic.pfc=off"}},
		"AMD with no PFC":           {says("PFC priority bitmap : 0x0\nPFC no-drop priorities :\n"), outcome{values: "nic.pfc=off"}},
		"AMD with no DCQCN":         {says(strings.Replace(amd, "Enabled", "Disabled", 1)), outcome{values: "nic.dcqcn=off"}},
		"SONiC's empty tables":      {says(`{"WRED_PROFILE": {}, "PORT_QOS_MAP": {}, "BUFFER_PG": {}}`), outcome{values: "ecn=off pfc=off"}},
		"Junos, deactivated":        {says(pause + "deactivate class-of-service congestion-notification-profile p\n"), outcome{values: "pfc=off"}},
		"Junos, deleted":            {says(pause + "delete class-of-service congestion-notification-profile\n"), outcome{values: "pfc=off"}},
		"Cumulus, unset":            {says("nv set qos roce\nnv unset qos roce\n"), outcome{values: "pfc=off"}},
		"Cumulus with no group":     {says("pfc.port_group_list = []\n"), outcome{values: "pfc=off"}},
		"Cumulus with no queue":     {says("default_ecn_red_conf.egress_queue_list = []\ndefault_ecn_red_conf.ecn_enable = true\n"), outcome{values: "ecn=off"}},
		"Cumulus shows RED and ECN": {says("mode lossy\ncongestion-mode ECN,RED\nenabled-tc 3\n"), outcome{values: "pfc=off ecn.priorities=[3] lossy.wred.priorities=[3]"}},
		"a priority in another queue": {says(fixture(t, "cases/cos-list.conf") + "cos_egr_queue.cos_3.uc = 5\necn_red.marking.port_set = allports\n"),
			outcome{values: "dscp.26=5 ecn.priorities=[5]"}},

		"a CNP in the packet's priority": {says("np_cnp_prio_mode:1\nnp_cnp_prio:6\n"), outcome{values: "nic.cnp.pcp=3"}},
		"the same in mlxconfig":          {says("CNP_RES_PRIO_MODE_P1 True(1)\nCNP_802P_PRIO_P1 6\n"), outcome{values: "nic.cnp.pcp=3"}},
		"CNPs moderated by port":         {says("ROCE_CC_CNP_MODERATION_P1 PER_PORT(1)\n"), outcome{values: "nic.cnp.scope=port"}},
		"PFC with no DSCP map":           {says("$ dcb pfc show dev e\n" + pfc3 + "$ dcb app show dev e\n"), outcome{warnings: says("a:2: the files show no DSCP map")}},
		"what only mlxconfig shows":      {says(fixture(t, "cases/mlxconfig-per-flow.txt"), fixture(t, "cases/cc-params.txt")), outcome{values: "nic.cnp.scope=qp nic.dcqcn.ai=5Mbps"}},
		"RoCE on another DSCP":           {says("dscp-prio 24:3\ndgram-port-prio 4791:3\n"), outcome{warnings: says("nic.data_dscp=24")}},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := importText(Options{}, c.texts...)
			c.check(t, p, err)
		})
	}
}
