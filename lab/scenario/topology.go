package scenario

// plan is a fabric by names, before its nodes are numbered.
type plan struct {
	hosts, switches []string
	cables          []*cable
}

// cable is one link, or several side by side.
type cable struct {
	ends [2]string
	// tier is what the topology says of it, and own what links says.
	tier, own *value
	// width is how many cables the last entry of links to name it stands for.
	width int
}

func (c *cable) count() int { return max(1, merge(cableKey, c.tier, c.own).get("count").int()) }

func series(stem string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = numbered(stem, i+1, 0)
	}
	return names
}

// join cables each of one tier to each of another.
func (p *plan) join(lower, upper []string, tier *value) {
	for _, a := range lower {
		for _, b := range upper {
			p.cables = append(p.cables, &cable{ends: [2]string{a, b}, tier: tier})
		}
	}
}

// attach adds switches with n hosts on each.
func (p *plan) attach(switches []string, n int) {
	p.hosts, p.switches = series("h", n*len(switches)), append(p.switches, switches...)
	for i := range switches {
		p.join(p.hosts[i*n:][:n], switches[i:i+1], nil)
	}
}

// fits checks a fabric's size before it is built.
func (b *builder) fits(at place, hosts, switches, links int) bool {
	switch {
	case hosts > mostHosts:
		b.add(at, "%d hosts are above the limit of %d", hosts, mostHosts)
	case switches > mostSwitches:
		b.add(at, "%d switches are above the limit of %d", switches, mostSwitches)
	case links > mostLinks:
		b.add(at, "%d links are above the limit of %d", links, mostLinks)
	default:
		return true
	}
	return false
}

func (b *builder) standardPlan(topology *value) *plan {
	p := &plan{}
	if v := topology.get("star"); v != nil && b.need(v, "star", "hosts") {
		p.attach([]string{"s1"}, v.get("hosts").int())
	}
	if v := topology.get("leaf_spine"); v != nil && b.need(v, "leaf_spine", "leaves", "spines", "hosts_per_leaf") {
		leaves, spines, each := v.get("leaves").int(), v.get("spines").int(), v.get("hosts_per_leaf").int()
		if b.fits(v.at, leaves*each, leaves+spines, leaves*(each+spines)) {
			p.attach(series("leaf", leaves), each)
			p.join(p.switches, series("spine", spines), v.get("uplink"))
			p.switches = append(p.switches, series("spine", spines)...)
		}
	}
	if v := topology.get("rail"); v != nil && b.need(v, "rail", "servers") {
		b.rails(p, fill(topologyKey.child("rail"), v))
	}
	if v := topology.get("fat_tree"); v != nil && b.need(v, "fat_tree", "k") {
		if k := v.get("k"); k.n%2 != 0 {
			b.add(k.at, "k must be even, since half of a switch's ports face up")
		} else {
			p.fatTree(k.int())
		}
	}
	return p
}

// rails numbers the leaves rail by rail within each group of servers.
func (b *builder) rails(p *plan, v *value) {
	servers, rails, spines, each := v.get("servers").int(), v.get("rails").int(), v.get("spines").int(), v.get("servers_per_leaf")
	perLeaf := servers
	if !each.isAuto() {
		perLeaf = each.int()
	}
	leaves := (servers + perLeaf - 1) / perLeaf * rails
	if !b.fits(v.at, servers*rails, leaves+spines, servers*rails+leaves*spines) {
		return
	}
	b.Servers = Servers{NICs: rails, NVLink: Link{v.get("nvlink").rate(), v.get("nvlink_delay").time()}}
	p.hosts, p.switches = series("h", servers*rails), series("leaf", leaves)
	for i := range p.hosts {
		p.join(p.hosts[i:i+1], p.switches[i/rails/perLeaf*rails+i%rails:][:1], nil)
	}
	p.join(p.switches, series("spine", spines), v.get("uplink"))
	p.switches = append(p.switches, series("spine", spines)...)
}

// fatTree follows Al-Fares et al. (SIGCOMM 2008): k pods, in each of which the
// nth agg is cabled to the nth group of k/2 cores.
func (p *plan) fatTree(k int) {
	half := k / 2
	edges, aggs, cores := series("edge", k*half), series("agg", k*half), series("core", half*half)
	p.attach(edges, half)
	p.switches = append(append(p.switches, aggs...), cores...)
	for pod := range k {
		p.join(edges[pod*half:][:half], aggs[pod*half:][:half], nil)
		for n := range half {
			p.join(aggs[pod*half+n:][:1], cores[n*half:][:half], nil)
		}
	}
}

func pairOf(a, b string) [2]string { return [2]string{min(a, b), max(a, b)} }

// applyLinks lays the entries of links over a plan's cables, or with declare adds them.
func (b *builder) applyLinks(p *plan, links *value, declare bool) {
	if len(links.or().items) == 0 {
		return
	}
	known := make(map[[2]string]*cable, len(p.cables))
	for _, c := range p.cables {
		known[pairOf(c.ends[0], c.ends[1])] = c
	}
	pairs := 0
	for _, entry := range links.items {
		if !b.need(entry, "a link", "between") {
			continue
		}
		ends, own := entry.get("between").items, entry.without("between")
		width := len(ends[0].names) * len(ends[1].names)
		if pairs += width; pairs > mostNames || len(p.cables)+width > mostLinks && declare {
			b.add(entry.at, "links stands for more links than the limit of %d", mostLinks)
			return
		}
		seen := map[*cable]bool{}
		for _, x := range ends[0].names {
			for _, y := range ends[1].names {
				c := known[pairOf(x, y)]
				switch {
				case x == y, c == nil && !declare, seen[c]:
					continue
				case c == nil:
					c = &cable{ends: [2]string{x, y}}
					known[pairOf(x, y)], p.cables = c, append(p.cables, c)
				case declare && width >= c.width:
					b.add(entry.at, "the link between %s and %s is already declared at %v: for links side by side, use count", x, y, c.own.at)
				}
				c.own, c.width, seen[c] = merge(cableKey, c.own, own), width, true
			}
		}
		if !declare {
			b.checkEnds(p, ends)
		}
		if len(seen) == 0 && !b.any() {
			b.add(entry.at, "there is no link between %s and %s", ends[0].text, ends[1].text)
		}
	}
}

func (b *builder) checkEnds(p *plan, ends []*value) {
	if b.fabric == nil {
		b.fabric = number(p)
	}
	for _, end := range ends {
		b.nodes(end)
	}
}

// sortDeclared decides which names of a declared fabric are switches.
func (b *builder) sortDeclared(p *plan, source *value) {
	links := map[string]int{}
	var names []string
	for _, c := range p.cables {
		for _, name := range c.ends {
			if links[name] == 0 {
				names = append(names, name)
			}
			links[name] += c.count()
		}
	}
	for _, name := range names {
		if source.get("switches", name) != nil || links[name] > 1 && source.get("hosts", name) == nil {
			p.switches = append(p.switches, name)
		} else {
			p.hosts = append(p.hosts, name)
		}
	}
}
