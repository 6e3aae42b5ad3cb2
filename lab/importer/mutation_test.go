package importer

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var everyLine = flag.Bool("every-line", false, "mutate every line of the long samples, which takes minutes")

// sampleOptions holds what a sample needs in order to be imported. One with "-" is refused, which other tests check.
var sampleOptions = map[string]string{
	"qos-mellanox4600c-c64.json": "port=Ethernet0", "config_db-yang-sample.json": "port=Ethernet0", "msn2700-pg_profile_lookup.ini": "speed=100G cable=300m",
	"amd-7388-dcqcn.cfg": "segment=254", "avd-qos.cfg": "port=Ethernet1 segment=208", "cos-list.conf": "port=swp9",
	"dell-enterprise-z9664-cli.cfg": "-", "h3c.cfg": "-", "two-prompts.txt": "-",
}

var (
	// notQoS is kept apart from the readers' own idea of a QoS line, so that it can find them out.
	notQoS = regexp.MustCompile(`(?i)hunter2|^\s*([!#]|/\*|(\S+@\S+( \S+)?[$#]|\$) (sudo )?(mlnx_qos|grep|nicc|dcb )|APP#|(NIC|Port|Lif id|ROCE device) +:|` +
		`(nv set system )?host-?name|description|(no )?(switchport|shutdown)|interface |mtu |speed |ip |vlan|router |neighbor |channel-group |lag |version |error-correction |load-interval|` +
		`nv set interface \S+ (ip|link) )`)
	otherTable = regexp.MustCompile(`^(PORT|DEVICE_METADATA)$`)
	jsonTable  = regexp.MustCompile(`^\s{0,4}"([A-Z][A-Z_0-9]+)"\s*: ?\{`)
	value      = regexp.MustCompile(`\b(0x[0-9a-f]+|on|off|(en|dis)abled?|Enabled|true|false|strict|STRICT|DWRR|ets|lossless|ecn_all|no-drop|kbytes|low)\b|\d+`)
	// names hold digits or words that are no values.
	names     = regexp.MustCompile(`"(scheduler|wred_profile|profile)": ?"[^"]*"|mlx5|8021QAZ|dscp2prio|unit \d+|master:\d|nvue_v\d|[rt]x-enabled|enabled-tc|^enable |"Ethernet\d+":`)
	opposites = map[string]string{
		"on": "off", "off": "on", "enable": "disable", "disable": "enable", "enabled": "disabled", "disabled": "enabled", "Enabled": "Disabled", "true": "false", "false": "true",
		"strict": "ets", "ets": "strict", "STRICT": "DWRR", "DWRR": "STRICT", "lossless": "lossy", "ecn_all": "ecn_none", "no-drop": "drop", "kbytes": "bytes", "low": "high",
	}
	places = regexp.MustCompile(`(?m)^a:([\d,-]+): (not used)?`)
	digits = regexp.MustCompile(`\d+`)
)

// others lists values to put in the place of one. There are several, as some are
// refused, and some mean the same, like a move between two queues that are set alike.
func others(old string) []string {
	n, err := strconv.ParseUint(old, 10, 64)
	switch {
	case strings.HasPrefix(old, "0x"):
		return []string{"0x2"}
	case err != nil:
		return []string{opposites[old]}
	case len(old) > 2 && strings.Trim(old, "01") == "" && (old[0] == '0' || len(old) == 6):
		return []string{old[:len(old)-1] + string('0'+'1'-old[len(old)-1]), string('0'+'1'-old[0]) + old[1:]}
	}
	list := []string{fmt.Sprint(n + 1), fmt.Sprint(n / 2), fmt.Sprint(2 * n), "3", "0", "6", "4", "26"}
	return slices.DeleteFunc(list, func(s string) bool { return s == fmt.Sprint(n) })
}

// listed holds the lines that warnings name, and is true for those said to be unused.
func listed(p *Partial) map[int]bool {
	lines := map[int]bool{}
	for _, m := range places.FindAllStringSubmatch(strings.Join(p.Warnings(), "\n"), -1) {
		for run := range strings.SplitSeq(m[1], ",") {
			ends := strings.Split(run, "-")
			first, _ := strconv.Atoi(ends[0])
			last, _ := strconv.Atoi(ends[len(ends)-1])
			for n := first; n <= last; n++ {
				lines[n] = m[2] != ""
			}
		}
	}
	return lines
}

