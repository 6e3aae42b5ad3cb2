package up

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"rocelab/dataplane/link"
	"rocelab/lab/internal/host/words"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
	"rocelab/lab/watch"
)

func spoil(e *result.Emulator, format string, args ...any) {
	e.Inconclusive, e.Warnings = true, append(e.Warnings, fmt.Sprintf(format, args...))
}

// judgeLinks gives the result what became of each real host's link.
func (l *Lab) judgeLinks(r *result.Result) error {
	for _, h := range l.real {
		stats, err := h.cable.Stats()
		if err != nil {
			return fmt.Errorf("host %s: %w", h.Name, err)
		}
		name := l.plan.Port(l.plan.Nodes[h.id].Ports[0].Peer).Name
		port := &r.Ports[slices.IndexFunc(r.Ports, func(p result.Port) bool { return p.Name == name })]
		port.LinkDowns = &stats.Link.Downs
		// The model hears of a lost carrier late. It would have dropped what it sent meanwhile.
		unheard := stats.Lost.TxDown
		if unheard > 0 {
			port.DropReasons[link.LinkDown.String()] += unheard
			port.Drops, r.Total.Drops = port.Drops+unheard, r.Total.Drops+unheard
			if h.cable.lastLoss.Sub(l.began) >= time.Duration(float64(r.Warmup)*r.Emulator.Dilate) {
				port.Steady.Drops, r.Steady.Drops = port.Steady.Drops+unheard, r.Steady.Drops+unheard
			}
		}
		usedRoCE := slices.ContainsFunc(r.Flows, func(f result.Flow) bool { return f.From == h.Name || f.To == h.Name })
		switch {
		case stats.Link.Gone:
			spoil(&r.Emulator, "host %s was cut off when %s was deleted or moved, and the frames for it were dropped; to test a link that fails, set the interface down instead",
				h.Name, h.cable.Name())
		case unheard > 0 && usedRoCE && r.Total.RoCEDrops == 0:
			spoil(&r.Emulator, "host %s lost %s as its link went down, which may have been RoCE; for an exact count, use a link_down event",
				h.Name, advice.Some(unheard, "frame"))
		case stats.Link.Downs > 0 && !stats.Link.Up:
			r.Emulator.Warnings = append(r.Emulator.Warnings, fmt.Sprintf("the link of host %s went down, and was still down at the end", h.Name))
		case stats.Link.Downs > 0:
			r.Emulator.Warnings = append(r.Emulator.Warnings, fmt.Sprintf("the link of host %s went down %s", h.Name, advice.Some(stats.Link.Downs, "time")))
		}
	}
	return nil
}

// judgeLosses spoils a result for the frames that were lost outside the model, each kind with its own fix.
func (l *Lab) judgeLosses(e *result.Emulator, last *watch.Snapshot) {
	var overrun []string
	for _, h := range l.real {
		p := last.Port(l.fabric.Socket(h.id).Config().Name)
		for _, why := range slices.Sorted(maps.Keys(p.HostDropReasons)) {
			n := p.HostDropReasons[why]
			e.HostDrops += n
			if why == words.TxDropped && h.gateway != nil {
				if unresolved := h.gateway.lost.Load(); unresolved > 0 {
					spoil(e, "host %s did not answer ARP or neighbour solicitations, which cost %s; give it the address %v or %v", h.Name, advice.Some(unresolved, "frame"), h.IPv4, h.IPv6)
					n -= unresolved
				}
			}
			switch {
			case n == 0, why == words.TxLinkDown: // judgeLinks has those
			case why == words.TxInvalid:
				spoil(e, "%s did not fit the MTU of host %s, which is %d; give all hosts the same", advice.Some(n, "frame"), h.Name, h.MTU)
			case why == words.TxDropped:
				spoil(e, "the interface of host %s refused %s; check that the host's own MTU is %d, and if so raise --dilate, as it reads too slowly", h.Name, advice.Some(n, "frame"), h.MTU)
			case why == words.TxUnconfirmed:
				spoil(e, "the kernel took %s for host %s that the interface never counted as sent; see 'rocelab doctor'", advice.Some(n, "frame"), h.Name)
			default:
				overrun = append(overrun, fmt.Sprintf("%d at %s (%s)", n, p.Name, why))
			}
		}
	}
	if overrun != nil {
		spoil(e, "this machine lost frames that the model did not drop: %s; raise --dilate, or have the hosts send less", strings.Join(overrun, ", "))
	}
}
