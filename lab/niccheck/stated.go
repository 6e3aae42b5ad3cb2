package niccheck

import (
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/judge/checks"
	"rocelab/lab/internal/judge/trace"
	"rocelab/lab/scenario"
)

// stated is what the user says of the NIC. A profile's numbers are ours, not
// theirs, so each field is nil unless its own key was given.
type stated struct {
	interval, delay, cutPeriod, timer *float64
	firstCut, floor                   *float64
	cnpDSCP, dataDSCP                 *wire.DSCP
	scope                             *string
	lossless                          *wire.PrioritySet
	qos                               *link.QoS
	line                              units.Rate
	// profile and profileScope are empty unless a profile was named. They settle only what the fingerprint would have to guess.
	profile, profileScope string
	// timeout is read only where rocelab is the peer.
	timeout *units.Time
	// cable is the delay between the probe and a host, or zero.
	cable units.Time
	// passedOver warns of the keys that have no effect.
	passedOver []string
}

// statedIn reads the settings. For our own agent the link, the classes and the
// priorities are known too, since we set them up.
func statedIn(s *scenario.Scenario, own bool, alsoUsed ...string) (st stated) {
	// A key is of use on real ports if it is asked for here.
	used := slices.Clone(alsoUsed)
	says := func(key string) bool {
		used = append(used, key)
		return s.Origin(scenario.PortID{Node: -1}, key).Stated
	}
	number := func(key string, value float64) *float64 {
		if says(key) {
			return &value
		}
		return nil
	}
	n := &s.NIC
	if says("nic.profile") {
		st.profile = string(n.Profile)
	}
	if c := n.CNP; c != nil {
		if st.profile != "" {
			st.profileScope = c.Scope
		}
		st.interval, st.delay = number("nic.cnp.interval", nanos(c.Interval)), number("nic.cnp.delay", nanos(c.Delay))
		if own || says("nic.cnp.dscp") {
			st.cnpDSCP = &c.DSCP
		}
		if says("nic.cnp.scope") {
			st.scope = &c.Scope
		}
	}
	if d := n.DCQCN; d != nil {
		st.timer, st.cutPeriod = number("nic.dcqcn.rate_timer", nanos(d.RateTimer)), number("nic.dcqcn.cut_period", nanos(d.CutPeriod))
		st.floor = number("nic.dcqcn.min_rate", float64(d.MinRate))
		// What is not stated is taken to have no effect on the first cut.
		or1 := func(key string, value float64) float64 {
			if own || says("nic.dcqcn."+key) {
				return value
			}
			return 1
		}
		cut := min(float64(d.CutScale)*or1("initial_alpha", d.InitialAlpha), or1("max_cut", float64(d.MaxCut)))
		st.firstCut = number("nic.dcqcn.cut_scale", 1-or1("first_rate", float64(d.FirstRate))*(1-cut))
	}
	if own || says("nic.data_dscp") {
		st.dataDSCP = &n.DataDSCP
	}
	if own || says("nic.pfc.priorities") {
		st.lossless = &n.Lossless
	}
	if own || slices.Contains([]bool{says("nic.trust"), says("nic.dscp"), says("nic.pcp")}, true) {
		st.qos = &n.QoS
		used = append(used, "switch.trust", "switch.dscp", "switch.pcp")
	}
	if slices.Contains(alsoUsed, "nic.timeout") && says("nic.timeout") {
		st.timeout = &n.Timeout
	}
	if own || says("link.rate") {
		st.line = s.Link.Rate
	}
	if own || says("link.delay") {
		st.cable = s.Link.Delay
	}
	if own {
		used = append([]string{"seed"}, live.NICKeys...)
	}
	st.passedOver = live.PassedOver(s, "check-nic", used...)
	return st
}

// priority is that of a frame by the stated maps, or else by the usual ones.
func (st *stated) priority(p *wire.Packet) wire.Priority {
	switch q := st.qos; {
	case q == nil:
		return trace.PriorityOf(p)
	case !q.TrustPCP:
		return q.DSCP[p.Class.DSCP()]
	case p.Tagged:
		return q.PCP[p.Tag.PCP()]
	}
	return 0
}

// tolerance is how far a measurement may lie from a stated or an earlier value.
const tolerance = checks.Tolerance

// compare records a measurement, and holds it against a stated value if there is one.
func (s *suite) compare(id string, q quantity, e estimate, want *float64) {
	s.measure(q, e)
	c := Check{ID: id, Got: q.describe(e)}
	if want == nil {
		s.unstated(c)
		return
	}
	c.Wanted, c.Tolerance = q.format(*want), asShare(tolerance)
	c.Status = within(e, *want)
	if c.Status == Inconclusive {
		c.Note = tooCoarse(q.format(e.off))
	}
	s.record(c)
}

// within passes only if all that e might be is within tolerance, and fails only if none is.
func within(e estimate, want float64) Status { return e.shared().Within(want) }

// unstated records what was seen, where nothing says what it should be.
func (s *suite) unstated(c Check) {
	c.Status, c.Wanted = Skip, entryOf(c.ID).wanted+notStated
	s.record(c)
}
