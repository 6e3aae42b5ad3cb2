package cumulus

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

var (
	// The rows of the two tables may start with a row number.
	mappingRow  = regexp.MustCompile(`^(?:\d\s+)?(\d)\s+([\d,]+)\s+(\d)$`)
	scheduleRow = regexp.MustCompile(`^(?:\d\s+)?(\d)\s+(\d)\s+(?:DWRR-(\d+)%|strict-priority)$`)
	otherPool   = regexp.MustCompile(`^(\d\s+)?\S+-(ingress|egress)\s`)
	showHeading = regexp.MustCompile(`^(RoCE |(congestion-control|pfc)$|(pcp|switch-prio|name)\s+(dscp|traffic-class|mode)\s)`)
	twoColumns  = regexp.MustCompile(`^(mode|enable|congestion-mode|enabled-tc|probability|pfc-priority|[rt]x-enabled|trust-mode)\s|^m(in|ax)-threshold(\s+\S+){4}$`)
	poolRow     = regexp.MustCompile(`roce-reserved-ingress\s+\w+\s+([\d.]+%)`)
)

// show reads the output of `nv show qos roce`, taking its operational column.
func (c *config) show(f *qos.File) {
	classes := "0,3"
	for _, l := range f.Lines {
		if s := c.in.Statement(l); s.Is("enabled-tc _ ...") {
			classes = s.Args[0]
			c.add(l.From, "qos congestion-control %s only %s", global, classes)
		}
	}
	for _, l := range f.Lines {
		s := c.in.Statement(l)
		mapping, schedule, pool := mappingRow.FindStringSubmatch(l.Text), scheduleRow.FindStringSubmatch(l.Text), poolRow.FindStringSubmatch(l.Text)
		switch {
		case s.Is("enable off ..."):
			c.add(l.From, "qos roce enable off")
		case s.Is("mode _ ...") && strings.HasPrefix(s.Args[0], "loss"):
			c.add(l.From, "qos roce mode %s", s.Args[0])
		case s.Is("congestion-mode _ ..."):
			for _, action := range []string{"ecn", "red"} {
				state := "disable"
				if strings.Contains(strings.ToLower(s.Args[0]), action) {
					state = "enable"
				}
				c.add(l.From, "qos congestion-control %s traffic-class %s %s %s", global, classes, action, state)
			}
		case s.Is("min-threshold|max-threshold _ _ ..."):
			c.add(l.From.With("shown as %.20s %.5s", s.Args[0], s.Args[1]), "qos congestion-control %s traffic-class %s %s %d", global, classes, l.Words[0], c.shownBytes(s))
		case s.Is("probability _ ..."):
			c.add(l.From, "qos congestion-control %s traffic-class %s probability %s", global, classes, s.Args[0])
		case s.Is("pfc-priority -"), s.Is("pfc-priority - -"), s.Is("pfc-priority"):
			c.add(l.From, "qos pfc %s switch-priority none", global)
		case s.Is("pfc-priority _ ..."):
			c.add(l.From, "qos pfc %s switch-priority %s", global, s.Args[0])
		case s.Is("rx-enabled|tx-enabled enabled|yes ..."):
			c.add(l.From, "qos pfc %s %s enable", global, l.Words[0][:2])
		case s.Is("rx-enabled|tx-enabled disabled|no ..."):
			c.add(l.From, "qos pfc %s %s disable", global, l.Words[0][:2])
		case s.Is("trust-mode _ ..."):
			c.add(l.From, "qos mapping %s trust %s", global, trust(s.Args[0]))
		case mapping != nil:
			c.add(l.From, "qos mapping %s pcp %s switch-priority %s", global, mapping[1], mapping[3])
			c.add(l.From, "qos mapping %s dscp %s switch-priority %s", global, mapping[2], mapping[3])
		case schedule != nil:
			c.add(l.From, "qos egress-queue-mapping %s switch-priority %s traffic-class %s", global, schedule[1], schedule[2])
			c.addShare(l.From, global, schedule[2], cmp.Or(schedule[3], "0"))
		case pool != nil:
			c.in.Warn(l.From, "the lossless pool is %s of a buffer whose size the file does not give; --buffer SIZE gives the pool's size", pool[1])
		case s.Is("priority|protocol-id|selector|cable-length _ ..."), otherPool.MatchString(l.Text):
			c.in.Claim(l.From)
		case s.Is("enable on ..."), s.Is("enabled-tc ..."), showHeading.MatchString(l.Text):
			c.in.Claim(l.From)
			c.in.Keep(l.From)
		}
		if half := len(l.Words) / 2; len(l.Words)%2 == 1 && twoColumns.MatchString(l.Text) && !slices.Equal(l.Words[1:1+half], l.Words[1+half:]) {
			c.in.Warn(l.From, "the applied value differs from the operational one, which is read")
		}
	}
}

// addShare records a queue's percentage, where 0 stands for strict.
func (c *config) addShare(from qos.Source, profile, queue, percent string) {
	if percent == "0" {
		c.add(from, "qos egress-scheduler %s traffic-class %s mode strict", profile, queue)
	} else {
		c.add(from, "qos egress-scheduler %s traffic-class %s bw-percent %s", profile, queue, percent)
	}
}

func trust(fields string) string {
	switch {
	case strings.Contains(fields, "dscp"):
		return "l3"
	case strings.Contains(fields, "pcp"), strings.Contains(fields, "802.1p"):
		return "l2"
	}
	return "port"
}

// shownBytes undoes NVUE's display, which rounds KiB and MiB to two decimals
// and calls them KB and MB. It returns the roundest number that would be shown so.
func (c *config) shownBytes(s *qos.Statement) int64 {
	n, err := strconv.ParseFloat(s.Args[0], 64)
	unit := map[string]float64{"B": 1, "Bytes": 1, "KB": 1 << 10, "MB": 1 << 20}[s.Args[1]]
	if err != nil || unit == 0 || !(n >= 0 && n < 1e9) {
		c.in.Fail(s.From, "want a size such as 146.48 KB")
		return 0
	}
	if n != math.Trunc(n) {
		for step := 1e6; step > 1; step /= 10 {
			if round := math.Round(n*unit/step) * step; math.Abs(round/unit-n) <= 0.005 {
				return int64(round)
			}
		}
	}
	return int64(math.Round(n * unit))
}
