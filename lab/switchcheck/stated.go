package switchcheck

import (
	"cmp"
	"fmt"
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/scenario"
)

// stated is what the user says of the switch. The defaults are ours, not theirs, so a
// pointer is nil unless its own key was given. Our own switch has every key stated.
type stated struct {
	settings *scenario.Scenario
	own      bool
	port     dataplane.PortConfig
	// rate is the egress's, which may have been slowed, and sender that of the first way in.
	rate, sender units.Rate
	// reaction is how long a sender goes on after a pause is sent.
	reaction units.Time
	dscp     bool
	cell     *float64
	watchdog *scenario.Watchdog
}

func attachment(s *scenario.Scenario, ends []end) plan.Attachment {
	return plan.Attachment{Link: s.Link, PeerResponse: s.NIC.Response, Largest: units.Bytes(dataPacket(ends[0], ends[1], s.NIC.MTU).Length) + wire.FCS}
}

func statedIn(s *scenario.Scenario, r *rig) stated {
	st := stated{settings: s, own: !r.real(), rate: s.Link.Rate, reaction: s.NIC.Response, watchdog: s.Switch.PFC.Watchdog}
	ports := r.Traits().Ports
	if !st.says("link.rate") {
		st.rate = cmp.Or(ports[len(ports)-1].Rate, st.rate)
	}
	st.sender = cmp.Or(ports[0].Rate, st.rate)
	if st.says("link.delay") {
		st.reaction += 2 * s.Link.Delay
	}
	cable := attachment(s, r.ends)
	cable.Link.Rate = st.rate
	st.port = plan.SwitchPort(&s.Switch, cable)
	cable.Link.Rate = st.sender
	st.port.PFC = plan.SwitchPort(&s.Switch, cable).PFC
	st.dscp = st.given("nic.data_dscp")
	st.cell = st.number(float64(s.Switch.Cell), "switch.cell")
	return st
}

func (st *stated) given(key string) bool {
	return st.settings.Origin(anyPort, key).Stated || st.fromChip(key)
}

var anyPort = scenario.PortID{Node: -1}

// fromChip reports whether a key's value is that of a chip which the user named. One that
// came with an import vouches for no value, since the device's system may set its own.
func (st *stated) fromChip(key string) bool {
	s := st.settings
	if s.Switch.Chip == "" || s.System(anyPort, "switch.chip") != "" {
		return false
	}
	if key == "switch.pfc.headroom" && s.Switch.PFC.Headroom == nil {
		// The chip's table goes by the link.
		_, listed := s.Switch.ChipHeadroom(scenario.Link{Rate: st.sender, Delay: s.Link.Delay})
		return listed && s.Origin(anyPort, "link.delay").Stated
	}
	return s.Origin(anyPort, key).Place == s.Switch.Chip+" default"
}

// says reports whether any of the keys is stated.
func (st *stated) says(keys ...string) bool { return st.own || slices.ContainsFunc(keys, st.given) }

func (st *stated) number(value float64, keys ...string) *float64 {
	if st.says(keys...) {
		return &value
	}
	return nil
}

func (st *stated) passedOver() []string {
	return live.PassedOver(st.settings, "check-switch", append([]string{"seed", "nic.mtu", "nic.data_dscp", "nic.pfc.response"}, live.SwitchKeys...)...)
}

// priority is that of an untagged frame.
func (st *stated) priority(d wire.DSCP) wire.Priority {
	return st.port.QoS.Classify(&wire.Packet{IPVersion: 4, Class: wire.NewTrafficClass(d, wire.ECT0)})
}

func (st *stated) lossless() *string {
	if !st.says("switch.pfc.priorities") {
		return nil
	}
	var l lossless
	for d := range wire.DSCP(dscps) {
		if p := st.priority(d); st.port.PFC.Priorities.Has(p) {
			l[p] |= 1 << d
		}
	}
	return new(l.String())
}

