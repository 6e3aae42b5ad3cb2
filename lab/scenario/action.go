package scenario

import (
	"cmp"
	"strings"

	"rocelab/dataplane/units"
)

// Action is one thing that is done to a running fabric or device: an entry of
// events, or what 'rocelab ctl' asks for.
type Action struct {
	// Kind is its key in an event, such as pause_storm or set.
	Kind string
	At   units.Time
	// For is zero for one that lasts to the end.
	For units.Time
	// Events is what it does to links. They begin and end with the Action, whatever times they hold.
	Events []Event

	// stated is what was written under Kind. A set of several assignments has one value for each.
	stated []*value
}

// Actions has one for each entry of events, in the file's order.
func (s *Scenario) Actions() []Action {
	var actions []Action
	for _, v := range s.recipe.source.get("events").or().items {
		actions = append(actions, actionOf(v))
	}
	for _, e := range s.Events {
		actions[e.Entry].Events = append(actions[e.Entry].Events, e)
	}
	return actions
}

func actionOf(entry *value) Action {
	a := Action{At: entry.get("at").time(), For: entry.get("for").time()}
	for name, v := range entry.without("at", "for").entries {
		a.Kind, a.stated = name, []*value{v}
	}
	return a
}

// ParseAction reads one entry of events that has no at, and finds its names in the scenario.
func (s *Scenario) ParseAction(text string) (Action, error) {
	if s.recipe.fabric == nil {
		return Action{}, errNoPorts
	}
	r := &reader{source: "the event"}
	var v *value
	if node := r.load(text); node != nil {
		v = prune(eventKey, r.read(eventKey, entry{name: "it", key: node, value: node}))
	}
	if v.get("at") != nil {
		r.add(v.at, "it starts now, so leave out at")
	}
	if r.any() {
		return Action{}, r.err()
	}
	v = cmp.Or(v, newTable(place{source: r.source}))
	a, b := actionOf(v), s.builder()
	a.Events = b.event(fillEvent(v, 0), 0)
	return a, b.err()
}

// SetAction is a set event made of assignments, each as for Set. Unlike one in a file, it may hold keys under link.
func SetAction(assignments ...string) (Action, error) {
	a := Action{Kind: setKey.name}
	var m mistakes
	for _, assignment := range assignments {
		l, err := readAssignment("set ", assignment)
		if err != nil {
			return a, err
		}
		for name, v := range l.root.entries {
			if name != linkKey.name && setKey.child(name) == nil {
				m.add(v.at, "%s is fixed at the start; start again to change it", name)
			}
		}
		a.stated = append(a.stated, l.root)
	}
	if len(assignments) == 0 {
		m.add(place{}, "set needs KEY=VALUE, as in switch.ecn.kmin=100KB")
	}
	return a, m.err()
}

// Detail is what was stated under Kind, as KEY=VALUE with spaces between.
func (a Action) Detail() string {
	var words []string
	var visit func(path string, v *value)
	visit = func(path string, v *value) {
		if len(v.or().keys) == 0 && path != "" {
			words = append(words, path+"="+plainText(v))
		}
		for name, child := range v.entries {
			visit(strings.TrimPrefix(path+"."+quoteStep(name), "."), child)
		}
	}
	for _, v := range a.stated {
		if link := v.get("link"); link != nil {
			visit("link", link)
		}
		visit("", arrange(eventKey.child(a.Kind), v))
	}
	return harmless(strings.Join(words, " "))
}

func plainText(v *value) string {
	switch v.form {
	case word:
		return v.text
	case list:
		items := make([]string, len(v.items))
		for i, item := range v.items {
			items[i] = plainText(item)
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return string(appendJSON(nil, v))
}

// Under is the scenario with the settings of some set actions laid over it in
// order, and with no Changes. It fails on what cannot change while a fabric runs.
func (s *Scenario) Under(sets ...Action) (*Scenario, error) {
	if s.recipe.source == nil {
		return nil, errUnresolved
	}
	b := s.builder()
	source, stated := s.recipe.source, newRanking()
	for _, a := range sets {
		if a.Kind != setKey.name {
			continue
		}
		for _, v := range a.stated {
			b.top = v.at
			if link := v.get("link"); link != nil && s.recipe.ports == nil {
				b.add(link.at, "the links of a fabric are fixed at the start; start again to change them")
			}
			source = prune(rootKey, merge(rootKey, source, b.checkSet(v)))
			stated.date(v, 1)
		}
	}
	if b.any() {
		return nil, b.err()
	}
	b.Changes = nil
	b.recipe.source, b.recipe.layers = source, []*Layer{{root: source, source: b.top.source, title: s.Name}}
	if s.recipe.ports != nil {
		b.layOutPorts()
	} else {
		b.recipe.cnp = cmp.Or(s.recipe.cnp, s.recipe.filled.get("nic", "cnp"))
	}
	if b.settings(); !b.any() && s.recipe.ports == nil {
		if what := fixedDifference(s.Nodes, b.Nodes); what != "" {
			b.add(b.top, "an event cannot change %s", what)
		}
	}
	if stated.findInert(source); !b.any() {
		b.mistakes = stated.inert
	}
	if b.any() {
		return nil, b.err()
	}
	b.recipe.fabric = b.fabric
	return b.Scenario, nil
}

// builder takes up the work on a copy of a resolved scenario.
func (s *Scenario) builder() *builder {
	return &builder{Scenario: new(*s), fabric: s.recipe.fabric}
}

// checkSet checks the names in the keys of a set.
func (b *builder) checkSet(v *value) *value {
	if b.recipe.ports == nil && b.fabric != nil {
		return b.checkOverrides(v)
	}
	return b.checkPorts(v)
}
