package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"rocelab/dataplane/wire"
)

// Outranked warns of each layer, and each set event, that fails to change a
// setting somewhere because an earlier layer set it more narrowly: for a node,
// a port or a lossless priority. It also warns of keys for a controller, a recovery
// or a way of balancing that nothing uses. Mistakes are left for Resolve to report.
func Outranked(layers ...*Layer) []string {
	if slices.ContainsFunc(layers, func(l *Layer) bool { return l == nil || l.err != nil }) {
		return nil
	}
	b := &builder{Scenario: &Scenario{recipe: recipe{layers: layers}}}
	if slices.ContainsFunc(layers, (*Layer).HasFabric) {
		b.gather()
	} else {
		b.gatherSettings()
	}
	if b.any() {
		return nil
	}
	return b.Outranked()
}

// Outranked is the function of that name for the layers that made s, and so also knows the interfaces of ResolvePorts.
func (s *Scenario) Outranked() []string {
	r, layers, source := newRanking(), s.recipe.layers, s.recipe.source
	for i, l := range layers {
		r.date(l.root.without("flows", "links", "events"), i+1)
		for _, own := range l.root.get("links").or().items {
			r.date(own, i+1)
		}
		r.exempt[i+1] = l.translated || l.builtin
	}
	for i, own := range source.get("links").or().items {
		r.compare(linkKey, level{"link", source.get("link")}, level{fmt.Sprintf("links[%d]", i), own})
	}
	r.survey(source)
	sets := 0
	for _, event := range source.get("events").or().items {
		if set := event.get("set"); set != nil && sets < mostSets {
			sets++
			r.date(set, len(layers)+sets)
			r.survey(prune(rootKey, merge(rootKey, source.without("flows", "links", "events"), set)))
		}
	}
	var warnings []string
	for _, c := range r.clashes {
		more := ""
		if c.more {
			more = ", or others like it"
		}
		warnings = append(warnings, harmless(fmt.Sprintf("%v: this does not change %s (%v)%s: the narrower key outranks %s, so set that too",
			c.wideAt, c.narrow, c.narrowAt, more, c.wide)))
	}
	return append(warnings, r.inert.lines...)
}

type ranking struct {
	// ages numbers the layer that each value came from, from 1.
	ages    map[*value]int
	clashes []*clash
	// exempt has the layers that may state more than is used, as a device's own settings do.
	exempt map[int]bool
	inert  mistakes
}

func newRanking() *ranking { return &ranking{ages: map[*value]int{}, exempt: map[int]bool{}} }

// clash is the first key in which one layer is outranked by an earlier one.
type clash struct {
	ages             [2]int
	wide, narrow     string
	wideAt, narrowAt place
	more             bool
}

// level is what is stated under one dotted key.
type level struct {
	path string
	*value
}

func (l level) at(name string) level { return level{l.path + "." + quoteStep(name), l.get(name)} }

func (r *ranking) date(v *value, age int) {
	if r.ages[v] == age {
		return
	}
	r.ages[v] = age
	for _, child := range v.entries {
		r.date(child, age)
	}
}

// newest is the word at or under v that was stated last.
func (r *ranking) newest(v *value) (newest *value) {
	if !v.is(table) {
		return v
	}
	for _, child := range v.entries {
		if child = r.newest(child); r.ages[child] > r.ages[newest] {
			newest = child
		}
	}
	return newest
}

func (r *ranking) survey(source *value) {
	r.findInert(source)
	top := func(name string) level { return level{name, source.get(name)} }
	for name := range source.get("hosts").entries {
		r.compare(nicKey, top("nic"), top("hosts").at(name).at("nic"))
	}
	r.curves(top("switch"))
	for name := range source.get("ports").entries {
		r.compare(linkKey, top("link"), top("ports").at(name))
		r.compare(switchKey, top("switch"), top("ports").at(name))
		r.curves(top("ports").at(name), top("switch"))
	}
	for name, own := range source.get("switches").entries {
		node := top("switches").at(name)
		r.compare(switchKey, top("switch"), node)
		r.curves(node, top("switch"))
		for peer := range own.get("ports").entries {
			port := node.at("ports").at(peer)
			r.compare(switchKey, top("switch"), port)
			r.compare(switchKey, level{node.path, own.without("ports")}, port)
			r.curves(port, node, top("switch"))
		}
	}
}

func (r *ranking) compare(k *key, wide, narrow level) {
	if !wide.is(table) || !narrow.is(table) || k.whole {
		r.note(wide, narrow)
		return
	}
	for name := range wide.entries {
		field := k.child(name)
		r.compare(field, wide.at(name), narrow.at(name))
		for _, rival := range k.rivals(field) {
			r.note(wide.at(name), narrow.at(rival))
		}
	}
}

// curves holds the main curve against those of the lossless priorities. The narrowest level is first.
func (r *ranking) curves(levels ...level) {
	inForce := func(path ...string) level {
		for _, l := range levels {
			if l.get(path...) != nil {
				for _, name := range path {
					l = l.at(name)
				}
				return l
			}
		}
		return level{}
	}
	if inForce("ecn", "per_priority").value == nil {
		return
	}
	lossless := priorities(cmp.Or(inForce("pfc", "priorities").value, fillSwitch(nil).get("pfc", "priorities")), 0)
	for p := range wire.Priorities {
		if lossless.Has(wire.Priority(p)) {
			for _, name := range []string{"kmin", "kmax", "pmax"} {
				r.note(inForce("ecn", name), inForce("ecn", "per_priority", strconv.Itoa(p), name))
			}
		}
	}
}

func (r *ranking) note(wide, narrow level) {
	later, earlier := r.newest(wide.value), r.newest(narrow.value)
	ages := [2]int{r.ages[later], r.ages[earlier]}
	if earlier == nil || ages[0] <= ages[1] || same(wide.value, narrow.value) {
		return
	}
	if i := slices.IndexFunc(r.clashes, func(c *clash) bool { return c.ages == ages }); i >= 0 {
		r.clashes[i].more = r.clashes[i].more || r.clashes[i].narrow != narrow.path
	} else if len(r.clashes) < mostMistakes {
		r.clashes = append(r.clashes, &clash{ages, wide.path, narrow.path, later.at, earlier.at, false})
	}
}
