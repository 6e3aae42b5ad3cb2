package inspect

import (
	"fmt"
	"slices"

	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/result"
)

// tell adds a finding if some devices pass a test, with their counters of these meanings as evidence.
func (c *comparison) tell(test func(*device) bool, severity result.Severity, code, message, fix string, meanings ...Meaning) {
	var where []string
	for _, d := range c.those(test) {
		where = append(where, d.moved(c.interval, meanings...)...)
	}
	if where != nil {
		c.findings.add(severity, code, message, fix, where...)
	}
}

func every(*device) bool { return true }

func (c *comparison) diagnose() {
	c.diagnoseLosses()
	c.diagnosePauses()
	c.tell(every, result.Warning, seen.CNPIgnored, "CNPs came and were ignored, so this sender did not slow down.", "Turn on the reaction point for this priority.", cnpsIgnored)
	c.tell(mute, result.Warning, seen.CEWithoutCNP, "Marked packets came and no CNP was sent, so their senders were never told to slow down.",
		"Turn on the notification point for this priority.", marks)
	c.tell(inPriorityZero, result.Warning, seen.PriorityZero, "Most RDMA traffic left in priority 0, where PFC and ECN seldom apply.",
		"Set the application's traffic class (106 for DSCP 26), and have the NIC trust DSCP.", rdmaBytes, priorityBytes)
	c.diagnoseDumps()
}

func (c *comparison) diagnoseLosses() {
	paused := slices.ContainsFunc(c.devices, rising(pauses...))
	unheard := func(d *device) bool {
		return d.rose(timeouts, givenUp) && !d.rose(outOfSequence, naksReceived) && !d.rose(signals...) && !paused
	}
	c.tell(unheard, result.Error, seen.NoResponse, "Requests timed out with no NAK, and no sign of congestion in these dumps. Perhaps nothing arrives at all.",
		"Check the route, VLAN, MTU and GID index before tuning anything.", losses...)
	message, fix := "Packets were lost or reordered.", "If the fabric is meant to be lossless, check that every switch maps this DSCP to a priority with PFC."
	if paused {
		message, fix = "Packets were lost or reordered although PFC is at work.", "Check the headroom for the speed and cable, the watchdog's drops, and that RoCE is in the priority that pauses."
	}
	c.tell(func(d *device) bool { return !unheard(d) }, result.Error, seen.Loss, message, fix, losses...)
	c.tell(every, result.Warning, seen.Discards, "The port dropped frames for want of buffer. The counters do not say whether they were RoCE.",
		"In a lossless priority, check the NIC's buffer and cable length, as with mlnx_qos or dcb buffer.", discards)
	c.tell(every, result.Error, seen.RoCEDiscards, "The RDMA device itself dropped RoCE packets.", "Look the counter up in the driver's manual, and check that both ends have the same MTU.", roceDiscards)
	c.tell(c.flapped, result.Error, seen.LinkDown, "The link went down, which loses what is on it.", "Check the cable, the optics and the switch's log before tuning anything.", linkDowns)
	c.tell(every, result.Error, seen.CorruptFrames, "Frames came with a bad CRC or ICRC.", "Check the cable and optics; for the ICRC alone, look for NAT.", corrupt)
	c.tell(every, result.Warning, seen.ReceiverNotReady, "A receiver had no buffer posted. The application is slow (on an Ethernet port, the kernel), not the network.", "", notReady)
	c.tell(every, result.Note, seen.Duplicates, "Requests came twice, so a peer is retransmitting.", "", duplicates)
}

