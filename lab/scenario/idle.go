package scenario

// withoutIdle leaves out each key that is declared leftOutAtDefault, if nobody stated it and it is
// at its default wherever it stands. The saved form, which a sweep's fingerprint covers, is then
// that of the releases before the key. One use keeps it everywhere, since an override may undo that use.
func withoutIdle(filled *value) *value {
	used := map[*key]bool{}
	filter(rootKey, filled, func(k *key, v *value) bool {
		if k.quiet && (v.at.source != "" || !same(v, fill(k, nil))) {
			used[k] = true
		}
		return true
	})
	return filter(rootKey, filled, func(k *key, _ *value) bool { return !k.quiet || used[k] })
}

// filter is a copy of v with only the keys, at any depth, that keep accepts.
func filter(k *key, v *value, keep func(*key, *value) bool) *value {
	switch {
	case v.is(list) && k.each != nil:
		return fillList(v, func(item *value, _ int) *value { return filter(k.each, item, keep) })
	case !v.is(table):
		return v
	case k.each != nil:
		return v.each(func(child *value) *value { return filter(k.each, child, keep) })
	}
	out := newTable(v.at)
	for name, child := range v.entries {
		if field := k.child(name); keep(field, child) {
			out.put(name, filter(field, child, keep))
		}
	}
	return out
}
