package plan

import (
	"cmp"
	"math/bits"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/fields"
	"rocelab/lab/scenario"
	"rocelab/nic"
	"rocelab/nic/control"
)

// Attachment is what a port's settings depend on, besides its own keys.
type Attachment struct {
	Link scenario.Link
	// PeerResponse is how long the far end takes to obey a pause.
	PeerResponse units.Time
	// Largest is the longest frame on the link, with FCS.
	Largest units.Bytes
	// RoundTrip is the longest of any flow, or zero if there is none to go by.
	RoundTrip units.Time
}

// Headroom is what one lossless priority needs on this link.
func (a Attachment) Headroom(cell units.Bytes) units.Bytes {
	return link.Headroom(a.Link.Rate, 2*a.Link.Delay+a.PeerResponse, a.Largest, cell)
}

// Attachment describes a port's link, under the settings in nodes: those of
// the scenario, or of one of its changes.
func (p *Plan) Attachment(nodes []scenario.Node, id scenario.PortID) Attachment {
	port := &nodes[id.Node].Ports[id.Port]
	a := Attachment{Link: port.Link, Largest: p.Largest, RoundTrip: p.RoundTrip}
	if peer := &nodes[port.Peer.Node]; p.IsReal(port.Peer.Node) && !peer.Host.Assist {
		a.PeerResponse = p.Live.Reaction
	} else if peer.Host != nil {
		a.PeerResponse = peer.Host.NIC.Response
	} else {
		a.PeerResponse = peer.Ports[port.Peer.Port].Switch.PFC.Response
	}
	return a
}

// A setting reaches the model's field of the same name. Those named here are worked out below instead.
var (
	switchConfig   = fields.Copier[dataplane.Config, scenario.Switch]("Forwarder")
	portConfig     = fields.Copier[dataplane.PortConfig, scenario.Switch]("ECN", "PFC", "QCN", "Lossy")
	ecnConfig      = fields.Copier[dataplane.ECN, scenario.ECN]("Curves")
	pfcConfig      = fields.Copier[dataplane.PFC, scenario.PFC]("PauseAt", "ResumeAt", "ResumeGap", "Headroom", "Relay", "Watchdog")
	watchdogConfig = fields.Copier[dataplane.Watchdog, scenario.Watchdog]("Action")
	lossyConfig    = fields.Copier[dataplane.Lossy, scenario.Lossy]("Limit", "WRED")
	qcnConfig      = fields.Copier[dataplane.QCN, scenario.QCN]()
	nicConfig      = fields.Copier[nic.Config, scenario.NIC]("Faults", "Rx", "CNP", "Selective", "Controller", "RoundTrip", "Feedback")
	rxConfig       = fields.Copier[nic.RxConfig, scenario.Rx]("ResumeAt", "Headroom")
	cnpConfig      = fields.Copier[nic.CNPConfig, scenario.CNP]("Scope")
)

// Switch gives what all the ports of a switch share.
func Switch(s *scenario.Switch, f dataplane.Forwarder) dataplane.Config {
	c := switchConfig(s)
	c.Forwarder = f
	return c
}

// Resize gives a running switch the sizes of other settings.
func Resize(model *dataplane.Switch, s *scenario.Switch) {
	model.SetBuffer(s.Buffer)
	model.SetSharedHeadroom(s.SharedHeadroom)
}

// Partition is the size of one partition of the pool, which is all that one ingress port can draw on.
func Partition(s *scenario.Switch) units.Bytes { return s.Buffer / units.Bytes(s.Partitions) }

// PartitionOf numbers the partition that stores what a switch's port receives.
func PartitionOf(nodes []scenario.Node, id scenario.PortID) int {
	ports := nodes[id.Node].Ports
	return dataplane.PartitionOf(id.Port, len(ports), ports[id.Port].Switch.Partitions)
}

// CurveDepth is a kmin or a kmax in bytes, as the chip rounds it.
func CurveDepth(s *scenario.Switch, t scenario.Threshold, rate units.Rate) units.Bytes {
	return link.Cells(t.Resolve(rate, s.Buffer), s.Cell*units.Bytes(s.ThresholdCells))
}

