package steer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/action"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// mostSets bounds the sets that are due, or in force and not folded.
const mostSets = 256

func (e *entry) isSet() bool { return e.Kind == "set" }

// retire takes a set out of those that are laid over the base. Only the scenario's own come back, after a reload.
func (e *entry) retire() {
	if e.retired = true; e.by != result.ByScenario {
		e.shed()
	}
}

// sets lists those that are still to be laid over the base, and those that have ended since the last fold.
func (h *Helm) sets() []*entry {
	return slices.DeleteFunc(slices.Clone(h.log), func(e *entry) bool { return !e.isSet() || e.retired })
}

func (h *Helm) set(e *entry) error {
	if keys := h.target.Keys; keys != nil {
		s, err := h.base.Under(e.Action)
		if err != nil {
			return err
		}
		known := h.base.Unused(keys...)
		for _, key := range s.Unused(keys...) {
			if !slices.Contains(known, key) {
				return fmt.Errorf("%s would have no effect here", key)
			}
		}
	}
	h.fold()
	sets := append(h.sets(), e)
	if len(sets) > mostSets {
		return fmt.Errorf("%d changes of settings are waiting for one that has a time limit, which is the most; end that one first", mostSets)
	}
	begin := func(now units.Time) error { e.begin(now); return nil }
	return h.reschedule(h.base, sets, begin, func(units.Time) { h.apply(e) })
}

// fold forgets the sets that have ended, and takes into the base those for good that no timed one lies under.
func (h *Helm) fold() {
	var now units.Time
	h.target.Do(func(t units.Time) { now = t })
	open := true
	for _, e := range inOrder(h.sets()) {
		if e.until <= now {
			e.retire()
		} else if open = open && e.At <= now && e.until == units.Never; open {
			// It may be sound only together with a later one.
			base, err := h.base.Under(e.Action)
			if open = err == nil; open {
				h.base = base
				e.retire()
			}
		}
	}
}

func inOrder(sets []*entry) []*entry {
	return slices.SortedStableFunc(slices.Values(sets), func(a, b *entry) int { return cmp.Compare(a.At, b.At) })
}

// Reload takes the place of the file and of what ctl has set for good. Sets with a time limit, and the scenario's own, run their course.
func (h *Helm) Reload(s *scenario.Scenario) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var kept, dropped []*entry
	for _, e := range h.log {
		switch {
		case !e.isSet():
		case e.by == result.ByScenario, e.For > 0 && !e.retired:
			kept = append(kept, e)
		case e.until == units.Never:
			dropped = append(dropped, e)
		}
	}
	e := h.entry(scenario.Action{Kind: "reload"}, result.BySignal)
	e.detail = difference(h.file, s)
	return h.reschedule(s, kept, func(units.Time) error { return nil }, func(now units.Time) {
		h.file, h.base = s, s
		for _, set := range kept {
			set.retired = false
		}
		for _, set := range dropped {
			set.until = now
			set.retire()
		}
		if e.begin(now); !h.full() {
			h.apply(e)
		}
	})
}

// reschedule gives the model the settings from now on, all of which it has checked, or none.
// prepare comes before each attempt and may refuse; commit runs with the change.
func (h *Helm) reschedule(base *scenario.Scenario, sets []*entry, prepare func(now units.Time) error, commit func(now units.Time)) error {
	var now units.Time
	h.target.Do(func(t units.Time) { now = t })
	// A rehearsal does the slow work while frames still move. The real thing then finds it done.
	known := map[string]*scenario.Scenario{}
	attempt := func(now units.Time) ([]action.Step, error) {
		if err := prepare(now); err != nil {
			return nil, err
		}
		return h.steps(now, base, inOrder(sets), known)
	}
	if _, err := attempt(now); err != nil {
		return err
	}
	return h.do(func(now units.Time) error {
		steps, err := attempt(now)
		if err == nil {
			h.target.Player.Follow(steps)
			commit(now)
		}
		return err
	})
}

// steps has the settings now, and from each later instant at which a set begins or ends.
func (h *Helm) steps(now units.Time, base *scenario.Scenario, sets []*entry, known map[string]*scenario.Scenario) (steps []action.Step, err error) {
	instants := []units.Time{now}
	for _, e := range sets {
		instants = append(instants, e.At, e.until)
	}
	instants = slices.DeleteFunc(instants, func(t units.Time) bool { return t < now || t == units.Never })
	slices.Sort(instants)
	for _, at := range slices.Compact(instants) {
		var inForce []scenario.Action
		var ids []int
		for _, e := range sets {
			if e.At <= at && at < e.until {
				inForce, ids = append(inForce, e.Action), append(ids, e.id)
			}
		}
		key := fmt.Sprint(ids)
		if known[key] == nil {
			if known[key], err = h.settings(base, inForce); err != nil && at > now {
				return nil, fmt.Errorf("from %s, when another set begins or ends: %w", at.Approx(), err)
			} else if err != nil {
				return nil, err
			}
		}
		steps = append(steps, action.Step{At: at, Settings: known[key]})
	}
	return steps, nil
}

func (h *Helm) settings(s *scenario.Scenario, sets []scenario.Action) (_ *scenario.Scenario, err error) {
	if sets != nil {
		s, err = s.Under(sets...)
	}
	if err == nil && h.target.CheckSettings != nil {
		err = h.target.CheckSettings(s)
	}
	return s, err
}

// difference gives the settings of is that are not those of was, as KEY=VALUE. One that has gone is null.
func difference(was, is *scenario.Scenario) string {
	const most = 20
	before, after := flatten(was), flatten(is)
	for key := range before {
		// A section that was off, or is now, has its own line.
		if after[key] == "" && !slices.ContainsFunc(slices.Collect(maps.Keys(after)), func(other string) bool {
			return after[other] != "null" && (strings.HasPrefix(other, key+".") || strings.HasPrefix(key, other+"."))
		}) {
			after[key] = "null"
		}
	}
	var words []string
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if after[key] != before[key] {
			words = append(words, key+"="+after[key])
		}
	}
	if len(words) > most {
		words = append(words[:most], fmt.Sprintf("and %d more", len(words)-most))
	}
	return strings.Join(words, " ")
}

func flatten(s *scenario.Scenario) map[string]string {
	flat := map[string]string{}
	var visit func(path string, text json.RawMessage)
	visit = func(path string, text json.RawMessage) {
		var section map[string]json.RawMessage
		if json.Unmarshal(text, &section) != nil {
			flat[path] = strings.ReplaceAll(string(text), `"`, "")
		}
		for name, child := range section {
			if path != "" {
				visit(path+"."+name, child)
			} else if slices.Contains([]string{"link", "switch", "switches", "ports", "nic", "hosts"}, name) {
				visit(name, child)
			}
		}
	}
	if text, err := s.MarshalJSON(); err == nil {
		visit("", text)
	}
	return flat
}