func (c *comparison) diagnosePauses() {
	heavy := func(d *device) bool { return c.paused(d).heavy() && !c.shut(d) }
	c.tell(c.shut, result.Error, seen.PauseStorm, "The switch kept this host paused nearly all the time.",
		"Follow the pauses from this port to a stalled host or a loop of paused ports, and check the switch's PFC watchdog.", pausesReceived, microsPaused)
	if c.shown(signals...) && !slices.ContainsFunc(c.devices, rising(signals...)) {
		c.tell(heavy, result.Warning, seen.PauseWithoutECN, "Pauses climbed with no mark or CNP. ECN is off for the queue, kmin lies above the pause line, or the bottleneck is a host and not a switch.",
			"Check that the lossless queue has a marking profile, that it is enabled, and that kmax is below the pause line.", pausesReceived, microsPaused)
	}
	fix := "Lower kmin and kmax, or raise the pause line; 'rocelab tune' searches for values."
	if c.interval == 0 {
		fix = "Give --interval, to see whether they take enough of the time to matter. If they do, lower kmin and kmax, or raise the pause line."
	}
	c.tell(heavy, result.Warning, seen.Pauses, "The switch paused this host. On a tuned fabric DCQCN slows senders before that.", fix, pausesReceived, microsPaused)
	c.tell(func(d *device) bool { return c.pausing(d).heavy() }, result.Warning, seen.SlowReceiver, "This host paused the switch, so it could not take data as fast as it came.",
		"Check the PCIe link's width and speed, NUMA placement, and the NIC's receive buffer.", pausesSent, microsPausing)
	c.tell(c.stalled, result.Error, seen.PauseStorm, "The NIC was stalled, and paused the switch for long enough to count a storm, or for most of the time.",
		"Look for a hung host or PCIe errors.", stalls, microsPausing)

	var slight, global []string
	var longest weight
	for _, d := range c.devices {
		for _, kind := range [][2]Meaning{{pausesReceived, microsPaused}, {pausesSent, microsPausing}} {
			if w := c.weigh(d, kind[0], kind[1]); w.slight() {
				if slight = append(slight, d.moved(c.interval, kind[:]...)...); w.timed && w.seconds > longest.seconds {
					longest = w
				}
			}
		}
		for _, change := range d.changes {
			if change.Rise != nil && *change.Rise > 0 && counters[change.Name].global {
				global = append(global, d.label(change.Name))
			}
		}
	}
	if slight != nil {
		message := fmt.Sprintf("These pauses took under %s of the time, and call for no change.", shareOf(slightShare))
		if longest.seconds >= storm.Seconds() {
			message += fmt.Sprintf(" But if the %s came all at once, it was a storm; dumps taken closer together would tell.", longest.time())
		}
		c.findings.add(result.Note, seen.PausesSlight, message, "", slight...)
	}
	if global != nil {
		c.findings.add(result.Warning, seen.GlobalPause, "These are 802.3x pauses, which stop every priority at once, CNPs too.",
			"Turn link-level flow control off at both ends (ethtool -A IF rx off tx off), and use PFC.", global...)
	}
}

func inPriorityZero(d *device) bool {
	rdma, _ := d.rise(rdmaBytes)
	all, _ := d.rise(priorityBytes)
	i := slices.IndexFunc(d.changes, func(c Change) bool { return c.Name == "tx_prio0_bytes" && c.Rise != nil })
	return i >= 0 && *d.changes[i].Rise > rdma/2 && all-*d.changes[i].Rise < rdma/2
}

// diagnoseDumps says what the dumps themselves leave open.
func (c *comparison) diagnoseDumps() {
	var reset, lone, unknown, blind []string
	for _, d := range c.devices {
		for _, change := range d.changes {
			if change.Rise == nil {
				reset = append(reset, d.label(change.Name))
			}
		}
		for _, name := range d.lone {
			lone = append(lone, d.label(name))
		}
		if unknown = append(unknown, d.ominous...); unread(d) {
			unknown = append(unknown, "all of "+d.who())
		}
		if c.blindToLoss(d) && d.name != "" {
			blind = append(blind, d.name)
		}
	}
	add := c.findings.add
	if reset != nil {
		add(result.Warning, seen.CounterReset, "Some counters fell, so they were reset or wrapped, and how far they rose is unknown. After a reset the others understate too.", "Take a new pair of dumps.", reset...)
	}
	if lone != nil {
		add(result.Warning, seen.CounterMissing, "Some counters are in only one of the dumps, and are left out.", "Take both dumps with the same commands.", lone...)
	}
	if unknown != nil {
		add(result.Warning, seen.CounterUnknown, "These counters rose and are not known here, so the devices that have them cannot be called healthy.",
			"Look them up in the driver's manual. Leave a device that carries no RoCE out of the dumps.", unknown...)
	}
	switch {
	case !c.shown(pauses...) && !slices.ContainsFunc(c.devices, rising(pauses...)):
		add(result.Note, seen.NoPauseCounters, "Marks mean little without the pauses beside them.", "Add the output of 'ethtool -S IF' to each dump.")
	case c.portsMissing(c.those(rising(signals...))):
		add(result.Note, seen.NoPauseCounters, "There are more RDMA devices at work than ports with pause counters.", "Add the output of 'ethtool -S IF' for every port to each dump.")
	}
	if !c.shown(signals...) && !slices.ContainsFunc(c.devices, rising(signals...)) {
		add(result.Note, seen.NoMarkCounters, "The dumps do not show marks or CNPs.", "Add the output of 'rdma statistic show' to each dump.")
	}
	if blind != nil || !slices.ContainsFunc(c.devices, having(losses...)) {
		add(result.Note, seen.NoLossCounters, "No counter of lost RoCE packets was seen, such as out_of_sequence or packet_seq_err.",
			"Add the whole output of 'rdma statistic show' to each dump. irdma has no such counter; there, look at the other end or take a capture.", blind...)
	}
}