// SwitchPort turns a port's keys into bytes.
func SwitchPort(s *scenario.Switch, a Attachment) dataplane.PortConfig {
	size := func(t scenario.Threshold) units.Bytes { return t.Resolve(a.Link.Rate, s.Buffer) }
	limit := func(fixed *scenario.Threshold, alpha float64) dataplane.Limit {
		if fixed != nil {
			return dataplane.Limit{Bytes: size(*fixed)}
		}
		return dataplane.Limit{Alpha: alpha}
	}
	curve := func(c *scenario.Curve) dataplane.Curve {
		if c == nil {
			return dataplane.Curve{}
		}
		return dataplane.Curve{On: true, Kmin: CurveDepth(s, c.Kmin, a.Link.Rate), Kmax: CurveDepth(s, c.Kmax, a.Link.Rate), Pmax: c.Pmax}
	}
	c := portConfig(s)
	c.QCN = qcnConfig(&s.QCN)
	c.ECN, c.PFC, c.Lossy = ecnConfig(&s.ECN), pfcConfig(&s.PFC), lossyConfig(&s.Lossy)
	c.Lossy.Limit, c.PFC.PauseAt = limit(s.Lossy.Limit, s.Lossy.DynamicAlpha), limit(s.PFC.PauseAt, s.PFC.DynamicAlpha)
	c.PFC.ResumeGap, c.PFC.Headroom, c.PFC.Relay = 2*link.Cells(a.Largest, s.Cell), a.Headroom(s.Cell), s.PFC.Forward
	c.PFC.PauseAt.Reserved = s.PFC.Reserved
	for prio := range c.ECN.Curves {
		c.ECN.Curves[prio], c.Lossy.WRED[prio] = curve(s.ECN.Curves[prio]), curve(s.Lossy.WRED[prio])
	}
	if s.PFC.ResumeAt != nil {
		c.PFC.ResumeAt, c.PFC.ResumeGap = size(*s.PFC.ResumeAt), 0
	}
	if s.PFC.Headroom != nil {
		c.PFC.Headroom = size(*s.PFC.Headroom)
	} else if room, ok := s.ChipHeadroom(a.Link); ok {
		c.PFC.Headroom = room
	}
	if w := s.PFC.Watchdog; w != nil {
		c.PFC.Watchdog = watchdogConfig(w)
		c.PFC.Watchdog.Action = watchdogActions[w.Action]
	}
	return c
}

var watchdogActions = map[string]dataplane.WatchdogAction{
	"drop": dataplane.WatchdogDrop, "forward": dataplane.WatchdogForward, "alert": dataplane.WatchdogAlert,
}

var scopes = map[string]nic.Scope{"qp": nic.PerQP, "peer": nic.PerPeer, "port": nic.PerPort}

// FeedbackFor is how a sender's controller must be answered. One of the user's own gets all there is.
func FeedbackFor(sender *scenario.NIC) nic.Feedback {
	switch sender.Controller {
	case "dcqcn":
		return nic.CNPs
	case "dctcp":
		return nic.Echo
	case "timely", "qcn": // which ignore marks, so those must not change their ACKs' timing
		return nic.Flag
	}
	return nic.CNPs | nic.Echo
}

// NIC turns a host's keys into an agent's settings.
func NIC(s *scenario.NIC, a Attachment) nic.Config {
	c := nicConfig(s)
	c.Selective, c.Feedback = s.Recovery == "selective", FeedbackFor(s)
	// With no flow to go by, the peer is taken to be behind one switch.
	c.RoundTrip = cmp.Or(a.RoundTrip, 2*(2*a.Link.Delay+a.Link.Rate.TimeFor(s.MTU)))
	switch s.Controller {
	case "dctcp":
		c.Controller = s.DCTCP.New
	case "timely":
		c.Controller = s.TIMELY.New
	case "qcn":
		c.Controller = s.QCN.New
	default:
		c.Controller = control.Registered(s.Controller)
	}
	for _, fault := range s.Faults {
		c.Faults = append(c.Faults, nic.Fault(fault))
	}
	if rx := s.Rx; rx != nil {
		c.Rx = new(rxConfig(rx))
		c.Rx.ResumeAt = max(rx.PauseAt-2*a.Largest, 0)
		c.Rx.Headroom = a.Headroom(1) * units.Bytes(bits.OnesCount8(uint8(s.Lossless)))
	}
	if np := s.CNP; np != nil {
		c.CNP = new(cnpConfig(np))
		c.CNP.Scope = scopes[np.Scope]
	}
	return c
}
