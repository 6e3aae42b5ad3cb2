package scenario

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// A field of the wrong type for its key would stay zero, whatever the file said.
func TestEveryKeyMovesItsField(t *testing.T) {
	samples := []string{"1", "2", "512", "1024", "1us", "2us", "1MB", "2MB", "1G", "2G", "1%", "2%", "true", "false"}
	var try func(section *key, to reflect.Type)
	try = func(section *key, to reflect.Type) {
		for _, k := range section.fields {
			field, ok := to.FieldByName(k.target)
			switch {
			case k == nicKey:
			case k.target == "" && k.shape == isObject:
				try(k, to)
			case k.target == "":
			case !ok:
				t.Errorf("%v has no field %s for %s", to, k.target, k.name)
			case k.shape == isObject && field.Type.Kind() == reflect.Pointer:
				try(k, field.Type.Elem())
			case k.shape == isObject:
				try(k, field.Type)
			default:
				outcomes := map[string]bool{}
				for _, text := range slices.Concat(samples, k.leaf.choices) {
					if v, err := k.leaf.parse(text); err == nil {
						filled := reflect.New(to)
						v.form = max(v.form, word)
						bindFields(section, newTable(place{}).put(k.name, &v), filled.Elem())
						outcomes[string(must(json.Marshal(filled.Interface()))(t))] = true
					}
				}
				if len(outcomes) < 2 {
					t.Errorf("no value of %s changes %v.%s", k.name, to, k.target)
				}
			}
		}
	}
	try(switchKey, reflect.TypeFor[Switch]())
	try(nicKey, reflect.TypeFor[NIC]())
	try(hostKey, reflect.TypeFor[Host]())
	try(flowKey, reflect.TypeFor[Flow]())
}

// The list is that of release 0.1.0, and never grows.
func TestLaterKeysAreLeftOutAtTheirDefaults(t *testing.T) {
	released := strings.Fields(string(must(os.ReadFile("testdata/first-keys.txt"))(t)))
	seen := map[*key]bool{}
	rootKey.walk("", func(path string, k *key) {
		parent := path[:max(strings.LastIndex(path, "."), 0)]
		first, isNew := !seen[k], !slices.Contains(released, path)
		inOldSection := parent == "" || slices.Contains(released, strings.TrimSuffix(parent, ".*"))
		switch seen[k] = true; {
		case k.doc == "":
			t.Errorf("%s has no description", path)
		case k.quiet && k.def == "":
			t.Errorf("%s has no default at which to be left out", path)
		case first && isNew && inOldSection && k.def != "" && !k.quiet:
			t.Errorf("%s would change the fingerprint of stored sweeps: declare it leftOutAtDefault", path)
		}
	})
}

func TestAKeyInUseIsSavedEverywhere(t *testing.T) {
	AddKeys(t, true)
	for text, want := range map[string]int{
		"seed: 1":                        0,
		"nic: {added: 7}":                1,
		"hosts: {h1: {nic: {added: 1}}}": 1,
		"{nic: {added: 1}, hosts: {h1: {nic: {added: 7}}}}": 1,
		"events: [{at: 1us, set: {nic: {added: 7}}}]":       1,
		"switches: {s1: {pfc: {watchdog: on}}}":             0,
	} {
		s := load(t, small, text)
		saved := string(must(s.YAML())(t))
		if min(strings.Count(saved, "added: 7"), 1) != want || strings.Contains(saved, "more") {
			t.Errorf("%s is saved as\n%s", text, saved)
		}
		loadsAgain(t, s)
	}
}
