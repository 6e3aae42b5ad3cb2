package compare

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"rocelab/lab/scenario"
)

// Change is a scenario key that the two sides set differently. A side that lacks it has an empty value.
type Change struct {
	Key string `json:"key"`
	Old string `json:"old"`
	New string `json:"new"`
}

// settings is a scenario by dotted keys, each with its value as JSON, or as it is if it is a word.
type settings map[string]string

func settingsOf(s *scenario.Scenario) (settings, error) {
	data, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	all := settings{}
	all.add("", data)
	for _, key := range []string{"name", "seed", "assumed"} {
		delete(all, key)
	}
	return all, nil
}

func (s settings) add(key string, value json.RawMessage) {
	var table map[string]json.RawMessage
	if json.Unmarshal(value, &table) != nil || table == nil {
		s[key] = strings.Trim(string(value), `"`)
	}
	for name, v := range table {
		s.add(strings.TrimPrefix(key+"."+name, "."), v)
	}
}

func changesBetween(old, new *scenario.Scenario) ([]Change, error) {
	before, err := settingsOf(old)
	if err != nil {
		return nil, err
	}
	after, err := settingsOf(new)
	if err != nil {
		return nil, err
	}
	both := maps.Clone(before)
	maps.Copy(both, after)
	changes := []Change{}
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if before[key] != after[key] {
			changes = append(changes, Change{key, before[key], after[key]})
		}
	}
	return changes, nil
}

// ofTheTask is true of a change to the traffic or to how it is measured.
func (c Change) ofTheTask() bool {
	return slices.Contains([]string{"flows", "events", "duration", "warmup"}, c.Key)
}
