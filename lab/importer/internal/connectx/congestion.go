package connectx

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

// parameter turns one of NVIDIA's into a scenario key.
type parameter struct {
	name, key string
	low, high int
	value     func(int) string
	// note says which reading is taken where NVIDIA's sources disagree.
	note string
}

func micros(n int) string   { return (units.Time(n) * units.Microsecond).String() }
func megabits(n int) string { return (units.Rate(n) * units.Mbps).String() }
func truth(n int) string    { return strconv.FormatBool(n == 1) }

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
	{"dce_tcp_g", "dcqcn.g", 0, 1024, func(n int) string { return fmt.Sprintf("%d/1024", 1024-n) }, "taken as the weight of the old alpha"},
	{"initial_alpha_value", "dcqcn.initial_alpha", 0, 1024, func(n int) string { return fmt.Sprintf("%d/1024", n) }, ""},
	{"rpg_threshold", "dcqcn.fast_recovery_steps", 0, 1000, strconv.Itoa, ""},
	{"rpg_ai_rate", "dcqcn.ai", 0, 1 << 24, megabits, ""},
	{"rpg_hai_rate", "dcqcn.hai", 0, 1 << 24, megabits, ""},
	{"rpg_min_rate", "dcqcn.min_rate", 1, 1 << 24, megabits, ""},
	{"clamp_tgt_rate", "dcqcn.clamp_target", 0, 1, truth, ""},
	{"clamp_tgt_rate_after_time_inc", "dcqcn.clamp_after_increase", 0, 1, truth, ""},
	{"rpg_gd", "dcqcn.cut_scale", 10, 20, func(n int) string { return units.Probability(math.Ldexp(1024, -n)).String() }, "as 1024 over 2 to that power"},
	{"rpg_min_dec_fac", "dcqcn.max_cut", 0, 100, func(n int) string { return fmt.Sprintf("%d%%", 100-n) }, "the percentage that a cut leaves"},
	{"min_time_between_cnps", "cnp.interval", 0, 1 << 20, micros, ""},
	{"cnp_dscp", "cnp.dscp", 0, 63, strconv.Itoa, ""},
	{"cnp_802p_prio", "cnp.pcp", 0, 7, strconv.Itoa, ""},
}

func congestion(in *qos.Input, p *qos.Port, values *parameters) {
	priority := p.RoCEClass()
	off := map[string]qos.Source{}
	for _, name := range values.Names {
		v := *values.Get(name)
		switch {
		case slices.ContainsFunc(parameterTable, func(t parameter) bool { return t.name == name }):
		case strings.Contains(name, "/enable/"):
			if strings.HasSuffix(name, strconv.Itoa(priority)) && in.Int(v, 0, 1) == 0 {
				off[map[string]string{"roce_rp": "dcqcn", "roce_np": "cnp"}[name[:7]]] = v.From.With("off in priority %d", priority)
			}
		case name == "roce_cc_prio_mask":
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
		default:
			p.Note(v.From, "not understood: %.60s", name)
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
			if v := *values.Get(t.name); v.Said() && strings.HasPrefix(t.key, block) {
				n := in.Int(v, t.low, t.high)
				note := strings.TrimSuffix(fmt.Sprintf("%s %d, %s", t.name, n, t.note), ", ")
				p.Congestion = append(p.Congestion, qos.Setting{Key: t.key, Value: qos.Of(t.value(n), v.From.With("%s", note))})
			}
		}
	}
}
