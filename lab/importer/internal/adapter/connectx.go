package adapter

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

// parameter turns one of a vendor's into a scenario key.
type parameter struct {
	name, key string
	low, high int
	value     func(int) string
	// note says which reading is taken where the vendor's sources disagree or are silent.
	note string
}

func micros(n int) string   { return (units.Time(n) * units.Microsecond).String() }
func megabits(n int) string { return (units.Rate(n) * units.Mbps).String() }
func truth(n int) string    { return strconv.FormatBool(n == 1) }

func of1024(n int) string    { return fmt.Sprintf("%d/1024", n) }
func oldWeight(n int) string { return of1024(1024 - n) }

func (t parameter) setting(in *qos.Input, v qos.Value[string]) qos.Setting {
	n := in.Int(v, t.low, t.high)
	note := strings.TrimSuffix(fmt.Sprintf("%s %d, %s", cmp.Or(v.From.Note, t.name), n, t.note), ", ")
	return qos.Setting{Key: t.key, Value: qos.Of(t.value(n), v.From.With("%s", note))}
}

var parameterTable = []parameter{
	{"rpg_time_reset", "dcqcn.rate_timer", 1, 1 << 20, micros, ""},
	{"dce_tcp_rtt", "dcqcn.alpha_timer", 1, 1 << 20, micros, ""},
	{"rate_reduce_monitor_period", "dcqcn.cut_period", 0, math.MaxUint32, micros, ""},
	{"rpg_byte_reset", "dcqcn.byte_counter", 0, 1 << 20, func(n int) string {
		if n == 0 {
			return "off"
		}
		return units.Bytes(64 * n).String()
	}, "taken as units of 64 bytes"},
	{"dce_tcp_g", "dcqcn.g", 0, 1024, oldWeight, "taken as the weight of the old alpha"},
	{"initial_alpha_value", "dcqcn.initial_alpha", 0, 1024, of1024, ""},
	{"rpg_threshold", "dcqcn.fast_recovery_steps", 0, 1000, strconv.Itoa, ""},
	{"rpg_ai_rate", "dcqcn.ai", 0, 1 << 24, megabits, ""},
	{"rpg_hai_rate", "dcqcn.hai", 0, 1 << 24, megabits, ""},
	{"rpg_min_rate", "dcqcn.min_rate", 1, 1 << 24, megabits, ""},
	{"clamp_tgt_rate", "dcqcn.clamp_target", 0, 1, truth, ""},
	{"clamp_tgt_rate_after_time_inc", "dcqcn.clamp_after_increase", 0, 1, truth, ""},
	{"rpg_gd", "dcqcn.cut_scale", 10, 20, func(n int) string { return units.Probability(math.Ldexp(1024, -n)).String() }, "as 1024 over 2 to that power"},
	{"rpg_min_dec_fac", "dcqcn.max_cut", 0, 100, func(n int) string { return fmt.Sprintf("%d%%", 100-n) }, "the percentage that a cut leaves"},
	{"min_time_between_cnps", "cnp.interval", 0, 1 << 20, micros, ""},
	{moderation, "cnp.scope", 1, 2, func(n int) string { return []string{"port", "qp"}[n-1] }, ""},
	{"cnp_dscp", "cnp.dscp", 0, 63, strconv.Itoa, ""},
	{"cnp_802p_prio", "cnp.pcp", 0, 7, strconv.Itoa, ""},
}

// The parameters that only mlxconfig shows. Their values, and those of cnp_prio_mode, are as mstflint's mlxconfig_host.db describes them.
const (
	moderation = "roce_cc_cnp_moderation"
	dscpMode   = "cnp_dscp_mode"
)

