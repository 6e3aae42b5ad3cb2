package scenario

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
)

// purpose says how much of a scenario its user needs.
type purpose uint8

const (
	toRun purpose = iota
	toStayUp
	forSettings
)

// recipe is what a Scenario was made from.
type recipe struct {
	layers  []*Layer
	purpose purpose
	// source holds what was stated, and filled the same with the defaults.
	source, filled *value
	// passedOver holds what was stated of a fabric and its traffic, where only settings are wanted.
	passedOver *value
	fabric     *fabric
	// ports has the interfaces of ResolvePorts, and is otherwise nil.
	ports []string
	// cnp, if set, holds the marks that CNPs carried before any set action.
	cnp *value
}

// Resolve lays each layer over those before it, fills in the defaults and
// checks the whole. The scenario must have a fabric and flows, and must end.
// A built-in that a later layer changes, other than in its seed, loses its expect.
func Resolve(layers ...*Layer) (*Scenario, error) { return resolve(toRun, layers) }

// ResolveOpen is Resolve for a fabric that stays up until it is stopped: it
// needs no flows, and endless flows need no duration.
func ResolveOpen(layers ...*Layer) (*Scenario, error) { return resolve(toStayUp, layers) }

// ResolveSettings is Resolve for a device on real interfaces. The Scenario has
// Link, Switch and NIC, but no nodes, flows, events or expectations. A file's
// fabric and traffic are passed over, and Unused lists them; overrides by node are refused.
func ResolveSettings(layers ...*Layer) (*Scenario, error) { return resolve(forSettings, layers) }

// With is s with more layers over it. Defaults that depend on other keys are derived afresh.
func (s *Scenario) With(layers ...*Layer) (*Scenario, error) {
	if s.recipe.source == nil {
		return nil, errUnresolved
	}
	return resolveRecipe(recipe{purpose: s.recipe.purpose, ports: s.recipe.ports, layers: slices.Concat(s.recipe.layers, layers)})
}

// Verify fails if s is not as Resolve gave it. A field that was written to would
// be obeyed in part: the ports were derived from the old value, and the saved form keeps it.
func (s *Scenario) Verify() error {
	fresh, err := s.With()
	if err != nil {
		return err
	}
	given := *s
	if given.recipe, fresh.recipe = (recipe{}), (recipe{}); !reflect.DeepEqual(&given, fresh) {
		return errors.New(`a field of the scenario was written to after Resolve; lay the change over it instead, with With and Set("link.rate=25G")`)
	}
	return nil
}

var errUnresolved = errors.New("the scenario was not made by Resolve")

// builder holds the state of one call of resolve.
type builder struct {
	mistakes
	*fabric
	*Scenario
	// top stands for the scenario as a whole in errors.
	top place
}

func resolve(p purpose, layers []*Layer) (*Scenario, error) {
	return resolveRecipe(recipe{purpose: p, layers: layers})
}

func resolveRecipe(r recipe) (*Scenario, error) {
	r.layers = slices.DeleteFunc(slices.Clone(r.layers), func(l *Layer) bool { return l == nil })
	b := &builder{Scenario: &Scenario{recipe: r}}
	for _, l := range r.layers {
		if l.err != nil {
			return nil, l.err
		}
		if b.top.source == "" {
			b.top.source = l.source
		}
	}
	steps := []func(){b.gather, b.settings, b.traffic}
	if r.purpose == forSettings {
		steps = []func(){b.gatherSettings, b.settings}
	}
	for _, step := range steps {
		if step(); b.any() {
			return nil, b.err()
		}
	}
	b.recipe.fabric = b.fabric
	return b.Scenario, nil
}

// stack merges the layers, each as view shows it.
func (b *builder) stack(view func(*Layer) *value) *value {
	source := newTable(b.top)
	for _, l := range b.recipe.layers {
		if root := view(l); root != nil {
			if l.translated {
				root = keepGeneration(source, root)
			}
			source = b.lay(source, root)
		}
	}
	return source
}

// keepGeneration leaves a NIC a connectx7 under its own files, which show only that it is some ConnectX.
func keepGeneration(base, over *value) *value {
	keep := func(v, earlier *value) *value {
		if earlier.says("connectx7") && v.get("nic", "profile").says("connectx") {
			return v.with("nic", v.get("nic").with("profile", earlier))
		}
		return v
	}
	wide := base.get("nic", "profile")
	if hosts := over.get("hosts"); hosts.is(table) {
		kept := newTable(hosts.at)
		for name, host := range hosts.entries {
			kept.put(name, keep(host, cmp.Or(base.get("hosts", name, "nic", "profile"), wide)))
		}
		over = over.with("hosts", kept)
	}
	return keep(over, wide)
}

