package diagnose

import (
	"slices"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

func (d *diagnosis) onlyDCQCN() bool {
	return !slices.ContainsFunc(d.controllers, func(name string) bool { return name != "DCQCN" })
}

// controller names what slows the senders, as the subject of a sentence.
func (d *diagnosis) controller() string {
	switch {
	case d.onlyDCQCN():
		return "DCQCN"
	case len(d.controllers) == 1:
		return d.controllers[0]
	}
	return "congestion control"
}

// steered reports whether a controller that needs no mark has slowed a sender.
func (d *diagnosis) steered() bool { return !d.onlyDCQCN() && d.r.Total.Throttled > 0 }

// marksMatter is false where RoCE is sent, and by none whom a mark can slow.
func (d *diagnosis) marksMatter() bool {
	return len(d.controllers) == 0 || slices.ContainsFunc(d.controllers, func(name string) bool { return name != "QCN" && name != "TIMELY" })
}

// signals words what the controllers went by, given the words for the marks.
func (d *diagnosis) signals(marks string) string {
	var messages uint64
	for i := range d.r.NICs {
		messages += d.r.NICs[i].CNMHandled
	}
	text := advice.Join(d.controllers)
	if d.marksMatter() && d.r.Total.CEPackets > 0 {
		text += ", " + marks
	}
	if messages > 0 {
		text += ", " + advice.Some(messages, "CNM") + " in the whole run"
	}
	return text
}

// reacts reports whether a host's DCQCN is on.
func (d *diagnosis) reacts(host scenario.NodeID) bool { return d.NIC(host).DCQCN != nil }

// otherController reports an idle port whose senders are slowed by some controller, and none by DCQCN.
func (d *diagnosis) otherController(e *end) bool {
	if e.roce() == nil || d.onlyDCQCN() || e.roce().AnySender(d.reacts) {
		return false
	}
	d.add(result.Note, catalog.OtherController, []string{e.name}, "vary its settings with 'rocelab sweep'",
		"%s idles under %s. The causes of that are worked out only for DCQCN, and 'rocelab tune' does not apply.", e.name, advice.Join(d.controllers))
	return true
}
