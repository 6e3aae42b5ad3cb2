package inspect

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// tableReader reads the output of one command. Layouts are known by their headings, since commands
// are typed in many ways. This file has those that are columns, and blocks.go the rest.
type tableReader struct {
	*session
	*command
	// found is set once a switch's table has been seen.
	found bool
	err   error

	// row reads a line of the present table, and reports whether it was a row.
	row func(line string, fields []string) bool
	// block reads the lines under a heading that names a port.
	block func(fields []string)
	// port, queue and section are what the headings so far have named.
	port    string
	queue   queue
	section string
	// since is when the switch says that the counters were last cleared.
	since string
}

// column is what a table's column or a block's line counts. The counters of a family add up. Families
// of one meaning may count the same frames again, as a port's total does those of its priorities.
type column struct {
	meaning Meaning
	family  string
}

var (
	pausesIn  = column{pausesReceived, "by priority"}
	pausesOut = column{pausesSent, "by priority"}
	totalIn   = column{pausesReceived, "total"}
	totalOut  = column{pausesSent, "total"}
	queueSent = column{packetsSent, "queue"}
	queueDrop = column{discards, "queue"}
	queueMark = column{marked, "queue"}
	groupDrop = column{ingressDiscards, "group"}
	stormSeen = column{stalls, watchdogFamily}
	stormDrop = column{discards, watchdogFamily}
)

const watchdogFamily = "watchdog"

// columnsByHeading has the headings of SONiC and EOS, and then those of Cumulus.
var columnsByHeading = map[string]column{
	"Counter/pkts": queueSent, "Drop/pkts": queueDrop, "WredDrp/pkts": {discards, "wred"}, "EcnMarked/pkts": queueMark,
	"RxPfc": totalIn, "TxPfc": totalOut, "InDiscards": {ingressDiscards, "total"}, "OutDiscards": {discards, "total"},

	"rx-pause-frames": pausesIn, "tx-pause-frames": pausesOut, "tx-frames": queueSent, "tx-uc-buffer-discards": queueDrop, "wred-discards": queueDrop,
	"rx-buffer-discards": groupDrop, "rx-shared-buffer-discards": groupDrop, "deadlock-count": {stalls, "deadlocks"},
}

var (
	// dataPort leaves out ports for management, bundles and the ports inside a chassis.
	dataPort   = regexp.MustCompile(`^(?:(?:Et|Eth|Ethernet)(\d[\d/]*)|((?:et|xe|ge|mge)-\d[\d/:]*)(?:\.0)?|(swp\d+(?:s\d+)?))$`)
	queueName  = regexp.MustCompile(`^(?:UC|ALL|TC)?(\d{1,2})$`)
	cachedTime = regexp.MustCompile(`Last cached time.* was (.*)`)
)

// portName spells a port in one way, and is empty for what is no data port.
func portName(word string) string {
	m := dataPort.FindStringSubmatch(word)
	switch {
	case m == nil:
		return ""
	case m[1] != "":
		return "Ethernet" + m[1]
	}
	return m[2] + m[3]
}

func queueNamed(word string) (queue, bool) {
	m := queueName.FindStringSubmatch(word)
	if m == nil {
		return 0, false
	}
	n, _ := strconv.Atoi(m[1])
	return queue(n), true
}

func isRule(line string) bool {
	return strings.Trim(line, "-=+ \t") == "" && strings.ContainsAny(line, "-=")
}

func (r *tableReader) readLine(i int) {
	line := r.lines[i]
	fields := strings.Fields(line)
	if len(fields) == 0 || isRule(line) || i == 0 && r.text != "" {
		return
	}
	if m := cachedTime.FindStringSubmatch(line); m != nil {
		r.since = strings.TrimSpace(m[1])
		return
	}
	if r.row != nil && r.row(line, fields) {
		return
	}
	// A log message may come in the middle of a table, so only another heading ends one.
	if i+1 < len(r.lines) && isRule(r.lines[i+1]) && !strings.Contains(line, "recovered") ||
		slices.Contains([]string{"port", "iface", "interface", "queue"}, strings.ToLower(fields[0])) {
		r.row = nil
	}
	if row := r.table(line, fields); row != nil {
		r.row, r.found = row, true
	} else if !r.beginBlock(fields) && r.block != nil {
		r.block(fields)
	}
}

