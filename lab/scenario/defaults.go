package scenario

import (
	"slices"
	"strings"

	"rocelab/dataplane/units"
)

// The profiles follow Zhu et al. (SIGCOMM 2015), the ns-3 of the HPCC authors,
// and NVIDIA's field definitions in mstflint.
var profileText = map[string]string{
	"paper": `
dcqcn: {rate_timer: 55us, alpha_timer: 55us, cut_period: 0, byte_counter: 10MB, g: 1/256, initial_alpha: 1,
  fast_recovery_steps: 5, ai: 40Mbps, hai: 200Mbps, min_rate: 100Mbps, clamp_target: true, clamp_after_increase: true,
  cut_scale: 50%, max_cut: 50%, first_rate: 100%, release: false}
cnp: {interval: 50us, scope: qp, pending: defer}`,
	"hpcc": `
dcqcn: {rate_timer: 300us, alpha_timer: 1us, cut_period: 4us, byte_counter: off, g: 1/256, initial_alpha: 1,
  fast_recovery_steps: 1, ai: 20Mbps, hai: 200Mbps, min_rate: 1Gbps, clamp_target: false, clamp_after_increase: true,
  cut_scale: 50%, max_cut: 50%, first_rate: 100%, release: false}
cnp: {interval: 0, scope: qp, pending: discard}`,
	// The byte counter is 32767 units of 64 bytes.
	"connectx": `
dcqcn: {rate_timer: 300us, alpha_timer: 1us, cut_period: 4us, byte_counter: 2097088, g: 5/1024, initial_alpha: 1023/1024,
  fast_recovery_steps: 1, ai: 5Mbps, hai: 50Mbps, min_rate: 1Mbps, clamp_target: false, clamp_after_increase: true,
  cut_scale: 50%, max_cut: 50%, first_rate: 100%, release: true}
cnp: {interval: 4us, scope: port, pending: discard}`,
	// No source gives burst, min_alpha or loss_cut, so they are fitted. See docs/validation.md.
	"connectx7": `
burst: 3KB
adaptive_timeout: 8.4ms
dcqcn: {rate_timer: 300us, alpha_timer: 1us, cut_period: 4us, byte_counter: 2097088, g: 5/1024, initial_alpha: 1023/1024,
  fast_recovery_steps: 1, ai: 5Mbps, hai: 50Mbps, min_rate: 1Mbps, clamp_target: false, clamp_after_increase: true,
  cut_scale: 50%, max_cut: 50%, first_rate: 100%, release: true, min_alpha: 0.15, loss_cut: 10%}
cnp: {interval: 4us, scope: port, pending: discard, with_nak: true}`,
}

var (
	profiles     = map[string]*value{}
	chipDefaults = map[string]*value{}
	udpDefaults  *value
)

func init() {
	rootKey.walk("", func(_ string, k *key) {
		if k.def != "" && k.standard == nil {
			k.standard = readDefault(k, k.def)
		}
	})
	for name, text := range profileText {
		profiles[name] = readDefault(nicKey, text)
	}
	for _, c := range chips {
		chipDefaults[c.name] = readDefault(switchKey, c.text())
	}
	udpDefaults = readDefault(flowKey, "{message: 1024, dscp: 0, ecn: off}")
}

func readDefault(k *key, text string) *value {
	r := &reader{}
	v := r.document(k, "", text)
	if r.any() {
		panic(r.err())
	}
	return v
}

// fill adds the fixed defaults under k. It leaves overrides as they are.
func fill(k *key, v *value) *value {
	if v == nil {
		v = k.standard
	}
	if k.shape != isObject || !v.is(table) || k == setKey {
		return v
	}
	out := newTable(v.at)
	for _, f := range k.fields {
		if !slices.ContainsFunc(k.rivals(f), func(name string) bool { return v.get(name) != nil }) {
			out.put(f.name, fill(f, v.get(f.name)))
		}
	}
	return out
}

func fillSwitch(v *value) *value {
	return fill(switchKey, merge(switchKey, chipDefaults[v.get("chip").or().text], v))
}

func fillNIC(v *value) *value {
	profile := fill(nicKey.child("profile"), v.get("profile"))
	return fill(nicKey, merge(nicKey, profiles[profile.text], v))
}

func flowName(v *value, index int) *value {
	if name := v.get("name"); name != nil {
		return name
	}
	return &value{form: word, text: numbered("flow", index+1, 0), isName: true}
}

func fillFlow(v *value, index int) *value {
	v = v.with("name", flowName(v, index))
	if v.get("op").says(string(UDP)) {
		return fill(flowKey, merge(flowKey, udpDefaults, v)).with("psn", v.get("psn"))
	}
	return fill(flowKey, v)
}

func fillEvent(v *value, _ int) *value {
	out := fill(eventKey, v)
	if storm := out.get("pause_storm"); storm.get("global").yes() {
		return out.with("pause_storm", storm.with("priorities", v.get("pause_storm", "priorities")))
	}
	return out
}

func fillList(v *value, f func(*value, int) *value) *value {
	if v == nil {
		return nil
	}
	out := &value{form: list, at: v.at}
	for i, item := range v.items {
		out.items = append(out.items, f(item, i))
	}
	return out
}

// endless reports whether only the scenario's duration stops this flow.
func endless(flow *value) bool {
	if flow.get("size") == nil {
		return flow.get("duration") == nil && flow.get("list") == nil
	}
	return flow.get("every") != nil && flow.get("count") == nil
}

// fillAll gives the form in which a scenario is saved. An override gains only
// the defaults that it would not inherit, such as those of its own profile.
func fillAll(source *value) *value {
	out := fill(rootKey, source)
	nic, base := source.get("nic"), source.get("switch")
	out.put("switch", fillSwitch(base))
	out.put("nic", fillNIC(nic))
	out.put("flows", fillList(source.get("flows"), fillFlow))
	out.put("events", fillList(source.get("events"), fillEvent))
	if source.get("warmup") == nil {
		var warmup units.Time
		if slices.ContainsFunc(source.get("flows").or().items, endless) {
			warmup = source.get("duration").time() / 2
		}
		out.put("warmup", &value{form: word, text: warmup.String(), n: int64(warmup)})
	}
	override := func(k *key, filler func(*value) *value, under, over *value) *value {
		inherited := merge(k, filler(under), over)
		return merge(k, lacking(inherited, filler(merge(k, under, over))), over)
	}
	out.put("hosts", source.get("hosts").each(func(host *value) *value {
		return host.with("nic", override(nicKey, fillNIC, nic, host.get("nic")))
	}))
	out.put("switches", source.get("switches").each(func(node *value) *value {
		own, ports := node.without("ports"), node.get("ports")
		under := merge(switchKey, base, own)
		filled := ports.each(func(port *value) *value { return override(switchKey, fillSwitch, under, port) })
		for name, port := range ports.entries {
			if peer, _, one := strings.Cut(name, "/"); one {
				filled.put(name, override(switchKey, fillSwitch, merge(switchKey, under, ports.get(peer)), port))
			}
		}
		return override(switchKey, fillSwitch, base, own).with("ports", filled)
	}))
	return out
}

// lacking is the part of want that have does not say, or nil.
func lacking(have, want *value) *value {
	if !have.is(table) || !want.is(table) {
		if same(have, want) {
			return nil
		}
		return want
	}
	out := newTable(want.at)
	for name, child := range want.entries {
		out.put(name, lacking(have.get(name), child))
	}
	if len(out.keys) == 0 {
		return nil
	}
	return out
}
