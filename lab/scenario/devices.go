package scenario

import (
	"cmp"
	"fmt"
	"strconv"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// devices turns settings into those of each port and host. It does the work
// once for each distinct override, however many nodes share it.
type devices struct {
	*builder
	source *value
	// cnp holds the marks that CNPs carry when the run starts.
	cnp     *value
	ports   map[portOverrides]portSettings
	agents  map[hostOverride]*Host
	checked map[portAtRate]bool
}

// portOverrides are those of a switch, of its ports to one peer, and of one of those.
type portOverrides [3]*value

type portSettings struct {
	*Switch
	filled *value
}

type hostOverride struct {
	own    *value
	facing *Switch
}

type portAtRate struct {
	*Switch
	rate units.Rate
}

func (b *builder) devices(source *value) *devices {
	cnp := cmp.Or(b.recipe.cnp, b.recipe.filled.get("nic", "cnp"))
	if cnp.isOff() {
		cnp = fillNIC(nil).get("cnp")
	}
	return &devices{b, b.recipe.asOverrides(source, b.fabric), cnp, map[portOverrides]portSettings{}, map[hostOverride]*Host{}, map[portAtRate]bool{}}
}

func (d *devices) nodes() []Node {
	nodes := make([]Node, len(d.names))
	links := map[[2]*value]Link{}
	for id, name := range d.names {
		nodes[id] = Node{Name: name, Ports: make([]Port, len(d.ends[id]))}
		own := d.source.get("switches", name)
		for i, e := range d.ends[id] {
			says := [2]*value{e.cable.tier, e.cable.own}
			if _, ok := links[says]; !ok {
				links[says] = linkOf(e.cable.settings(d.recipe.filled.get("link")))
			}
			port := Port{Name: e.name, Peer: e.peer, Link: links[says]}
			if !d.isHost(NodeID(id)) {
				settings := d.port(own, d.overridesOf(own, e))
				d.check(settings, port.Link.Rate)
				port.Switch = settings.Switch
				if n := len(d.ends[id]); settings.PFC.Forward && n != 2 && d.recipe.ports == nil {
					d.add(settings.filled.get("pfc", "forward").at, "forward needs a switch with two ports, and %s has %d", name, n)
				}
			}
			nodes[id].Ports[i] = port
		}
	}
	for id := range d.hosts {
		peer := nodes[id].Ports[0].Peer
		facing := cmp.Or(nodes[peer.Node].Ports[peer.Port].Switch, d.port(nil, nil).Switch)
		nodes[id].Host = d.host(d.source.get("hosts", d.names[id]), facing)
	}
	d.checkReal(nodes[:d.hosts])
	return nodes
}

// overridesOf gives what a switch's ports say of one port, the wider first.
func (f *fabric) overridesOf(node *value, e end) []*value {
	ports := node.get("ports")
	if ports == nil {
		return nil
	}
	peer := f.names[e.peer.Node]
	return []*value{ports.get(peer), ports.get(numbered(peer+"/", e.nth, 0))}
}

// statedForPort merges what was stated for every switch, for one, and for its port.
func statedForPort(source *value, overrides portOverrides) *value {
	v := source.get("switch")
	for _, over := range overrides {
		if over != nil {
			v = merge(switchKey, v, over.without("ports"))
		}
	}
	return v
}

func (d *devices) port(node *value, port []*value) portSettings {
	overrides := portOverrides{node}
	copy(overrides[1:], port)
	if s, ok := d.ports[overrides]; ok {
		return s
	}
	v := fillSwitch(statedForPort(d.source, overrides))
	ecn, lossy := v.get("ecn"), v.get("lossy")
	s := &Switch{QoS: d.qos(v, link.QoS{})}
	bind(switchKey, v.without("qcn"), s)
	if v.get("pfc").isOff() {
		// The rest keep their defaults, so that no user of them divides by zero.
		bind(switchKey.child("pfc"), fillSwitch(nil).get("pfc"), &s.PFC)
		s.PFC.Priorities = 0
	}
	cnps := s.QoS.DSCP[d.cnp.get("dscp").n]
	if s.QoS.TrustPCP {
		cnps = s.QoS.PCP[d.cnp.get("pcp").n]
	}
	s.ECN.Curves, s.ECN.AtEnqueue, s.ECN.DropNotECT = d.curves(ecn, ^cnps.Set()), ecn.get("at").says("enqueue"), ecn.get("not_ect").says("drop")
	s.QCN = d.qcn(v.get("qcn"), cnps)
	s.Lossy.WRED = d.wred(lossy.get("wred"), s.PFC.Priorities)
	if s.Chip == "off" {
		s.Chip = ""
	}
	if s.Cell > s.Buffer {
		d.add(placeOf(v.get("cell"), v.get("buffer")), "cell %v is above buffer %v", s.Cell, s.Buffer)
	} else if s.Cell*units.Bytes(s.Partitions) > s.Buffer {
		d.add(placeOf(v.get("partitions"), v.get("buffer")), "buffer %v in %d partitions leaves each less than a cell of %v", s.Buffer, s.Partitions, s.Cell)
	}
	d.ports[overrides] = portSettings{s, v}
	return d.ports[overrides]
}

func priorities(v *value, auto wire.PrioritySet) wire.PrioritySet {
	if v.isAuto() {
		return auto
	}
	return wire.PrioritySet(v.int())
}

// curveKey is one priority's kmin, kmax or pmax.
func curveKey(v *value, p int, name string) *value {
	return cmp.Or(v.get("per_priority", strconv.Itoa(p), name), v.get(name))
}

func (d *devices) curves(v *value, auto wire.PrioritySet) (curves [wire.Priorities]*Curve) {
	on := priorities(v.get("priorities"), auto)
	for p := range curves {
		own := v.get("per_priority", strconv.Itoa(p))
		if own.isOff() || own == nil && !on.Has(wire.Priority(p)) {
			continue
		}
		kmin, kmax, pmax := curveKey(v, p, "kmin"), curveKey(v, p, "kmax"), curveKey(v, p, "pmax")
		if kmin == nil || kmax == nil || pmax == nil {
			d.add(placeOf(own, v), "wred needs kmin, kmax and pmax")
			continue
		}
		curves[p] = &Curve{kmin.depth, kmax.depth, pmax.share()}
	}
	return curves
}

func (d *devices) wred(v *value, lossless wire.PrioritySet) [wire.Priorities]*Curve {
	auto := ^lossless
	if v.get("per_priority") != nil && (v.get("kmin") == nil || v.get("kmax") == nil || v.get("pmax") == nil) {
		auto = 0
	}
	curves := d.curves(v, auto)
	for p, curve := range curves {
		if curve != nil && lossless.Has(wire.Priority(p)) {
			d.add(placeOf(v.get("per_priority", strconv.Itoa(p)), v.get("priorities")), "wred cannot apply to priority %d, which pfc makes lossless", p)
		}
	}
	return curves
}

// check compares thresholds, which may depend on the port's rate.
func (d *devices) check(s portSettings, rate units.Rate) {
	if d.checked[portAtRate{s.Switch, rate}] {
		return
	}
	d.checked[portAtRate{s.Switch, rate}] = true
	describe := func(v *value) string {
		text := v.text
		if v.depth.Drain > 0 {
			text += fmt.Sprintf(" (%v at %v)", v.depth.Resolve(rate, s.Buffer), rate)
		} else if v.depth.Share > 0 {
			text += fmt.Sprintf(" (%v of %v)", v.depth.Resolve(rate, s.Buffer), s.Buffer)
		}
		return text
	}
	ordered := func(lowName string, low *value, highName string, high *value) {
		if low == nil || high == nil || low.depth.Resolve(rate, s.Buffer) <= high.depth.Resolve(rate, s.Buffer) {
			return
		}
		var note string
		switch {
		case high.at.source == "":
			note = ", the default: set " + highName + " too"
		case low.at.source == "":
			note = ": set " + lowName + " too, or it keeps that default"
		case high.at.source != low.at.source || high.at.line != low.at.line:
			note = ", set at " + high.at.String()
		}
		d.add(placeOf(low, high), "%s %s is above %s %s%s", lowName, describe(low), highName, describe(high), note)
	}
	ecn, wred, pfc := s.filled.get("ecn"), s.filled.get("lossy", "wred"), s.filled.get("pfc")
	for p := range wire.Priorities {
		if s.ECN.Curves[p] != nil {
			ordered("kmin", curveKey(ecn, p, "kmin"), "kmax", curveKey(ecn, p, "kmax"))
		}
		if s.Lossy.WRED[p] != nil {
			ordered("kmin", curveKey(wred, p, "kmin"), "kmax", curveKey(wred, p, "kmax"))
		}
	}
	ordered("resume_at", pfc.get("resume_at"), "pause_at", pfc.get("pause_at"))
}
