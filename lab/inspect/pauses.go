package inspect

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/internal/judge/trace"
	"rocelab/lab/result"
)

const (
	// longestCable is the round trip on 100 km of fibre.
	longestCable = units.Millisecond
	// fewSpells is too few pauses to tell a pattern from chance.
	fewSpells = 4
)

func (d diagnosis) pauses() {
	var sent int64
	var paused, used wire.PrioritySet
	var all, global, storms, ignoring, obeying, spreading []string
	var longest units.Time
	for _, p := range d.sum.Pauses {
		if p.Pauses == 0 {
			continue
		}
		name := fmt.Sprintf("%v priority %d", p.From, p.Priority)
		if p.Global {
			name = p.From.String()
			global = append(global, name)
		} else {
			all, sent, paused = append(all, name), sent+p.Pauses, paused|p.Priority.Set()
		}
		if p.Longest >= storm {
			storms, longest = append(storms, name), max(longest, p.Longest)
		}
		if p.Bystanders >= fewSpells && 2*p.Bystanders >= p.Spells {
			spreading = append(spreading, name)
		}
		free := d.sum.Last - d.sum.First - p.Judged
		for _, s := range p.Senders {
			switch {
			// On a long cable, a sender that obeys goes on for the first part of each pause. PFC turns 802.3x off.
			case s.Facing && !p.Global && s.During >= missedFrames && s.Latest >= min(p.Longest*3/4, longestCable):
				ignoring = append(ignoring, fmt.Sprintf("%v (%s)", s.MAC, advice.Some(s.During, "frame")))
			case s.During == 0 && p.Judged > 0 && float64(s.Between)*p.Judged.Seconds() >= missedFrames*free.Seconds():
				obeying = append(obeying, fmt.Sprintf("%v (silent for %s)", s.MAC, p.Judged.Approx()))
			}
		}
	}
	add := d.findings.add
	data, _ := d.flows(func(f *trace.Flow) int64 { used |= f.Priorities; return f.Data })
	switch marks := d.sum.CE + d.sum.CNPs + d.sum.Echoes + d.sum.CNMs; {
	case sent == 0:
	case data.total > 0 && marks == 0:
		add(result.Warning, seen.PauseWithoutECN, fmt.Sprintf("There are %s, and no mark or CNP. PFC alone holds this traffic back: ECN is off for the queue, or kmin lies above the pause line.", advice.Some(sent, "pause")),
			"Check that the lossless queue has a marking profile, that it is enabled, and that kmax is below the pause line.", all...)
	default:
		add(result.Warning, seen.Pauses, fmt.Sprintf("PFC paused %s. Pauses hold up every flow in their priority; on a tuned fabric marks rise and pauses stay flat.", advice.Some(sent, "time")),
			"Lower kmin and kmax, or raise the pause line. If a NIC sent them, its host is too slow to take the data.", all...)
	}
	if sent > 0 && data.total > 0 && used&paused == 0 {
		add(result.Note, seen.PauseOtherPriority, fmt.Sprintf("The pauses are for priority %v, but by its PCP or DSCP / 8 the data is in priority %v.", paused, used),
			"Check that the switch and the NIC map this DSCP to the same priority.")
	}
	if len(global) > 0 {
		add(result.Warning, seen.GlobalPause, "802.3x pause frames stop every priority at once, CNPs too. On a ConnectX, turning them on turns PFC off.",
			"Turn link-level flow control off at both ends (ethtool -A IF rx off tx off), and use PFC.", global...)
	}
	if len(storms) > 0 {
		add(result.Error, seen.PauseStorm, fmt.Sprintf("One pause was kept up for %s without a break. That is a stuck receiver, a deadlock, or a switch that goes on pausing after its watchdog fired.", longest.Approx()),
			"Follow the pauses downstream to their source.", storms...)
	}
	if len(ignoring) > 0 {
		add(result.Error, seen.PauseIgnored, "A sender went on sending in a priority that had been paused for over "+trace.PauseGrace.Approx()+".",
			"Turn PFC on for that priority at the sender, and check that it maps this DSCP to it.", ignoring...)
	}
	if len(spreading) > 0 {
		add(result.Warning, seen.PauseAll, "Frames of a priority that was not paused stopped for each pause of another. The sender pauses all its priorities together, or maps their DSCP to the paused one.",
			"Check the sender's map from DSCP to priority, and test it with rocelab check-nic.", spreading...)
	}
	if len(obeying) > 0 {
		add(result.Note, seen.PauseObeyed, "A sender that was otherwise busy sent nothing while it was paused.", "", obeying...)
	}
}

func (d diagnosis) advertisements() {
	add := d.findings.add
	var firm, without, lossy, shares []string
	var example string
	settings := map[wire.PrioritySet]bool{}
	for _, n := range d.neighbours {
		if n.ETS != nil && slices.Contains(n.ETS.Algorithm[:], "ets") {
			total := 0
			for _, percent := range n.ETS.BandwidthPercent {
				total += percent
			}
			if total != 100 {
				shares = append(shares, fmt.Sprintf("%s (%d%%)", n.From, total))
			}
		}
		if n.PFC == nil || n.PFC.Willing {
			continue
		}
		firm, settings[n.PFC.set] = append(firm, fmt.Sprintf("%s (%v)", n.From, n.PFC.set)), true
		if n.PFC.set == 0 {
			without = append(without, n.From)
		} else if m, ok := d.flows(func(f *trace.Flow) int64 {
			return when((f.Priorities|n.prioritiesOf(dscpOf(f.Classes)))&n.PFC.set == 0, f.Data)
		}); ok && lossy == nil {
			lossy = m.names
			example = fmt.Sprintf("%s advertises PFC on priority %v, but by its PCP or DSCP / 8 the data of %v is elsewhere, the first in priority %v.", n.From, n.PFC.set, m, m.first.Priorities)
		}
	}
	if lossy != nil {
		add(result.Warning, seen.LossyPriority, example, "Check the switch's map from DSCP to priority, or move the traffic to a lossless class.", lossy...)
	}
	if without != nil {
		add(result.Warning, seen.PFCOff, "DCBX advertises PFC on no priority, so the link is lossy.", "", without...)
	}
	if len(settings) > 1 {
		add(result.Warning, seen.DCBXMismatch, "Stations advertise PFC on different priorities, and none of them is willing to take on another's.",
			"Set the same priorities at both ends of the link.", firm...)
	}
	if shares != nil {
		add(result.Warning, seen.ETSShares, "The advertised ETS shares do not add up to 100%.", "", shares...)
	}
}
