package result

import (
	"cmp"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// Priority is one of a port's eight.
type Priority struct {
	Priority int  `json:"priority"`
	Lossless bool `json:"lossless"`
	Pauses
	// Queue is nil on a NIC.
	*Queue
}

// Queue is one priority of a switch port. Its settings are those at the end of the run.
type Queue struct {
	TxFrames uint64      `json:"tx_frames"`
	TxBytes  units.Bytes `json:"tx_bytes"`
	// Share is the part of the link's time that it took in the steady window.
	Share units.Probability `json:"share"`
	// QueueMean is its own part of the port's queue in the steady window, which is what its curve sees.
	QueueMean units.Bytes `json:"queue_mean_bytes"`
	CEMarked  uint64      `json:"ce_marked"`
	// ECN is nil where the queue does not mark.
	ECN *Marking `json:"ecn"`

	// PauseAt is the pause line of this ingress; a dynamic one as it stands
	// when this port alone fills its partition of the pool. It and Headroom are nil without PFC.
	PauseAt  *units.Bytes `json:"pause_at_bytes"`
	Headroom *units.Bytes `json:"headroom_bytes"`
	// IngressPeak and HeadroomPeak are the most that frames received on this
	// port took of the pool and of the headroom.
	IngressPeak  units.Bytes `json:"ingress_peak_bytes"`
	HeadroomPeak units.Bytes `json:"headroom_peak_bytes"`

	WatchdogDetections   uint64 `json:"watchdog_detections"`
	WatchdogRestorations uint64 `json:"watchdog_restorations"`
	FirstDetection       *Nanos `json:"watchdog_first_detection_ns,omitempty"`
	LastRestoration      *Nanos `json:"watchdog_last_restoration_ns,omitempty"`
	QueueCounters
}

// RoCEQueue is the priority in which RoCE flows cross a switch port, or nil. Of
// several, it is that with the longest mean queue, or else that which sent most.
func (r *Result) RoCEQueue(port string) (chosen *Priority) {
	i := slices.IndexFunc(r.Ports, func(p Port) bool { return p.Name == port })
	if i < 0 {
		return nil
	}
	// Priorities are those of the senders, which a switch may map otherwise.
	var roce, other []int
	for _, f := range r.Flows {
		if list := &roce; slices.Contains(f.Path, port) {
			if f.Op == scenario.UDP {
				list = &other
			}
			if !slices.Contains(*list, f.Priority) {
				*list = append(*list, f.Priority)
			}
		}
	}
	rank := func(p *Priority) int {
		if slices.Contains(roce, p.Priority) {
			return 2
		} else if slices.Contains(other, p.Priority) {
			return 0
		}
		return 1
	}
	for j := range r.Ports[i].Priorities {
		p := &r.Ports[i].Priorities[j]
		if p.Queue == nil || p.TxBytes+p.QueueMean == 0 || roce == nil {
			continue
		}
		if chosen == nil || cmp.Or(rank(p)-rank(chosen), cmp.Compare(p.QueueMean, chosen.QueueMean), cmp.Compare(p.TxBytes, chosen.TxBytes)) > 0 {
			chosen = p
		}
	}
	return chosen
}

// Marking is a queue's curve, as set and as measured.
type Marking struct {
	Kmin units.Bytes       `json:"kmin_bytes"`
	Kmax units.Bytes       `json:"kmax_bytes"`
	Pmax units.Probability `json:"pmax"`
	// BelowKmin counts the ECN-capable frames that met a depth of at most Kmin.
	BelowKmin uint64 `json:"frames_below_kmin"`
	// Measured holds the rest: up to ten bins to Kmax, and one above it.
	Measured []MarkBin `json:"measured,omitempty"`
}

// MarkBin is what happened to the frames that met one range of depths.
type MarkBin struct {
	// Depth is the mean of those depths.
	Depth  units.Bytes `json:"depth_bytes"`
	Frames uint64      `json:"frames"`
	Marked uint64      `json:"marked"`
}
