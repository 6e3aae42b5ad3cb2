package dataplane

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// QueueCounters is the state of one priority of a port.
type QueueCounters struct {
	Depth units.Bytes
	Sent  link.Traffic
	// Marked counts the frames that this queue changed to CE.
	Marked uint64
	// IngressPeak is the most of the pool that frames received on this port
	// have held, and HeadroomPeak the most of its headroom.
	IngressPeak, HeadroomPeak units.Bytes
	// SharedHeadroomDrops counts the frames that the port's own headroom had room for, and the shared one had not.
	SharedHeadroomDrops uint64
	Watchdog            WatchdogCounters
	// WatchdogHeldByResumes counts the frames of a storm of resumes that came when, but for earlier ones, the queue would have been restored.
	WatchdogHeldByResumes uint64
	// CNMSent counts the messages of its congestion point.
	CNMSent uint64
}

// Queue reads the counters of one priority.
func (p *Port) Queue(prio wire.Priority) QueueCounters {
	q := &p.queues[prio]
	c := QueueCounters{
		Depth: q.bytes, Sent: q.sent, Watchdog: p.watchdog.counters[prio],
		IngressPeak: q.ingress.peak, HeadroomPeak: q.ingress.peakAbove,
		SharedHeadroomDrops: p.crowdedOut[prio], WatchdogHeldByResumes: p.watchdog.heldByResumes[prio],
	}
	if p.points != nil {
		c.CNMSent = p.points[prio].messages
	}
	if q.marks != nil {
		c.Marked = q.marks.total
	}
	return c
}

// Marked counts the frames that the port changed to CE.
func (p *Port) Marked() uint64 { return p.marked }

// Settings is what the port was last configured with.
func (p *Port) Settings() *PortConfig { return p.config }
