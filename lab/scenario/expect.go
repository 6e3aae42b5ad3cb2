package scenario

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"rocelab/dataplane/units"
)

// aBound stays as written, for Expectation.Wanted.
var aBound = &leaf{what: "a number or a word", parse: func(s string) (value, error) {
	return value{text: s, isName: !jsonLiteral.MatchString(s)}, checkText(s)
}}

var someWords = &leaf{what: "a word or a list of words", many: true, parse: func(s string) (value, error) {
	out := value{form: list}
	if s == "" {
		return out, errors.New("the list is empty, so it checks nothing")
	}
	for part := range strings.SplitSeq(s, ",") {
		part = strings.TrimSpace(part)
		if part == "" || harmless(part) != part {
			return out, fmt.Errorf("%.40q is not a word", part)
		}
		out.names, out.items = append(out.names, part), append(out.items, &value{form: word, text: part, isName: true})
	}
	return out, nil
}}

func (r *reader) expect(e entry) *value {
	out := newTable(r.place(e.key))
	switch {
	case e.rest != "":
		e.name, e.rest = e.rest, ""
		r.condition(out, e)
	case e.value.Kind != yaml.MappingNode:
		r.add(r.place(e.value), "expect must be a map, as in {verdict: healthy}")
	default:
		for _, e := range r.entries(e.value) {
			r.condition(out, e)
		}
	}
	return out
}

// condition adds an entry to out. Nested maps become dotted paths.
func (r *reader) condition(out *value, e entry) {
	at := r.place(e.value)
	// A file's keys lose the spaces around them, so a path cut from a longer one must too.
	e.name = strings.TrimSpace(e.name)
	dot := strings.LastIndex(e.name, ".")
	path, bound := e.name, conditionKey.child(strings.ToLower(e.name[dot+1:]))
	var v *value
	switch {
	case r.full():
		return
	case e.name == "" || harmless(e.name) != e.name:
		r.add(r.place(e.key), "%.40q is not a path into the result", e.name)
		return
	case bound != nil && dot > 0:
		path, e.name = strings.TrimSpace(e.name[:dot]), bound.name
		v = newTable(at).put(bound.name, r.read(bound, e))
	case e.value.Kind == yaml.MappingNode && len(e.value.Content) > 0:
		for _, child := range r.entries(e.value) {
			if hint := suggest(child.name, conditionKey.fieldNames()); conditionKey.child(strings.ToLower(child.name)) == nil && (strings.HasSuffix(hint, "?") || unitOf(path) != "") {
				r.add(r.place(child.key), "unknown key %.60q%s", child.name, hint)
				continue
			}
			child.name = path + "." + child.name
			r.condition(out, child)
		}
		return
	case e.value.Kind != yaml.ScalarNode || isEmpty(e.value):
		r.add(at, "%s must be a value, {min: ..., max: ...} or {has: [...], lacks: [...]}", path)
		return
	case isNull(e.value):
		v = &value{form: null, at: at}
	default:
		v = r.leaf(conditionKey.child("min"), e)
	}
	if v != nil {
		out.put(path, r.combine(conditionKey, out.get(path), v, path))
	}
}

func unitOf(path string) string {
	for _, suffix := range []string{"_bytes", "_bps", "_ns"} {
		if strings.HasSuffix(strings.ToLower(path), suffix) {
			return suffix
		}
	}
	return ""
}

// measure reads a bound in the unit that the path's last word carries.
func measure(path, text string) (float64, error) {
	unit := unitOf(path)
	if f, ok := parseNumber(text); ok && (unit == "" || !strings.HasSuffix(text, "%")) {
		return f, nil
	}
	switch unit {
	case "_bytes":
		n, err := units.ParseBytes(text)
		return float64(n), err
	case "_bps":
		n, err := units.ParseRate(text)
		return float64(n), err
	case "_ns":
		n, err := units.ParseTime(text)
		return float64(n) / float64(units.Nanosecond), err
	}
	return 0, fmt.Errorf("%q is not a number or a percentage; only keys that end in _bytes, _bps or _ns take a unit", text)
}

func (b *builder) expectation(path string, v *value) Expectation {
	e := Expectation{Key: path, Wanted: v.text}
	if v.is(word) {
		text := v.text
		if lower := strings.ToLower(text); lower == "null" || lower == "true" || lower == "false" || path == "verdict" {
			text = lower
		}
		f, err := measure(path, text)
		switch {
		case err == nil:
			e.Min, e.Max = new(f), new(f)
		case text != "null" && unitOf(path) != "", strings.ContainsAny(text[:1], "<>"):
			b.add(v.at, "%s: %v (a range is written {min: ..., max: ...})", path, err)
		default:
			e.Text = &text
		}
		return e
	}
	var wanted []string
	bound := func(name string) *float64 {
		limit := v.get(name)
		if limit == nil {
			return nil
		}
		f, err := measure(path, limit.text)
		if err != nil {
			b.add(limit.at, "%s: %v", path, err)
			return nil
		}
		wanted = append(wanted, name+" "+limit.text)
		return &f
	}
	words := func(name string) []string {
		names := v.get(name).or().names
		if names != nil {
			wanted = append(wanted, name+" "+strings.Join(names, " and "))
		}
		return names
	}
	e.Min, e.Max, e.Has, e.Lacks = bound("min"), bound("max"), words("has"), words("lacks")
	e.Wanted = strings.Join(wanted, ", ")
	switch {
	case len(v.keys) == 0:
		b.add(v.at, "%s has no condition", path)
	case e.Min != nil && e.Max != nil && *e.Min > *e.Max:
		b.add(v.get("min").at, "%s: min %s is above max %s", path, v.get("min").text, v.get("max").text)
	case (e.Min != nil || e.Max != nil) && (e.Has != nil || e.Lacks != nil):
		b.add(v.at, "%s: min and max are for numbers, has and lacks for lists: keep one kind", path)
	}
	return e
}
