package advice

import (
	"regexp"
	"slices"
	"strings"

	"rocelab/lab/result"
)

var (
	flag = regexp.MustCompile(`--set ((?:'[^']*'|\\'|[^ '])+)`)
	// assignment parts a flag into where it applies, its key below that, and its value.
	assignment = regexp.MustCompile(`^(switch\.|nic\.|hosts\.` + step + `\.nic\.|switches\.` + step + `\.(?:ports\.` + step + `\.)?)?((?:"(?:[^"\\]|\\.)*"|[^=])+)=(.*)$`)
)

// step matches what Step writes.
const step = `(?:"(?:[^"\\]|\\.)*"|(?:[^.=]|\.\.)+)`

// Flags gives the arguments of --set in a fix, as a shell would pass them.
func Flags(fix string) (sets []string) {
	for _, match := range flag.FindAllStringSubmatch(fix, -1) {
		sets = append(sets, strings.NewReplacer(`'\''`, "'", "'", "").Replace(match[1]))
	}
	return sets
}

// Words is a fix without its flags.
func Words(fix string) string {
	words, _, _ := strings.Cut(fix, "--set ")
	return strings.TrimSuffix(words, ": ")
}

// change is one flag of a fix. scope is its dotted prefix, and is empty outside switch and nic.
type change struct {
	scope string
	Setting
}

func (c change) onNIC() bool {
	return strings.HasPrefix(c.scope, "nic.") || strings.HasPrefix(c.scope, "hosts.")
}

func changes(fix string) (all []change) {
	for _, set := range Flags(fix) {
		if m := assignment.FindStringSubmatch(set); m != nil {
			all = append(all, change{m[1], Setting{m[2], m[3]}})
		}
	}
	return all
}

// Reconcile leaves each setting to the first finding that changes it, so that all the fixes
// can be pasted together. A later one that wants another value there loses its flags.
// Those of settled stay as they are, and come first.
func Reconcile(settled, findings []result.Finding) {
	for i := range findings {
		f := &findings[i]
		for _, earlier := range slices.Concat(settled, findings[:i]) {
			if key := contested(earlier, *f); key != "" {
				f.Fix = "apply the fix for " + earlier.Code + " first, which also sets " + key + ", and look again"
				if earlier.Code == f.Code {
					f.Fix = "apply the other fix for " + earlier.Code + " first, which also sets " + key + ", and look again"
				}
				break
			}
		}
	}
}

// contested is a key to which two findings give different values at one place, if there is one.
func contested(a, b result.Finding) string {
	for _, x := range changes(a.Fix) {
		for _, y := range changes(b.Fix) {
			line := strings.NewReplacer("dynamic_alpha", "pause_at")
			if line.Replace(x.Key) != line.Replace(y.Key) || x.Setting == y.Setting || x.onNIC() != y.onNIC() {
				continue
			}
			if x.scope == y.scope || slices.ContainsFunc(a.Where, func(name string) bool { return slices.Contains(b.Where, name) }) {
				return y.Key
			}
		}
	}
	return ""
}