// table gives the reader of the rows under a heading, or nil if the line is not one that is known.
func (r *tableReader) table(line string, heads []string) func(string, []string) bool {
	heading := strings.Join(heads, " ")
	starts := func(s string) bool { return strings.HasPrefix(heading, s) }
	known := slices.ContainsFunc(heads, func(h string) bool { return columnsByHeading[h] != column{} })
	switch {
	case starts("Port Rx PFC0"):
		return r.byPriority(heads[2:], "Rx ", pausesIn)
	case starts("Port Tx PFC0"):
		return r.byPriority(heads[2:], "Tx ", pausesOut)
	case starts("Ingress PG dropped packets"):
		r.section = heading
	case starts("Port PG0") && strings.HasPrefix(r.section, "Ingress PG dropped"): // watermarks have the same columns
		r.section = ""
		return r.byPriority(heads[1:], "dropped ", groupDrop)
	case starts("QUEUE") && strings.Contains(heading, "STORM DETECTED/RESTORED"):
		return r.sonicWatchdog(strings.Contains(heading, "STATUS"))
	case starts("Port TxQ Total times"):
		r.sawWatchdog("watchdog")
		return r.byPort(4, func(port string, cells []string) {
			if q, ok := queueNamed(cells[1]); ok {
				r.count(port, q, "times stuck", stormSeen, cells[2])
			}
		})
	case starts("Port Mode Oper") && strings.HasSuffix(heading, "RxPPP TxPPP"):
		return r.nxosPFC
	case starts("Port ") && known:
		return r.byPort(len(heads), func(port string, cells []string) {
			q, ok := wholePort, true
			if heads[1] == "TxQ" {
				q, ok = queueNamed(cells[1])
			}
			if ok && heads[1] != "Voq" {
				r.cells(port, q, heads, cells)
			}
		})
	case known && (starts("switch-priority ") || starts("traffic-class ") || starts("priority-group ")):
		return r.cumulusTable(heads)
	case heading == "Tx-Queue Marked Packets":
		return r.byQueue(2, func(q queue, cells []string) { r.count(r.port, q, "Marked Packets", queueMark, cells[1]) })
	case starts("PFC_COS QOS_Group TxPause"), starts("COS QOS Group") && strings.HasSuffix(heading, "RxPause RxCount"):
		n := len(heads) - strings.Count(heading, "QOS Group")
		return r.byQueue(n, func(q queue, cells []string) {
			r.count(r.port, q, "TxCount", pausesOut, cells[n-3])
			r.count(r.port, q, "RxCount", pausesIn, cells[n-1])
		})
	}
	return r.neighbours(line, heading)
}

func (r *tableReader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *tableReader) fits(cells []string, want int) bool {
	if len(cells) != want {
		r.fail("the row of %.40s has %d columns, and its heading %d; the dump was cut short, or its lines were wrapped: widen the terminal and take it again", printable(cells[0]), len(cells), want)
	}
	return len(cells) == want
}

func (r *tableReader) byPort(columns int, read func(port string, cells []string)) func(string, []string) bool {
	return func(_ string, cells []string) bool {
		port := portName(cells[0])
		if port != "" && r.fits(cells, columns) {
			read(port, cells)
		}
		return port != ""
	}
}

// byQueue reads a table of one port. Its rows begin with a bare number, as those of many others do, so any other line ends it.
func (r *tableReader) byQueue(columns int, read func(q queue, cells []string)) func(string, []string) bool {
	return func(_ string, fields []string) bool {
		q, ok := queueNamed(fields[0])
		if !ok {
			r.row = nil
		} else if cells := withUnits(fields); r.fits(cells, columns) {
			read(q, cells)
		}
		return ok
	}
}

func (r *tableReader) byPriority(heads []string, prefix string, c column) func(string, []string) bool {
	return r.byPort(len(heads)+1, func(port string, cells []string) {
		for i, head := range heads {
			if q, ok := queueNamed(strings.TrimLeft(head, "PFCG")); ok {
				r.count(port, q, prefix+strings.TrimRight(head, "0123456789"), c, cells[i+1])
			}
		}
	})
}

func (r *tableReader) cells(port string, q queue, heads, cells []string) {
	for i, head := range heads {
		if c, ok := columnsByHeading[head]; ok {
			r.count(port, q, head, c, cells[i])
		}
	}
}

func (r *tableReader) nxosPFC(_ string, cells []string) bool {
	port := portName(cells[0])
	// The bitmap of priorities is there only where PFC is on.
	cells = where(cells, func(s string) bool { return s[0] != '(' })
	if port != "" && r.fits(cells, 5) {
		r.count(port, wholePort, "RxPPP", totalIn, cells[3])
		r.count(port, wholePort, "TxPPP", totalOut, cells[4])
	}
	return port != ""
}

func (r *tableReader) sonicWatchdog(hasStatus bool) func(string, []string) bool {
	r.sawWatchdog("stats", "stat")
	return func(_ string, cells []string) bool {
		name, number, _ := strings.Cut(cells[0], ":")
		port, pairs := portName(name), cells[1:]
		q, ok := queueNamed(number)
		if port == "" || !ok {
			return false
		}
		if hasStatus && len(pairs) > 0 {
			r.status(port, q, pairs[0] == "stormed")
			pairs = pairs[1:]
		}
		if len(pairs) < 3 {
			return r.fits(cells, len(cells)-len(pairs)+5)
		}
		detected, _, _ := strings.Cut(pairs[0], "/")
		_, tx, _ := strings.Cut(pairs[1], "/")
		_, rx, _ := strings.Cut(pairs[2], "/")
		r.count(port, q, "storms detected", stormSeen, detected)
		r.count(port, q, "watchdog TX drop", stormDrop, tx)
		r.count(port, q, "watchdog RX drop", column{ingressDiscards, watchdogFamily}, rx)
		return true
	}
}

