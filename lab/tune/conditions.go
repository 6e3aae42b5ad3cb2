package tune

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/sweep"
)

const (
	mostConditions = 64
	// lateness is added to the NICs' own delay of a CNP, and burst is what their pacers then send back to back.
	lateness = 20 * units.Microsecond
	burst    = 32 * units.KB
)

// condition is a scenario under which an answer must do no harm.
type condition struct {
	name     string
	scenario *scenario.Scenario
	// sudden marks bursts that tune made up. They have no steady state, so a pause in them is no fault.
	sudden bool
	// own marks one of the user's, under which the goal is sought too.
	own bool
	// seeds are those of the search.
	seeds []uint64
}

// across makes a condition of each combination of the axes' values.
func across(s *scenario.Scenario, axes []sweep.Axis) ([]*condition, error) {
	for i, a := range axes {
		key := strings.ToLower(a.Key)
		switch first, _, _ := strings.Cut(key, "."); {
		case first == "seed" || first == "expect":
			return nil, fmt.Errorf("--across %s: tune picks its own seeds, and ignores expect; vary the traffic, the fabric or the NICs", first)
		case key == "switch.ecn" || slices.Contains([]string{"switch.ecn.kmin", "switch.ecn.kmax", "switch.ecn.pmax"}, key):
			return nil, fmt.Errorf("--across %s: that is what tune searches; 'rocelab sweep --vary' tries values of your own", key)
		case slices.ContainsFunc(axes[:i], func(b sweep.Axis) bool { return strings.EqualFold(b.Key, key) }):
			return nil, fmt.Errorf("--across %.100q is given twice; list all of its values once", a.Key)
		case len(a.Values) == 0:
			return nil, fmt.Errorf("--across %.100q has no values", a.Key)
		}
	}
	// A fan-in replaces the fabric and the flows, so the other keys go over it.
	axes = slices.Clone(axes)
	if i := slices.IndexFunc(axes, func(a sweep.Axis) bool { return a.Key == "incast" }); i > 0 {
		axes[0], axes[i] = axes[i], axes[0]
	}
	names, layers := []string{""}, [][]*scenario.Layer{nil}
	for _, a := range axes {
		if len(names)*len(a.Values) > mostConditions {
			return nil, fmt.Errorf("--across: the values make more conditions than the limit of %d", mostConditions)
		}
		var longer []string
		var deeper [][]*scenario.Layer
		for i, name := range names {
			for _, value := range a.Values {
				layer, err := layerOf(a.Key, value)
				if err != nil {
					return nil, err
				}
				longer, deeper = append(longer, strings.TrimSpace(name+" "+a.Key+"="+value)), append(deeper, append(slices.Clone(layers[i]), layer))
			}
		}
		names, layers = longer, deeper
	}
	var all []*condition
	for i, name := range names {
		changed, err := s.With(layers[i]...)
		if err != nil {
			return nil, fmt.Errorf("--across %.200s: %w", name, err)
		}
		all = append(all, &condition{name: name, scenario: changed, own: true})
	}
	return all, nil
}

func layerOf(key, value string) (*scenario.Layer, error) {
	if key != "incast" {
		layer, err := scenario.Set(key + "=" + value)
		if err != nil {
			return nil, errors.New(strings.ReplaceAll(err.Error(), "--set ", "--across "))
		}
		return layer, nil
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return nil, fmt.Errorf("--across incast: %.40q is not a number of senders, 1 or more", value)
	}
	return scenario.Incast(n), nil
}

func fanIn(senders, qps int) string {
	if qps == 1 {
		return strconv.Itoa(senders)
	}
	return fmt.Sprintf("%d, on %d QPs each", senders, qps)
}

// around makes the usual conditions. They keep the user's fabric, with all of its overrides, and change its traffic or its NICs.
func around(s *scenario.Scenario, first *result.Result) ([]*condition, error) {
	w := newWorkloads(s, first)
	var all []*condition
	var failure error
	add := func(name string, sudden bool, text string) {
		layer, err := scenario.Parse("the condition "+name, []byte(text))
		c := &condition{name: name, sudden: sudden}
		if err == nil {
			c.scenario, err = s.With(layer)
		}
		all, failure = append(all, c), cmp.Or(failure, err)
	}
	if n := len(w.senders); n >= 2 {
		// What a burst loses depends much on whether it ends before its first cut has been made good, so the lengths differ.
		for _, b := range []struct {
			senders, qps int
			lasting      units.Time
		}{{8, 1, 300}, {8, 1, 2000}, {8, 4, 1000}, {4, 1, 800}, {3, 1, 700}, {3, 1, 1300}, {2, 2, 600}, {2, 2, 2500}, {2, 1, 500}, {2, 1, 4000}} {
			senders, lasting := min(b.senders, n), b.lasting*units.Microsecond
			add(fmt.Sprintf("burst of %v from %s", lasting, fanIn(senders, b.qps)), true, w.burst(senders, b.qps, lasting))
		}
		add("all-to-all", true, w.allToAll())
		if w.leaves > 1 {
			add("ring all-reduce", true, w.ring())
		}
		for _, pairs := range slices.Compact([]int{2, min(max(4*w.fanIn, 8), 64)}) {
			if senders := min(pairs, n); pairs != w.fanIn {
				qps := (pairs + senders - 1) / senders
				add("fan-in of "+fanIn(senders, qps), false, w.fan(senders, qps))
			}
		}
	}
	if cnp := s.NIC.CNP; cnp != nil {
		add(fmt.Sprintf("CNPs %v later", lateness), false, fmt.Sprintf("nic.cnp.delay: %v", cnp.Delay+lateness))
	}
	if s.NIC.Burst < burst {
		add(fmt.Sprintf("NICs pace in bursts of %v", burst), false, fmt.Sprintf("nic.burst: %v", burst))
	}
	if failure != nil {
		return nil, fmt.Errorf("the usual conditions do not fit this scenario, so state your own with --across: %w", failure)
	}
	return all, nil
}
