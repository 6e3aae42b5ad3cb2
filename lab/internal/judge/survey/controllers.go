package survey

import (
	"slices"
	"strings"

	"rocelab/lab/scenario"
)

// HearsMarks reports whether CE can slow a host. A controller of the user's own is told of it.
func (s *Survey) HearsMarks(host scenario.NodeID) bool {
	c := s.NIC(host).Controller
	return c != "timely" && c != "qcn"
}

// RunsDCQCN reports whether that is a host's controller, on or off.
func (s *Survey) RunsDCQCN(host scenario.NodeID) bool { return s.NIC(host).Controller == "dcqcn" }

// AnySender reports whether any host that sends RoCE into a queue passes a test.
func (q *Queue) AnySender(test func(scenario.NodeID) bool) bool {
	return slices.ContainsFunc(q.Turns, func(t *Turn) bool { return t.Class.RoCE && slices.ContainsFunc(t.Senders, test) })
}

// Controllers names those of the hosts that send RoCE, as people write them, in order.
func (s *Survey) Controllers() (names []string) {
	for i := range s.Turns {
		for _, host := range s.Turns[i].Senders {
			name := s.NIC(host).Controller
			if slices.Contains([]string{"dcqcn", "dctcp", "timely", "qcn"}, name) {
				name = strings.ToUpper(name)
			}
			if s.Turns[i].Class.RoCE && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// RepeatsSelectively reports whether a loss between two hosts is mended without going back, which takes both.
func (s *Survey) RepeatsSelectively(from, to scenario.NodeID) bool {
	return s.NIC(from).Recovery == "selective" && s.NIC(to).Recovery == "selective"
}
