package inspect

import (
	"slices"
	"strings"

	"rocelab/lab/result"
)

var (
	signals = []Meaning{marks, cnpsSent, cnpsHandled, cnpsIgnored}
	pauses  = []Meaning{pausesReceived, pausesSent, microsPaused, microsPausing}
	losses  = []Meaning{outOfSequence, naksReceived, timeouts, givenUp}
)

func (c *comparison) verdict() (_ result.Verdict, why string) {
	marked, haveMarks := c.rise(signals...)
	paused, havePauses := c.rise(pauses...)
	lost, haveLosses := c.rise(losses...)
	sent, haveSent := c.rise(cnpsSent)
	lossesSpoilt := !haveLosses && slices.ContainsFunc(c.changes, func(n Change) bool { return slices.Contains(losses, n.Meaning) })
	switch {
	case lost > 0:
		return result.Lossy, "RoCE packets went missing or came out of order."
	case paused > 0:
		return result.PFCBound, "Pauses climbed, which is a tuning problem whatever the marks did."
	case !havePauses && marked > 0:
		return Unknown, "Marks or CNPs rose, but the dumps do not show whether pauses did."
	case !havePauses:
		return Unknown, "The dumps do not show whether pauses rose."
	case lossesSpoilt:
		return Unknown, "Pauses stayed flat, but the dumps do not show whether packets were lost."
	case !haveLosses && c.moved(discards, corrupt) != nil:
		return Unknown, "Pauses stayed flat, but the port dropped frames, and the dumps do not show whether RoCE packets were among them."
	case c.moved(cnpsIgnored) != nil || c.moved(marks) != nil && haveSent && sent == 0:
		return Unanswered, "Pauses stayed flat, but marks drew no CNP or CNPs were ignored, so DCQCN is not at work."
	case marked > 0:
		return result.Healthy, "Marks or CNPs rose and pauses stayed flat: congestion was met by DCQCN, as it should be."
	case !haveMarks:
		return Unknown, "Pauses stayed flat, but the dumps do not show whether marks rose."
	}
	return result.Uncongested, "Neither marks nor pauses rose."
}

func (c *comparison) diagnose() {
	tell := func(severity result.Severity, code, message, fix string, meanings ...Meaning) {
		if where := c.moved(meanings...); where != nil {
			c.findings.add(severity, code, message, fix, where...)
		}
	}
	marked, haveMarks := c.rise(signals...)
	paused, havePauses := c.rise(pauses...)

	switch timedOut := c.moved(timeouts, givenUp); {
	case timedOut != nil && c.moved(outOfSequence, naksReceived) == nil && paused == 0 && marked == 0:
		tell(result.Error, "no-response", "Requests timed out with no NAK, and no sign of congestion in these dumps. Perhaps nothing arrives at all.",
			"Check the route, VLAN, MTU and GID index before tuning anything.", losses...)
	case paused > 0:
		tell(result.Error, "loss", "Packets were lost or reordered although PFC is at work.",
			"Check the headroom for the speed and cable, the watchdog's drops, and that RoCE is in the priority that pauses.", losses...)
	default:
		tell(result.Error, "loss", "Packets were lost or reordered.",
			"If the fabric is meant to be lossless, check that every switch maps this DSCP to a priority with PFC.", losses...)
	}
	if haveMarks && marked == 0 {
		tell(result.Warning, "pause-without-ecn", "Pauses climbed with no mark or CNP. ECN is off for the queue, kmin lies above the pause line, or the bottleneck is a host and not a switch.",
			"Check that the lossless queue has a marking profile, that it is enabled, and that kmax is below the pause line.", pauses...)
	}
	tell(result.Warning, "pauses", "The switch paused this host. On a tuned fabric DCQCN slows senders before that.",
		"Lower kmin and kmax, or raise the pause line; 'rocelab tune' searches for values.", pausesReceived, microsPaused)
	tell(result.Warning, "slow-receiver", "This host paused the switch, so it could not take data as fast as it came.",
		"Check the PCIe link's width and speed, NUMA placement, and the NIC's receive buffer.", pausesSent, microsPausing)
	tell(result.Error, "pause-storm", "The NIC was stalled, and paused the switch, for long enough to count a storm.", "Look for a hung host or PCIe errors.", stalls)
	tell(result.Warning, "discards", "The port dropped frames for want of buffer. The counters do not say whether they were RoCE.",
		"In a lossless priority, set the cable length and buffer with mlnx_qos.", discards)
	tell(result.Error, "corrupt-frames", "Frames came with a bad CRC or ICRC.", "Check the cable and optics; for the ICRC alone, look for NAT.", corrupt)
	tell(result.Warning, "cnp-ignored", "CNPs came and were ignored, so this sender did not slow down.", "Turn on the reaction point for this priority.", cnpsIgnored)
	tell(result.Warning, "receiver-not-ready", "A receiver had no buffer posted. The application is slow, not the network.", "", notReady)
	tell(result.Note, "duplicates", "Requests came twice, so a peer is retransmitting.", "", duplicates)
	if sent, whole := c.rise(cnpsSent); whole && sent == 0 {
		tell(result.Warning, "ce-without-cnp", "Marked packets came and no CNP was sent, so their senders were never told to slow down.",
			"Turn on the notification point for this priority.", marks)
	}

	var global, reset, lone []string
	var inZero, elsewhere uint64
	for _, change := range c.changes {
		switch m := change.Meaning; {
		case change.Rise == nil:
			reset = append(reset, change.label())
		case change.Name == "tx_prio0_bytes":
			inZero = plus(inZero, *change.Rise)
		case m == priorityBytes:
			elsewhere = plus(elsewhere, *change.Rise)
		case *change.Rise > 0 && (m == pausesSent || m == pausesReceived) && !counters[change.Name].overall && !strings.ContainsAny(change.Name, "01234567"):
			global = append(global, change.label())
		}
	}
	if rdma, _ := c.rise(rdmaBytes); rdma > 0 && inZero > rdma/2 && elsewhere < rdma/2 {
		tell(result.Warning, "priority-zero", "Most RDMA traffic left in priority 0, where PFC and ECN seldom apply.",
			"Set the application's traffic class (106 for DSCP 26), and have the NIC trust DSCP.", rdmaBytes, priorityBytes)
	}
	if global != nil {
		c.findings.add(result.Warning, "global-pause", "These are 802.3x pauses, which stop every priority at once, CNPs too.",
			"Turn link-level flow control off at both ends (ethtool -A IF rx off tx off), and use PFC.", global...)
	}
	if reset != nil {
		c.findings.add(result.Warning, "counter-reset", "Some counters fell, so they were reset or wrapped, and how far they rose is unknown. After a reset the others understate too.", "Take a new pair of dumps.", reset...)
	}
	for _, id := range c.lone {
		lone = append(lone, Change{Device: id.device, Name: id.name}.label())
	}
	if lone != nil {
		c.findings.add(result.Warning, "counter-missing", "Some counters are in only one of the dumps, and are left out.", "Take both dumps with the same commands.", lone...)
	}
	if !havePauses && paused == 0 {
		c.findings.add(result.Note, "no-pause-counters", "Marks mean little without the pauses beside them.", "Add the output of 'ethtool -S IF' to both dumps.")
	}
	if !haveMarks && marked == 0 {
		c.findings.add(result.Note, "no-mark-counters", "The dumps do not show marks or CNPs.", "Add the output of 'rdma statistic show' to both dumps.")
	}
}