// wanted is what the settings make of each figure, for one sender of one class into an otherwise empty switch.
type wanted struct {
	figures map[string]*float64
	words   map[string]*string
	curve   dataplane.Curve
	// poll is the watchdog's interval in nanoseconds, or zero.
	poll float64
	// unmarked and lossy are set where the class is stated to have no ECN, and no PFC.
	unmarked, lossy bool
}

func (st *stated) wantedFor(d wire.DSCP) wanted {
	priority, sw := st.priority(d), &st.settings.Switch
	w := wanted{figures: map[string]*float64{cell.key: st.cell}, words: map[string]*string{keyLossless: st.lossless()}, curve: st.port.ECN.Curves[priority]}
	word := func(key, value string, keys ...string) {
		if st.says(keys...) {
			w.words[key] = &value
		}
	}
	ecn := func(key string) []string {
		return []string{"switch.ecn." + key, fmt.Sprintf("switch.ecn.per_priority.%d.%s", priority, key)}
	}
	if c := &w.curve; c.On {
		if c.Pmax == 0 {
			c.Kmin = c.Kmax
		}
		w.figures[kmin.key], w.figures[kmax.key] = st.number(float64(c.Kmin), ecn("kmin")...), st.number(float64(c.Kmax), ecn("kmax")...)
		if c.Kmin < c.Kmax {
			w.figures[pmax.key] = st.number(float64(c.Pmax), ecn("pmax")...)
		}
		word(keyMarksAt, moment(st.port.ECN.AtEnqueue), "switch.ecn.at")
	} else {
		w.unmarked = st.says(append(ecn("kmin"), "switch.ecn.priorities")...)
	}
	pfc := &st.port.PFC
	if !pfc.Priorities.Has(priority) {
		// Without pauses there is no count of cells, so our own switch's default is not asked for.
		if w.lossy = st.says("switch.pfc.priorities"); !st.given("switch.cell") {
			delete(w.figures, cell.key)
		}
		return w
	}
	pause := float64(pfc.PauseAt.Shared(plan.Partition(sw), 1))
	if pfc.PauseAt.Alpha == 0 {
		w.figures[pauseAt.key] = st.number(pause, "switch.pfc.pause_at")
	} else if w.figures[alpha.key] = st.number(pfc.PauseAt.Alpha, "switch.pfc.dynamic_alpha"); st.says("switch.buffer") {
		w.figures[pauseAt.key] = st.number(pause, "switch.pfc.dynamic_alpha")
	}
	// A dynamic line rises as the queue drains, which makes up some of the gap.
	resume := pause - float64(pfc.ResumeGap)/(1+pfc.PauseAt.Alpha)
	if pfc.ResumeGap == 0 {
		resume = min(float64(pfc.ResumeAt), pause)
	}
	w.figures[resumeAt.key] = st.number(max(resume, 0), "switch.pfc.resume_at")
	room := pfc.Headroom
	if sw.SharedHeadroom > 0 {
		room = min(room, sw.SharedHeadroom/units.Bytes(sw.Partitions))
	}
	w.figures[headroom.key] = st.number(float64(room), "switch.pfc.headroom")
	if dog := st.watchdog; dog == nil || dog.Action == "alert" {
		word(keyWatchdog, noAction, "switch.pfc.watchdog.action")
	} else {
		word(keyWatchdog, dog.Action, "switch.pfc.watchdog.action")
		// One that polls acts after whole intervals, and up to one more.
		usual := func(t units.Time) float64 {
			if dog.Poll > 0 {
				t = (t+dog.Poll-1)/dog.Poll*dog.Poll + dog.Poll/2
			}
			return nanos(t)
		}
		w.poll = nanos(dog.Poll)
		w.figures[detect.key] = st.number(usual(dog.Detect), "switch.pfc.watchdog.detect")
		w.figures[restore.key] = st.number(usual(dog.Restore), "switch.pfc.watchdog.restore")
	}
	return w
}