// gather merges the layers and lays out the fabric. Layers for some nodes
// alone wait for a second pass, when it is known what those nodes are.
func (b *builder) gather() {
	source := b.stack(func(l *Layer) *value {
		if l.only != nil {
			return nil
		}
		return l.root
	})
	if b.layOut(source); b.any() {
		return
	}
	keepExpect, wide := true, source.get("switch")
	view := func(l *Layer) *value {
		switch {
		case l.only != nil:
			return b.narrow(l, wide)
		case l.builtin && !keepExpect:
			return l.root.without("expect")
		}
		return l.root
	}
	layers := b.recipe.layers
	if slices.ContainsFunc(layers, func(l *Layer) bool { return l.only != nil }) {
		source = b.narrowLinks(b.stack(view))
	}
	if i := slices.IndexFunc(layers, func(l *Layer) bool { return l.builtin }); i >= 0 && len(layers) > 1 && !b.any() {
		essence := func(v *value) *value { return fillAll(v).without("seed", "name", "expect") }
		if keepExpect = same(essence(b.lay(nil, layers[i].root)), essence(source)); !keepExpect {
			var kept *value
			for path, v := range b.stack(view).get("expect").entries {
				if source.get("expect", path) != nil {
					kept = cmp.Or(kept, newTable(v.at)).put(path, v)
				}
			}
			source = source.with("expect", kept)
		}
	}
	b.recipe.source = b.checkOverrides(source)
}

func (b *builder) gatherSettings() {
	b.recipe.passedOver = newTable(b.top)
	wide := b.stack(func(l *Layer) *value {
		if l.only != nil || l.root.get("switch") == nil {
			return nil
		}
		return newTable(b.top).put("switch", l.root.get("switch"))
	}).get("switch")
	source := b.stack(func(l *Layer) *value {
		if l.only != nil && b.recipe.ports != nil {
			return b.narrowToPorts(l, wide)
		} else if l.only != nil {
			b.add(l.only.at, "there are no named nodes here: give the file alone")
			return nil
		}
		passedOver := []string{"topology", "links", "flows", "events", "expect", "warmup"}
		for name, v := range l.root.entries {
			switch {
			case !slices.Contains(passedOver, name):
			case l.argument:
				b.add(v.at, "%s does not apply here: only link, switch and nic do", name)
			default:
				b.recipe.passedOver.put(name, v)
			}
		}
		return l.root.without(passedOver...)
	})
	if b.recipe.source = b.checkPorts(source); b.recipe.ports != nil && !b.any() {
		b.layOutPorts()
	}
}

func (b *builder) settings() {
	source := b.recipe.source
	filled := fillAll(source)
	if source.get("name") == nil {
		var title string
		for _, l := range b.recipe.layers {
			title = cmp.Or(title, l.title)
		}
		filled.put("name", &value{form: word, text: cmp.Or(title, "scenario"), isName: true})
	}
	b.recipe.filled = filled
	b.Name, b.Seed = filled.get("name").text, uint64(filled.get("seed").n)
	b.Duration, b.Warmup = filled.get("duration").time(), filled.get("warmup").time()
	if b.Duration > 0 && b.Warmup >= b.Duration {
		b.add(filled.get("warmup").at, "warmup %v is not below duration %v (%v): shorten it, or set it to null for the default",
			b.Warmup, b.Duration, filled.get("duration").at)
	}
	b.Link = linkOf(filled.get("link"))
	d := b.devices(source)
	base := d.port(nil, nil)
	b.Switch, b.NIC = *base.Switch, d.host(nil, base.Switch).NIC
	if b.fabric == nil {
		d.check(base, b.Link.Rate)
	} else {
		b.Nodes = d.nodes()
	}
}

func (b *builder) traffic() {
	filled := b.recipe.filled
	b.flows(filled.get("flows"))
	if !b.any() {
		b.events(filled.get("events"))
	}
	for path, v := range filled.get("expect").entries {
		b.Expect = append(b.Expect, b.expectation(path, v))
	}
	if b.recipe.purpose == toRun && !b.any() {
		b.checkRunnable()
	}
}

func (b *builder) checkRunnable() {
	flows := b.recipe.filled.get("flows").or().items
	if len(flows) == 0 && (b.Duration == 0 || len(b.Events) == 0) {
		b.add(b.top, "there are no flows: add some, as in flows: [{from: h1, to: h2}]")
	}
	if i := slices.IndexFunc(flows, endless); i >= 0 && b.Duration == 0 {
		fix := "a size or a duration"
		if flows[i].get("every") != nil {
			fix = "a count"
		} else if flows[i].get("sizes") != nil {
			fix = "a duration"
		}
		b.add(flows[i].at, "%s is endless, so the run would never end: give the scenario a duration, or the flow %s", b.Flows[i].Name, fix)
	}
}

// need reports the keys that v must have and lacks.
func (b *builder) need(v *value, what string, names ...string) bool {
	ok := true
	for _, name := range names {
		if v.get(name) == nil {
			ok = false
			b.add(v.at, "%s needs %s", what, name)
		}
	}
	return ok
}