// sawWatchdog notes a table that leaves out the queues which never stormed. That
// makes an absent row a zero, unless the command went on to choose or filter rows.
func (r *tableReader) sawWatchdog(lastWords ...string) {
	words := strings.Fields(r.text)
	if len(words) == 0 || slices.Contains(lastWords, strings.Trim(words[len(words)-1], `"'`)) {
		sw := r.switchNamed(r.device)
		sw.watchdogs = append(sw.watchdogs, r.moment(sw))
	}
}

var cumulusPort = regexp.MustCompile(`\bint\w*\s+(swp\d+(?:s\d+)?)\s`)

// portOfCommand finds the port of Cumulus's tables, which do not name it.
func (r *tableReader) portOfCommand() {
	if m := cumulusPort.FindStringSubmatch(r.text); m != nil {
		r.port = m[1]
	} else {
		r.fail("this table does not name its port; keep the prompt and the command above it, one port to a command, as in 'cumulus@leaf1:~$ nv show interface swp1 counters qos'")
	}
}

func (r *tableReader) cumulusTable(heads []string) func(string, []string) bool {
	r.portOfCommand()
	return r.byQueue(len(heads), func(q queue, cells []string) {
		if heads[1] == "status" {
			r.status(r.port, q, cells[1] == "DEADLOCK")
		}
		if heads[0] == "priority-group" { // groups are not numbered as priorities are
			q += firstGroup
		}
		r.cells(r.port, q, heads, cells)
	})
}

var byteUnits = []string{"Bytes", "KB", "MB", "GB", "TB", "PB"}

// withUnits joins a number and its unit. NVUE prints some counts of frames as if they were sizes.
func withUnits(fields []string) (cells []string) {
	for _, f := range fields {
		if len(cells) > 0 && slices.Contains(byteUnits, f) {
			cells[len(cells)-1] += " " + f
		} else {
			cells = append(cells, f)
		}
	}
	return cells
}

// parseCount reports as rough a count that was rounded to a unit.
func parseCount(cell string) (n uint64, rough bool, err error) {
	number, unit, _ := strings.Cut(cell, " ")
	if power := slices.Index(byteUnits, unit); power > 0 {
		f, err := strconv.ParseFloat(number, 64)
		if err != nil || !(f >= 0 && f < 1<<13 || f >= 0 && power < 4 && f < 1<<30) {
			return 0, false, strconv.ErrSyntax
		}
		return uint64(f * float64(uint64(1)<<(10*power))), true, nil
	}
	if strings.Contains(number, ",") && grouped.MatchString(number) {
		number = strings.ReplaceAll(number, ",", "")
	}
	n, err = strconv.ParseUint(number, 10, 64)
	return n, false, err
}

func (r *tableReader) moment(sw *switchDump) moment {
	return moment{file: r.file, command: r.id, clears: sw.clears, since: r.since}
}

// portNamed finds or adds a port of the switch at the prompt.
func (r *tableReader) portNamed(name string) *switchPort {
	sw := r.switchNamed(r.device)
	if sw.byName[name] == nil {
		sw.byName[name] = &switchPort{owner: sw, name: name}
		sw.ports = append(sw.ports, sw.byName[name])
		if r.ports++; r.ports > maxPorts {
			r.fail("%w", tooMany(maxPorts, "ports"))
		} else if len(sw.ports) > maxSwitchPorts {
			r.fail("%s has over %d ports; if they are those of several switches, put a line such as 'leaf1#' above each dump", sw.name, maxSwitchPorts)
		}
	}
	return sw.byName[name]
}

func (r *tableReader) status(port string, q queue, stormed bool) {
	p := r.portNamed(port)
	if p.stormed = slices.DeleteFunc(p.stormed, func(other queue) bool { return other == q }); stormed {
		p.stormed = append(p.stormed, q)
	}
}

// count takes one reading. A cell that the switch left open is no reading, and so never a zero.
func (r *tableReader) count(port string, q queue, name string, c column, cell string) {
	if port == "" || r.err != nil || cell == "-" || strings.EqualFold(cell, "n/a") {
		return
	}
	value, rough, err := parseCount(cell)
	if err != nil {
		r.fail("%s of %s is %.40q, which is not a count", name, port, cell)
		return
	}
	r.found = true
	p := r.portNamed(port)
	sw := p.owner
	i := slices.IndexFunc(p.series, func(s *series) bool { return s.queue == q && s.name == name })
	if i < 0 {
		if r.counters++; r.counters > maxCounters {
			r.fail("%w", tooMany(maxCounters, "counters of switches"))
		}
		i, p.series = len(p.series), append(p.series, &series{name: name, column: c, queue: q})
		if c.family == watchdogFamily && len(sw.watchdogs) > 0 && sw.watchdogs[0].command < r.id {
			p.series[i].add(0, sw.watchdogs[0])
		}
	}
	s := p.series[i]
	if s.latest.command == r.id {
		r.fail("%s of %s comes twice with no prompt between, which may be two switches or two moments; put a line such as 'leaf1#' above each dump", s.label(), port)
	}
	s.rough = s.rough || rough
	s.add(value, r.moment(sw))
}
