package mapping

import (
	"slices"

	"rocelab/dataplane/wire"
	"rocelab/lab/importer/internal/qos"
)

// none is the queue of a priority that has none.
const none = -1

// folding lays a device's classes and queues onto the model's priorities, where
// a frame's queue is its PFC priority.
type folding struct {
	priority [qos.Classes]int
	queue    [wire.Priorities]int
}

// QueueOf is the queue of a switch's port that a scenario's priority stands for. It is negative if there is none.
func QueueOf(p *qos.Port, priority int) int {
	m := &mapper{port: p}
	m.fold()
	return m.queue[priority]
}

func (m *mapper) lossless(priority int) bool {
	return priority != qos.NoPriority && m.port.PFC.V.Has(wire.Priority(priority))
}

// codes is the map that the port classifies by.
func (m *mapper) codes() []qos.Value[int] {
	if m.port.Trust.V == qos.PCP {
		return m.port.PCP[:]
	}
	return m.port.DSCP[:]
}

func (m *mapper) carries(class int) bool {
	if !m.codes()[0].Said() {
		return class < qos.Queues
	}
	return slices.ContainsFunc(m.codes(), func(v qos.Value[int]) bool { return v.V == class })
}

// foldNIC keeps a NIC's priorities, which go on the wire, whatever queues they share.
func (m *mapper) foldNIC() {
	for p := range m.queue {
		m.priority[p], m.queue[p] = p, m.port.Classes[p].Queue
	}
}

// fold gives a lossless queue its PFC priority, and a lossy one its own number
// where that is free.
func (m *mapper) fold() {
	for p := range m.queue {
		m.queue[p] = none
	}
	var lossy [qos.Queues][]int
	for c, class := range m.port.Classes {
		if m.carries(c) || m.lossless(class.Priority) {
			m.Used = append(m.Used, m.port.Routes[c]...)
		}
		switch {
		case !m.carries(c):
		case !m.lossless(class.Priority):
			lossy[class.Queue] = append(lossy[class.Queue], c)
		case m.queue[class.Priority] != none && m.queue[class.Priority] != class.Queue:
			m.priority[c] = class.Priority
			m.warn(m.port.PFC.From, "queues %d and %d are both paused by priority %d, so they become one queue with the settings of the first", m.queue[class.Priority], class.Queue, class.Priority)
		default:
			m.priority[c], m.queue[class.Priority] = class.Priority, class.Queue
		}
	}
	for _, class := range m.port.Classes {
		if m.lossless(class.Priority) && m.queue[class.Priority] == none {
			m.queue[class.Priority] = class.Queue
		}
	}
	var displaced []int
	for q, classes := range lossy {
		switch {
		case classes == nil:
		case m.lossless(q):
			displaced = append(displaced, q)
		default:
			m.place(q, q, classes)
		}
	}
	for _, q := range displaced {
		m.place(q, m.spare(q, lossy[q]), lossy[q])
	}
	for q := range m.queue {
		if m.queue[q] == none && !slices.Contains(m.queue[:], q) {
			m.queue[q] = q
		}
	}
	m.explain()
}

func (m *mapper) place(queue, priority int, classes []int) {
	if m.queue[priority] == none {
		m.queue[priority] = queue
	}
	for _, c := range classes {
		m.priority[c] = priority
	}
	if len(classes) > 1 {
		m.warn(m.file(), "the switch's classes %s share queue %d, so they all become priority %d", joined(classes), queue, priority)
	}
}

// spare finds a priority for a lossy queue whose number is a lossless priority:
// by choice the one that a NIC gives the same traffic.
func (m *mapper) spare(queue int, classes []int) int {
	var choices []int
	for code, class := range m.codes() {
		if class.Said() && slices.Contains(classes, class.V) {
			choices = append(choices, code*wire.Priorities/len(m.codes()))
		}
	}
	choices = slices.DeleteFunc(append(choices, qos.InOrder[:]...), m.lossless)
	if i := slices.IndexFunc(choices, func(p int) bool { return m.queue[p] == none }); i >= 0 {
		return choices[i]
	}
	p := append(choices, queue)[0]
	m.warn(m.file(), "no priority is left for the lossy traffic of queue %d, so it joins priority %d", queue, p)
	return p
}

func (m *mapper) explain() {
	lastStrict := none
	for p, q := range m.queue {
		switch {
		case q == none:
			continue
		case q == p:
		case m.lossless(p):
			m.warn(m.port.PFC.From, "queue %d is paused by PFC priority %d; in rocelab a frame's queue is its priority, so its settings are those of priority %[2]d", q, p)
		default:
			m.warn(m.file(), "lossy queue %d becomes priority %d, since priority %[1]d is lossless", q, p)
		}
		if first := slices.Index(m.queue[:], q); first < p {
			m.warn(m.file(), "priorities %d and %d share queue %d on the switch; in rocelab each has its own, so a pause stops only one", first, p, q)
		}
		if m.port.Queues[q].Share.V.Strict {
			if q < lastStrict {
				m.warn(m.file(), "strict queues %d and %d change places in the order of service", q, lastStrict)
			}
			lastStrict = q
		}
	}
}