var (
	firmware  = regexp.MustCompile(`^\*?\s*((?:RPG|DCE_TCP|CLAMP_TGT|CNP|ROCE_CC|RATE_TO_SET|RATE_REDUCE|INITIAL_ALPHA|MIN_TIME_BETWEEN|QOS_TRUST)_\w+)_(P\d)\s+(.*)$`)
	sysfs     = regexp.MustCompile(`^(?:\S*?([^/\s]+)/ecn/|\S*?)(roce_[rn]p)/(enable/\d|\w+):\s*(\S+)$`)
	debugfs   = regexp.MustCompile(`^(?:(?:\S*?([^/\s]+)/)?cc_params/|\./)?((?:rp|np|rtt_resp)_\w+):\s*(\d+)$`)
	algorithm = regexp.MustCompile(`^\*?\s*(ROCE_CC_LEGACY_DCQCN|USER_PROGRAMMABLE_CC)\s+(.*)$`)
	bracketed = regexp.MustCompile(`^\w+\((\d+)\)$`)
)

// parameters holds one port's congestion control under sysfs's names.
type parameters = qos.Table[qos.Value[string]]

// sysfsName is the name in NVIDIA's sysfs of a file of the upstream driver (hw/mlx5/cong.c).
func sysfsName(upstream string) string {
	switch upstream {
	case "rp_clamp_tgt_rate_ati":
		return "clamp_tgt_rate_after_time_inc"
	case "np_cnp_prio":
		return "cnp_802p_prio"
	case "rp_time_reset", "rp_byte_reset", "rp_threshold", "rp_ai_rate", "rp_max_rate", "rp_hai_rate", "rp_min_dec_fac", "rp_min_rate", "rp_gd":
		return "rpg" + upstream[len("rp"):]
	}
	return strings.TrimPrefix(strings.TrimPrefix(upstream, "rp_"), "np_")
}

// current picks the value in force from mlxconfig's columns. With -e there are three: default, current and next boot.
func current(in *qos.Input, columns string, from qos.Source) qos.Value[string] {
	values := strings.Fields(columns)
	value := values[(len(values)-1)/2]
	if next := values[len(values)-1]; next != value {
		in.Warn(from, "this is read as %.30s, and will be %.30s after the next boot", value, next)
	}
	return qos.Of(bracketed.ReplaceAllString(value, "$1"), from)
}

// connectXPorts gathers the parameters of each port: those in force if the files have them, or else those at boot.
func connectXPorts(in *qos.Input) qos.Table[parameters] {
	var atBoot, running qos.Table[parameters]
	record := func(port *parameters, name string, v qos.Value[string]) {
		if before := *port.Get(name); before.Said() && before.V != v.V {
			in.Fail(v.From, "%.60s is %.20s here and %.20s at %s: %s", name, v.V, before.V, before.From.Place(), oneAtATime)
		}
		in.Claim(v.From)
		in.Through(v.From, port.Get(name).From)
		*port.At(name) = v
	}
	for _, f := range in.Files {
		for _, l := range f.Lines {
			l = l.Bare()
			if m := firmware.FindStringSubmatch(l.Text); m != nil {
				record(atBoot.At(m[2]), strings.ToLower(m[1]), current(in, m[3], l.From))
			} else if m := sysfs.FindStringSubmatch(l.Text); m != nil {
				name := m[3]
				if strings.HasPrefix(name, "enable/") {
					name = m[2] + "/" + name
				}
				record(running.At(m[1]), name, qos.Of(m[4], l.From))
			} else if m := debugfs.FindStringSubmatch(l.Text); m != nil {
				record(running.At(m[1]), sysfsName(m[2]), qos.Of(m[3], l.From.With("%.60s", m[2])))
			} else if m := algorithm.FindStringSubmatch(l.Text); m != nil {
				in.Claim(l.From)
				in.Keep(l.From)
				if on := current(in, m[2], l.From).V == "1"; on == (m[1] == "USER_PROGRAMMABLE_CC") {
					in.Warn(l.From, "with this %s the NIC may run another algorithm than DCQCN, which is all that rocelab models", m[1])
				}
			}
		}
	}
	if len(atBoot.Names) == 0 {
		return running
	}
	first := atBoot.Get(atBoot.Names[0])
	from := qos.Source{File: first.Get(first.Names[0]).From.File}
	if len(running.Names) == 0 {
		in.Warn(from, "these are the values at boot; `grep -r . /sys/class/net/IF/ecn` shows those in force")
		return atBoot
	}
	in.Warn(from, "these are the values at boot; those that the driver shows are in force, and replace them")
	for _, name := range []string{moderation, dscpMode} {
		// No file ties P1 to an interface, so the value must be that of every port.
		v := *first.Get(name)
		if v.Said() && !slices.ContainsFunc(atBoot.Names, func(port string) bool { return atBoot.Get(port).Get(name).V != v.V }) {
			for _, port := range running.Names {
				*running.At(port).At(name) = v
			}
		}
	}
	return running
}