type sample struct {
	lines   []string
	options Options
	base    *Partial
}

func (s sample) with(i int, line string) (*Partial, error) {
	lines := slices.Clone(s.lines)
	lines[i] = line
	return importText(s.options, strings.Join(lines, "\n"))
}

// pick chooses the lines to try: all of a short sample, and of a long one a seeded few of those that differ only in their numbers.
func (s sample) pick(wanted func(i int) bool) (picked []int) {
	const long, most = 250, 6
	tables := make([]string, len(s.lines))
	for i, line := range s.lines {
		if tables[i] = tables[max(i-1, 0)]; jsonTable.MatchString(line) {
			tables[i] = jsonTable.FindStringSubmatch(line)[1]
		}
	}
	seen := map[string]bool{}
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(s.lines)) {
		shape := tables[i] + digits.ReplaceAllString(s.lines[i], "0")
		if !otherTable.MatchString(tables[i]) && !notQoS.MatchString(s.lines[i]) && wanted(i) && (*everyLine || len(s.lines) < long || !seen[shape] && len(picked) < most) {
			seen[shape], picked = true, append(picked, i)
		}
	}
	return picked
}

func eachSample(t *testing.T, test func(*testing.T, sample)) {
	var paths []string
	for _, pattern := range []string{"testdata/*.*", "testdata/cases/*", "../../../shared/configs/*/*"} {
		more, _ := filepath.Glob(pattern)
		paths = append(paths, more...)
	}
	for _, path := range paths {
		if sampleOptions[filepath.Base(path)] == "-" {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s := sample{lines: strings.Split(string(data), "\n"), options: options(t, sampleOptions[filepath.Base(path)])}
			if s.base, err = importText(s.options, string(data)); err != nil {
				t.Fatal(err)
			}
			test(t, s)
		})
	}
}

// TestNoValueVanishes changes each value of each QoS line that no warning names.
func TestNoValueVanishes(t *testing.T) {
	output := func(p *Partial) string { return string(p.YAML()) + strings.Join(p.Warnings(), "\n") }
	eachSample(t, func(t *testing.T, s sample) {
		named, before := listed(s.base), output(s.base)
		for _, i := range s.pick(func(i int) bool { _, ok := named[i+1]; return !ok && value.MatchString(s.lines[i]) }) {
			line := s.lines[i]
			masked := names.ReplaceAllStringFunc(line, func(name string) string { return strings.Repeat(" ", len(name)) })
			for _, at := range value.FindAllStringIndex(masked, -1) {
				// A refusal counts only if no change is accepted, since a value may be checked and then dropped.
				silent := ""
				for _, other := range others(line[at[0]:at[1]]) {
					mutant := line[:at[0]] + other + line[at[1]:]
					p, err := s.with(i, mutant)
					if err == nil && output(p) != before || err != nil && strings.Contains(err.Error(), "the ports differ") {
						silent = ""
						break
					} else if err == nil {
						silent = mutant
					}
				}
				if silent != "" {
					t.Errorf("line %d: nothing changes from %q to %q", i+1, strings.TrimSpace(line), strings.TrimSpace(silent))
				}
			}
		}
	})
}

// TestUnusedLinesAreUnused keeps the test above from being met by listing everything.
func TestUnusedLinesAreUnused(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		named := listed(s.base)
		before, _ := s.base.MarshalJSON()
		// Taking away a heading would hand its lines to the one before.
		heading := regexp.MustCompile(`tx-queue \d|^\s*class|^tc: |:$|\{$`)
		for _, i := range s.pick(func(i int) bool { return named[i+1] && !heading.MatchString(s.lines[i]) }) {
			if p, err := s.with(i, ""); err == nil {
				if after, _ := p.MarshalJSON(); string(after) != string(before) {
					t.Errorf("line %d is said to be unused, but the scenario changes without it: %s", i+1, s.lines[i])
				}
			}
		}
	})
}
