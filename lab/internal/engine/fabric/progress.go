package fabric

import (
	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// SharePeak takes the peak that a live watcher read with a port's SampleDepth, and
// returns the peak since its last reading, which the sampler's own readings would hide.
func (f *Fabric) SharePeak(id scenario.PortID, read units.Bytes) (peak units.Bytes) {
	e := &f.sampler.ports[f.end(id).track]
	e.peakForSampler = max(e.peakForSampler, read)
	peak, e.peakForWatcher = max(read, e.peakForWatcher), 0
	return peak
}

// Progress is the run so far, cheap enough to read several times a second.
type Progress struct {
	Marks, Pauses, Drops uint64
	// Queue is the longest at any port.
	Queue units.Bytes
	// Open counts the connections that have not finished.
	Open int
}

// Progress reads the counts as of the last sample.
func (f *Fabric) Progress() Progress {
	c := f.sampler.before
	p := Progress{Marks: c.marks, Pauses: c.pauses, Drops: c.drops, Open: f.traffic.open}
	for i := range f.sampler.ports {
		p.Queue = max(p.Queue, f.sampler.ports[i].queues.Depth())
	}
	return p
}
