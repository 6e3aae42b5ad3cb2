package nxos

import (
	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

// dlb is the block hardware profile dlb.
type dlb struct {
	heading, ports, policy qos.Source
	mode                   qos.Value[string]
	gap                    qos.Value[units.Time]
}

// balance reads dynamic load balancing. Its block ends at the first line that is not one of its own.
func balance(in *qos.Input) {
	var d dlb
	for _, f := range in.Files {
		inside := false
		for _, l := range f.Commands() {
			switch s := in.Statement(l); {
			case s.Is("hardware profile dlb"):
				d.heading, inside = l.From, true
				in.Claim(l.From)
			case s.Is("no hardware profile dlb"):
				d, inside = dlb{}, false
			case inside:
				inside = d.take(in, s)
			}
		}
	}
	if !d.heading.Said() {
		return
	} else if !d.ports.Said() {
		in.Warn(d.heading, "dynamic load balancing has no dlb-interface, so it has no effect")
		return
	}
	in.Warn(d.ports, "rocelab balances on every port, and not only on these")
	if d.policy.Said() {
		in.Warn(d.policy, "only what a QoS policy picks is balanced so; rocelab balances all traffic alike")
	}
	gap := d.gap.Or(qos.Of(500*units.Microsecond, qos.Default(system)))
	switch mode := d.mode.Or(qos.Of("flowlet", d.heading)); mode.V {
	case "flowlet":
		in.SetBalance(qos.Of(dataplane.Flowlet, mode.From), gap, d.heading)
	case "per-packet":
		in.SetBalance(qos.Of(dataplane.Adaptive, mode.From), gap, d.heading)
	default:
		in.UnknownBalance(mode.From, "this mode is neither flowlet nor per-packet")
	}
}

// take reports whether a line is one of the block's.
func (d *dlb) take(in *qos.Input, s *qos.Statement) bool {
	switch {
	case s.Is("dlb-interface _ ..."):
		d.ports = s.From
	case s.Is("no mode ..."):
		d.mode, d.policy = qos.Value[string]{}, qos.Source{}
		in.Keep(s.From)
	case s.Is("no flowlet-aging ..."):
		d.gap = qos.Value[units.Time]{}
		in.Keep(s.From)
	case s.Take("mode"):
		d.mode, d.policy = qos.Of("", s.From), qos.Source{}
		if s.Take("policy-driven") {
			d.policy = s.From
		}
		if s.Is("flowlet|per-packet") {
			d.mode.V = s.Words[0]
		}
	case s.Is("flowlet-aging _"):
		d.gap = in.Micros(s.Name(0))
	case s.Is("static-pinning"), s.Is("source _ destination _"):
		in.Warn(s.From, "not used: static pinning is not modelled; in rocelab every flow may take any equal port")
	case s.Is("mac-address|dre-thresholds|decay-factor|sampling-interval|load-awareness ..."), s.Is("no load-awareness|dlb-interface|static-pinning ..."):
	default:
		return false
	}
	in.Claim(s.From)
	return true
}
