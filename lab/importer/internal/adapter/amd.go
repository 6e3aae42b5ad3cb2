package adapter

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

var (
	amdSigns    = regexp.MustCompile(`^(Classification type|DSCP-to-priority|PFC (priority bitmap|no-drop priorities)|DCQCN profile id)\s*:`)
	amdCard     = regexp.MustCompile(`^NIC ?: \S+ \(([\w:.]+)\)$`)
	amdDSCPs    = regexp.MustCompile(`^DSCP( bitmap)? ?: (.*) ==> priority ?: (\d+)$`)
	amdSchedule = regexp.MustCompile(`(?i)^(\d) (DWRR|strict) (\d+|N/A) (\d+|N/A)$`)
	amdHeading  = regexp.MustCompile(`^(ROCE device ?:|Lif id ?:|Priority Scheduling )`)
)

// amdParameters are the lines of nicctl show dcqcn. It prints no units, so
// they are taken to be those of a ConnectX.
var amdParameters = []parameter{
	{"Rate increase interval", "dcqcn.rate_timer", 1, 1 << 20, micros, "taken as microseconds"},
	{"Alpha update interval", "dcqcn.alpha_timer", 1, 1 << 20, micros, "taken as microseconds"},
	{"Rate reduce monitor period", "dcqcn.cut_period", 0, 1 << 30, micros, "taken as microseconds"},
	{"Rate increase byte count", "dcqcn.byte_counter", 1, 1 << 30, func(n int) string { return units.Bytes(n).String() }, "taken as bytes"},
	{"Alpha update G value", "dcqcn.g", 0, 1024, oldWeight, "taken as the weight of the old alpha"},
	{"Initial alpha value", "dcqcn.initial_alpha", 0, 1024, of1024, "taken as parts of 1024"},
	{"Rate increase threshold", "dcqcn.fast_recovery_steps", 0, 1000, strconv.Itoa, ""},
	{"Rate increase in AI phase", "dcqcn.ai", 0, 1 << 24, megabits, "taken as Mb/s"},
	{"Rate increase in HAI phase", "dcqcn.hai", 0, 1 << 24, megabits, "taken as Mb/s"},
	{"DSCP value used for CNP", "cnp.dscp", 0, 63, strconv.Itoa, ""},
}

// amdCards sorts nicctl's lines by the PCI address of their card, since it prints all of a host's.
func amdCards(in *qos.Input) (cards qos.Table[[]qos.Line]) {
	for _, f := range in.Files {
		if f.Count(amdSigns) == 0 {
			continue
		}
		name := ""
		for _, l := range f.Lines {
			l = l.Bare()
			if m := amdCard.FindStringSubmatch(l.Text); m != nil {
				name = m[1]
			} else if name != "" || cards.Has("") || amdSigns.MatchString(l.Text) {
				*cards.At(name) = append(*cards.At(name), l)
			}
		}
	}
	return cards
}

// amd reads one card's part of nicctl show qos and nicctl show dcqcn.
func (n *nic) amd(lines []qos.Line) {
	var bitmaps [qos.Queues][]int
	var profile, status qos.Value[string]
	values := make([]qos.Value[string], len(amdParameters))
	for _, l := range lines {
		label, text, _ := strings.Cut(l.Text, ":")
		label = strings.TrimSpace(label)
		v := qos.Of(strings.TrimSpace(text), l.From)
		dscps, row := amdDSCPs.FindStringSubmatch(l.Text), amdSchedule.FindStringSubmatch(l.Text)
		known := slices.IndexFunc(amdParameters, func(t parameter) bool { return strings.EqualFold(t.name, label) })
		switch {
		case label == "Classification type":
			trust := qos.Trust(strings.ToLower(v.V))
			if trust != qos.DSCP && trust != qos.PCP {
				n.in.Fail(l.From, "the classification type is neither DSCP nor PCP")
			}
			set(n, "the trust", &n.Trust, qos.Of(trust, l.From))
		case dscps != nil && dscps[1] != "":
			priority := n.number(dscps[3], l.From, 7)
			bitmaps[priority.V] = n.bits(qos.Of(dscps[2], l.From), 64)
			for _, dscp := range bitmaps[priority.V] {
				n.mapDSCPs(strconv.Itoa(dscp), priority)
			}
		case dscps != nil:
			priority := n.number(dscps[3], l.From, 7)
			if list := n.in.List(qos.Of(dscps[2], l.From), 63); bitmaps[priority.V] != nil && !slices.Equal(list, bitmaps[priority.V]) {
				n.in.Fail(l.From, "these DSCPs are not those of priority %d's bitmap: import nicctl's output as it was printed", priority.V)
			}
			n.mapDSCPs(dscps[2], priority)
		case label == "PFC priority bitmap":
			n.setPFC(n.bits(v, 8), l.From)
		case label == "PFC no-drop priorities":
			n.setPFC(n.in.List(v, 7), l.From)
		case row != nil:
			priority := n.number(row[1], l.From, 7).V
			if strings.EqualFold(row[2], "strict") {
				n.setAlgorithm(priority, "strict", l.From)
			} else {
				n.setAlgorithm(priority, "ets", l.From)
				n.setPercent(priority, row[3], l.From)
			}
			if row[4] != "N/A" && row[4] != "0" {
				n.rateLimit(priority, l.From)
			}
		case amdHeading.MatchString(l.Text):
			n.heading(l)
		case label == "DCQCN profile id":
			profile = v
			n.in.Claim(l.From)
		case v.V == "", label == "Port":
		case profile.Said() && profile.V != "1":
			n.in.Claim(l.From)
			n.Note(profile.From, "DCQCN profile %.10s is left out: only profile 1 is read", profile.V)
		case profile.Said() && label == "Status":
			set(n, "DCQCN's status", &status, v)
			n.Keep(l.From, profile.From)
		case known >= 0:
			set(n, label, &values[known], v)
		case label == "Token bucket size":
			n.Note(l.From, "the token bucket is left out: rocelab paces each packet")
		case profile.Said() && l.Prompt == "" && strings.Contains(l.Text, " : "):
			n.in.Claim(l.From)
		}
	}
	isOff := status.Said() && !strings.EqualFold(status.V, "Enabled")
	if isOff {
		n.Congestion = append(n.Congestion, qos.Setting{Key: "dcqcn", Value: qos.Of("off", status.From.With("%.20s", status.V))})
	}
	for i, t := range amdParameters {
		if values[i].Said() && !(isOff && strings.HasPrefix(t.key, "dcqcn")) {
			n.Congestion = append(n.Congestion, t.setting(n.in, values[i]))
		}
	}
}

// bits lists the bits that are set in a mask such as 0x8.
func (n *nic) bits(v qos.Value[string], width int) (list []int) {
	mask, err := strconv.ParseUint(v.V, 0, width)
	if err != nil {
		n.in.Fail(v.From, "%.24q is not a bitmap of %d bits", v.V, width)
		return nil
	}
	for bit := range width {
		if mask>>bit&1 == 1 {
			list = append(list, bit)
		}
	}
	return list
}
