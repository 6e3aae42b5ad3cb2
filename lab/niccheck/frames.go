package niccheck

import (
	"fmt"
	"slices"

	"rocelab/lab/internal/host/probe"
)

// checkFrames judges all the data, ACKs and NAKs of the run. The other checks read only what those frames say.
func (s *suite) checkFrames() (why string) {
	s.judgeFrames("receiver.acks", "ACKs and NAKs", "it acknowledges nothing", &s.options.peer.Replies)
	s.judgeFrames("sender.data", "data packets", "it sends no data", &s.options.peer.Data)
	return ""
}

func (s *suite) judgeFrames(id, noun, idle string, v *probe.Vetted) {
	var taken int64
	for _, n := range v.Taken {
		taken += n
	}
	c, silent := Check{ID: id}, slices.Index(v.Taken, 0)
	switch {
	case v.Discarded > 0:
		c.Got = v.Faults.String()
		note := fmt.Sprintf("its peer would discard %d of its %d %s", v.Discarded, v.Discarded+taken+v.Strays, noun)
		if v.Culprit != nil {
			note += fmt.Sprintf(", the last from its QP %#x", v.Culprit.Theirs)
		}
		s.judge(c, false, note)
	case silent < 0:
		c.Got = fmt.Sprint(taken, " ", noun)
		s.judge(c, true, "")
	case v.Strays > 0:
		c.Got = fmt.Sprintf("none from its QP %#x", s.options.peer.Pairs[silent].Theirs)
		s.doubt(c, fmt.Sprintf("%d %s belong to no pair, such as from %v to QP %#x of %v; mend the device's addresses and QP numbers, or --peer and --pair",
			v.Strays, noun, v.Stray.Src, v.Stray.DestQP, v.Stray.Dst))
	case taken > 0:
		c.Got = fmt.Sprintf("none from its QP %#x", s.options.peer.Pairs[silent].Theirs)
		s.doubt(c, fmt.Sprintf("its other QPs sent %s, so this one may be dead; if it is not meant to send any, add --skip %s", noun, id))
	default:
		s.skip(idle, id)
	}
}
