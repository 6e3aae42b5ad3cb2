package advice

import (
	"regexp"
	"slices"
	"strings"

	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// dialect is what one kind of device calls the settings that fixes change.
type dialect struct {
	title string
	// words goes by our key, without the number of a priority or a code point.
	words map[string]string
}

// dialects goes by Scenario.System.
var dialects = map[string]dialect{
	"sonic": {"SONiC", map[string]string{
		"ecn.kmin": "green_min_threshold", "ecn.kmax": "green_max_threshold", "ecn.pmax": "green_drop_probability",
		"ecn": "a WRED_PROFILE's ecn", "pfc.priorities": "pfc_enable in PORT_QOS_MAP", "pfc.headroom": "xoff in BUFFER_PROFILE",
		"pfc.dynamic_alpha": "dynamic_th in BUFFER_PROFILE", "pfc.pause_at": "static_th in BUFFER_PROFILE", "pfc.watchdog": "PFC_WD",
		"shared_headroom": "xoff in BUFFER_POOL", "dscp": "DSCP_TO_TC_MAP", "pcp": "DOT1P_TO_TC_MAP", "ets": "SCHEDULER",
	}},
	"junos": {"Junos", map[string]string{
		"ecn.kmin": "the drop profile's first fill-level", "ecn.kmax": "its last fill-level", "ecn.pmax": "drop-probability",
		"ecn": "explicit-congestion-notification", "pfc.priorities": "congestion-notification-profile", "pfc.dynamic_alpha": "dynamic-threshold",
		"pfc.watchdog": "pfc-watchdog", "dscp": "classifiers dscp", "ets": "the schedulers' transmit-rate and priority",
	}},
	"cumulus": {"Cumulus", map[string]string{
		"ecn.kmin": "min-threshold", "ecn.kmax": "max-threshold", "ecn.pmax": "probability", "ecn": "qos congestion-control",
		"pfc.priorities": "qos pfc switch-priority", "pfc.headroom": "port-buffer less xoff-threshold", "pfc.pause_at": "xoff-threshold",
		"pfc.watchdog": "pfc-watchdog", "dscp": "qos mapping", "pcp": "qos mapping", "ets": "egress-scheduler",
	}},
	"aoscx": {"AOS-CX", map[string]string{
		"ecn.kmin": "min-threshold", "ecn.kmax": "max-threshold", "ecn.pmax": "max-prob", "ecn": "qos threshold-profile",
		"pfc.priorities": "flow-control priority", "pfc.watchdog": "flow-control watchdog", "dscp": "qos dscp-map", "ets": "qos schedule-profile",
	}},
	"nxos": {"NX-OS", map[string]string{
		"ecn.kmin": "minimum-threshold", "ecn.kmax": "maximum-threshold", "ecn.pmax": "drop-probability", "ecn": "random-detect with ecn",
		"pfc.priorities": "pause pfc-cos", "pfc.headroom": "buffer-size less pause-threshold", "pfc.pause_at": "pause-threshold",
		"pfc.watchdog": "priority-flow-control watch-dog-interval", "dscp": "match dscp", "ets": "bandwidth remaining percent",
	}},
	"eos": {"EOS", map[string]string{
		"ecn.kmin": "minimum-threshold", "ecn.kmax": "maximum-threshold", "ecn.pmax": "max-mark-probability", "ecn": "random-detect ecn",
		"pfc.priorities": "priority-flow-control priority no-drop", "pfc.watchdog": "priority-flow-control pause watchdog",
		"dscp": "qos map dscp", "ets": "a tx-queue's bandwidth percent",
	}},
}

// connectX is for an imported NIC that its files show to be one.
var connectX = dialect{"ConnectX", map[string]string{
	"dcqcn.ai": "rpg_ai_rate", "dcqcn.hai": "rpg_hai_rate", "dcqcn.min_rate": "rpg_min_rate", "dcqcn.rate_timer": "rpg_time_reset",
	"dcqcn": "roce_rp/enable", "cnp": "roce_np/enable", "cnp.dscp": "cnp_dscp", "cnp.pcp": "cnp_802p_prio", "cnp.scope": "ROCE_CC_CNP_MODERATION",
	"dscp": "mlnx_qos --dscp2prio", "trust": "mlnx_qos --trust", "pfc.priorities": "mlnx_qos --pfc",
}}

var numbered = regexp.MustCompile(`(\.per_priority)?\.\d+`)

// InVendorsWords adds to each fix what the user's own device calls its settings, and the
// lines that state them now. It leaves alone those for devices whose settings were not imported.
func InVendorsWords(s *scenario.Scenario, findings []result.Finding) {
	for i := range findings {
		f := &findings[i]
		all := changes(f.Fix)
		if len(all) == 0 {
			continue
		}
		var clauses []string
		for _, onNIC := range []bool{false, true} {
			own := slices.DeleteFunc(slices.Clone(all), func(c change) bool { return c.scope == "" || c.onNIC() != onNIC })
			if len(own) == 0 {
				continue
			}
			for _, id := range devices(s, f.Where, onNIC) {
				if clause := translate(s, id, own); clause != "" && !slices.Contains(clauses, clause) && len(clauses) < mostScopes {
					clauses = append(clauses, clause)
				}
			}
		}
		if clauses != nil {
			words := strings.TrimSpace(Words(f.Fix) + " (" + strings.Join(clauses, "; ") + ")")
			if Words(f.Fix) == "" {
				words = strings.Join(clauses, "; ")
			}
			f.Fix = Fix(words, f.Fix[strings.Index(f.Fix, "--set "):])
		}
	}
}

// devices gives a port for each set of settings among the switch ports, or else the
// hosts, that a finding names. Where it names none of that kind, it draws on all.
func devices(s *scenario.Scenario, where []string, onNIC bool) []scenario.PortID {
	type settings struct {
		*scenario.Switch
		*scenario.Host
		named bool
	}
	names, seen, found := map[string]bool{}, map[settings]bool{}, map[bool][]scenario.PortID{}
	for _, name := range where {
		names[name] = true
	}
	for n := range s.Nodes {
		node := &s.Nodes[n]
		for p := range node.Ports {
			id := scenario.PortID{Node: scenario.NodeID(n), Port: p}
			if k := (settings{node.Ports[p].Switch, node.Host, names[Name(s, id)]}); (node.Host != nil) == onNIC && !seen[k] {
				seen[k], found[k.named] = true, append(found[k.named], id)
			}
		}
	}
	if found[true] != nil {
		return found[true]
	}
	return found[false]
}

// translate words some changes for the device that has a port.
func translate(s *scenario.Scenario, id scenario.PortID, all []change) string {
	section, d := "switch.", dialect{}
	if host := s.Nodes[id.Node].Host; host != nil {
		if section = "nic."; strings.HasPrefix(host.NIC.Profile, "connectx") && s.System(id, "nic.profile") != "" {
			d = connectX
		}
	} else {
		// A file may say nothing of the key to change, but none is imported without one of these.
		for _, key := range []string{"ecn.priorities", "pfc.priorities", "lossy.wred", "trust", "ecn.kmin"} {
			if d = dialects[s.System(id, section+key)]; d.words != nil {
				break
			}
		}
	}
	var terms, places []string
	for _, c := range all {
		if term := d.words[strings.Replace(numbered.ReplaceAllString(c.Key, ""), "ecn.priorities", "ecn", 1)]; term != "" && !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
		if o := s.Origin(id, section+c.Key); s.System(id, section+c.Key) != "" && o.Stated && !slices.Contains(places, o.Place) {
			places = append(places, o.Place)
		}
	}
	var parts []string
	if terms != nil {
		parts = append(parts, "on "+d.title+", "+Join(terms))
	}
	if places != nil {
		parts = append(parts, "see "+Join(places))
	}
	return strings.Join(parts, ", ")
}
