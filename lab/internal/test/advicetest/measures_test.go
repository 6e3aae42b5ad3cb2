package advicetest

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// badness is the figure that a finding is about, in a run before or after its fix. Less is better.
func badness(r *result.Result, f result.Finding) (sum float64) {
	here := func(name string) bool { return slices.Contains(f.Where, name) }
	switch catalog.Of(f.Code).About {
	case catalog.Drops:
		for _, l := range links(r) {
			// Ports count reasons and RoCE apart.
			if here(l.Name) {
				sum += float64(min(l.DropReasons[catalog.DropReason(f.Code)], l.RoCEDrops))
			}
		}
	case catalog.Pauses, catalog.Victims:
		// A warning is about the steady window, and a note about the warm-up.
		for _, tree := range r.PauseTrees {
			for _, l := range tree.Links {
				if here(tree.Name) && (tree.Steady || f.Severity == result.Note) && (l.Hops > 1 || f.Code != "pause-storm") {
					sum += float64(l.Paused) + 1
				}
			}
		}
	case catalog.Ring:
		if r.Verdict == result.Deadlocked {
			sum = 1
		}
	case catalog.Failures:
		for _, g := range r.Groups {
			sum += float64(g.Failed)
		}
	case catalog.Throughput:
		sum = -float64(r.Steady.Goodput)
	case catalog.Queue:
		for _, p := range r.Ports {
			if q := r.RoCEQueue(p.Name); here(p.Name) && q != nil {
				sum += float64(q.QueueMean)
			}
		}
	case catalog.Imbalance:
		sent := map[string]float64{}
		for _, p := range r.Ports {
			if node, peer, _ := strings.Cut(p.Name, ":"); !strings.HasPrefix(peer, "h") {
				sent[node] += float64(p.TxBytes)
			}
		}
		for _, p := range r.Ports {
			if node, _, _ := strings.Cut(p.Name, ":"); here(p.Name) {
				sum += float64(p.TxBytes) / sent[node]
			}
		}
	case catalog.Marks, catalog.Answers, catalog.IdleWindow:
		sum = named(r.Findings, f)
	case catalog.Unfinished:
		for _, g := range r.Groups {
			if here(g.Name) {
				sum += 1 - float64(g.Finished+g.Failed)/float64(g.Flows)
			}
		}
	case catalog.Window:
		sum = shortness(r.Duration.Time(), r.Warmup.Time())
	}
	return sum
}

// shortness falls as a run or its steady window gets longer.
func shortness(duration, warmup units.Time) float64 {
	return -float64(duration) - float64(duration-warmup)
}

// named counts the places of f that findings with its code name, and 1 for each such finding if it has no place.
func named(findings []result.Finding, f result.Finding) (n float64) {
	for _, other := range findings {
		if other.Code != f.Code {
			continue
		} else if f.Where == nil {
			n++
		}
		for _, name := range other.Where {
			if slices.Contains(f.Where, name) {
				n++
			}
		}
	}
	return n
}

func links(r *result.Result) (all []result.Link) {
	for _, p := range r.Ports {
		all = append(all, p.Link)
	}
	for _, n := range r.NICs {
		all = append(all, n.Link)
	}
	return all
}

// settings has, by place and name, every figure that a fix can raise or lower.
func settings(s *scenario.Scenario) map[string]float64 {
	all := map[string]float64{"warmup": float64(s.Warmup), "duration": float64(units.Never)}
	if s.Duration > 0 {
		all["duration"] = float64(s.Duration)
	}
	for _, f := range s.Flows {
		all[f.Name+" qps"] = float64(f.QPs)
	}
	for _, n := range s.Nodes {
		for _, p := range n.Ports {
			put := func(name string, value float64) { all[p.Name+" "+name] = value }
			if n.Host != nil {
				nic := &n.Host.NIC
				put("timeout", float64(nic.Timeout))
				for prio := range 8 {
					put(fmt.Sprint("pfc ", prio), float64(nic.Lossless>>prio&1))
				}
				if rp := nic.DCQCN; rp != nil {
					put("ai", float64(rp.AI))
					put("hai", float64(rp.HAI))
					put("min_rate", float64(rp.MinRate))
					put("rate_timer", float64(rp.RateTimer))
				}
				continue
			}
			sw := p.Switch
			size := func(t scenario.Threshold) float64 { return float64(t.Resolve(p.Link.Rate, sw.Buffer)) }
			for prio, c := range sw.ECN.Curves {
				put(fmt.Sprint("pfc ", prio), float64(sw.PFC.Priorities>>prio&1))
				put(fmt.Sprint("weight ", prio), float64(sw.QoS.Weights[prio]))
				put(fmt.Sprint("strict ", prio), float64(sw.QoS.Strict>>prio&1))
				if c != nil {
					put(fmt.Sprint("kmin ", prio), size(c.Kmin))
					put(fmt.Sprint("kmax ", prio), size(c.Kmax))
					put(fmt.Sprint("pmax ", prio), float64(c.Pmax))
				}
			}
			if put("pause line", float64(sw.Buffer)*sw.PFC.DynamicAlpha/(1+sw.PFC.DynamicAlpha)); sw.PFC.PauseAt != nil {
				put("pause line", size(*sw.PFC.PauseAt))
			}
			if sw.PFC.Headroom != nil {
				put("headroom", size(*sw.PFC.Headroom))
			}
		}
	}
	return all
}
