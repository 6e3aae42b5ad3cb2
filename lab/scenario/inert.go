package scenario

import (
	"cmp"
	"slices"
	"strings"
)

// dependents lists the keys that count only where another of their section has some value.
var dependents = []struct {
	section *key
	name    string
	// needs holds a key and its value, for each way to put it to use.
	needs []string
}{
	{nicKey, "dcqcn", []string{"controller: dcqcn"}},
	{nicKey, "dctcp", []string{"controller: dctcp"}},
	{nicKey, "timely", []string{"controller: timely"}},
	{nicKey, "qcn", []string{"controller: qcn"}},
	{nicKey, "recovery_window", []string{"recovery: selective", "reorder: true"}},
	{switchKey, "flowlet_gap", []string{"balance: flowlet"}},
}

// findInert notes each of those that is stated and that no node uses, unless a later layer chose
// otherwise: a file may well hold the settings of several controllers, for --set to pick from.
func (r *ranking) findInert(source *value) {
	for _, d := range dependents {
		levels := statedUnder(source, d.section)
		used, chosen := false, 0
		for _, need := range d.needs {
			name, wanted, _ := strings.Cut(need, ": ")
			for _, level := range levels {
				choice := cmp.Or(level.get(name), levels[0].get(name), d.section.child(name).standard)
				used, chosen = used || choice.says(wanted), max(chosen, r.ages[choice])
			}
		}
		i := slices.IndexFunc(levels, func(level *value) bool {
			age := r.ages[r.newest(level.get(d.name))]
			return age > 0 && age >= chosen && !r.exempt[age] && !level.get(d.name).isOff()
		})
		if !used && i >= 0 {
			r.inert.add(r.newest(levels[i].get(d.name)).at, "%s.%s has no effect without %[1]s.%[3]s", d.section.name, d.name, strings.Join(d.needs, ", or "))
		}
	}
}

// statedUnder is what nic or switch says for every node, and then for single ones.
func statedUnder(source *value, section *key) []*value {
	all := []*value{source.get(section.name)}
	if section == switchKey {
		for _, node := range source.get("switches").entries {
			all = append(all, node)
		}
		return all
	}
	for _, host := range source.get("hosts").entries {
		all = append(all, host.get("nic"))
	}
	return all
}