func congestion(in *qos.Input, p *qos.Port, values *parameters) {
	priority := p.RoCEClass()
	copied := map[string]qos.Value[string]{}
	off := map[string]qos.Source{}
	for _, name := range values.Names {
		v := *values.Get(name)
		isPrioMode := name == "cnp_prio_mode" || name == "cnp_res_prio_mode" // the driver's name, and mlxconfig's
		switch {
		case name == dscpMode && v.V == "2":
			// RX_PACKET: a CNP takes the DSCP of the packet that it answers.
			copied["cnp.dscp"] = qos.Of(strconv.Itoa(qos.RoCEDSCP), v.From.With("that of the marked packet"))
			p.Note(v.From, "a CNP takes the DSCP of the marked packet, so nic.cnp.dscp is 26; if you set nic.data_dscp, set it too")
		case isPrioMode && v.V == "1":
			copied["cnp.pcp"] = qos.Of(strconv.Itoa(priority), v.From.With("that of the marked packet"))
		case name == dscpMode && (v.V == "0" || v.V == "1"), isPrioMode && v.V == "0":
			p.Keep(v.From)
		case slices.ContainsFunc(parameterTable, func(t parameter) bool { return t.name == name }):
		case strings.Contains(name, "/enable/"):
			if !strings.HasSuffix(name, strconv.Itoa(priority)) {
				continue
			}
			if p.Keep(v.From); in.Int(v, 0, 1) == 0 {
				off[map[string]string{"roce_rp": "dcqcn", "roce_np": "cnp"}[name[:7]]] = v.From.With("off in priority %d", priority)
			}
		case name == "roce_cc_prio_mask":
			p.Keep(v.From)
			if mask := in.Int(v, 0, 255); mask>>priority&1 == 0 {
				off["dcqcn"] = v.From.With("off in priority %d", priority)
				off["cnp"] = off["dcqcn"]
			}
		case name == "qos_trust_state":
			if !p.Trust.Said() {
				p.Note(v.From, "the trust at boot is left out, since hosts often change it; add the output of mlnx_qos")
			}
		case name == "rate_to_set_on_first_cnp" && v.V != "0":
			p.Note(v.From, "%s is %.12s Mb/s; set nic.dcqcn.first_rate to that share of the link's rate", name, v.V)
		case name == "rate_to_set_on_first_cnp", name == "rpg_max_rate" && v.V == "0":
			p.Keep(v.From)
		case strings.HasPrefix(name, "rtt_resp_dscp"): // for other algorithms than DCQCN
		default:
			p.Note(v.From, "not understood: %.60s", cmp.Or(v.From.Note, name))
		}
	}
	first := qos.Source{File: values.Get(values.Names[0]).From.File, Note: "a ConnectX"}
	p.Congestion = []qos.Setting{{Key: "profile", Value: qos.Of("connectx", first)}}
	for _, block := range []string{"dcqcn", "cnp"} {
		if off[block].Said() {
			p.Congestion = append(p.Congestion, qos.Setting{Key: block, Value: qos.Of("off", off[block])})
			continue
		}
		for _, t := range parameterTable {
			switch v := *values.Get(t.name); {
			case !strings.HasPrefix(t.key, block):
			case copied[t.key].Said():
				p.Congestion = append(p.Congestion, qos.Setting{Key: t.key, Value: copied[t.key]})
			case t.name == moderation && v.V == "0": // DEVICE_DEFAULT, which the profile has
				p.Keep(v.From)
			case v.Said():
				p.Congestion = append(p.Congestion, t.setting(in, v))
			}
		}
	}
}
