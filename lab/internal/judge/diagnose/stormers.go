package diagnose

import (
	"slices"

	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// addStormers gives an end to each real host without assist that an event sent pauses for.
// It has neither port nor nic, and its counts are those of the port that faces it.
func (d *diagnosis) addStormers() {
	for _, event := range d.Events {
		if event.PauseStorm == nil || event.At >= d.r.Duration.Time() {
			continue
		}
		for _, id := range event.PauseStorm.From {
			if facing := d.byID[d.Port(id).Peer]; d.byID[id] == nil && facing != nil && d.stormer(id) == nil {
				d.stormers = append(d.stormers, d.standIn(id, facing, result.NanosOf(event.At)))
			}
		}
	}
}

func (d *diagnosis) standIn(id scenario.PortID, facing *end, began result.Nanos) *end {
	link := &result.Link{Rate: facing.link.Rate, Pauses: result.Pauses{PauseFrames: facing.link.PauseFramesReceived}, FirstPause: &began}
	for _, p := range facing.link.Priorities {
		link.Priorities = append(link.Priorities, result.Priority{Priority: p.Priority, Pauses: result.Pauses{PauseFrames: p.PauseFramesReceived}})
	}
	return &end{id: id, name: d.Nodes[id.Node].Name, portName: d.Port(id).Name, link: link, steady: result.Pauses{PauseFrames: facing.steady.PauseFramesReceived}}
}

func (d *diagnosis) stormer(id scenario.PortID) *end {
	if i := slices.IndexFunc(d.stormers, func(e *end) bool { return e.id == id }); i >= 0 {
		return d.stormers[i]
	}
	return nil
}

// ignoredEnds lists the hosts whose pauses stopped nothing.
func (d *diagnosis) ignoredEnds() []*end {
	return append(d.pick(d.ignored), slices.DeleteFunc(slices.Clone(d.stormers), func(e *end) bool { return !d.ignored(e) })...)
}

// peer follows a trail of pauses to a stormer too.
func (f *forest) peer(e *end) *end {
	if peer := f.diagnosis.peer(e); peer != nil {
		return peer
	}
	return f.stormer(f.Port(e.id).Peer)
}
