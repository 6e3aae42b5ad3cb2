package fabric

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// stallWatch ends a run with no duration once nothing can ever move again.
type stallWatch struct {
	fabric *Fabric
	// settled is the time of the last planned start or event, and patience how
	// long timeouts and watchdogs may take to get things going.
	settled, patience units.Time
	watchdog          bool
	progress          uint64
	since             units.Time
}

func (w *stallWatch) init(f *Fabric) {
	w.fabric = f
	for _, c := range f.Plan.Connections {
		w.settled = max(w.settled, c.Start+units.Time(c.Rounds-1)*c.Flow.Every+c.Flow.Duration)
	}
	for _, e := range f.Plan.Events {
		w.settled = max(w.settled, e.At+e.For)
	}
	w.allowFor(f.Plan.Nodes)
	for _, c := range f.Plan.Changes {
		w.settled = max(w.settled, c.At)
		w.allowFor(c.Nodes)
	}
}

func (w *stallWatch) allowFor(nodes []scenario.Node) {
	for _, n := range nodes {
		if n.Host != nil {
			timeouts := n.Host.NIC.RetryLimit + 2
			if n.Host.NIC.AdaptiveTimeout > 0 {
				timeouts += 2 // more than all its doublings
			}
			w.patience = max(w.patience, units.Time(timeouts)*n.Host.NIC.Timeout)
		}
		for _, port := range n.Ports {
			// The last pause of a storm, and a frame on a long cable, take their time too.
			w.patience = max(w.patience, 2*(port.Link.Rate.TimeFor(64<<16)+port.Link.Delay))
			if port.Switch != nil && port.Switch.PFC.Watchdog != nil {
				dog := port.Switch.PFC.Watchdog
				w.patience = max(w.patience, 2*(dog.Detect+dog.Restore+2*dog.Poll))
				w.watchdog = w.watchdog || dog.Action != "alert"
			}
		}
	}
}

// blocked reports whether any port is paused or down.
func (w *stallWatch) blocked() bool {
	return slices.ContainsFunc(w.fabric.ends, func(e *end) bool {
		return e.link != nil && (e.link.Paused() != 0 || !e.link.Up())
	})
}

func (w *stallWatch) check(now units.Time) bool {
	f := w.fabric
	progress := uint64(f.traffic.udpDelivered())
	for _, n := range f.nodes {
		if n.nic != nil {
			progress += n.nic.Counters().DataSent + n.nic.Counters().DataReceived
		}
	}
	if progress != w.progress || now <= w.settled {
		w.progress, w.since = progress, now
		return false
	}
	if f.deadlock.standing && !w.watchdog {
		return true
	}
	return now-w.since > w.patience && (w.blocked() || !f.traffic.sending())
}

// sending reports whether any flow has more to send, or to copy inside a server.
func (t *traffic) sending() bool {
	if slices.ContainsFunc(t.jobs, func(j *job) bool { return j.open }) {
		return true
	}
	for i := range t.transfers {
		x := &t.transfers[i]
		for qp := range x.qps {
			if !x.isUDP() || !x.allSent(qp) {
				return true
			}
		}
	}
	return false
}
