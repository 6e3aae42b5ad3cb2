package inspect

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	junosPort       = regexp.MustCompile(`^Physical interface: ([^\s,]+)`)
	nxosPort        = regexp.MustCompile(`^(?:(?:Egress|Ingress) Queuing for (\S+)|(\S+) Interface PFC watchdog)`)
	junosQueue      = regexp.MustCompile(`^Queue: (\d{1,2}), Forwarding class`)
	junosMarks      = regexp.MustCompile(`ECN Marked packets: ([^\s,]+)`)
	junosInputDrops = regexp.MustCompile(`(Drops|Resource errors): ([^\s,]+)`)
	nxosGroup       = regexp.MustCompile(`^\| (?:(\w+) )?QOS GROUP ?(\d{0,2})(?: \[(\w+)\])?`)
)

// beginBlock reports whether a line heads a block of one port's counters.
func (r *tableReader) beginBlock(fields []string) bool {
	begin := func(port string, block func([]string)) bool {
		r.port, r.block, r.row, r.queue, r.section = portName(port), block, nil, wholePort, ""
		return true
	}
	text := strings.Join(fields, " ")
	if m := junosPort.FindStringSubmatch(text); m != nil {
		r.since = ""
		return begin(m[1], r.junos)
	}
	if m := nxosPort.FindStringSubmatch(text); m != nil {
		return begin(m[1]+m[2], r.nxos)
	}
	switch name := strings.TrimSuffix(text, ":"); {
	case text == "rx-stats":
		begin("", r.cumulusRoCE)
		r.portOfCommand()
		return true
	case text == "Qos Port Statistics":
		begin("", r.cumulusPortStatistics)
		r.portOfCommand()
		return true
	case fields[0] == "Interface:" && len(fields) > 2 && fields[2] == "via:":
		return begin(strings.TrimSuffix(fields[1], ","), r.lldpd)
	case len(fields) == 1 && (portName(name) != "" || otherPort.MatchString(name)):
		// NX-OS's detail of PFC, or EOS's marks, whose table follows.
		return begin(name, r.nxos)
	}
	return false
}

var otherPort = regexp.MustCompile(`^(?i:ii|port-channel|vethernet|management|mgmt)\d[\d/]*$`)

// junos reads "show interfaces extensive" and "show interfaces queue".
func (r *tableReader) junos(fields []string) {
	text := strings.Join(fields, " ")
	label, rest, _ := strings.Cut(text, ":")
	label = strings.TrimSpace(label)
	values := strings.Fields(rest)
	if m := junosMarks.FindStringSubmatch(text); m != nil {
		r.count(r.port, wholePort, "ECN Marked packets", column{marked, "total"}, m[1])
	}
	if m := junosQueue.FindStringSubmatch(text); m != nil && r.section != "Ingress queues" {
		r.queue, _ = queueNamed(m[1])
		return
	}
	switch {
	case strings.HasPrefix(text, "Logical interface"):
		r.block = nil
	case label == "Statistics last cleared":
		r.since, _, _ = strings.Cut(rest, "(") // what follows is how long ago
	case label == "Ingress queues", label == "Egress queues":
		r.section, r.queue = label, wholePort
	case label == "Input errors", label == "Output errors":
		r.section = label
	case label == "Errors" && r.section == "Input errors":
		for _, m := range junosInputDrops.FindAllStringSubmatch(text, -1) {
			r.count(r.port, wholePort, "input "+m[1], column{ingressDiscards, m[1]}, m[2])
		}
	case label == "Queued", label == "Transmitted":
		if r.queue != wholePort {
			r.section = label
		}
	case label == "MAC Priority Flow Control Statistics", label == "Priority Flow Control Watchdog Statistics":
		r.section = label
	case label == "Queue counters" && r.section != "Ingress queues":
		r.row = r.junosQueues
	case len(values) == 0:
	case label == "Priority" && strings.HasPrefix(r.section, "MAC"):
		if q, ok := queueNamed(values[0]); ok && r.fits(values, 3) {
			r.count(r.port, q, "PFC received", pausesIn, values[1])
			r.count(r.port, q, "PFC transmitted", pausesOut, values[2])
		}
	case label == "Queue" && strings.Contains(r.section, "Watchdog"):
		if q, ok := queueNamed(values[0]); ok && r.fits(values, 5) {
			r.count(r.port, q, "watchdog detected", column{stalls, "detected"}, values[1])
			r.count(r.port, q, "watchdog dropped", column{discards, "detected"}, values[4])
		}
	case r.queue == wholePort || r.section != "Transmitted" || values[0] == "Not": // "Not Available"
	default:
		if c, ok := junosLines[label]; ok {
			r.count(r.port, r.queue, label, c, values[0])
		}
	}
}

