package junos

import (
	"strings"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

// balance reads dynamic load balancing from the statements in force.
func balance(in *qos.Input, lines []qos.Line) {
	var mode qos.Value[string]
	var flowlet []qos.Source
	gap := qos.Of(256*units.Microsecond, qos.Default(system))
	for _, l := range lines {
		s := in.Statement(l)
		if !s.Take("forwarding-options enhanced-hash-key ecmp-dlb") {
			continue
		}
		s.Text = "ecmp-dlb " + strings.Join(s.Words, " ")
		// The modes exclude each other, and any statement under flowlet chooses it.
		if s.Take("flowlet") {
			mode, flowlet = qos.Of("flowlet", l.From), append(flowlet, l.From)
		}
		switch {
		case len(s.Words) == 0:
		case s.Is("per-packet|assigned-flow"):
			mode = qos.Of(s.Words[0], l.From)
		case s.Is("inactivity-interval _"):
			gap = in.Micros(s.Name(0))
		case s.Is("reassignment ..."):
			in.Warn(l.From, "reassignment is not modelled: in rocelab a flow moves only after a silence, so a collision of busy flows lasts longer than on this switch")
		case s.Is("flowset-table-size|sampling-rate|egress-quantization ..."):
			in.Warn(l.From, "%s is not modelled: rocelab's table has 2,048 entries, and it grades each port by load and queue alike every 16 us", s.Words[0])
		case s.Is("ether-type ..."):
			in.Warn(l.From, "ether-type is not modelled: rocelab balances IPv4 and IPv6 alike")
		default:
			s.Rest()
		}
	}
	switch mode.V {
	case "flowlet":
		in.SetBalance(qos.Of(dataplane.Flowlet, flowlet[0]), gap, flowlet...)
	case "per-packet":
		in.SetBalance(qos.Of(dataplane.Adaptive, mode.From), gap)
	case "assigned-flow":
		in.UnknownBalance(mode.From, "assigned-flow keeps each flow on the port that was best when it began")
	}
}