var junosLines = map[string]column{
	"Packets": queueSent, "ECN-CE packets": queueMark,
	"Tail-dropped packets": queueDrop, "RED-dropped packets": queueDrop, "Total-dropped packets": {discards, "total of queue"},
}

// junosQueues reads rows that have a forwarding class after the queue's number in some releases.
func (r *tableReader) junosQueues(_ string, cells []string) bool {
	q, ok := queueNamed(cells[0])
	if n := len(cells); !ok {
		r.row = nil
	} else if n == 5 && !isNumber(cells[1]) || r.fits(cells, 4) {
		r.count(r.port, q, "Transmitted packets", column{packetsSent, "summary"}, cells[n-2])
		r.count(r.port, q, "Dropped packets", column{discards, "summary"}, cells[n-1])
	}
	return ok
}

var nxosLines = map[string]column{
	"Tx Pkts": queueSent, "ECN Pkts": queueMark, "ECN Marked Pkts": queueMark,
	"Dropped Pkts": queueDrop, "WRED/AFD & Tail Drop Pkts": queueDrop, "WRED & Tail Drop Pkts": queueDrop, "WD & Tail Drop Pkts": {discards, "WD"},
	// The watchdog's lines that begin with Total are taken to cover only its last shutdown.
	"Shutdown": {stalls, "shutdowns"}, "Aggregate pkts dropped": {discards, "shutdowns"}, "Aggregate Ingress pkts dropped": {ingressDiscards, "shutdowns"},
}

// nxos reads "show queuing", "show queuing pfc-queue detail" and "show interface priority-flow-control detail".
func (r *tableReader) nxos(fields []string) {
	text := strings.Join(fields, " ")
	cells := strings.Split(strings.Trim(text, "| "), "|")
	label := strings.TrimSpace(cells[0])
	switch m := nxosGroup.FindStringSubmatch(text); {
	case strings.Contains(text, "QOS GROUP"):
		r.queue = wholePort // the groups of control and SPAN have no number
		if m != nil && m[1] == "" && m[2] != "" {
			if r.queue, _ = queueNamed(m[2]); m[3] != "" && r.port != "" {
				r.status(r.port, r.queue, m[3] == "Shutdown")
			}
		}
	case strings.HasPrefix(text, "Per Slice"):
		r.section = "slice"
	case strings.HasPrefix(text, "Ingress MMU Drop Pkts "), strings.HasPrefix(text, "Ingress Overflow Drop Pkts ") && r.section != "slice":
		r.count(r.port, wholePort, strings.Join(fields[:4], " "), column{ingressDiscards, "total"}, fields[4])
	case (label == "Rx" || label == "Tx") && len(cells) > 1 && r.fits(cells, 9):
		c := column{map[string]Meaning{"Rx": pausesReceived, "Tx": pausesSent}[label], "detail"}
		for i, cell := range cells[1:] {
			r.count(r.port, queue(i), label+" PFC frames", c, strings.TrimSpace(cell))
		}
	case r.queue != wholePort && len(cells) > 1 && nxosLines[label] != column{}:
		if !strings.HasSuffix(text, "|") {
			r.fail("the row of %s does not end in |; the dump was cut short, or its lines were wrapped", label)
		}
		// The last of several columns is multicast. Those before it are kinds of unicast.
		for i, cell := range cells[1:max(2, len(cells)-1)] {
			name := label
			if i > 0 {
				name += " " + strconv.Itoa(i+1)
			}
			if i < 2 {
				r.count(r.port, r.queue, name, nxosLines[label], strings.TrimSpace(cell))
			}
		}
	}
}

var cumulusLines = map[string]column{
	"rx-pfc-stats pause-packets": {pausesReceived, "roce"}, "tx-pfc-stats pause-packets": {pausesSent, "roce"},
	"tx-ecn-stats ecn-marked-packets": {marked, "roce"}, "tx-roce-stats roce-packets": {packetsSent, "roce"},
	"rx-roce-stats no-buffer-discard": {ingressDiscards, "roce"}, "tx-roce-stats unicast-no-buffer-discard": {discards, "roce"},
}

// cumulusRoCE reads "nv show interface PORT qos roce counters".
func (r *tableReader) cumulusRoCE(fields []string) {
	name := r.section + " " + fields[0]
	if strings.HasSuffix(fields[0], "-stats") {
		r.section = fields[0]
	} else if c, ok := cumulusLines[name]; ok {
		r.count(r.port, roceQueue, name, c, append(withUnits(fields), "")[1])
	}
}

func (r *tableReader) cumulusPortStatistics(fields []string) {
	if strings.EqualFold(fields[0], "ecn-marked-packets") && r.fits(fields, 3) {
		r.count(r.port, wholePort, "ecn-marked-packets", column{marked, "total"}, fields[2])
	}
}
